//! Which filter taps a box of output pixels needs, and which can be skipped: those that touch only the source's
//! padding, and the zeros that pad a transposed layer's phases to the same number of taps.

use super::{ConvTensor, Correlation};
use crate::compute::algorithms::gemm::gpu::TapShare;
use crate::compute::algorithms::gemm::{Coord, Modes, Y};
use crate::compute::tensor::Pair;

/// The kernel keeps a bit for each tap in one word.
const MOST_TAPS: usize = 31;
/// On a larger plane, padding is too small a share of the work to be worth skipping.
const MOST_OUTPUTS: usize = 1 << 14;
/// Taps that can be skipped cannot share a patch, so skipping must save at least a tenth.
const MOST_USEFUL_SHARE: f64 = 0.9;

impl Correlation {
    pub fn is_worth_skipping_padding(&self) -> bool {
        let moves_in_plane = |modes: &Modes| modes.list.iter().any(|mode| mode.dimension >= Y);
        self.taps.area() <= MOST_TAPS
            && self.outputs.area() <= MOST_OUTPUTS
            && !moves_in_plane(&self.source.outer)
            && !self.source.array.is_spread()
            && self.useful_multiplications() * self.unpadded_tap_share()
                <= MOST_USEFUL_SHARE * self.multiplications()
    }

    /// The share of its phases' taps that are the filter's own. The taps must be few enough for a mask.
    pub fn unpadded_tap_share(&self) -> f64 {
        (0..2).map(|axis| self.share(axis, self.own_taps_of_phases(axis)).mean).product()
    }

    /// The share of the taps that boxes of this size need. The first batch's source stands for all.
    pub fn tap_share(&self, pixels: Pair) -> TapShare {
        let [y, x] = [0, 1].map(|axis| {
            let phases = self.own_taps_of_phases(axis);
            self.share(axis, phases.flat_map(|own| self.taps_along(axis, 0, own, pixels)))
        });
        TapShare { mean: y.mean * x.mean, most: y.most * x.most }
    }

    /// A mask of the taps that each box needs, by batch, then by tile of images, then by box.
    pub fn needed_taps(&self, image_tiles: usize, pixels: Pair) -> Vec<u32> {
        let mut needed = Vec::new();
        for batch in 0..self.source.batches.count {
            let [source, filter] = [&self.source, &self.filter].map(|tensor| shift_of_batch(tensor, batch));
            let along =
                |axis: usize| self.taps_along(axis, source[axis], self.own_taps(axis, filter[axis]), pixels);
            let of_plane = along(0).flat_map(|rows| {
                let rows = (0..self.taps.y).filter(move |row| rows >> row & 1 == 1);
                along(1)
                    .map(move |columns| rows.clone().map(|row| columns << (row * self.taps.x)).sum::<u32>())
            });
            needed.extend(Vec::from_iter(of_plane).repeat(image_tiles));
        }
        needed
    }

    /// The share of the taps along one axis that these masks have.
    fn share(&self, axis: usize, masks: impl Iterator<Item = u32>) -> TapShare {
        let (count, total, most) = masks
            .map(u32::count_ones)
            .fold((0, 0, 0), |(count, total, most), taps| (count + 1, total + taps, taps.max(most)));
        let all = self.taps.along(axis) as f64;
        TapShare { mean: f64::from(total) / f64::from(count) / all, most: f64::from(most) / all }
    }

    /// [`Self::own_taps`] of each phase that is a batch, or of the whole filter if there is no such phase.
    fn own_taps_of_phases(&self, axis: usize) -> impl Iterator<Item = u32> {
        let phases = self.filter.batches.list.iter().find(|mode| mode.dimension == Y + axis);
        let (count, stride) = phases.map_or((1, 0), |mode| (mode.size as i64, mode.stride));
        (0..count).map(move |phase| self.own_taps(axis, phase * stride))
    }

    /// A mask of the taps along one axis that lie within the filter, for a batch that begins `shift` into it.
    fn own_taps(&self, axis: usize, shift: i64) -> u32 {
        let filter = &self.filter;
        // Phases that are columns of the GEMM share a work tile, which needs the taps of them all.
        let is_shared = filter.outer.list.iter().any(|mode| mode.dimension == Y + axis);
        let (first, size) = (filter.origin[Y + axis] + shift, filter.size().signed()[axis]);
        let is_own =
            |&tap: &usize| is_shared || (0..size).contains(&(first + tap as i64 * filter.pitch[axis]));
        (0..self.taps.along(axis)).filter(is_own).map(|tap| 1 << tap).sum()
    }

    /// A mask of those of the `own` taps along one axis that each box needs. A box that needs none gets the
    /// first, so that no work tile has an empty mainloop.
    fn taps_along(&self, axis: usize, shift: i64, own: u32, pixels: Pair) -> impl Iterator<Item = u32> {
        let [outputs, side, stride, dilation, size] =
            [self.outputs, pixels, self.stride, self.dilation, self.source.size()]
                .map(|it| it.signed()[axis]);
        let (origin, pitch) = (self.source.origin[Y + axis] + shift, self.source.pitch[axis]);
        (0..outputs).step_by(side as usize).map(move |first| {
            let at = |output: i64, tap: usize| origin + (output * stride + tap as i64 * dilation) * pitch;
            let meets = |&tap: &usize| at(first, tap) < size && at((first + side).min(outputs) - 1, tap) >= 0;
            ((0..self.taps.along(axis)).filter(meets).map(|tap| 1 << tap).sum::<u32>() & own).max(1)
        })
    }
}

/// How many rows and columns into its plane a batch begins, beyond where the first does.
fn shift_of_batch(tensor: &ConvTensor, batch: usize) -> [i64; 2] {
    let view = tensor.whole(Pair::ONE);
    let at = Coord::of(&view, &view.batches, batch).at;
    [at[Y], at[Y + 1]]
}
