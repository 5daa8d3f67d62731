//! Convolution as it is defined, for depthwise layers: the kind that WTConv is meant to replace.

use super::pyramid::{self, FilterSet, Filters, Pyramid};
use super::{Algorithm, Unsupported};
use crate::plan::PlanBuilder;
use crate::problem::{Conv, FilterNames, Operator};
use crate::tensor::Pair;

pub const ALGORITHM: Algorithm = Algorithm {
    name: "direct",
    summary: "The definition's sums, from planes held on chip",
    operators: &["conv", "convt"],
    baseline: None,
    switches: &[],
    tuning: pyramid::TILE_TUNING,
    build,
};

fn build(plan: &mut PlanBuilder<'_>) -> Result<(), Unsupported> {
    let Operator::Conv(conv) = plan.problem.operator else {
        return Err(Unsupported("takes no transposed layers".into()));
    };
    check_depthwise(&conv, plan.problem.input.c)?;

    let names = FilterNames::conv(conv.bias);
    let base_only = |filters| FilterSet { base: Some(filters), levels: Vec::new() };
    let pyramid = Pyramid {
        shape: plan.problem.input,
        k: conv.k.y,
        pad_before: conv.pad_before.y,
        stride: conv.stride,
        filters: base_only(Filters::named(plan, &names)),
    };
    pyramid.plan_layer(plan, |plan| base_only(Filters::gradients_named(plan, &names)))
}

fn check_depthwise(conv: &Conv, channels: usize) -> Result<(), Unsupported> {
    let (k, before) = (conv.k.y, conv.pad_before.y);
    let keeps_size =
        before < k && conv.pad_before.x == before && conv.pad_after == Pair::both(k - 1 - before);
    let need = if conv.groups != channels || conv.out_channels != channels {
        format!("a depthwise layer: out={channels} groups={channels}")
    } else if conv.k.x != k || conv.dilation != Pair::ONE {
        "a square filter with no dilation".to_owned()
    } else if !keeps_size {
        let (before, after) = ((k - 1) / 2, k / 2);
        let pad =
            if before == after { before.to_string() } else { format!("{before},{before},{after},{after}") };
        format!("padding that keeps the size: pad={pad}")
    } else {
        return Pyramid::check_limits(k, 0);
    };
    Err(Unsupported(format!("needs {need}")))
}
