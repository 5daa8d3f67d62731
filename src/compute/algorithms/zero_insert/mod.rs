//! The textbook way: spread the input by the stride, or the filter by the dilation, with zeros, and then
//! convolve densely.

mod worked;

use super::correlation::{self, ConvTensor, Task};
use super::gemm::{self, Gather, GemmPolicy, X, Y};
use super::{Algorithm, Unsupported};
use crate::compute::plan::PlanBuilder;
use crate::compute::plan::diagram::{Diagram, Plane, Reach};
use crate::compute::plan::library::Part;
use crate::compute::tensor::Pair;

pub fn algorithm() -> Algorithm {
    Algorithm::new(
        "zero-insert",
        "Zeros put between the input's pixels or the filter's taps, then a dense convolution",
        &["conv", "convt"],
        |plan| {
            correlation::check_has_zeros(plan.problem)?;
            plan.explain(worked::example);
            correlation::for_each_task(plan, compute)
        },
    )
    .with_tuning(&gemm::TUNING)
}

fn compute(plan: &mut PlanBuilder<'_>, task: &Task) -> Result<(), Unsupported> {
    let mut dense = task.correlation();
    let (useful, dilation) = (dense.useful_multiplications(), dense.dilation);
    if task.unknown == Part::Filter {
        plan.count_multiplications(dense.multiplications(), useful);
        return task.solve(plan, task.name.into(), dense.gemm(), GemmPolicy::DEFAULT);
    }
    if dense.source.array.is_spread() {
        dense.source = written_out(plan, task.step_name("spread input"), &dense.source)?;
    }
    if dilation != Pair::ONE {
        let origin = [dense.filter.origin[Y] * dilation.y as i64, dense.filter.origin[X] * dilation.x as i64];
        let spread =
            ConvTensor { array: dense.filter.array.spread(dilation), ..dense.filter.starting_at(origin) };
        dense.filter = written_out(plan, task.step_name("spread filter"), &spread)?;
        (dense.taps, dense.dilation) = (task.conv.span(), Pair::ONE);
    }
    plan.count_multiplications(dense.multiplications(), useful);
    correlation::plan_best(plan, task.step_name("convolve"), &[dense], GemmPolicy::DEFAULT)?;
    plan.draw(diagram(plan, task));
    Ok(())
}

fn diagram(plan: &PlanBuilder<'_>, task: &Task) -> Diagram {
    let (whole, span) = (task.correlation(), task.conv.span());
    let array = whole.source.array;
    if !array.is_spread() {
        let caption = format!(
            "The filter is spread to {}×{}, and all but its own taps multiply by zero.",
            span.y, span.x
        );
        return Diagram { caption, ..whole.plain_diagram(plan) };
    }
    let ([source, target], size) = (whole.planes(plan), Pair { y: array.extent(Y), x: array.extent(X) });
    let spreading = |axis| Reach { spread: array.spreads[Y + axis], ..Reach::copy(array.sizes[Y + axis]) };
    Diagram::new(source, "Zeros are written between the pixels, and most of each window multiplies them.")
        .then(Plane::new("with zeros", size), spreading)
        .then(target, |axis| Reach { size: size.along(axis), spread: 1, ..whole.window(axis) })
}

/// A copy in which the implicit zeros are written out.
fn written_out(
    plan: &mut PlanBuilder<'_>,
    name: String,
    tensor: &ConvTensor,
) -> Result<ConvTensor, Unsupported> {
    let size = Pair { y: tensor.array.extent(Y), x: tensor.array.extent(X) };
    let (from_start, copy) = (
        ConvTensor { pitch: [1; 2], ..tensor.clone().starting_at([0, 0]) },
        tensor.dense_like(plan, name.clone(), size),
    );
    Gather::copy(from_start.whole(size), copy.whole(size)).plan(plan, name)?;
    Ok(ConvTensor { origin: tensor.origin, pitch: tensor.pitch, ..copy })
}
