//! What limits a run, and what could be gained.

use super::roofline::Bound;
use crate::device::Ceilings;
use crate::plan::Unit;
use crate::profile::{Run, Status};
use crate::tensor::DType;
use crate::units;

/// Below this share of both roofs, neither is what limits a run.
const NEAR_A_ROOF: f64 = 0.55;

/// `ceilings` are those that the run is shown under.
pub fn verdict(run: &Run, ceilings: Option<Ceilings>) -> String {
    match &run.status {
        Status::Ok => {
            let limit =
                ceilings.and_then(|ceilings| limit(run, ceilings)).unwrap_or_else(|| "Verified.".to_owned());
            run.caveat().map_or(limit.clone(), |caveat| format!("{limit} Note that {caveat}."))
        }
        Status::Wrong(cause) => format!("Wrong: {cause}."),
        Status::Unsupported(reason) => format!("Does not apply: it {reason}."),
        Status::Failed(cause) => format!("Failed: {cause}."),
    }
}

fn limit(run: &Run, ceilings: Ceilings) -> Option<String> {
    let (figures, time_us) = (run.figures.as_ref()?, run.time_us()?);
    let bound = Bound::of(&run.problem, figures, &ceilings);
    let (memory, arithmetic) = (bound.memory_us / time_us, bound.arithmetic_us / time_us);
    let bandwidth = format!("{:.0}% of DRAM bandwidth", 100.0 * memory);
    let is_scalar = |unit| unit == Unit::Scalar || (unit == Unit::Unknown && run.problem.dtype == DType::F32);
    let units = if figures.steps.iter().all(|step| is_scalar(step.unit)) { "f32" } else { "tensor cores'" };
    let peak = format!("{:.0}% of the {units} peak", 100.0 * arithmetic);
    let moving = match figures.traffic_bytes() as f64 / figures.minimum_bytes.max(1) as f64 {
        ..1.05 => "moving only the minimum".to_owned(),
        excess => format!("moving {excess:.1} times the minimum"),
    };
    Some(if time_us < 2.0 * ceilings.launch_us {
        format!(
            "Launch-bound: an empty step takes {}. A larger problem says more.",
            units::time(ceilings.launch_us)
        )
    } else if !figures.is_known() {
        format!(
            "A library's own kernels. By the definition's traffic and arithmetic: {bandwidth} and {peak}."
        )
    } else if memory > 1.0 {
        format!("Served from cache: its modelled traffic would be {bandwidth}, {moving}.")
    } else if memory.max(arithmetic) < NEAR_A_ROOF {
        format!("Under both roofs: {bandwidth} and {peak}, {moving}.")
    } else if memory >= arithmetic {
        format!("Memory-bound: {bandwidth}, {moving}.")
    } else {
        let excess = figures.executed_flops() as f64 / run.problem.flops().max(1) as f64;
        format!("Compute-bound: {peak}, executing {excess:.1} times the definition's arithmetic.")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algorithms::Selection;
    use crate::device::examples;
    use crate::profile::{Figures, Measurement, Settings, StepFigures};

    /// On a device that moves a byte or does ten FLOPs each microsecond.
    fn verdict_of(bytes: u64, flops: u64, time_us: f64) -> String {
        let (problem, selection) = ("wtconv 1x1x4x4".parse().unwrap(), Selection::with_defaults("any"));
        let step = StepFigures {
            name: String::new(),
            read_bytes: bytes,
            written_bytes: 0,
            executed_flops: flops,
            unit: Unit::Scalar,
        };
        let run = Run {
            ceilings: Some(Ceilings {
                dram_bytes_per_s: 1e6,
                cache_bytes_per_s: 1e7,
                f32_flops_per_s: 1e7,
                tensor_flops_per_s: None,
                launch_us: 4.0,
            }),
            figures: Some(Figures {
                minimum_bytes: 200,
                workspace_bytes: 0,
                peak_bytes: 0,
                zero_share: None,
                steps: vec![step],
            }),
            measurement: Some(Measurement {
                samples_us: vec![time_us],
                error: Some(0.0),
                allocated_bytes: 0,
                step_times_us: vec![],
                kernels: vec![],
                libraries: vec![],
                largest_error: None,
            }),
            ..Run::unmeasured(&problem, &selection, &examples::cpu(), &Settings::default(), Status::Ok)
        };
        verdict(&run, run.ceilings)
    }

    #[test]
    fn the_nearer_roof_is_the_limit() {
        assert_eq!(
            verdict_of(840, 10, 1000.0),
            "Memory-bound: 84% of DRAM bandwidth, moving 4.2 times the minimum."
        );
        assert!(
            verdict_of(200, 5568, 1000.0)
                .starts_with("Compute-bound: 56% of the f32 peak, executing 3.0 times")
        );
        assert!(verdict_of(200, 10, 1000.0).starts_with("Under both roofs: 20%"));
        assert!(verdict_of(2000, 10, 1000.0).starts_with("Served from cache"));
        assert!(verdict_of(1, 1, 5.0).starts_with("Launch-bound"));
    }
}
