//! How the planes are divided among blocks and threads. The grid and the kernel's constants both come from
//! here, and `cuda/pyramid/geometry.cuh` explains them.

use super::storage::{Planes, Storage};
use crate::compute::device::WARP;
use crate::compute::plan::{Constants, Kernel, Launch, constants};
use crate::compute::tensor::{DType, Layout, Pair, Shape};

pub const TILE_COLUMNS: usize = 4;

/// What one launch has to do.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub shape: Shape,
    pub dtype: DType,
    pub layout: Layout,
    pub k: usize,
    /// The filter's reach up and to the left.
    pub before: usize,
    pub stride: Pair,
    pub has_base: bool,
    pub levels: usize,
    pub output: Output,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    Planes,
    Bands,
    /// The filters' gradients, as partial sums that a later launch adds up.
    Sums,
}

/// The rows of the tile that a thread filters: `tall` in the levels before `first_short`, and then `short`.
#[derive(Clone, Copy, Debug)]
pub struct TileRows {
    pub tall: usize,
    pub short: usize,
    pub first_short: usize,
}

impl TileRows {
    pub fn at(self, level: usize) -> usize {
        if level < self.first_short { self.tall } else { self.short }
    }
}

/// What one block has on chip.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub tile_rows: TileRows,
    /// The whole plane, or the part of it that is filtered in one iteration.
    pub region: Pair,
    pub channels: usize,
    pub images: usize,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    pub work: Work,
    pub block: Block,
    /// How many blocks share the iterations of one group of channels.
    pub splits: usize,
    /// How many blocks an SM should hold. As `__launch_bounds__`, it limits each thread's registers.
    pub blocks_per_sm: usize,
    pub storage: Storage,
    /// A rough model, good only for comparing schedules.
    pub cycles: f64,
}

impl Work {
    pub fn first_level(&self) -> usize {
        usize::from(!self.has_base)
    }

    /// The filters of one channel.
    pub fn filters(&self) -> usize {
        usize::from(self.has_base) + 4 * self.levels
    }

    /// The floats of partial sums that each split writes.
    pub fn sums(&self) -> usize {
        self.shape.c * self.filters() * (self.k * self.k + 1)
    }

    pub fn constants(&self) -> Constants {
        constants!(
            Value = self.dtype,
            IS_NHWC = self.layout == Layout::Nhwc,
            IMAGES = self.shape.n,
            CHANNELS = self.shape.c,
            HEIGHT = self.shape.h,
            WIDTH = self.shape.w,
            K = self.k,
            BEFORE = self.before,
            STRIDE_Y = self.stride.y,
            STRIDE_X = self.stride.x,
            HAS_BASE = self.has_base,
            LEVELS = self.levels,
        )
    }

    /// A level's halo: how many of its values are computed beyond each side of a region, because the filter
    /// reaches them. It is rounded up so that it covers whole 4×4 patches of the input.
    fn kept(&self, level: usize) -> usize {
        let reach = self.before.max(self.k - 1 - self.before);
        if level < 2 { reach.next_multiple_of(4 >> level) } else { reach << (self.levels - level) }
    }

    /// How many input pixels are loaded beyond each side of a region, to give the deepest level its halo.
    fn margin(&self) -> usize {
        self.kept(self.levels) << self.levels
    }
}

impl Block {
    pub fn bands(level: usize) -> usize {
        if level == 0 { 1 } else { 4 }
    }

    /// The planes that are on chip at once.
    pub fn slots(&self) -> usize {
        self.channels * self.images
    }

    pub fn regions(&self, work: &Work) -> Pair {
        Pair { y: work.shape.h.div_ceil(self.region.y), x: work.shape.w.div_ceil(self.region.x) }
    }

    pub fn kept(&self, work: &Work, level: usize) -> Pair {
        self.where_cut(work, work.kept(level))
    }

    pub fn margin(&self, work: &Work) -> Pair {
        self.where_cut(work, work.margin())
    }

    /// The tiles of one band.
    pub fn tiles(&self, level: usize) -> Pair {
        let region = self.region.at_level(level);
        Pair { y: region.y.div_ceil(self.tile_rows.at(level)), x: region.x.div_ceil(TILE_COLUMNS) }
    }

    pub fn threads(&self, work: &Work) -> usize {
        self.first_thread(work, work.levels + 1).next_multiple_of(WARP)
    }

    /// A cell is the rectangle of 4×4 patches that go to adjacent lanes, so that shuffles can compute levels
    /// 3 and 4 with no barrier. In a region, the margin would make that cost more than it saves. In NHWC, adjacent
    /// lanes have other channels.
    pub fn cell(&self, work: &Work) -> Pair {
        let is_whole = self.regions(work) == Pair::ONE;
        let rows = if is_whole && work.layout == Layout::Nchw {
            1 << work.levels.saturating_sub(2).min(2)
        } else {
            1
        };
        let across = self.region.at_level(2).x;
        // Wider cells coalesce better, so they are taken unless they would leave more lanes idle.
        let wastes_no_more =
            |columns: &usize| across.next_multiple_of(*columns) == across.next_multiple_of(rows);
        Pair { y: rows, x: [8, 4].into_iter().filter(|_| rows > 1).find(wastes_no_more).unwrap_or(rows) }
    }

    /// The 4×4 patches that an iteration writes, rounded up to whole cells.
    pub fn own_patches(&self, work: &Work) -> usize {
        self.in_whole_cells(work, self.region.at_level(2))
    }

    /// The same for those that it reads.
    pub fn read_patches(&self, work: &Work) -> usize {
        let (own, margin) = (self.region.at_level(2), self.margin(work));
        self.in_whole_cells(work, Pair { y: own.y + margin.y / 2, x: own.x + margin.x / 2 })
    }

    fn in_whole_cells(&self, work: &Work, patches: Pair) -> usize {
        let cell = self.cell(work);
        self.slots() * patches.y.next_multiple_of(cell.y) * patches.x.next_multiple_of(cell.x)
    }

    pub fn channel_groups(&self, work: &Work) -> usize {
        work.shape.c.div_ceil(self.channels)
    }

    /// The iterations over images and regions that one group of channels needs.
    pub fn iterations(&self, work: &Work) -> usize {
        (work.shape.n * self.regions(work).area()).div_ceil(self.images)
    }

    /// The thread with a level's first tile. Short tiles start a new warp.
    pub fn first_thread(&self, work: &Work, level: usize) -> usize {
        (work.first_level()..level).fold(0, |first, above| {
            let end = first + self.tile_count(above);
            if above + 1 == self.tile_rows.first_short { end.next_multiple_of(WARP) } else { end }
        })
    }

    fn tile_count(&self, level: usize) -> usize {
        self.slots() * Self::bands(level) * self.tiles(level).area()
    }

    /// `amount` along each side that is cut into regions, and zero along one that is whole.
    fn where_cut(&self, work: &Work, amount: usize) -> Pair {
        let regions = self.regions(work);
        Pair { y: if regions.y > 1 { amount } else { 0 }, x: if regions.x > 1 { amount } else { 0 } }
    }
}

impl Schedule {
    /// The arithmetic of every tile and patch, those that hang over an edge included.
    pub fn flops(&self) -> u64 {
        let Self { work, block, .. } = self;
        let rows: usize = (work.first_level()..=work.levels)
            .map(|level| block.tile_count(level) * block.tile_rows.at(level))
            .sum();
        let patch = [0, 32, 40][work.levels.min(2)];
        let synthesised = if work.output == Output::Bands { 0 } else { block.own_patches(work) };
        let iteration =
            2 * work.k * work.k * rows * TILE_COLUMNS + (block.read_patches(work) + synthesised) * patch;
        (block.channel_groups(work) * block.iterations(work)) as u64 * iteration as u64
    }

    pub fn launch(&self, mut kernel: Kernel) -> Launch {
        kernel.constants.extend([self.work.constants(), self.constants()].concat());
        let blocks = self.block.channel_groups(&self.work) * self.splits;
        Launch::new(kernel, blocks, self.block.threads(&self.work), self.storage.bytes())
    }

    fn constants(&self) -> Constants {
        let Self { work, block, storage, .. } = self;
        let by_level = |value: &dyn Fn(usize) -> usize| (0..=work.levels).map(value).collect::<Vec<_>>();
        let each =
            |planes: &[Planes], field: fn(&Planes) -> usize| planes.iter().map(field).collect::<Vec<_>>();
        constants!(
            TILE_COLUMNS = TILE_COLUMNS,
            THREADS = block.threads(work),
            BLOCKS_PER_SM = self.blocks_per_sm,
            SPLITS = self.splits,
            SLOT_CHANNELS = block.channels,
            SLOT_IMAGES = block.images,
            TILE_ROWS = by_level(&|level| block.tile_rows.at(level)),
            FIRST_SHORT_LEVEL = block.tile_rows.first_short,
            CELL_ROWS = block.cell(work).y,
            CELL_COLUMNS = block.cell(work).x,
            REGIONS_Y = block.regions(work).y,
            REGIONS_X = block.regions(work).x,
            MARGIN = if block.regions(work).area() > 1 { work.margin() } else { 0 },
            ROWS = by_level(&|level| block.region.at_level(level).y),
            COLUMNS = by_level(&|level| block.region.at_level(level).x),
            KEPT = by_level(&|level| work.kept(level)),
            FIRST_TILE = by_level(&|level| block.first_thread(work, level)),
            HALOED_ORIGIN = each(&storage.haloed, |planes| planes.origin),
            HALOED_PITCH = each(&storage.haloed, |planes| planes.row_pitch),
            HALOED_PLANE = each(&storage.haloed, |planes| planes.plane_pitch),
            PLAIN_ORIGIN = each(&storage.plain, |planes| planes.origin),
            PLAIN_PITCH = each(&storage.plain, |planes| planes.row_pitch),
            PLAIN_PLANE = each(&storage.plain, |planes| planes.plane_pitch),
            HALOED_FLOATS = storage.haloed_floats,
            SHARED_FLOATS = storage.floats,
        )
    }
}
