//! Checking every value of a user's result. The reference can afford only a sample of a large one, which a fault
//! in one channel or tile would slip through. So a built-in algorithm computes the whole result too, and the
//! reference decides on the value where the two differ most.

use std::ops::Range;

use super::expected::{self, Inputs};
use super::tolerance::allowed_error;
use super::verify::Verification;
use super::{ErrorMap, check_memory};
use crate::compute::algorithms::recommended;
use crate::compute::backend::BackendError;
use crate::compute::plan::Plan;
use crate::compute::problem::{Operand, Problem};
use crate::measure::harness::{Backend, CacheState, LoadedPlan};

/// The values that are on the host at once.
const CHUNK: usize = 1 << 22;

/// Gives a loaded plan its inputs.
pub type Fill<'a> = &'a dyn Fn(&mut dyn LoadedPlan, &Plan) -> Result<(), BackendError>;

/// What is wrong with the results in `loaded`, if anything. `fill` and `inputs` both give the values that it ran on.
pub fn cross_check(
    backend: &dyn Backend,
    problem: &Problem,
    (plan, loaded): (&Plan, &dyn LoadedPlan),
    fill: Fill<'_>,
    inputs: &Inputs<'_>,
) -> Result<Option<Verification>, BackendError> {
    let device = backend.device();
    let built_in =
        recommended(problem, device).into_iter().find_map(|it| it.plan_within(problem, device, None).ok());
    let Some(built_in) = built_in else { return Ok(None) };
    check_memory(backend, &built_in)?;
    let mut other = backend.load(&built_in)?;
    fill(other.as_mut(), &built_in)?;
    other.execute(0..built_in.steps.len(), CacheState::Warm)?;

    let results = plan.operands().zip(built_in.operands()).filter(|((_, operand), _)| operand.is_result);
    for ((id, result), (other_id, _)) in results {
        let read = |range: Range<usize>| -> Result<_, BackendError> {
            Ok(range
                .clone()
                .zip(loaded.read(id, range.clone())?.into_iter().zip(other.read(other_id, range)?)))
        };
        let chunk = |start: usize| start..result.elements().min(start + CHUNK);
        let (mut largest, mut position, mut value, mut squares) = (0.0, 0, 0.0, 0.0);
        for start in (0..result.elements()).step_by(CHUNK) {
            // Values that are not finite have checks of their own.
            for (at, (found, wanted)) in read(chunk(start))?.filter(|(_, (a, b))| (a - b).is_finite()) {
                squares += f64::from(wanted).powi(2);
                if (found - wanted).abs() > largest {
                    (largest, position, value) = ((found - wanted).abs(), at, found);
                }
            }
        }
        let typical = (squares / result.elements() as f64).sqrt();
        let allowed = allowed_error(plan, problem, result, 1);
        if f64::from(largest) > allowed * typical
            && let Some(exact) = exact_if_wrong(problem, inputs, result, (position, value), allowed)
        {
            let around = read(chunk(position / CHUNK * CHUNK))?;
            let errors = Vec::from_iter(around.map(|(at, (a, b))| (at, f64::from((a - b).abs()))));
            let (name, element) = (&result.name, result.element(problem.layout, position));
            return Ok(Some(Verification {
                fault: Some(format!(
                    "{name} is wrong in some places: the worst is {element} = {value}, which should be {}",
                    exact as f32
                )),
                map: ErrorMap::of(result, problem.layout, &errors),
                ..Default::default()
            }));
        }
    }
    Ok(None)
}

/// The exact value at this position, if rounding cannot explain the one that was found.
fn exact_if_wrong(
    problem: &Problem,
    inputs: &Inputs<'_>,
    result: &Operand,
    (position, found): (usize, f32),
    allowed: f64,
) -> Option<f64> {
    let exact = expected::value_at(problem, inputs, result, position);
    let error = (f64::from(found) - exact).abs();
    let of_draw = |draw| expected::value_at(problem, &expected::with_signs(inputs, draw), result, position);
    let mut sizes = [exact].into_iter().chain((0..expected::SIGN_DRAWS).map(of_draw));
    sizes.all(|size| error > allowed * size.abs()).then_some(exact)
}

#[cfg(test)]
mod tests {
    use super::super::expected::Expected;
    use super::*;
    use crate::compute::plan::{Action, Step};
    use crate::compute::tensor::ValuesMut;
    use crate::measure::harness::cpu::CpuBackend;

    #[test]
    fn one_value_of_any_result_is_the_references() {
        for layer in [
            "wtconv 2x3x6x5 levels=2 pass=train",
            "conv 2x4x6x5 out=6 k=2 groups=2 bias=true pass=train",
            "dwt 2x3x6x5 levels=2",
        ] {
            let problem: Problem = format!("{layer} layout=nhwc").parse().unwrap();
            let (all, inputs) = (Expected::compute(&problem, 0).unwrap(), expected::seeded(&problem, 0));
            for result in problem.operands().iter().filter(|operand| operand.is_result) {
                for &(position, exact) in all.values[&result.name].iter().step_by(7) {
                    let found = expected::value_at(&problem, &inputs, result, position);
                    assert!((found - exact).abs() < 1e-12, "{layer}: {} at {position}", result.name);
                }
            }
        }
    }

    #[test]
    fn apply_finds_one_wrong_value_and_bears_sums_that_cancel() {
        let (problem, backend): (Problem, _) =
            ("conv 4x2x40x40 out=3 k=3".parse().unwrap(), CpuBackend::new());
        // An edge filter on a nearly flat image gives little but rounding errors.
        let input =
            Vec::from_iter((0..problem.input.elements()).map(|index| 1000.0 + (index % 7) as f32 * 1e-4));
        let weight = [0.1, 0.7, -0.8].repeat(18);
        let apply = |change: f32| {
            let selection: crate::compute::algorithms::Selection = "winograd-f2".parse().unwrap();
            let mut plan = Plan { is_untrusted: true, ..selection.plan(&problem, backend.device()).unwrap() };
            let last = plan.steps.last().unwrap().clone();
            let action = Action::host(move |_, mut writes| {
                let ValuesMut::F32(output) = writes.remove(0) else { unreachable!() };
                output[38 * 38 + 39] += change;
            });
            plan.steps.push(Step { action, ..last });
            let given = |name: &str| if name == "input" { &input[..] } else { &weight[..] };
            super::super::apply(&backend, &plan, &problem, given).map(drop).map_err(|error| error.to_string())
        };
        assert_eq!(apply(0.0), Ok(()));
        assert!(apply(1.0).unwrap_err().contains("output[0, 1, 1, 1] = "));
    }
}
