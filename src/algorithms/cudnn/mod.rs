//! NVIDIA's cuDNN, as the peer that the other algorithms are measured against.

use super::correlation::{self, Task};
use super::product::{Array, Gather, View, X, Y, order_of};
use super::{Algorithm, Unsupported};
use crate::plan::library::{Convolution, EngineFamily, Part};
use crate::plan::{Action, LibraryCall, OptionSpec, PlanBuilder, Step, Unit};
use crate::problem::Pass;
use crate::tensor::{Pair, Shape};

const ENGINE: OptionSpec = OptionSpec {
    name: "engine",
    help: "The kind of engine among which cuDNN's fastest is searched for",
    values: &["any", "implicit-gemm", "winograd", "fft"],
};

/// Its search may choose Winograd's algorithm or an FFT.
const ERROR_GROWTH: f64 = 6.0;

pub const ALGORITHM: Algorithm = Algorithm {
    name: "cudnn",
    summary: "NVIDIA's library, with the fastest of its engines",
    operators: &["conv", "convt"],
    baseline: None,
    switches: &[ENGINE],
    tuning: &[],
    build: |plan| match plan.device.gpu() {
        None => Err(Unsupported("needs an NVIDIA GPU".into())),
        Some(gpu) if !gpu.libraries.has_cudnn => {
            Err(Unsupported("needs cuDNN 9: `convscope doctor` says how to install it".into()))
        }
        Some(_) => correlation::for_each_task(plan, compute),
    },
};

fn compute(plan: &mut PlanBuilder<'_>, task: &Task) -> Result<(), Unsupported> {
    plan.allow_error_growth(ERROR_GROWTH);
    let (conv, [source, filter, target]) = (task.conv, task.arrays);
    // Its engines pad both ends alike, so what one end has more of goes into a copy, as in PyTorch.
    let padding =
        Pair { y: conv.pad_before.y.min(conv.pad_after.y), x: conv.pad_before.x.min(conv.pad_after.x) };
    let surplus = |of: Pair| [of.y - padding.y, of.x - padding.x];
    let (before, after) = (surplus(conv.pad_before), surplus(conv.pad_after));
    let mut sizes = source.sizes;
    (sizes[Y], sizes[X]) = (sizes[Y] + before[0] + after[0], sizes[X] + before[1] + after[1]);
    let is_copied = sizes != source.sizes;
    let padded = match is_copied {
        true => Array::workspace(
            plan,
            task.step_name("padded"),
            source.dtype,
            sizes,
            order_of(plan.problem.layout),
        ),
        false => source,
    };
    let shifted = View {
        array: source,
        origin: [0, 0, 0, -(before[0] as i64), -(before[1] as i64)],
        ..View::whole(padded)
    };

    let arrays = [padded, filter, target];
    let result = arrays[task.unknown as usize];
    if is_copied && task.unknown != Part::Source {
        Gather::copy(shifted.clone(), View::whole(padded)).plan(plan, task.step_name("pad"))?;
    }
    if let Some(array) = task.bias {
        Gather::copy(View { array, ..View::whole(result) }, View::whole(result))
            .plan(plan, task.step_name("bias"))?;
    }
    call(plan, task, arrays, padding);
    if is_copied && task.unknown == Part::Source {
        Gather::copy(View::whole(padded), shifted).plan(plan, task.step_name("crop"))?;
    }
    Ok(())
}

fn call(plan: &mut PlanBuilder<'_>, task: &Task, arrays: [Array; 3], padding: Pair) {
    let tensor = |part: Part| {
        let Array { buffer, sizes: [outer, groups, channels, h, w], .. } = arrays[part as usize];
        let (n, c) =
            if part == Part::Filter { (groups * outer, channels) } else { (outer, groups * channels) };
        (buffer, Shape { n, c, h, w })
    };
    let family = match plan.options.get(&ENGINE) {
        "implicit-gemm" => Some(EngineFamily::ImplicitGemm),
        "winograd" => Some(EngineFamily::Winograd),
        "fft" => Some(EngineFamily::Fft),
        _ => None,
    };
    let convolution = Convolution {
        unknown: task.unknown,
        tensors: [Part::Source, Part::Filter, Part::Target].map(tensor),
        layout: plan.problem.layout,
        stride: task.conv.stride,
        dilation: task.conv.dilation,
        padding,
        adds_to_result: task.bias.is_some(),
        family,
    };
    let result = arrays[task.unknown as usize].buffer;
    let given = arrays.iter().filter(|array| array.buffer != result || task.bias.is_some());
    plan.push(Step {
        name: task.name.into(),
        reads: given.map(|array| plan.whole(array.buffer)).collect(),
        writes: vec![plan.whole(result)],
        flops: plan.problem.flops() / if plan.problem.pass == Pass::Train { 3 } else { 1 },
        unit: Unit::Unknown,
        action: Action::Library(LibraryCall::Cudnn(convolution)),
    });
}
