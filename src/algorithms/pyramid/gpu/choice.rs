//! Choosing a tiling: every block shape that fits the device, ranked by a rough count of cycles.

use super::storage::{Spacing, Storage};
use super::tiling::{Block, Output, TILE_COLUMNS, Tiling, WARP, Work};
use crate::device::Gpu;
use crate::plan::{OptionSpec, Options};
use crate::tensor::Pair;

pub const ROWS: OptionSpec = OptionSpec {
    name: "rows",
    help: "On a GPU, the rows of the tile that one thread filters",
    values: &["auto", "4", "7", "8", "14"],
};
pub const THREADS: OptionSpec = OptionSpec {
    name: "threads",
    help: "On a GPU, about how many threads a block has",
    values: &["auto", "64", "128", "192", "256", "320", "512"],
};

const TILE_ROWS: [usize; 7] = [1, 2, 4, 6, 7, 8, 14];
const REGION_SIDES: [usize; 18] =
    [8, 16, 24, 28, 32, 40, 48, 56, 64, 72, 80, 88, 96, 112, 128, 192, 256, 512];
const MOST_THREADS: usize = 512;
const REGISTERS_PER_SCHEDULER: usize = 16384;
const SCHEDULERS: usize = 4;
/// The driver's own share of shared memory for each block.
const RESERVED_SHARED_BYTES: usize = 1024;
/// Regions of deeper pyramids would be mostly margin.
const MOST_LEVELS_IN_A_REGION: usize = 3;

/// The best tiling, or `None` when the pyramid does not fit on chip.
pub fn choose(work: Work, gpu: Gpu, options: &Options) -> Option<Tiling> {
    let [rows, threads] = [ROWS, THREADS].map(|spec| options.get(&spec).parse::<usize>().ok());
    // An option that cannot be met exactly is met as nearly as can be.
    let distance = |block: &Block| {
        let rows = rows.map_or(0, |rows| rows.abs_diff(block.tile_rows));
        (rows, threads.map_or(0, |threads| threads.abs_diff(block.threads(&work)).saturating_sub(WARP)))
    };
    let best = blocks(work)
        .filter_map(|block| schedule(work, block, gpu))
        .min_by(|a, b| distance(&a.block).cmp(&distance(&b.block)).then(a.cycles.total_cmp(&b.cycles)))?;
    Some(skew(best, gpu))
}

/// Spends on padding what shared memory the resident blocks leave.
fn skew(tiling: Tiling, gpu: Gpu) -> Tiling {
    let skewed = Storage::new(&tiling.work, &tiling.block, Spacing::Skewed);
    if blocks_that_fit(&skewed, gpu) >= tiling.resident_blocks {
        Tiling { storage: skewed, ..tiling }
    } else {
        tiling
    }
}

fn blocks(work: Work) -> impl Iterator<Item = Block> {
    let shape = work.shape;
    let sides = move |whole: usize| {
        let can_cut = work.levels <= MOST_LEVELS_IN_A_REGION;
        let is_usable = move |side: &usize| can_cut && *side < whole && side.is_multiple_of(1 << work.levels);
        REGION_SIDES.into_iter().filter(is_usable).chain([whole])
    };
    let regions = sides(shape.h).flat_map(move |y| sides(shape.w).map(move |x| Pair { y, x }));
    let shapes = regions.flat_map(|region| TILE_ROWS.map(|tile_rows| (region, tile_rows)));
    shapes.flat_map(move |(region, tile_rows)| {
        let is_whole = region == Pair { y: shape.h, x: shape.w };
        let (most_channels, most_images) = if is_whole { (shape.c, shape.n.min(64)) } else { (1, 1) };
        let channels = (0..8).map(|power| 1 << power).filter(move |&channels| channels <= most_channels);
        channels.flat_map(move |channels| {
            (1..=most_images)
                .map(move |images| Block { tile_rows, region, channels, images })
                .take_while(move |block| block.threads(&work) <= MOST_THREADS)
        })
    })
}

/// Finds how many blocks of this shape a multiprocessor holds.
fn schedule(work: Work, block: Block, gpu: Gpu) -> Option<Tiling> {
    let threads = block.threads(&work);
    let warps = threads / WARP;
    let registers = registers(&work, &block)?;
    let storage = Storage::new(&work, &block, Spacing::Tight);
    let resident_blocks = (REGISTERS_PER_SCHEDULER / (registers * WARP) * SCHEDULERS / warps)
        .min(gpu.threads_per_multiprocessor / threads)
        .min(blocks_that_fit(&storage, gpu))
        .min(16);
    (resident_blocks > 0).then(|| split(work, block, gpu, resident_blocks, storage))?
}

/// Finds how many blocks had best share the batch.
fn split(work: Work, block: Block, gpu: Gpu, resident_blocks: usize, storage: Storage) -> Option<Tiling> {
    let warps = block.threads(&work) / WARP;
    let (groups, steps) = (block.channel_groups(&work), block.steps(&work));
    let cost = Cost::of(&work, &block, &storage);
    let cycles = |splits: usize| {
        let queued = (groups * splits).div_ceil(gpu.multiprocessors);
        let wave = |blocks: usize| cost.wave_cycles(blocks, warps, steps.div_ceil(splits));
        (queued / resident_blocks) as f64 * wave(resident_blocks) + wave(queued % resident_blocks)
    };
    // Partial sums may take a fifth of the input's memory, or a megabyte.
    let room = (work.shape.elements() * work.dtype.bytes() / 5).max(1 << 20);
    let most_splits = if work.output == Output::Sums { steps.min(room / (4 * work.sums())) } else { steps };
    let filling = |queued: usize| (queued * gpu.multiprocessors / groups).min(most_splits).max(1);
    let (splits, cycles) = (1..=4 * resident_blocks.max(4))
        .map(|queued| (filling(queued), cycles(filling(queued))))
        .min_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(Tiling { work, block, splits, resident_blocks, storage, cycles })
}

fn blocks_that_fit(storage: &Storage, gpu: Gpu) -> usize {
    let fitting = gpu.shared_bytes_per_multiprocessor / (storage.bytes() + RESERVED_SHARED_BYTES);
    if storage.bytes() <= gpu.shared_bytes_per_block { fitting } else { 0 }
}

/// The pixels that one instruction reads.
fn vector_width(work: &Work) -> usize {
    1 << work.shape.w.trailing_zeros().min(2)
}

/// About how many a thread needs so as not to spill, unless the next step's pixels alone are too many.
fn registers(work: &Work, block: &Block) -> Option<usize> {
    let [read, own] = [block.read_patches(work), block.own_patches(work)]
        .map(|patches| patches.div_ceil(block.threads(work)));
    let patch = if work.dtype.bytes() == 2 && vector_width(work) > 1 { 8 } else { 16 };
    let (fetched, addresses) = match work.output {
        Output::Sums => (patch * (read + own), 8 * (read + own)),
        Output::Planes | Output::Bands => (patch * read, 8 + 16 * own),
    };
    let tile = work.k * work.k + TILE_COLUMNS * block.tile_rows.min(work.k) + work.k + 3;
    (fetched <= 96).then(|| (tile + fetched + addresses).next_multiple_of(8).min(256))
}

/// One block's work, in instructions of a warp and in cycles of waiting. The figures are fitted
/// to an H100, and the tuner makes up for what they miss.
struct Cost {
    step_instructions: f64,
    step_wait: f64,
    start_instructions: f64,
}

impl Cost {
    const START_WAIT: f64 = 500.0;

    fn of(work: &Work, block: &Block, storage: &Storage) -> Self {
        let (k, rows, levels) = (work.k, block.tile_rows, work.levels);
        let warps = block.threads(work) / WARP;
        // A vector from shared memory takes as long as several multiplications.
        let tile =
            50 + rows * TILE_COLUMNS * k * k * 7 / 6 + 6 * ((rows + k - 1) * (k + 3).div_ceil(4) + rows);
        let read = 37 + 30 * levels.min(2) + 80 / vector_width(work);
        let written = match work.output {
            Output::Sums => 5 * read / 2,
            Output::Planes | Output::Bands => 48 + 15 * levels + 280 / vector_width(work),
        };
        let patches =
            block.read_patches(work).div_ceil(WARP) * read + block.own_patches(work).div_ceil(WARP) * written;
        // Short runs of neighbouring bytes waste part of each cache line.
        let is_whole_width = block.region.x == work.shape.w;
        let run = if is_whole_width { block.channels * block.region.area() } else { block.region.x };
        let scattering = 1.0 + 7.0 / (run * work.dtype.bytes()) as f64;
        let starting = k * k * if work.output == Output::Sums { 56 } else { 24 };
        let rounds = (block.read_patches(work) + block.own_patches(work)).div_ceil(block.threads(work));
        let deepened =
            if levels > 2 && block.regions(work) != Pair::ONE { block.read_patches(work) } else { 0 };
        // A block is as slow as its busiest scheduler, unless other blocks even that out.
        let uneven = if warps > SCHEDULERS { warps.next_multiple_of(SCHEDULERS) - warps } else { 0 };
        Self {
            step_instructions: (warps * tile + uneven * tile / 5 + patches) as f64 * scattering,
            step_wait: (100 + 45 * rounds + 2 * deepened) as f64,
            start_instructions: (warps * starting + storage.floats / 2) as f64,
        }
    }

    /// How long a multiprocessor takes over `blocks` blocks at once. One's waits are another's turn.
    fn wave_cycles(&self, blocks: usize, warps: usize, steps: usize) -> f64 {
        if blocks == 0 {
            return 0.0;
        }
        let issue_rate = (blocks * warps) as f64 / ((blocks * warps) as f64 + 2.0) * SCHEDULERS as f64;
        let instructions = self.start_instructions + steps as f64 * self.step_instructions;
        let waits = Self::START_WAIT + steps as f64 * self.step_wait / blocks as f64;
        blocks as f64 * instructions / issue_rate + waits
    }
}
