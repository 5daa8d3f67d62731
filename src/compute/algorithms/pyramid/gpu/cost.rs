//! What a block costs in registers and cycles. The figures are fitted to an H100 and are good only for
//! ranking schedules: the tuner makes up for what they miss.

use super::schedule::{Block, Output, TILE_COLUMNS, Work};
use super::storage::Storage;
use crate::compute::device::{SCHEDULERS, WARP};
use crate::compute::tensor::{Layout, Pair};

/// The pixels that one instruction reads.
fn vector_width(work: &Work) -> usize {
    if work.layout == Layout::Nhwc { 1 } else { 1 << work.shape.w.trailing_zeros().min(2) }
}

/// About how many registers a thread needs so as not to spill. `None` if the prefetched pixels alone take too
/// many.
pub fn registers(work: &Work, block: &Block) -> Option<usize> {
    let [read, own] = [block.read_patches(work), block.own_patches(work)]
        .map(|patches| patches.div_ceil(block.threads(work)));
    let patch = if work.dtype.bytes() == 2 && vector_width(work) > 1 { 8 } else { 16 };
    let (fetched, addresses) = match work.output {
        Output::Sums => (patch * (read + own), 8 * (read + own)),
        Output::Planes | Output::Bands => (patch * read, 8 + 16 * own),
    };
    let tile = work.k * work.k + TILE_COLUMNS * block.tile_rows.tall.min(work.k) + work.k + 3;
    (fetched <= 96).then(|| (tile + fetched + addresses).next_multiple_of(8).min(256))
}

/// An iteration's instructions, and what its scattered reads and writes cost beside them.
fn with_scattering(instructions: f64, work: &Work, block: &Block) -> f64 {
    /// An SM issues this many instructions in the time that L1 takes over one request.
    const REQUEST: f64 = 11.0;
    let contiguous = match work.layout {
        // Each pixel of the block's channels is a request of its own, which partly overlaps with the arithmetic.
        Layout::Nhwc => {
            let requests = 16 * (block.read_patches(work) + block.own_patches(work)) / block.channels;
            return instructions.hypot(REQUEST * requests as f64);
        }
        Layout::Nchw if block.region.x == work.shape.w => block.channels * block.region.area(),
        Layout::Nchw => block.region.x,
    };
    // Short contiguous stretches waste part of each cache line.
    instructions * (1.0 + 16.0 / (contiguous * work.dtype.bytes()) as f64)
}

/// One block's work, in instructions of a warp and in cycles of waiting.
pub struct Cost {
    iteration_instructions: f64,
    iteration_wait: f64,
    start_instructions: f64,
}

impl Cost {
    const START_WAIT: f64 = 500.0;

    pub fn of(work: &Work, block: &Block, storage: &Storage) -> Self {
        let (k, rows, levels) = (work.k, block.tile_rows, work.levels);
        let warps = block.threads(work) / WARP;
        // A vector from shared memory takes as long as several multiplications.
        let tile = |rows| {
            50 + rows * TILE_COLUMNS * k * k * 7 / 6 + 6 * ((rows + k - 1) * (k + 3).div_ceil(4) + rows)
        };
        let tall_warps = block.first_thread(work, rows.first_short) / WARP;
        let of_warp = |warp| tile(if warp < tall_warps { rows.tall } else { rows.short });
        let tiles: usize = (0..warps).map(of_warp).sum();
        let read = 37 + 30 * levels.min(2) + 80 / vector_width(work);
        let written = match work.output {
            Output::Sums => 5 * read / 2,
            Output::Planes | Output::Bands => 48 + 15 * levels + 280 / vector_width(work),
        };
        let patches =
            block.read_patches(work).div_ceil(WARP) * read + block.own_patches(work).div_ceil(WARP) * written;
        // Thread tiles of more than 8 rows are measured to be slower than their instruction count predicts.
        let tall_penalty = if rows.tall > 8 { 1.12 } else { 1.0 };
        let starting = k * k * if work.output == Output::Sums { 56 } else { 24 };
        let passes = (block.read_patches(work) + block.own_patches(work)).div_ceil(block.threads(work));
        let deepened =
            if levels > 2 && block.regions(work) != Pair::ONE { block.read_patches(work) } else { 0 };
        // A block waits for its busiest warp scheduler. Other blocks fill most of the idle slots, so only a
        // quarter of the imbalance counts.
        let busiest: usize = (0..warps).step_by(SCHEDULERS).map(of_warp).sum();
        let uneven = (busiest * SCHEDULERS.min(warps) - tiles) / 4;
        let instructions = (tiles + uneven + patches) as f64 * tall_penalty;
        Self {
            iteration_instructions: with_scattering(instructions, work, block),
            iteration_wait: (100 + 45 * passes + 2 * deepened) as f64,
            start_instructions: (warps * starting + storage.floats / 2) as f64,
        }
    }

    /// How long an SM takes over `blocks` resident blocks, which hide each other's waits.
    pub fn wave_cycles(&self, blocks: usize, warps: usize, iterations: usize) -> f64 {
        if blocks == 0 {
            return 0.0;
        }
        let issue_rate = (blocks * warps) as f64 / ((blocks * warps) as f64 + 2.0) * SCHEDULERS as f64;
        let instructions = self.start_instructions + iterations as f64 * self.iteration_instructions;
        let waits = Self::START_WAIT + iterations as f64 * self.iteration_wait / blocks as f64;
        let alone = if blocks == 1 { 1.06 } else { 1.0 };
        alone * blocks as f64 * instructions / issue_rate + waits
    }
}
