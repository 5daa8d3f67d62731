//! A view cut into tiles, and the constants that describe it to a kernel. `cuda/gemm/view.cuh` explains them.

use crate::compute::algorithms::gemm::{Coord, DIMENSIONS, Modes, View};
use crate::compute::plan::{Constant, Constants, TensorMap, constants};

/// From here on, offsets need 64 bits.
const LARGE: f64 = (1 << 30) as f64;
/// With no more tiles along K, the offset tables of A and B fit in constant memory together.
const MOST_OFFSETS: usize = 1024;

#[derive(Clone)]
pub struct TiledView {
    pub view: View,
    /// A tile's rows and columns.
    pub tile: [usize; 2],
    /// Whether a tile serves many K iterations.
    pub is_reused: bool,
    /// Whether a tile may begin at any row.
    pub is_sliding: bool,
}

impl TiledView {
    pub fn new(view: &View, tile: [usize; 2]) -> Self {
        Self { view: view.clone().padded(tile), tile, is_reused: false, is_sliding: false }
    }

    pub fn transposed(self) -> Self {
        Self { view: self.view.transposed(), tile: [self.tile[1], self.tile[0]], ..self }
    }

    pub fn alignment(&self) -> usize {
        self.view.alignment().min(self.view.array.dtype.vector_width(self.tile[1]))
    }

    pub fn constants(&self) -> Constants {
        let mut view = self.view.merged();
        // The last sliding tile may reach past the end.
        view.rows.count += if self.is_sliding { self.tile[0] } else { 0 };
        let mut rows = Self::mode_constants(&view.rows, self.tile[0]);
        rows.retain(|(name, _)| *name != "IS_SEPARABLE");
        rows.extend(constants!(IS_SEPARABLE = !self.is_sliding && view.rows.is_separable(self.tile[0])));
        let extent = |dimension| if view.is_checked(dimension) { view.array.extent(dimension) } else { 0 };
        constants!(
            IS_LARGE = view.greatest_offset() >= LARGE,
            ORIGIN = view.origin.to_vec(),
            STRIDES = view.array.strides.to_vec(),
            SPREADS = view.array.spreads.to_vec(),
            EXTENTS = Vec::from_iter((0..DIMENSIONS).map(extent)),
            IS_CHECKED = Vec::from_iter((0..DIMENSIONS).map(|dimension| view.is_checked(dimension))),
            ALIGNMENT = self.alignment(),
            SQUARE_ALIGNMENT = view.square_alignment(),
            IS_COLUMN_MAJOR = view.is_column_major(),
            IS_REUSED = self.is_reused,
            Batches = Self::mode_constants(&view.batches, 1),
            Rows = rows,
            Columns = Self::mode_constants(&view.columns, self.tile[1]),
        )
    }

    pub fn mode_constants(modes: &Modes, tile: usize) -> Constants {
        let list = || modes.list.iter();
        constants!(
            RANK = modes.list.len(),
            SIZES = Vec::from_iter(list().map(|mode| mode.size)),
            SPANS = Vec::from_iter(list().map(|mode| mode.span)),
            DIMENSIONS = Vec::from_iter(list().map(|mode| mode.dimension)),
            STRIDES = Vec::from_iter(list().map(|mode| if mode.size > 1 { mode.stride } else { 0 })),
            IS_PADDED = Vec::from_iter(modes.with_periods().map(|(mode, period)| mode.is_padded(period))),
            TILE = tile,
            IS_SEPARABLE = modes.is_separable(tile),
        )
    }

    /// A table of where each tile begins along the columns, unless there are too many or they differ in
    /// shape.
    pub fn offsets(&self) -> Option<Constant> {
        let (view, length) = (self.view.merged(), self.tile[1]);
        let is_listable = view.columns.count / length <= MOST_OFFSETS && view.columns.is_separable(length);
        let mut offsets = Vec::new();
        for first in is_listable.then_some(0..view.columns.count)?.step_by(length) {
            let coord = Some(Coord::of(&view, &view.columns, first)).filter(|coord| !coord.is_invalid)?;
            for number in coord.at.into_iter().chain([coord.offset]) {
                offsets.push(i32::try_from(number).ok()?);
            }
        }
        Some(Constant::Table(offsets))
    }

    /// If each tile is a box that the TMA can copy, its tensor map and the constants of a kernel that uses
    /// it.
    pub fn as_boxes(&self) -> Option<(TensorMap, Constants)> {
        self.with_a_box_side_for_each_mode()
            .or_else(|| Self { view: self.view.merged(), ..*self }.with_a_box_side_for_each_mode())
    }

    fn with_a_box_side_for_each_mode(&self) -> Option<(TensorMap, Constants)> {
        let (view, array) = (&self.view, &self.view.array);
        let mut sides = Vec::new();
        for (modes, tile) in [(&view.columns, self.tile[1]), (&view.rows, self.tile[0])] {
            let within =
                modes.with_periods().rev().filter(|(mode, period)| mode.span < tile && *period > mode.span);
            for (mode, period) in within {
                // The TMA checks only the array's bounds, so a mode may be padded only where the array ends.
                let ends_with_array = mode.size * mode.stride.max(0) as usize >= array.extent(mode.dimension);
                let is_whole = tile.min(period).is_multiple_of(mode.span)
                    && (ends_with_array || !mode.is_padded(period));
                let count = is_whole.then_some(tile.min(period) / mode.span)?;
                let step = (1..=8).contains(&mode.stride).then_some(mode.stride as usize)?;
                sides.push((mode.dimension, count, step));
            }
            modes.is_separable(tile).then_some(())?;
        }
        let is_new =
            |sides: &[(usize, usize, usize)], dimension| sides.iter().all(|side| side.0 != dimension);
        let others: Vec<usize> = (0..DIMENSIONS).filter(|&dimension| is_new(&sides, dimension)).collect();
        sides.extend(others.into_iter().map(|dimension| (dimension, 1, 1)));
        let sides: [_; DIMENSIONS] = sides.try_into().ok()?;

        let (order, vector) = (sides.map(|side| side.0), array.dtype.vector_width(0));
        // Along a dimension of one value, any aligned stride will do.
        let stride =
            |dimension: usize| if array.sizes[dimension] > 1 { array.strides[dimension] } else { vector };
        let mut strides = order.map(stride);
        strides[0] = array.strides[order[0]];
        let map = TensorMap {
            extents: order.map(|dimension| array.sizes[dimension]),
            strides,
            counts: sides.map(|side| side.1),
            steps: sides.map(|side| side.2),
        };
        let is_legal = !array.is_spread()
            && self.alignment() == vector
            && (map.strides[0], map.counts[0], map.steps[0]) == (1, self.tile[1], 1)
            && map.strides[1..].iter().all(|&stride| stride.is_multiple_of(vector) && stride < 1 << 38)
            && sides.iter().all(|(_, count, step)| (count - 1) * step < 256);
        // The TMA takes a box's corner as coordinates, so these modes must not be merged across dimensions.
        let mut constants = self.constants();
        constants.retain(|(name, _)| !["Batches", "Rows", "Columns"].contains(&&**name));
        constants.extend(constants!(
            Batches = Self::mode_constants(&view.batches.clone().padded_to(view.batches.count), 1),
            Rows = Self::mode_constants(&view.rows, self.tile[0]),
            Columns = Self::mode_constants(&view.columns, self.tile[1]),
            BOX_ORDER = order.to_vec(),
            BOX_BYTES = self.tile[0] * self.tile[1] * array.dtype.bytes(),
        ));
        is_legal.then_some((map, constants))
    }
}
