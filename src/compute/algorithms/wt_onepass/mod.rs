//! WTConv between one read and one write. Channels are independent, so a plane and its whole Haar
//! pyramid can stay on chip. Haar is orthogonal, so the input's gradient is the same layer with
//! flipped filters, and the filters' gradients need only `x` and `dy`: training keeps nothing.

use super::banded::wtconv::Banded;
use super::pyramid::{self, FilterSet, Filters, Pyramid};
use super::{Algorithm, Cores, Unsupported, layout, staged};
use crate::compute::plan::{OptionSpec, PlanBuilder, Unit};
use crate::compute::problem::{FilterNames, Operator};
use crate::compute::tensor::Layout;

const TRANSPOSE: OptionSpec = OptionSpec::new(
    "transpose",
    "On CUDA cores, whether NHWC tensors are transposed to NCHW first, which can pay for large planes",
    "off on",
);

pub fn algorithm() -> Algorithm {
    Algorithm::new(
        "wt-onepass",
        "The whole pyramid on chip, between one read and one write",
        &["wtconv"],
        build,
    )
    .with_baseline("wt-fused")
    .with_tuning(pyramid::TUNING)
    .with_tuning(&[Cores::OPTION, TRANSPOSE])
}

fn build(plan: &mut PlanBuilder<'_>) -> Result<(), Unsupported> {
    let Operator::WtConv(layer) = plan.problem.operator else { unreachable!("checked against `operators`") };
    Pyramid::check_limits(layer.k, layer.levels)?;
    Pyramid::check_wavelet(layer.wavelet)?;
    plan.explain(|small| staged::worked::example(small, None));

    let filter_set =
        |plan: &PlanBuilder<'_>, find: fn(&PlanBuilder<'_>, &FilterNames) -> Filters| FilterSet {
            base: Some(find(plan, &FilterNames::wtconv_base(layer.bias))),
            levels: (0..layer.levels).map(|index| find(plan, &FilterNames::wtconv_level(index))).collect(),
        };
    let pyramid = Pyramid {
        shape: plan.problem.input,
        layout: plan.problem.layout,
        k: layer.k,
        pad_before: (layer.k - 1) / 2,
        stride: layer.stride,
        filters: filter_set(plan, Filters::named),
    };
    let gradients = |plan: &PlanBuilder<'_>| filter_set(plan, Filters::gradients_named);
    match Banded::of(&pyramid, plan).filter(|_| wants_tensor_cores(plan)) {
        Some(banded) => pyramid.plan_layer(plan, &banded, gradients),
        None => {
            let is_gpu = plan.device.gpu().is_some();
            if is_gpu {
                Cores::record(plan, Unit::Scalar);
            }
            let is_direct = is_gpu
                && plan.options.get(&TRANSPOSE) == "off"
                && layout::needs_transposing(pyramid.layout, pyramid.shape);
            if is_direct {
                return pyramid.plan_layer(plan, &pyramid, gradients);
            }
            let pyramid = Pyramid { layout: Layout::Nchw, ..pyramid };
            layout::in_nchw(plan, |plan| pyramid.plan_layer(plan, &pyramid, gradients))
        }
    }
}

fn wants_tensor_cores(plan: &PlanBuilder<'_>) -> bool {
    match Cores::wanted(plan.options) {
        Some(cores) => cores == Cores::Tensor,
        // The other options are those of the kernels for CUDA cores.
        None => !pyramid::TUNING.iter().any(|spec| plan.options.is_set(spec)),
    }
}
