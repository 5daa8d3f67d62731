//! Where a block's pyramids lie in shared memory. `cuda/pyramid/geometry.cuh` reads this layout.

use super::schedule::{Block, Output, TILE_COLUMNS, Work};
use crate::compute::tensor::{Layout, Pair};

/// Shared memory serves 16-byte reads eight threads at a time, from eight groups of banks.
const BANK_GROUPS: usize = 8;

/// One level's planes, in floats.
#[derive(Clone, Copy, Debug, Default)]
pub struct Planes {
    /// Where the first plane's region begins, past its halo.
    pub origin: usize,
    pub row_pitch: usize,
    pub plane_pitch: usize,
}

#[derive(Clone, Debug)]
pub struct Storage {
    /// By level: the filters' inputs, and their outputs.
    pub haloed: Vec<Planes>,
    pub plain: Vec<Planes>,
    /// The haloed planes come first, and end here.
    pub haloed_floats: usize,
    pub floats: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Spacing {
    Tight,
    /// Rows and planes padded so that neighbouring tiles lie in different banks.
    Skewed,
}

impl Storage {
    pub fn new(work: &Work, block: &Block, spacing: Spacing) -> Self {
        let mut floats = 0;
        let mut place = |level: usize, before: Pair, after: Pair| {
            let size = Pair { y: before.y + after.y, x: (before.x + after.x).next_multiple_of(4) };
            let count = Block::bands(level) * block.slots();
            // In NHWC, adjacent lanes write the same pixels of eight planes, which an odd number of vectors spreads
            // over the banks.
            let apart = |floats: usize| if work.layout == Layout::Nhwc { floats | 4 } else { floats };
            let (row_pitch, plane_pitch) = match spacing {
                Spacing::Tight => (size.x, apart(size.area())),
                Spacing::Skewed => {
                    skewed_pitches(size, count, block.tiles(level), block.tile_rows.at(level), apart)
                }
            };
            let origin = floats + before.y * row_pitch + before.x;
            floats += count * plane_pitch;
            (Planes { origin, row_pitch, plane_pitch }, floats)
        };

        let levels = work.first_level()..=work.levels;
        let mut haloed = vec![Planes::default(); work.levels + 1];
        let mut haloed_floats = 0;
        for level in levels.clone() {
            let (kept, extent) = (block.kept(work, level), extent(block, level));
            let (region, halo) = (block.region.at_level(level), work.k - 1 - work.before);
            let before = Pair {
                y: kept.y.max(work.before),
                // A tile's window starts `before` to its left, on a whole vector.
                x: work.before + kept.x.saturating_sub(work.before).next_multiple_of(4),
            };
            let after = Pair {
                y: (extent.y + halo).max(region.y + kept.y),
                x: (extent.x + halo).max(region.x + kept.x),
            };
            (haloed[level], haloed_floats) = place(level, before, after);
        }

        let mut plain = vec![Planes::default(); work.levels + 1];
        let first_plain = if work.output == Output::Planes { 0 } else { *levels.start() };
        for (level, planes) in plain.iter_mut().enumerate().skip(first_plain) {
            *planes = place(level, Pair::both(0), extent(block, level)).0;
        }
        Self { haloed, plain, haloed_floats, floats: floats.max(block.threads(work) + 4) }
    }

    pub fn bytes(&self) -> usize {
        4 * self.floats
    }
}

/// What whole tiles, whole patches and the next level's 2×2 blocks cover of a level.
fn extent(block: &Block, level: usize) -> Pair {
    let tiles = block.tiles(level);
    let patch_rows = if level == 0 { 4 } else { 2 };
    let rows = block.region.at_level(level).y.next_multiple_of(patch_rows);
    Pair { y: rows.max(tiles.y * block.tile_rows.at(level)), x: tiles.x * TILE_COLUMNS }
}

/// The row and plane pitch with the fewest bank conflicts for the least padding.
fn skewed_pitches(
    size: Pair,
    planes: usize,
    tiles: Pair,
    tile_rows: usize,
    apart: impl Fn(usize) -> usize,
) -> (usize, usize) {
    let passes = |&(row_pitch, plane_pitch): &(usize, usize)| -> usize {
        let bank_group = |tile: usize| {
            let (plane, y, x) = (tile / tiles.area(), tile / tiles.x % tiles.y, tile % tiles.x);
            ((plane * plane_pitch + y * tile_rows * row_pitch) / 4 + x) % BANK_GROUPS
        };
        let count = planes * tiles.area();
        let busiest_group = |first: usize| {
            let mut readers = [0; BANK_GROUPS];
            (first..count.min(first + BANK_GROUPS)).for_each(|tile| readers[bank_group(tile)] += 1);
            readers.into_iter().max().unwrap_or(0)
        };
        (0..count).step_by(BANK_GROUPS).map(busiest_group).sum()
    };
    let row_pitches = (0..4).map(|extra| size.x + 4 * extra);
    row_pitches
        .flat_map(|row_pitch| (0..BANK_GROUPS).map(move |extra| (row_pitch, size.y * row_pitch + 4 * extra)))
        .map(|(row_pitch, plane_pitch)| (row_pitch, apart(plane_pitch)))
        .min_by_key(|pitches| (passes(pitches) + 1).pow(2) * pitches.1)
        .unwrap_or((size.x, size.area()))
}
