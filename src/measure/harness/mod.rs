//! The profiler as a caller of executables. It gives each poisoned memory between guard bands, clears the
//! cache, and times it.

pub mod cpu;
pub mod cuda;
mod diagnosis;
mod python;
mod reports;

pub use diagnosis::*;
pub use reports::{ClockReading, Counted, Inspection, Provenance};

use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::cache::Cache;
use crate::compute::backend::{BackendError, Context, Executable, KernelReport, LibraryReport, Place};
use crate::compute::device::{Device, DeviceChoice};
use crate::compute::plan::{BufferId, Plan};
use crate::compute::tensor::Noise;

/// Repeated, this byte is a NaN in every type.
const POISON: u8 = 0xff;
const NO_COUNTERS: &str = "only an NVIDIA GPU's counters are read";

pub struct Opened {
    pub backend: Box<dyn Backend>,
    /// Why the choice `auto` fell back on the CPU, if it did.
    pub why_no_gpu: Option<String>,
}

/// `kernels` is a folder that stands in for the embedded CUDA sources.
pub fn open(choice: DeviceChoice, kernels: Option<&Path>, cache: &Cache) -> Result<Opened, BackendError> {
    let (context, why_no_gpu) = Context::open(choice, kernels, cache)?;
    Ok(Opened { backend: on(context)?, why_no_gpu })
}

pub fn on(context: Context) -> Result<Box<dyn Backend>, BackendError> {
    Ok(match context {
        Context::Cpu(_) => Box::new(cpu::CpuBackend::new()),
        Context::Cuda(gpu) => Box::new(cuda::CudaBackend::new(gpu)?),
    })
}

/// The names and sizes of what an executable needs: its inputs, its outputs, and last its workspace.
fn allocations(executable: &Executable) -> impl Iterator<Item = (&str, u64)> {
    let tensors = executable.inputs().iter().chain(executable.outputs());
    tensors
        .map(|spec| (spec.name.as_str(), spec.bytes))
        .chain([("the workspace", executable.workspace_bytes())])
}

/// Which of the [`allocations`] holds a buffer, and at what offset.
fn locate(executable: &Executable, buffer: BufferId) -> (usize, u64) {
    let (inputs, outputs) = (executable.inputs().len(), executable.outputs().len());
    match executable.place(buffer) {
        Place::Input(index) => (index, 0),
        Place::Output(index) => (inputs + index, 0),
        Place::Workspace(offset) => (inputs + outputs, offset),
        Place::Zeros(_) => unreachable!("only the executable touches its zeros"),
    }
}

/// A device as the profiler uses it.
pub trait Backend {
    fn device(&self) -> &Device;

    fn free_bytes(&self) -> Result<u64, BackendError>;

    /// Compiles the plan, and allocates its tensors and workspace. Every value starts as a NaN.
    fn load<'a>(&'a self, plan: &'a Plan) -> Result<Box<dyn LoadedPlan + 'a>, BackendError>;

    /// Compiles these plans' kernels side by side, so that loading each is then quick.
    fn prepare(&self, _plans: &[&Plan]) {}

    /// Whether a plan can start at once, with nothing to compile or to search for.
    fn is_prepared(&self, _plan: &Plan) -> bool {
        true
    }

    fn clocks(&self) -> Option<ClockReading> {
        None
    }

    /// Identifies the CUDA sources in use, where there are any.
    fn sources_hash(&self) -> Option<String> {
        None
    }

    fn provenance(&self, _plan: &Plan) -> Provenance {
        Provenance::default()
    }
}

/// An executable with its memory. Indices into a buffer are in memory order.
pub trait LoadedPlan {
    fn fill(&mut self, buffer: BufferId, noise: Noise) -> Result<(), BackendError>;

    fn write(&mut self, buffer: BufferId, values: &[f32]) -> Result<(), BackendError>;

    fn read(&self, buffer: BufferId, range: Range<usize>) -> Result<Vec<f32>, BackendError>;

    /// Scans a whole buffer, and picks the values at these ascending positions.
    fn inspect(
        &self,
        buffer: BufferId,
        elements: usize,
        positions: &[usize],
    ) -> Result<Inspection, BackendError> {
        const VALUES_PER_READ: usize = 1 << 22;
        let (mut found, mut positions) = (Inspection::default(), positions.iter().peekable());
        for start in (0..elements).step_by(VALUES_PER_READ) {
            let values = self.read(buffer, start..elements.min(start + VALUES_PER_READ))?;
            for (position, value) in (start..).zip(&values) {
                let term = u64::from(value.to_bits()).wrapping_mul(2 * position as u64 + 1);
                found.checksum = found.checksum.wrapping_add(term);
                if !value.is_finite() {
                    found.not_finite += 1;
                    found.first_not_finite.get_or_insert(position);
                }
            }
            while let Some(position) = positions.next_if(|&position| position - start < values.len()) {
                found.picked.push(values[position - start]);
            }
        }
        Ok(found)
    }

    /// Executes these steps once, and returns the microseconds that they took.
    fn execute(&mut self, steps: Range<usize>, cache: CacheState) -> Result<f64, BackendError>;

    /// Executes each range of steps again, untimed, and counts its bytes.
    fn count(&mut self, _ranges: &[Range<usize>], _cache: CacheState) -> Result<Vec<Counted>, BackendError> {
        Err(BackendError::Unavailable(NO_COUNTERS.into()))
    }

    /// Executes the steps many times more, untimed and in other builds, which is why it is the plan's last use.
    fn diagnose(self: Box<Self>, _cache: CacheState) -> Result<Diagnosis, BackendError> {
        Ok(Diagnosis { refusal: Some(NO_COUNTERS.into()), ..Diagnosis::default() })
    }

    /// The name of a buffer that has been written past, if any has.
    fn overrun_buffer(&self) -> Result<Option<String>, BackendError>;

    /// What was asked of the allocator for this plan, guard bands aside.
    fn allocated_bytes(&self) -> u64;

    /// What the compiler made of a step's kernel; `None` for any other step.
    fn kernel_report(&self, _step: usize) -> Option<KernelReport> {
        None
    }

    /// What a library chose for a step; `None` for any other step.
    fn library_report(&self, _step: usize) -> Option<LibraryReport> {
        None
    }
}

/// Whether the last-level cache is cleared before each timed execution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
pub enum CacheState {
    #[default]
    Cold,
    Warm,
}

impl CacheState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cold => "cold",
            Self::Warm => "warm",
        }
    }
}
