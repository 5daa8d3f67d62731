use super::*;
use crate::compute::backend::KernelReport;
use crate::compute::device::examples;
use crate::compute::plan::Unit;
use crate::measure::harness::Diagnosis;
use crate::measure::harness::Metrics;
use crate::measure::profile::{Figures, Measurement, Settings, Status, StepFigures};
use crate::measure::session::Session;

/// A byte and a FLOP take a microsecond each.
const CEILINGS: Ceilings = Ceilings {
    dram_bytes_per_s: 1e6,
    cache_bytes_per_s: 4e6,
    f32_flops_per_s: 1e6,
    tensor_flops_per_s: None,
    launch_us: 4.0,
};

/// One step of 1,000 µs on 132 SMs, which needs a tenth of that by either roof and has nothing wrong with it.
fn healthy() -> Run {
    let problem = "conv 1x1x5x10 out=1 k=1".parse().unwrap();
    let step = StepFigures {
        name: "output".into(),
        read_bytes: 50,
        written_bytes: 50,
        executed_flops: 100,
        unit: Unit::Scalar,
        live_bytes: None,
    };
    let kernel = KernelReport {
        entry: "kernel".into(),
        blocks: 1056,
        threads: 256,
        shared_bytes: 0,
        registers: 64,
        local_bytes: 0,
        blocks_per_multiprocessor: 4,
    };
    Run {
        figures: Some(Figures {
            has_uncounted_memory: false,
            minimum_bytes: 100,
            workspace_bytes: 0,
            peak_bytes: 0,
            zero_share: None,
            steps: vec![step],
        }),
        measurement: Some(Measurement {
            samples_us: vec![1004.0],
            step_times_us: vec![1004.0],
            kernels: vec![kernel],
            ..Measurement::default()
        }),
        ..Run::unmeasured(
            &problem,
            &"direct".parse().unwrap(),
            &examples::h100(),
            &Settings::default(),
            Status::Ok,
        )
    }
}

fn findings_with(
    metrics: &[(&str, f32)],
    change: impl Fn(&mut KernelReport, &mut StepFigures),
) -> Vec<Finding> {
    let mut run = healthy();
    let (measurement, figures) = (run.measurement.as_mut().unwrap(), run.figures.as_mut().unwrap());
    change(&mut measurement.kernels[0], &mut figures.steps[0]);
    let metrics = Metrics(metrics.iter().map(|&(name, value)| (name.to_owned(), value)).collect());
    measurement.diagnosis =
        (!metrics.0.is_empty()).then(|| Diagnosis { metrics: vec![metrics], ..Diagnosis::default() });
    of(&run, Some(CEILINGS))
}

/// Each finding's kind, with its gain to one decimal.
fn summary(findings: Vec<Finding>) -> String {
    let words = findings.iter().map(|it| {
        it.gain.map_or(it.evidence.kind().into(), |gain| format!("{} {gain:.1}", it.evidence.kind()))
    });
    Vec::from_iter(words).join(", ")
}

#[test]
fn each_fault_of_a_plan_is_found_with_its_gain() {
    let found = |change: fn(&mut KernelReport, &mut StepFigures)| summary(findings_with(&[], change));
    assert_eq!(found(|_, _| ()), "");
    assert_eq!(found(|kernel, _| kernel.blocks = 33), "idle-sms 4.0");
    assert_eq!(
        found(|kernel, _| (kernel.blocks, kernel.blocks_per_multiprocessor, kernel.threads) = (133, 1, 512)),
        "tail-wave 2.0"
    );
    assert_eq!(found(|kernel, _| kernel.local_bytes = 64), "spills");
    assert_eq!(found(|_, step| step.read_bytes = 350), "extra-traffic 4.0");
    assert_eq!(found(|_, step| step.executed_flops = 200), "wasted-work 2.0");
    assert_eq!(
        found(|kernel, step| (kernel.blocks, step.executed_flops) = (99, 200)),
        "wasted-work 2.0, idle-sms 1.3"
    );
    // No cure takes a step below its roof.
    assert_eq!(found(|kernel, _| kernel.blocks = 1), "idle-sms 9.7");
}

#[test]
fn what_limits_occupancy_is_named() {
    let limiter = |change: fn(&mut KernelReport)| {
        let findings = findings_with(&[], |kernel, _| {
            kernel.blocks_per_multiprocessor = 1;
            change(kernel);
        });
        let [Finding { evidence: Evidence::LowOccupancy { limiter, .. }, .. }] = findings[..] else {
            panic!("{findings:?}")
        };
        limiter
    };
    assert_eq!(limiter(|kernel| kernel.shared_bytes = 150_000), Limiter::SharedBytes(150_000));
    assert_eq!(limiter(|kernel| kernel.registers = 200), Limiter::Registers(200));
}

#[test]
fn each_fault_in_the_counters_is_found_with_its_gain() {
    let found = |metrics: &[(&str, f32)]| summary(findings_with(metrics, |_, _| ()));
    assert_eq!(
        found(&[("l1", 1.0), ("shared_wavefronts", 800.0), ("bank_conflicts", 600.0)]),
        "bank-conflicts 4.0"
    );
    assert_eq!(found(&[("l1", 1.0), ("shared_wavefronts", 800.0), ("bank_conflicts", 40.0)]), "");
    assert_eq!(
        found(&[("l2", 0.9), ("global_requests", 10.0), ("global_sectors", 320.0)]),
        "uncoalesced 4.6"
    );
    assert_eq!(found(&[("l2", 0.9), ("global_requests", 10.0), ("global_sectors", 160.0)]), "l2-bound");
    assert_eq!(found(&[("issue", 0.3), ("stall_barrier", 0.6), ("stall_wait", 0.1)]), "stall");
}

#[test]
fn spills_that_fill_l2_are_named_and_not_the_roof() {
    let counted = [("l2", 0.9), ("local_sectors", 900.0), ("global_sectors", 100.0)];
    assert_eq!(summary(findings_with(&counted, |kernel, _| kernel.local_bytes = 16)), "spills 5.2");
}

#[test]
fn a_kernel_at_its_roof_is_told_so_and_is_not_blamed_for_its_occupancy() {
    let starved = |kernel: &mut KernelReport, _: &mut StepFigures| {
        (kernel.blocks_per_multiprocessor, kernel.registers) = (1, 200)
    };
    let stalled = [("issue", 0.2), ("stall_gmma", 0.7)];
    assert_eq!(summary(findings_with(&stalled, starved)), "low-occupancy 1.7");
    assert_eq!(
        summary(findings_with(&[&stalled[..], &[("pipe_tensor", 0.9)]].concat(), starved)),
        "compute-bound"
    );
}

fn recorded(problem: &str, algorithm: &str) -> Run {
    let is_it = |run: &Run| run.problem.to_string() == problem && run.asked().to_string() == algorithm;
    Session::recorded().runs.into_iter().find(is_it).unwrap()
}

#[test]
fn a_recorded_run_shows_its_idle_sms() {
    let run = recorded("conv 8x2048x33x33 out=256 k=3 pad=12 dilation=12 dtype=f16", "split-knit");
    let first = of(&run, run.ceilings).remove(0);
    assert_eq!(first.evidence, Evidence::IdleSms { blocks: 81, multiprocessors: 132 });
    assert!((1.5..1.7).contains(&first.gain.unwrap()) && !first.is_measured, "{first:?}");
}

#[test]
fn a_remedy_lessens_its_cause() {
    let run = recorded("conv 128x96x24x24 out=256 k=5 dtype=f16 layout=nhwc", "im2col");
    let findings = of(&run, run.ceilings);
    assert_eq!(findings[0].evidence.kind(), "extra-traffic");
    let remedy = Remedy::for_each(&run, &findings).remove(0).unwrap();
    let traffic = Figures::of(&remedy.selection.plan(&remedy.problem, &run.device).unwrap()).traffic_bytes();
    let (before, least) = (run.figures.unwrap().traffic_bytes(), run.problem.least_traffic_bytes());
    assert!(before > 5 * least && traffic < least * 11 / 10, "{before} to {traffic}, of {least}");
}

#[test]
fn every_recorded_run_has_few_findings_in_order_of_gain() {
    let (runs, mut count) = (Session::recorded().runs, 0);
    for run in &runs {
        let gains = Vec::from_iter(of(run, run.ceilings).iter().map(|it| it.gain.unwrap_or(1.0)));
        assert!(gains.len() <= MOST_FINDINGS && gains.is_sorted_by(|a, b| a >= b), "{}", run.problem);
        assert!(gains.iter().all(|gain| gain.is_finite() && *gain >= 1.0), "{}", run.problem);
        count += usize::from(!gains.is_empty());
    }
    assert!(2 * count > runs.len(), "{count} of {}", runs.len());
}
