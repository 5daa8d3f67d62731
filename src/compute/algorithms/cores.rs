//! The option that chooses between CUDA cores and tensor cores, where a layer has kernels for both.

use crate::compute::plan::{OptionSpec, Options, PlanBuilder, Unit};

#[derive(Clone, Copy, PartialEq)]
pub enum Cores {
    Cuda,
    Tensor,
}

impl Cores {
    pub const OPTION: OptionSpec = OptionSpec::new(
        "cores",
        "On a GPU, whether a depthwise, grouped or WTConv layer runs on CUDA cores or on tensor cores",
        "auto cuda tensor",
    );

    /// `None` leaves the choice to the planner.
    pub fn wanted(options: &Options) -> Option<Self> {
        match options.get(&Self::OPTION) {
            "cuda" => Some(Self::Cuda),
            "tensor" => Some(Self::Tensor),
            _ => None,
        }
    }

    pub fn record(plan: &mut PlanBuilder<'_>, unit: Unit) {
        plan.record_choice(&Self::OPTION, if unit.is_scalar() { "cuda" } else { "tensor" });
    }
}
