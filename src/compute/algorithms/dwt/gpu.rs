//! One level as a kernel launch: the tiles, and the constants that `cuda/dwt/level.cuh` lists.

use crate::compute::device::WARP;
use crate::compute::plan::{Kernel, Launch, constants};
use crate::compute::tensor::{DType, Pair};
use crate::compute::wavelet::Level;

const MOST_THREADS: usize = 256;
/// A tile's width is a multiple of this many coefficients, so that tiles do not share sectors of a row.
const COLUMN_STEP: usize = 8;
/// Taller tiles read fewer rows twice, and shorter ones give a small level more blocks.
const TILE_ROWS: [usize; 3] = [16, 8, 4];
const WANTED_BLOCKS_PER_SM: usize = 4;

pub struct Tiles {
    /// A block's tile of each band, in coefficients.
    pub size: Pair,
    /// How many of them cover one plane.
    count: Pair,
    /// The columns that a block filters, halo included. Each has one thread, or two in the inverse.
    columns: usize,
}

impl Tiles {
    pub fn of(level: &Level, multiprocessors: usize) -> Self {
        let (taps, is_inverse) = (level.taps(), level.dwt.is_inverse);
        // The inverse's tiles cover the plane in pairs of samples. With an odd `before` they begin one sample
        // early.
        let pairs = |side: usize| (side + level.before % 2).div_ceil(2);
        let covered = if is_inverse {
            Pair { y: pairs(level.plane.h), x: pairs(level.plane.w) }
        } else {
            level.band.plane()
        };
        let widest = (MOST_THREADS / 2 - (taps / 2 - 1)) / COLUMN_STEP * COLUMN_STEP;
        let across = covered.x.div_ceil(widest);
        let x = covered.x.div_ceil(across).next_multiple_of(COLUMN_STEP);
        let fills_the_card = |&rows: &usize| {
            level.plane.planes() * across * covered.y.div_ceil(rows) >= WANTED_BLOCKS_PER_SM * multiprocessors
                && covered.y > rows / 2
        };
        let size = Pair { y: TILE_ROWS.into_iter().find(fills_the_card).unwrap_or(TILE_ROWS[2]), x };
        let columns = if is_inverse { x + taps / 2 - 1 } else { 2 * x + taps - 2 };
        Self { size, count: covered.zip(size, usize::div_ceil), columns }
    }
}

pub fn launch(level: &Level, dtype: DType, tiles: &Tiles, is_backward: bool) -> Launch {
    let (entry, threads, rows) = match level.dwt.is_inverse {
        false => ("analyse", tiles.columns, tiles.size.y),
        true => ("synthesise", 2 * tiles.columns, 2 * tiles.size.y),
    };
    let (threads, pitch) = (threads.next_multiple_of(WARP), tiles.columns.next_multiple_of(4));
    let constants = constants!(
        Value = dtype,
        HEIGHT = level.plane.h,
        WIDTH = level.plane.w,
        BAND_HEIGHT = level.band.h,
        BAND_WIDTH = level.band.w,
        MODE = level.dwt.mode as usize,
        TAPS = level.taps(),
        BEFORE = level.before,
        LOW = level.filters[0].clone(),
        HIGH = level.filters[1].clone(),
        TILE_ROWS = tiles.size.y,
        TILE_COLUMNS = tiles.size.x,
        TILES_DOWN = tiles.count.y,
        TILES_ACROSS = tiles.count.x,
        PITCH = pitch,
        THREADS = threads,
        IS_BACKWARD = is_backward,
    );
    let kernel = Kernel::new(format!("dwt/{entry}.cu"), entry, constants);
    Launch::new(
        kernel,
        level.plane.planes() * tiles.count.area(),
        threads,
        2 * rows * pitch * size_of::<f32>(),
    )
}
