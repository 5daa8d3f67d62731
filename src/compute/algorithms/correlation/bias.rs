//! A bias's gradient: the sum of the output's gradient over images and pixels.

use super::task::conv_of;
use crate::compute::algorithms::Unsupported;
use crate::compute::algorithms::gemm::{Array, CHANNEL, GROUP, Gather, Modes, OUTER, View, X, Y, order_of};
use crate::compute::plan::PlanBuilder;
use crate::compute::problem::{FilterNames, gradient_of, names};
use crate::compute::tensor::DType;

/// Adds nothing if the layer has no bias.
pub fn plan_bias_gradient(plan: &mut PlanBuilder<'_>) -> Result<(), Unsupported> {
    let Some(bias) = FilterNames::conv(conv_of(plan.problem).bias).bias else { return Ok(()) };
    // Reducing one dimension at a time keeps many threads busy. Reducing all at once needs no workspace.
    let strategies: [&[&[usize]]; 2] = [&[&[OUTER], &[Y], &[X]], &[&[OUTER, Y, X]]];
    plan.first_that_fits(strategies, |plan, reductions| {
        let mut source = Array::of_operand(plan, names::OUTPUT_GRAD);
        for (index, summed) in reductions.iter().enumerate() {
            let mut sizes = source.sizes;
            summed.iter().for_each(|&dimension| sizes[dimension] = 1);
            let target = match index + 1 == reductions.len() {
                true => Array::of_bias(plan, &gradient_of(&bias)),
                false if sizes == source.sizes => continue,
                false => {
                    Array::workspace(plan, "bias sums", DType::F32, sizes, order_of(plan.problem.layout))
                }
            };
            let modes = |dimensions: &[usize], sizes: &[usize]| {
                Modes::join(&Vec::from_iter(
                    dimensions.iter().map(|&along| Modes::along(along, sizes[along])),
                ))
            };
            let kept = |array| {
                View::new(array, Modes::NONE, modes(&[GROUP, CHANNEL], &sizes), modes(&[Y, X], &sizes))
            };
            let gather = Gather {
                source: kept(source),
                terms: modes(summed, &source.sizes),
                bias: None,
                target: kept(target),
            };
            let over = match summed {
                [OUTER] => "images",
                [Y] => "rows",
                [X] => "columns",
                _ => "images and pixels",
            };
            gather.plan(plan, format!("bias gradient: sum over {over}"))?;
            source = target;
        }
        Ok(())
    })
}
