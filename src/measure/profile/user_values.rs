//! Verifying a result on the user's own tensors, which unlike seeded ones may be huge, tiny or not finite.

use rayon::prelude::*;

use super::expected::{self, Expected, Inputs, Reader, SIGN_DRAWS};
use super::tolerance::{accuracy_limit, allowed_error};
use crate::compute::plan::Plan;
use crate::compute::problem::{Operand, Problem};
use crate::compute::tensor::{DType, Layout, Tensors};

/// Refuses a tensor that overflows or underflows when it is stored in this type.
pub fn check_range(dtype: DType, given: &Tensors) -> Result<(), String> {
    for (name, tensor) in given {
        let values = || tensor.values.iter().copied().filter(|value| value.is_finite());
        let (largest, [_, limit]) = (values().fold(0.0, |most, value| value.abs().max(most)), dtype.range());
        let loss = norm(values().map(|value| f64::from(value - dtype.round(value))));
        let fault = if dtype.round(largest).is_infinite() {
            format!("overflows {}, whose range ends at {limit:.4e}", dtype.name())
        } else if loss > accuracy_limit(dtype) * norm(values().map(f64::from)) {
            format!("underflows in {}", dtype.name())
        } else {
            continue;
        };
        return Err(format!("'{name}', whose largest value is {largest:.3e}, {fault}: {}", remedy(dtype)));
    }
    Ok(())
}

/// Holds the results against the f64 reference, on the same sample as a run, and on every value that is not
/// finite. Returns remarks on a right result, or the fault of a wrong one.
pub fn verify(
    plan: &Plan,
    problem: &Problem,
    given: &Tensors,
    results: &Tensors,
) -> Result<Vec<String>, String> {
    // The tensors are in PyTorch's order, whatever the layout on the device.
    let problem = &Problem { layout: Layout::Nchw, ..*problem };
    let inputs = readers(given);
    let sample = |inputs: &Inputs<'_>| Expected::for_inputs(problem, inputs, 0).map_err(|it| it.to_string());
    let mut remarks = Vec::from_iter(check_not_finite(problem, given, results)?);
    let expected = sample(&inputs)?;
    for operand in problem.operands().iter().filter(|operand| operand.is_result) {
        let (name, values) = (&operand.name, &results[&operand.name].values);
        let wanted = &expected.values[name];
        if wanted.iter().any(|&(index, exact)| !exact.is_finite() && values[index].is_finite()) {
            return Err(format!("'{name}' has a number where it reads a NaN or an infinity"));
        }
        let finite = || wanted.iter().filter(|(_, exact)| exact.is_finite());
        let size = |of: &Expected| norm(of.values[name].iter().map(|it| it.1).filter(|it| it.is_finite()));
        let distance = norm(finite().map(|&(index, exact)| f64::from(values[index]) - exact));
        // A run's inputs are exact in their type, and these have been rounded to it.
        let allowed = allowed_error(plan, problem, operand, finite().count()) + accuracy_limit(problem.dtype);
        let is_explained_by = |draw| {
            sample(&expected::with_signs(&inputs, draw)).is_ok_and(|other| distance <= allowed * size(&other))
        };
        let (error, dtype) = (distance / size(&expected), problem.dtype);
        if error > allowed && !(0..SIGN_DRAWS).any(is_explained_by) {
            let typical = size(&expected) / (finite().count() as f64).sqrt();
            let cause = match typical < f64::from(dtype.range()[0]) {
                true => format!(
                    "Its values of about {typical:.1e} underflow in {}: {}",
                    dtype.name(),
                    remedy(dtype)
                ),
                false if plan.is_untrusted => "The file computes something else, or less accurately".into(),
                false => {
                    "A step underflows or loses accuracy: choose another algorithm or a wider dtype".into()
                }
            };
            return Err(format!(
                "'{name}' has an error of {error:.1e}, and {allowed:.1e} is allowed. {cause}"
            ));
        }
        if error > accuracy_limit(dtype) {
            let cause = if error > allowed { ", since the terms of its sums cancel" } else { "" };
            remarks.push(format!(
                "'{name}' is less accurate than {}{cause}: its error is {error:.1e}",
                dtype.name()
            ));
        }
    }
    Ok(remarks)
}

/// A result may be infinite or NaN only where the reference is. Returns a remark if any rightly is.
fn check_not_finite(problem: &Problem, given: &Tensors, results: &Tensors) -> Result<Option<String>, String> {
    let first_not_finite = |tensors: &Tensors| {
        tensors.iter().find(|(_, it)| it.values.iter().any(|value| !value.is_finite())).map(|it| it.0.clone())
    };
    let (Some(result), dtype) = (first_not_finite(results), problem.dtype) else { return Ok(None) };
    let Some(source) = first_not_finite(given) else {
        return Err(format!(
            "'{result}' has infinities or NaNs, since it or a step before it overflows {}, whose range ends at \
             {:.4e}: {}",
            dtype.name(),
            dtype.range()[1],
            remedy(dtype)
        ));
    };
    let (images, operands) = (Vec::from_iter(0..problem.input.n), problem.operands());
    // A parameter's gradient is a sum over every image.
    let batches = images.par_chunks(if problem.pass.wants_parameter_gradients() { images.len() } else { 1 });
    let pieces = batches.flat_map(|images| (0..problem.groups()).into_par_iter().map(move |it| (it, images)));
    let inputs: &Inputs<'_> = &readers(given);
    let spoiled = pieces.find_map_first(|(group, images)| {
        let is_suspect = |operand: &Operand| {
            let values = &results[&operand.name].values;
            expected::offsets(problem, operand, group, images).any(|index| !values[index].is_finite())
        };
        operands.iter().filter(|operand| operand.is_result).find(|operand| is_suspect(operand))?;
        expected::of_group(problem, inputs, group, images).into_iter().find(|(name, wanted)| {
            let values = &results[name].values;
            wanted.iter().any(|&(index, exact)| exact.is_finite() && !values[index].is_finite())
        })
    });
    match spoiled {
        Some((name, _)) => Err(format!(
            "'{source}' has a NaN or an infinity, and '{name}' has them even in values that read none: choose \
             another algorithm, or replace them in '{source}'"
        )),
        None => Ok(Some(format!("'{source}' has a NaN or an infinity, and so have the values that read it"))),
    }
}

fn readers<'a>(given: &'a Tensors) -> impl Fn(&Operand) -> Reader<'a> + Sync + 'a {
    move |operand| {
        let values = &given[&operand.name].values;
        Box::new(move |index| f64::from(values[index]))
    }
}

fn norm(values: impl Iterator<Item = f64>) -> f64 {
    values.map(|value| value * value).sum::<f64>().sqrt()
}

fn remedy(dtype: DType) -> &'static str {
    if dtype == DType::F16 { "scale the tensors, or use dtype=bf16 or f32" } else { "scale the tensors" }
}
