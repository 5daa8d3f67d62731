//! Where a warp's planes lie in shared memory. `cuda/banded/planes.cuh` reads this layout.

use crate::compute::plan::{Constants, constants};
use crate::compute::tensor::{DType, Pair};

/// The columns of a tile. Planes and their margins are stored in whole tiles.
pub const STRIP: usize = 8;
pub const VECTOR_BYTES: usize = 16;
/// What a warp transposes of one channel at a time, at most.
const SQUARES_BYTES: usize = 64;
/// A strip that is cut keeps all its results in registers.
const MOST_CUT_PAIRS: usize = 8;

/// One level of the planes in a warp's slots. Offsets are in values.
#[derive(Clone, Copy, Debug)]
pub struct Plane {
    /// The whole plane, and the part of it in one slot.
    pub size: Pair,
    pub region: Pair,
    /// The margin above and to the left of a region, and what is stored with all its margins.
    pub before: Pair,
    pub stored: Pair,
    origin: usize,
    pitch: usize,
    slot_pitch: usize,
}

impl Plane {
    pub fn strips(&self) -> usize {
        self.region.x.div_ceil(STRIP)
    }

    /// Results that take this plane's place, beginning `shift` columns before its margin.
    pub fn overwritten(&self, size: Pair, region: Pair, shift: usize) -> Self {
        let stored = Pair { x: region.x.next_multiple_of(STRIP), ..region };
        Self { size, region, before: Pair::both(0), stored, origin: self.origin - shift, ..*self }
    }
}

/// How `filter_strips` of `cuda/banded/band.cuh` goes over a warp's slots.
#[derive(Clone, Copy, Debug)]
pub struct Strips {
    /// The pairs of rows in each.
    pub pairs: usize,
    pub mmas: usize,
    pub instructions: usize,
}

impl Strips {
    /// A tile of the results' `region` takes `rows` rows of the input, from `above` rows above it on.
    pub fn new(input: &Plane, region: Pair, slots: usize, rows: usize, above: i64) -> Self {
        let (across, whole) = (slots * region.x.div_ceil(STRIP), region.y.div_ceil(2));
        let cut = whole.div_ceil((8 / across).max(1));
        let stored_rows = |pair: usize| {
            let first = (input.before.y + 2 * pair) as i64 - above;
            ((first + rows as i64).min(input.stored.y as i64) - first.max(0)).max(0) as usize
        };
        let (pairs, mmas) = match cut < whole && cut <= MOST_CUT_PAIRS {
            true => (cut, cut * rows),
            false => (whole, (0..whole).map(stored_rows).sum()),
        };
        let passes = across.div_ceil(8);
        Self { pairs, mmas: passes * mmas, instructions: passes * (30 + 20 * pairs + mmas) }
    }

    /// How far to the left of their inputs the results must lie. Where a pass ends within a slot, the next one
    /// needs its last inputs.
    pub fn shift(region: Pair, slots: usize) -> usize {
        let in_slot = region.x.div_ceil(STRIP);
        if slots * in_slot <= 8 || 8_usize.is_multiple_of(in_slot) { 0 } else { STRIP }
    }
}

/// The levels of a pyramid, or a single plane.
#[derive(Clone, Debug)]
pub struct Planes {
    /// The tensor of level 0 has only every `stride`-th pixel.
    pub stride: Pair,
    pub levels: Vec<Plane>,
}

impl Planes {
    pub fn single(plane: Plane) -> Self {
        Self { stride: Pair::ONE, levels: vec![plane] }
    }

    pub fn constants(&self) -> Constants {
        let each = |field: fn(&Plane) -> usize| Vec::from_iter(self.levels.iter().map(field));
        constants!(
            STRIDE_Y = self.stride.y,
            STRIDE_X = self.stride.x,
            HEIGHT = each(|plane| plane.size.y),
            WIDTH = each(|plane| plane.size.x),
            REGION_ROWS = each(|plane| plane.region.y),
            REGION_COLUMNS = each(|plane| plane.region.x),
            TOP = each(|plane| plane.before.y),
            LEFT = each(|plane| plane.before.x),
            ROWS = each(|plane| plane.stored.y),
            COLUMNS = each(|plane| plane.stored.x),
            ORIGIN = each(|plane| plane.origin),
            PITCH = each(|plane| plane.pitch),
            SLOT_PITCH = each(|plane| plane.slot_pitch),
        )
    }
}

/// A bump allocator of one warp's shared memory. A slot holds one image's plane of the warp's channel, or one
/// region of a plane that is too large.
#[derive(Clone, Copy, Debug)]
pub struct SharedMemory {
    pub slots: usize,
    pub bytes: usize,
    value_bytes: usize,
}

impl SharedMemory {
    pub fn new(dtype: DType, slots: usize) -> Self {
        Self { slots, bytes: 0, value_bytes: dtype.bytes() }
    }

    /// Places a plane with these margins before and after its regions, and `spare` columns before each row.
    pub fn plane(&mut self, size: Pair, region: Pair, [before, after]: [Pair; 2], spare: usize) -> Plane {
        let before = Pair { x: before.x.next_multiple_of(STRIP), ..before };
        let stored = Pair {
            y: before.y + region.y + after.y,
            x: (before.x + region.x + after.x).next_multiple_of(STRIP),
        };
        let pitch_bytes = odd_multiple((spare + self.slots * stored.x) * self.value_bytes, VECTOR_BYTES);
        let origin = self.allocate(stored.y * pitch_bytes) / self.value_bytes + spare;
        Plane {
            size,
            region,
            before,
            stored,
            origin,
            pitch: pitch_bytes / self.value_bytes,
            slot_pitch: stored.x,
        }
    }

    /// Returns their offset.
    pub fn allocate(&mut self, bytes: usize) -> usize {
        let start = self.bytes;
        self.bytes += bytes.next_multiple_of(SQUARES_BYTES);
        start
    }
}

/// Rows, or channels, that lie an odd number of units apart begin in different banks.
pub fn odd_multiple(bytes: usize, unit: usize) -> usize {
    (bytes.div_ceil(unit) | 1) * unit
}
