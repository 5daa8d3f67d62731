//! The launch of `cuda/pyramid/small.cu`, in which a lane has a whole plane in its registers.

use super::schedule::{Block, Work};
use crate::compute::algorithms::pyramid::Pyramid;
use crate::compute::device::{Gpu, WARP};
use crate::compute::plan::{Constants, Kernel, Launch, constants};
use crate::compute::tensor::{Layout, Pair, Shape};

/// With more of either, the registers would not hold a level's bands beside a filter.
const MOST_BAND_VALUES: usize = 64;
const MOST_K: usize = 7;
const WARPS: usize = 4;
const BLOCKS_PER_SM: usize = 3;

/// Whether the planes are small enough, and so many that most lanes and all SMs have work.
pub fn suits(pyramid: &Pyramid, gpu: Gpu) -> bool {
    let Pyramid { shape, layout, k, stride, .. } = *pyramid;
    let is_small = 4 * shape.at_level(1).pixels() <= MOST_BAND_VALUES && k <= MOST_K && stride == Pair::ONE;
    layout == Layout::Nchw
        && is_small
        && 2 * shape.n >= shape.n.next_multiple_of(WARP)
        && warps(shape) >= gpu.multiprocessors
}

fn warps(shape: Shape) -> usize {
    shape.c * shape.n.div_ceil(WARP)
}

/// The filters' multiply-adds that touch no padding, and the Haar transforms' additions.
pub fn flops(work: &Work) -> u64 {
    let of_level = |level: usize| {
        let plane = work.shape.at_level(level).plane();
        let products = |side: usize| -> usize {
            (0..work.k).map(|tap| side.saturating_sub(tap.abs_diff(work.before))).sum()
        };
        let additions = if level > 0 { 16 * plane.area() } else { 0 };
        Block::bands(level) * 2 * products(plane.y) * products(plane.x) + additions
    };
    (WARP * warps(work.shape)) as u64 * (work.first_level()..=work.levels).map(of_level).sum::<usize>() as u64
}

pub fn launch(work: &Work, mut constants: Constants) -> Launch {
    let warp_floats =
        work.filters() * (work.k * work.k).next_multiple_of(4) + WARP * (work.shape.pixels() | 1);
    constants.extend(work.constants());
    constants.extend(constants!(
        THREADS = WARPS * WARP,
        BLOCKS_PER_SM = BLOCKS_PER_SM,
        WARP_FLOATS = warp_floats
    ));
    let kernel = Kernel::new("pyramid/small.cu", "pyramid_small", constants);
    Launch::new(kernel, warps(work.shape).div_ceil(WARPS), WARPS * WARP, 4 * WARPS * warp_floats)
}
