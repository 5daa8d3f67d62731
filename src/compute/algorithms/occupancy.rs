//! A rough model of a launch's time, which is good only for ranking the schedules of one computation. Its
//! figures, and those of the costs that feed it, are fitted to timings on Hopper.

use crate::compute::device::{Gpu, REGISTERS_PER_SM, SCHEDULERS, WARP};

const REGISTERS_PER_SCHEDULER: usize = REGISTERS_PER_SM / SCHEDULERS;
const MOST_BLOCKS_PER_SM: usize = 16;
/// An SM's share of the DRAM bandwidth, as on an H100.
const BYTES_PER_SM_CYCLE: f64 = 13.0;

/// How many blocks an SM holds at once. It is zero if a block needs too much.
pub fn resident_blocks(gpu: Gpu, threads: usize, registers: usize, shared_bytes: usize) -> usize {
    (REGISTERS_PER_SCHEDULER / (registers.next_multiple_of(8) * WARP) * SCHEDULERS / (threads / WARP))
        .min(gpu.threads_per_multiprocessor / threads)
        .min(gpu.blocks_that_fit(shared_bytes))
        .min(MOST_BLOCKS_PER_SM)
}

/// What a launch asks of the card.
#[derive(Clone, Copy, Debug)]
pub struct LaunchCost {
    pub blocks: usize,
    pub resident_blocks: usize,
    pub block_warps: usize,
    /// The cycles for which one block keeps its SM's units at work, and those that it would take alone.
    pub busy_cycles: f64,
    pub latency_cycles: f64,
    /// The cycles before a block's first useful instruction, or after its last.
    pub start_cycles: f64,
    pub dram_bytes: f64,
    /// The floats of a weight gradient's partial sums, which are written and then read by a further launch.
    pub partial_sums: usize,
}

impl LaunchCost {
    pub fn cycles(&self, gpu: Gpu) -> f64 {
        let queued = self.blocks.div_ceil(gpu.multiprocessors);
        let waves = queued.div_ceil(self.resident_blocks) as f64;
        let moving = |bytes: f64| bytes / gpu.multiprocessors as f64 / BYTES_PER_SM_CYCLE;
        // Few warps leave gaps between their instructions.
        let gaps = 1.0 + 2.0 / (queued.min(self.resident_blocks) * self.block_warps) as f64;
        let limits =
            [queued as f64 * self.busy_cycles * gaps, moving(self.dram_bytes), waves * self.latency_cycles];
        // The limits overlap only in part, so they add in quadrature.
        let overlapped = limits.iter().map(|cycles| cycles * cycles).sum::<f64>().sqrt();
        // The first waves start in step, so that nothing hides their start.
        let starting = waves.min(3.0) * self.start_cycles;
        // The SMs do not finish their last wave together.
        overlapped * (1.0 + 0.075 / waves) + starting + moving(8.0 * self.partial_sums as f64)
    }
}
