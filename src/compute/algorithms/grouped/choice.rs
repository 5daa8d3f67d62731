//! Choosing a schedule: every tile and block shape that fits the device, ranked by [`cost`].

use super::schedule::{MMA_CHANNELS, Schedule, Worker, mma_depth};
use super::{Geometry, cost};
use crate::compute::algorithms::occupancy::resident_blocks;
use crate::compute::algorithms::pyramid::{ROWS, THREADS};
use crate::compute::device::{Gpu, REGISTERS_PER_SM, WARP};
use crate::compute::plan::Options;
use crate::compute::tensor::{Layout, Pair, balanced_tile, gcd};

const TILE_SIDES: [usize; 7] = [1, 2, 4, 7, 8, 14, 16];
/// A warp has eight of these at once, and larger ones are measured to be slower.
const MMA_TILE_SIDES: [&[usize]; 2] = [&[1, 2], &[2, 4]];
const NHWC_CHANNEL_WORKERS: [usize; 7] = [8, 16, 24, 32, 48, 64, 128];
const BLOCK_THREADS: [usize; 2] = [128, 256];
/// Longer unrolled code outgrows the instruction cache, and is slow to compile.
const MOST_UNROLLED_INSTRUCTIONS: usize = 2700;
const MOST_REGISTERS: usize = 255;
const REGISTERS_FOR_16_WARPS: usize = REGISTERS_PER_SM / (16 * WARP);

/// The best schedule on CUDA cores or on tensor cores, with its modelled cycles. `None` if none fits on chip.
pub fn choose(geometry: Geometry, uses_mma: bool, gpu: Gpu, options: &Options) -> Option<(Schedule, f64)> {
    // An option that cannot be met exactly is met as nearly as can be.
    let distance = |worker: &Worker| options.number(&ROWS).map_or(0, |rows| rows.abs_diff(worker.tile.y));
    let threads = options.number(&THREADS).map_or(BLOCK_THREADS.to_vec(), |threads| vec![threads]);
    let workers = workers(geometry, uses_mma);
    let nearest = workers.iter().map(distance).min()?;
    let blocks = workers
        .into_iter()
        .filter(|worker| distance(worker) == nearest)
        .flat_map(|worker| threads.iter().flat_map(move |&threads| blocks(worker, threads, gpu)));
    blocks.filter_map(|block| with_splits(block, gpu)).min_by(|a, b| a.1.total_cmp(&b.1))
}

fn workers(geometry: Geometry, uses_mma: bool) -> Vec<Worker> {
    let sides = |axis: usize| {
        let along = geometry.axes[axis];
        // An MMA of the weight gradient takes 8 bytes of each tile's row.
        let is_mma_k = axis == 1 && uses_mma && geometry.is_weight_gradient;
        let unit = if is_mma_k { 8 / geometry.dtype.bytes() } else { along.period() };
        let longest = along.target.div_ceil(along.dilation).next_power_of_two();
        let sides = if uses_mma && !geometry.is_weight_gradient { MMA_TILE_SIDES[axis] } else { &TILE_SIDES };
        let mut sides = Vec::from_iter(sides.iter().map(|&side| side.min(longest).next_multiple_of(unit)));
        sides.dedup();
        sides
    };
    let tap_blocks = |axis: usize| {
        let along = geometry.axes[axis];
        let parts: &[usize] = if axis == 0 { &[1, 2, 4, 8] } else { &[8, 16] };
        let parts = parts.iter().map(move |part| part.next_multiple_of(along.period()));
        let most_whole = if uses_mma {
            9
        } else if geometry.is_weight_gradient {
            25
        } else {
            49
        };
        // A small filter is always unrolled whole.
        parts
            .filter(move |&part| part < along.taps && geometry.taps().area() > most_whole)
            .chain([along.taps])
    };
    let mut workers = Vec::new();
    for (sources, targets) in channels(&geometry, uses_mma) {
        for tap_block in tap_blocks(0).flat_map(|y| tap_blocks(1).map(move |x| Pair { y, x })) {
            let tiles = sides(0).into_iter().flat_map(|y| sides(1).into_iter().map(move |x| Pair { y, x }));
            workers.extend(tiles.map(|tile| Worker {
                geometry,
                uses_mma,
                tile,
                tap_block,
                sources,
                targets,
            }));
        }
    }
    workers.retain(|worker| {
        // Wider loads do not make up for having fewer than 16 warps on an SM.
        let is_wide = geometry.is_depthwise() && !geometry.is_weight_gradient && worker.targets > 2;
        cost::registers(worker) <= if is_wide { REGISTERS_FOR_16_WARPS } else { MOST_REGISTERS }
            && cost::unrolled_instructions(worker) <= MOST_UNROLLED_INSTRUCTIONS
    });
    workers
}

/// The source and target channels that a worker may have.
fn channels(geometry: &Geometry, uses_mma: bool) -> Vec<(usize, usize)> {
    let divisors = |count: usize| [1, 2, 4, 8].into_iter().filter(move |&part| count.is_multiple_of(part));
    if uses_mma && geometry.is_weight_gradient {
        vec![(MMA_CHANNELS, MMA_CHANNELS)]
    } else if uses_mma {
        let depth = mma_depth(geometry.dtype);
        let forms = [(depth, MMA_CHANNELS), (2 * depth, MMA_CHANNELS), (2 * depth, 2 * MMA_CHANNELS)];
        // In NHWC a lane reads a quarter of the sources as one vector.
        let are_vectors = |&(sources, _): &(usize, usize)| {
            geometry.layout == Layout::Nchw
                || (geometry.groups * geometry.sources).is_multiple_of(sources / 4)
        };
        forms.into_iter().filter(are_vectors).collect()
    } else if geometry.is_depthwise() {
        let adjacent = if geometry.layout == Layout::Nhwc { geometry.groups } else { 1 };
        divisors(gcd(adjacent, 4)).map(|channels| (channels, channels)).collect()
    } else {
        divisors(geometry.sources)
            .flat_map(|sources| divisors(geometry.targets).map(move |it| (sources, it)))
            .collect()
    }
}

/// The ways to make a block of about this many threads, each with one split.
fn blocks(worker: Worker, threads: usize, gpu: Gpu) -> impl Iterator<Item = Schedule> {
    let (workers, over_channels) = (threads / worker.threads(), worker.over_channels());
    // Where adjacent workers need not have adjacent channels, a block has as few as its tiles allow.
    let tiles = (worker.geometry.images * worker.tiles().area()).div_ceil(worker.tiles_at_once());
    let fewest = [workers / tiles.next_power_of_two().min(workers)];
    let counts = if worker.geometry.layout == Layout::Nhwc && !worker.uses_mma {
        &NHWC_CHANNEL_WORKERS[..]
    } else {
        &fewest
    };
    let mut counts = Vec::from_iter(counts.iter().map(|&count| count.min(over_channels).min(workers)));
    counts.dedup();
    counts.into_iter().filter_map(move |channel_workers| {
        let tile_workers = workers / channel_workers;
        let block = Schedule { worker, channel_workers, tile_workers, splits: 1, blocks_per_sm: 0 };
        let blocks_per_sm =
            resident_blocks(gpu, block.threads(), cost::registers(&worker), block.shared_bytes());
        (blocks_per_sm > 0).then_some(Schedule { blocks_per_sm, ..block })
    })
}

/// Finds the best number of blocks to share the tiles of the same channels.
fn with_splits(block: Schedule, gpu: Gpu) -> Option<(Schedule, f64)> {
    let (geometry, turns) = (&block.worker.geometry, block.turns());
    let most = match geometry.is_weight_gradient {
        true => super::most_splits(geometry.sums(), geometry.source_values() * geometry.dtype.bytes()),
        false => (1 << 30) / block.blocks_per_split().max(block.threads()),
    };
    let filling = |waves: usize| {
        let wanted = waves * block.blocks_per_sm * gpu.multiprocessors / block.blocks_per_split();
        // The fewest splits that give no worker more turns than the wanted number would.
        balanced_tile(turns, wanted.min(most).max(1))
    };
    let waves: &[usize] = match geometry.layout {
        // On tensor cores, a block's weights take too long to prepare for it to be short-lived.
        _ if block.worker.uses_mma => &[1],
        // A few waves of long-lived blocks are measured to be slower than either extreme.
        Layout::Nhwc if !geometry.is_weight_gradient => &[1, 64],
        _ => &[1, 2, 4, 16, 64],
    };
    let schedules = waves.iter().map(|&waves| Schedule { splits: filling(waves), ..block });
    schedules.map(|schedule| (schedule, cost::cycles(&schedule, gpu))).min_by(|a, b| a.1.total_cmp(&b.1))
}
