//! Findings and counters on a real GPU, for kernels with planted faults.

use super::gpu_tests::profiler;
use crate::compute::algorithms::{Algorithm, Registry, Selection};
use crate::compute::plan::{Action, Kernel, Launch, constants};
use crate::compute::problem::{Problem, names};
use crate::measure::analysis::findings;
use crate::measure::profile::{Profiler, Run, Settings, Status};

/// The constants of `planted.cu`, and its launch.
#[derive(Clone, Copy)]
struct Planted {
    lane_stride: usize,
    shared_trips: usize,
    bank_stride: usize,
    local_trips: usize,
    delays: usize,
    blocks: usize,
    threads: usize,
}

impl Planted {
    fn selection(self) -> Selection {
        let algorithm = Algorithm::new("planted", "", &["conv"], move |plan| {
            let constants = constants!(
                COUNT = plan.problem.input.elements(),
                LANE_STRIDE = self.lane_stride,
                SHARED_TRIPS = self.shared_trips,
                BANK_STRIDE = self.bank_stride,
                LOCAL_TRIPS = self.local_trips,
                DELAYS = self.delays,
            );
            let text = Some(include_str!("planted.cu").into());
            let kernel = Kernel { text, ..Kernel::new("planted.cu", "planted", constants) };
            let launch = Launch::new(kernel, self.blocks, self.threads, 4 * self.threads * self.bank_stride);
            let [input, weight, output] =
                [names::INPUT, "weight", names::OUTPUT].map(|name| plan.operand(name));
            let arguments = [plan.input(input), plan.input(weight), plan.output(output)];
            plan.step("output", arguments, plan.problem.flops(), Action::Launch(launch));
            Ok(())
        });
        let mut registry = Registry::built_in().clone();
        registry.add(algorithm).unwrap();
        registry.select("planted").unwrap()
    }
}

fn diagnosed(profiler: &mut Profiler, problem: &Problem, selection: &Selection) -> Run {
    let run = profiler.run(
        problem,
        selection,
        &Settings { diagnoses: true, sampling_budget_s: 0.05, ..Settings::default() },
    );
    assert_eq!(run.status, Status::Ok, "{problem}, {selection}");
    run
}

#[test]
#[ignore = "needs an NVIDIA GPU whose counters may be read"]
fn gpu_tests_a_planted_fault_is_the_first_finding_and_its_cure_gains_about_the_estimate() {
    let (mut profiler, problem) = (profiler(), "conv 1x1x4096x4096 out=1 k=1".parse().unwrap());
    let sms = profiler.device().gpu().unwrap().multiprocessors;
    let sound = Planted {
        lane_stride: 1,
        shared_trips: 0,
        bank_stride: 1,
        local_trips: 0,
        delays: 0,
        blocks: 96 * sms,
        threads: 256,
    };
    let (shared, slow) =
        (Planted { shared_trips: 4, ..sound }, Planted { delays: 400, blocks: sms, threads: 1024, ..sound });
    let mut faults = Vec::new();
    for (kind, faulty, mended) in [
        ("bank-conflicts", Planted { bank_stride: 16, ..shared }, shared),
        ("uncoalesced", Planted { lane_stride: 256, ..sound }, sound),
        ("spills", Planted { local_trips: 16, ..sound }, sound),
        ("idle-sms", Planted { blocks: sms / 4, ..slow }, slow),
        ("tail-wave", Planted { blocks: sms + 4, ..slow }, slow),
    ] {
        let [before, after] = [faulty, mended].map(|it| diagnosed(&mut profiler, &problem, &it.selection()));
        let [found, left] = [&before, &after].map(|run| findings::of(run, run.ceilings));
        let gain = before.time_us().unwrap() / after.time_us().unwrap();
        let first = found.first().filter(|finding| finding.evidence.kind() == kind);
        let is_close = first
            .and_then(|finding| finding.gain)
            .is_some_and(|estimate| (0.5..=2.0).contains(&(estimate / gain)));
        let [counters, counters_after] = [&before, &after].map(|run| run.verified().unwrap().metrics_of(0));
        let report =
            format!("{kind}: gained {gain:.2}; {found:?}, {counters:?}; then {left:?}, {counters_after:?}");
        println!("{report}");
        faults.extend(
            (!is_close || left.iter().any(|finding| finding.evidence.kind() == kind)).then_some(kind),
        );
    }
    assert!(faults.is_empty(), "{faults:?}");
}

#[test]
#[ignore = "needs an NVIDIA GPU whose counters may be read"]
fn gpu_tests_cold_traffic_is_never_below_what_must_be_moved() {
    let mut profiler = profiler();
    for (problem, algorithm) in [
        ("conv 128x96x24x24 out=256 k=5 dtype=f16 layout=nhwc", "im2win"),
        ("conv 4x64x32x32 out=64 k=3 pad=1 groups=64", "direct"),
        ("wtconv 64x96x56x56 levels=5 pass=train", "wt-onepass"),
    ] {
        let run = diagnosed(&mut profiler, &problem.parse().unwrap(), &algorithm.parse().unwrap());
        let (figures, counted) = (run.figures.as_ref().unwrap(), run.counted().unwrap());
        println!(
            "{problem}: {counted:?} of {}, {:?}",
            figures.minimum_bytes,
            run.verified().unwrap().diagnosis
        );
        assert!((figures.minimum_bytes..2 * figures.traffic_bytes()).contains(&counted.dram()), "{problem}");
    }
}
