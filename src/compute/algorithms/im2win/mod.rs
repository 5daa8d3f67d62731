//! im2win: for each row of the output, the input rows that it needs are interleaved by column. A window is
//! then contiguous and overlaps its neighbours, in a fraction of im2col's memory.

pub mod paper;
mod worked;

use super::correlation::{self, ConvTensor, Correlation, Task};
use super::gemm::gpu::{KERNEL, Mainloop};
use super::gemm::{self, Array, CHANNEL, GROUP, Gather, GemmPolicy, Modes, OUTER, View, X, Y};
use super::{Algorithm, Unsupported};
use crate::compute::plan::diagram::{Diagram, Plane, Reach};
use crate::compute::plan::library::Part;
use crate::compute::plan::{OptionSpec, PlanBuilder};
use crate::compute::tensor::Pair;

const WINDOWS: OptionSpec = OptionSpec::new(
    "windows",
    "Whether the windows go to DRAM, as in the paper, or exist only in a GPU's shared memory",
    "auto shared dram",
);
const OFFSETS: OptionSpec =
    OptionSpec::switch("offsets", "Look the offsets of each K iteration up in constant memory");
const ASYNC: OptionSpec =
    OptionSpec::switch("async", "Copy into shared memory with cp.async, past the registers");
const ZIGZAG: OptionSpec =
    OptionSpec::switch("zigzag", "Have odd blocks read shared memory in the opposite order");
const DOUBLE_BUFFER: OptionSpec =
    OptionSpec::switch("double-buffer", "Load the next pipeline stages while this one is multiplied");

/// With the windows in DRAM, packing and split-K may take one byte for every so many that the windows take.
const SPARE_SHARE: u64 = 32;

pub fn algorithm() -> Algorithm {
    Algorithm::new(
        "im2win",
        "Overlapping windows, each contiguous, multiplied on CUDA cores or tensor cores",
        &["conv"],
        |plan| correlation::for_each_task(plan, compute),
    )
    .with_baseline("im2col")
    .with_switches(&[WINDOWS, KERNEL, OFFSETS, ASYNC, ZIGZAG, DOUBLE_BUFFER])
    .with_tuning(&gemm::TUNING)
}

fn compute(plan: &mut PlanBuilder<'_>, task: &Task) -> Result<(), Unsupported> {
    let correlation = task.correlation();
    correlation.gemm().check_range()?;
    let policy = policy(plan)?;
    let places: &[bool] = match (plan.options.get(&WINDOWS), plan.device.gpu()) {
        ("dram", _) => &[true],
        ("shared", _) => &[false],
        (_, Some(_)) => &[false, true],
        (_, None) => &[true, false],
    };
    plan.first_that_fits(places, |plan, &is_in_dram| {
        plan.record_choice(&WINDOWS, if is_in_dram { "dram" } else { "shared" });
        plan.explain(move |small| worked::example(small, is_in_dram));
        match (is_in_dram, task.unknown) {
            (true, _) => through_dram(plan, task, &correlation, policy)?,
            (false, Part::Filter) => return correlation::weight_gradient::plan(plan, task, policy),
            (false, _) => {
                correlation::plan_best(plan, task.name.into(), std::slice::from_ref(&correlation), policy)?
            }
        }
        plan.draw(diagram(plan, &correlation, is_in_dram));
        Ok(())
    })
}

/// The columns of the source, padding included, that the windows of one row of the output cover.
fn covered_columns(Correlation { outputs, taps, stride, dilation, .. }: &Correlation) -> usize {
    (outputs.x - 1) * stride.x + (taps.x - 1) * dilation.x + 1
}

fn diagram(plan: &PlanBuilder<'_>, correlation: &Correlation, is_in_memory: bool) -> Diagram {
    let ([source, target], across) = (correlation.planes(plan), correlation.window(1));
    let size = Pair { y: correlation.taps.y * correlation.outputs.y, x: covered_columns(correlation) };
    let windows =
        Plane { is_in_memory, cell: Pair { x: 1, ..correlation.taps }, ..Plane::new("windows", size) };
    let copy = Reach { offset: across.offset, spread: across.spread, ..Reach::copy(across.size) };
    let copying = [correlation.unrolling(0), copy];
    let reading = [correlation.unrolled_window(0), Reach { size: size.x, offset: 0, spread: 1, ..across }];
    Diagram::new(
        source,
        "Each row of the output has a strip, in which neighbouring windows share their columns.",
    )
    .then(windows, |axis| copying[axis].clone())
    .then(target, |axis| reading[axis].clone())
}

fn through_dram(
    plan: &mut PlanBuilder<'_>,
    task: &Task,
    correlation: &Correlation,
    policy: GemmPolicy,
) -> Result<(), Unsupported> {
    let Correlation { source, filter, target, outputs, taps, stride, dilation, .. } = correlation;
    let columns = Pair { y: outputs.y, x: covered_columns(correlation) };
    let interleaved = source
        .view(source.pixels(columns, Pair { y: stride.y, x: 1 }), correlation.column_of(source, *dilation));
    let sizes = [source.outer.count, source.batches.count, interleaved.columns.count, columns.y, columns.x];
    let array = Array::workspace(
        plan,
        task.step_name("windows"),
        source.array.dtype,
        sizes,
        [GROUP, OUTER, Y, X, CHANNEL],
    );
    let windows = ConvTensor::of(array);
    Gather::copy(interleaved, View::whole(array)).plan(plan, task.step_name("build windows"))?;

    let gemm = correlation.gemm_of(
        windows.view(
            windows.pixels(*outputs, Pair { y: 1, x: stride.x }),
            Modes::join([&windows.grid(*taps, *dilation)[1], &windows.inner]),
        ),
        Modes::join([&filter.grid(*taps, Pair::ONE)[1], &correlation.column_of(filter, Pair::ONE)]),
        target.pixels(*outputs, Pair::ONE),
    );
    let spare_bytes =
        if task.unknown == Part::Filter { u64::MAX } else { plan.buffer(array.buffer).bytes() / SPARE_SHARE };
    task.solve(plan, task.step_name("multiply"), gemm, GemmPolicy { spare_bytes, ..policy })
}

fn policy(plan: &PlanBuilder<'_>) -> Result<GemmPolicy, Unsupported> {
    let switches = [OFFSETS, ASYNC, ZIGZAG, DOUBLE_BUFFER].map(|spec| plan.options.is_on(&spec));
    let ([has_offset_tables, uses_cp_async, is_zigzag, is_double_buffered], is_ablated) =
        (switches, switches.contains(&false));
    let policy =
        GemmPolicy { has_offset_tables, uses_cp_async, is_zigzag, is_double_buffered, ..GemmPolicy::DEFAULT };
    let Some(gpu) = plan.device.gpu() else { return Ok(policy) };

    let (dtype, option) = (plan.problem.dtype, KERNEL);
    let kernel = plan.options.get(&option);
    let mainloops = Mainloop::all(dtype, gpu);
    let mainloop = Mainloop::named(kernel)
        .or_else(|| mainloops.iter().copied().find(|mainloop| is_ablated && !mainloop.is_wgmma()));
    match mainloop {
        Some(mainloop) if !mainloops.contains(&mainloop) => {
            Err(Unsupported(format!("has no {kernel} kernel for {} on sm_{}", dtype.name(), gpu.sm)))
        }
        Some(mainloop) if mainloop.is_wgmma() && is_ablated => Err(Unsupported(
            "switches the paper's optimisations off only with kernel=mma or kernel=fma".into(),
        )),
        _ => Ok(GemmPolicy { mainloop, ..policy }),
    }
}
