//! The roofline: arithmetic intensity against throughput, under a device's ceilings.

use crate::device::{Ceilings, Device};
use crate::plan::Unit;
use crate::problem::Problem;
use crate::profile::{Figures, Run, StepFigures};
use crate::tensor::DType;
use crate::units;

/// Which arithmetic counts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Flops {
    #[default]
    Definition,
    Executed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// Per modelled byte.
    pub flops_per_byte: f64,
    pub flops_per_s: f64,
}

impl Point {
    /// `None` where a logarithm would not exist.
    fn new(flops: u64, bytes: u64, time_us: f64) -> Option<Self> {
        let point =
            Self { flops_per_byte: flops as f64 / bytes as f64, flops_per_s: flops as f64 / time_us * 1e6 };
        (point.flops_per_byte.is_normal() && point.flops_per_s.is_normal()).then_some(point)
    }

    pub fn measured(run: &Run, flops: Flops) -> Option<Self> {
        let figures = run.figures.as_ref()?;
        Self::new(flops.of(&run.problem, figures), figures.traffic_bytes(), run.time_us()?)
    }

    /// Where a plan would be if it reached the roof.
    pub fn modelled(problem: &Problem, figures: &Figures, ceilings: &Ceilings, flops: Flops) -> Option<Self> {
        let bound = Bound::of(problem, figures, ceilings);
        Self::new(flops.of(problem, figures), figures.traffic_bytes(), bound.time_us())
    }

    /// Each step that does arithmetic, by what it executes.
    pub fn steps(run: &Run) -> impl Iterator<Item = (&StepFigures, Self)> {
        let times = run.measurement.iter().flat_map(|measurement| &measurement.step_times_us);
        let steps = run.figures.iter().flat_map(|figures| &figures.steps).zip(times);
        steps.filter_map(|(step, &time_us)| {
            Some((step, Self::new(step.executed_flops, step.traffic_bytes(), time_us)?))
        })
    }
}

impl Flops {
    fn of(self, problem: &Problem, figures: &Figures) -> u64 {
        match self {
            Self::Definition => problem.flops(),
            Self::Executed => figures.executed_flops(),
        }
    }
}

/// The least time that a plan's traffic takes, and the least that its arithmetic does.
pub struct Bound {
    pub memory_us: f64,
    pub arithmetic_us: f64,
}

impl Bound {
    /// The time at the roof.
    pub fn time_us(&self) -> f64 {
        self.memory_us.max(self.arithmetic_us)
    }

    pub fn of(problem: &Problem, figures: &Figures, ceilings: &Ceilings) -> Self {
        let tensor = ceilings.tensor_flops_per_s.unwrap_or(ceilings.f32_flops_per_s);
        let peak = |unit| match (unit, problem.dtype) {
            (Unit::Scalar, _) | (Unit::Unknown, DType::F32) => ceilings.f32_flops_per_s,
            (Unit::TensorTf32, _) | (Unit::Unknown, DType::Tf32) => tensor / 2.0,
            (Unit::Tensor | Unit::Unknown, _) => tensor,
        };
        Self {
            memory_us: figures.traffic_bytes() as f64 / ceilings.dram_bytes_per_s * 1e6,
            arithmetic_us: figures
                .steps
                .iter()
                .map(|step| step.executed_flops as f64 / peak(step.unit) * 1e6)
                .sum(),
        }
    }
}

/// A bandwidth's slope or a peak's level, which ends at its ridge.
pub struct Roof {
    pub label: String,
    pub ridge: Point,
    pub is_slope: bool,
    /// Whether it is one of the two that bound f32 arithmetic on data in DRAM.
    pub is_main: bool,
}

pub fn roofs(device: &Device, ceilings: &Ceilings) -> Vec<Roof> {
    let roof = |name: &str, bytes_per_s: f64, flops_per_s: f64, is_slope, is_main| Roof {
        label: format!(
            "{name} {}",
            if is_slope { units::rate(bytes_per_s, "B") } else { units::rate(flops_per_s, "FLOP") }
        ),
        ridge: Point { flops_per_byte: flops_per_s / bytes_per_s, flops_per_s },
        is_slope,
        is_main,
    };
    let Ceilings { dram_bytes_per_s: dram, cache_bytes_per_s: cache, f32_flops_per_s: peak, .. } = *ceilings;
    let highest = ceilings.tensor_flops_per_s.unwrap_or(peak);
    let mut roofs = vec![
        roof("DRAM", dram, peak, true, true),
        roof("f32", dram, peak, false, true),
        roof(device.cache_name(), cache, highest, true, false),
    ];
    roofs.push(match ceilings.tensor_flops_per_s {
        Some(tensor) => roof("Tensor cores, f16", cache, tensor, false, false),
        // It only joins the cache's slope to the peak.
        None => Roof { label: String::new(), ..roof("", cache, peak, false, false) },
    });
    // Tensor cores meet DRAM's slope further on.
    roofs.extend(
        ceilings
            .tensor_flops_per_s
            .map(|tensor| Roof { label: String::new(), ..roof("", dram, tensor, true, false) }),
    );
    roofs
}
