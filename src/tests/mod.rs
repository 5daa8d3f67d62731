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

use std::collections::HashSet;

use crate::cache::Cache;
use crate::compute::algorithms::Selection;
use crate::compute::device::{Device, DeviceChoice};
use crate::compute::plan::{Plan, Role};
use crate::compute::problem::Problem;
use crate::measure::harness::{self, Backend, CacheState};
use crate::measure::profile::expected::Expected;
use crate::measure::profile::{inputs, verify};

fn plan(problem: &Problem, selection: &str, device: &Device) -> Plan {
    selection.parse::<Selection>().unwrap().plan(problem, device).unwrap()
}

/// Fails unless every buffer is written before it is read, no input is written, and every result is.
fn check_data_flow(plan: &Plan, case: &str) {
    let is_given = |id| match &plan.buffer(id).role {
        Role::Operand(operand) => !operand.is_result,
        role => *role == Role::Zeros,
    };
    let mut written = HashSet::new();
    for step in &plan.steps {
        let is_ready = |id| is_given(id) || written.contains(&id);
        assert!(step.reads().all(|read| is_ready(read.buffer)), "{case}: {}", step.name);
        assert!(step.writes().all(|write| !is_given(write.buffer)), "{case}: {}", step.name);
        written.extend(step.writes().map(|write| write.buffer));
    }
    assert!(plan.operands().all(|(id, _)| is_given(id) || written.contains(&id)), "{case}");
}

/// The first GPU.
fn gpu() -> Box<dyn Backend> {
    harness::open(DeviceChoice::Cuda(0), None, &Cache::of_user()).unwrap().backend
}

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
