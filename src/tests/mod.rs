//! Every algorithm of the registry against the reference, on each back end.

mod calibration;
mod cases;
mod choice_tests;
mod cpu_tests;
mod dense_tests;
mod diagnosis_tests;
mod diagram_tests;
mod gpu_tests;
mod grouped_tests;
mod layer_tests;
mod ledger_tests;
mod mutation;
mod nvrtc_tests;
mod shim;
mod shim_tests;
mod worked_tests;

use cases::Case;
pub use cases::patches;
pub use diagram_tests::influences;
pub use mutation::{draw_everything, mutated, seeded};

use crate::measure::harness::{Backend, CacheState};
use crate::measure::profile::expected::Expected;
use crate::measure::profile::{inputs, verify};

/// Executes a case, fails unless it is right, and returns its results' bits.
fn check(backend: &dyn Backend, (problem, selection): &Case) -> Vec<u32> {
    let plan = selection
        .plan(problem, backend.device())
        .unwrap_or_else(|why| panic!("{problem}, {selection}: {why}"));
    let outcome = backend.load(&plan).and_then(|mut loaded| {
        inputs::fill(loaded.as_mut(), &plan, 0)?;
        loaded.execute(0..plan.steps.len(), CacheState::Warm)?;
        let verdict = verify::verify(loaded.as_ref(), &plan, &Expected::compute(problem, 0)?)?;
        assert_eq!(verdict.fault, None, "{problem}, {selection}");
        let results = plan.operands().filter(|(_, operand)| operand.is_result);
        results.map(|(id, operand)| loaded.read(id, 0..operand.elements())).collect::<Result<Vec<_>, _>>()
    });
    let results = outcome.unwrap_or_else(|error| panic!("{problem}, {selection}: {error}"));
    results.concat().into_iter().map(f32::to_bits).collect()
}
