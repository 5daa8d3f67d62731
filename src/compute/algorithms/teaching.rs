//! The teaching presets: for each algorithm, a problem that shows its idea and can be checked by eye.

use super::Selection;
use crate::compute::problem::Problem;

pub struct Preset {
    pub name: &'static str,
    problem: &'static str,
    selection: &'static str,
    /// The algorithm that is worked beside it.
    pub beside: Option<&'static str>,
}

const fn alone(name: &'static str, problem: &'static str, selection: &'static str) -> Preset {
    Preset { name, problem, selection, beside: None }
}

pub const PRESETS: [Preset; 9] = [
    alone("Direct", "conv 1x1x5x5 out=1 k=3", "direct"),
    alone("Direct, padded and strided", "conv 1x1x5x5 out=1 k=3 stride=2 pad=1", "direct"),
    Preset { beside: Some("im2win"), ..alone("im2col and im2win", "conv 1x1x5x5 out=1 k=3", "im2col") },
    alone("Winograd F(2×2, 3×3)", "conv 1x1x6x6 out=1 k=3", "winograd-f2"),
    alone("Winograd F(4×4, 3×3)", "conv 1x1x6x10 out=1 k=3", "winograd-f4"),
    alone("Winograd F(3×3, 2×2)", "conv 1x1x6x6 out=1 k=3 pass=wgrad", "winograd-f3"),
    Preset {
        beside: Some("zero-insert"),
        ..alone("Split-knit, transposed", "convt 1x1x3x3 out=1 k=3 stride=2 pad=1", "split-knit")
    },
    Preset {
        beside: Some("zero-insert"),
        ..alone("Split-knit, dilated", "conv 1x1x8x8 out=1 k=3 dilation=2", "split-knit")
    },
    alone("WTConv", "wtconv 1x1x8x8 k=3 levels=2 bias=false", "wt-fused"),
];

impl Preset {
    pub fn problem(&self) -> Problem {
        self.problem.parse().expect("the presets are valid")
    }

    pub fn selection(&self) -> Selection {
        self.selection.parse().expect("the presets are valid")
    }
}
