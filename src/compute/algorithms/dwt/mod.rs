//! The image transform, with one step for each level: a plane and its four bands, each moved once.

mod diagram;
mod gpu;
mod host;

use super::{Algorithm, Unsupported, layout};
use crate::compute::plan::{Action, BufferId, PlanBuilder};
use crate::compute::problem::{Band, Operator, Pass};
use crate::compute::wavelet::Level;

pub fn algorithm() -> Algorithm {
    Algorithm::new(
        "dwt",
        "Separable filters, with each level between one read and one write",
        &["dwt"],
        |plan| layout::in_nchw(plan, build),
    )
}

fn build(plan: &mut PlanBuilder<'_>) -> Result<(), Unsupported> {
    let Operator::Dwt(dwt) = plan.problem.operator else { unreachable!("checked against `operators`") };
    if plan.problem.pass != Pass::Forward {
        return Err(Unsupported("computes no gradient: inverse=true gives the inverse transform".into()));
    }
    let (image, dtype) = (plan.problem.input, plan.problem.dtype);
    // Every level rounds what it writes.
    plan.allow_error_growth((dwt.levels as f64).sqrt());
    let mut approximation = |level| match level {
        0 => plan.operand(dwt.image_name()),
        _ if level == dwt.levels => plan.operand(&Band::Approximation.name(level)),
        _ => plan.workspace(Band::Approximation.name(level), dtype, dwt.shape(image, level).elements()),
    };
    let approximations: Vec<BufferId> = (0..=dwt.levels).map(&mut approximation).collect();

    for step in 1..=dwt.levels {
        let number = if dwt.is_inverse { dwt.levels + 1 - step } else { step };
        let band = |band: Band| {
            if band == Band::Approximation {
                approximations[number]
            } else {
                plan.operand(&band.name(number))
            }
        };
        let (plane, bands, level) =
            (approximations[number - 1], Band::ALL.map(band), Level::new(dwt, image, number));
        let action = match (plan.device.gpu(), dwt.is_inverse) {
            (Some(card), _) => {
                let tiles = gpu::Tiles::of(&level, card.multiprocessors);
                Action::Launch(gpu::launch(&level, dtype, &tiles, step % 2 == 0))
            }
            (None, false) => host::analyse(level),
            (None, true) => host::synthesise(level),
        };
        let (name, plane, bands) = match dwt.is_inverse {
            false => ("analyse", plan.input(plane), bands.map(|band| plan.output(band))),
            true => ("synthesise", plan.output(plane), bands.map(|band| plan.input(band))),
        };
        let arguments = [&[plane][..], &bands].concat();
        plan.step(format!("level {number}: {name}"), arguments, dwt.flops(image, number), action);
    }
    diagram::draw(plan, dwt);
    Ok(())
}
