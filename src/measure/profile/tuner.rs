//! Searching an algorithm's tuning options for the fastest.

use std::collections::HashSet;
use std::time::Instant;

use super::{Progress, Settings, check_memory, inputs, quantile, timing};
use crate::compute::algorithms::Selection;
use crate::compute::backend::BackendError;
use crate::compute::plan::{OptionSpec, Plan};
use crate::compute::problem::Problem;
use crate::measure::harness::Backend;

/// A later candidate must be faster than the best by more than this to replace it.
const NOISE: f64 = 0.01;

/// The fastest of the candidates that there was time for. The search goes on from the fastest one whose
/// neighbours it has not tried. The options that `start` sets stay set.
pub fn search(
    backend: &dyn Backend,
    problem: &Problem,
    start: &Selection,
    settings: &Settings,
    budget_s: f64,
    progress: &mut Progress<'_>,
) -> Result<Selection, BackendError> {
    let began = Instant::now();
    let is_late = || began.elapsed().as_secs_f64() >= budget_s;
    let brief = Settings { sampling_budget_s: 0.005, ..*settings };
    let specs = start.definition().map_or(&[][..], |algorithm| &algorithm.tuning);
    let free: Vec<&OptionSpec> = specs.iter().filter(|spec| !start.options.is_set(spec)).collect();

    let mut frontier =
        Frontier { waiting: vec![start.clone()], seen: HashSet::from([start.clone()]), timed: Vec::new() };
    frontier.add_neighbours(start, &free);
    let mut tried: Vec<Plan> = Vec::new();
    let mut best = (start.clone(), f64::INFINITY);
    while !is_late() && !free.is_empty() {
        let mut batch: Vec<(Selection, Plan)> = Vec::new();
        while batch.len() < rayon::current_num_threads() && !is_late() {
            let Some(selection) = frontier.next(&free, batch.is_empty()) else { break };
            let Ok(plan) = selection.plan_within(problem, backend.device(), settings.workspace_limit) else {
                continue;
            };
            if !tried.iter().any(|other| other.launches().eq(plan.launches())) {
                tried.push(plan.clone());
                batch.push((selection, plan));
            }
        }
        if batch.is_empty() {
            break;
        }
        let news = format!("tuning, {} candidates so far", tried.len());
        progress(news.clone())?;
        backend.prepare(&batch.iter().map(|(_, plan)| plan).collect::<Vec<_>>());
        for (selection, plan) in batch {
            match time_us(backend, &plan, &brief, &mut |_| progress(news.clone())) {
                Ok(time_us) => {
                    if time_us < best.1 * (1.0 - NOISE) {
                        best = (selection.clone(), time_us);
                    }
                    frontier.timed.push((selection, time_us));
                }
                Err(end @ (BackendError::Fault(_) | BackendError::Cancelled)) => return Err(end),
                Err(_) => {}
            }
        }
    }
    Ok(best.0)
}

fn time_us(
    backend: &dyn Backend,
    plan: &Plan,
    settings: &Settings,
    progress: &mut Progress<'_>,
) -> Result<f64, BackendError> {
    check_memory(backend, plan)?;
    let mut loaded = backend.load(plan)?;
    inputs::fill(loaded.as_mut(), plan, settings.seed)?;
    loaded.execute(0..plan.steps.len(), settings.cache)?;
    let (samples, _) =
        timing::in_rounds(backend, &mut [(loaded.as_mut(), plan.steps.len())], settings, progress)?;
    Ok(quantile(&samples[0], 0.5).unwrap_or(f64::INFINITY))
}

/// A best-first search over the tuning options.
struct Frontier {
    waiting: Vec<Selection>,
    seen: HashSet<Selection>,
    /// Candidates that were timed, and whose neighbours are not yet queued.
    timed: Vec<(Selection, f64)>,
}

impl Frontier {
    /// When the queue is empty and `may_widen` is set, it queues the fastest candidate's neighbours. The caller
    /// sets that only when it has timed every candidate that it took.
    fn next(&mut self, free: &[&OptionSpec], may_widen: bool) -> Option<Selection> {
        while self.waiting.is_empty() && may_widen {
            self.timed.sort_by(|a, b| b.1.total_cmp(&a.1));
            let (fastest, _) = self.timed.pop()?;
            self.add_neighbours(&fastest, free);
        }
        (!self.waiting.is_empty()).then(|| self.waiting.remove(0))
    }

    /// Queues the candidates that differ from this one in a single option.
    fn add_neighbours(&mut self, selection: &Selection, free: &[&OptionSpec]) {
        for (spec, value) in free.iter().flat_map(|spec| spec.values().map(move |value| (spec, value))) {
            let mut neighbour = selection.clone();
            neighbour.options.set(spec, value);
            if self.seen.insert(neighbour.clone()) {
                self.waiting.push(neighbour);
            }
        }
    }
}
