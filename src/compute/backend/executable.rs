//! A compiled plan, and the checks on the memory that a caller hands it.
#![allow(unsafe_code, reason = "callers pass raw addresses, as they do to any GPU library")]

use std::ffi::c_void;
use std::ops::Range;

use super::placement::{Place, Placement};
use super::{BackendError, LibraryReport, cpu, cuda};
use crate::compute::plan::{Arena, BufferId, Plan};

/// A plan that has been compiled for one device, and owns its kernels.
///
/// It keeps nothing of the caller's between calls, so threads and streams can share one. Executions that may
/// overlap in time need outputs and a workspace each.
pub struct Executable {
    plan: Plan,
    placement: Placement,
    inputs: Vec<TensorSpec>,
    outputs: Vec<TensorSpec>,
    program: Program,
}

enum Program {
    Cpu(cpu::Program),
    Cuda(cuda::Program),
}

/// A tensor that an [`Executable`] reads or writes. It is dense, in the problem's layout and the plan's type.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TensorSpec {
    /// Its name in PyTorch, such as `input`, `weight` or `weight.grad`.
    pub name: String,
    /// Its shape in PyTorch, whatever the layout.
    pub shape: Vec<usize>,
    /// Its size in memory.
    pub bytes: u64,
    /// Its address must be a multiple of this.
    pub alignment: u64,
}

/// A range of the caller's memory on the executable's device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    /// Where it starts: a `CUdeviceptr` on a GPU, and an exposed pointer on the CPU.
    pub address: u64,
    /// Its length.
    pub bytes: u64,
}

impl Memory {
    fn of<T>(values: &[T]) -> Self {
        Self { address: values.as_ptr().addr() as u64, bytes: size_of_val(values) as u64 }
    }

    fn overlaps(self, other: Self) -> bool {
        let end = |memory: Self| memory.address.saturating_add(memory.bytes);
        self.address.max(other.address) < end(self).min(end(other))
    }
}

impl Executable {
    pub(crate) fn for_cpu(plan: &Plan) -> Result<Self, BackendError> {
        let placement = Placement::of(plan);
        let program = Program::Cpu(cpu::Program::new(placement.zeros_bytes)?);
        Ok(Self::new(plan, placement, program))
    }

    /// `timer` decides between a library's engines.
    pub(crate) fn for_gpu(
        gpu: &cuda::GpuContext,
        plan: &Plan,
        timer: &dyn cuda::EngineTimer,
    ) -> Result<Self, BackendError> {
        let placement = Placement::of(plan);
        let program = Program::Cuda(cuda::Program::compile(gpu, plan, placement.zeros_bytes, timer)?);
        Ok(Self::new(plan, placement, program))
    }

    fn new(plan: &Plan, placement: Placement, program: Program) -> Self {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for (id, operand) in plan.operands() {
            let buffer = plan.buffer(id);
            let alignment = match &program {
                Program::Cpu(_) => buffer.dtype.bytes() as u64,
                Program::Cuda(program) => program.alignment(),
            };
            let (name, shape) = (operand.name.clone(), operand.dims.clone());
            let list = if operand.is_result { &mut outputs } else { &mut inputs };
            list.push(TensorSpec { name, shape, bytes: buffer.bytes(), alignment });
        }
        Self {
            plan: Plan::new(plan.buffers.clone(), plan.steps.clone()),
            placement,
            inputs,
            outputs,
            program,
        }
    }

    /// The tensors that it reads, in the order in which it takes them.
    pub fn inputs(&self) -> &[TensorSpec] {
        &self.inputs
    }

    /// The tensors that it overwrites, in the order in which it takes them.
    pub fn outputs(&self) -> &[TensorSpec] {
        &self.outputs
    }

    /// The least size of the workspace, with what cuDNN or cuBLAS needs. Its contents do not matter.
    pub fn workspace_bytes(&self) -> u64 {
        self.placement.workspace_bytes + self.library_workspace_bytes()
    }

    /// The workspace's address must be a multiple of this.
    pub fn workspace_alignment(&self) -> u64 {
        if self.on_gpu().is_some() { Arena::ALIGNMENT } else { align_of::<f32>() as u64 }
    }

    /// Computes the outputs on the CPU, from slices of the problem's type or of its bytes.
    ///
    /// # Errors
    /// [`Invalid`](BackendError::Invalid) if it was compiled for a GPU, or as for [`Self::enqueue`].
    pub fn execute<T: bytemuck::Pod>(
        &self,
        inputs: &[&[T]],
        outputs: &mut [&mut [T]],
        workspace: &mut [u8],
    ) -> Result<(), BackendError> {
        let inputs = Vec::from_iter(inputs.iter().map(|values| bytemuck::cast_slice(values)));
        let mut outputs = Vec::from_iter(outputs.iter_mut().map(|values| bytemuck::cast_slice_mut(values)));
        self.check(
            &Vec::from_iter(inputs.iter().map(|bytes| Memory::of::<u8>(bytes))),
            &Vec::from_iter(outputs.iter().map(|bytes| Memory::of::<u8>(bytes))),
            Memory::of(workspace),
        )?;
        self.execute_steps(0..self.plan.steps.len(), &inputs, &mut outputs, workspace)
    }

    /// Queues the computation on `stream`, a `CUstream` or `cudaStream_t`. It allocates no device memory and
    /// does not wait, so it can be captured in a CUDA graph. Like `cudaSetDevice`, it makes the device's
    /// primary context current on this thread.
    ///
    /// On the CPU `stream` is ignored, and the outputs are complete when it returns.
    ///
    /// # Errors
    /// [`Invalid`](BackendError::Invalid), with nothing queued, if a tensor is missing, null, misaligned or of
    /// the wrong size, if the workspace is too small, or if memory that is written overlaps any other.
    ///
    /// # Safety
    /// On a GPU, `stream` must be null or a live stream of that device's primary context. Each [`Memory`] must
    /// be initialised memory of the device. Until the work has finished, and for as long as a graph that
    /// captured it may be launched, that memory and this executable must stay alive, nothing else may write the
    /// inputs, and nothing else may touch the outputs or the workspace.
    pub unsafe fn enqueue(
        &self,
        stream: *mut c_void,
        inputs: &[Memory],
        outputs: &[Memory],
        workspace: Memory,
    ) -> Result<(), BackendError> {
        // SAFETY: the caller's promises are the same.
        unsafe { self.enqueue_steps(0..self.plan.steps.len(), stream, inputs, outputs, workspace) }
    }

    /// # Safety
    /// As for [`Self::enqueue`].
    pub(crate) unsafe fn enqueue_steps(
        &self,
        steps: Range<usize>,
        stream: *mut c_void,
        inputs: &[Memory],
        outputs: &[Memory],
        workspace: Memory,
    ) -> Result<(), BackendError> {
        self.check(inputs, outputs, workspace)?;
        let Some(program) = self.on_gpu() else {
            let raw = |memory: &Memory| {
                let start = match memory.bytes {
                    0 => std::ptr::dangling_mut(),
                    _ => std::ptr::with_exposed_provenance_mut::<u8>(memory.address as usize),
                };
                std::ptr::slice_from_raw_parts_mut(start, memory.bytes as usize)
            };
            let workspace = Memory { bytes: self.workspace_bytes(), ..workspace };
            // SAFETY: the caller vouches for the memory, and `check` found each written range apart from all others.
            let (inputs, mut outputs, workspace) = unsafe {
                (
                    Vec::from_iter(inputs.iter().map(|memory| &*raw(memory))),
                    Vec::from_iter(outputs.iter().map(|memory| &mut *raw(memory))),
                    &mut *raw(&workspace),
                )
            };
            return self.execute_steps(steps, &inputs, &mut outputs, workspace);
        };
        let address = |buffer: BufferId| match self.place(buffer) {
            Place::Input(index) => inputs[index].address,
            Place::Output(index) => outputs[index].address,
            Place::Workspace(offset) => workspace.address + offset,
            Place::Zeros(offset) => program.zeros_address() + offset,
        };
        // An empty workspace's address has not been checked, and cuBLAS refuses a misaligned one.
        let library_workspace = match program.library_workspace_bytes {
            0 => 0,
            _ => workspace.address + self.placement.workspace_bytes,
        };
        // SAFETY: the caller vouches for the stream and the memory, and `check` for each buffer's size.
        unsafe { program.enqueue(&self.plan, steps, stream.cast(), &address, library_workspace) }
    }

    /// Panics, where [`Self::execute`] refuses, if the memory does not fit.
    pub(crate) fn execute_steps(
        &self,
        steps: Range<usize>,
        inputs: &[&[u8]],
        outputs: &mut [&mut [u8]],
        workspace: &mut [u8],
    ) -> Result<(), BackendError> {
        let Program::Cpu(program) = &self.program else {
            return Err(BackendError::Invalid("this executable is for a GPU: call `enqueue`".into()));
        };
        for step in &self.plan.steps[steps] {
            program.execute(&self.plan, &self.placement.places, step, inputs, outputs, workspace);
        }
        Ok(())
    }

    fn check(&self, inputs: &[Memory], outputs: &[Memory], workspace: Memory) -> Result<(), BackendError> {
        let refuse = |message: String| Err(BackendError::Invalid(message));
        for (kind, specs, given) in [("inputs", &self.inputs, inputs), ("outputs", &self.outputs, outputs)] {
            if specs.len() != given.len() {
                let names = Vec::from_iter(specs.iter().map(|spec| spec.name.as_str())).join(", ");
                return refuse(format!("the {kind} are {names}, and {} were given", given.len()));
            }
            if let Some((spec, memory)) = specs.iter().zip(given).find(|(spec, it)| spec.bytes != it.bytes) {
                let TensorSpec { name, shape, bytes, .. } = spec;
                return refuse(format!("{name} {shape:?} takes {bytes} bytes, not {}", memory.bytes));
            }
        }
        let needed = self.workspace_bytes();
        if workspace.bytes < needed {
            return refuse(format!("the workspace takes {needed} bytes, not {}", workspace.bytes));
        }
        let all = || {
            let tensors = self.inputs.iter().zip(inputs).chain(self.outputs.iter().zip(outputs));
            let used = Memory { bytes: needed, ..workspace };
            (tensors.map(|(spec, memory)| (spec.name.as_str(), spec.alignment, *memory)))
                .chain((needed > 0).then_some(("the workspace", self.workspace_alignment(), used)))
        };
        for (index, (name, alignment, memory)) in all().enumerate() {
            if memory.address == 0 {
                return refuse(format!("{name} is a null pointer"));
            }
            if !memory.address.is_multiple_of(alignment) {
                return refuse(format!(
                    "{name} at {:#x} is not aligned to {alignment} bytes",
                    memory.address
                ));
            }
            // Inputs come first, and may overlap each other.
            let mut earlier = all().take(if index < inputs.len() { 0 } else { index });
            if let Some((other, ..)) = earlier.find(|(.., other)| memory.overlaps(*other)) {
                return refuse(format!("{name} overlaps {other}: no algorithm works in place"));
            }
        }
        Ok(())
    }

    pub(crate) fn place(&self, buffer: BufferId) -> Place {
        self.placement.places[buffer.0]
    }

    pub(crate) fn library_workspace_bytes(&self) -> u64 {
        self.on_gpu().map_or(0, |program| program.library_workspace_bytes)
    }

    /// The device memory that the executable itself holds, beside its code.
    pub(crate) fn own_bytes(&self) -> u64 {
        self.placement.zeros_bytes
    }

    /// A step's kernel; `None` for any other step.
    pub(crate) fn function(&self, step: usize) -> Option<&cuda::Function> {
        self.on_gpu()?.function(step)
    }

    /// Puts another build of a step's kernel in its place. Nothing queued or captured may still use the old one.
    pub(crate) fn replace_function(&mut self, step: usize, other: cuda::Function) {
        if let Program::Cuda(program) = &mut self.program {
            program.replace_function(step, other);
        }
    }

    /// The engine of a step that calls a library; `None` for any other step.
    pub(crate) fn library_report(&self, step: usize) -> Option<LibraryReport> {
        self.on_gpu()?.library_report(step)
    }

    fn on_gpu(&self) -> Option<&cuda::Program> {
        match &self.program {
            Program::Cuda(program) => Some(program),
            Program::Cpu(_) => None,
        }
    }
}
