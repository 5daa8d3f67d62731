//! Printing runs, for `run` and `show`.

use super::Failure;
use super::output::{self, Format};
use crate::compute::device::Ceilings;
use crate::compute::problem::Suite;
use crate::measure::analysis::network::Network;
use crate::measure::analysis::{against_fastest, fastest, findings, groups};
use crate::measure::profile::statistics::{Outcome, noise};
use crate::measure::profile::{Figures, Run};
use crate::measure::session::{Runs, Session, distinct};
use crate::show::chart::figures::zeros_remark;
use crate::show::chart::network::{CAVEAT, total_in_words};
use crate::show::chart::{LESS_ACCURATE, accuracy, findings as words};
use crate::show::export::{conditions, table};
use crate::units;

pub fn print(session: &Session, format: Format) -> Result<(), Failure> {
    let for_people = || {
        let runs = Runs::of(session.runs.clone());
        let problems = groups(&session.runs).into_iter().map(|group| {
            let filtered = runs.like(group[0]);
            let heading = format!("{}  ({})\n", group[0].problem, conditions(filtered));
            heading + &of_problem(&group) + &of_findings(&group, filtered.ceilings()) + &of_errors(&group)
        });
        Vec::from_iter(problems.chain(of_suites(&session.view_state.compare.suites, &runs))).join("\n")
    };
    let refusals =
        session.runs.iter().filter_map(|run| run.measurement.as_ref()?.diagnosis.as_ref()?.refusal.as_ref());
    distinct(refusals).into_iter().for_each(|cause| output::note(&format!("not fully diagnosed: {cause}")));
    Ok(output::print(format, &table::rows(session, format == Format::Json), for_people)?)
}

/// The runs of one problem on one device.
fn of_problem(runs: &[&Run]) -> String {
    let (fastest, is_counted) = (fastest(runs.to_vec()), runs.iter().any(|run| run.counted().is_some()));
    let cells = |run: &Run| {
        let (figures, measurement) = (run.figures.as_ref(), run.measurement.as_ref());
        let known = figures.and_then(Figures::if_known);
        let standing = against_fastest(run, fastest).map(|ratio| match ratio.outcome() {
            _ if fastest.is_some_and(|fastest| std::ptr::eq(fastest, run)) => "fastest".to_owned(),
            Outcome::Slower => format!("{}× slower", units::figure(ratio.estimate)),
            outcome => outcome.name().to_owned(),
        });
        let cells = [
            run.time_us().map(units::time),
            measurement.and_then(|of| noise(&of.samples_us)).map(|noise| format!("{:.1}%", 100.0 * noise)),
            standing.or(run.is_less_accurate().then(|| LESS_ACCURATE.to_owned())),
            run.flops_per_s().map(|rate| units::rate(rate, "FLOP")),
            known.map(|figures| units::count(figures.executed_flops() as f64, "FLOP")),
            known.map(Figures::traffic_bytes).map(units::bytes),
            run.counted().map(|counted| units::bytes(counted.dram())),
            figures.and_then(Figures::if_memory_is_known).map(|it| units::bytes(it.workspace_bytes)),
            figures.and_then(Figures::if_memory_is_known).map(|it| units::bytes(it.peak_bytes)),
            measurement.and_then(|of| of.error).map(|error| format!("{error:.1e}")),
            measurement.and_then(|of| of.largest_error).map(|error| format!("{error:.1e}")),
        ];
        [run.selection.to_string()]
            .into_iter()
            .chain(cells.map(|cell| cell.unwrap_or("-".into())))
            .chain([status(run)])
            .collect()
    };
    let mut headings = vec![
        "algorithm", "time", "±", "standing", "effective", "executed", "modelled traffic", "measured",
        "workspace", "peak memory", "error", "largest", "",
    ];
    let mut rows: Vec<Vec<String>> = runs.iter().copied().map(cells).collect();
    if let Some(column) = headings.iter().position(|&heading| heading == "measured").filter(|_| !is_counted) {
        headings.remove(column);
        rows.iter_mut().for_each(|row| drop(row.remove(column)));
    }
    output::table(&headings, rows)
}

/// Each run's first finding, or all of them if it is alone or was diagnosed.
fn of_findings(runs: &[&Run], ceilings: Option<Ceilings>) -> String {
    let lines = runs.iter().flat_map(|&run| {
        let is_diagnosed = run.verified().is_some_and(|measurement| measurement.diagnosis.is_some());
        let count = if is_diagnosed || runs.len() == 1 { usize::MAX } else { 1 };
        let found = findings::of(run, ceilings).into_iter().take(count);
        found.map(move |finding| format!("  {}: {}\n", run.asked(), words::line(&finding, run)))
    });
    lines.collect()
}

/// The compiler's or Python's messages of each failed run, and where each wrong one's errors lie.
fn of_errors(runs: &[&Run]) -> String {
    let details = runs.iter().filter(|run| run.has_failed()).filter_map(|run| {
        let map = run.measurement.as_ref().and_then(|measurement| measurement.error_map.as_ref());
        let (title, lines) = match map.filter(|map| map.worst > 0.0) {
            Some(map) => {
                (format!("errors over the plane of {}, from 0 to 9", map.tensor), map.rows.join("\n"))
            }
            None => ("messages".to_owned(), run.status.reason()?.split_once('\n')?.1.to_owned()),
        };
        let lines = lines.lines().map(|line| format!("    {}\n", line.replace(char::is_control, " ")));
        Some(format!("  {}, {title}:\n{}", run.asked(), String::from_iter(lines)))
    });
    details.collect()
}

fn status(run: &Run) -> String {
    let measurement = run.measurement.as_ref();
    let remarks = [
        accuracy(run),
        run.status.reason().and_then(|reason| reason.lines().next()).or(run.caveat()).map(str::to_owned),
        run.selection.source.as_ref().map(|source| format!("version {}", source.version())),
        measurement.and_then(|measurement| measurement.engines()),
        measurement.and(run.figures.as_ref()).and_then(zeros_remark),
        measurement
            .filter(|_| run.fits_in_cache())
            .map(|_| format!("fits in {}", if run.device.gpu().is_some() { "L2" } else { "cache" })),
        measurement.and_then(|measurement| measurement.throttling_remark()),
    ];
    match Vec::from_iter(remarks.into_iter().flatten()).join("; ").as_str() {
        "" => run.status.name().to_owned(),
        remarks => format!("{}: {remarks}", run.status.name()),
    }
}

/// Each suite's layers and total, for each device, cache state and workspace limit.
fn of_suites(suites: &[Suite], runs: &Runs) -> Vec<String> {
    let (mut tables, mut totals) = (Vec::new(), Vec::new());
    for filtered in runs.by_conditions() {
        for network in suites.iter().map(|suite| Network::of(suite, filtered)) {
            let title = format!("{}  ({})", network.name, conditions(filtered));
            tables.push(format!("{title}\n{}", of_network(&network)));
            totals.push(vec![title, total_in_words(&network)]);
        }
    }
    tables.extend(
        (!totals.is_empty()).then(|| format!("{CAVEAT}\n{}", output::table(&["suite", "total"], totals))),
    );
    tables
}

fn of_network(network: &Network) -> String {
    let rows = network.layers.iter().map(|layer| {
        let best = layer.best().zip(layer.total_us()).map(|(run, all_us)| {
            let share = format!("{:.1}%", 100.0 * all_us / network.total_us());
            [run.asked().to_string(), units::time(all_us / layer.count as f64), units::time(all_us), share]
        });
        let why_none = if layer.has_less_accurate_run { LESS_ACCURATE } else { "-" };
        [layer.title(), layer.count.to_string()]
            .into_iter()
            .chain(best.unwrap_or([why_none, "-", "-", "-"].map(str::to_owned)))
            .chain([if layer.name.is_empty() { String::new() } else { layer.problem.to_string() }])
            .collect()
    });
    output::table(&["layer", "count", "best", "each", "all", "share", ""], rows.collect())
}
