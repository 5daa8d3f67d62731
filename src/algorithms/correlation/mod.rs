//! Every pass of a dense layer as the one sum that the dense algorithms know how to compute.

mod bias;
mod patches;
mod side;
mod task;

pub use side::Side;
pub use task::{Task, check_has_zeros, for_each_task};

use super::Unsupported;
use super::product::{Array, Digits, Product, Style, View};
use crate::plan::PlanBuilder;
use crate::tensor::{Layout, Pair};

/// `target[image, column, y, x] = Σ source[image, channel, y·stride + r·dilation, x·stride + s·dilation] ·
/// filter[column, channel, r, s]`, in each batch.
#[derive(Clone)]
pub struct Correlation {
    pub source: Side,
    pub filter: Side,
    pub target: Side,
    pub bias: Option<Array>,
    pub outputs: Pair,
    pub taps: Pair,
    pub stride: Pair,
    pub dilation: Pair,
    pub layout: Layout,
}

/// Plans whichever of these forms of one result is cheapest. A GPU reads its windows from shared memory.
pub fn plan_best(
    plan: &mut PlanBuilder<'_>,
    name: String,
    forms: &[Correlation],
    style: Style,
) -> Result<(), Unsupported> {
    forms.iter().try_for_each(|form| form.product().check_range())?;
    match plan.device.gpu().filter(|_| forms.iter().all(patches::can_serve)) {
        Some(gpu) => patches::plan(plan, name, forms, style, gpu),
        None => {
            // Reading a value costs about as much as this many multiplications.
            const READING: f64 = 32.0;
            let cost = |form: &&Correlation| {
                (form.multiplications() * (1.0 + READING / form.filter.outer.count as f64)) as u64
            };
            forms.iter().min_by_key(cost).expect("there is a form").product().plan(plan, name, style)
        }
    }
}

impl Correlation {
    pub fn multiplications(&self) -> f64 {
        let (Side { batches, outer, inner, .. }, columns) = (&self.source, self.filter.outer.count);
        let counts =
            [batches.count, outer.count, inner.count, columns, self.outputs.area(), self.taps.area()];
        counts.into_iter().map(|count| count as f64).product()
    }

    /// With a row for each output pixel, whose window is read where it lies.
    pub fn product(&self) -> Product {
        // The depth runs as the filter's memory does.
        let window = |side: &Side, step: Pair| {
            let [y, x] = side.grid(self.taps, step);
            Digits::join(if self.layout == Layout::Nhwc {
                [&y, &x, &side.inner]
            } else {
                [&side.inner, &y, &x]
            })
        };
        let left = self
            .source
            .view(self.source.pixels(self.outputs, self.stride), window(&self.source, self.dilation));
        self.product_of(left, window(&self.filter, Pair::ONE), self.target.pixels(self.outputs, Pair::ONE))
    }

    /// `depth` indexes the filter as `left` has its elements, and `rows` the target as it has its lines.
    pub fn product_of(&self, left: View, depth: Digits, rows: Digits) -> Product {
        let target = self.target.view(rows, self.target.inner.clone());
        let bias = self.bias.map(|array| View { array, ..target.clone() });
        Product { left, right: self.filter.view(self.filter.outer.clone(), depth), bias, target }
    }

    /// im2win's order of one column of a window: its rows, each with its channels.
    pub fn column_of(&self, side: &Side, step: Pair) -> Digits {
        Digits::join([&side.grid(self.taps, step)[0], &side.inner])
    }
}
