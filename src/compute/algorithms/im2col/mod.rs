//! im2col: every window is copied into a row of a matrix, which is then multiplied in one plain GEMM.

mod worked;

use super::correlation::{self, Correlation, Task};
use super::gemm::{self, Array, CHANNEL, GROUP, Gather, Gemm, Modes, OUTER, View, X, Y};
use super::{Algorithm, Unsupported};
use crate::compute::plan::PlanBuilder;
use crate::compute::plan::diagram::{Diagram, Plane};
use crate::compute::tensor::Layout;

pub fn algorithm() -> Algorithm {
    Algorithm::new(
        "im2col",
        "Every window copied into a matrix, which cuBLAS multiplies where it is installed",
        &["conv"],
        |plan| correlation::for_each_task(plan, unroll_and_multiply),
    )
    .with_tuning(&gemm::TUNING)
}

fn unroll_and_multiply(plan: &mut PlanBuilder<'_>, task: &Task) -> Result<(), Unsupported> {
    let correlation = task.correlation();
    let gemm = correlation.gemm();
    gemm.check_range()?;
    let sizes = [correlation.source.outer.count, task.conv.groups, gemm.k(), 1, correlation.outputs.area()];
    let order = match plan.problem.layout {
        Layout::Nchw => [OUTER, GROUP, CHANNEL, Y, X],
        Layout::Nhwc => [GROUP, OUTER, Y, X, CHANNEL],
    };
    let array = Array::workspace(plan, task.step_name("columns"), plan.problem.dtype, sizes, order);
    let [images, groups, k, _, pixels] = [OUTER, GROUP, CHANNEL, Y, X].map(|along| array.modes(along));
    let columns = View::new(array, groups, Modes::join([&images, &pixels]), k);
    Gather::copy(gemm.a.clone(), columns.clone()).plan(plan, task.step_name("unroll"))?;
    task.solved(Gemm { a: columns, ..gemm }).plan_by_cublas(plan, task.step_name("multiply"))?;
    plan.explain(worked::example);
    plan.draw(diagram(plan, &correlation));
    Ok(())
}

fn diagram(plan: &PlanBuilder<'_>, correlation: &Correlation) -> Diagram {
    let ([source, target], cell) = (correlation.planes(plan), correlation.taps);
    let windows =
        Plane { cell, ..Plane::new("columns", cell.zip(correlation.outputs, usize::saturating_mul)) };
    Diagram::new(
        source,
        "Every window is copied whole, so a pixel is stored once for each window that covers it.",
    )
    .then(windows, |axis| correlation.unrolling(axis))
    .then(target, |axis| correlation.unrolled_window(axis))
}
