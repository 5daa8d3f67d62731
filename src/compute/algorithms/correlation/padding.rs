//! Which filter taps a box of output pixels needs, and which touch only padding and can be skipped.

use super::Correlation;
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
            && self.useful_multiplications() <= MOST_USEFUL_SHARE * self.multiplications()
    }

    /// The share of the taps that boxes of this size need. The first batch stands for all.
    pub fn tap_share(&self, pixels: Pair) -> TapShare {
        let along = |axis: usize| {
            let counts = || self.taps_along(axis, 0, pixels).map(|taps| f64::from(taps.count_ones()));
            let all = self.taps.along(axis) as f64;
            [counts().sum::<f64>() / counts().count() as f64 / all, counts().fold(0.0, f64::max) / all]
        };
        let ([mean_y, most_y], [mean_x, most_x]) = (along(0), along(1));
        TapShare { mean: mean_y * mean_x, most: most_y * most_x }
    }

    /// A mask of the taps that each box needs, by batch, then by tile of images, then by box.
    pub fn needed_taps(&self, image_tiles: usize, pixels: Pair) -> Vec<u32> {
        let (view, mut needed) = (self.source.whole(Pair::ONE), Vec::new());
        for batch in 0..view.batches.count {
            let shift = Coord::of(&view, &view.batches, batch).at;
            let of_plane = self.taps_along(0, shift[Y], pixels).flat_map(|rows| {
                let rows = (0..self.taps.y).filter(move |row| rows >> row & 1 == 1);
                let in_rows =
                    move |columns| rows.clone().map(|row| columns << (row * self.taps.x)).sum::<u32>();
                self.taps_along(1, shift[Y + 1], pixels).map(in_rows)
            });
            needed.extend(Vec::from_iter(of_plane).repeat(image_tiles));
        }
        needed
    }

    /// A mask of the taps that each box needs along one axis. A box that needs none gets the first, so that no
    /// work tile has an empty mainloop.
    fn taps_along(&self, axis: usize, shift: i64, pixels: Pair) -> impl Iterator<Item = u32> {
        let [outputs, side, stride, dilation, size] =
            [self.outputs, pixels, self.stride, self.dilation, self.source.size()]
                .map(|it| it.signed()[axis]);
        let (origin, pitch) = (self.source.origin[Y + axis] + shift, self.source.pitch[axis]);
        (0..outputs).step_by(side as usize).map(move |first| {
            let at = |output: i64, tap: usize| origin + (output * stride + tap as i64 * dilation) * pitch;
            let meets = |&tap: &usize| at(first, tap) < size && at((first + side).min(outputs) - 1, tap) >= 0;
            (0..self.taps.along(axis)).filter(meets).map(|tap| 1 << tap).sum::<u32>().max(1)
        })
    }
}
