//! What follows from finished runs: what limits each, which wins, and whether a paper's claims hold.
//! Everything here is data. The charts, the exports and the command line put it into words.

mod card;
mod data_sheets;
pub mod diff;
pub mod findings;
mod layer_names;
mod limit;
mod nearest;
pub mod network;
pub mod papers;
mod ranking;
mod roofs;
pub mod sweep;

pub use card::{Basis, Card, recorded_device};
pub use data_sheets::{DATA_SHEETS, DataSheet};
pub use layer_names::LayerNames;
pub use limit::{AboveRoof, Limit, Utilisation};
pub use nearest::nearest;
pub use ranking::{against_fastest, by_speed, fastest, groups, most_accurate};
pub use roofs::{Bound, Roofs};
