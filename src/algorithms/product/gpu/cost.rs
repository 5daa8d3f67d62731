//! A model of a variant's time, good for ranking them. Its constants are fitted to an H100.

use super::tiling::WARP;
use super::variant::Variant;
use super::{Core, Outline};
use crate::device::Gpu;

/// What one multiprocessor can draw from L2 in a cycle while all the others do too.
const L2_BYTES_PER_CYCLE: f64 = 28.0;
const SHARED_BYTES_PER_CYCLE: f64 = 128.0;
const SCHEDULERS: f64 = 4.0;
/// From a block's start to its first product, and from a kernel's end to the next one's first result.
const LATENCY_CYCLES: f64 = 2500.0;
const LAUNCH_CYCLES: f64 = 5000.0;

/// `widths` are the values that one instruction copies of the left and of the right.
pub fn cycles(variant: &Variant, widths: [usize; 2], gpu: Gpu) -> f64 {
    let Outline { tiling, chunk_steps, .. } = variant.outline;
    let jobs = variant.jobs().div_ceil(gpu.multiprocessors) as f64;
    let together = jobs.min(variant.resident_blocks(gpu) as f64);
    // With few warps to choose from, a scheduler is idle while they wait for shared memory and each other.
    let idle = if tiling.core == Core::Tma { 0.15 } else { 0.45 };
    let slowness = 1.0 + idle * SCHEDULERS / (together * tiling.warps() as f64);

    let steps = (variant.split_chunks * chunk_steps) as f64;
    let storing = (tiling.rows * tiling.columns) as f64 / 12.0 + 30.0 * tiling.warps() as f64;
    let waves = if tiling.core == Core::Tma { 1.0 } else { jobs / together.powi(2) };
    let adding = match variant.partial_bytes() {
        0 => 0.0,
        bytes => LAUNCH_CYCLES + bytes as f64 / (0.5 * L2_BYTES_PER_CYCLE * gpu.multiprocessors as f64),
    };
    jobs * (steps * step_cycles(variant, widths, slowness) + storing) + waves * LATENCY_CYCLES + adding
}

/// What one step of one block takes of its multiprocessor.
fn step_cycles(variant: &Variant, widths: [usize; 2], slowness: f64) -> f64 {
    let Outline { tiling, patch, chunk_patches, chunk_steps, .. } = variant.outline;
    let [warps, depth, size] = [tiling.warps(), tiling.depth, variant.size].map(|count| count as f64);
    let values =
        [(patch[0] * patch[1] * chunk_patches) as f64 / chunk_steps as f64, tiling.columns as f64 * depth];
    let bytes = (values[0] + values[1]) * size;
    let copies = (values[0] / widths[0] as f64 + values[1] / widths[1] as f64) / WARP as f64;
    let overhead = if tiling.core == Core::Tma { 24.0 } else { (6.0 * copies + 40.0 * warps) / SCHEDULERS };

    let (multiplying, reading) = if tiling.core == Core::Fma {
        let [rows, columns] = tiling.lane_sides().map(|side| side as f64);
        let reads = warps * depth * (rows / tiling.left_run as f64 + columns / 4.0);
        ((warps * depth * rows * columns + 2.0 * reads) / SCHEDULERS, 2.5 * reads)
    } else {
        let (bytes_a_cycle, sharing) = if tiling.core.is_by_groups() { (4096.0, 4.0) } else { (2560.0, 1.0) };
        let lines = warps * (tiling.warp_rows as f64 + tiling.warp_columns as f64 / sharing);
        (
            (tiling.rows * tiling.columns) as f64 * depth * size / bytes_a_cycle,
            lines * depth * size / SHARED_BYTES_PER_CYCLE,
        )
    };
    let busy = [
        (multiplying + overhead) * slowness,
        reading + bytes / SHARED_BYTES_PER_CYCLE,
        bytes / L2_BYTES_PER_CYCLE,
    ];
    // The units overlap, but not perfectly.
    busy.iter().map(|cycles| cycles.powi(4)).sum::<f64>().powf(0.25)
}
