//! Depthwise filters on tensor cores, as banded matrices: large filters, and WTConv. A block holds the planes
//! of several channels in shared memory, and so reads and writes either layout directly.

mod block;
pub mod depthwise;
mod planes;
pub mod wtconv;
