//! The record of one algorithm on one problem. Sessions store these types, so a field added later
//! needs a default, and none may be renamed.

use serde::{Deserialize, Serialize};

use super::tolerance::{Sum, accuracy_limit};
use super::{Figures, Measurement, Settings, quantile};
use crate::compute::algorithms::Selection;
use crate::compute::device::{Ceilings, Device};
use crate::compute::problem::Problem;
use crate::measure::harness::{CacheState, Counted};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub problem: Problem,
    /// The algorithm and the options that were really used, the tuner's included.
    pub selection: Selection,
    /// Those of the options that the tuner chose.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tuned: Vec<String>,
    pub device: Device,
    /// The best that were known when it ran. It is shown against [`BestCeilings`].
    pub ceilings: Option<Ceilings>,
    pub cache: CacheState,
    pub seed: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace_limit: Option<u64>,
    pub status: Status,
    /// `None` when there is no plan.
    pub figures: Option<Figures>,
    /// `None` when nothing was executed to the end.
    pub measurement: Option<Measurement>,
}

/// What runs must share to be ranked together: the problem, the device's name, the cache state and the
/// workspace limit.
pub type Conditions<'a> = (Problem, &'a str, CacheState, Option<u64>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Status {
    Ok,
    /// It ran, and its result is not the reference's.
    Wrong(String),
    Unsupported(String),
    Failed(String),
}

impl Status {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Wrong(_) => "wrong",
            Self::Unsupported(_) => "unsupported",
            Self::Failed(_) => "failed",
        }
    }

    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Ok => None,
            Self::Wrong(reason) | Self::Unsupported(reason) | Self::Failed(reason) => Some(reason),
        }
    }
}

impl Run {
    pub fn unmeasured(
        problem: &Problem,
        selection: &Selection,
        device: &Device,
        settings: &Settings,
        status: Status,
    ) -> Self {
        Self {
            problem: *problem,
            selection: selection.clone(),
            tuned: Vec::new(),
            device: device.clone(),
            ceilings: None,
            cache: settings.cache,
            seed: settings.seed,
            workspace_limit: settings.workspace_limit,
            status,
            figures: None,
            measurement: None,
        }
    }

    /// The selection before the tuner added to it.
    pub fn asked(&self) -> Selection {
        let mut asked = self.selection.clone();
        asked.options.0.retain(|name, _| !self.tuned.contains(name));
        asked
    }

    /// Whether it is a run of this selection, which may leave out the options that the tuner chose.
    pub fn answers(&self, selection: &Selection) -> bool {
        let asked = self.selection.options.0.iter().filter(|(name, _)| !self.tuned.contains(name));
        self.selection.is_same_code(selection)
            && (self.selection.options == selection.options || asked.eq(&selection.options.0))
    }

    /// Whether it is right for its algorithm, but has much more error than its type explains.
    pub fn is_less_accurate(&self) -> bool {
        let Some(measurement) = self.verified() else { return false };
        measurement.has_less_accurate_result || self.exceeds_accuracy_limit(1.0)
    }

    fn exceeds_accuracy_limit(&self, times: f64) -> bool {
        let (problem, error) =
            (&self.problem, self.verified().and_then(|of| of.error).unwrap_or(0.0) / times);
        let longest_sum = || {
            let results = problem.operands().into_iter().filter(|operand| operand.is_result);
            let mut steps = self.figures.iter().flat_map(|figures| &figures.steps);
            Sum {
                terms: results.map(|result| problem.terms(&result)).max().unwrap_or(1),
                is_on_tensor_cores: steps.any(|step| !step.unit.is_scalar()),
            }
        };
        // Views ask this of every run in every frame, and the first comparison is the cheap one.
        let excess = error - accuracy_limit(problem.dtype);
        excess > 0.0 && excess > longest_sum().allowance(problem.dtype)
    }

    /// Whether it may be called the fastest or the best.
    pub fn can_win(&self) -> bool {
        self.status == Status::Ok && self.measurement.is_some() && !self.is_less_accurate()
    }

    /// Why a run is verified although no algorithm's roundings explain so large a relative error.
    pub fn caveat(&self) -> Option<&'static str> {
        self.exceeds_accuracy_limit(25.0)
            .then_some("a result is near zero, and only its absolute error is small")
    }

    pub fn conditions(&self) -> Conditions<'_> {
        (self.problem, &self.device.name, self.cache, self.workspace_limit)
    }

    /// Whether both are of one problem, algorithm and options, on one device with one cache state and workspace limit.
    pub fn is_repeat_of(&self, other: &Self) -> bool {
        self.conditions() == other.conditions()
            && (&self.selection, &self.device) == (&other.selection, &other.device)
    }

    /// What is impossible about a run that was read from a file or a worker, if anything is.
    pub fn defect(&self) -> Option<&'static str> {
        let is_positive = |value: &f64| value.is_finite() && *value > 0.0;
        let mut times = self.measurement.iter().flat_map(|of| of.samples_us.iter().chain(&of.step_times_us));
        if !times.all(is_positive) || self.ceilings.is_some_and(|ceilings| !ceilings.are_plausible()) {
            Some("a time or a ceiling is not a positive number")
        } else if self
            .measurement
            .iter()
            .flat_map(|of| of.error.into_iter().chain(of.largest_error))
            .any(|error| error != 0.0 && !is_positive(&error))
        {
            Some("its error is negative or not a number")
        } else if self.status == Status::Ok && (self.time_us().is_none() || self.figures.is_none()) {
            Some("it is marked ok and has no measurement")
        } else if !self.device.is_plausible() {
            Some("its device could not exist")
        } else {
            None
        }
    }

    /// Its measurement, if its result is right.
    pub fn verified(&self) -> Option<&Measurement> {
        self.measurement.as_ref().filter(|_| self.status == Status::Ok)
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.status, Status::Wrong(_) | Status::Failed(_))
    }

    /// What the whole pipeline moved, if the counters were read.
    pub fn counted(&self) -> Option<Counted> {
        Some(self.measurement.as_ref()?.counters.as_ref()?.whole)
    }

    /// Whether it was counted from a cold cache by an earlier version, which left out the writes still in L2.
    pub fn lacks_cached_writes(&self) -> bool {
        let counters = self.measurement.as_ref().and_then(|measurement| measurement.counters.as_ref());
        self.cache == CacheState::Cold && counters.is_some_and(|counters| !counters.has_cached_writes)
    }

    /// Whether everything that it touches fits in the last cache before DRAM.
    pub fn fits_in_cache(&self) -> bool {
        self.figures.as_ref().is_some_and(|figures| figures.peak_bytes <= self.device.cache_bytes)
    }

    /// The definition's arithmetic over the median time.
    pub fn flops_per_s(&self) -> Option<f64> {
        Some(self.problem.flops() as f64 / self.time_us()? * 1e6)
    }

    /// The median time of the whole pipeline.
    pub fn time_us(&self) -> Option<f64> {
        quantile(&self.measurement.as_ref()?.samples_us, 0.5)
    }
}

/// For each device, the highest ceilings that any of some runs has recorded. A busy device gives low ones, so
/// runs that are shown together are all shown against these.
#[derive(Clone, Default)]
pub struct BestCeilings(Vec<(Device, Ceilings)>);

impl BestCeilings {
    pub fn add(&mut self, run: &Run) {
        run.ceilings.into_iter().for_each(|ceilings| self.raise(&run.device, ceilings));
    }

    pub fn raise(&mut self, device: &Device, ceilings: Ceilings) {
        match self.0.iter_mut().find(|(other, _)| other == device) {
            Some((_, best)) => *best = best.best_of(ceilings),
            None => self.0.push((device.clone(), ceilings)),
        }
    }

    pub fn of(&self, device: &Device) -> Option<Ceilings> {
        self.0.iter().find(|(other, _)| other == device).map(|&(_, best)| best)
    }
}
