//! Compiles a plan's kernels for an NVIDIA GPU, and launches them.
#![allow(unsafe_code, reason = "the driver and NVRTC are C libraries")]

mod compiler;
mod cublas;
mod cudnn;
pub mod driver;
mod function;
pub mod libraries;
mod memory;
mod nvrtc;
mod program;
mod sources;
mod tensor_map;
pub mod toolkit;

pub use compiler::Compiler;
pub use cublas::Cublas;
pub use cudnn::CudnnInstall;
pub use function::{Arguments, Function, symbol_of};
pub use memory::Allocation;
pub use nvrtc::Nvrtc;
pub use program::{EngineTimer, Enqueue, Program};
pub use sources::Sources;

use std::sync::{Arc, OnceLock};

use cudarc::driver::CudaContext;
use cudnn::Cudnn;

use super::BackendError;
use crate::cache::Cache;
use crate::compute::device::Device;
use crate::compute::plan::{LibraryCall, Plan};

/// A GPU's primary context, which PyTorch shares, with a compiler for it.
pub struct GpuContext {
    pub device: Device,
    pub context: Arc<CudaContext>,
    pub compiler: Compiler,
    /// Each is loaded when a plan first needs it, and then serves every executable until the process ends.
    cublas: OnceLock<Result<&'static Cublas, BackendError>>,
    cudnn: OnceLock<Result<&'static Cudnn, BackendError>>,
}

impl GpuContext {
    /// The error is [`BackendError::Missing`] only if there is no GPU, driver or NVRTC.
    pub fn open(ordinal: usize, sources: Sources, cache: Cache) -> Result<Self, BackendError> {
        let (context, device) = driver::open(ordinal)?;
        let sm = device.gpu().map_or(0, |gpu| gpu.sm);
        let compiler = Compiler { nvrtc: Nvrtc::find(driver::version()?.0, Some(sm))?, sources, cache, sm };
        Ok(Self { device, context, compiler, cublas: OnceLock::new(), cudnn: OnceLock::new() })
    }

    pub fn free_bytes(&self) -> Result<u64, BackendError> {
        Ok(self.context.mem_get_info()?.0 as u64)
    }

    /// Identifies the CUDA sources that this plan is compiled from, if it launches any kernel of ours.
    pub fn kernels_hash(&self, plan: &Plan) -> Option<String> {
        let ours = plan.launches().filter(|launch| launch.kernel.text.is_none());
        self.compiler.sources.hash(ours.map(|launch| launch.kernel.source()))
    }

    /// The name and version of the library that takes this call.
    pub fn library_name(&self, call: &LibraryCall) -> Result<String, BackendError> {
        match call {
            LibraryCall::Cublas(_) => Ok(self.cublas()?.name.clone()),
            LibraryCall::Cudnn(_) => Ok(self.cudnn()?.name.clone()),
        }
    }

    fn cublas(&self) -> Result<&'static Cublas, BackendError> {
        self.cublas.get_or_init(|| Ok(Box::leak(Box::new(Cublas::open(&self.context)?)))).clone()
    }

    fn cudnn(&self) -> Result<&'static Cudnn, BackendError> {
        self.cudnn.get_or_init(|| Ok(Box::leak(Box::new(Cudnn::open(&self.context)?)))).clone()
    }
}
