use std::ops::Range;

use super::*;
use crate::compute::device::examples;
use crate::compute::plan::{Action, BufferId, Step};
use crate::compute::tensor::{Noise, ValuesMut};
use crate::measure::analysis::fastest;
use crate::measure::harness::cpu::CpuBackend;
use crate::measure::harness::{CacheState, Inspection, LoadedPlan};

/// The verification of a right plan whose output is then tampered with.
fn verified_after(problem: &str, tamper: fn(&mut [f32])) -> verify::Verification {
    let (problem, backend): (Problem, _) = (problem.parse().unwrap(), CpuBackend::new());
    let algorithm = if problem.operator.name() == "wtconv" { "wt-onepass" } else { "im2win:windows=shared" };
    let mut plan = algorithm.parse::<Selection>().unwrap().plan(&problem, backend.device()).unwrap();
    let action = Action::host(move |_, mut writes| {
        let ValuesMut::F32(output) = writes.remove(0) else { unreachable!() };
        tamper(output);
    });
    plan.steps.push(Step { action, ..plan.steps[0].clone() });
    let mut loaded = backend.load(&plan).unwrap();
    inputs::fill(loaded.as_mut(), &plan, 7).unwrap();
    loaded.execute(0..2, CacheState::Warm).unwrap();
    verify::verify(loaded.as_ref(), &plan, &Expected::compute(&problem, 7).unwrap()).unwrap()
}

#[test]
fn verification_finds_what_is_wrong_in_a_sampled_problem() {
    let problem = "wtconv 16x64x48x48 levels=2";
    let checked = Expected::compute(&problem.parse().unwrap(), 7).unwrap().values["output"].len();
    assert!(checked < 16 * 64 * 48 * 48 / 2);

    assert!(verified_after(problem, |_| ()).fault.is_none());
    let last_pixel = verified_after(problem, |output| *output.last_mut().unwrap() += 0.1);
    assert!(last_pixel.fault.unwrap().starts_with("output has an error"));
    let slightly_large =
        verified_after(problem, |output| output.iter_mut().for_each(|value| *value *= 1.0001));
    assert!(slightly_large.fault.is_some() && (slightly_large.error.unwrap() - 1e-4).abs() < 1e-6);
    let unwritten = verified_after(problem, |output| output[1_000_003] = f32::NAN);
    assert!(unwritten.error.is_none() && unwritten.fault.unwrap().starts_with("1 of the 2359296 values"));
}

#[test]
fn verification_by_single_values_finds_a_wrong_corner_or_edge() {
    let problem = "conv 3x64x48x48 out=64 k=3 pad=1";
    let checked = Expected::compute(&problem.parse().unwrap(), 7).unwrap().values["output"].len();
    assert!(checked < 3 * 64 * 48 * 48 / 20);

    assert!(verified_after(problem, |_| ()).largest_error.unwrap() < 1e-5);
    let corner = verified_after(problem, |output| *output.last_mut().unwrap() += 0.1);
    assert!(corner.fault.is_some() && (corner.largest_error.unwrap() - 0.1).abs() < 1e-4);
    let edge = verified_after(problem, |output| {
        output[64 * 48 * 48..].iter_mut().step_by(48).take(48).for_each(|value| *value = 0.0)
    });
    assert!(edge.fault.is_some());
}

#[test]
fn a_dropped_tap_in_2304_is_wrong_in_every_type() {
    let backend = CpuBackend::new();
    for dtype in ["f32", "tf32", "f16", "bf16"] {
        let problem = format!("conv 1x256x4x4 out=64 k=3 dtype={dtype}").parse::<Problem>().unwrap();
        let expected = Expected::compute(&problem, 0).unwrap();
        // In bf16, F(4×4)'s own rounding is larger than this fault. It is marked as less accurate instead.
        let algorithms = ["direct", "im2col", "winograd-f2", "winograd-f4"];
        for algorithm in &algorithms[..if dtype == "bf16" { 3 } else { 4 }] {
            let plan = Selection::with_defaults(algorithm).plan(&problem, backend.device()).unwrap();
            let mut loaded = backend.load(&plan).unwrap();
            let fault = |loaded: &mut dyn LoadedPlan| {
                loaded.execute(0..plan.steps.len(), CacheState::Warm).unwrap();
                verify::verify(loaded, &plan, &expected).unwrap().fault
            };
            inputs::fill(loaded.as_mut(), &plan, 0).unwrap();
            assert_eq!(fault(loaded.as_mut()), None, "{algorithm} in {dtype}");

            let (id, _) = plan.operands().find(|(_, operand)| operand.name == "weight").unwrap();
            let mut weights = loaded.read(id, 0..64 * 2304).unwrap();
            weights.chunks_mut(2304).for_each(|filter| filter[2303] = 0.0);
            loaded.write(id, &weights).unwrap();
            assert!(fault(loaded.as_mut()).is_some(), "{algorithm} in {dtype}");
        }
    }
}

fn quick() -> Settings {
    Settings { cache: CacheState::Warm, sampling_budget_s: 1e-3, ..Settings::default() }
}

/// With made-up ceilings, since measuring them is slow in an unoptimised build.
fn profiler_on(backend: impl Backend + 'static) -> Profiler {
    let ceilings = Ceilings {
        dram_bytes_per_s: 1e9,
        cache_bytes_per_s: 1e10,
        f32_flops_per_s: 1e10,
        tensor_flops_per_s: None,
        launch_us: 1.0,
    };
    Profiler { ceilings: Some(ceilings), ..Profiler::new(Box::new(backend), Cache::default()) }
}

#[test]
fn a_run_that_is_right_for_its_algorithm_but_not_for_its_type_wins_nothing() {
    let mut profiler = profiler_on(CpuBackend::new());
    let mut runs_in = |dtype: &str| {
        let selections = ["winograd-f4:variant=separate", "direct"].map(|text| text.parse().unwrap()).into();
        let problem = format!("conv 1x16x12x12 out=8 k=3 pad=1 dtype={dtype}").parse().unwrap();
        let mut runs = profiler.run_all(&Job { problem, selections, settings: quick() });
        assert!(runs.iter().all(|run| run.status == Status::Ok));
        runs[0].measurement.as_mut().unwrap().samples_us.fill(1e-3);
        (runs[0].is_less_accurate(), fastest(&runs).unwrap().selection.algorithm.clone())
    };
    assert_eq!(runs_in("f32"), (false, "winograd-f4".into()));
    assert_eq!([runs_in("f16"), runs_in("bf16")], [(true, "direct".into()), (true, "direct".into())]);
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    /// From the third execution on, it does nothing.
    StopsWriting,
    /// From the third execution on, it writes past its output.
    Overruns,
    /// Every second execution is a little off.
    Flickers,
}

/// The CPU, with a fault that the first execution does not show.
struct Faulty(CpuBackend, Fault);

struct FaultyPlan<'a> {
    loaded: Box<dyn LoadedPlan + 'a>,
    output: BufferId,
    fault: Fault,
    executions: usize,
}

impl Backend for Faulty {
    fn device(&self) -> &Device {
        self.0.device()
    }

    fn free_bytes(&self) -> Result<u64, BackendError> {
        self.0.free_bytes()
    }

    fn load<'a>(&'a self, plan: &'a Plan) -> Result<Box<dyn LoadedPlan + 'a>, BackendError> {
        let (output, _) = plan.operands().find(|(_, operand)| operand.is_result).unwrap();
        Ok(Box::new(FaultyPlan { loaded: self.0.load(plan)?, output, fault: self.1, executions: 0 }))
    }
}

impl LoadedPlan for FaultyPlan<'_> {
    fn fill(&mut self, buffer: BufferId, noise: Noise) -> Result<(), BackendError> {
        self.loaded.fill(buffer, noise)
    }

    fn write(&mut self, buffer: BufferId, values: &[f32]) -> Result<(), BackendError> {
        self.loaded.write(buffer, values)
    }

    fn read(&self, buffer: BufferId, range: Range<usize>) -> Result<Vec<f32>, BackendError> {
        self.loaded.read(buffer, range)
    }

    fn execute(&mut self, steps: Range<usize>, cache: CacheState) -> Result<f64, BackendError> {
        self.executions += 1;
        if self.fault != Fault::StopsWriting || self.executions < 3 {
            self.loaded.execute(steps, cache)?;
        }
        if self.fault == Fault::Flickers && self.executions.is_multiple_of(2) {
            self.loaded.fill(self.output, Noise { key: 0, centre: 0.0, amplitude: 1.0 })?;
        }
        Ok(1.0)
    }

    fn overrun_buffer(&self) -> Result<Option<String>, BackendError> {
        Ok((self.fault == Fault::Overruns && self.executions >= 3).then(|| "output".into()))
    }

    fn allocated_bytes(&self) -> u64 {
        0
    }
}

#[test]
fn a_fault_that_the_first_execution_does_not_show_is_found() {
    for (fault, cause) in [
        (Fault::StopsWriting, "64 of the 64 values of output are unwritten"),
        (Fault::Overruns, "wrote outside output"),
        (Fault::Flickers, "output has an error"),
    ] {
        let (problem, selection) =
            ("wtconv 1x1x8x8".parse().unwrap(), Selection::with_defaults("wt-onepass"));
        let run = profiler_on(Faulty(CpuBackend::new(), fault)).run(&problem, &selection, &quick());
        let Status::Wrong(reason) = &run.status else { panic!("{cause}: {:?}", run.status) };
        assert!(reason.starts_with(&format!("after repeated executions, {cause}")), "{reason}");
    }
}

/// Plans as a GPU, and takes as long as its first kernel's blocks are large, times a slowness.
#[derive(Clone)]
struct FewerThreadsAreFaster {
    device: Device,
    slowness: f64,
    /// What it gives as the compared values of its output. Any further ones are zero.
    answers: Vec<f32>,
    kernels_hash: &'static str,
}

impl FewerThreadsAreFaster {
    fn h100() -> Self {
        Self { device: examples::h100(), slowness: 1.0, answers: Vec::new(), kernels_hash: "first" }
    }
}

impl Backend for FewerThreadsAreFaster {
    fn device(&self) -> &Device {
        &self.device
    }

    fn free_bytes(&self) -> Result<u64, BackendError> {
        Ok(u64::MAX)
    }

    fn load<'a>(&'a self, plan: &'a Plan) -> Result<Box<dyn LoadedPlan + 'a>, BackendError> {
        Ok(Box::new(Timed(Box::new(|| threads(plan) as f64 * self.slowness), &self.answers)))
    }

    fn sources_hash(&self) -> Option<String> {
        Some(self.kernels_hash.into())
    }
}

fn threads(plan: &Plan) -> usize {
    plan.launches().next().unwrap().threads
}

/// Executes nothing. It gives a time, and the values to compare.
struct Timed<'a>(Box<dyn Fn() -> f64 + 'a>, &'a [f32]);

impl LoadedPlan for Timed<'_> {
    fn fill(&mut self, _: BufferId, _: Noise) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&mut self, _: BufferId, _: &[f32]) -> Result<(), BackendError> {
        Ok(())
    }

    fn read(&self, _: BufferId, range: Range<usize>) -> Result<Vec<f32>, BackendError> {
        Ok(vec![0.0; range.len()])
    }

    fn inspect(&self, _: BufferId, _: usize, positions: &[usize]) -> Result<Inspection, BackendError> {
        let mut picked = self.1.to_vec();
        picked.resize(positions.len(), 0.0);
        Ok(Inspection { picked, ..Inspection::default() })
    }

    fn execute(&mut self, _: Range<usize>, _: CacheState) -> Result<f64, BackendError> {
        Ok(self.0())
    }

    fn overrun_buffer(&self) -> Result<Option<String>, BackendError> {
        Ok(None)
    }

    fn allocated_bytes(&self) -> u64 {
        0
    }
}

#[test]
fn remembered_ceilings_are_corrected_by_any_later_measurement_that_is_better() {
    let folder = tempfile::tempdir().unwrap();
    let launch_us = |slowness| {
        let backend = Box::new(FewerThreadsAreFaster { slowness, ..FewerThreadsAreFaster::h100() });
        Profiler::new(backend, Cache { folder: Some(folder.path().into()) }).ceilings().unwrap().launch_us
            / 256.0
    };
    assert_eq!([5.0, 5.0, 6.0, 5.0, 2.0, 3.0].map(launch_us), [5.0, 5.0, 5.0, 5.0, 2.0, 2.0]);
}

#[test]
fn the_tuner_keeps_set_options_and_remembers_a_verified_winner_for_the_same_kernels() {
    let (folder, problem) = (tempfile::tempdir().unwrap(), "wtconv 8x64x128x128".parse().unwrap());
    let run = |backend: &FewerThreadsAreFaster, tuning_budget_s| {
        let cache = Cache { folder: Some(folder.path().into()) };
        let (selection, settings) =
            ("wt-onepass:rows=4".parse().unwrap(), Settings { tuning_budget_s, ..quick() });
        Profiler::new(Box::new(backend.clone()), cache).run(&problem, &selection, &settings)
    };
    let wrong = FewerThreadsAreFaster::h100();
    let expected = Expected::compute(&problem, quick().seed).unwrap();
    let answers = expected.values["output"].iter().map(|&(_, exact)| exact as f32).collect();
    let right = FewerThreadsAreFaster { answers, ..wrong.clone() };
    let default = run(&right, None);

    let rejected = run(&wrong, Some(600.0));
    assert!(rejected.has_failed() && rejected.selection != default.selection);
    assert_eq!(run(&right, None).selection, default.selection);

    let tuned = run(&right, Some(600.0));
    assert_eq!((&tuned.status, &tuned.selection), (&Status::Ok, &rejected.selection));
    assert_eq!(tuned.asked(), default.selection);
    assert!(tuned.time_us() < default.time_us());
    assert_eq!(run(&right, None).selection, tuned.selection);

    let edited = FewerThreadsAreFaster { kernels_hash: "second", ..right.clone() };
    let other_card = FewerThreadsAreFaster { device: examples::gpus()[1].clone(), ..right };
    assert!([edited, other_card].iter().all(|backend| run(backend, None).selection == default.selection));
}

#[test]
fn the_tuner_searches_a_users_constants_and_remembers_no_winner_with_a_kept_result() {
    let (folder, problem) = (tempfile::tempdir().unwrap(), "conv 1x1x8x8 out=1 k=1".parse().unwrap());
    let path = folder.path().join("mine.cu");
    let text = "#pragma convscope takes conv
#pragma convscope tune THREADS = 256, 64, 128
#pragma convscope launch copy<<<1, THREADS>>>(input, weight, output)
__global__ void copy(const float* x, const float* w, float* y) {}";
    let expected = Expected::compute(&problem, quick().seed).unwrap();
    let answers = expected.values["output"].iter().map(|&(_, exact)| exact as f32).collect();
    let backend = FewerThreadsAreFaster { answers, ..FewerThreadsAreFaster::h100() };
    std::fs::write(&path, text).unwrap();
    let run = |tuning_budget_s| {
        let (cache, selection) =
            (Cache { folder: Some(folder.path().into()) }, Selection::of_file(&path).unwrap());
        let settings = Settings { tuning_budget_s, ..quick() };
        Profiler::new(Box::new(backend.clone()), cache).run(&problem, &selection, &settings)
    };
    // The back end gives the same answers whatever the inputs, which only a user's file is checked for.
    let tuned = run(Some(600.0));
    assert_eq!(tuned.selection.to_string(), "mine.cu:THREADS=64");
    assert!(matches!(tuned.status, Status::Wrong(_)));
    assert_eq!(run(None).selection.to_string(), "mine.cu");
}

#[test]
#[ignore = "needs Python with PyTorch"]
fn python_tests_a_process_is_used_again_with_the_same_settings_until_a_neighbour_is_edited() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let text = "import torch, neighbour
torch.backends.cudnn.benchmark = False
print(end='x', file=open(neighbour.__file__ + '.imports', 'a'), flush=True)
def build(problem):
    assert torch.backends.cudnn.benchmark
    return lambda input, weight: neighbour.SCALE * input * weight";
    write("mine.py", text);
    write("neighbour.py", "SCALE = 1");
    let (problem, mut profiler) = ("conv 1x1x8x8 out=1 k=1".parse().unwrap(), profiler_on(CpuBackend::new()));
    let mut run = || {
        let run =
            profiler.run(&problem, &Selection::of_file(&folder.path().join("mine.py")).unwrap(), &quick());
        (run.status.name(), std::fs::read(folder.path().join("neighbour.py.imports")).unwrap().len())
    };
    assert_eq!([run(), run()], [("ok", 1); 2]);
    write("neighbour.py", "SCALE = 1.5");
    assert_eq!(run(), ("wrong", 2));
}

#[test]
fn gradients_that_cancel_by_chance_are_not_called_wrong() {
    let mut profiler = profiler_on(CpuBackend::new());
    let mut run = |problem: &str, seed| {
        let settings = Settings { seed, ..quick() };
        profiler.run(&problem.parse().unwrap(), &Selection::with_defaults("wt-reference"), &settings)
    };
    for seed in 0..40 {
        assert_eq!(run("wtconv 1x1x14x14 levels=5 dtype=bf16 pass=wgrad", seed).status, Status::Ok);
    }
    let few_taps = "wtconv 1x5x32x14 k=7 levels=6 bias=false dtype=f16 layout=nhwc pass=train";
    assert_eq!(run(few_taps, 0).status, Status::Ok);
    assert!(run("wtconv 1x2x3x3 levels=6 wavelet=coif3 dtype=f16 pass=wgrad", 0).caveat().is_some());
    assert!(run("wtconv 1x2x30x30 dtype=f16", 0).caveat().is_none());
}

/// Plans as an H100 whose clock drifts and is sometimes throttled. Plans with 64 threads are slower by a factor.
struct Drifting(Device, f64, std::cell::Cell<usize>);

impl Backend for Drifting {
    fn device(&self) -> &Device {
        &self.0
    }

    fn free_bytes(&self) -> Result<u64, BackendError> {
        Ok(u64::MAX)
    }

    fn load<'a>(&'a self, plan: &'a Plan) -> Result<Box<dyn LoadedPlan + 'a>, BackendError> {
        let factor = if threads(plan) == 64 { self.1 } else { 1.0 };
        Ok(Box::new(Timed(
            Box::new(move || {
                let tick = self.2.replace(self.2.get() + 1);
                factor
                    * (100.0
                        + tick as f64 / 4.0
                        + f64::from(Noise { key: 1, centre: 0.0, amplitude: 2.0 }.at(tick)))
            }),
            &[],
        )))
    }

    fn clocks(&self) -> Option<crate::measure::harness::ClockReading> {
        let throttling = self.2.get().is_multiple_of(5).then_some("heat");
        Some(crate::measure::harness::ClockReading {
            multiprocessor_mhz: if throttling.is_some() { 900 } else { 1980 },
            memory_mhz: 2619,
            throttling,
        })
    }
}

#[test]
fn interleaved_rounds_tell_a_tenth_from_a_drift_and_throttled_samples_are_kept() {
    let runs = |slowness| {
        let selections =
            ["wt-onepass:threads=256", "wt-onepass:threads=64"].map(|text| text.parse().unwrap()).into();
        let job = Job {
            problem: "wtconv 8x64x128x128".parse().unwrap(),
            selections,
            settings: Settings { sampling_budget_s: 1e3, ..Settings::default() },
        };
        let runs = Profiler::new(Box::new(Drifting(examples::h100(), slowness, 0.into())), Cache::default())
            .run_all(&job);
        Vec::from_iter(runs.into_iter().map(|run| Run { status: Status::Ok, ..run }))
    };
    let outcome = |runs: &[Run]| statistics::Ratio::of(&runs[1], &runs[0]).unwrap().outcome().name();
    assert_eq!([outcome(&runs(1.0)), outcome(&runs(1.1))], ["same", "slower"]);
    let measurement = runs(1.0).remove(0).measurement.unwrap();
    assert_eq!(measurement.throttling_remark().unwrap(), "40 of 200 samples were throttled by heat");
    assert_eq!(measurement.clocks.unwrap().multiprocessor_mhz, [900, 1980]);
}

#[test]
fn the_map_shows_where_an_error_lies() {
    let map = verified_after("wtconv 1x1x4x32", |output| output[32 + 31] += 1.0).map.unwrap();
    assert_eq!(map.rows, ["0".repeat(16), "0".repeat(15) + "9", "0".repeat(16), "0".repeat(16)]);
    assert!((map.worst - 0.5_f64.sqrt()).abs() < 1e-5);
}
