//! NVIDIA's cuDNN, as the peer that the other algorithms are measured against.

use super::correlation::{self, Task};
use super::gemm::{Array, Gather, View, X, Y, order_of};
use super::{Algorithm, Unsupported};
use crate::compute::plan::library::{Convolution, EngineFamily, Part};
use crate::compute::plan::{Action, Argument, LibraryCall, OptionSpec, PlanBuilder, Step, Unit};
use crate::compute::problem::{Conv, Pass};
use crate::compute::tensor::{DType, Pair, Shape};

const ENGINE: OptionSpec = OptionSpec::new(
    "engine",
    "The kind of engine among which cuDNN's fastest is searched for",
    "any implicit-gemm winograd fft",
);

pub const NAME: &str = "cudnn";

pub fn algorithm() -> Algorithm {
    Algorithm::new(
        NAME,
        "NVIDIA's library, with its fastest engine that is accurate enough for the type",
        &["conv", "convt"],
        |plan| match plan.device.gpu() {
            None => Err(Unsupported("needs an NVIDIA GPU".into())),
            Some(gpu) if !gpu.libraries.has_cudnn => {
                Err(Unsupported("needs cuDNN 9: `convscope doctor` says how to install it".into()))
            }
            Some(_) => correlation::for_each_task(plan, compute),
        },
    )
    .with_switches(&[ENGINE])
}

fn compute(plan: &mut PlanBuilder<'_>, task: &Task) -> Result<(), Unsupported> {
    let [source, filter, target] = task.arrays;
    let (y, x) = (Fit::along(task, Y, |pair| pair.y), Fit::along(task, X, |pair| pair.x));
    let (padding, mut sizes) = (Pair { y: y.padding, x: x.padding }, source.sizes);
    (sizes[Y], sizes[X]) = (y.size, x.size);
    if sizes == source.sizes && (y.before, x.before) == (0, 0) {
        if let Some(array) = task.bias {
            let result = View::whole(task.arrays[task.unknown as usize]);
            Gather::copy(result.over(array), result).plan(plan, task.step_name("bias"))?;
        }
        call(plan, task, task.arrays, padding, task.bias.is_some());
        return Ok(());
    }

    let copy =
        Array::workspace(plan, task.step_name("padded"), source.dtype, sizes, order_of(plan.problem.layout));
    let over = |array, whole: &View, sign: i64| View {
        array,
        origin: [0, 0, 0, sign * y.before, sign * x.before],
        ..whole.clone()
    };
    if task.unknown == Part::Source {
        call(plan, task, [copy, filter, target], padding, false);
        let result = View::whole(source);
        let bias = task.bias.map(|array| result.over(array));
        return Gather { bias, ..Gather::copy(over(copy, &result, 1), result) }
            .plan(plan, task.step_name("crop"));
    }
    let padded = View::whole(copy);
    Gather::copy(over(source, &padded, -1), padded).plan(plan, task.step_name("pad"))?;
    let conv = Conv { pad_before: padding, pad_after: padding, ..task.conv };
    compute(plan, &Task { conv, arrays: [copy, filter, target], ..*task })
}

/// cuDNN pads both ends of an axis alike, and wants a source that gives exactly the target's size. Along one
/// axis, this is the padding to ask of it, and the size of a padded copy of the source that makes up the
/// rest, as in PyTorch.
struct Fit {
    padding: usize,
    size: usize,
    /// Where the source begins in the copy.
    before: i64,
}

impl Fit {
    fn along(task: &Task, dimension: usize, side: fn(Pair) -> usize) -> Self {
        let (conv, [source, _, target]) = (task.conv, task.arrays.map(|array| array.sizes[dimension]));
        let [before, after] = [conv.pad_before, conv.pad_after].map(side);
        // A transposed layer's output padding may reach past the largest padded source for this target.
        let padded = (before + source + after).min(target * side(conv.stride) + side(conv.span()) - 1);
        let padding = before.min(padded.saturating_sub(before + source));
        Self { padding, size: padded - 2 * padding, before: (before - padding) as i64 }
    }
}

fn call(plan: &mut PlanBuilder<'_>, task: &Task, arrays: [Array; 3], padding: Pair, adds_to_result: bool) {
    let shape = |part: Part| {
        let Array { sizes: [outer, groups, channels, h, w], .. } = arrays[part as usize];
        let (n, c) =
            if part == Part::Filter { (groups * outer, channels) } else { (outer, groups * channels) };
        Shape { n, c, h, w }
    };
    let family = match plan.options.get(&ENGINE) {
        "implicit-gemm" => Some(EngineFamily::ImplicitGemm),
        "winograd" => Some(EngineFamily::Winograd),
        "fft" => Some(EngineFamily::Fft),
        _ => None,
    };
    plan.allow_error_growth(match (family, plan.problem.dtype) {
        // cuDNN may use F(2×2, 3×3), and some engines round their partial sums to the result's type.
        (Some(EngineFamily::ImplicitGemm), _) | (None, DType::Tf32 | DType::F16 | DType::Bf16) => 2.5,
        // It may use Winograd's F(4×4, 3×3) or an FFT.
        _ => 12.0,
    });
    let convolution = Convolution {
        unknown: task.unknown,
        shapes: [Part::Source, Part::Filter, Part::Target].map(shape),
        layout: plan.problem.layout,
        stride: task.conv.stride,
        dilation: task.conv.dilation,
        padding,
        adds_to_result,
        family,
    };
    let mut arguments = arrays.map(|array| plan.input(array.buffer));
    let result = plan.whole(arrays[task.unknown as usize].buffer);
    arguments[task.unknown as usize] =
        if adds_to_result { Argument::InOut(result) } else { Argument::Out(result) };
    plan.push(Step {
        name: task.name.into(),
        arguments: arguments.into(),
        flops: plan.problem.flops() / if plan.problem.pass == Pass::Train { 3 } else { 1 },
        unit: Unit::Unknown,
        action: Action::Library(LibraryCall::Cudnn(convolution)),
    });
}
