//! What to measure, and how.

use serde::{Deserialize, Serialize};

use crate::compute::algorithms::Selection;
use crate::compute::problem::Problem;
use crate::measure::harness::CacheState;

/// Algorithms on one problem, which are timed in interleaved rounds on one device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub problem: Problem,
    pub selections: Vec<Selection>,
    pub settings: Settings,
}

impl Job {
    /// Whether it has the other job's problem, settings and every algorithm.
    pub fn covers(&self, other: &Self) -> bool {
        (self.problem, self.settings) == (other.problem, other.settings)
            && other.selections.iter().all(|selection| self.selections.contains(selection))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub cache: CacheState,
    pub seed: u64,
    /// Each algorithm's time for sampling, which stops when it is spent, once there are enough samples for an interval.
    pub sampling_budget_s: f64,
    /// Sampling also stops when each median is known to within this share.
    pub noise_target: f64,
    /// When set, the tuning options are searched for this long first.
    pub tuning_budget_s: Option<f64>,
    /// Whether to ignore the winners of earlier searches.
    pub is_untuned: bool,
    /// In bytes.
    pub workspace_limit: Option<u64>,
    pub reads_counters: bool,
    /// Whether to take each step's deeper counters, its source lines' samples and a timeline too.
    pub diagnoses: bool,
    /// How long a worker may be silent. If `None`, that follows from the problem's size.
    pub timeout_s: Option<f64>,
}

impl Settings {
    pub const SAMPLING_BUDGET_S: f64 = 0.5;
    pub const NOISE_TARGET: f64 = 0.01;
    pub const TUNING_BUDGET_S: f64 = 10.0;
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cache: CacheState::Cold,
            seed: 0,
            sampling_budget_s: Self::SAMPLING_BUDGET_S,
            noise_target: Self::NOISE_TARGET,
            tuning_budget_s: None,
            is_untuned: false,
            workspace_limit: None,
            reads_counters: true,
            diagnoses: false,
            timeout_s: None,
        }
    }
}
