//! Depthwise layers and narrow groups on a GPU. As a GEMM such a layer is almost all zeros and padding, so
//! each pass has kernels of its own: tiles in registers, or for large filters the banded products of `banded`.

mod choice;
mod cost;
mod geometry;
mod schedule;

pub use geometry::Geometry;

use super::correlation::{self, Task};
use super::pyramid::{ROWS, THREADS};
use super::{Cores, Unsupported, banded};
use crate::compute::device::{Gpu, WARP};
use crate::compute::plan::diagram::Tiling;
use crate::compute::plan::{
    Access, Action, Argument, BufferId, Kernel, Launch, OptionSpec, PlanBuilder, Step, Unit, constants,
};
use crate::compute::problem::Problem;
use crate::compute::tensor::{DType, Layout};

/// Wider groups fill a GEMM's tiles.
const WIDEST_GROUP: usize = 32;
/// With fewer channels on a side of a group, an MMA would multiply mostly zeros.
const NARROWEST_MMA_GROUP: usize = 4;

/// One way to compute a result.
pub struct Candidate {
    pub launch: Launch,
    pub flops: u64,
    pub unit: Unit,
    /// The partial sums that a weight gradient has of each weight, and whether it has the bias's too.
    pub splits: usize,
    pub sums_bias: bool,
    pub tiling: Tiling,
    /// The values that the options `rows` and `threads` came to, if they apply.
    pub rows_and_threads: Option<[usize; 2]>,
    /// Modelled, and good only for comparing candidates.
    pub cycles: f64,
}

pub fn suits(problem: &Problem) -> bool {
    let (groups, channels) = (problem.groups(), problem.input.c.max(problem.output().c));
    channels / groups <= if groups > 1 { WIDEST_GROUP } else { 1 }
}

/// Partial sums may take a third of the input's memory, or a megabyte.
pub fn most_splits(sums: usize, input_bytes: usize) -> usize {
    ((input_bytes / 3).max(1 << 20) / (4 * sums)).max(1)
}

/// Plans every result of the pass.
pub fn plan(plan: &mut PlanBuilder<'_>, gpu: Gpu) -> Result<(), Unsupported> {
    let mut needs_bias_gradient = plan.problem.pass.wants_parameter_gradients();
    for task in correlation::tasks(plan) {
        let geometry = Geometry::of(&task);
        let candidate = best(plan, geometry, gpu)
            .ok_or_else(|| Unsupported("has a filter too large for its kernels for narrow groups".into()))?;
        for (spec, index) in [(&ROWS, 0), (&THREADS, 1)] {
            let value = candidate.rows_and_threads.map(|values| values[index].to_string());
            plan.record_choice(spec, value.as_deref().unwrap_or(OptionSpec::AUTO));
        }
        Cores::record(plan, candidate.unit);
        if geometry.is_weight_gradient {
            needs_bias_gradient = !candidate.sums_bias;
            plan_weight_gradient(plan, &task, &geometry, candidate);
        } else {
            plan_filter(plan, &task, &geometry, candidate);
        }
        task.draw(plan);
    }
    if needs_bias_gradient { correlation::plan_bias_gradient(plan) } else { Ok(()) }
}

fn best(plan: &PlanBuilder<'_>, geometry: Geometry, gpu: Gpu) -> Option<Candidate> {
    if !geometry.is_in_range() {
        return None;
    }
    let (unit, options) = (Unit::for_gemm(geometry.dtype, gpu), plan.options);
    let tiled = |unit: Unit| {
        // An MMA's accumulators have no room for the bias's gradient.
        let has_bias = geometry.has_bias && (unit.is_scalar() || !geometry.is_weight_gradient);
        let (schedule, cycles) =
            choice::choose(Geometry { has_bias, ..geometry }, !unit.is_scalar(), gpu, options)?;
        let (worker, launch) = (schedule.worker, schedule.launch());
        Some(Candidate {
            rows_and_threads: Some([worker.tile.y, launch.threads]),
            launch,
            flops: worker.flops(),
            unit,
            splits: schedule.splits,
            sums_bias: has_bias,
            tiling: worker.tiling(),
            cycles,
        })
    };
    let on_tensor_cores = || match geometry.is_depthwise() {
        _ if unit.is_scalar() => None,
        true if options.is_set(&ROWS) || options.is_set(&THREADS) => None,
        true => banded::depthwise::candidate(&geometry, unit, gpu),
        false => fills_an_mma(&geometry).then(|| tiled(unit)).flatten(),
    };
    match Cores::wanted(options) {
        Some(Cores::Cuda) => tiled(Unit::Scalar),
        Some(Cores::Tensor) => on_tensor_cores().or_else(|| tiled(Unit::Scalar)),
        None => tiled(Unit::Scalar)
            .into_iter()
            .chain(on_tensor_cores())
            .min_by(|a, b| a.cycles.total_cmp(&b.cycles)),
    }
}

fn fills_an_mma(geometry: &Geometry) -> bool {
    // In NHWC a lane reads four adjacent channels at once.
    [geometry.sources, geometry.targets].into_iter().all(|channels| {
        channels >= NARROWEST_MMA_GROUP
            && (geometry.layout == Layout::Nchw || (geometry.groups * channels).is_multiple_of(4))
    })
}

fn source_argument(buffer: BufferId, geometry: &Geometry) -> Argument {
    Argument::In(Access { buffer, elements: geometry.source_values() })
}

fn plan_filter(plan: &mut PlanBuilder<'_>, task: &Task, geometry: &Geometry, candidate: Candidate) {
    let Candidate { launch, flops, unit, tiling, .. } = candidate;
    let [source, weight, target] = task.arrays.map(|array| array.buffer);
    let (source, target) = if geometry.is_adjoint { (target, source) } else { (source, target) };
    let bias = task.bias.map(|array| array.buffer);
    let arguments =
        vec![source_argument(source, geometry), plan.input(weight), plan.input(bias), plan.output(target)];
    plan.draw_tiles(tiling);
    plan.push(Step { name: task.name.into(), arguments, flops, unit, action: Action::Launch(launch) });
}

fn plan_weight_gradient(plan: &mut PlanBuilder<'_>, task: &Task, geometry: &Geometry, candidate: Candidate) {
    let Candidate { launch, flops, unit, splits, sums_bias, .. } = candidate;
    let [source, weight_grad, target_grad] = task.arrays.map(|array| array.buffer);
    let sums = Geometry { has_bias: sums_bias, ..*geometry }.sums();
    let partial_sums = plan.workspace("partial sums", DType::F32, splits * sums);
    let arguments =
        vec![source_argument(source, geometry), plan.input(target_grad), plan.output(partial_sums)];
    plan.push(Step { name: task.name.into(), arguments, flops, unit, action: Action::Launch(launch) });

    // A lane adds about as many partial sums as it can have in flight.
    let sharers = splits.div_ceil(16).next_power_of_two().min(WARP);
    let constants = constants!(
        Value = geometry.dtype,
        WEIGHTS = geometry.weights(),
        SUMS = sums,
        SPLITS = splits,
        SHARERS = sharers
    );
    let launch = Launch::flat(Kernel::new("grouped/finish.cu", "grouped_finish", constants), sums * sharers);
    let bias_grad = task.bias.filter(|_| sums_bias).map(|array| array.buffer);
    let arguments = [plan.input(partial_sums), plan.output(weight_grad), plan.output(bias_grad)];
    plan.step(task.step_name("sum"), arguments, (splits * sums) as u64, Action::Launch(launch));
}
