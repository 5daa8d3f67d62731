//! One of a correlation's three tensors.

use crate::compute::algorithms::gemm::{
    Array, CHANNEL, DIMENSIONS, GROUP, Modes, OUTER, View, X, Y, order_of,
};
use crate::compute::plan::PlanBuilder;
use crate::compute::tensor::Pair;

/// `outer` and `inner` are its first two indices: images and channels of an activation, or output and input
/// channels of a filter.
#[derive(Clone)]
pub struct ConvTensor {
    pub array: Array,
    pub origin: [i64; DIMENSIONS],
    pub batches: Modes,
    pub outer: Modes,
    pub inner: Modes,
    /// In coordinates of the array, from one row to the next and from one column to the next. A flipped
    /// filter has -1, and one phase of a dilated input has the dilation.
    pub pitch: [i64; 2],
}

impl ConvTensor {
    pub fn of(array: Array) -> Self {
        let [batches, outer, inner] = [GROUP, OUTER, CHANNEL].map(|along| array.modes(along));
        Self { array, origin: [0; _], batches, outer, inner, pitch: [1; 2] }
    }

    /// A new workspace, in the problem's layout, with these indices and planes of this size.
    pub fn dense_like(&self, plan: &mut PlanBuilder<'_>, name: String, size: Pair) -> Self {
        let sizes = [self.outer.count, self.batches.count, self.inner.count, size.y, size.x];
        Self::of(Array::workspace(plan, name, self.array.dtype, sizes, order_of(plan.problem.layout)))
    }

    /// The height and width of the array's planes.
    pub fn size(&self) -> Pair {
        Pair { y: self.array.sizes[Y], x: self.array.sizes[X] }
    }

    /// A matrix with a row for each pixel of planes of this size, and a column for each channel.
    pub fn whole(&self, size: Pair) -> View {
        self.view(self.pixels(size, Pair::ONE), self.inner.clone())
    }

    pub fn starting_at(self, [y, x]: [i64; 2]) -> Self {
        Self { origin: [0, 0, 0, y, x], ..self }
    }

    /// An index of `count.y` rows of pixels, `stride.y` apart, and the like for columns.
    pub fn grid(&self, count: Pair, stride: Pair) -> [Modes; 2] {
        [
            Modes::strided(Y, count.y, stride.y as i64 * self.pitch[0]),
            Modes::strided(X, count.x, stride.x as i64 * self.pitch[1]),
        ]
    }

    /// An index of each image's pixels on such a grid.
    pub fn pixels(&self, count: Pair, stride: Pair) -> Modes {
        let [y, x] = self.grid(count, stride);
        Modes::join([&self.outer, &y, &x])
    }

    pub fn view(&self, rows: Modes, columns: Modes) -> View {
        View { origin: self.origin, ..View::new(self.array, self.batches.clone(), rows, columns) }
    }
}
