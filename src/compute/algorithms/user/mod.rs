//! Users' own files as algorithms, and PyTorch's layers, which run as a user's Python does.

mod constants;
mod cuda;
mod expression;
mod pragmas;
pub mod python;
mod source;
mod start;
#[cfg(test)]
mod tests;

pub use source::Source;
pub use start::start_for;

use std::path::Path;

use crate::compute::plan::PlanBuilder;
use crate::compute::problem::Operator;
use crate::compute::tensor::DType;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Cuda,
    Python,
}

impl Language {
    /// By the file's ending.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        match path.as_ref().extension()?.to_str()?.to_lowercase().as_str() {
            "cu" => Some(Self::Cuda),
            "py" => Some(Self::Python),
            _ => None,
        }
    }
}

/// Holds a file to the error of a sound algorithm in the problem's type, which the next narrower type would exceed.
fn verify_strictly(plan: &mut PlanBuilder<'_>) {
    plan.mark_untrusted();
    plan.allow_error_growth(match (plan.problem.dtype, plan.problem.operator) {
        (DType::F32, _) => 12.0,
        // A pipeline of several steps may round after each.
        (_, Operator::WtConv(_) | Operator::Dwt(_)) => 2.5,
        (DType::Tf32, _) => 1.0,
        (DType::F16 | DType::Bf16, _) => 1.5,
    });
}
