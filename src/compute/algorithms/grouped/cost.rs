//! What a schedule costs in registers and cycles.

use super::schedule::{MMA_CHANNELS, Schedule, Worker, mma_depth};
use crate::compute::algorithms::occupancy::LaunchCost;
use crate::compute::device::{Gpu, LINE_BYTES, SCHEDULERS, SECTOR_BYTES, WARP};
use crate::compute::tensor::{Layout, Pair, gcd};

/// A thread's multiply-add instructions for one tile, one chunk and one block of taps.
fn products(worker: &Worker) -> usize {
    match worker.uses_mma {
        true => {
            worker.multiply_adds() * worker.tiles_at_once()
                / (MMA_CHANNELS * 8 * mma_depth(worker.geometry.dtype))
        }
        false => worker.multiply_adds(),
    }
}

/// A thread's accesses to one of the two tensors, for one tile.
struct Accesses {
    values: usize,
    /// The values that one instruction moves.
    vector: usize,
    /// The bytes from a thread's first pixel to that of the next tile's thread, in NCHW.
    tile_bytes: usize,
    /// A thread's channels.
    depth: usize,
}

impl Accesses {
    fn window(worker: &Worker) -> Self {
        let [down, across] = worker.geometry.axes;
        let size = Pair {
            y: down.window(worker.tile.y, worker.tap_block.y),
            x: across.window(worker.tile.x, worker.tap_block.x),
        };
        let depth = worker.sources * worker.tiles_at_once() / worker.threads();
        Self::of(worker, size, depth, across.source, worker.tile.x * across.stride / across.period())
    }

    fn tile(worker: &Worker) -> Self {
        let depth = if worker.uses_mma { worker.targets / 8 } else { worker.targets };
        let copies = worker.targets * worker.tiles_at_once() / worker.threads() / depth;
        let size = Pair { y: worker.tile.y * copies, ..worker.tile };
        Self::of(worker, size, depth, worker.geometry.axes[1].target, worker.tile.x)
    }

    fn of(worker: &Worker, size: Pair, depth: usize, width: usize, step: usize) -> Self {
        let geometry = &worker.geometry;
        let step = if geometry.axes[1].dilation > 1 { 1 } else { step };
        let (vector, columns) = match geometry.layout {
            Layout::Nhwc => (geometry.dtype.vector_width(depth), size.x),
            Layout::Nchw => {
                let vector = geometry.dtype.vector_width(gcd(width, step));
                // The halo on either side takes whole vectors.
                (
                    vector,
                    step.min(size.x) + 2 * size.x.saturating_sub(step).div_ceil(2).next_multiple_of(vector),
                )
            }
        };
        Self { values: size.y * columns * depth, vector, tile_bytes: step * geometry.dtype.bytes(), depth }
    }

    fn instructions(&self) -> usize {
        self.values.div_ceil(self.vector)
    }

    /// CUDA cores take 16-bit values only after they are widened.
    fn conversions(&self, worker: &Worker) -> usize {
        if worker.geometry.dtype.bytes() == 2 && !worker.uses_mma { self.values } else { 0 }
    }

    fn registers(&self, bytes: usize) -> usize {
        self.instructions() * (self.vector * bytes).div_ceil(4)
    }

    /// The cache lines that one instruction of a warp touches, and the share of their sectors that it uses.
    fn coalescing(&self, schedule: &Schedule) -> (f64, f64) {
        let (worker, geometry) = (&schedule.worker, &schedule.worker.geometry);
        let bytes = (self.vector * geometry.dtype.bytes()) as f64;
        let (adjacent, pitch) = match (geometry.layout, worker.uses_mma) {
            (Layout::Nhwc, true) => (SECTOR_BYTES as f64 / bytes, bytes),
            (Layout::Nhwc, false) => {
                (schedule.channel_workers as f64, (self.depth * geometry.dtype.bytes()) as f64)
            }
            (Layout::Nchw, true) => (worker.tiles().x.min(4) as f64, self.tile_bytes as f64),
            (Layout::Nchw, false) => {
                (worker.tiles().x.min(schedule.tile_workers) as f64, self.tile_bytes as f64)
            }
        };
        let (adjacent, lanes) = (adjacent.min(WARP as f64), WARP as f64);
        let stretch = adjacent * pitch;
        let lines = (lanes / adjacent * (stretch / LINE_BYTES as f64).ceil()).min(lanes);
        (lines, adjacent * bytes / stretch.max(SECTOR_BYTES as f64).min(adjacent * SECTOR_BYTES as f64))
    }
}

/// About how many registers a thread needs to keep its loads in flight without spilling.
pub fn registers(worker: &Worker) -> usize {
    let (geometry, bytes) = (&worker.geometry, worker.geometry.dtype.bytes());
    let window = Accesses::window(worker);
    let rows = geometry.axes[0].window(worker.tile.y, worker.tap_block.y);
    let live_rows = worker.tile.y.min(worker.tap_block.y);
    let operands = match (geometry.is_weight_gradient, worker.uses_mma) {
        (true, true) => Accesses::tile(worker).registers(bytes),
        (true, false) => live_rows * worker.tile.x * worker.targets,
        (false, true) => 4 * live_rows.max(worker.mmas_of_chunk()) * worker.tap_block.x,
        (false, false) => worker.channel_pairs() * live_rows * worker.tap_block.x,
    };
    // A weight gradient has nothing to store between its loads, so the compiler starts more of them at once.
    let rows_in_flight = if geometry.is_weight_gradient { (2 * rows / 3).max(3) } else { 3 };
    24 + worker.accumulators() + operands + window.registers(bytes).min(rows_in_flight * window.values / rows)
}

/// A thread's instructions for one tile, one chunk and one block of taps, apart from its loads from the window.
fn arithmetic(worker: &Worker) -> usize {
    let weights = match (worker.geometry.is_weight_gradient, worker.uses_mma) {
        (true, _) => 0,
        (false, true) => 4 * worker.mmas_of_chunk() * worker.tap_block.area(),
        (false, false) => worker.tap_block.area() * worker.channel_pairs() / worker.targets.min(4),
    };
    products(worker) + Accesses::window(worker).conversions(worker) + weights
}

/// About how long the unrolled code is.
pub fn unrolled_instructions(worker: &Worker) -> usize {
    arithmetic(worker) + 2 * Accesses::window(worker).instructions()
}

pub fn cycles(schedule: &Schedule, gpu: Gpu) -> f64 {
    const LOAD_INSTRUCTIONS: f64 = 6.2;
    const LOOP_INSTRUCTIONS: f64 = 16.0;
    const MMA_CYCLES: f64 = 2.6;
    const WAIT_CYCLES: f64 = 390.0;
    let (worker, geometry) = (&schedule.worker, &schedule.worker.geometry);
    let (window, tile, code) =
        (Accesses::window(worker), Accesses::tile(worker), unrolled_instructions(worker) as f64);
    let warps = schedule.threads() / WARP;
    let (windows, setup, tile_line_cycles) = match geometry.is_weight_gradient {
        true => (1.0, 19 * worker.accumulators() * warps, 0.13),
        false => {
            let taps = worker.chunks() * geometry.taps().area();
            (taps as f64 / worker.tap_block.area() as f64, schedule.shared_bytes() / 7, 1.9)
        }
    };

    // One warp's turn. Long code misses the instruction cache.
    let loads = windows * window.instructions() as f64 + tile.instructions() as f64;
    let others = windows * arithmetic(worker) as f64 + tile.conversions(worker) as f64;
    let instructions =
        (LOAD_INSTRUCTIONS * loads + others + LOOP_INSTRUCTIONS * (1.0 + windows)) * (1.0 + code / 16_000.0);
    let mmas = if worker.uses_mma { windows * products(worker) as f64 } else { 0.0 };
    let l1_cycles = 0.13 * windows * window.instructions() as f64 * window.coalescing(schedule).0
        + tile_line_cycles * tile.instructions() as f64 * tile.coalescing(schedule).0;
    let turn_cycles = (0.83 * instructions / SCHEDULERS as f64 + MMA_CYCLES * mmas).hypot(l1_cycles);

    let (turns, setup) = (schedule.turns().div_ceil(schedule.splits) as f64, setup as f64);
    // The share of the waiting for DRAM that a prefetch does not hide.
    let exposed = if schedule.prefetched_lines().is_some() { 0.6 } else { 1.0 };
    let launch = LaunchCost {
        blocks: schedule.blocks_per_split() * schedule.splits,
        resident_blocks: schedule.blocks_per_sm,
        block_warps: warps,
        busy_cycles: turns * warps as f64 * turn_cycles + setup / SCHEDULERS as f64,
        latency_cycles: 420.0
            + turns * (windows.ceil() * exposed * WAIT_CYCLES + 0.77 * instructions)
            + setup / warps as f64,
        start_cycles: 910.0 + 3.4 * setup / warps as f64,
        dram_bytes: exposed * dram_bytes(schedule),
        partial_sums: if geometry.is_weight_gradient { geometry.sums() * schedule.splits } else { 0 },
    };
    // The code itself must first come from DRAM.
    launch.cycles(gpu) + 1.3 * code
}

/// Rows that two tiles share, sectors that are written in parts and short stretches of a pixel each count extra.
fn dram_bytes(schedule: &Schedule) -> f64 {
    let (worker, geometry) = (&schedule.worker, &schedule.worker.geometry);
    let (down, bytes) = (geometry.axes[0], geometry.dtype.bytes());
    let own_rows = (worker.tile.y * down.stride.min(down.taps)) as f64 / down.period() as f64;
    let halo = down.window(worker.tile.y, down.taps) as f64 / own_rows - 1.0;
    let parts =
        if geometry.is_weight_gradient { 1.0 } else { 1.0 / Accesses::tile(worker).coalescing(schedule).1 };
    let stretch = (schedule.channel_workers * worker.targets * bytes) as f64;
    let scattering = if geometry.layout == Layout::Nhwc { 1.0 + 2.9 / stretch } else { 1.0 };
    let read = geometry.source_values() as f64 * (1.0 + 0.085 * halo);
    (read + geometry.target_values() as f64 * cut_sectors(worker) * (2.0 + parts) / 3.0)
        * bytes as f64
        * scattering
}

/// In NCHW, the tiles of a warp's MMAs are one run of memory only if they have one row. Otherwise the sectors at
/// both ends of each row may be written in parts.
fn cut_sectors(worker: &Worker) -> f64 {
    let geometry = &worker.geometry;
    let row_bytes = (geometry.axes[1].target * geometry.dtype.bytes()) as f64;
    let writes_rows = worker.uses_mma
        && !geometry.is_weight_gradient
        && geometry.layout == Layout::Nchw
        && worker.tile.y > 1;
    if writes_rows && row_bytes % SECTOR_BYTES as f64 > 0.0 {
        1.0 + 2.0 * SECTOR_BYTES as f64 / row_bytes
    } else {
        1.0
    }
}
