//! Tuning, verifying and timing: from a problem and an algorithm to a [`Run`].

mod apply;
mod ceilings;
pub mod expected;
pub mod inputs;
mod run;
#[cfg(test)]
mod tests;
mod timing;
mod tuner;
pub mod verify;

pub use apply::apply;
pub use run::{Figures, Measurement, Run, Settings, Status, StepFigures, quantile};

use expected::Expected;

use crate::algorithms::Selection;
use crate::backend::{Backend, BackendError};
use crate::cache::Cache;
use crate::device::{Ceilings, Device};
use crate::plan::Plan;
use crate::problem::Problem;
use crate::units;

const CEILING_MEASUREMENTS: usize = 3;

pub struct Profiler {
    backend: Box<dyn Backend>,
    cache: Cache,
    ceilings: Option<Ceilings>,
    /// The last problem's, which the next algorithm is likely to need too.
    expected: Option<Expected>,
    has_faulted: bool,
}

impl Profiler {
    pub fn new(backend: Box<dyn Backend>, cache: Cache) -> Self {
        Self { backend, cache, ceilings: None, expected: None, has_faulted: false }
    }

    pub fn device(&self) -> &Device {
        self.backend.device()
    }

    /// Whether the device can no longer be used from this process.
    pub fn has_faulted(&self) -> bool {
        self.has_faulted
    }

    /// The remembered ceilings. A busy device gives low ones, so they are the best of its first few uses.
    pub fn ceilings(&mut self) -> Result<Ceilings, BackendError> {
        if let Some(ceilings) = self.ceilings {
            return Ok(ceilings);
        }
        match self.cache.load::<(Ceilings, usize)>("ceilings", &self.ceilings_key()) {
            Some((best, CEILING_MEASUREMENTS..)) => Ok(*self.ceilings.insert(best)),
            earlier => self.improve_ceilings(earlier),
        }
    }

    /// Forgets the remembered ceilings.
    pub fn measure_ceilings(&mut self) -> Result<Ceilings, BackendError> {
        self.improve_ceilings(None)
    }

    fn improve_ceilings(&mut self, earlier: Option<(Ceilings, usize)>) -> Result<Ceilings, BackendError> {
        let measured = ceilings::measure(self.backend.as_ref())?;
        let (best, count) =
            earlier.map_or((measured, 1), |(best, count)| (best.best_of(measured), count + 1));
        self.cache.store("ceilings", &self.ceilings_key(), &(best, count));
        Ok(*self.ceilings.insert(best))
    }

    pub fn run(
        &mut self,
        problem: &Problem,
        selection: &Selection,
        settings: &Settings,
        progress: &mut dyn FnMut(String),
    ) -> Run {
        let mut run = Run::unmeasured(problem, selection, self.device(), settings, Status::Ok);
        run.ceilings = self.ceilings().ok();
        if let Err(error) = self.complete(&mut run, settings, progress) {
            self.has_faulted |= matches!(error, BackendError::Fault(_));
            run.status = match error {
                BackendError::Unsupported(reason) => Status::Unsupported(reason),
                _ => Status::Failed(error.to_string()),
            };
        }
        run
    }

    fn complete(
        &mut self,
        run: &mut Run,
        settings: &Settings,
        progress: &mut dyn FnMut(String),
    ) -> Result<(), BackendError> {
        let winner = self.tuned(&run.problem, &run.selection, settings, progress)?;
        run.tuned = winner
            .options
            .0
            .keys()
            .filter(|name| !run.selection.options.0.contains_key(*name))
            .cloned()
            .collect();
        run.selection = winner;
        let plan = match run.selection.plan_within(&run.problem, self.device(), settings.workspace_limit) {
            Ok(plan) => plan,
            Err(unsupported) => {
                run.status = Status::Unsupported(unsupported.0);
                return Ok(());
            }
        };
        run.figures = Some(Figures::of(&plan));
        check_memory(self.backend.as_ref(), &plan)?;

        progress("computing the reference".into());
        let expected =
            match self.expected.take().filter(|last| (last.problem, last.seed) == (run.problem, run.seed)) {
                Some(last) => last,
                None => Expected::compute(&run.problem, run.seed)?,
            };
        let expected = self.expected.insert(expected);

        progress(
            if self.backend.device().gpu().is_some() { "compiling and verifying" } else { "verifying" }
                .into(),
        );
        let (mut loaded, steps) = (self.backend.load(&plan)?, plan.steps.len());
        inputs::fill(loaded.as_mut(), &plan, run.seed)?;
        loaded.execute(0..steps, settings.cache)?;
        let verdict = verify::verify(loaded.as_ref(), &plan, expected)?;

        progress("timing".into());
        let samples_us = timing::sample(loaded.as_mut(), steps, settings)?;
        let step_times_us = match steps {
            1 => quantile(&samples_us, 0.5).into_iter().collect(),
            _ => timing::step_medians(loaded.as_mut(), steps, settings)?,
        };
        run.status = verdict.fault.map_or(Status::Ok, Status::Wrong);
        let libraries: Vec<_> = (0..steps).filter_map(|step| loaded.library_report(step)).collect();
        if let Some(figures) = &mut run.figures {
            let bytes = libraries.iter().map(|library| library.workspace_bytes).max().unwrap_or(0);
            figures.workspace_bytes += bytes;
            figures.peak_bytes += bytes;
        }
        run.measurement = Some(Measurement {
            samples_us,
            error: verdict.error,
            largest_error: verdict.largest_error,
            allocated_bytes: loaded.allocated_bytes(),
            step_times_us,
            kernels: (0..steps).filter_map(|step| loaded.kernel_report(step)).collect(),
            libraries,
        });
        Ok(())
    }

    /// The winner of a search if one is asked for, or else of an earlier one, or else `asked`.
    fn tuned(
        &self,
        problem: &Problem,
        asked: &Selection,
        settings: &Settings,
        progress: &mut dyn FnMut(String),
    ) -> Result<Selection, BackendError> {
        let limit = settings.workspace_limit.map_or(String::new(), |bytes| format!(" {bytes}"));
        let key = format!("{:?} {problem} {asked} {}{limit}", self.device(), settings.cache.name());
        let Some(budget_s) = settings.tuning_budget_s else {
            return Ok(self
                .cache
                .load("tuned", &key)
                .filter(|_| !settings.is_untuned)
                .unwrap_or_else(|| asked.clone()));
        };
        let winner = tuner::search(self.backend.as_ref(), problem, asked, settings, budget_s, progress)?;
        self.cache.store("tuned", &key, &winner);
        Ok(winner)
    }

    /// Neither an unoptimised build's ceilings nor those of other micro-kernels may pass for these.
    fn ceilings_key(&self) -> String {
        format!("{:?} {} {}", self.device(), cfg!(debug_assertions), ceilings::REVISION)
    }
}

/// Refuses a plan that cannot fit, before anything is allocated.
fn check_memory(backend: &dyn Backend, plan: &Plan) -> Result<(), BackendError> {
    let (need, free) = (plan.peak_bytes(), backend.free_bytes()?);
    if need > free {
        let other_remedy = if plan.operand_bytes() <= free { ", or set --workspace-limit" } else { "" };
        return Err(BackendError::OutOfMemory(format!(
            "needs {} of memory and {} is free: choose a smaller batch or shape{other_remedy}",
            units::bytes(need),
            units::bytes(free)
        )));
    }
    Ok(())
}
