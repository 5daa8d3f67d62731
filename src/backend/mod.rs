//! Executing and timing plans.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::device::{Ceilings, Device};
use crate::plan::{BufferId, Plan};
use crate::tensor::Noise;

/// The NaN-filled margin on each side of every operand and of the workspace.
const GUARD_BYTES: usize = 1024;

pub trait Backend {
    fn device(&self) -> &Device;

    fn free_bytes(&self) -> Result<u64, BackendError>;

    /// Allocates the plan's buffers and compiles its kernels. Every byte starts as 0xff, which is a
    /// NaN in each type, except in buffers whose role is zeros.
    fn load<'a>(&'a self, plan: &'a Plan) -> Result<Box<dyn LoadedPlan + 'a>, BackendError>;

    fn measure_ceilings(&self) -> Result<Ceilings, BackendError>;
}

/// A plan with its memory. Indices into a buffer are in memory order.
pub trait LoadedPlan {
    fn fill(&mut self, buffer: BufferId, noise: Noise) -> Result<(), BackendError>;

    fn write(&mut self, buffer: BufferId, values: &[f32]) -> Result<(), BackendError>;

    fn read(&self, buffer: BufferId, range: Range<usize>) -> Result<Vec<f32>, BackendError>;

    /// Executes these steps once, and returns the microseconds that they took.
    fn execute(&mut self, steps: Range<usize>, cache: CacheState) -> Result<f64, BackendError>;

    /// The name of a buffer whose guard band has been written to, if any has.
    fn overrun_buffer(&self) -> Result<Option<String>, BackendError>;

    /// What was asked of the allocator for this plan, guard bands aside.
    fn allocated_bytes(&self) -> u64;

    /// What the compiler made of a step's kernel; `None` for a host function.
    fn kernel_report(&self, step: usize) -> Option<KernelReport>;
}

/// Whether the last-level cache is cleared before each timed execution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CacheState {
    #[default]
    Cold,
    Warm,
}

impl CacheState {
    pub const ALL: [Self; 2] = [Self::Cold, Self::Warm];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cold => "cold",
            Self::Warm => "warm",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelReport {
    pub entry: String,
    pub blocks: usize,
    pub threads: usize,
    pub shared_bytes: usize,
    pub registers: usize,
    /// Local memory a thread, which is not zero when registers spill.
    pub local_bytes: usize,
    pub blocks_per_multiprocessor: usize,
}

/// Each message names the cause and, where there is one, the remedy.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BackendError {
    /// A driver, library or device is missing.
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    Compile(String),
    #[error("{0}")]
    OutOfMemory(String),
    /// The device failed, and this process cannot use it again.
    #[error("{0}")]
    Fault(String),
}
