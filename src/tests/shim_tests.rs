use rayon::prelude::*;

use super::cases::{self, Case};
use super::check;
use super::shim::Shim;
use crate::device::{DeviceKind, examples};

/// With few multiprocessors, even a small problem's blocks take several steps each.
fn check_all(cases: Vec<Case>) {
    cases.par_iter().enumerate().for_each(|(index, case)| {
        let mut device = examples::gpus()[index % 4].clone();
        if let (DeviceKind::Cuda(gpu), true) = (&mut device.kind, index % 5 != 0) {
            gpu.multiprocessors = 1 + index % 2;
        }
        check(&Shim(device), case);
    });
}

#[test]
#[ignore = "needs g++"]
fn corner_cases_match_the_reference() {
    check_all(cases::corners());
}

#[test]
#[ignore = "needs g++"]
fn every_option_value_matches_the_reference() {
    check_all(cases::option_values());
}

#[test]
#[ignore = "needs g++"]
fn seeded_cases_match_the_reference() {
    check_all(cases::seeded(100));
}
