//! A depthwise layer's passes as launches of `cuda/banded/filter.cu` and `correlate.cu`.

use super::block::{Activations, MATRIX_BYTES, Schedule, Warp, row_product_turns};
use super::planes::{Plane, Planes, SharedMemory, Strips};
use crate::compute::algorithms::grouped::{Candidate, Geometry};
use crate::compute::device::Gpu;
use crate::compute::plan::{Constant, Constants, Unit, constants};
use crate::compute::tensor::{Pair, Shape, balanced_tile};

/// A warp's registers hold the accumulators of so many pairs of output rows, and so many A fragments beside them.
const MOST_PAIRS: usize = 14;
const MOST_BAND_ROWS: usize = 10;
/// In a weight gradient they hold so many accumulator tiles, one for each column of the filter.
const MOST_SHIFTS: usize = 16;
/// The filter rows that one such tile gives, as `cuda/banded/row_products.cuh` draws it.
const DIAGONALS: usize = 9;

/// `None` if the layer has a stride or a dilation, or if its filter's margins do not fit on chip.
pub fn candidate(geometry: &Geometry, unit: Unit, gpu: Gpu) -> Option<Candidate> {
    let Pair { y, x } = geometry.each(|axis| axis.target);
    let shape = Shape::new(geometry.images, geometry.groups, y, x);
    let layer = Layer {
        geometry,
        activations: Activations { shape, dtype: geometry.dtype, layout: geometry.layout },
    };
    let regions =
        layer.activations.regions().into_iter().filter(|_| geometry.axes.iter().all(|axis| axis.is_plain()));
    let warps = regions.flat_map(|region| {
        layer.activations.slot_choices(region, geometry.is_weight_gradient).map(move |shared| match geometry
            .is_weight_gradient
        {
            true => layer.correlating(region, shared),
            false if layer.is_one_band() => layer.filtering_at_once(region, shared),
            false => layer.filtering_in_parts(region, shared),
        })
    });
    let schedule = Schedule::best(layer.activations, warps, gpu)?;
    Some(Candidate {
        launch: schedule.launch(if geometry.is_weight_gradient { "correlate" } else { "filter" }),
        flops: schedule.flops(),
        unit,
        splits: schedule.splits,
        sums_bias: geometry.has_bias,
        tiling: schedule.tiling(Pair::ONE),
        rows_and_threads: None,
        cycles: schedule.cycles,
    })
}

#[derive(Clone, Copy)]
struct Layer<'a> {
    geometry: &'a Geometry,
    activations: Activations,
}

impl Layer<'_> {
    /// A side that is whole has the whole source. One that is cut has what the filter reaches from a region.
    fn place_source(&self, region: Pair, shared: &mut SharedMemory, spare: usize) -> Plane {
        let (geometry, activations) = (self.geometry, &self.activations);
        let before = geometry.each(|axis| axis.pad.max(0) as usize);
        let after = geometry.each(|axis| (axis.taps as i64 - 1 - axis.pad).max(0) as usize);
        let source = geometry.each(|axis| axis.source);
        let held =
            activations.where_cut(region, region).zip(source, |cut, whole| if cut > 0 { cut } else { whole });
        shared.plane(source, held, [before, after].map(|margin| activations.where_cut(region, margin)), spare)
    }

    fn filter_constants(&self) -> Constants {
        let [down, across] = self.geometry.axes;
        constants!(
            FILTER_ROWS = down.taps,
            FILTER_COLUMNS = across.taps,
            PAD_Y = Constant::Int(down.pad),
            PAD_X = Constant::Int(across.pad)
        )
    }

    /// The MMAs for each input row under a tile, whose inputs begin on a whole vector.
    fn bands_across(&self) -> usize {
        let (across, bytes) = (self.geometry.axes[1], self.geometry.dtype.bytes());
        ((-across.pad).rem_euclid(8 / bytes as i64) as usize + across.taps + 7).div_ceil(32 / bytes)
    }

    /// Whether the whole filter fits in a warp's registers at once, as one banded matrix for each of its rows.
    fn is_one_band(&self) -> bool {
        self.geometry.axes[0].taps < MOST_BAND_ROWS && self.bands_across() == 1
    }

    fn filtering_at_once(&self, region: Pair, mut shared: SharedMemory) -> Warp {
        let (down, shift) = (self.geometry.axes[0], Strips::shift(region, shared.slots));
        let (input, size) = (self.place_source(region, &mut shared, shift), self.activations.shape.plane());
        let output = match region.y <= input.stored.y && region.x <= input.stored.x {
            true => input.overwritten(size, region, shift),
            false => shared.plane(size, region, [Pair::both(0); 2], 0),
        };
        let band_rows = down.taps + 1;
        let strips = Strips::new(&input, region, shared.slots, band_rows, down.pad);
        let further =
            constants!(IS_ADJOINT = self.geometry.is_adjoint, PAIRS = strips.pairs, BAND_ROWS = band_rows);
        Warp {
            inputs: Planes::single(input),
            outputs: Planes::single(output),
            shared,
            floats_at: 0,
            mmas: strips.mmas,
            instructions: strips.instructions,
            registers: if band_rows <= 8 { 64 } else { 80 },
            sums: None,
            constants: [self.filter_constants(), further].concat(),
        }
    }

    fn filtering_in_parts(&self, region: Pair, mut shared: SharedMemory) -> Warp {
        let down = self.geometry.axes[0];
        let input = self.place_source(region, &mut shared, 0);
        let size = self.activations.shape.plane();
        let in_place = input.overwritten(size, region, 0);
        let (pairs, band_rows) =
            (balanced_tile(region.y.div_ceil(2), MOST_PAIRS), balanced_tile(down.taps + 1, MOST_BAND_ROWS));
        let (passes, turns) = ((shared.slots * in_place.strips()).div_ceil(8), region.y.div_ceil(2 * pairs));
        // A slot's results can take its inputs' place if they are all in the accumulators at once.
        let is_slot_at_once = turns == 1 && (passes == 1 || 8_usize.is_multiple_of(in_place.strips()));
        let output = match is_slot_at_once && region.y <= input.stored.y && region.x <= input.stored.x {
            true => in_place,
            false => shared.plane(size, region, [Pair::both(0); 2], 0),
        };
        let bands = passes * turns * (down.taps + 1).div_ceil(band_rows) * self.bands_across();
        let mmas = bands * pairs * band_rows;
        let further = constants!(IS_ADJOINT = self.geometry.is_adjoint, PAIRS = pairs, BAND_ROWS = band_rows);
        Warp {
            inputs: Planes::single(input),
            outputs: Planes::single(output),
            shared,
            floats_at: 0,
            mmas,
            instructions: mmas
                + bands * (20 + 18 * band_rows + 6 * pairs)
                + passes * turns * (40 + 10 * pairs),
            registers: (40 + 4 * (pairs + band_rows)).max(96),
            sums: None,
            constants: [self.filter_constants(), further].concat(),
        }
    }

    fn correlating(&self, region: Pair, mut shared: SharedMemory) -> Warp {
        let (geometry, [down, across]) = (self.geometry, self.geometry.axes);
        let input = self.place_source(region, &mut shared, 0);
        let grad = shared.plane(self.activations.shape.plane(), region, [Pair::both(0); 2], 0);
        let vector = geometry.dtype.vector_width(0);
        let shifts = match across.taps <= MOST_SHIFTS {
            true => across.taps,
            false => balanced_tile(across.taps, MOST_SHIFTS).next_multiple_of(vector),
        };
        let matrices = shifts + usize::from(geometry.has_bias);
        let floats_at = shared.allocate(4 * (geometry.taps().area() + 1));
        let further = constants!(
            SCRATCH_AT = shared.allocate(matrices * MATRIX_BYTES),
            SHIFTS = shifts,
            HAS_BIAS = geometry.has_bias
        );
        let tap_blocks = down.taps.div_ceil(DIAGONALS) * across.taps.div_ceil(shifts);
        let (turns, vectors) =
            (row_product_turns(region, shared.slots, geometry.dtype), 2 + shifts.div_ceil(vector));
        Warp {
            inputs: Planes::single(input),
            outputs: Planes::single(grad),
            shared,
            floats_at,
            mmas: tap_blocks * turns * 4 * matrices,
            instructions: tap_blocks * (turns * (60 + 8 * matrices + 32 * vectors) + 16 * matrices + 60),
            registers: (48 + 4 * matrices + 16 * vectors).max(112),
            sums: Some(geometry.sums()),
            constants: [self.filter_constants(), further].concat(),
        }
    }
}
