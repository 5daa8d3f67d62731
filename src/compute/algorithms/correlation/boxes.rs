//! Boxes of output pixels, by which an implicit GEMM tiles its M or, in a weight gradient, its K.

use super::{ConvTensor, Correlation};
use crate::compute::algorithms::gemm::{Modes, Y};
use crate::compute::tensor::{Pair, balanced_tile};

#[derive(Clone, Copy)]
pub struct OutputBox {
    pub images: usize,
    pub pixels: Pair,
}

impl OutputBox {
    /// The boxes of at most `size` pixels that tile the outputs as evenly as any with the same count.
    pub fn all(correlation: &Correlation, size: usize) -> impl Iterator<Item = Self> {
        let Correlation { source, target, outputs, .. } = correlation;
        // A box may hang over the outputs only where that is past the end of the target.
        let whole = target.whole(*outputs);
        let may_overhang = [0, 1].map(|axis| {
            whole.bounds(Y + axis)[0] + outputs.signed()[axis] * target.pitch[axis]
                >= target.array.extent(Y + axis) as i64
        });
        let sides = move |axis: usize, most: usize| {
            let count = outputs.along(axis);
            (1..=count.min(most)).filter(move |&length| {
                balanced_tile(count, length) == length && (may_overhang[axis] || count.is_multiple_of(length))
            })
        };
        let all = source.outer.innermost();
        sides(1, size).flat_map(move |x| {
            sides(0, size / x)
                .map(move |y| Self { images: balanced_tile(all, size / (x * y)), pixels: Pair { y, x } })
        })
    }

    pub fn size(self) -> usize {
        self.images * self.pixels.area()
    }

    /// How many of them cover the outputs.
    pub fn count(self, Correlation { source, outputs, .. }: &Correlation) -> usize {
        source.outer.tiles(self.images) * outputs.zip(self.pixels, usize::div_ceil).area()
    }

    /// Where its pixels lie in a patch whose images, rows and columns are this far apart.
    pub fn offsets(self, [image, row, column]: [usize; 3]) -> Modes {
        Modes::of_offsets([(self.images, image), (self.pixels.y, row), (self.pixels.x, column)])
    }

    /// An index of a tensor in which outputs are `step` apart: the boxes, and then each one's images with a
    /// grid of pixels, which are padded to `count`.
    pub fn pixels_of(
        self,
        correlation: &Correlation,
        tensor: &ConvTensor,
        step: Pair,
        [rows, columns]: [Modes; 2],
        count: usize,
    ) -> Modes {
        let [image_tiles, images] = tensor.outer.split(self.images);
        let boxes = correlation.outputs.zip(self.pixels, usize::div_ceil);
        let [down, across] = tensor.grid(boxes, self.pixels.zip(step, |pixels, step| pixels * step));
        let within = Modes::join([&images, &rows, &columns]).padded_to(count);
        Modes::join([&image_tiles, &down, &across, &within])
    }
}
