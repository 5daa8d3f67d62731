//! A diagnosis on a GPU. It comes after all timing, since it replaces the executable's kernels with other builds.

use rayon::prelude::*;

use super::cubin::{self, LineTable};
use super::loaded::Loaded;
use super::tracing;
use crate::compute::backend::BackendError;
use crate::compute::backend::cuda::Compiler;
use crate::compute::plan::{Action, Launch};
use crate::measure::harness::{CacheState, Diagnosis, Listing, LoadedPlan, Packed, Sample, SourceProfile};

/// The executions that are sampled, and about how many samples they should give between them.
const SAMPLED_EXECUTIONS: usize = 8;
const WANTED_SAMPLES: f64 = 1e6;
/// Roughly, for choosing the sampling period.
const CYCLES_PER_US: f64 = 1700.0;

/// One kernel's further builds, and what can be read from them without a GPU.
pub struct Builds<'a> {
    pub step: usize,
    pub launch: &'a Launch,
    with_lines: Vec<u8>,
    listings: Vec<Listing>,
    /// `None` if it cannot be traced, and is then timed from outside.
    pub traced: Option<Vec<u8>>,
}

impl<'a> Builds<'a> {
    fn of(compiler: &Compiler, step: usize, launch: &'a Launch) -> Result<Self, BackendError> {
        let with_listings = || -> Result<_, BackendError> {
            let (kernel, cubin) = (&launch.kernel, compiler.compile_with_lines(&launch.kernel)?);
            let files =
                compiler.sources.of_kernel(kernel)?.into_iter().map(|(name, text)| Listing::new(name, text));
            let ptx = cubin::ptx(&cubin).map(|text| Listing::new(Listing::PTX, text));
            let sass =
                cubin::sass(&cubin, &kernel.entry, &compiler.nvrtc).map(|it| Listing::new(Listing::SASS, it));
            Ok((files.chain(ptx).chain(sass).collect(), cubin))
        };
        let trace = || {
            (launch.traced_count() <= tracing::MOST_RECORDS).then(|| compiler.compile_traced(launch).ok())?
        };
        let (listed, traced) = rayon::join(with_listings, trace);
        listed.map(|(listings, with_lines)| Self { step, launch, with_lines, listings, traced })
    }

    /// Whether its blocks may wait for each other, and would hang if only some of them ran.
    pub fn may_synchronise_blocks(&self) -> bool {
        let signs =
            ["atom.global", "atom.add", "atom.cas", ".acquire.gpu", "ld.volatile.global", "barrier.cluster"];
        let ptx = self.listings.iter().find(|listing| listing.name == Listing::PTX);
        ptx.is_none_or(|ptx| signs.iter().any(|sign| ptx.text.contains(sign)))
    }

    fn profile(&self, samples: &[Sample]) -> SourceProfile {
        let table = LineTable::of(&self.with_lines, &self.launch.kernel.entry).unwrap_or_default();
        SourceProfile::of(self.step, self.listings.clone(), samples, |address| table.frames(address))
    }
}

pub fn diagnose(loaded: &mut Loaded<'_>, cache: CacheState) -> Result<Diagnosis, BackendError> {
    let (compiler, plan) = (&loaded.backend.gpu.compiler, loaded.plan);
    let build_all = || {
        let launches = plan.steps.par_iter().enumerate().filter_map(|(index, step)| match &step.action {
            Action::Launch(launch) => Some(Builds::of(compiler, index, launch)),
            _ => None,
        });
        launches.collect::<Result<Vec<_>, _>>()
    };
    // The counters' passes leave the CPU idle, so the other builds are compiled meanwhile.
    let (metrics, builds) = std::thread::scope(|scope| {
        let builds = scope.spawn(build_all);
        (loaded.deeper_counters(cache), builds.join().expect("compiling does not panic"))
    });
    let mut diagnosis = Diagnosis::default();
    diagnosis.metrics = diagnosis.unless_refused(metrics)?;
    let builds = diagnosis.unless_refused(builds)?;
    let mut samples = diagnosis.unless_refused(sample(loaded, &builds, cache))?;
    samples.resize_with(builds.len(), Vec::new);
    diagnosis.sources = builds.par_iter().zip(&samples).map(|(it, samples)| it.profile(samples)).collect();
    let timeline = tracing::trace(loaded, &builds, cache).map(|timeline| Some(Packed::of(&timeline)));
    diagnosis.timeline = diagnosis.unless_refused(timeline)?;
    Ok(diagnosis)
}

/// Each kernel's samples, from executions of the whole pipeline.
fn sample(
    loaded: &mut Loaded<'_>,
    builds: &[Builds<'_>],
    cache: CacheState,
) -> Result<Vec<Vec<Sample>>, BackendError> {
    if builds.is_empty() {
        return Ok(Vec::new());
    }
    let (backend, steps) = (loaded.backend, 0..loaded.plan.steps.len());
    let multiprocessors = backend.gpu.device.gpu().map_or(1, |gpu| gpu.multiprocessors);
    let cycles =
        loaded.execute(steps.clone(), cache)? * CYCLES_PER_US * (multiprocessors * SAMPLED_EXECUTIONS) as f64;
    let mut sampler =
        backend.cupti()?.sampler(((cycles / WANTED_SAMPLES).log2().ceil() as u32).clamp(8, 31))?;
    let mut sampled = backend.cupti()?.sampled.borrow_mut();
    for it in builds {
        sampled.functions.push(loaded.replace_kernel(it.step, it.launch, &it.with_lines)?);
    }
    let kernels =
        Vec::from_iter(builds.iter().map(|it| (&it.with_lines[..], it.launch.kernel.entry.as_str())));
    sampler.sample(&kernels, &mut sampled, || {
        (0..SAMPLED_EXECUTIONS).try_for_each(|_| {
            if cache == CacheState::Cold {
                backend.evictor.fill(0)?;
            }
            loaded.enqueue(steps.clone())
        })
    })
}
