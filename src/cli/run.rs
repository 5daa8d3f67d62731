//! `convscope run`.

use std::path::PathBuf;

use clap::Args;

use super::output::{self, Format};
use super::{Failure, LimitArgs, TargetArgs, note_fallback, problems, runs};
use crate::algorithms::Selection;
use crate::backend::CacheState;
use crate::import::suite::{self, InputShape};
use crate::problem::{Pass, Suite, Variation, parse_dtype, parse_layout, parse_pass};
use crate::profile::{Settings, Status};
use crate::session::{self, Session};
use crate::tensor::{DType, Layout};
use crate::worker::{Job, Stopper, Worker};

#[derive(Args)]
pub struct Arguments {
    /// Each in quotes, such as "wtconv 64x96x56x56 levels=5", or a PyTorch layer with its input's shape
    #[arg(required_unless_present = "suite", value_name = "PROBLEM")]
    problems: Vec<String>,
    #[arg(long, value_name = "NAME|FILE", help = suite_help())]
    suite: Vec<PathBuf>,
    /// The shape of a model's input, such as 1x3x640x640 or images=1x3x640x640; repeatable
    #[arg(long, value_name = "[NAME=]SHAPE", requires = "suite")]
    input_shape: Vec<InputShape>,
    /// An algorithm and its options, such as wt-fused:scales=off; repeatable [default: all that apply]
    #[arg(long)]
    algo: Vec<Selection>,
    /// Run each problem at these batch sizes
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    batch: Vec<usize>,
    /// ... in these types: f32, tf32, f16, bf16
    #[arg(long, value_delimiter = ',', value_name = "LIST", value_parser = parse_dtype)]
    dtype: Vec<DType>,
    /// ... in these layouts: nchw, nhwc
    #[arg(long, value_delimiter = ',', value_name = "LIST", value_parser = parse_layout)]
    layout: Vec<Layout>,
    /// ... for these passes: forward, dgrad, wgrad, train
    #[arg(long, value_delimiter = ',', value_name = "LIST", value_parser = parse_pass)]
    pass: Vec<Pass>,
    /// cold clears the last-level cache before each sample, and warm does not
    #[arg(long, default_value = "cold", value_name = "cold|warm", value_parser = parse_cache)]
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
    /// Save the runs as a session
    #[arg(long, value_name = "FILE.ron")]
    save: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    limit: LimitArgs,
    #[command(flatten)]
    target: TargetArgs,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let jobs = jobs(arguments)?;
    if let Some(path) = &arguments.save {
        arguments.suite.iter().try_for_each(|suite| super::keep_apart(suite, path))?;
        session::check_writable(path)?;
    }
    output::progress("opening the device");
    let worker = Worker::start(Worker::CHILD, arguments.target.target(), Stopper::default());
    output::progress("");
    let mut worker = worker.map_err(Failure::Failed)?;
    note_fallback(worker.machine.why_no_gpu.as_deref());

    let mut session = Session::new(jobs.first().map(|job| job.problem), arguments.algo.clone(), Vec::new());
    let mut saved = Ok(None);
    for (job, number) in jobs.iter().zip(1..) {
        let mut progress =
            |doing| output::progress(&format!("{number}/{} {}: {doing}", jobs.len(), job.selection));
        session.runs.push(worker.profile(job, &mut progress));
        // After each run, so that an interruption loses only the one in hand.
        saved = arguments.save.as_deref().map(|path| session.save(path)).transpose();
    }
    output::progress("");

    // Neither a closed pipe nor a full disk may cost the other copy of the results.
    let printed = runs::print(&session.runs, arguments.format);
    saved?;
    match session.runs.iter().filter(|run| matches!(run.status, Status::Wrong(_) | Status::Failed(_))).count()
    {
        0 => printed,
        count => Err(Failure::Failed(format!("{count} of {} runs failed or were wrong", session.runs.len()))),
    }
}

fn jobs(arguments: &Arguments) -> Result<Vec<Job>, Failure> {
    let mut problems = problems::parse_each(&arguments.problems)?;
    let options = suite::Options { batch: None, input_shapes: arguments.input_shape.clone() };
    for name in &arguments.suite {
        problems.extend(problems::open_suite(name, &options)?.layers.iter().map(|layer| layer.problem));
    }
    let variation = Variation {
        batches: arguments.batch.clone(),
        dtypes: arguments.dtype.clone(),
        layouts: arguments.layout.clone(),
        passes: arguments.pass.clone(),
    };
    let tuning_budget_s = arguments.tune.then_some(arguments.tune_budget);
    let settings = Settings {
        cache: arguments.cache,
        seed: arguments.seed,
        tuning_budget_s,
        is_untuned: arguments.untuned,
        workspace_limit: arguments.limit.workspace_limit,
        ..Settings::default()
    };
    let mut jobs = Vec::new();
    for original in problems {
        original.notes().iter().for_each(|note| output::note(note));
        for problem in variation.of(original)? {
            let selections = Selection::or_all_for(&arguments.algo, &problem);
            jobs.extend(selections.into_iter().map(|selection| Job { problem, selection, settings }));
        }
    }
    Ok(jobs)
}

fn suite_help() -> String {
    format!(
        "An ONNX model, a file of problems or a built-in suite ({}); repeatable",
        Suite::names().join(", ")
    )
}

fn parse_cache(word: &str) -> Result<CacheState, &'static str> {
    CacheState::ALL
        .into_iter()
        .find(|state| state.name().eq_ignore_ascii_case(word))
        .ok_or("choose cold or warm")
}

fn parse_seconds(word: &str) -> Result<f64, &'static str> {
    word.parse()
        .ok()
        .filter(|seconds: &f64| seconds.is_finite() && *seconds > 0.0)
        .ok_or("give a number of seconds above 0")
}
