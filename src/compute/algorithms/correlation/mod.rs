//! Every pass of a dense layer as a cross-correlation, and that as an implicit GEMM: M is the output pixels,
//! N the output channels, and K the filter taps times the input channels.

mod bias;
mod boxes;
mod diagram;
mod host;
mod padding;
mod patches;
pub mod phases;
mod pixel_boxes;
mod task;
mod tensor;
pub mod weight_gradient;
pub mod worked;

pub use bias::plan_bias_gradient;
pub use task::{Task, check_has_zeros, for_each_task, tasks};
pub use tensor::ConvTensor;

use super::Unsupported;
use super::gemm::{Array, Gemm, GemmPolicy, Modes, TUNING, View, Y};
use crate::compute::plan::PlanBuilder;
use crate::compute::tensor::{Layout, Pair};

/// `target[n, o, y, x] = Σ source[n, i, y·stride + r·dilation, x·stride + s·dilation] · filter[o, i, r, s]`,
/// in each batch. The batches are the layer's groups.
#[derive(Clone)]
pub struct Correlation {
    pub source: ConvTensor,
    pub filter: ConvTensor,
    pub target: ConvTensor,
    pub bias: Option<Array>,
    pub outputs: Pair,
    pub taps: Pair,
    pub stride: Pair,
    pub dilation: Pair,
    pub layout: Layout,
}

/// Plans the cheapest of these equivalent correlations. A GPU reads the windows from patches in shared memory
/// where it can.
pub fn plan_best(
    plan: &mut PlanBuilder<'_>,
    name: String,
    forms: &[Correlation],
    policy: GemmPolicy,
) -> Result<(), Unsupported> {
    forms.iter().try_for_each(|form| form.gemm().check_range())?;
    if let Some(gpu) = plan.device.gpu().filter(|_| forms.iter().all(patches::can_serve)) {
        // If no option narrows the search, a failure means that even the smallest patch is too large, and the
        // plain implicit GEMM takes over.
        let is_pinned =
            policy.mainloop.is_some() || TUNING.iter().any(|spec| plan.options.number(spec).is_some());
        match patches::plan(plan, name.clone(), forms, policy, gpu) {
            Err(_) if !is_pinned => {}
            outcome => return outcome,
        }
    }
    // Reading a value costs about as much as this many multiplications.
    const READING: f64 = 32.0;
    let cost = |form: &&Correlation| {
        (form.multiplications() * (1.0 + READING / form.filter.outer.count as f64)) as u64
    };
    forms.iter().min_by_key(cost).expect("there is a form").gemm().plan(plan, name, policy)
}

impl Correlation {
    pub fn multiplications(&self) -> f64 {
        let (ConvTensor { batches, outer, inner, .. }, columns) = (&self.source, self.filter.outer.count);
        let counts =
            [batches.count, outer.count, inner.count, columns, self.outputs.area(), self.taps.area()];
        counts.into_iter().map(|count| count as f64).product()
    }

    /// Those of its multiplications that meet a value of the source, and not padding or an inserted zero.
    pub fn useful_multiplications(&self) -> f64 {
        let along = |axis: usize| {
            let [outputs, taps, stride, dilation] =
                [self.outputs, self.taps, self.stride, self.dilation].map(|pair| pair.signed()[axis]);
            let (array, origin) = (&self.source.array, self.source.origin[Y + axis]);
            let (values, spread) = (array.sizes[Y + axis] as i64, array.spreads[Y + axis] as i64);
            // How many of `count` positions, `step` apart from `first`, are from 0 to `last`.
            let within = |first: i64, step: i64, count: i64, last: i64| {
                let before = |bound: i64| ((bound - first - 1).div_euclid(step) + 1).clamp(0, count);
                before(last + 1) - before(0)
            };
            // Only a source with no stride is ever spread.
            let of_tap = |start: i64| match spread {
                1 => within(start, stride, outputs, values - 1),
                _ => within(-start, spread, values, outputs - 1),
            };
            (0..taps).map(|tap| of_tap(origin + tap * dilation) as f64).sum::<f64>()
                / (outputs as f64 * taps as f64)
        };
        self.multiplications() * along(0) * along(1)
    }

    /// The implicit GEMM: A has a row for each output pixel, whose window is read in place.
    pub fn gemm(&self) -> Gemm {
        // K follows the filter's order in memory.
        let window = |tensor: &ConvTensor, step: Pair| {
            let [y, x] = tensor.grid(self.taps, step);
            Modes::join(if self.layout == Layout::Nhwc {
                [&y, &x, &tensor.inner]
            } else {
                [&tensor.inner, &y, &x]
            })
        };
        let a = self
            .source
            .view(self.source.pixels(self.outputs, self.stride), window(&self.source, self.dilation));
        self.gemm_of(a, window(&self.filter, Pair::ONE), self.target.pixels(self.outputs, Pair::ONE))
    }

    /// The GEMM for this A. `k` indexes the filter in the order of A's columns, and `rows` the target in the
    /// order of A's rows.
    pub fn gemm_of(&self, a: View, k: Modes, rows: Modes) -> Gemm {
        let target = self.target.view(rows, self.target.inner.clone());
        let bias = self.bias.map(|array| target.over(array));
        Gemm { a, b: self.filter.view(self.filter.outer.clone(), k), bias, c: target }
    }

    /// im2win's order of one column of a window: its rows, each with its channels.
    pub fn column_of(&self, tensor: &ConvTensor, step: Pair) -> Modes {
        Modes::join([&tensor.grid(self.taps, step)[0], &tensor.inner])
    }
}
