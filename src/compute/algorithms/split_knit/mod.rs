//! Split-knit: a transposed or dilated layer splits into phases, each a dense convolution with no zeros
//! in it, and their results are knitted back together.

mod dilated;
pub mod paper;
mod transposed;
mod worked;

use super::correlation::{self, ConvTensor, Correlation, Task};
use super::gemm::{self, Gather, GemmPolicy, View};
use super::{Algorithm, Unsupported};
use crate::compute::plan::diagram::{Diagram, Plane, Reach};
use crate::compute::plan::library::Part;
use crate::compute::plan::{OptionSpec, PlanBuilder};
use crate::compute::tensor::Pair;

const KNIT: OptionSpec = OptionSpec::new(
    "knit",
    "Whether one launch knits the phases as it stores them, or a pass of its own does, as in the paper",
    "store pass",
);

pub fn algorithm() -> Algorithm {
    Algorithm::new(
        "split-knit",
        "A dense convolution for each phase of the stride or the dilation, knitted together",
        &["conv", "convt"],
        |plan| {
            correlation::check_has_zeros(plan.problem)?;
            correlation::for_each_task(plan, compute)
        },
    )
    .with_baseline("zero-insert")
    .with_switches(&[KNIT])
    .with_tuning(&gemm::TUNING)
}

fn compute(plan: &mut PlanBuilder<'_>, task: &Task) -> Result<(), Unsupported> {
    let (whole, name) = (task.correlation(), task.name.to_owned());
    let is_transposed = whole.source.array.is_spread();
    let knits_apart = plan.options.get(&KNIT) == "pass" && (is_transposed || whole.dilation != Pair::ONE);
    plan.explain(move |small| worked::example(small, knits_apart));
    if task.unknown == Part::Filter {
        return correlation::weight_gradient::plan(plan, task, GemmPolicy::DEFAULT);
    }
    if is_transposed && transposed::has_gaps(&task.conv) {
        let target = View::whole(whole.target.array);
        let bias = whole.bias.map_or_else(|| target.zeros(whole.filter.array), |array| target.over(array));
        Gather::copy(bias, target).plan(plan, task.step_name("fill the gaps"))?;
    }
    if knits_apart {
        let phases = match is_transposed {
            true => transposed::phases_as_batches(task),
            false => dilated::copy_phases(plan, task, dilated::phases_as_images(&whole))?,
        };
        convolve_then_knit(plan, task, phases)?;
    } else {
        let forms = match is_transposed {
            true => transposed::forms(task),
            false => dilated::forms(&whole, plan.device.gpu().is_some()),
        };
        let policy = GemmPolicy { is_one_launch: true, may_skip_padding: true, ..GemmPolicy::DEFAULT };
        correlation::plan_best(plan, name, &forms, policy)?;
    }
    plan.draw(diagram(plan, task, knits_apart));
    Ok(())
}

fn diagram(plan: &PlanBuilder<'_>, task: &Task, is_in_memory: bool) -> Diagram {
    let whole = task.correlation();
    let [source, target] = whole.planes(plan);
    let split = |plane: &Plane| Plane {
        name: format!("{} phases", plane.name),
        is_in_memory,
        is_split: true,
        ..plane.clone()
    };
    let caption =
        "Each colour is a phase: a dense convolution that needs no inserted zeros. The results interleave.";
    let (diagram, phases) = if whole.source.array.is_spread() {
        (Diagram::new(source, caption), task.conv.stride)
    } else {
        let source = Plane { phases: whole.dilation, ..source };
        let (apart, size) = (split(&source), source.size);
        let diagram = Diagram::new(source, caption).then(apart, |axis| Reach::copy(size.along(axis)));
        (diagram, dilated::period(&whole))
    };
    let (size, target) = (target.size, Plane { phases, ..target });
    diagram.then(split(&target), |axis| whole.window(axis)).then(target, |axis| Reach::copy(size.along(axis)))
}

fn convolve_then_knit(
    plan: &mut PlanBuilder<'_>,
    task: &Task,
    phases: Correlation,
) -> Result<(), Unsupported> {
    let apart = phases.target.dense_like(plan, task.step_name("phases"), phases.outputs);
    let whole = |tensor: &ConvTensor| tensor.whole(phases.outputs);
    let (source, target) = (whole(&apart), whole(&phases.target));
    let bias = phases.bias.map(|array| target.over(array));
    let dense = Correlation { target: apart, bias: None, ..phases };
    correlation::plan_best(plan, task.step_name("convolve phases"), &[dense], GemmPolicy::DEFAULT)?;
    Gather { bias, ..Gather::copy(source, target) }.plan(plan, task.step_name("knit"))
}
