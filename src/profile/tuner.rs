//! Searching an algorithm's tuning options for the fastest.

use std::time::Instant;

use super::{Settings, check_memory, inputs, quantile, timing};
use crate::algorithms::{self, Selection};
use crate::backend::{Backend, BackendError};
use crate::plan::Plan;
use crate::problem::Problem;

/// A later candidate must be faster than the best by more than this to replace it.
const NOISE: f64 = 0.01;

/// The fastest of the candidates that there was time for. The options that `start` sets stay set.
pub fn search(
    backend: &dyn Backend,
    problem: &Problem,
    start: &Selection,
    settings: &Settings,
    budget_s: f64,
    progress: &mut dyn FnMut(String),
) -> Result<Selection, BackendError> {
    let began = Instant::now();
    let is_late = || began.elapsed().as_secs_f64() >= budget_s;
    let brief = Settings { sampling_budget_s: 0.005, ..*settings };
    let mut waiting = candidates(start).into_iter().filter_map(|selection| {
        let plan = selection.plan(problem, backend.device()).ok()?;
        Some((selection, plan))
    });

    let mut tried: Vec<Plan> = Vec::new();
    let mut best = (start.clone(), f64::INFINITY);
    while !is_late() {
        let mut batch: Vec<(Selection, Plan)> = Vec::new();
        while batch.len() < rayon::current_num_threads() && !is_late() {
            let Some((selection, plan)) = waiting.next() else { break };
            if !tried.iter().any(|other| other.launches().eq(plan.launches())) {
                tried.push(plan.clone());
                batch.push((selection, plan));
            }
        }
        if batch.is_empty() {
            break;
        }
        progress(format!("tuning, {} candidates so far", tried.len()));
        backend.prepare(&batch.iter().map(|(_, plan)| plan).collect::<Vec<_>>());
        for (selection, plan) in batch {
            match time_us(backend, &plan, &brief) {
                Ok(time_us) if time_us < best.1 * (1.0 - NOISE) => best = (selection, time_us),
                Err(fault @ BackendError::Fault(_)) => return Err(fault),
                _ => {}
            }
        }
    }
    Ok(best.0)
}

fn time_us(backend: &dyn Backend, plan: &Plan, settings: &Settings) -> Result<f64, BackendError> {
    check_memory(backend, plan)?;
    let mut loaded = backend.load(plan)?;
    inputs::fill(loaded.as_mut(), plan, settings.seed)?;
    loaded.execute(0..plan.steps.len(), settings.cache)?;
    Ok(quantile(&timing::sample(loaded.as_mut(), plan.steps.len(), settings)?, 0.5).unwrap_or(f64::INFINITY))
}

/// Every combination of the free tuning options, those nearest the defaults first.
fn candidates(start: &Selection) -> Vec<Selection> {
    let specs = algorithms::find(&start.algorithm).map_or(&[][..], |algorithm| algorithm.tuning);
    let mut candidates = vec![start.clone()];
    for spec in specs.iter().filter(|spec| !start.options.0.contains_key(spec.name)) {
        let with_each_value = |candidate: Selection| {
            spec.values.iter().map(move |value| {
                let mut varied = candidate.clone();
                varied.options.set(spec, value);
                varied
            })
        };
        candidates = candidates.into_iter().flat_map(with_each_value).collect();
    }
    candidates.sort_by_key(|candidate| candidate.options.0.len());
    candidates
}
