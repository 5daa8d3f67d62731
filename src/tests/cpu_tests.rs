use super::{cases, check};
use crate::compute::algorithms::Selection;
use crate::measure::harness::cpu::CpuBackend;

#[test]
fn corner_cases_match_the_reference() {
    let backend = CpuBackend::new();
    [cases::corners(), cases::option_values(), cases::remainders(), cases::transforms(), cases::patches()]
        .concat()
        .iter()
        .for_each(|case| drop(check(&backend, case)));
}

#[test]
fn seeded_cases_match_the_reference() {
    let backend = CpuBackend::new();
    [cases::seeded(300), cases::seeded_dense(300), cases::seeded_phases(300)]
        .concat()
        .iter()
        .for_each(|case| drop(check(&backend, case)));
}

#[test]
fn gradients_do_not_depend_on_the_number_of_threads() {
    let case =
        ("wtconv 9x3x20x20 levels=3 pass=train".parse().unwrap(), Selection::with_defaults("wt-onepass"));
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| check(&CpuBackend::new(), &case))
    };
    assert!(on(1) == on(5));
}
