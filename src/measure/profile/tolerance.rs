//! How much relative error a result may have before it is wrong, and before it is less accurate than its type.

use crate::compute::plan::Plan;
use crate::compute::problem::{Operand, Problem};
use crate::compute::tensor::DType;

/// Tensor cores truncate both TF32 operands, which shrinks every product, on average by half of this.
const TF32_TRUNCATION: f64 = 1.4e-3;

/// The error above which a result is wrong, when this many of its values are compared.
pub fn allowed_error(plan: &Plan, problem: &Problem, result: &Operand, compared: usize) -> f64 {
    let (dtype, sum) = (problem.dtype, Sum::of(plan, problem, result));
    // Three times the root mean square error of one rounding. In f32, even a short sum rounds many times.
    let rounding = match dtype {
        DType::F32 => 2e-6,
        DType::Tf32 | DType::F16 => 6.3e-4,
        DType::Bf16 => 5e-3,
    };
    // Truncation shrinks all values alike, so an algorithm's transforms do not magnify it.
    let truncation = sum.truncation(dtype) + if dtype == DType::Tf32 { TF32_TRUNCATION } else { 0.0 };
    // The fewer the values, the further their error strays from its mean.
    let scatter = 1.0 + 4.0 / (compared.max(1) as f64).sqrt();
    scatter * (plan.error_growth * (rounding + sum.rounding()) + truncation)
}

/// The error above which a result is less accurate than its type, beyond [`Sum::allowance`].
pub fn accuracy_limit(dtype: DType) -> f64 {
    match dtype {
        DType::F32 => 2e-5,
        DType::Tf32 | DType::F16 => 1.5e-3,
        DType::Bf16 => 1e-2,
    }
}

/// The sum, in f32, that gives each value of a result.
pub struct Sum {
    pub terms: u64,
    pub is_on_tensor_cores: bool,
}

impl Sum {
    const UNIT_ROUNDOFF: f64 = f32::EPSILON as f64 / 2.0;

    pub fn of(plan: &Plan, problem: &Problem, result: &Operand) -> Self {
        let is_on_tensor_cores = plan.steps.iter().any(|step| !step.unit.is_scalar());
        Self { terms: problem.terms(result), is_on_tensor_cores }
    }

    /// About three times what it loses if it is added up in one chain.
    pub fn allowance(&self, dtype: DType) -> f64 {
        self.rounding() + self.truncation(dtype)
    }

    /// Errors of rounding to nearest mostly cancel.
    fn rounding(&self) -> f64 {
        Self::UNIT_ROUNDOFF * (self.terms as f64).sqrt()
    }

    /// Tensor cores truncate their accumulators, and those errors add up.
    fn truncation(&self, dtype: DType) -> f64 {
        let is_truncated = self.is_on_tensor_cores && dtype != DType::F32;
        if is_truncated { Self::UNIT_ROUNDOFF * self.terms as f64 / 16.0 } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::session::Session;

    #[test]
    fn only_tensor_cores_may_lose_what_an_h100s_do_over_one_long_sum() {
        let allowance =
            |is_on_tensor_cores| Sum { terms: 256 * 112 * 112, is_on_tensor_cores }.allowance(DType::F16);
        let measured = 3.8e-3;
        assert!(allowance(false) < measured / 10.0);
        assert!((measured..4.0 * measured).contains(&allowance(true)));
    }

    #[test]
    fn the_recorded_errors_of_an_h100_are_well_within_their_tolerances_and_not_far_below() {
        let mut count = 0;
        // Planning every run would take a minute.
        for run in Session::recorded().runs.iter().step_by(11) {
            let Some(error) = run.verified().and_then(|measurement| measurement.error) else { continue };
            let (problem, plan) = (&run.problem, run.asked().plan(&run.problem, &run.device).unwrap());
            let results = Vec::from_iter(plan.operands().filter(|(_, operand)| operand.is_result));
            // A recording does not say which of several results was the worst.
            let [(_, result)] = results[..] else { continue };
            let margin = allowed_error(&plan, problem, result, usize::MAX) / error;
            let most = match problem.dtype {
                DType::F32 => f64::MAX,
                // A grouped layer in TF32 may be computed in f32.
                DType::Tf32 if problem.groups() > 1 => f64::MAX,
                // Its tolerance also allows for kernels that truncate their operands.
                DType::Tf32 => 12.0,
                DType::F16 | DType::Bf16 => 9.0,
            };
            assert!((2.0..most).contains(&margin), "{problem}, {}: {margin}", run.selection);
            count += 1;
        }
        assert!(count > 80, "{count}");
    }
}
