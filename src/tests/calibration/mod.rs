//! The data behind the cost model for tensor cores, and the commands that time it and fit the model again.

mod fit;

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::compute::algorithms::Selection;
use crate::compute::algorithms::gemm::gpu::cost::{H100, Workload, candidates};
use crate::compute::plan::Plan;
use crate::compute::problem::Problem;
use crate::measure::harness::CacheState;
use crate::measure::profile::inputs;

const RECORDED: &str = include_str!("h100.csv");
const CANDIDATES: usize = 6;
const SAMPLES: usize = 5;

/// A row of the data is one of these and a [`Workload`].
#[derive(Clone, Serialize, Deserialize)]
struct Timing {
    problem: String,
    algorithm: String,
    time_us: f64,
}

/// The timed configurations of each GEMM.
fn recorded() -> Vec<Vec<(Timing, Workload)>> {
    let rows = csv::Reader::from_reader(RECORDED.as_bytes()).into_deserialize::<Timing>();
    let workloads = csv::Reader::from_reader(RECORDED.as_bytes()).into_deserialize::<Workload>();
    let rows = Vec::from_iter(rows.zip(workloads).map(|(timing, work)| (timing.unwrap(), work.unwrap())));
    Vec::from_iter(
        rows.chunk_by(|(a, _), (b, _)| (&a.problem, &a.algorithm) == (&b.problem, &b.algorithm))
            .map(Vec::from),
    )
}

/// The steps that the model accounts for: the GEMM, its packing and its reduction.
fn modelled_steps(plan: &Plan) -> Range<usize> {
    let gemm = plan.steps.iter().position(|step| !step.unit.is_scalar()).expect("a step is on tensor cores");
    let has = |index: Option<usize>, ending| {
        usize::from(
            index.and_then(|index| plan.steps.get(index)).is_some_and(|step| step.name.ends_with(ending)),
        )
    };
    gemm - has(gemm.checked_sub(1), ": pack")..gemm + 1 + has(Some(gemm + 1), "partial sums")
}

#[test]
fn the_models_first_choices_are_close_to_the_fastest_recorded() {
    let regret = fit::regret(&H100, &recorded());
    assert!(regret < 1.04, "they take {regret} times as long");
}

/// Times the recorded GEMMs' candidates afresh, and writes them to `timings.csv` as they come.
#[test]
#[ignore = "a command for an NVIDIA GPU, which judges nothing"]
fn time_candidates() {
    let backend = super::gpu();
    let (device, mut file) = (backend.device(), csv::Writer::from_path("timings.csv").unwrap());
    for (gemm, _) in recorded().iter().map(|rows| &rows[0]) {
        let (problem, selection): (Problem, Selection) =
            (gemm.problem.parse().unwrap(), gemm.algorithm.parse().unwrap());
        let planned = (0..CANDIDATES).into_par_iter().filter_map(|rank| {
            let (plan, workload) = candidates::with_rank(rank, || selection.plan(&problem, device));
            plan.ok().zip(workload)
        });
        let planned: Vec<(Plan, Workload)> = planned.collect();
        backend.prepare(&Vec::from_iter(planned.iter().map(|(plan, _)| plan)));
        for (plan, workload) in &planned {
            let mut loaded = backend.load(plan).unwrap();
            inputs::fill(loaded.as_mut(), plan, 0).unwrap();
            loaded.execute(0..plan.steps.len(), CacheState::Cold).unwrap();
            let mut times =
                [(); SAMPLES].map(|()| loaded.execute(modelled_steps(plan), CacheState::Cold).unwrap());
            times.sort_by(f64::total_cmp);
            let time_us = (100.0 * times[SAMPLES / 2]).round() / 100.0;
            file.serialize((Timing { time_us, ..gemm.clone() }, workload)).unwrap();
        }
        file.flush().unwrap();
    }
}

/// Prints the rates that fit the recorded times best.
#[test]
#[ignore = "a command, which judges nothing"]
fn fit_rates() {
    let gemms = recorded();
    let rates = fit::rates(&H100, &gemms);
    let [before, after] = [&H100, &rates].map(|rates| fit::regret(rates, &gemms));
    println!(
        "{rates:#?}\nThe first choices take {after:.3} times as long as the fastest; before, {before:.3}."
    );
}
