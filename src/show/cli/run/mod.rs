//! `convscope run`.

mod jobs;

use std::path::PathBuf;

use clap::Args;

use super::checklist::Existing;
use super::measuring::Measuring;
use super::output::Format;
use super::problems::ProblemArgs;
use super::{Failure, LimitArgs, TargetArgs, WorkerArgs, parse_percent, runs};
use crate::compute::algorithms::Selection;
use crate::measure::harness::CacheState;
use crate::measure::profile::Settings;
use crate::measure::session::Session;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    problems: ProblemArgs,
    /// An algorithm and its options, such as wt-fused:scales=off, or your own .cu or .py file; repeatable
    /// [default: all that apply, but for torch]
    #[arg(long)]
    algo: Vec<Selection>,
    /// cold clears the last-level cache before each sample, and warm does not
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    cache: CacheState,
    /// Search each algorithm's tuning options first, and remember the winner for this device
    #[arg(long)]
    tune: bool,
    /// About how long each search may take
    #[arg(long, default_value_t = Settings::TUNING_BUDGET_S, value_name = "SECONDS", requires = "tune", value_parser = parse_seconds)]
    tune_budget: f64,
    /// Do not use the winners of earlier searches
    #[arg(long, conflicts_with = "tune")]
    untuned: bool,
    /// The seed of the inputs
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Stop sampling once each median is known to within this
    #[arg(long, default_value = "1", value_name = "PERCENT", value_parser = parse_percent)]
    noise_target: f64,
    /// ... or once this is spent for each algorithm, and up to five times that while two are too close to call
    #[arg(long, default_value_t = Settings::SAMPLING_BUDGET_S, value_name = "SECONDS", value_parser = parse_seconds)]
    time_budget: f64,
    /// Do not read the GPU's counters
    #[arg(long)]
    no_counters: bool,
    /// Also read each step's deeper counters, sample its source lines, and trace each SM's blocks
    #[arg(long, conflicts_with = "no_counters")]
    diagnose: bool,
    /// Fail a run whose worker is silent for this long [default: a minute, and more for a large problem]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<f64>,
    /// Save the runs as a session, as they come. An existing file is replaced only if all its runs are measured again
    #[arg(long, value_name = "FILE.ron")]
    save: Option<PathBuf>,
    /// Keep the runs that the saved file has, and do only the rest
    #[arg(long, requires = "save")]
    resume: bool,
    /// Replace the saved file whatever it holds
    #[arg(long, requires = "save", conflicts_with = "resume")]
    overwrite: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    limit: LimitArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    workers: WorkerArgs,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let ((jobs, view_state), path) = (arguments.jobs()?, arguments.save.as_deref());
    if let Some(path) = path {
        super::keep_apart(&arguments.problems.suite, path)?;
        super::keep_apart(arguments.algo.iter().filter_map(Selection::path), path)?;
    }
    let mut template = Session::new(jobs.first().map(|job| job.problem), arguments.algo.clone(), Vec::new());
    template.view_state = view_state;
    let existing = match arguments {
        Arguments { resume: true, .. } => Existing::Resume,
        Arguments { overwrite: true, .. } => Existing::Overwrite,
        _ => Existing::Replace,
    };
    let mut measuring = Measuring::new(template, path, existing)?;
    let (launchers, target) = (arguments.workers.launchers(), arguments.target.target());
    let outcome = measuring.run(Some(&jobs), |_| jobs.clone(), &launchers, target);

    // The runs are printed even if the disk is full, and were saved even if the pipe is closed.
    let Measuring { checklist, template: mut session, .. } = measuring;
    session.runs = checklist.to_print().cloned().collect();
    let printed = if session.runs.is_empty() { Ok(()) } else { runs::print(&session, arguments.format) };
    outcome?;
    match checklist.results().filter(|run| run.has_failed()).count() {
        0 => printed,
        count => Err(Failure::Failed(format!(
            "{count} of {} runs failed or were wrong",
            checklist.results().count()
        ))),
    }
}

fn parse_seconds(word: &str) -> Result<f64, &'static str> {
    word.parse()
        .ok()
        .filter(|seconds: &f64| seconds.is_finite() && *seconds > 0.0)
        .ok_or("give a number of seconds above 0")
}
