//! Taking samples of a loaded plan's time.

use std::time::Instant;

use super::{Settings, quantile};
use crate::backend::{BackendError, LoadedPlan};

const LEAST_SAMPLES: usize = 5;
const MOST_SAMPLES: usize = 25;
const MOST_STEP_ROUNDS: usize = 5;

/// Times of the whole pipeline, which must have been executed once before.
pub fn sample(
    loaded: &mut dyn LoadedPlan,
    steps: usize,
    settings: &Settings,
) -> Result<Vec<f64>, BackendError> {
    let start = Instant::now();
    let mut samples = Vec::new();
    while samples.len() < LEAST_SAMPLES
        || (samples.len() < MOST_SAMPLES && start.elapsed().as_secs_f64() < settings.sampling_budget_s)
    {
        samples.push(loaded.execute(0..steps, settings.cache)?);
    }
    Ok(samples)
}

/// The median of each step on its own. They run in order, so that each finds its true inputs.
pub fn step_medians(
    loaded: &mut dyn LoadedPlan,
    steps: usize,
    settings: &Settings,
) -> Result<Vec<f64>, BackendError> {
    let start = Instant::now();
    let mut samples = vec![Vec::new(); steps];
    for _ in 0..MOST_STEP_ROUNDS {
        for (step, samples) in samples.iter_mut().enumerate() {
            samples.push(loaded.execute(step..step + 1, settings.cache)?);
        }
        if start.elapsed().as_secs_f64() >= settings.sampling_budget_s / 2.0 {
            break;
        }
    }
    Ok(samples.iter().filter_map(|samples| quantile(samples, 0.5)).collect())
}
