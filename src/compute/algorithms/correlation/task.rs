//! The results that a pass of a dense layer asks for, each as a correlation.

use super::{ConvTensor, Correlation, plan_bias_gradient};
use crate::compute::algorithms::Unsupported;
use crate::compute::algorithms::gemm::{Array, Gemm, GemmPolicy};
use crate::compute::plan::PlanBuilder;
use crate::compute::plan::library::Part;
use crate::compute::problem::{Conv, FilterNames, Operator, Problem, gradient_of, names};
use crate::compute::tensor::{Layout, Pair};

/// One result of a pass: the output, or a gradient. It is the `unknown` of `target = source ⋆ filter`. A
/// transposed layer is the convolution from its output to its input, with the source unknown.
pub struct Task {
    pub name: &'static str,
    pub unknown: Part,
    pub conv: Conv,
    /// In the order of [`Part`]. Each is the tensor or its gradient.
    pub arrays: [Array; 3],
    /// The bias that is added to the result. In a weight gradient it is the bias's gradient, if that is the sum of
    /// the target's.
    pub bias: Option<Array>,
    pub layout: Layout,
}

pub(super) fn conv_of(problem: &Problem) -> Conv {
    match problem.operator {
        Operator::Conv(conv) | Operator::ConvTransposed { conv, .. } => conv,
        Operator::WtConv(_) | Operator::Dwt(_) => unreachable!("checked against `operators`"),
    }
}

/// Each of the pass's results, but for the bias's gradient.
pub fn tasks(plan: &PlanBuilder<'_>) -> Vec<Task> {
    let (conv, is_transposed) =
        (conv_of(plan.problem), matches!(plan.problem.operator, Operator::ConvTransposed { .. }));
    let (pass, FilterNames { weight, bias, .. }) = (plan.problem.pass, FilterNames::conv(conv.bias));
    let task = |name, unknown, [input, weight, output]: [&str; 3], bias: Option<&str>| {
        let in_order = if is_transposed { [output, weight, input] } else { [input, weight, output] };
        let (arrays, bias) =
            (in_order.map(|name| Array::of_operand(plan, name)), bias.map(|name| Array::of_bias(plan, name)));
        Task { name, unknown, conv, arrays, bias, layout: plan.problem.layout }
    };
    let [input, output] =
        if is_transposed { [Part::Target, Part::Source] } else { [Part::Source, Part::Target] };
    let mut tasks = Vec::new();
    if pass.wants_output() {
        tasks.push(task("output", output, [names::INPUT, &weight, names::OUTPUT], bias.as_deref()));
    }
    if pass.wants_input_gradient() {
        tasks.push(task("input gradient", input, [names::INPUT_GRAD, &weight, names::OUTPUT_GRAD], None));
    }
    if pass.wants_parameter_gradients() {
        let operands = [names::INPUT, &gradient_of(&weight), names::OUTPUT_GRAD];
        let bias_grad = bias.filter(|_| !is_transposed).map(|bias| gradient_of(&bias));
        tasks.push(task("weight gradient", Part::Filter, operands, bias_grad.as_deref()));
    }
    tasks
}

/// Has `compute` plan each of the pass's results, but for the bias's gradient, which is a plain reduction.
pub fn for_each_task(
    plan: &mut PlanBuilder<'_>,
    compute: impl Fn(&mut PlanBuilder<'_>, &Task) -> Result<(), Unsupported>,
) -> Result<(), Unsupported> {
    for task in tasks(plan) {
        let task = Task { bias: task.bias.filter(|_| task.unknown != Part::Filter), ..task };
        compute(plan, &task)?;
        task.draw(plan);
    }
    if plan.problem.pass.wants_parameter_gradients() { plan_bias_gradient(plan) } else { Ok(()) }
}

/// Refuses a layer with no inserted zeros, for the algorithms that exist to insert or to avoid them.
pub fn check_has_zeros(problem: &Problem) -> Result<(), Unsupported> {
    match problem.operator {
        Operator::Conv(conv)
            if conv.dilation == Pair::ONE
                && !(conv.stride != Pair::ONE && problem.pass.wants_input_gradient()) =>
        {
            Err(Unsupported("needs a transposed layer, a dilation, or the input gradient of a stride".into()))
        }
        _ => Ok(()),
    }
}

impl Task {
    /// A correlation whose target or filter is the unknown. An unknown source becomes the target of the
    /// adjoint, which flips the filter and spreads its source with zeros in place of the stride.
    pub fn correlation(&self) -> Correlation {
        let (conv, [source, filter, target]) = (self.conv, self.arrays.map(ConvTensor::of));
        let padding = conv.pad_before.signed();
        let forward = Correlation {
            outputs: target.size(),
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
        let spread = ConvTensor { array: target.array.spread(conv.stride), ..target };
        Correlation {
            outputs: source.size(),
            source: spread.starting_at([0, 1].map(|axis| padding[axis] + 1 - span[axis])),
            filter: ConvTensor {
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

    /// Turns the GEMM for the correlation's target into the one for this task's result.
    pub fn solved(&self, gemm: Gemm) -> Gemm {
        if self.unknown == Part::Filter { gemm.for_b_gradient() } else { gemm }
    }

    /// Plans that GEMM. In a weight gradient B is all the windows, which are too many to pack.
    pub fn solve(
        &self,
        plan: &mut PlanBuilder<'_>,
        name: String,
        gemm: Gemm,
        policy: GemmPolicy,
    ) -> Result<(), Unsupported> {
        self.solved(gemm).plan(
            plan,
            name,
            GemmPolicy { may_pack: policy.may_pack && self.unknown != Part::Filter, ..policy },
        )
    }

    /// Sets the diagram to the definition's, unless the algorithm has drawn its own.
    pub fn draw(&self, plan: &mut PlanBuilder<'_>) {
        plan.draw(self.correlation().plain_diagram(plan));
    }

    pub fn step_name(&self, part: &str) -> String {
        format!("{}: {part}", self.name)
    }
}
