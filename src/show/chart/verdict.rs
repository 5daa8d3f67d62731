//! What limits a run, and what to know before trusting its figures, in sentences.

use crate::compute::device::Ceilings;
use crate::compute::plan::Unit;
use crate::measure::analysis::{AboveRoof, Limit, Utilisation};
use crate::measure::profile::tolerance::accuracy_limit;
use crate::measure::profile::{Run, Status};
use crate::units;

/// The mark of a run that is right for its algorithm, but much less accurate than its type.
pub const LESS_ACCURATE: &str = "less accurate";

/// `ceilings` are those that the run is shown against, here and on any plot beside it.
pub fn verdict(run: &Run, ceilings: Option<Ceilings>) -> String {
    match &run.status {
        Status::Ok => {
            let limit = ceilings.and_then(|ceilings| limit(run, &ceilings));
            let accuracy = accuracy(run).map(|accuracy| format!("Not ranked, since it is {accuracy}."));
            match [accuracy, limit] {
                [None, None] => "Verified.".to_owned(),
                sentences => Vec::from_iter(sentences.into_iter().flatten()).join(" "),
            }
        }
        Status::Wrong(cause) => format!("Wrong: {cause}."),
        Status::Unsupported(reason) => format!("Does not apply: it {reason}."),
        Status::Failed(cause) => format!("Failed: {cause}."),
    }
}

/// The mark of a less accurate run, with its reason.
pub fn accuracy(run: &Run) -> Option<String> {
    let (error, limit) = (run.verified()?.error?, accuracy_limit(run.problem.dtype));
    let dtype = run.problem.dtype.name();
    run.is_less_accurate()
        .then(|| format!("{LESS_ACCURATE} than {dtype} should be (error {error:.1e}, limit {limit:.1e})"))
}

/// What an expert would want to know before trusting the figures.
pub fn remarks(run: &Run, ceilings: Option<Ceilings>) -> Vec<String> {
    let Some(measurement) = run.verified() else { return Vec::new() };
    let cache = if run.device.gpu().is_some() { "L2" } else { "the cache" };
    let remarks = [
        ceilings.and_then(|ceilings| above_the_roof(run, &ceilings)),
        run.fits_in_cache()
            .then(|| format!("All that it touches fits in {cache}, so DRAM need not limit it")),
        run.lacks_cached_writes().then(|| {
            "Its measured traffic, from an earlier version, lacks the writes that were still in L2".into()
        }),
        run.caveat().map(|caveat| format!("Note that {caveat}")),
        measurement.throttling_remark(),
    ];
    remarks.into_iter().flatten().map(|remark| remark + ".").collect()
}

fn above_the_roof(run: &Run, ceilings: &Ceilings) -> Option<String> {
    let used = Utilisation::of(run, ceilings)?;
    let cause = match used.above_roof? {
        AboveRoof::LibraryExecutesLess => "the library executes less than the definition's arithmetic",
        AboveRoof::RoofIsLow => "this run did better than the micro-kernel that measured it",
        AboveRoof::AlgorithmExecutesLess => &format!(
            "the definition counts {:.1} times the arithmetic that it executes",
            1.0 / used.arithmetic_ratio
        ),
        AboveRoof::TrafficStaysInCache => "some of its modelled traffic stays in cache",
    };
    Some(format!("It can plot above the roof, because {cause}"))
}

fn limit(run: &Run, ceilings: &Ceilings) -> Option<String> {
    let used = Utilisation::of(run, ceilings)?;
    let percent =
        |share: f64| if share < 0.01 { "under 1%".to_owned() } else { format!("{:.0}%", 100.0 * share) };
    let bandwidth = format!("{} of DRAM bandwidth", percent(used.memory));
    let peak = match used.unit {
        Some(Unit::Tensor) => "the tensor cores' peak",
        Some(Unit::TensorTf32) => "the tensor cores' TF32 peak",
        Some(_) => "the f32 peak",
        None => "the f32 and tensor peaks together",
    };
    // The roofline counts the definition's FLOPs unless it is told otherwise.
    let flops = if (used.arithmetic_ratio - 1.0).abs() < 0.01 { "" } else { " in executed FLOPs" };
    let peak = format!("{} of {peak}{flops}", percent(used.arithmetic));
    let source = if used.is_measured { "" } else { " by the model" };
    let moving = match used.traffic_ratio {
        ..1.05 => format!("moving only the minimum{source}"),
        ratio => format!("moving {ratio:.1} times the minimum{source}"),
    };
    Some(match used.limit {
        Limit::Launch => format!(
            "Launch-bound: an empty step takes {}. A larger problem says more.",
            units::time(ceilings.launch_us)
        ),
        Limit::Unknown if used.is_measured => {
            format!("Its inner work is not known: {bandwidth} and, by the definition, {peak}, {moving}.")
        }
        Limit::Unknown => format!(
            "Its inner work is not known. By the definition's traffic and arithmetic: {bandwidth} and {peak}."
        ),
        Limit::Cache => format!("Served from cache: it would need {bandwidth}, {moving}."),
        Limit::Neither => format!("Under both roofs: {bandwidth} and {peak}, {moving}."),
        Limit::Memory => format!("Memory-bound: {bandwidth}, {moving}."),
        Limit::Compute => format!(
            "Compute-bound: {peak}. It executes {:.1} times the definition's FLOPs.",
            used.arithmetic_ratio
        ),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::algorithms::Selection;
    use crate::compute::device::examples;
    use crate::measure::profile::{Figures, Measurement, Settings, StepFigures};

    fn verdict(run: &Run) -> String {
        super::verdict(run, run.ceilings)
    }

    fn remarks(run: &Run) -> Vec<String> {
        super::remarks(run, run.ceilings)
    }

    #[test]
    fn a_library_is_held_to_the_units_that_its_card_has() {
        let mut run = run_of(1, 1000, 200.0);
        (run.problem.dtype, run.figures.as_mut().unwrap().steps[0].unit) =
            (crate::compute::tensor::DType::Bf16, Unit::Unknown);
        run.ceilings.as_mut().unwrap().tensor_flops_per_s = Some(1e8);
        let on = |card: usize| verdict(&Run { device: examples::gpus()[card].clone(), ..run.clone() });
        assert!(on(0).contains("f32 peak") && on(1).contains("tensor cores' peak"), "{}", on(0));
    }

    /// On a device that moves a byte or does ten FLOPs each microsecond.
    fn run_of(bytes: u64, flops: u64, time_us: f64) -> Run {
        let (problem, selection) = ("wtconv 1x1x4x4".parse().unwrap(), Selection::with_defaults("any"));
        let step = StepFigures {
            name: String::new(),
            read_bytes: bytes,
            written_bytes: 0,
            executed_flops: flops,
            unit: Unit::Scalar,
            live_bytes: None,
        };
        Run {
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
                has_uncounted_memory: false,
                zero_share: None,
                steps: vec![step],
            }),
            measurement: Some(Measurement { samples_us: vec![time_us], ..Measurement::default() }),
            ..Run::unmeasured(&problem, &selection, &examples::cpu(), &Settings::default(), Status::Ok)
        }
    }

    #[test]
    fn measured_bytes_take_the_place_of_modelled_ones_and_a_point_above_a_roof_is_explained() {
        let mut run = run_of(2000, 10, 1000.0);
        let whole = crate::measure::harness::Counted { dram_read: 500, dram_written: 200, l2: 2000 };
        run.measurement.as_mut().unwrap().counters =
            Some(crate::measure::profile::Counters { whole, steps: vec![whole], has_cached_writes: true });
        assert_eq!(verdict(&run), "Memory-bound: 70% of DRAM bandwidth, moving 3.5 times the minimum.");
        assert!(
            remarks(&run)[0].contains("stays in cache") && remarks(&run)[1].contains("fits in the cache")
        );
        assert!(remarks(&run_of(1, 464, 100.0))[0].contains("counts 4.0 times the arithmetic"));
        assert!(!remarks(&run_of(1, 464, 200.0))[0].contains("roof"));
    }

    #[test]
    fn the_nearer_roof_is_the_limit() {
        let verdict_of = |bytes, flops, time_us| verdict(&run_of(bytes, flops, time_us));
        assert_eq!(
            verdict_of(840, 10, 1000.0),
            "Memory-bound: 84% of DRAM bandwidth, moving 4.2 times the minimum by the model."
        );
        assert!(
            verdict_of(200, 5568, 1000.0)
                .starts_with("Compute-bound: 56% of the f32 peak in executed FLOPs. It executes 3.0 times")
        );
        assert!(verdict_of(200, 10, 1000.0).starts_with("Under both roofs: 20%"));
        assert!(verdict_of(2000, 10, 1000.0).starts_with("Served from cache"));
        assert!(verdict_of(1, 1, 5.0).starts_with("Launch-bound"));
    }
}
