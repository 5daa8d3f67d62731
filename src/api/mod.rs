//! The library's public types. They wrap the storeys' own, which are free to change.

mod profile;

pub use profile::Profile;

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::cache::Cache;
use crate::compute::algorithms::{self, Selection};
use crate::compute::backend::{BackendError as Error, Context, Executable, TuningKey};
use crate::compute::wavelet::FilterBank;
use crate::compute::{plan, problem};
use crate::measure::harness;
use crate::measure::profile::{self as measured, Job, Profiler, Settings, Status, Update, tolerance};

/// What to compute, parsed from the command line's text: `"conv 8x64x56x56 out=64 k=3 pad=1".parse()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Problem(problem::Problem);

/// How to compute it, parsed from a name and any options: `"im2win:kernel=mma".parse()`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Algorithm(Selection);

/// The CPU or an NVIDIA GPU. It holds no stream and no device memory, and threads can share it.
#[derive(Clone)]
pub struct Device {
    context: Context,
    cache: Cache,
    workspace_limit: Option<u64>,
}

/// An algorithm's steps and buffers for one problem on one device. Nothing is compiled yet.
#[derive(Clone)]
pub struct Plan {
    context: Context,
    algorithm: Algorithm,
    plan: plan::Plan,
}

/// An algorithm whose result matched the reference, and its time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    /// With the options that were used, the tuner's included.
    pub algorithm: Algorithm,
    /// The median time of all its steps together, from a cold cache.
    pub time_us: f64,
    /// ‖result − reference‖ / ‖reference‖, of the worst output.
    pub error: f64,
    /// Whether that error, though right for the algorithm, is well above what the type explains.
    pub is_less_accurate: bool,
}

impl Problem {
    /// Each algorithm for this operator. One may still refuse these sizes, or a device.
    pub fn algorithms(&self) -> Vec<Algorithm> {
        Selection::or_all_for(&[], &self.0).into_iter().map(Algorithm).collect()
    }

    /// The relative error above which a result counts as less accurate than its type.
    pub fn accuracy_limit(&self) -> f64 {
        tolerance::accuracy_limit(self.0.dtype)
    }
}

/// A wavelet's analysis and synthesis filters, by its name in PyWavelets. Each pair is the low-pass and the
/// high-pass filter, in the order in which they lie over the signal.
pub fn wavelet_filters(name: &str) -> Result<[[Vec<f64>; 2]; 2], Error> {
    let wavelet = problem::parse_wavelet(name).map_err(|error| Error::Invalid(error.to_string()))?;
    let FilterBank { analysis, synthesis } = FilterBank::of(wavelet);
    Ok([analysis, synthesis].map(|pair| [pair.low, pair.high]))
}

impl Device {
    /// Opens `"cpu"`, `"cuda"`, `"cuda:N"` or `"auto"`, which is the first GPU, or the CPU where there is no
    /// GPU, driver or NVRTC. A GPU is used through its primary context, which the CUDA runtime shares.
    pub fn open(name: &str) -> Result<Self, Error> {
        let cache = Cache::of_user();
        let (context, _) = Context::open(name.parse().map_err(Error::Invalid)?, None, &cache)?;
        Ok(Self { context, cache, workspace_limit: None })
    }

    /// Keeps the workspace of every later plan and run within this many bytes.
    pub fn with_workspace_limit(self, bytes: u64) -> Self {
        Self { workspace_limit: Some(bytes), ..self }
    }

    /// Such as `NVIDIA H100 80GB HBM3`.
    pub fn name(&self) -> &str {
        &self.context.device().name
    }

    /// The GPU's number in CUDA, or `None` for the CPU.
    pub fn cuda_ordinal(&self) -> Option<usize> {
        self.context.gpu().map(|gpu| gpu.context.ordinal())
    }

    /// Options that the algorithm leaves open take the values that [`Self::tune`] or `convscope run --tune`
    /// found for this problem, if either has run.
    pub fn plan(&self, problem: &Problem, algorithm: &Algorithm) -> Result<Plan, Error> {
        let selection =
            self.tuning_key(problem, algorithm).load(&self.cache).unwrap_or_else(|| algorithm.0.clone());
        let plan = selection.plan_within(&problem.0, self.context.device(), self.workspace_limit);
        let plan = plan.map_err(|unsupported| Error::Unsupported(unsupported.0))?;
        Ok(Plan { context: self.context.clone(), algorithm: Algorithm(selection), plan })
    }

    /// Verifies and times the algorithm on seeded values, as `convscope run` does, but in this process.
    pub fn run(&self, problem: &Problem, algorithm: &Algorithm) -> Result<Run, Error> {
        self.measure(problem, algorithm, None)
    }

    /// Like [`Self::run`], after searching the algorithm's options for about this long. The winner is kept on disk.
    pub fn tune(&self, problem: &Problem, algorithm: &Algorithm, budget: Duration) -> Result<Run, Error> {
        self.measure(problem, algorithm, Some(budget.as_secs_f64()))
    }

    /// Those that are usually the fastest for this problem here, best first, with no timing. All are as accurate as
    /// the problem's type. If none applies, the list has one whose plan says why.
    pub fn recommended(&self, problem: &Problem) -> Vec<Algorithm> {
        let mut all = Vec::from_iter(
            algorithms::recommended(&problem.0, self.context.device()).into_iter().map(Algorithm),
        );
        let applying =
            Vec::from_iter(all.iter().filter(|it| self.plan(problem, it).is_ok()).take(2).cloned());
        if applying.is_empty() { all.split_off(all.len() - 1) } else { applying }
    }

    fn tuning_key<'a>(&'a self, problem: &'a Problem, algorithm: &'a Algorithm) -> TuningKey<'a> {
        TuningKey {
            device: self.context.device(),
            sources_hash: self.context.gpu().and_then(|gpu| gpu.compiler.sources.hash_of_all()),
            problem: &problem.0,
            asked: &algorithm.0,
            is_cache_warm: false,
            workspace_limit: self.workspace_limit,
        }
    }

    fn measure(
        &self,
        problem: &Problem,
        algorithm: &Algorithm,
        tuning_budget_s: Option<f64>,
    ) -> Result<Run, Error> {
        let workspace_limit = self.workspace_limit;
        let settings =
            Settings { tuning_budget_s, workspace_limit, reads_counters: false, ..Settings::default() };
        let job = Job { problem: problem.0, selections: vec![algorithm.0.clone()], settings };
        let mut profiler = Profiler::new(harness::on(self.context.clone())?, self.cache.clone());
        Run::of(&measure(&mut profiler, &job)?[0])
    }
}

/// A run for each of the job's selections.
fn measure(profiler: &mut Profiler, job: &Job) -> Result<Vec<measured::Run>, Error> {
    let mut runs = std::collections::BTreeMap::new();
    profiler.measure(job, &mut |update| {
        if let Update::Final(number, run) = update {
            runs.insert(number, *run);
        }
        Ok(())
    })?;
    Ok(runs.into_values().collect())
}

impl Run {
    fn of(run: &measured::Run) -> Result<Self, Error> {
        match &run.status {
            Status::Ok => Ok(Self {
                algorithm: Algorithm(run.selection.clone()),
                time_us: run.time_us().expect("a verified run has a time"),
                error: run.verified().and_then(|it| it.error).expect("a verified run has an error"),
                is_less_accurate: run.is_less_accurate(),
            }),
            Status::Unsupported(reason) => Err(Error::Unsupported(reason.clone())),
            Status::Wrong(reason) | Status::Failed(reason) => Err(Error::Unverified(reason.clone())),
        }
    }
}

impl Plan {
    /// With every option that differs from its default, the tuner's included.
    pub fn algorithm(&self) -> &Algorithm {
        &self.algorithm
    }

    /// The same plan for mixed-precision training: its weights, biases and scales, and their gradients, are f32
    /// whatever the problem's type. `None` if its kernels cannot do that. Those of `wt-onepass` on a GPU can.
    pub fn with_f32_parameters(&self) -> Option<Self> {
        Some(Self { plan: self.plan.with_f32(|operand| operand.is_parameter())?, ..self.clone() })
    }

    /// The same plan with those of `input`, `output`, `input.grad` and `output.grad` that are named in f32. It
    /// still computes in the problem's type, and saves the casts around it. `None` if its kernels cannot do that.
    /// Those of `wt-onepass` on tensor cores can.
    pub fn with_f32_activations(&self, names: &[&str]) -> Option<Self> {
        let plan =
            self.plan.with_f32(|operand| !operand.is_parameter() && names.contains(&&*operand.name))?;
        Some(Self { plan, ..self.clone() })
    }

    /// Compiles the kernels, or takes them from the disk cache. A plan that calls cuDNN or cuBLAS also tries
    /// their kernels on scratch tensors. This allocates and waits, so do it before capturing a graph.
    pub fn compile(&self) -> Result<Executable, Error> {
        match self.context.gpu() {
            _ if self.plan.python_call().is_some() => {
                Err(Error::Unsupported("runs in Python, and can be measured but not compiled".into()))
            }
            Some(gpu) => Executable::for_gpu(gpu, &self.plan, &gpu.context.new_stream()?),
            None => Executable::for_cpu(&self.plan),
        }
    }
}

impl FromStr for Problem {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.parse().map(Self).map_err(|error| Error::Invalid(error.to_string()))
    }
}

impl FromStr for Algorithm {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.parse().map(Self).map_err(Error::Invalid)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_and_a_verified_run_take_the_tuners_winner() {
        let folder = tempfile::tempdir().unwrap();
        let device =
            Device { cache: Cache { folder: Some(folder.path().into()) }, ..Device::open("cpu").unwrap() };
        let problem = "conv 1x2x6x6 out=2 k=3".parse().unwrap();
        let [asked, winner] =
            ["im2win", "im2win:windows=dram"].map(|text| text.parse::<Algorithm>().unwrap());
        assert_eq!(device.plan(&problem, &asked).unwrap().algorithm(), &asked);

        device.tuning_key(&problem, &asked).store(&device.cache, &winner.0);
        assert_eq!(device.plan(&problem, &asked).unwrap().algorithm(), &winner);
        let run = device.run(&problem, &asked).unwrap();
        assert!(run.algorithm == winner && run.error < 1e-6 && !run.is_less_accurate, "{run:?}");
    }
}
