//! What the rules know of one step: its share of the run's time, and how near that is to its bounds.

use crate::compute::backend::KernelReport;
use crate::compute::device::{Ceilings, Gpu};
use crate::compute::plan::Unit;
use crate::measure::analysis::Roofs;
use crate::measure::harness::Metrics;
use crate::measure::profile::{Run, StepFigures};

pub struct Step<'a> {
    pub figures: &'a StepFigures,
    /// Its part of the run's time, without its launch.
    pub work_us: f64,
    /// The least time for its traffic with DRAM, for that with L2, and for the arithmetic that it executes.
    pub dram_us: f64,
    pub l2_us: Option<f64>,
    pub arithmetic_us: f64,
    /// Whether its traffic with DRAM was counted.
    pub is_measured: bool,
    pub kernel: Option<(&'a KernelReport, Gpu)>,
    pub metrics: Option<&'a Metrics>,
}

impl<'a> Step<'a> {
    /// Empty unless the run is verified and each step was timed.
    pub fn all(run: &'a Run, ceilings: &Ceilings) -> Vec<Self> {
        let Some((measurement, figures)) = run.verified().zip(run.figures.as_ref()) else {
            return Vec::new();
        };
        let (times, roofs) = (&measurement.step_times_us, Roofs::measured(&run.device, ceilings));
        let work = |time_us: f64, launches: f64| (time_us - launches * ceilings.launch_us).max(0.1 * time_us);
        // Steps that are timed alone each start from a cold cache, and so add up to more than the run.
        let alone: f64 = times.iter().map(|&time_us| work(time_us, 1.0)).sum();
        let together = work(run.time_us().unwrap_or(0.0), launches(times.len()));
        let step = |(index, (figures, &time_us)): (usize, (&'a StepFigures, &f64))| {
            let counted = measurement.counted_of(index);
            let whole_count = counted.filter(|_| !run.lacks_cached_writes());
            let dram_bytes = whole_count.map_or(figures.traffic_bytes(), |counted| counted.dram());
            let peak = roofs.peak_flops_per_s(roofs.unit_of_step(figures.unit, run.problem.dtype));
            Self {
                figures,
                work_us: work(time_us, 1.0) * (together / alone).min(1.0),
                dram_us: dram_bytes as f64 / ceilings.dram_bytes_per_s * 1e6,
                l2_us: counted.map(|counted| counted.l2 as f64 / ceilings.cache_bytes_per_s * 1e6),
                arithmetic_us: figures.executed_flops as f64 / peak * 1e6,
                is_measured: whole_count.is_some(),
                kernel: measurement.kernel_of(index).zip(run.device.gpu()),
                metrics: measurement.metrics_of(index),
            }
        };
        figures.steps.iter().zip(times).enumerate().map(step).collect()
    }

    /// Whether its modelled traffic and arithmetic are its own, and not the definition's.
    pub fn is_known(&self) -> bool {
        self.figures.unit != Unit::Unknown
    }

    pub fn metric(&self, name: &str) -> Option<f64> {
        self.metrics?.get(name)
    }

    /// What curing this share of its time would save. No cure takes a step below its roofs.
    pub fn saving(&self, share: f64) -> f64 {
        (self.work_us * share).min(self.work_us - self.dram_us.max(self.arithmetic_us)).max(0.0)
    }
}

/// What a pipeline spends on launching, in empty steps. Each further step's launch overlaps the one before by
/// about a half.
pub fn launches(steps: usize) -> f64 {
    (1 + steps) as f64 / 2.0
}
