//! One result of a grouped layer's pass, in the terms of `cuda/grouped/axis.cuh`.

use crate::compute::algorithms::correlation::Task;
use crate::compute::algorithms::gemm::{CHANNEL, GROUP, OUTER, X, Y};
use crate::compute::plan::library::Part;
use crate::compute::tensor::{DType, Layout, Pair, gcd};

/// Output `o` and tap `t` meet source pixel `(o·stride + t·dilation − pad) / spread`, if that is whole.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub source: usize,
    pub target: usize,
    pub taps: usize,
    pub stride: usize,
    pub spread: usize,
    pub dilation: usize,
    pub pad: i64,
}

impl Axis {
    /// One place of a window in this many has a source pixel.
    pub fn period(&self) -> usize {
        self.spread / gcd(self.spread, self.dilation)
    }

    /// The tiles of `tile` outputs, `dilation` apart, that cover the target.
    pub fn tiles(&self, tile: usize) -> usize {
        let steps_back = if self.dilation > 1 { self.period() - 1 } else { 0 };
        self.dilation.min(self.target) * (self.target.div_ceil(self.dilation) + steps_back).div_ceil(tile)
    }

    /// The source pixels that a tile reads for a block of taps.
    pub fn window(&self, tile: usize, taps: usize) -> usize {
        ((tile - 1) * self.stride.min(taps) + taps).div_ceil(self.period())
    }

    pub fn is_plain(&self) -> bool {
        (self.stride, self.spread, self.dilation) == (1, 1, 1)
    }
}

/// `target = source ⋆ weight`, group by group.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub images: usize,
    pub groups: usize,
    /// The channels of one group.
    pub sources: usize,
    pub targets: usize,
    /// Down, and across.
    pub axes: [Axis; 2],
    pub is_adjoint: bool,
    /// Whether the unknown is the weight, and the target's gradient is given.
    pub is_weight_gradient: bool,
    pub has_bias: bool,
    /// The distances between the weights of adjacent groups, targets, sources and taps.
    pub weight_strides: [usize; 4],
    pub dtype: DType,
    pub layout: Layout,
}

impl Geometry {
    pub fn of(task: &Task) -> Self {
        let ([source, filter, target], conv) = (task.arrays, task.conv);
        let is_adjoint = task.unknown == Part::Source;
        let (source, target) = if is_adjoint { (target, source) } else { (source, target) };
        let axis = |axis: usize| {
            let (stride, pad) = (conv.stride.along(axis), conv.pad_before.signed()[axis]);
            Axis {
                source: source.sizes[Y + axis],
                target: target.sizes[Y + axis],
                taps: conv.k.along(axis),
                stride: if is_adjoint { 1 } else { stride },
                spread: if is_adjoint { stride } else { 1 },
                dilation: conv.dilation.along(axis),
                pad: if is_adjoint { conv.span().signed()[axis] - 1 - pad } else { pad },
            }
        };
        let weight_order = if is_adjoint { [GROUP, CHANNEL, OUTER, X] } else { [GROUP, OUTER, CHANNEL, X] };
        Self {
            images: source.sizes[OUTER],
            groups: conv.groups,
            sources: source.sizes[CHANNEL],
            targets: target.sizes[CHANNEL],
            axes: [0, 1].map(axis),
            is_adjoint,
            is_weight_gradient: task.unknown == Part::Filter,
            has_bias: task.bias.is_some(),
            weight_strides: weight_order.map(|dimension| filter.strides[dimension]),
            dtype: source.dtype,
            layout: task.layout,
        }
    }

    pub fn each(&self, of: impl Fn(&Axis) -> usize) -> Pair {
        Pair { y: of(&self.axes[0]), x: of(&self.axes[1]) }
    }

    pub fn taps(&self) -> Pair {
        self.each(|axis| axis.taps)
    }

    pub fn is_depthwise(&self) -> bool {
        (self.sources, self.targets) == (1, 1)
    }

    pub fn weights(&self) -> usize {
        self.groups * self.sources * self.targets * self.taps().area()
    }

    /// The floats that each split of a weight gradient writes.
    pub fn sums(&self) -> usize {
        self.weights() + if self.has_bias { self.groups * self.targets } else { 0 }
    }

    /// The source's values that some output reads, leaving out those that a stride steps over.
    pub fn source_values(&self) -> usize {
        let read = self.each(|axis| axis.source.min(axis.target * axis.taps));
        self.images * self.groups * self.sources * read.area()
    }

    pub fn target_values(&self) -> usize {
        self.images * self.groups * self.targets * self.each(|axis| axis.target).area()
    }

    /// Whether the kernels' coordinates and weight indices fit in 32 bits, with room for tiles that hang over.
    pub fn is_in_range(&self) -> bool {
        let reach = |axis: &Axis| {
            let outputs = (axis.target + 64 * axis.dilation * axis.spread) as f64;
            outputs * axis.stride as f64 + (axis.taps * axis.dilation) as f64 + axis.pad.abs() as f64
        };
        self.sums() < 1 << 30 && self.axes.iter().all(|axis| reach(axis) < 1e9)
    }
}
