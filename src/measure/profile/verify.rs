//! Comparing an executed plan's results with the reference's.

use super::expected::Expected;
use super::tolerance::{Sum, allowed_error};
use super::{ErrorMap, inputs};
use crate::compute::backend::BackendError;
use crate::compute::plan::Plan;
use crate::compute::problem::{Operand, OperandKind, Operator};
use crate::compute::tensor::{DType, Layout};
use crate::measure::harness::{CacheState, Inspection, LoadedPlan};

/// Fewer values than this may all be near zero by chance, which would magnify their rounding.
const FEW_VALUES: usize = 64;

#[derive(Default)]
pub struct Verification {
    /// ‖result − reference‖ / ‖reference‖ of the worst result; `None` when that is not finite.
    pub error: Option<f64>,
    /// The most by which a result's error exceeds the allowance for the length of its own sums.
    pub excess_error: f64,
    /// The greatest distance of one checked value from the reference's.
    pub largest_error: Option<f64>,
    /// Of the worst result that has planes.
    pub map: Option<ErrorMap>,
    /// Why the run is wrong, if it is.
    pub fault: Option<String>,
}

/// Executes a plan on the reference's inputs and into poisoned results, and also checks that it leaves the inputs
/// as they were. With another seed than the last time, a result that was kept since then is found too.
pub fn execute_and_verify(
    loaded: &mut dyn LoadedPlan,
    plan: &Plan,
    expected: &Expected,
    cache: CacheState,
) -> Result<Verification, BackendError> {
    let given = Vec::from_iter(plan.operands().filter(|(_, operand)| !operand.is_result));
    let checksums = |loaded: &dyn LoadedPlan| -> Result<Vec<u64>, BackendError> {
        given.iter().map(|(id, operand)| Ok(loaded.inspect(*id, operand.elements(), &[])?.checksum)).collect()
    };
    inputs::fill(loaded, plan, expected.seed)?;
    inputs::poison_results(loaded, plan)?;
    let before = checksums(loaded)?;
    loaded.execute(0..plan.steps.len(), cache)?;
    let changed = checksums(loaded)?.iter().zip(before).position(|(after, before)| *after != before);
    let found = verify(loaded, plan, expected)?;
    let Some(index) = changed else { return Ok(found) };
    let fault = format!("it changed {}, which it may only read", given[index].1.name);
    Ok(Verification { fault: Some(fault), map: None, ..found })
}

/// Checks the guard bands and every result, as the last execution left them.
pub fn verify(
    loaded: &dyn LoadedPlan,
    plan: &Plan,
    expected: &Expected,
) -> Result<Verification, BackendError> {
    let mut all = Verification { error: Some(0.0), largest_error: Some(0.0), ..Default::default() };
    let problem = &expected.problem;
    for (id, operand) in plan.operands().filter(|(_, operand)| operand.is_result) {
        let (name, wanted) = (&operand.name, &expected.values[&operand.name]);
        let positions: Vec<usize> = wanted.iter().map(|&(position, _)| position).collect();
        let found = loaded.inspect(id, operand.elements(), &positions)?;
        if found.not_finite > 0 {
            return Ok(not_finite(operand, problem.layout, wanted, &found));
        }
        let errors: Vec<(usize, f64)> = (wanted.iter().zip(&found.picked))
            .map(|(&(position, exact), &value)| (position, (f64::from(value) - exact).abs()))
            .collect();
        let size = norm(wanted).max(f64::MIN_POSITIVE);
        let error = norm(&errors) / size;
        // Taps that meet only padding have a gradient of exactly zero, and do not count.
        let compared = wanted.iter().filter(|(_, exact)| *exact != 0.0).count().max(1);
        let least_size = least_value(expected, operand, compared) * (compared as f64).sqrt();
        let allowed = allowed_error(plan, problem, operand, compared) * (least_size / size).max(1.0);

        all.largest_error =
            all.largest_error.map(|largest| errors.iter().fold(largest, |most, (_, error)| error.max(most)));
        if all.map.is_none() || all.error < Some(error) {
            all.map = ErrorMap::of(operand, problem.layout, &errors).or(all.map);
        }
        all.error = all.error.map(|worst| worst.max(error)).filter(|error| error.is_finite());
        all.excess_error =
            all.excess_error.max(error - Sum::of(plan, problem, operand).allowance(problem.dtype));
        if error > allowed && all.fault.is_none() {
            // A right value is within a few times the allowed root mean square, unless all are only a little off.
            let largest = errors.iter().map(|(_, error)| *error).fold(0.0, f64::max);
            let limit = (4.0 * allowed * size / (compared as f64).sqrt()).min(largest);
            let first = errors.iter().position(|(_, error)| *error >= limit).unwrap_or(0);
            let place = first_wrong(operand, problem.layout, wanted[first], found.picked[first]);
            all.fault =
                Some(format!("{name} has an error of {error:.1e}, and {allowed:.1e} is allowed: {place}"));
        }
    }
    // Its results may well be right, and a map of their rounding would then mislead.
    let Some(name) = loaded.overrun_buffer()? else { return Ok(all) };
    Ok(Verification { fault: Some(format!("wrote outside {name}")), map: None, ..all })
}

fn not_finite(result: &Operand, layout: Layout, wanted: &[(usize, f64)], found: &Inspection) -> Verification {
    let checked = || wanted.iter().zip(&found.picked);
    let place = match checked().find(|(_, value)| !value.is_finite()) {
        Some((&exact, &value)) => first_wrong(result, layout, exact, value),
        None => format!("the first is {}", result.element(layout, found.first_not_finite.unwrap_or(0))),
    };
    let (count, all, name) = (found.not_finite, result.elements(), &result.name);
    // Such a value counts as if it were zero.
    let missing =
        checked().map(|(&(position, exact), value)| (position, if value.is_finite() { 0.0 } else { exact }));
    Verification {
        fault: Some(format!("{count} of the {all} values of {name} are unwritten or not finite: {place}")),
        map: ErrorMap::of(result, layout, &Vec::from_iter(missing)),
        ..Default::default()
    }
}

fn first_wrong(result: &Operand, layout: Layout, (position, exact): (usize, f64), value: f32) -> String {
    format!(
        "the first found is {} = {value}, which should be {}",
        result.element(layout, position),
        exact as f32
    )
}

fn norm(placed: &[(usize, f64)]) -> f64 {
    placed.iter().map(|(_, value)| value * value).sum::<f64>().sqrt()
}

/// A result whose root mean square is below this is held to an absolute error: what would be allowed at this size.
fn least_value(expected: &Expected, result: &Operand, compared: usize) -> f64 {
    let problem = &expected.problem;
    match result.kind {
        // A band of a small plane may vanish by symmetry, and keep the rounding of the others.
        _ if matches!(problem.operator, Operator::Dwt(_)) => {
            0.3 * expected.largest_root_mean_square().max(1.0)
        }
        OperandKind::Activation(_) if compared < FEW_VALUES => 0.3,
        _ if compared < FEW_VALUES => 0.3 * (problem.terms(result) as f64).sqrt(),
        // Smaller values near f16's subnormal range.
        _ if problem.dtype == DType::F16 => 1e-3,
        _ => 0.0,
    }
}
