//! The GPU's side of an executable: a loaded kernel or a prepared library call for each step.

use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::sys::{CUevent_flags, CUstream};
use cudarc::driver::{CudaContext, CudaStream};

use super::cublas::{self, Gemm};
use super::cudnn::{self, Engine};
use super::tensor_map::CachedTensorMap;
use super::{Allocation, Arguments, Function, GpuContext, driver};
use crate::compute::backend::{BackendError, LibraryReport};
use crate::compute::plan::{Action, Argument, BufferId, LibraryCall, Plan, Step};

/// Our kernels' vector loads and TMA need this of every tensor.
const ALIGNMENT: u64 = 16;
/// Repeated, this byte is a normal number near 0.01 or 1 in every type.
const SAMPLE_BYTE: u8 = 0x3c;

/// Queues some work on a stream that it knows.
pub type Enqueue<'a> = &'a dyn Fn() -> Result<(), BackendError>;

/// Decides between cuDNN's engines while a plan is compiled.
pub trait EngineTimer {
    fn stream(&self) -> &Arc<CudaStream>;

    /// It may settle for a rough time once that is clearly above `best_us`.
    fn time_us(&self, enqueue: Enqueue<'_>, best_us: f64) -> Result<f64, BackendError>;
}

/// Times executions back to back, as a caller's loop would run them.
impl EngineTimer for Arc<CudaStream> {
    fn stream(&self) -> &Arc<CudaStream> {
        self
    }

    fn time_us(&self, enqueue: Enqueue<'_>, _: f64) -> Result<f64, BackendError> {
        const REPEATS: u32 = 3;
        let record = || self.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        let start = record()?;
        (0..REPEATS).try_for_each(|_| enqueue())?;
        let end = record()?;
        end.synchronize()?;
        Ok(driver::elapsed_us(&start, &end)? / f64::from(REPEATS))
    }
}

pub struct Program {
    steps: Vec<CompiledStep>,
    zeros: Option<Allocation>,
    /// What the library calls need. They run one after another, and share it.
    pub library_workspace_bytes: u64,
    /// Declared last, so that the context outlives what the other fields hold in it.
    context: Arc<CudaContext>,
}

enum CompiledStep {
    Kernel(Function, Vec<CachedTensorMap>),
    Cublas(Gemm),
    Cudnn(Engine),
}

impl Program {
    pub fn compile(
        gpu: &GpuContext,
        plan: &Plan,
        zeros_bytes: u64,
        timer: &dyn EngineTimer,
    ) -> Result<Self, BackendError> {
        let cubins = gpu.compiler.compile_all(plan.launches().map(|launch| &launch.kernel));
        let stream = timer.stream();
        let compile = |step: &Step| match &step.action {
            Action::Launch(launch) => {
                let function =
                    Function::load(&gpu.context, launch, cubins[&launch.kernel.source()].clone()?)?;
                let maps = (launch.tensor_maps.iter().zip(step.buffers().flatten()))
                    .map(|(map, buffer)| CachedTensorMap::new(map.clone(), plan.buffer(buffer).dtype));
                Ok(CompiledStep::Kernel(function, maps.collect()))
            }
            Action::Library(call) => prepare_library(gpu, plan, step, call, timer),
            Action::Host(_) | Action::Python(_) => {
                unreachable!("a GPU's executable calls nothing on the host")
            }
        };
        let steps: Vec<CompiledStep> = plan.steps.iter().map(compile).collect::<Result<_, _>>()?;
        let zeros = (zeros_bytes > 0).then(|| Allocation::filled(stream, zeros_bytes, 0)).transpose()?;
        // The caller's stream does not wait for this one.
        stream.synchronize()?;
        let workspace_bytes = |step: &CompiledStep| match step {
            CompiledStep::Kernel(..) => 0,
            CompiledStep::Cublas(gemm) => gemm.workspace_bytes,
            CompiledStep::Cudnn(engine) => engine.workspace_bytes,
        };
        let library_workspace_bytes = steps.iter().map(workspace_bytes).max().unwrap_or(0);
        Ok(Self { steps, zeros, library_workspace_bytes, context: gpu.context.clone() })
    }

    /// What each tensor's address must be a multiple of.
    pub fn alignment(&self) -> u64 {
        let calls_cudnn = self.steps.iter().any(|step| matches!(step, CompiledStep::Cudnn(_)));
        if calls_cudnn { cudnn::ALIGNMENT } else { ALIGNMENT }
    }

    pub fn zeros_address(&self) -> u64 {
        self.zeros.as_ref().map_or(0, Allocation::start)
    }

    /// # Safety
    /// `plan` must be the one that was compiled, and the stream must be of its context. Each address must have
    /// room for its buffer, and stay valid until the queued work has finished.
    pub unsafe fn enqueue(
        &self,
        plan: &Plan,
        steps: Range<usize>,
        stream: CUstream,
        address: &dyn Fn(BufferId) -> u64,
        library_workspace: u64,
    ) -> Result<(), BackendError> {
        self.context.bind_to_thread()?;
        for (step, compiled) in plan.steps[steps.clone()].iter().zip(&self.steps[steps]) {
            // SAFETY: the context is current, and the caller vouches for the stream and the addresses.
            unsafe {
                match compiled {
                    CompiledStep::Kernel(function, maps) => {
                        let mut arguments = Arguments::new();
                        for (index, argument) in step.arguments.iter().enumerate() {
                            let word = match *argument {
                                Argument::Integer(value) => value as u64,
                                _ => argument.buffer().map_or(0, address),
                            };
                            match maps.get(index) {
                                Some(map) => arguments.push(&map.encoded_for(word)?),
                                None => arguments.push(&[word]),
                            }?;
                        }
                        function.launch(stream, &arguments)
                    }
                    CompiledStep::Cublas(gemm) => {
                        gemm.enqueue(stream, tensors_of(step).map(address), library_workspace)
                    }
                    CompiledStep::Cudnn(engine) => {
                        engine.enqueue(stream, tensors_of(step).map(address), library_workspace)
                    }
                }
            }?;
        }
        Ok(())
    }

    pub fn function(&self, step: usize) -> Option<&Function> {
        if let CompiledStep::Kernel(function, _) = &self.steps[step] { Some(function) } else { None }
    }

    pub fn replace_function(&mut self, step: usize, other: Function) {
        if let CompiledStep::Kernel(function, _) = &mut self.steps[step] {
            *function = other;
        }
    }

    pub fn library_report(&self, step: usize) -> Option<LibraryReport> {
        let (engine, workspace_bytes) = match &self.steps[step] {
            CompiledStep::Kernel(..) => return None,
            // Its workspace has one size whatever the problem, so it is not charged to the algorithm.
            CompiledStep::Cublas(gemm) => (gemm.cublas.name.clone(), 0),
            CompiledStep::Cudnn(engine) => (engine.name.clone(), engine.workspace_bytes),
        };
        Some(LibraryReport { step, engine, workspace_bytes })
    }
}

fn tensors_of(step: &Step) -> [BufferId; 3] {
    [0, 1, 2].map(|index| step.arguments[index].buffer().expect("a library call has three tensors"))
}

/// Runs the call on scratch tensors. The library then chooses and loads its kernels now, which it could not do
/// while the caller captures a graph.
fn prepare_library(
    gpu: &GpuContext,
    plan: &Plan,
    step: &Step,
    call: &LibraryCall,
    timer: &dyn EngineTimer,
) -> Result<CompiledStep, BackendError> {
    let stream = timer.stream();
    let limit = plan.workspace_limit.map(|limit| limit.saturating_sub(plan.arena().bytes));
    let spare_bytes = gpu.free_bytes()?.saturating_sub(plan.peak_bytes());
    let buffers = tensors_of(step).map(|id| plan.buffer(id));
    let [first, second, third] =
        buffers.map(|buffer| Allocation::filled(stream, buffer.bytes(), SAMPLE_BYTE));
    let (scratch, dtype) = ([first?, second?, third?], buffers[0].dtype);
    match call {
        LibraryCall::Cublas(shape) => {
            let workspace_bytes = cublas::WORKSPACE_BYTES.min(limit.unwrap_or(u64::MAX));
            let gemm = Gemm { cublas: gpu.cublas()?, shape: shape.clone(), dtype, workspace_bytes };
            let workspace = Allocation::filled(stream, workspace_bytes, 0)?;
            let addresses = scratch.each_ref().map(Allocation::start);
            // SAFETY: allocating made the context current, and each allocation waits for the stream when dropped.
            unsafe { gemm.enqueue(stream.cu_stream(), addresses, workspace.start()) }?;
            Ok(CompiledStep::Cublas(gemm))
        }
        LibraryCall::Cudnn(convolution) => {
            let (cudnn, scratch) = (gpu.cudnn()?, &scratch);
            let search = cudnn::Search { cudnn, convolution, dtype, scratch, limit, spare_bytes, timer };
            search.fastest().map(CompiledStep::Cudnn)
        }
    }
}
