use rayon::prelude::*;

use super::cases::{self, Case};
use super::check;
use super::shim::{LONG_FLOPS, Shim};
use crate::compute::algorithms;
use crate::compute::device::{Device, DeviceKind, examples};
use crate::compute::plan::{Action, Kernel, Launch, Options, PlanBuilder, constants};
use crate::compute::tensor::DType;
use crate::measure::harness::{Backend, CacheState};

/// Each case on the next card that can do it. With few SMs, even a small problem's blocks take several
/// work tiles or iterations each.
fn check_all(cases: Vec<Case>, cards: &[Device]) {
    cases.par_iter().enumerate().with_max_len(1).for_each(|(index, case @ (problem, selection))| {
        let mut in_turn = cards.iter().cycle().skip(index % cards.len()).take(cards.len());
        let mut device = in_turn.find(|card| selection.plan(problem, card).is_ok()).unwrap().clone();
        if let (DeviceKind::Cuda(gpu), true) = (&mut device.kind, index % 5 != 0) {
            gpu.multiprocessors = 1 + index % 2;
        }
        check(&Shim(device), case);
    });
}

/// What a kernel that should reverse 64 numbers writes, or how it fails, after one edit to its source.
fn reversed_with(flops: u64, from: &str, to: &str) -> Result<Vec<f32>, String> {
    const SOURCE: &str = "struct Arguments { float* target; };
        KERNEL reverse(Arguments arguments) {
            float* const tile = shared_memory<float>();
            float own[2] = {};
            own[threadIdx.x % 2] = threadIdx.x;
            tile[threadIdx.x] = own[0] + own[1];
            __syncthreads();
            arguments.target[threadIdx.x] = tile[63 - threadIdx.x];
        }\n";
    let (problem, shim, options) =
        ("dwt 1x1x2x2".parse().unwrap(), Shim(examples::h100()), Options::default());
    let mut plan = PlanBuilder::new(&problem, &shim.0, &options, None);
    let target = plan.workspace("target", DType::F32, 64);
    let text = Some(SOURCE.replace(from, to).into());
    let kernel = Kernel { text, ..Kernel::new("planted.cu", "reverse", constants!(Value = DType::F32)) };
    plan.step("reverse", [plan.output(target)], flops, Action::Launch(Launch::new(kernel, 1, 64, 256)));
    let plan = plan.finish();
    let mut loaded = shim.load(&plan).unwrap();
    loaded
        .execute(0..1, CacheState::Warm)
        .and_then(|_| loaded.read(target, 0..64))
        .map_err(|error| error.to_string())
}

#[test]
#[ignore = "needs g++"]
fn planted_faults_are_caught_in_short_and_long_programs() {
    [0, LONG_FLOPS].into_par_iter().for_each(|flops| {
        assert_eq!(reversed_with(flops, "", ""), Ok(Vec::from_iter((0..64_u8).rev().map(f32::from))));
        assert!(reversed_with(flops, "__syncthreads();", "").unwrap()[0].is_nan());
        let faults = [
            ("target[threadIdx.x]", "target[threadIdx.x + 1]", "heap-buffer-overflow"),
            ("63 -", "64 -", "heap-buffer-overflow"),
            ("% 2", "% 3", "planted.cu:5"),
            (
                "tile[63 - threadIdx.x]",
                "((Vector<float, 2>*)(tile + threadIdx.x % 2))->at[0]",
                "planted.cu:8",
            ),
            ("__syncthreads", "if (threadIdx.x) __syncthreads", "never reach"),
        ];
        for (from, to, expected) in faults {
            let message = reversed_with(flops, from, to).unwrap_err();
            assert!(message.contains(expected), "{to}: {message}");
        }
    });
}

#[test]
#[ignore = "needs g++"]
fn corner_cases_match_the_reference() {
    check_all(cases::corners(), &examples::gpus());
}

#[test]
#[ignore = "needs g++"]
fn every_option_value_matches_the_reference() {
    // The algorithms share their tiles, so one of them stands for all.
    let mut cases = cases::option_values();
    cases.retain(|(_, selection)| {
        let tuning = &algorithms::Registry::built_in().find("im2win").unwrap().tuning;
        selection.algorithm == "im2win" || tuning.iter().all(|spec| !selection.options.is_set(spec))
    });
    check_all(cases, &[examples::h100()]);
}

#[test]
#[ignore = "needs g++"]
fn seeded_cases_match_the_reference() {
    check_all(cases::seeded(60), &examples::gpus());
}

#[test]
#[ignore = "needs g++"]
fn seeded_dense_cases_match_the_reference() {
    let [t4, a100, h100, rtx] = examples::gpus();
    check_all(
        [cases::seeded_dense(60), cases::seeded_phases(30)].concat(),
        &[h100.clone(), t4, h100.clone(), a100, h100, rtx],
    );
}

#[test]
#[ignore = "needs g++"]
fn seeded_grouped_and_banded_cases_match_the_reference() {
    let [t4, a100, h100, rtx] = examples::gpus();
    check_all(
        [
            cases::seeded_grouped(60),
            cases::seeded_banded(30),
            cases::seeded_strips(20),
            cases::seeded_interleaved(16),
        ]
        .concat(),
        &[h100.clone(), t4, h100, a100, rtx],
    );
}

#[test]
#[ignore = "needs g++"]
fn every_remainder_of_a_tile_matches_the_reference() {
    check_all(cases::remainders(), &examples::gpus());
}

#[test]
#[ignore = "needs g++"]
fn a_box_of_phases_does_not_reach_into_their_next_outputs() {
    let problem = "conv 3x16x13x13 out=16 k=3 pad=7 dilation=7 layout=nhwc".parse().unwrap();
    let with_rows = |rows| (problem, format!("split-knit:tile-rows={rows}").parse().unwrap());
    check_all([16, 32, 64, 96].map(with_rows).to_vec(), &[examples::h100()]);
}

#[test]
#[ignore = "needs g++"]
fn special_paths_match_the_reference() {
    cases::special_paths().par_iter().with_max_len(1).for_each(|(case, _)| {
        check(&Shim(examples::h100()), case);
    });
}

#[test]
#[ignore = "needs g++"]
fn image_transforms_match_the_reference() {
    check_all(cases::transforms(), &examples::gpus());
}
