//! The views. A new one is a module with a [`View`], and a line in [`all`].

mod compare;
mod diff;
mod model;
mod papers;
mod roofline;
mod sweep;
mod tiles;
mod timeline;
mod traffic;
mod wavelets;

use super::view::View;

/// In the order of their tabs and shortcuts.
pub fn all() -> Vec<Box<dyn View>> {
    vec![
        Box::<roofline::RooflineView>::default(),
        Box::<compare::CompareView>::default(),
        Box::<traffic::TrafficView>::default(),
        Box::<tiles::TilesView>::default(),
        Box::<wavelets::WaveletsView>::default(),
        Box::<sweep::SweepView>::default(),
        Box::<papers::PapersView>::default(),
        Box::<model::ModelView>::default(),
        Box::<diff::DiffView>::default(),
        Box::<timeline::TimelineView>::default(),
    ]
}
