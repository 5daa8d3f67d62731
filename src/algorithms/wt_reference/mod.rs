//! WTConv as a framework runs it: every pass reads and writes whole tensors, and training keeps what
//! autograd would keep.

use super::Algorithm;
use super::staged::{self, Fusions};

pub const ALGORITHM: Algorithm = Algorithm {
    name: "wt-reference",
    summary: "Every pass written to memory, as a framework runs the layer",
    operators: &["wtconv"],
    baseline: None,
    switches: &[],
    tuning: super::pyramid::TILE_TUNING,
    build: |plan| staged::build(plan, Fusions { analysis: false, synthesis: false, scales: false }),
};
