//! Tuning, verifying and timing: from a problem and an algorithm to a [`Run`].

mod apply;
mod benchmark;
mod ceilings;
mod cross_check;
mod error_map;
pub mod expected;
mod figures;
pub mod inputs;
mod measurement;
mod run;
mod settings;
pub mod statistics;
#[cfg(test)]
mod tests;
mod timing;
pub mod tolerance;
mod tuner;
pub mod user_values;
pub mod verify;

pub use apply::apply;
pub use benchmark::Update;
pub use error_map::ErrorMap;
pub use figures::{Figures, StepFigures};
pub use measurement::{Clocks, Counters, Measurement};
pub use run::{BestCeilings, Conditions, Run, Status};
pub use settings::{Job, Settings};
pub use statistics::quantile;

use expected::Expected;

use crate::cache::Cache;
use crate::compute::algorithms::Selection;
use crate::compute::backend::{BackendError, TuningKey};
use crate::compute::device::{Ceilings, Device};
use crate::compute::plan::Plan;
use crate::compute::problem::Problem;
use crate::measure::harness::{Backend, CacheState};
use crate::units;

/// Is told what is being done, and returns [`BackendError::Cancelled`] to end it.
type Progress<'a> = dyn FnMut(String) -> Result<(), BackendError> + 'a;

pub struct Profiler {
    backend: Box<dyn Backend>,
    cache: Cache,
    ceilings: Option<Ceilings>,
    /// The last problem's reference, which the next job is likely to need too.
    expected: Option<Expected>,
}

impl Profiler {
    pub fn new(backend: Box<dyn Backend>, cache: Cache) -> Self {
        Self { backend, cache, ceilings: None, expected: None }
    }

    pub fn device(&self) -> &Device {
        self.backend.device()
    }

    pub fn backend(&self) -> &dyn Backend {
        self.backend.as_ref()
    }

    #[cfg(test)]
    pub fn run(&mut self, problem: &Problem, selection: &Selection, settings: &Settings) -> Run {
        self.run_all(&Job { problem: *problem, selections: vec![selection.clone()], settings: *settings })
            .remove(0)
    }

    #[cfg(test)]
    pub fn run_all(&mut self, job: &Job) -> Vec<Run> {
        let mut runs = std::collections::BTreeMap::new();
        let _ = self.measure(job, &mut |update| {
            if let Update::Final(number, run) = update {
                runs.insert(number, *run);
            }
            Ok(())
        });
        runs.into_values().collect()
    }

    /// The winner of a search if one is asked for, or else of an earlier one, or else `asked`.
    fn tuned(
        &self,
        problem: &Problem,
        asked: &Selection,
        settings: &Settings,
        progress: &mut Progress<'_>,
    ) -> Result<Selection, BackendError> {
        if let Some(budget_s) = settings.tuning_budget_s {
            return tuner::search(self.backend.as_ref(), problem, asked, settings, budget_s, progress);
        }
        let remembered = self.tuning_key(problem, asked, settings).load(&self.cache);
        Ok(remembered.filter(|_| !settings.is_untuned).unwrap_or_else(|| asked.clone()))
    }

    fn tuning_key<'a>(
        &'a self,
        problem: &'a Problem,
        asked: &'a Selection,
        settings: &Settings,
    ) -> TuningKey<'a> {
        TuningKey {
            device: self.device(),
            sources_hash: self.backend.sources_hash(),
            problem,
            asked,
            is_cache_warm: settings.cache == CacheState::Warm,
            workspace_limit: settings.workspace_limit,
        }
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
