//! Runs turned into points, axes and sentences, with no thought of what draws them.

pub mod log_axis;
mod mosaic;
pub mod roofline;
mod verdict;

pub use mosaic::mosaic;
pub use verdict::verdict;
