//! One job from start to end. Each algorithm is tuned and verified, all are timed in interleaved rounds, and each
//! is verified again.

use std::hash::{BuildHasher, RandomState};

use serde::{Deserialize, Serialize};

use super::cross_check::cross_check;
use super::expected::{self, Expected};
use super::verify::{Verification, execute_and_verify, verify};
use super::{Counters, Figures, Job, Measurement, Profiler, Progress, Run, Status};
use super::{check_memory, inputs, quantile, timing, tolerance};
use crate::compute::backend::BackendError;
use crate::compute::plan::Plan;
use crate::measure::harness::{CacheState, LoadedPlan};

/// Plans that are loaded together take at most this fraction of the free memory, to leave room for a library's
/// workspace.
const MEMORY_DIVISOR: u64 = 3;
const NEW_VALUES: &str = "with new values at the same addresses, ";

/// News of a job. A number is an algorithm's position among the job's selections.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Update {
    /// What is being done to one algorithm, or else to several.
    Doing(Option<usize>, String),
    /// A verified run with its warm-up's times, to be shown until the final one arrives.
    Preliminary(Box<Run>),
    Final(usize, Box<Run>),
}

/// Returns [`BackendError::Cancelled`] to end the job.
pub type Listener<'a> = dyn FnMut(Update) -> Result<(), BackendError> + 'a;

/// An algorithm that is loaded and warm, and waits to be timed.
struct Candidate<'a> {
    number: usize,
    run: Run,
    plan: &'a Plan,
    loaded: Box<dyn LoadedPlan + 'a>,
}

/// The reference for the run's seed and, if a user's code is among the plans, that for another seed.
struct References {
    own: Expected,
    other: Option<Expected>,
}

impl Profiler {
    /// After an error, some runs may never become final. Unless it is a cancellation, the device cannot be trusted.
    pub fn measure(&mut self, job: &Job, tell: &mut Listener<'_>) -> Result<(), BackendError> {
        let (ceilings, mut planned) = (self.ceilings().ok(), Vec::new());
        for (number, selection) in job.selections.iter().enumerate() {
            let blank = Run::unmeasured(&job.problem, selection, self.device(), &job.settings, Status::Ok);
            let mut run = Run { ceilings, ..blank };
            match self.plan(job, &mut run, &mut |text| tell(Update::Doing(Some(number), text))) {
                Ok(plan) => planned.push((number, run, plan)),
                Err(error) => fail(number, run, error, tell)?,
            }
        }
        if planned.is_empty() {
            return Ok(());
        }
        // Plans with nothing to compile go first, so that a result shows soon.
        planned.sort_by_cached_key(|(.., plan)| !self.backend.is_prepared(plan));
        tell(Update::Doing(None, "computing the reference".into()))?;
        let last =
            self.expected.take().filter(|last| (last.problem, last.seed) == (job.problem, job.settings.seed));
        let references =
            last.map_or_else(|| Expected::compute(&job.problem, job.settings.seed), Ok).and_then(|own| {
                let has_untrusted = planned.iter().any(|(.., plan)| plan.is_untrusted);
                let other =
                    has_untrusted.then(|| Expected::compute(&job.problem, !job.settings.seed)).transpose()?;
                Ok(References { own, other })
            });
        let references = match references {
            Ok(references) => references,
            Err(error) => {
                return planned
                    .into_iter()
                    .try_for_each(|(number, run, _)| fail(number, run, error.clone(), tell));
            }
        };
        let outcome = self.load_and_time(job, &planned, &references, tell);
        self.expected = Some(references.own);
        outcome
    }

    fn plan(&self, job: &Job, run: &mut Run, progress: &mut Progress<'_>) -> Result<Plan, BackendError> {
        if !run.selection.may_run() {
            return Err(BackendError::Unsupported(
                "came with a session, and runs only when its file is opened".into(),
            ));
        }
        let winner = self.tuned(&job.problem, &run.selection, &job.settings, progress)?;
        let is_chosen = |name: &&String| !run.selection.options.0.contains_key(*name);
        run.tuned = winner.options.0.keys().filter(is_chosen).cloned().collect();
        run.selection = winner;
        let plan = run.selection.plan_within(&job.problem, self.device(), job.settings.workspace_limit);
        let plan = plan.map_err(|unsupported| BackendError::Unsupported(unsupported.0))?;
        run.figures = Some(Figures::of(&plan));
        check_memory(self.backend.as_ref(), &plan).map(|()| plan)
    }

    fn load_and_time(
        &self,
        job: &Job,
        planned: &[(usize, Run, Plan)],
        references: &References,
        tell: &mut Listener<'_>,
    ) -> Result<(), BackendError> {
        let (room, mut candidates) =
            (self.backend.free_bytes()? / MEMORY_DIVISOR, Vec::<Candidate<'_>>::new());
        for (index, (number, run, plan)) in planned.iter().enumerate() {
            // The first is compiled alone, so that it shows soon.
            if index == 1 {
                tell(Update::Doing(None, "preparing the others".into()))?;
                self.backend.prepare(&Vec::from_iter(planned[1..].iter().map(|(.., plan)| plan)));
            }
            let held: u64 = candidates.iter().map(|candidate| candidate.loaded.allocated_bytes()).sum();
            if held + plan.peak_bytes() > room {
                self.time_together(job, std::mem::take(&mut candidates), references, tell)?;
            }
            let doing = if self.device().gpu().is_some() { "compiling and verifying" } else { "verifying" };
            tell(Update::Doing(Some(*number), doing.into()))?;
            match self.load_and_verify(job, run.clone(), plan, references, &mut |text| {
                tell(Update::Doing(Some(*number), text))
            }) {
                Ok((run, _)) if plan.is_untrusted && run.has_failed() => {
                    tell(Update::Final(*number, Box::new(run)))?
                }
                Ok((run, loaded)) => {
                    // A user's code shows no time until it has passed the checks after the timing too.
                    if !plan.is_untrusted {
                        tell(Update::Preliminary(Box::new(run.clone())))?;
                    }
                    candidates.push(Candidate { number: *number, run, plan, loaded });
                }
                Err(error) => fail(*number, run.clone(), error, tell)?,
            }
        }
        self.time_together(job, candidates, references, tell)
    }

    fn load_and_verify<'a>(
        &'a self,
        job: &Job,
        mut run: Run,
        plan: &'a Plan,
        references: &References,
        progress: &mut Progress<'_>,
    ) -> Result<(Run, Box<dyn LoadedPlan + 'a>), BackendError> {
        let (mut loaded, steps) = (self.backend.load(plan)?, plan.steps.len());
        run.measurement = Some(Measurement::default());
        if let Some(other) = references.other.as_ref().filter(|_| plan.is_untrusted) {
            for (expected, when) in [(other, ""), (&references.own, NEW_VALUES)] {
                record(
                    &mut run,
                    execute_and_verify(loaded.as_mut(), plan, expected, job.settings.cache)?,
                    when,
                );
                if run.has_failed() {
                    return Ok((run, loaded));
                }
            }
            let (backend, seed) = (self.backend.as_ref(), run.seed);
            let fill = |loaded: &mut dyn LoadedPlan, plan: &Plan| inputs::fill(loaded, plan, seed);
            let values = expected::seeded(&job.problem, seed);
            // Only a user's file has a source hash. `torch` is as well tested as `cudnn`, so a sample is enough.
            if run.selection.source_hash().is_some()
                && let Some(wrong) =
                    cross_check(backend, &job.problem, (plan, loaded.as_ref()), &fill, &values)?
            {
                record(&mut run, wrong, "");
                return Ok((run, loaded));
            }
        } else {
            inputs::fill(loaded.as_mut(), plan, run.seed)?;
            loaded.execute(0..steps, job.settings.cache)?;
            record(&mut run, verify(loaded.as_ref(), plan, &references.own)?, "");
        }
        let libraries: Vec<_> = (0..steps).filter_map(|step| loaded.library_report(step)).collect();
        if let Some(figures) = &mut run.figures {
            figures.add_workspace(libraries.iter().map(|library| library.workspace_bytes).max().unwrap_or(0));
        }
        run.measurement = Some(Measurement {
            samples_us: timing::warm_up(loaded.as_mut(), steps, &job.settings, progress)?,
            allocated_bytes: loaded.allocated_bytes(),
            kernels: (0..steps).filter_map(|step| loaded.kernel_report(step)).collect(),
            libraries,
            provenance: Some(self.backend.provenance(plan)),
            ..run.measurement.unwrap_or_default()
        });
        Ok((run, loaded))
    }

    fn time_together(
        &self,
        job: &Job,
        mut candidates: Vec<Candidate<'_>>,
        references: &References,
        tell: &mut Listener<'_>,
    ) -> Result<(), BackendError> {
        let alone = match &candidates[..] {
            [] => return Ok(()),
            [only] => Some(only.number),
            _ => None,
        };
        let mut plans: Vec<(&mut dyn LoadedPlan, usize)> = candidates
            .iter_mut()
            .map(|candidate| (candidate.loaded.as_mut() as _, candidate.plan.steps.len()))
            .collect();
        let mut progress = |text| tell(Update::Doing(alone, text));
        let (samples, clocks) =
            timing::in_rounds(self.backend.as_ref(), &mut plans, &job.settings, &mut progress)?;
        let benchmark_id = alone.is_none().then(|| RandomState::new().hash_one(job.problem) >> 16);

        for (Candidate { number, mut run, plan, mut loaded }, samples_us) in
            candidates.into_iter().zip(samples)
        {
            tell(Update::Doing(Some(number), "measuring its steps".into()))?;
            let is_right = |run: &Run| run.status == Status::Ok;
            if is_right(&run) {
                record(
                    &mut run,
                    verify(loaded.as_ref(), plan, &references.own)?,
                    "after repeated executions, ",
                );
            }
            let step_times_us = match plan.steps.len() {
                1 => quantile(&samples_us, 0.5).into_iter().collect(),
                steps => timing::step_medians(loaded.as_mut(), steps, &job.settings)?,
            };
            // A kernel that has stopped writing would pass on what its first execution left.
            if is_right(&run) {
                inputs::poison_results(loaded.as_mut(), plan)?;
                loaded.execute(0..plan.steps.len(), job.settings.cache)?;
                record(
                    &mut run,
                    verify(loaded.as_ref(), plan, &references.own)?,
                    "after repeated executions, ",
                );
            }
            if let Some(other) = references.other.as_ref().filter(|_| plan.is_untrusted) {
                if is_right(&run) {
                    record(
                        &mut run,
                        execute_and_verify(loaded.as_mut(), plan, other, job.settings.cache)?,
                        NEW_VALUES,
                    );
                }
                if !is_right(&run) {
                    run.measurement.iter_mut().for_each(|measurement| measurement.samples_us.clear());
                    tell(Update::Final(number, Box::new(run)))?;
                    continue;
                }
            }
            if is_right(&run) && job.settings.tuning_budget_s.is_some() {
                let key = self.tuning_key(&job.problem, &job.selections[number], &job.settings);
                key.store(&self.cache, &run.selection);
            }
            let counters =
                if job.settings.reads_counters { count(loaded.as_mut(), plan, job)? } else { None };
            let diagnosis =
                job.settings.diagnoses.then(|| loaded.diagnose(job.settings.cache)).transpose()?;
            let clocks = clocks.clone();
            run.measurement = run.measurement.map(|first| Measurement {
                samples_us,
                step_times_us,
                benchmark_id,
                counters,
                diagnosis,
                clocks,
                ..first
            });
            tell(Update::Final(number, Box::new(run)))?;
        }
        Ok(())
    }
}

/// Keeps the first verification, unless a later one finds the run wrong or its error larger.
fn record(run: &mut Run, found: Verification, when: &str) {
    let Some(measurement) = &mut run.measurement else { return };
    measurement.has_less_accurate_result |= found.excess_error > tolerance::accuracy_limit(run.problem.dtype);
    if found.fault.is_some() || found.error > measurement.error {
        (measurement.error, measurement.largest_error) = (found.error, found.largest_error);
        measurement.error_map = found.map;
    }
    if let Some(fault) = found.fault {
        run.status = Status::Wrong(format!("{when}{fault}"));
    }
}

/// `None` where the counters are absent, denied or in another profiler's hands: the times stand without them.
fn count(loaded: &mut dyn LoadedPlan, plan: &Plan, job: &Job) -> Result<Option<Counters>, BackendError> {
    let steps = plan.steps.len();
    let mut ranges: Vec<_> = (0..steps).map(|step| step..step + 1).collect();
    ranges.extend((steps > 1).then_some(0..steps));
    let has_cached_writes = job.settings.cache == CacheState::Cold;
    match loaded.count(&ranges, job.settings.cache) {
        Ok(counted) => Ok(counted.last().map(|&whole| Counters {
            whole,
            steps: counted[..steps].to_vec(),
            has_cached_writes,
        })),
        Err(fault @ BackendError::Fault(_)) => Err(fault),
        Err(_) => Ok(None),
    }
}

/// Reports a run as failed or unsupported, and passes on an error that ends the job.
fn fail(number: usize, run: Run, error: BackendError, tell: &mut Listener<'_>) -> Result<(), BackendError> {
    let status = match &error {
        BackendError::Cancelled => return Err(error),
        BackendError::Unsupported(reason) => Status::Unsupported(reason.clone()),
        BackendError::Unverified(cause) => Status::Wrong(cause.clone()),
        _ => Status::Failed(error.to_string()),
    };
    tell(Update::Final(number, Box::new(Run { status, ..run })))?;
    if matches!(error, BackendError::Fault(_)) { Err(error) } else { Ok(()) }
}
