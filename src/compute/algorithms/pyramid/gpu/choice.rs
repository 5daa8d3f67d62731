//! Choosing a schedule: every block shape that fits the device, ranked by a rough count of cycles.

use super::cost::{Cost, registers};
use super::schedule::{Block, Output, Schedule, TileRows, Work};
use super::storage::{Spacing, Storage};
use crate::compute::algorithms::occupancy::resident_blocks;
use crate::compute::device::{Gpu, WARP};
use crate::compute::plan::{OptionSpec, Options};
use crate::compute::tensor::{Layout, Pair};

pub const ROWS: OptionSpec =
    OptionSpec::new("rows", "On a GPU, the rows of the tile that one thread filters", "auto 4 7 8 14");
pub const THREADS: OptionSpec =
    OptionSpec::new("threads", "On a GPU, about how many threads a block has", "auto 64 128 192 256 320 512");

const TILE_ROWS: [usize; 7] = [1, 2, 4, 6, 7, 8, 14];
const REGION_SIDES: [usize; 18] =
    [8, 16, 24, 28, 32, 40, 48, 56, 64, 72, 80, 88, 96, 112, 128, 192, 256, 512];
const MOST_THREADS: usize = 512;
/// Regions of deeper pyramids would be mostly margin.
const MOST_LEVELS_IN_A_REGION: usize = 3;
/// In NHWC and f32, so many channels are one 32-byte sector of each pixel. More would leave a region too small.
const SECTOR_CHANNELS: usize = 8;
/// If its margins make an NHWC block read each pixel more often, fewer channels and larger regions are faster.
const MOST_NHWC_READS: usize = 4;

/// The best schedule, or `None` if the pyramid does not fit on chip.
pub fn choose(work: Work, gpu: Gpu, options: &Options) -> Option<Schedule> {
    let [rows, threads] = [ROWS, THREADS].map(|spec| options.number(&spec));
    // An option that cannot be met exactly is met as nearly as can be.
    let distance = |block: &Block| {
        let rows = rows.map_or(0, |rows| rows.abs_diff(block.tile_rows.tall));
        (rows, threads.map_or(0, |threads| threads.abs_diff(block.threads(&work)).saturating_sub(WARP)))
    };
    let has_wide_margins = |block: &Block| {
        work.layout == Layout::Nhwc && block.read_patches(&work) > MOST_NHWC_READS * block.own_patches(&work)
    };
    let rank = |Schedule { block, .. }: &Schedule| (distance(block), has_wide_margins(block));
    let best = blocks(work)
        .filter_map(|block| with_occupancy(work, block, gpu))
        .min_by(|a, b| rank(a).cmp(&rank(b)).then(a.cycles.total_cmp(&b.cycles)))?;
    Some(skew(best, gpu))
}

/// Pads shared memory against bank conflicts, if that costs no occupancy.
fn skew(schedule: Schedule, gpu: Gpu) -> Schedule {
    let skewed = Storage::new(&schedule.work, &schedule.block, Spacing::Skewed);
    if gpu.blocks_that_fit(skewed.bytes()) >= schedule.blocks_per_sm {
        Schedule { storage: skewed, ..schedule }
    } else {
        schedule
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
    let shapes = regions.flat_map(move |region| tile_rows(work).map(move |tile_rows| (region, tile_rows)));
    shapes.flat_map(move |(region, tile_rows)| {
        let is_whole = region == shape.plane();
        let region_channels =
            if work.layout == Layout::Nhwc { shape.c.next_power_of_two().min(SECTOR_CHANNELS) } else { 1 };
        let (most_channels, most_images) =
            if is_whole { (shape.c.max(region_channels), shape.n.min(64)) } else { (region_channels, 1) };
        let channels = (0..8).map(|power| 1 << power).filter(move |&channels| channels <= most_channels);
        channels.flat_map(move |channels| {
            (1..=most_images)
                .map(move |images| Block { tile_rows, region, channels, images })
                .take_while(move |block| block.threads(&work) <= MOST_THREADS)
        })
    })
}

fn tile_rows(work: Work) -> impl Iterator<Item = TileRows> {
    TILE_ROWS.into_iter().flat_map(move |tall| {
        let shorts = [2, 4].into_iter().filter(move |short| 3 * short < 2 * tall);
        let mixed = shorts.flat_map(move |short| {
            (2..=work.levels.min(3)).map(move |first_short| TileRows { tall, short, first_short })
        });
        [TileRows { tall, short: tall, first_short: work.levels + 1 }].into_iter().chain(mixed)
    })
}

/// Finds how many blocks of this shape an SM holds, if any.
fn with_occupancy(work: Work, block: Block, gpu: Gpu) -> Option<Schedule> {
    let registers = registers(&work, &block)?;
    let storage = Storage::new(&work, &block, Spacing::Tight);
    let blocks_per_sm = resident_blocks(gpu, block.threads(&work), registers, storage.bytes());
    (blocks_per_sm > 0).then(|| with_splits(work, block, gpu, blocks_per_sm, storage))?
}

/// Finds the best number of blocks to share the iterations of one group of channels.
fn with_splits(
    work: Work,
    block: Block,
    gpu: Gpu,
    blocks_per_sm: usize,
    storage: Storage,
) -> Option<Schedule> {
    let warps = block.threads(&work) / WARP;
    let (groups, iterations) = (block.channel_groups(&work), block.iterations(&work));
    let cost = Cost::of(&work, &block, &storage);
    let cycles = |splits: usize| {
        let queued = (groups * splits).div_ceil(gpu.multiprocessors);
        let wave = |blocks: usize| cost.wave_cycles(blocks, warps, iterations.div_ceil(splits));
        (queued / blocks_per_sm) as f64 * wave(blocks_per_sm) + wave(queued % blocks_per_sm)
    };
    // Partial sums may take a fifth of the input's memory, or a megabyte.
    let room = (work.shape.elements() * work.dtype.bytes() / 5).max(1 << 20);
    let most_splits =
        if work.output == Output::Sums { iterations.min(room / (4 * work.sums())) } else { iterations };
    let filling = |queued: usize| (queued * gpu.multiprocessors / groups).min(most_splits).max(1);
    let (splits, cycles) = (1..=4 * blocks_per_sm.max(4))
        .map(|queued| (filling(queued), cycles(filling(queued))))
        .min_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(Schedule { work, block, splits, blocks_per_sm, storage, cycles })
}
