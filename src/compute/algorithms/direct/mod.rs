//! Convolution as it is defined. A dense layer is an implicit GEMM. Depthwise layers and narrow groups, where a
//! GEMM would be mostly padding, have kernels of their own.

use super::gemm::{self, GemmPolicy};
use super::pyramid::{self, FilterSet, Filters, Pyramid};
use super::{Algorithm, Cores, Unsupported, correlation, grouped, layout};
use crate::compute::device::Gpu;
use crate::compute::plan::library::Part;
use crate::compute::plan::{PlanBuilder, Unit};
use crate::compute::problem::{FilterNames, Operator, Pass};
use crate::compute::tensor::{Layout, Pair};

/// At 7x7, CUDA cores are faster on planes in shared memory than on tiles in registers. A larger filter reuses
/// each pixel of a plane more often still.
const LEAST_K_IN_PLANES: usize = 7;

/// On the CPU, the rows of a narrower plane are too short for patches to pay.
const LEAST_STRIDED_WIDTH: usize = 24;

pub fn algorithm() -> Algorithm {
    Algorithm::new(
        "direct",
        "The definition's sums: an implicit GEMM, or a kernel for depthwise layers and narrow groups",
        &["conv", "convt"],
        build,
    )
    .with_tuning(pyramid::TILE_TUNING)
    .with_tuning(&[Cores::OPTION])
    .with_tuning(&gemm::TUNING)
}

enum Method {
    /// A pyramid with no levels.
    Planes(Pyramid, FilterNames),
    Grouped(Gpu),
    Gemm,
}

fn build(plan: &mut PlanBuilder<'_>) -> Result<(), Unsupported> {
    plan.explain(correlation::worked::by_windows);
    // The GEMM's own options ask for the GEMM.
    let wants_gemm = gemm::TUNING.iter().any(|spec| plan.options.is_set(spec));
    let grouped = plan.device.gpu().filter(|_| grouped::suits(plan.problem) && !wants_gemm);
    let planes = as_pyramid(plan).filter(|(pyramid, _)| {
        // On the CPU, planes compute every pixel, and patches only those that a stride keeps. But patches serve
        // only NCHW, and no gradient of a stride.
        let Some(gpu) = plan.device.gpu() else {
            return pyramid.stride == Pair::ONE
                || pyramid.shape.w < LEAST_STRIDED_WIDTH
                || (plan.problem.layout, plan.problem.pass) != (Layout::Nchw, Pass::Forward);
        };
        let is_large = pyramid.k >= LEAST_K_IN_PLANES && pyramid.stride == Pair::ONE;
        let is_scalar = Unit::for_gemm(plan.problem.dtype, gpu).is_scalar();
        (is_large && is_scalar && plan.problem.layout == Layout::Nchw && !wants_gemm)
            || (plan.options.0.is_empty() && pyramid.fits_in_registers(plan))
    });
    let planes = planes.map(|(pyramid, names)| Method::Planes(pyramid, names));
    let methods = [planes, grouped.map(Method::Grouped), Some(Method::Gemm)];
    plan.first_that_fits(methods.into_iter().flatten(), |plan, method| match method {
        Method::Planes(pyramid, names) => layout::in_nchw(plan, |plan| {
            pyramid.plan_layer(plan, &pyramid, |plan| base_only(Filters::gradients_named(plan, &names)))
        }),
        Method::Grouped(gpu) => grouped::plan(plan, gpu),
        Method::Gemm => correlation::for_each_task(plan, |plan, task| {
            if task.unknown != Part::Filter && task.correlation().plan_on_host(plan, task.name) {
                return Ok(());
            }
            let policy = GemmPolicy { may_pack: false, ..GemmPolicy::DEFAULT };
            task.solve(plan, task.name.into(), task.correlation().gemm(), policy)
        }),
    })
}

fn base_only(filters: Filters) -> FilterSet {
    FilterSet { base: Some(filters), levels: Vec::new() }
}

/// The layer, if it is depthwise, with a square filter and padding that keeps the size.
fn as_pyramid(plan: &PlanBuilder<'_>) -> Option<(Pyramid, FilterNames)> {
    let (Operator::Conv(conv), shape) = (plan.problem.operator, plan.problem.input) else { return None };
    let (k, before) = (conv.k.y, conv.pad_before.y);
    let keeps_size =
        before < k && conv.pad_before.x == before && conv.pad_after == Pair::both(k - 1 - before);
    let is_depthwise = conv.groups == shape.c && conv.out_channels == shape.c;
    let is_plain = conv.k.x == k && conv.dilation == Pair::ONE && Pyramid::check_limits(k, 0).is_ok();
    let names = FilterNames::conv(conv.bias);
    (is_depthwise && keeps_size && is_plain).then(|| {
        let filters = base_only(Filters::named(plan, &names));
        (Pyramid { shape, layout: Layout::Nchw, k, pad_before: before, stride: conv.stride, filters }, names)
    })
}
