//! What plans promise: their traffic and memory, the order of their reads and writes, and their constants.

use std::collections::HashSet;

use super::{cases, check_data_flow, plan};
use crate::compute::backend::cuda::Sources;
use crate::compute::device::{Device, examples};
use crate::compute::plan::{Constant, Constants, Launch};
use crate::compute::problem::{Pass, Problem, Suite};
use crate::compute::tensor::DType;
use crate::measure::harness::Backend;
use crate::measure::harness::cpu::CpuBackend;
use crate::measure::profile::Figures;

#[test]
fn every_step_reads_only_what_is_given_or_already_written() {
    for (problem, selection) in cases::corners() {
        for device in [examples::cpu(), examples::h100()] {
            check_data_flow(&selection.plan(&problem, &device).unwrap(), &format!("{problem}, {selection}"));
        }
    }
}

#[test]
fn every_constant_that_a_plan_supplies_is_explained_in_its_kernel() {
    fn check(constants: &Constants, words: &HashSet<&str>, file: &str) {
        for (name, value) in constants {
            assert!(words.contains(&**name), "no comment in {file} or its headers explains {name}");
            if let Constant::Struct(members) = value {
                check(members, words, file);
            }
        }
    }
    let special = cases::special_paths().into_iter().map(|(case, _)| case);
    for (problem, selection) in cases::corners().into_iter().chain(special) {
        for Launch { kernel, .. } in selection.plan(&problem, &examples::h100()).unwrap().launches() {
            let files = Sources::default().included_by(&kernel.source()).unwrap();
            let comments = files.values().flat_map(|text| text.lines()).filter(|line| line.starts_with("//"));
            let words = comments.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
            check(&kernel.constants, &words.collect(), &kernel.file);
        }
    }
}

/// In multiples of the input, with the parameters left out.
fn traffic(levels: usize, selection: &str, device: &Device) -> f64 {
    let problem: Problem = format!("wtconv 8x64x256x256 levels={levels}").parse().unwrap();
    let bytes =
        Figures::of(&plan(&problem, selection, device)).traffic_bytes() - 4 * problem.parameter_count();
    bytes as f64 / problem.input_bytes() as f64
}

#[test]
fn traffic_is_the_papers() {
    for device in [examples::cpu(), examples::h100()] {
        for levels in 1..=5 {
            let pyramid: f64 = (0..levels).map(|level| 0.25_f64.powi(level as i32)).sum();
            assert_eq!(traffic(levels, "wt-reference", &device), 7.0 + 10.75 * pyramid);
            assert_eq!(traffic(levels, "wt-fused", &device), 3.0 + 4.0 * pyramid);
            assert!((2.0..=3.25).contains(&traffic(levels, "wt-onepass", &device)));
        }
    }
}

#[test]
fn each_reformulation_saves_its_own_round_trips() {
    let off = |switch: &str| traffic(1, &format!("wt-fused:{switch}=off"), &examples::h100());
    assert_eq!(["analysis", "synthesis", "scales"].map(off), [7.0 + 2.0, 7.0 + 4.75, 7.0 + 4.0]);
}

#[test]
fn with_no_reformulation_the_plan_is_the_references() {
    let problem = "wtconv 2x3x20x20 levels=3 pass=train".parse().unwrap();
    let [unfused, reference] = ["wt-fused:analysis=off,synthesis=off,scales=off", "wt-reference"]
        .map(|selection| plan(&problem, selection, &examples::h100()));
    assert!(unfused.launches().eq(reference.launches()));
}

#[test]
fn a_one_pass_training_step_keeps_almost_nothing() {
    for layer in Suite::find("wtconv".as_ref()).unwrap().layers {
        for dtype in [DType::F32, DType::F16] {
            let problem = Problem { dtype, pass: Pass::Train, ..layer.problem };
            let parameters = 2 * problem.parameter_count() * dtype.bytes() as u64;
            let peak = |name| {
                (plan(&problem, name, &examples::h100()).peak_bytes() - parameters) as f64
                    / problem.input_bytes() as f64
            };
            assert!(peak("wt-onepass") <= 4.5 && peak("wt-reference") >= 8.0, "{problem}");
        }
    }
}

#[test]
fn peak_memory_is_what_the_back_end_allocates() {
    let backend = CpuBackend::new();
    for (problem, selection) in cases::corners() {
        let plan = selection.plan(&problem, backend.device()).unwrap();
        let alignment = backend.load(&plan).unwrap().allocated_bytes() - plan.peak_bytes();
        assert!(alignment <= 2 * plan.operands().count() as u64, "{problem}, {selection}");
    }
}
