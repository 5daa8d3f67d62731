//! Printing runs, for `run` and `show`.

use serde::Serialize;

use super::Failure;
use super::output::{self, Format};
use crate::plan::Options;
use crate::profile::{Figures, Measurement, Run, quantile};
use crate::units;

/// Scripts rely on these names.
#[derive(Serialize)]
struct Row<'a> {
    problem: String,
    algorithm: &'a str,
    options: OptionsField<'a>,
    device: &'a str,
    status: &'static str,
    reason: Option<&'a str>,
    cache: &'static str,
    time_us: Option<f64>,
    time_q1_us: Option<f64>,
    time_q3_us: Option<f64>,
    error: Option<f64>,
    flops: u64,
    flops_executed: Option<u64>,
    bytes_model: Option<u64>,
    bytes_measured: Option<u64>,
    workspace_bytes: Option<u64>,
    peak_bytes: Option<u64>,
    allocated_bytes: Option<u64>,
    dram_ceiling_bytes_per_s: Option<f64>,
    largest_error: Option<f64>,
    effective_flops_per_s: Option<f64>,
    engine: Option<String>,
    zero_share: Option<f64>,
    workspace_limit_bytes: Option<u64>,
}

/// An object in JSON, and `name=value,…` in CSV, which cannot nest.
#[derive(Serialize)]
#[serde(untagged)]
pub enum OptionsField<'a> {
    Object(&'a Options),
    Text(String),
}

impl<'a> OptionsField<'a> {
    pub fn new(options: &'a Options, format: Format) -> Self {
        if format == Format::Json { Self::Object(options) } else { Self::Text(options.to_string()) }
    }
}

pub fn print(runs: &[Run], format: Format) -> Result<(), Failure> {
    let rows: Vec<Row<'_>> = runs.iter().map(|run| row(run, format)).collect();
    let groups = runs.chunk_by(|a, b| (a.problem, &a.device, a.cache) == (b.problem, &b.device, b.cache));
    Ok(output::print(format, &rows, || groups.map(table).collect::<Vec<_>>().join("\n"))?)
}

fn row(run: &Run, format: Format) -> Row<'_> {
    let (figures, measurement) = (run.figures.as_ref(), run.measurement.as_ref());
    let known = figures.filter(|figures| figures.is_known());
    let time = |share| quantile(&measurement?.samples_us, share);
    Row {
        problem: run.problem.to_string(),
        algorithm: &run.selection.algorithm,
        options: OptionsField::new(&run.selection.options, format),
        device: &run.device.name,
        status: run.status.name(),
        reason: run.status.reason(),
        cache: run.cache.name(),
        time_us: run.time_us(),
        time_q1_us: time(0.25),
        time_q3_us: time(0.75),
        error: measurement.and_then(|measurement| measurement.error),
        flops: run.problem.flops(),
        flops_executed: known.map(Figures::executed_flops),
        bytes_model: known.map(Figures::traffic_bytes),
        bytes_measured: None,
        workspace_bytes: figures.map(|figures| figures.workspace_bytes),
        peak_bytes: figures.map(|figures| figures.peak_bytes),
        allocated_bytes: measurement.map(|measurement| measurement.allocated_bytes),
        dram_ceiling_bytes_per_s: run.ceilings.map(|ceilings| ceilings.dram_bytes_per_s),
        largest_error: measurement.and_then(|measurement| measurement.largest_error),
        effective_flops_per_s: run.flops_per_s(),
        engine: measurement.and_then(Measurement::engines),
        zero_share: figures.and_then(|figures| figures.zero_share),
        workspace_limit_bytes: run.workspace_limit,
    }
}

/// The runs of one problem on one device.
fn table(runs: &[Run]) -> String {
    let cells = |run: &Run| {
        let row = row(run, Format::Table);
        let figures = [
            row.time_us.map(units::time),
            row.effective_flops_per_s.map(|rate| units::rate(rate, "FLOP")),
            row.flops_executed.map(|flops| units::count(flops as f64, "FLOP")),
            row.bytes_model.map(units::bytes),
            row.workspace_bytes.map(units::bytes),
            row.peak_bytes.map(units::bytes),
            row.error.map(|error| format!("{error:.1e}")),
            row.largest_error.map(|error| format!("{error:.1e}")),
        ];
        let detail = row.engine.or_else(|| run.figures.as_ref()?.zeros_remark());
        let remark = row.reason.or(run.caveat()).or(detail.as_deref());
        let status = remark.map_or(row.status.to_owned(), |remark| format!("{}: {remark}", row.status));
        let figures = figures.map(|figure| figure.unwrap_or_else(|| "-".into()));
        [run.selection.to_string()].into_iter().chain(figures).chain([status]).collect()
    };
    let Run { problem, device, cache, .. } = &runs[0];
    let headings = [
        "algorithm", "time", "effective", "executed", "modelled traffic", "workspace", "peak memory",
        "error", "largest", "",
    ];
    format!(
        "{problem}  ({}, {} cache)\n{}",
        device.name,
        cache.name(),
        output::table(&headings, runs.iter().map(cells).collect())
    )
}
