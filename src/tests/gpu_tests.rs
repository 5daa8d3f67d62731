use super::cases::{self, Case};
use super::check;
use crate::algorithms::Selection;
use crate::backend;
use crate::cache::Cache;
use crate::device::DeviceChoice;

fn check_all(cases: &[Case]) -> Vec<Vec<u32>> {
    let backend = backend::open(DeviceChoice::Cuda(0), None, &Cache::of_user()).unwrap().backend;
    let plans: Vec<_> =
        cases.iter().map(|(problem, selection)| selection.plan(problem, backend.device()).unwrap()).collect();
    backend.prepare(&plans.iter().collect::<Vec<_>>());
    cases.iter().map(|case| check(backend.as_ref(), case)).collect()
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn corner_cases_match_the_reference() {
    check_all(&cases::corners());
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn options_and_seeded_cases_match_the_reference() {
    check_all(
        &[cases::option_values(), cases::seeded(100), cases::seeded_dense(250), cases::seeded_phases(100)]
            .concat(),
    );
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gradients_are_the_same_on_every_run() {
    let case =
        ("wtconv 48x24x56x56 levels=4 pass=train".parse().unwrap(), Selection::with_defaults("wt-onepass"));
    let results = check_all(&vec![case; 4]);
    assert!(results.iter().all(|bits| *bits == results[0]));
}
