//! Runs turned into points, axes and sentences, with no thought of what draws them.

pub mod log_axis;
pub mod roofline;
mod verdict;

pub use verdict::verdict;
