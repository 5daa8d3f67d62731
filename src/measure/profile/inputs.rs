//! The seeded values that a run is given.

use crate::compute::backend::BackendError;
use crate::compute::plan::Plan;
use crate::compute::problem::{Operand, OperandKind};
use crate::compute::tensor::Noise;
use crate::measure::harness::LoadedPlan;

/// Weights are scaled so that a layer's output is about as large as its input.
pub fn noise(operand: &Operand, seed: u64) -> Noise {
    let (centre, amplitude) = match operand.kind {
        OperandKind::Activation(_) | OperandKind::Bias => (0.0, 1.0),
        OperandKind::Weight => (0.0, (3.0 * operand.dims[0] as f32 / operand.elements() as f32).sqrt()),
        OperandKind::Scale => (1.0, 0.5),
    };
    // FNV-1a of the name, so that no two tensors are alike.
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let key = operand.name.bytes().chain(seed.to_le_bytes()).fold(0xcbf2_9ce4_8422_2325, mix);
    Noise { key, centre, amplitude }
}

/// Fills the results with NaN, so that a value which the next execution does not write is found.
pub fn poison_results(loaded: &mut dyn LoadedPlan, plan: &Plan) -> Result<(), BackendError> {
    let mut results = plan.operands().filter(|(_, operand)| operand.is_result);
    results.try_for_each(|(id, _)| loaded.fill(id, Noise::POISON))
}

pub fn fill(loaded: &mut dyn LoadedPlan, plan: &Plan, seed: u64) -> Result<(), BackendError> {
    let mut given = plan.operands().filter(|(_, operand)| !operand.is_result);
    given.try_for_each(|(id, operand)| loaded.fill(id, noise(operand, seed)))
}
