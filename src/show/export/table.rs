//! Runs as rows: for scripts in JSON and CSV, and for people in Markdown and HTML.

use std::collections::HashMap;
use std::io;

use serde::Serialize;

use crate::compute::device::Ceilings;
use crate::compute::plan::Options;
use crate::measure::analysis::findings::{self, Finding};
use crate::measure::analysis::{against_fastest, fastest, groups};
use crate::measure::harness::{HotLine, Metrics};
use crate::measure::profile::statistics::interval;
use crate::measure::profile::{BestCeilings, Figures, Measurement, Run, quantile};
use crate::measure::session::Session;
use crate::show::chart::{LESS_ACCURATE, findings as words};
use crate::units;

pub const HEADINGS: [&str; 10] = [
    "Problem", "Algorithm", "Device", "Status", "Time", "Throughput", "Modelled traffic", "Measured traffic",
    "Peak memory", "Error",
];

/// A run in JSON and CSV. Scripts rely on these names and on their order.
#[derive(Serialize)]
pub struct Row<'a> {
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
    samples: Option<usize>,
    time_low_us: Option<f64>,
    time_high_us: Option<f64>,
    bytes_measured_l2: Option<u64>,
    bytes_measured_steps: Option<u64>,
    fits_in_cache: bool,
    clock_mhz: Option<u32>,
    throttled_samples: Option<usize>,
    time_over_fastest: Option<f64>,
    against_fastest: Option<&'static str>,
    seed: u64,
    software: Option<String>,
    kernels_hash: Option<&'a str>,
    is_less_accurate: bool,
    layers: NamesField<'a>,
    first_finding: Option<&'static str>,
    first_finding_gain: Option<f64>,
    source_hash: Option<&'a str>,
    /// CSV cannot nest, and has neither of these.
    #[serde(skip_serializing_if = "Option::is_none")]
    findings: Option<Vec<FindingRow<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Vec<StepRow<'a>>>,
}

#[derive(Serialize)]
struct FindingRow<'a> {
    kind: &'static str,
    message: String,
    step: Option<&'a str>,
    gain: Option<f64>,
    is_measured: bool,
    lines: Vec<String>,
}

#[derive(Serialize)]
struct StepRow<'a> {
    name: &'a str,
    time_us: Option<f64>,
    blocks: Option<usize>,
    threads: Option<usize>,
    registers: Option<usize>,
    shared_bytes: Option<usize>,
    metrics: Metrics,
    hot_lines: Vec<LineRow<'a>>,
}

#[derive(Serialize)]
struct LineRow<'a> {
    file: &'a str,
    line: usize,
    share: f32,
    stall: &'a str,
}

fn step_rows(run: &Run) -> Vec<StepRow<'_>> {
    let (steps, measurement) =
        (run.figures.iter().flat_map(|figures| &figures.steps), run.measurement.as_ref());
    let rows = steps.enumerate().map(|(index, step)| {
        let kernel = measurement.and_then(|of| of.kernel_of(index));
        let hot_lines =
            measurement.and_then(|of| of.source_of(index)).into_iter().flat_map(|it| &it.hot_lines);
        let hot_lines = hot_lines.map(|HotLine { file, line, samples }| LineRow {
            file,
            line: *line,
            share: samples.share,
            stall: &samples.stall,
        });
        StepRow {
            name: &step.name,
            time_us: measurement.and_then(|of| of.step_times_us.get(index).copied()),
            blocks: kernel.map(|kernel| kernel.blocks),
            threads: kernel.map(|kernel| kernel.threads),
            registers: kernel.map(|kernel| kernel.registers),
            shared_bytes: kernel.map(|kernel| kernel.shared_bytes),
            metrics: measurement.and_then(|of| of.metrics_of(index)).cloned().unwrap_or_default(),
            hot_lines: hot_lines.collect(),
        }
    });
    rows.collect()
}

/// An array in JSON, and names with commas between them in CSV.
#[derive(Serialize)]
#[serde(untagged)]
pub enum NamesField<'a> {
    Array(Vec<&'a str>),
    Text(String),
}

impl<'a> NamesField<'a> {
    pub fn new(names: Vec<&'a str>, is_nested: bool) -> Self {
        if is_nested { Self::Array(names) } else { Self::Text(names.join(", ")) }
    }
}

/// An object in JSON, and `name=value,…` in CSV, which cannot nest.
#[derive(Serialize)]
#[serde(untagged)]
pub enum OptionsField<'a> {
    Object(&'a Options),
    Text(String),
}

impl<'a> OptionsField<'a> {
    pub fn new(options: &'a Options, is_nested: bool) -> Self {
        if is_nested { Self::Object(options) } else { Self::Text(options.to_string()) }
    }
}

fn row<'a>(run: &'a Run, fastest: Option<&Run>, ceilings: Option<Ceilings>, is_nested: bool) -> Row<'a> {
    let (figures, measurement) = (run.figures.as_ref(), run.measurement.as_ref());
    let known = figures.and_then(Figures::if_known);
    let time = |share| quantile(&measurement?.samples_us, share);
    let median = measurement.and_then(|measurement| interval(&measurement.samples_us));
    let (counters, clocks, provenance) = measurement
        .map_or((None, None, None), |of| (of.counters.as_ref(), of.clocks.as_ref(), of.provenance.as_ref()));
    let (ratio, is_fastest) =
        (against_fastest(run, fastest), fastest.is_some_and(|it| std::ptr::eq(it, run)));
    let memory = figures.and_then(|figures| figures.if_memory_is_known());
    let found = findings::of(run, ceilings);
    let finding_row = |finding: &Finding| FindingRow {
        kind: finding.evidence.kind(),
        message: words::message(finding, run),
        step: words::step_name(finding, run),
        gain: finding.gain,
        is_measured: finding.is_measured,
        lines: finding.lines(run).into_iter().map(words::place).collect(),
    };
    Row {
        problem: run.problem.to_string(),
        algorithm: &run.selection.algorithm,
        options: OptionsField::new(&run.selection.options, is_nested),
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
        bytes_measured: run.counted().map(|counted| counted.dram()),
        workspace_bytes: memory.map(|figures| figures.workspace_bytes),
        peak_bytes: memory.map(|figures| figures.peak_bytes),
        allocated_bytes: measurement.map(|measurement| measurement.allocated_bytes),
        dram_ceiling_bytes_per_s: ceilings.map(|ceilings| ceilings.dram_bytes_per_s),
        largest_error: measurement.and_then(|measurement| measurement.largest_error),
        effective_flops_per_s: run.flops_per_s(),
        engine: measurement.and_then(Measurement::engines),
        zero_share: figures.and_then(|figures| figures.zero_share),
        workspace_limit_bytes: run.workspace_limit,
        samples: measurement.map(|measurement| measurement.samples_us.len()),
        time_low_us: median.map(|[low, _]| low),
        time_high_us: median.map(|[_, high]| high),
        bytes_measured_l2: run.counted().map(|counted| counted.l2),
        bytes_measured_steps: counters
            .map(|of| of.steps.iter().map(|step| step.dram()).fold(0, u64::saturating_add)),
        fits_in_cache: run.fits_in_cache(),
        clock_mhz: clocks.map(|clocks| clocks.multiprocessor_mhz[0]),
        throttled_samples: clocks.map(|clocks| clocks.throttled.len()),
        time_over_fastest: ratio.map(|ratio| ratio.estimate),
        against_fastest: ratio.map(|ratio| if is_fastest { "fastest" } else { ratio.outcome().name() }),
        seed: run.seed,
        software: provenance.map(|provenance| provenance.software.join(", ")),
        kernels_hash: provenance.and_then(|provenance| provenance.kernels_hash.as_deref()),
        is_less_accurate: run.is_less_accurate(),
        layers: NamesField::new(Vec::new(), is_nested),
        first_finding: found.first().map(|finding| finding.evidence.kind()),
        first_finding_gain: found.first().and_then(|finding| finding.gain),
        source_hash: run.selection.source_hash(),
        findings: is_nested.then(|| found.iter().map(finding_row).collect()),
        steps: is_nested.then(|| step_rows(run)),
    }
}

pub fn rows(session: &Session, is_nested: bool) -> Vec<Row<'_>> {
    let (runs, mut layers) = (&session.runs, HashMap::<_, Vec<&str>>::new());
    for layer in session.view_state.compare.suites.iter().flat_map(|suite| &suite.layers) {
        layers
            .entry(layer.problem)
            .or_default()
            .extend(Some(layer.name.as_str()).filter(|name| !name.is_empty()));
    }
    let winners = groups(runs).into_iter().filter_map(fastest);
    let winners: HashMap<_, &Run> = winners.map(|run| (run.conditions(), run)).collect();
    let mut ceilings = BestCeilings::default();
    runs.iter().for_each(|run| ceilings.add(run));
    let rows = runs.iter().map(|run| Row {
        layers: NamesField::new(layers.get(&run.problem).cloned().unwrap_or_default(), is_nested),
        ..row(run, winners.get(&run.conditions()).copied(), ceilings.of(&run.device), is_nested)
    });
    rows.collect()
}

pub fn json(rows: &[impl Serialize]) -> io::Result<Vec<u8>> {
    Ok((serde_json::to_string_pretty(rows)? + "\n").into_bytes())
}

/// A text that a spreadsheet would take for a formula gets an apostrophe before it.
pub fn csv(rows: &[impl Serialize]) -> io::Result<Vec<u8>> {
    let (mut plain, mut safe) = (csv::Writer::from_writer(Vec::new()), csv::Writer::from_writer(Vec::new()));
    rows.iter().try_for_each(|row| plain.serialize(row))?;
    let plain = plain.into_inner().map_err(csv::IntoInnerError::into_error)?;
    let as_text =
        |cell: &str| match cell.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r'])
            && cell.parse::<f64>().is_err()
        {
            true => format!("'{cell}"),
            false => cell.to_owned(),
        };
    for record in csv::ReaderBuilder::new().has_headers(false).from_reader(&plain[..]).records() {
        safe.write_record(record?.iter().map(as_text))?;
    }
    safe.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// A run's cells, in the order of [`HEADINGS`].
pub fn cells(run: &Run) -> [String; 10] {
    let (row, figure) =
        (row(run, None, None, false), |value: Option<f64>| value.map_or("–".into(), units::figure));
    let size = |bytes: Option<u64>| bytes.map_or("–".into(), units::bytes);
    [
        row.problem,
        run.selection.to_string(),
        format!("{}, {}", row.device, row.cache),
        row.reason
            .or(row.is_less_accurate.then_some(LESS_ACCURATE))
            .map_or(row.status.to_owned(), |reason| format!("{}: {reason}", row.status)),
        row.time_us.map_or("–".into(), units::time),
        row.effective_flops_per_s.map_or("–".into(), |rate| units::rate(rate, "FLOP")),
        size(row.bytes_model),
        size(row.bytes_measured),
        size(row.peak_bytes),
        figure(row.error),
    ]
}

pub fn markdown(runs: &[Run]) -> String {
    let as_text = |letter: char| match letter {
        '\\' | '|' | '<' | '>' | '[' | ']' | '*' | '_' | '`' | '&' | '~' => format!("\\{letter}"),
        _ if letter.is_control() => " ".to_owned(),
        _ => letter.to_string(),
    };
    let line = |cells: [String; 10]| {
        format!("| {} |\n", cells.map(|cell| String::from_iter(cell.chars().map(as_text))).join(" | "))
    };
    let start = line(HEADINGS.map(str::to_owned)) + &"|---".repeat(4) + &"|--:".repeat(6) + "|\n";
    start + &String::from_iter(runs.iter().map(cells).map(line))
}
