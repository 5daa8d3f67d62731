//! The record of one algorithm on one problem. Sessions store these types, so a field added later
//! needs a default, and none may be renamed.

use serde::{Deserialize, Serialize};

use crate::algorithms::Selection;
use crate::backend::{CacheState, KernelReport, LibraryReport};
use crate::device::{Ceilings, Device};
use crate::plan::{Plan, Unit};
use crate::problem::Problem;

/// How to measure.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub cache: CacheState,
    pub seed: u64,
    /// Sampling stops when this is spent, once there are enough samples for a median.
    pub sampling_budget_s: f64,
    /// When set, the tuning options are searched for this long first.
    pub tuning_budget_s: Option<f64>,
    /// Whether to pass over the winners of earlier searches.
    pub is_untuned: bool,
    /// In bytes.
    #[serde(default)]
    pub workspace_limit: Option<u64>,
}

impl Settings {
    pub const TUNING_BUDGET_S: f64 = 10.0;
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cache: CacheState::Cold,
            seed: 0,
            sampling_budget_s: 0.25,
            tuning_budget_s: None,
            is_untuned: false,
            workspace_limit: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub problem: Problem,
    /// With the options that were really used, a remembered winner's included.
    pub selection: Selection,
    /// Those of the options that the tuner chose.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tuned: Vec<String>,
    pub device: Device,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Status {
    Ok,
    /// It ran, and its result is not the reference's.
    Wrong(String),
    Unsupported(String),
    Failed(String),
}

/// What the plan says, kept with the run so that it outlives changes to the algorithm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    /// Each of the problem's tensors moved once.
    pub minimum_bytes: u64,
    pub workspace_bytes: u64,
    pub peak_bytes: u64,
    /// Of the multiplications, those by a zero that the algorithm inserted, or by padding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zero_share: Option<f64>,
    pub steps: Vec<StepFigures>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepFigures {
    pub name: String,
    pub read_bytes: u64,
    pub written_bytes: u64,
    pub executed_flops: u64,
    #[serde(default, skip_serializing_if = "Unit::is_scalar")]
    pub unit: Unit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// Each time of the whole pipeline, in the order taken.
    pub samples_us: Vec<f64>,
    /// ‖result − reference‖ / ‖reference‖ for the worst output; `None` when that is not finite.
    pub error: Option<f64>,
    /// The greatest distance of one checked value from the reference's.
    #[serde(default)]
    pub largest_error: Option<f64>,
    pub allocated_bytes: u64,
    /// The median of each step timed on its own.
    pub step_times_us: Vec<f64>,
    /// On a GPU, each step has a report in one of these two.
    pub kernels: Vec<KernelReport>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub libraries: Vec<LibraryReport>,
}

impl Measurement {
    pub fn library_of(&self, step: usize) -> Option<&LibraryReport> {
        self.libraries.iter().find(|library| library.step == step)
    }

    pub fn kernel_of(&self, step: usize) -> Option<&KernelReport> {
        let libraries_before = self.libraries.iter().filter(|library| library.step < step).count();
        self.kernels.get(step.checked_sub(libraries_before)?).filter(|_| self.library_of(step).is_none())
    }

    /// What the libraries chose, if any was called.
    pub fn engines(&self) -> Option<String> {
        let mut engines: Vec<&str> = self.libraries.iter().map(|library| library.engine.as_str()).collect();
        engines.dedup();
        (!engines.is_empty()).then(|| engines.join("; "))
    }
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

impl Figures {
    pub fn of(plan: &Plan) -> Self {
        let steps = plan.steps.iter().map(|step| StepFigures {
            name: step.name.clone(),
            read_bytes: plan.bytes_of(&step.reads),
            written_bytes: plan.bytes_of(&step.writes),
            executed_flops: step.flops,
            unit: step.unit,
        });
        Self {
            minimum_bytes: plan.operand_bytes(),
            workspace_bytes: plan.arena().bytes,
            peak_bytes: plan.peak_bytes(),
            zero_share: plan.multiplications.map(|[all, by_zero]| by_zero / all),
            steps: steps.collect(),
        }
    }

    /// The traffic between DRAM and the chip, were nothing to stay in cache from step to step.
    pub fn traffic_bytes(&self) -> u64 {
        self.steps.iter().map(StepFigures::traffic_bytes).fold(0, u64::saturating_add)
    }

    pub fn zeros_remark(&self) -> Option<String> {
        Some(format!("{:.1}% of its multiplications are by zero", 100.0 * self.zero_share?))
    }

    /// Whether the traffic and the arithmetic are what is executed, and not only the least that a library can.
    pub fn is_known(&self) -> bool {
        self.steps.iter().all(|step| step.unit != Unit::Unknown)
    }

    pub fn executed_flops(&self) -> u64 {
        self.steps.iter().map(|step| step.executed_flops).fold(0, u64::saturating_add)
    }
}

impl StepFigures {
    pub fn traffic_bytes(&self) -> u64 {
        self.read_bytes.saturating_add(self.written_bytes)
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

    /// Why a run is right although its error looks too large, if that is so.
    pub fn caveat(&self) -> Option<&'static str> {
        let is_large =
            self.measurement.as_ref()?.error? > 10.0 * super::verify::tolerance_of(self.problem.dtype);
        (self.status == Status::Ok && is_large)
            .then_some("a result is near zero, and only its absolute error is small")
    }

    /// What no measurement could have given, in a run that was read from a file.
    pub fn defect(&self) -> Option<&'static str> {
        let is_positive = |value: &f64| value.is_finite() && *value > 0.0;
        let rates = self.ceilings.iter().flat_map(|of| {
            [
                of.dram_bytes_per_s,
                of.cache_bytes_per_s,
                of.f32_flops_per_s,
                of.tensor_flops_per_s.unwrap_or(1.0),
                of.launch_us,
            ]
        });
        let times = self.measurement.iter().flat_map(|of| of.samples_us.iter().chain(&of.step_times_us));
        if !rates.chain(times.copied()).all(|value| is_positive(&value)) {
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

    /// The definition's arithmetic over the median time.
    pub fn flops_per_s(&self) -> Option<f64> {
        Some(self.problem.flops() as f64 / self.time_us()? * 1e6)
    }

    /// The median time of the whole pipeline.
    pub fn time_us(&self) -> Option<f64> {
        quantile(&self.measurement.as_ref()?.samples_us, 0.5)
    }
}

/// The value below which this share of the samples lies, interpolated between neighbours.
pub fn quantile(samples: &[f64], share: f64) -> Option<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let position = share * sorted.len().checked_sub(1)? as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    Some(below + (above - below) * position.fract())
}
