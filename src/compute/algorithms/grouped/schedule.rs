//! How the channels and tiles are divided among blocks and workers. The grid and the kernel's constants both
//! come from here, and `cuda/grouped/tile.cuh` explains them.

use std::sync::Arc;

use super::Geometry;
use crate::compute::device::{LINE_BYTES, WARP};
use crate::compute::plan::diagram::{TileNumber, Tiling};
use crate::compute::plan::{Constant, Constants, Kernel, Launch, constants};
use crate::compute::tensor::{DType, Layout, Pair};

/// The M of an MMA.
pub const MMA_CHANNELS: usize = 16;
/// The accumulators that a block adds up at a time, at most.
const SUMS_AT_ONCE: usize = 32;
/// Prefetching more than 5 MiB ahead is measured to be slower than no prefetch.
const MOST_PREFETCHED_LINES: usize = 40 << 10;

/// The K of an MMA.
pub fn mma_depth(dtype: DType) -> usize {
    32 / dtype.bytes()
}

/// What one worker does at a time. It is a warp on tensor cores, and otherwise a thread.
#[derive(Clone, Copy, Debug)]
pub struct Worker {
    pub geometry: Geometry,
    pub uses_mma: bool,
    pub tile: Pair,
    pub tap_block: Pair,
    /// Its channels on either side.
    pub sources: usize,
    pub targets: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub worker: Worker,
    pub channel_workers: usize,
    pub tile_workers: usize,
    /// How many blocks share the tiles of the same channels.
    pub splits: usize,
    pub blocks_per_sm: usize,
}

impl Worker {
    pub fn threads(&self) -> usize {
        if self.uses_mma { WARP } else { 1 }
    }

    /// The tiles that it has at once, which are the N or the K of its MMAs.
    pub fn tiles_at_once(&self) -> usize {
        match (self.uses_mma, self.geometry.is_weight_gradient) {
            (false, _) => 1,
            (true, false) => 8,
            (true, true) => 4,
        }
    }

    /// The tiles of one plane.
    pub fn tiles(&self) -> Pair {
        let [down, across] = self.geometry.axes;
        Pair { y: down.tiles(self.tile.y), x: across.tiles(self.tile.x) }
    }

    pub fn tap_blocks(&self) -> usize {
        self.geometry.taps().zip(self.tap_block, usize::div_ceil).area()
    }

    /// The pairs of a source and a target channel that it multiplies.
    pub fn channel_pairs(&self) -> usize {
        if self.geometry.is_depthwise() { self.targets } else { self.sources * self.targets }
    }

    /// The MMAs that multiply one chunk.
    pub fn mmas_of_chunk(&self) -> usize {
        self.channel_pairs() / (MMA_CHANNELS * mma_depth(self.geometry.dtype))
    }

    /// The most chunks of `sources` channels that its targets read.
    pub fn chunks(&self) -> usize {
        let Geometry { groups, sources, targets, .. } = self.geometry;
        if !self.uses_mma {
            return sources.div_ceil(self.sources);
        }
        let of = |first: usize| {
            let end = (first + self.targets).div_ceil(targets).min(groups) * sources;
            end.div_ceil(self.sources) - first / targets * sources / self.sources
        };
        // The pattern repeats after this many groups.
        (0..groups.min(self.sources.max(self.targets)) * targets)
            .step_by(self.targets)
            .map(of)
            .max()
            .unwrap_or(1)
    }

    /// The workers that cover the channels. In a weight gradient each chunk has its own.
    pub fn over_channels(&self) -> usize {
        let over_targets = (self.geometry.groups * self.geometry.targets).div_ceil(self.targets);
        over_targets * if self.geometry.is_weight_gradient { self.chunks() } else { 1 }
    }

    /// A thread's accumulators.
    pub fn accumulators(&self) -> usize {
        let of_worker = match self.geometry.is_weight_gradient {
            true => self.channel_pairs() * self.tap_block.area(),
            false => self.targets * self.tile.area() * self.tiles_at_once(),
        };
        of_worker / self.threads()
    }

    /// The multiply-adds of one tile, one chunk and one block of taps. Those with a spread's zeros are left out.
    pub fn multiply_adds(&self) -> usize {
        self.channel_pairs() * self.tile.area() / self.geometry.each(|axis| axis.period()).area()
            * self.tap_block.area()
    }

    /// The arithmetic of every tile, those that hang over an edge included.
    pub fn flops(&self) -> u64 {
        let geometry = &self.geometry;
        let (taps, chunks) = match geometry.is_weight_gradient {
            true => (self.tap_blocks() * self.tap_block.area(), 1),
            false => (geometry.taps().area(), self.chunks()),
        };
        let tiles = (geometry.images * self.tiles().area()).next_multiple_of(self.tiles_at_once());
        let of_tap = self.multiply_adds() / self.tap_block.area();
        [2, of_tap, taps, chunks, tiles, self.over_channels()].into_iter().map(|count| count as u64).product()
    }

    pub fn tiling(&self) -> Tiling {
        let Self { geometry, tile, .. } = *self;
        let number = move |axis: usize, output: usize| {
            let (along, tile) = (geometry.axes[axis], tile.along(axis));
            let (dilation, phase) = (along.dilation, output % along.dilation);
            let meets_source = |back: &usize| {
                (phase as i64 - (back * dilation) as i64 - along.pad) % along.spread as i64 == 0
            };
            let most_back = if dilation > 1 { along.period() - 1 } else { 0 };
            let back = (0..most_back).find(meets_source).unwrap_or(most_back);
            (output / dilation + back) / tile * dilation.min(along.target) + phase
        };
        let for_each_pixel = move |visit: &mut dyn FnMut(Pair, TileNumber)| {
            for y in 0..geometry.axes[0].target {
                (0..geometry.axes[1].target)
                    .for_each(|x| visit(Pair { y, x }, [0, number(0, y), number(1, x)]));
            }
        };
        let computed_by = if self.uses_mma { "warp" } else { "thread" };
        Tiling { computed_by, for_each_pixel: Arc::new(for_each_pixel), regions: None }
    }

    fn axis_constants(&self, axis: usize) -> Constants {
        let along = self.geometry.axes[axis];
        constants!(
            SOURCE = along.source,
            TARGET = along.target,
            TAPS = along.taps,
            STRIDE = along.stride,
            SPREAD = along.spread,
            DILATION = along.dilation,
            PAD = Constant::Int(along.pad),
            TILE = self.tile.along(axis),
            TILES = self.tiles().along(axis),
            TAP_BLOCK = self.tap_block.along(axis),
        )
    }
}

impl Schedule {
    pub fn threads(&self) -> usize {
        (self.channel_workers * self.tile_workers * self.worker.threads()).next_multiple_of(WARP)
    }

    fn channel_blocks(&self) -> usize {
        self.worker.over_channels().div_ceil(self.channel_workers)
    }

    pub fn blocks_per_split(&self) -> usize {
        self.channel_blocks()
            * if self.worker.geometry.is_weight_gradient { self.worker.tap_blocks() } else { 1 }
    }

    /// The iterations of each worker's loop over tiles, if there were one split.
    pub fn turns(&self) -> usize {
        let worker = &self.worker;
        (worker.geometry.images * worker.tiles().area()).div_ceil(self.tile_workers * worker.tiles_at_once())
    }

    /// The lines of the source that the whole grid reads in one turn, if it brings them into L2 a turn ahead.
    pub fn prefetched_lines(&self) -> Option<usize> {
        let Self { worker, tile_workers, splits, .. } = self;
        let geometry = &worker.geometry;
        let is_mostly_reading =
            !geometry.is_weight_gradient && geometry.source_values() >= geometry.target_values();
        // Narrower workers are limited by the rate of their requests, and not by their waits.
        let is_wide = worker.uses_mma && worker.sources > mma_depth(geometry.dtype);
        let tiles = geometry.images * worker.tiles().area();
        let share = tiles.min(splits * tile_workers * worker.tiles_at_once()) as f64 / tiles as f64;
        let bytes = share * (geometry.source_values() * geometry.dtype.bytes()) as f64;
        let lines = (bytes / LINE_BYTES as f64).ceil() as usize;
        (geometry.layout == Layout::Nhwc && is_mostly_reading && is_wide && lines <= MOST_PREFETCHED_LINES)
            .then_some(lines)
    }

    /// Shared memory holds the block's weights or, in a weight gradient, its accumulators while they are added up.
    pub fn shared_bytes(&self) -> usize {
        let Self { worker, channel_workers, .. } = self;
        let Worker { geometry, targets, .. } = worker;
        match (geometry.is_weight_gradient, worker.uses_mma) {
            (true, _) => 4 * (self.threads() + 1) * (worker.accumulators() + targets).min(SUMS_AT_ONCE),
            (false, true) => {
                16 * WARP
                    * channel_workers
                    * worker.chunks()
                    * worker.mmas_of_chunk()
                    * geometry.taps().area()
            }
            (false, false) => 4 * (channel_workers | 1) * targets * geometry.sources * geometry.taps().area(),
        }
    }

    pub fn launch(&self) -> Launch {
        let (worker, geometry) = (&self.worker, &self.worker.geometry);
        let [group, target, source, tap] = geometry.weight_strides;
        let mut constants = constants!(
            Value = geometry.dtype,
            IS_NHWC = geometry.layout == Layout::Nhwc,
            Down = worker.axis_constants(0),
            Across = worker.axis_constants(1),
            IMAGES = geometry.images,
            GROUPS = geometry.groups,
            GROUP_SOURCES = geometry.sources,
            GROUP_TARGETS = geometry.targets,
            SOURCES = worker.sources,
            TARGETS = worker.targets,
            IS_ADJOINT = geometry.is_adjoint,
            WEIGHT_GROUP = group,
            WEIGHT_TARGET = target,
            WEIGHT_SOURCE = source,
            WEIGHT_TAP = tap,
            WORKER_THREADS = worker.threads(),
            CHANNEL_WORKERS = self.channel_workers,
            TILE_WORKERS = self.tile_workers,
            CHANNEL_BLOCKS = self.channel_blocks(),
            SPLITS = self.splits,
            THREADS = self.threads(),
            BLOCKS_PER_SM = self.blocks_per_sm,
        );
        if worker.uses_mma {
            constants.extend(constants!(CHUNKS = worker.chunks()));
        }
        if geometry.is_weight_gradient {
            constants.extend(constants!(SUMS = geometry.sums(), SHARED_FLOATS = self.shared_bytes() / 4));
        }
        let name = match (worker.uses_mma, geometry.is_weight_gradient) {
            (false, false) => "filter",
            (true, false) => "mma_filter",
            (false, true) => "correlate",
            (true, true) => "mma_correlate",
        };
        if name == "mma_filter" {
            constants.extend(constants!(PREFETCHED_LINES = self.prefetched_lines().unwrap_or(0)));
        }
        if name == "correlate" {
            constants.extend(constants!(HAS_BIAS = geometry.has_bias));
        }
        let kernel = Kernel::new(format!("grouped/{name}.cu"), format!("grouped_{name}"), constants);
        Launch::new(kernel, self.blocks_per_split() * self.splits, self.threads(), self.shared_bytes())
    }
}
