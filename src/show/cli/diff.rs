//! `convscope diff`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::Failure;
use super::output::{self, Format};
use crate::measure::analysis::diff;
use crate::measure::profile::statistics::MARGIN;
use crate::measure::profile::{Run, Status};
use crate::measure::session::{Session, distinct};
use crate::show::export::table::OptionsField;
use crate::units;

#[derive(Args)]
pub struct Arguments {
    old: PathBuf,
    new: PathBuf,
    /// Exit with 1 if a run is slower by more than this, no longer runs right, has lost accuracy or is gone, or if an added one fails
    #[arg(long, value_name = "PERCENT", value_parser = super::parse_percent)]
    fail_if_slower: Option<f64>,
    /// With --fail-if-slower, judge only the runs that are in both files
    #[arg(long)]
    allow_missing: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// Scripts rely on these names.
#[derive(Serialize)]
struct Row<'a> {
    problem: String,
    algorithm: &'a str,
    options: OptionsField<'a>,
    cache: &'static str,
    old_device: Option<&'a str>,
    new_device: Option<&'a str>,
    old_time_us: Option<f64>,
    new_time_us: Option<f64>,
    ratio: Option<f64>,
    ratio_low: Option<f64>,
    ratio_high: Option<f64>,
    verdict: &'static str,
}

const LESS_ACCURATE: &str = "less accurate than their type, and were not before";

type Change<'a> = diff::Change<&'a Run>;

pub fn diff(arguments: &Arguments) -> Result<(), Failure> {
    let (old, new) = (Session::open(&arguments.old)?, Session::open(&arguments.new)?);
    let changes = diff::pair(&Vec::from_iter(&old.runs), &Vec::from_iter(&new.runs));
    note_differences(&changes);
    // A threshold below the usual margin narrows it.
    let margin = arguments.fail_if_slower.map_or(MARGIN, |threshold| threshold.min(MARGIN));
    let rows: Vec<Row<'_>> = changes.iter().map(|change| row(change, margin, arguments.format)).collect();
    let cells = |(change, row): (&Change<'_>, &Row<'_>)| {
        let [old, new] =
            [row.old_time_us, row.new_time_us].map(|time_us| time_us.map_or("-".into(), units::time));
        let percent =
            |ratio: Option<f64>| ratio.map_or("-".into(), |ratio| format!("{:+.1}%", 100.0 * (ratio - 1.0)));
        let interval = format!("{} to {}", percent(row.ratio_low), percent(row.ratio_high));
        vec![
            format!("{}  {}", row.problem, change.either.asked()),
            old,
            new,
            percent(row.ratio),
            interval,
            row.verdict.to_owned(),
        ]
    };
    let printed = output::print(arguments.format, &rows, || {
        output::table(
            &["run", "old", "new", "change", "95% interval", ""],
            changes.iter().zip(&rows).map(cells).collect(),
        )
    });

    let Some(threshold) = arguments.fail_if_slower else { return Ok(printed?) };
    let unclear =
        rows.iter().filter(|row| row.verdict == "unclear" && row.ratio > Some(1.0 + threshold)).count();
    if unclear > 0 {
        output::note(&format!(
            "{unclear} runs look slower, but are too noisy to tell: give them a larger --time-budget"
        ));
    }
    let slower = format!("slower by more than {}%", (1e4 * threshold).round() / 100.0);
    let mut counts = BTreeMap::<&str, usize>::new();
    for (change, row) in changes.iter().zip(&rows) {
        let regression = match row.verdict {
            "broken" => "broken",
            "slower" if row.ratio > Some(1.0 + threshold) => &slower,
            _ if change.has_lost_accuracy() => LESS_ACCURATE,
            _ if arguments.allow_missing => continue,
            "removed" if change.either.status == Status::Ok => {
                "verified in the old file and gone from the new"
            }
            _ if change.is_new_failure() => "new, and wrong or failed",
            _ => continue,
        };
        *counts.entry(regression).or_default() += 1;
    }
    if counts.is_empty() && rows.iter().all(|row| row.ratio.is_none()) {
        return Err(Failure::Failed("the two files have no verified run in common".into()));
    }
    if counts.is_empty() {
        return Ok(printed?);
    }
    let can_be_allowed =
        counts.keys().any(|&regression| !["broken", LESS_ACCURATE, &slower].contains(&regression));
    let remedy =
        if can_be_allowed { "; --allow-missing judges only the runs that are in both files" } else { "" };
    let counts =
        counts.iter().map(|(regression, count)| format!("{count} of {} runs are {regression}", rows.len()));
    Err(Failure::Failed(Vec::from_iter(counts).join("; ") + remedy))
}

/// Notes a change of device, software or kernel source, which may explain a change of time.
fn note_differences(changes: &[Change<'_>]) {
    let circumstances = |run: &Run| {
        let provenance = run.measurement.as_ref().and_then(|measurement| measurement.provenance.as_ref());
        [
            Some(run.device.name.clone()),
            provenance.map(|of| of.software.join(", ")),
            provenance.and_then(|of| Some(format!("kernels {}", of.kernels_hash.as_ref()?))),
        ]
    };
    let pairs = changes.iter().filter_map(|change| change.old.zip(change.new));
    let differing = pairs
        .flat_map(|(old, new)| circumstances(old).into_iter().zip(circumstances(new)))
        .filter_map(|(old, new)| old.zip(new));
    for (old, new) in distinct(differing.filter(|(old, new)| old != new)) {
        output::note(&format!("the old runs had {old}, and the new ones {new}"));
    }
}

fn row<'a>(change: &Change<'a>, margin: f64, format: Format) -> Row<'a> {
    let (Change { either, old, new, ratio }, verdict) = (*change, change.verdict(margin));
    let interval = ratio.and_then(|ratio| ratio.interval);
    Row {
        problem: either.problem.to_string(),
        algorithm: &either.selection.algorithm,
        options: OptionsField::new(&either.selection.options, format == Format::Json),
        cache: either.cache.name(),
        old_device: old.map(|run| run.device.name.as_str()),
        new_device: new.map(|run| run.device.name.as_str()),
        old_time_us: old.and_then(Run::time_us),
        new_time_us: new.and_then(Run::time_us),
        ratio: ratio.map(|ratio| ratio.estimate),
        ratio_low: interval.map(|[low, _]| low),
        ratio_high: interval.map(|[_, high]| high),
        verdict,
    }
}
