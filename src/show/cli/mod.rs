//! The command line. Results go to standard output, and everything else to standard error.

mod apply;
mod checklist;
mod diff;
mod doctor;
mod examples;
mod explain;
mod export;
mod import;
mod measuring;
mod new;
mod output;
mod papers;
mod problems;
mod run;
mod runs;
mod wavelet;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand};
use output::Format;

use crate::cache::Cache;
use crate::compute::backend::BackendError;
use crate::compute::backend::cuda::{CudnnInstall, Sources};
use crate::compute::device::DeviceChoice;
use crate::compute::problem::ProblemError;
use crate::measure::harness::{self, Backend};
use crate::measure::import::document;
use crate::measure::import::suite::InputShape;
use crate::measure::session::{self, FileError, FileKind, Session, paths};
use crate::measure::worker::{self, Launcher, Target};

/// Launch, verify and profile convolution kernels. With no command, open the window.
#[derive(Parser)]
#[command(version, after_help = examples::PROGRAM)]
struct Cli {
    /// A saved session, a picture, an ONNX model or your own kernel to open
    file: Option<PathBuf>,
    /// The shape of that model's input, such as 1x3x640x640 or images=1x3x640x640; repeatable
    #[arg(long, value_name = "[NAME=]SHAPE", requires = "file")]
    input_shape: Vec<InputShape>,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    workers: WorkerArgs,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Verify and time algorithms on problems
    #[command(after_help = examples::RUN)]
    Run(run::Arguments),
    /// Write a correct start for your own kernel, in CUDA or in Python
    #[command(after_help = examples::NEW)]
    New(new::Arguments),
    /// Say which algorithms apply, with their steps, bytes, FLOPs and time at the roof of any card
    #[command(after_help = examples::EXPLAIN)]
    Explain(explain::Arguments),
    /// Compute a problem on your own tensors
    #[command(after_help = examples::APPLY)]
    Apply(apply::Arguments),
    /// Decompose a picture into its wavelet bands
    #[command(after_help = examples::WAVELET)]
    Wavelet(wavelet::Arguments),
    /// List the convolutions of an ONNX model
    #[command(after_help = examples::IMPORT)]
    Import(import::Arguments),
    /// Print the runs of a saved session
    #[command(after_help = examples::SHOW)]
    Show {
        file: PathBuf,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Say which runs are faster or slower in one saved session than in another
    #[command(after_help = examples::DIFF)]
    Diff(diff::Arguments),
    /// Write a saved session as a chart, a table or a report
    #[command(after_help = examples::EXPORT)]
    Export(export::Arguments),
    /// Hold the papers' claims against recorded or measured runs
    #[command(after_help = examples::PAPERS)]
    Papers(papers::Arguments),
    /// List the devices and libraries found, and how to get those that are missing
    #[command(after_help = examples::DOCTOR)]
    Doctor(doctor::Arguments),
    /// Write the CUDA sources into a new folder, to edit them and run them with --kernels
    #[command(after_help = examples::KERNELS)]
    Kernels {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = examples::COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
    /// Serve jobs on standard input and output
    #[command(after_help = examples::WORKER)]
    Worker,
}

#[derive(Args)]
struct TargetArgs {
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value_t, value_parser = explain::parse_real_device)]
    device: DeviceChoice,
    /// Take the CUDA sources from this folder, written by `convscope kernels`, in place of the embedded ones
    #[arg(long, value_name = "DIR")]
    kernels: Option<PathBuf>,
}

impl TargetArgs {
    fn target(&self) -> Target {
        Target { device: self.device, kernels: self.kernels.clone(), ..Target::default() }
    }

    /// Opens the device in this process.
    fn open(&self) -> Result<Box<dyn Backend>, BackendError> {
        let opened = harness::open(self.device, self.kernels.as_deref(), &Cache::of_user())?;
        note_fallback(opened.why_no_gpu.as_deref());
        Ok(opened.backend)
    }
}

#[derive(Args)]
struct WorkerArgs {
    /// Measure behind this command, such as "ssh gpu1 convscope worker"; repeatable
    #[arg(long, value_name = "COMMAND")]
    worker: Vec<Launcher>,
}

impl WorkerArgs {
    fn launchers(&self) -> Vec<Launcher> {
        Launcher::or_local(&self.worker)
    }
}

/// Reads `5` or `5%` as 0.05.
fn parse_percent(word: &str) -> Result<f64, &'static str> {
    let percent = word
        .trim()
        .trim_end_matches('%')
        .parse()
        .ok()
        .filter(|percent: &f64| percent.is_finite() && *percent >= 0.0);
    percent.map(|percent| percent / 100.0).ok_or("give a percentage, such as 5")
}

#[derive(Args)]
struct LimitArgs {
    /// The most workspace that an algorithm may take, such as 0, 64MiB or 1.5GB [default: no limit]
    #[arg(long, value_name = "SIZE", value_parser = crate::units::parse_bytes, allow_hyphen_values = true)]
    workspace_limit: Option<u64>,
}

#[derive(Args)]
struct OverwriteArgs {
    /// Replace an existing file even if it is of another kind than the one to be written
    #[arg(long)]
    overwrite: bool,
}

impl OverwriteArgs {
    /// Finds out, before any work is done, whether a file of this kind can and may be written there.
    fn check(&self, out: &Path, kind: FileKind) -> Result<(), Failure> {
        session::check_writable(out)?;
        if self.overwrite || kind.may_replace(out) {
            return Ok(());
        }
        Err(Failure::Usage(format!(
            "'{}' is not {} and would be lost: write to another file, or add --overwrite",
            out.display(),
            kind.in_words()
        )))
    }
}

/// Refuses to write results over a file that they are computed from, even with `--overwrite`.
fn keep_apart(sources: impl IntoIterator<Item = impl AsRef<Path>>, target: &Path) -> Result<(), Failure> {
    if target.exists() && sources.into_iter().any(|source| paths::is_same_file(source.as_ref(), target)) {
        let target = target.display();
        return Err(Failure::Usage(format!(
            "'{target}' is the input and would be lost: write to another file"
        )));
    }
    Ok(())
}

fn note_fallback(why_no_gpu: Option<&str>) {
    if let Some(reason) = why_no_gpu {
        output::note(&format!("using the CPU, because {reason}"));
    }
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    /// A bad command line or problem.
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    Interrupted(String),
    #[error("cannot write the results: {0}")]
    Output(#[from] std::io::Error),
}

impl From<ProblemError> for Failure {
    fn from(error: ProblemError) -> Self {
        Self::Usage(error.to_string())
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<BackendError> for Failure {
    fn from(error: BackendError) -> Self {
        Self::Failed(error.to_string())
    }
}

pub fn main() -> ExitCode {
    if let Some(code) = CudnnInstall::answer_probe() {
        return code;
    }
    run_words(std::env::args_os())
}

/// The first word is the program's name.
pub fn run_words(words: impl IntoIterator<Item = impl Into<std::ffi::OsString> + Clone>) -> ExitCode {
    let cli = Cli::parse_from(words);
    let outcome = match cli.command {
        Some(_)
            if cli.file.is_some()
                || cli.target.target() != Target::default()
                || !cli.workers.worker.is_empty() =>
        {
            Err(Failure::Usage("put the command first, and its files and flags after it".into()))
        }
        None => open_window(cli.file, cli.input_shape, cli.workers.launchers(), cli.target.target()),
        Some(Command::Run(arguments)) => run::run(&arguments),
        Some(Command::New(arguments)) => new::new(&arguments),
        Some(Command::Explain(arguments)) => explain::explain(&arguments),
        Some(Command::Apply(arguments)) => apply::apply(&arguments),
        Some(Command::Wavelet(arguments)) => wavelet::wavelet(&arguments),
        Some(Command::Import(arguments)) => import::import(&arguments),
        Some(Command::Show { file, format }) => {
            Session::open(&file).map_err(Failure::from).and_then(|session| runs::print(&session, format))
        }
        Some(Command::Diff(arguments)) => diff::diff(&arguments),
        Some(Command::Export(arguments)) => export::export(&arguments),
        Some(Command::Papers(arguments)) => papers::papers(&arguments),
        Some(Command::Doctor(arguments)) => doctor::doctor(&arguments),
        Some(Command::Kernels { folder }) => Sources::write_embedded(&folder).map_err(Failure::Failed),
        Some(Command::Completions { shell }) => print_completions(shell),
        Some(Command::Worker) => serve(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Output(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(failure) => {
            output::tell(&format!("error: {failure}\n"));
            ExitCode::from(match failure {
                Failure::Usage(_) => 2,
                Failure::Interrupted(_) => 130,
                _ => 1,
            })
        }
    }
}

fn open_window(
    file: Option<PathBuf>,
    input_shapes: Vec<InputShape>,
    launchers: Vec<Launcher>,
    target: Target,
) -> Result<(), Failure> {
    // A mistyped command is taken for a file's name.
    if let Some(word) = file.as_ref().filter(|file| file.extension().is_none() && !file.exists()) {
        let command = Cli::command();
        let names: Vec<&str> = command.get_subcommands().map(clap::Command::get_name).collect();
        let word = word.to_string_lossy();
        return Err(Failure::Usage(format!(
            "'{word}' is no command or file: {}",
            crate::suggest::choices(&word, &names)
        )));
    }
    let opened = file.map(|path| document::open(&path, input_shapes).map(|document| (path, document)));
    crate::show::ui::open(launchers, target, opened.transpose().map_err(Failure::Failed)?)
        .map_err(Failure::Failed)
}

fn print_completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

fn serve() -> Result<(), Failure> {
    let orphaned = || std::process::exit(0);
    Ok(worker::serve(std::io::stdin(), &mut std::io::stdout(), &Cache::of_user(), orphaned)?)
}
