//! Every pass of a dense layer as the one sum that the dense algorithms know how to compute.

mod bias;
mod patches;

pub use patches::plan_in_patches;

use super::Unsupported;
use super::product::{Array, CHANNEL, DIMENSIONS, Digits, GROUP, OUTER, Product, View, X, Y};
use crate::plan::PlanBuilder;
use crate::plan::library::Part;
use crate::problem::{Conv, FilterNames, Operator, gradient_of, names};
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

/// Where one of a correlation's tensors lies. `outer` and `inner` are its first two indices.
#[derive(Clone)]
pub struct Side {
    pub array: Array,
    pub origin: [i64; DIMENSIONS],
    pub batches: Digits,
    pub outer: Digits,
    pub inner: Digits,
    /// In the array, from one row to the next and from one column to the next.
    pub pitch: [i64; 2],
}

/// One result of a pass. A transposed layer is the convolution from its output to its input, solved for
/// the source.
pub struct Task {
    pub name: &'static str,
    pub unknown: Part,
    pub conv: Conv,
    /// In the order of [`Part`]. Each is the tensor or its gradient.
    pub arrays: [Array; 3],
    pub bias: Option<Array>,
    layout: Layout,
}

/// Has `compute` plan each of the pass's results but the bias's gradient, which needs no product.
pub fn for_each_task(
    plan: &mut PlanBuilder<'_>,
    compute: impl Fn(&mut PlanBuilder<'_>, &Task) -> Result<(), Unsupported>,
) -> Result<(), Unsupported> {
    let (conv, is_transposed) = match plan.problem.operator {
        Operator::Conv(conv) => (conv, false),
        Operator::ConvTransposed { conv, .. } => (conv, true),
        Operator::WtConv(_) => unreachable!("checked against `operators`"),
    };
    let (pass, FilterNames { weight, bias, .. }) = (plan.problem.pass, FilterNames::conv(conv.bias));
    let mut add = |name, unknown, [input, weight, output]: [&str; 3], bias: Option<&str>| {
        let in_order = if is_transposed { [output, weight, input] } else { [input, weight, output] };
        let (arrays, bias) =
            (in_order.map(|name| Array::of_operand(plan, name)), bias.map(|name| Array::of_bias(plan, name)));
        compute(plan, &Task { name, unknown, conv, arrays, bias, layout: plan.problem.layout })
    };
    let [input, output] =
        if is_transposed { [Part::Target, Part::Source] } else { [Part::Source, Part::Target] };
    if pass.wants_output() {
        add("output", output, [names::INPUT, &weight, names::OUTPUT], bias.as_deref())?;
    }
    if pass.wants_input_gradient() {
        add("input gradient", input, [names::INPUT_GRAD, &weight, names::OUTPUT_GRAD], None)?;
    }
    if pass.wants_parameter_gradients() {
        add(
            "weight gradient",
            Part::Filter,
            [names::INPUT, &gradient_of(&weight), names::OUTPUT_GRAD],
            None,
        )?;
        bias.into_iter().try_for_each(|bias| bias::plan_gradient(plan, &gradient_of(&bias)))?;
    }
    Ok(())
}

impl Task {
    /// Its unknown is the target, or else the filter. The adjoint of a stride spreads the source with zeros.
    pub fn correlation(&self) -> Correlation {
        let (conv, [source, filter, target]) = (self.conv, self.arrays.map(Side::of));
        let pixels = |side: &Side| Pair { y: side.array.sizes[Y], x: side.array.sizes[X] };
        let padding = conv.pad_before.signed();
        let forward = Correlation {
            outputs: pixels(&target),
            source: source.clone().starting_at(padding.map(|before| -before)),
            filter: filter.clone(),
            target: target.clone(),
            bias: self.bias,
            taps: conv.k,
            stride: conv.stride,
            dilation: conv.dilation,
            layout: self.layout,
        };
        if self.unknown != Part::Source {
            return forward;
        }
        let (span, last_tap) = (conv.span().signed(), conv.k.signed().map(|taps| taps - 1));
        let spread = Side { array: target.array.spread(conv.stride), ..target };
        Correlation {
            outputs: pixels(&source),
            source: spread.starting_at([0, 1].map(|axis| padding[axis] + 1 - span[axis])),
            filter: Side {
                outer: filter.inner.clone(),
                inner: filter.outer.clone(),
                pitch: [-1; 2],
                ..filter.starting_at(last_tap)
            },
            target: source,
            stride: Pair::ONE,
            ..forward
        }
    }

    /// Given the product that gives the correlation's target, the one that gives this task's result.
    pub fn solved(&self, product: Product) -> Product {
        if self.unknown == Part::Filter { product.for_right() } else { product }
    }

    pub fn step_name(&self, part: &str) -> String {
        format!("{}: {part}", self.name)
    }
}

impl Side {
    pub fn of(array: Array) -> Self {
        let [batches, outer, inner] =
            [GROUP, OUTER, CHANNEL].map(|dimension| Digits::along(dimension, array.sizes[dimension]));
        Self { array, origin: [0; _], batches, outer, inner, pitch: [1; 2] }
    }

    pub fn starting_at(self, [y, x]: [i64; 2]) -> Self {
        Self { origin: [0, 0, 0, y, x], ..self }
    }

    /// An index of `count` rows that are `step` apart, and one of columns.
    pub fn grid(&self, count: Pair, step: Pair) -> [Digits; 2] {
        [
            Digits::stepping(Y, count.y, step.y as i64 * self.pitch[0]),
            Digits::stepping(X, count.x, step.x as i64 * self.pitch[1]),
        ]
    }

    /// An index of each image's pixels on such a grid.
    pub fn pixels(&self, count: Pair, step: Pair) -> Digits {
        let [y, x] = self.grid(count, step);
        Digits::join([&self.outer, &y, &x])
    }

    pub fn view(&self, lines: Digits, elements: Digits) -> View {
        View { origin: self.origin, ..View::new(self.array, self.batches.clone(), lines, elements) }
    }
}

impl Correlation {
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
