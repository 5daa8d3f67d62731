//! The times, errors and counters of a plan that ran to its end. Sessions store these types.

use serde::{Deserialize, Serialize};

use super::ErrorMap;
use crate::compute::backend::{KernelReport, LibraryReport};
use crate::measure::harness::{
    ClockReading, Counted, Diagnosis, Metrics, Packed, Provenance, SourceProfile, Timeline,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// Each time of the whole pipeline, in the order taken.
    pub samples_us: Vec<f64>,
    /// ‖result − reference‖ / ‖reference‖ for the worst output; `None` when that is not finite.
    pub error: Option<f64>,
    /// The greatest distance of one checked value from the reference's.
    #[serde(default)]
    pub largest_error: Option<f64>,
    /// Whether any one result is less accurate than its type. `error` alone does not tell, since a gradient's
    /// long sum has an allowance that the output beside it does not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_less_accurate_result: bool,
    pub allocated_bytes: u64,
    /// The median of each step timed on its own.
    pub step_times_us: Vec<f64>,
    /// On a GPU, each step has a report in one of these two.
    pub kernels: Vec<KernelReport>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub libraries: Vec<LibraryReport>,
    /// Shared by the runs whose samples were interleaved, and can therefore be compared round by round.
    #[serde(default, rename = "contest", skip_serializing_if = "Option::is_none")]
    pub benchmark_id: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counters: Option<Counters>,
    /// `None` unless it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Diagnosis>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clocks: Option<Clocks>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_map: Option<ErrorMap>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
}

/// The bytes that the hardware counted for the whole pipeline, and for each step executed on its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counters {
    pub whole: Counted,
    pub steps: Vec<Counted>,
    /// Whether the writes include those that were still in L2 when the steps ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_cached_writes: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clocks {
    /// The lowest and the highest SM clock that was read.
    pub multiprocessor_mhz: [u32; 2],
    pub memory_mhz: u32,
    /// The positions of the samples that were taken while the GPU was slowed, and what slowed it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub throttled: Vec<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<String>,
}

impl Clocks {
    /// From a reading for each sample.
    pub fn of(readings: &[Option<ClockReading>]) -> Option<Self> {
        let known = || readings.iter().flatten();
        let speeds = || known().map(|reading| reading.multiprocessor_mhz);
        let is_throttled =
            |&index: &usize| readings[index].is_some_and(|reading| reading.throttling.is_some());
        let causes: std::collections::BTreeSet<&str> =
            known().filter_map(|reading| reading.throttling).collect();
        Some(Self {
            multiprocessor_mhz: [speeds().min()?, speeds().max()?],
            memory_mhz: known().map(|reading| reading.memory_mhz).min()?,
            throttled: (0..readings.len()).filter(is_throttled).collect(),
            causes: causes.into_iter().map(str::to_owned).collect(),
        })
    }
}

impl Measurement {
    pub fn library_of(&self, step: usize) -> Option<&LibraryReport> {
        self.libraries.iter().find(|library| library.step == step)
    }

    pub fn kernel_of(&self, step: usize) -> Option<&KernelReport> {
        let libraries_before = self.libraries.iter().filter(|library| library.step < step).count();
        self.kernels.get(step.checked_sub(libraries_before)?).filter(|_| self.library_of(step).is_none())
    }

    pub fn counted_of(&self, step: usize) -> Option<Counted> {
        self.counters.as_ref()?.steps.get(step).copied()
    }

    pub fn metrics_of(&self, step: usize) -> Option<&Metrics> {
        self.diagnosis.as_ref()?.metrics.get(step)
    }

    pub fn source_of(&self, step: usize) -> Option<&SourceProfile> {
        self.diagnosis.as_ref()?.sources.iter().find(|source| source.step == step)
    }

    pub fn timeline(&self) -> Option<&Packed<Timeline>> {
        self.diagnosis.as_ref()?.timeline.as_ref()
    }

    /// What the libraries chose, if any was called.
    pub fn engines(&self) -> Option<String> {
        let mut engines: Vec<&str> = self.libraries.iter().map(|library| library.engine.as_str()).collect();
        engines.dedup();
        (!engines.is_empty()).then(|| engines.join("; "))
    }

    pub fn throttling_remark(&self) -> Option<String> {
        let Clocks { throttled, causes, .. } = self.clocks.as_ref().filter(|of| !of.throttled.is_empty())?;
        Some(format!(
            "{} of {} samples were throttled by {}",
            throttled.len(),
            self.samples_us.len(),
            causes.join(" and ")
        ))
    }
}
