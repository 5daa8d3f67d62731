//! A plan on a GPU: its memory, its compiled kernels and the graphs that replay them.

use std::collections::HashMap;
use std::ops::Range;

use cudarc::driver::sys::{CUfunction_attribute, CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaFunction, CudaGraph, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

use super::CudaBackend;
use super::memory::Allocation;
use crate::backend::{BackendError, CacheState, KernelReport, LoadedPlan};
use crate::plan::{BufferId, Kernel, Launch, Plan, Role, constants};
use crate::tensor::{Noise, Stored};

/// The driver copies only as many of these pointers as a kernel's `Arguments` has.
type Arguments = [u64; 64];

pub struct Loaded<'a> {
    backend: &'a CudaBackend,
    plan: &'a Plan,
    graphs: HashMap<Range<usize>, CudaGraph>,
    steps: Vec<(&'a Launch, CudaFunction)>,
    /// The workspace, then each operand, with their names.
    allocations: Vec<(&'a str, Allocation)>,
    /// Each buffer's allocation and its offset there.
    places: Vec<(usize, usize)>,
}

impl<'a> Loaded<'a> {
    pub fn new(backend: &'a CudaBackend, plan: &'a Plan) -> Result<Self, BackendError> {
        let cubins = backend.compiler.compile_all(plan.launches().map(|launch| &launch.kernel));
        let step = |launch: &'a Launch| {
            Ok((launch, load(backend, launch, cubins[&launch.kernel.source()].clone()?)?))
        };
        let steps = plan.launches().map(step).collect::<Result<_, BackendError>>()?;

        let arena = plan.arena();
        let mut allocations =
            vec![("the workspace", Allocation::poisoned(&backend.stream, arena.bytes as usize)?)];
        let mut places = Vec::new();
        for (buffer, offset) in plan.buffers.iter().zip(arena.offsets) {
            match (&buffer.role, offset.map(|offset| offset as usize)) {
                (Role::Operand(_), _) => {
                    places.push((allocations.len(), 0));
                    allocations.push((
                        &buffer.name,
                        Allocation::poisoned(&backend.stream, buffer.bytes() as usize)?,
                    ));
                }
                (Role::Zeros, Some(offset)) => {
                    places.push((0, offset));
                    allocations[0].1.zero(offset, buffer.bytes() as usize)?;
                }
                (_, offset) => places.push((0, offset.unwrap_or(0))),
            }
        }
        Ok(Self { backend, plan, graphs: HashMap::new(), steps, allocations, places })
    }

    fn place(&self, buffer: BufferId) -> (&Allocation, usize) {
        let (index, offset) = self.places[buffer.0];
        (&self.allocations[index].1, offset)
    }

    fn arguments(&self, launch: &Launch) -> Arguments {
        let mut arguments: Arguments = [0; _];
        for (index, buffer) in launch.arguments.iter().enumerate() {
            let Some(buffer) = *buffer else { continue };
            let (allocation, offset) = self.place(buffer);
            arguments[index] = allocation.address(offset, self.plan.buffer(buffer).bytes() as usize);
        }
        arguments
    }

    fn queue(
        &self,
        launch: &Launch,
        function: &CudaFunction,
        arguments: &Arguments,
    ) -> Result<(), BackendError> {
        let config = LaunchConfig {
            grid_dim: (u32::try_from(launch.blocks).unwrap_or(u32::MAX), 1, 1),
            block_dim: (launch.threads as u32, 1, 1),
            shared_mem_bytes: launch.shared_bytes as u32,
        };
        // SAFETY: the kernel's one parameter is no larger than `Arguments`, whose buffers outlive the
        // queued work. A kernel that strays can spoil only device memory, which holds no Rust value.
        unsafe { self.backend.stream.launch_builder(function).arg(arguments).launch(config) }?;
        Ok(())
    }

    fn capture(&self, steps: Range<usize>) -> Result<CudaGraph, BackendError> {
        let stream = &self.backend.stream;
        stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        let queued = self.steps[steps]
            .iter()
            .try_for_each(|(launch, function)| self.queue(launch, function, &self.arguments(launch)));
        let graph = stream.end_capture(CUgraphInstantiate_flags(0));
        queued?;
        graph?.ok_or_else(|| BackendError::Fault("the driver captured no graph".into()))
    }
}

fn load(backend: &CudaBackend, launch: &Launch, cubin: Vec<u8>) -> Result<CudaFunction, BackendError> {
    let Kernel { file, entry, .. } = launch.kernel;
    let module = backend.stream.context().load_module(Ptx::from_binary(cubin))?;
    let function = module
        .load_function(entry)
        .map_err(|_| BackendError::Compile(format!("{file} has no kernel '{entry}'")))?;
    function.set_attribute(
        CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        launch.shared_bytes as i32,
    )?;
    Ok(function)
}

impl LoadedPlan for Loaded<'_> {
    fn fill(&mut self, id: BufferId, noise: Noise) -> Result<(), BackendError> {
        let buffer = self.plan.buffer(id);
        // One kernel serves every buffer, so what differs goes in place of further pointers.
        let kernel =
            Kernel { file: "measure/fill.cu", entry: "fill", constants: constants!(Value = buffer.dtype) };
        let launch = Launch::flat(kernel, buffer.elements, [id]);
        let mut arguments = self.arguments(&launch);
        let [centre, amplitude] = [noise.centre, noise.amplitude].map(|value| f64::from(value).to_bits());
        arguments[1..5].copy_from_slice(&[buffer.elements as u64, noise.key, centre, amplitude]);
        let function = load(self.backend, &launch, self.backend.compiler.compile(&launch.kernel)?)?;
        self.queue(&launch, &function, &arguments)?;
        Ok(self.backend.stream.synchronize()?)
    }

    fn write(&mut self, buffer: BufferId, values: &[f32]) -> Result<(), BackendError> {
        let (allocation, offset) = self.place(buffer);
        allocation.write(offset, Stored::of(self.plan.buffer(buffer).dtype, values).bytes())
    }

    fn read(&self, buffer: BufferId, range: Range<usize>) -> Result<Vec<f32>, BackendError> {
        let ((allocation, offset), dtype) = (self.place(buffer), self.plan.buffer(buffer).dtype);
        let mut stored = Stored::zeros(dtype, range.len());
        allocation.read(offset + range.start * dtype.bytes(), stored.bytes_mut())?;
        Ok(stored.to_vec())
    }

    fn execute(&mut self, steps: Range<usize>, cache: CacheState) -> Result<f64, BackendError> {
        if !self.graphs.contains_key(&steps) {
            let graph = self.capture(steps.clone())?;
            graph.upload()?;
            self.graphs.insert(steps.clone(), graph);
        }
        self.backend.time(&self.graphs[&steps], cache)
    }

    fn overrun_buffer(&self) -> Result<Option<String>, BackendError> {
        for (name, allocation) in &self.allocations {
            if !allocation.guards_are_whole()? {
                return Ok(Some(name.to_string()));
            }
        }
        Ok(None)
    }

    fn allocated_bytes(&self) -> u64 {
        self.allocations.iter().map(|(_, allocation)| allocation.bytes as u64).sum()
    }

    fn kernel_report(&self, step: usize) -> Option<KernelReport> {
        let (launch, function) = self.steps.get(step)?;
        let resident = function
            .occupancy_max_active_blocks_per_multiprocessor(launch.threads as u32, launch.shared_bytes, None);
        Some(KernelReport {
            entry: launch.kernel.entry.to_owned(),
            blocks: launch.blocks,
            threads: launch.threads,
            shared_bytes: launch.shared_bytes,
            registers: function.num_regs().ok()? as usize,
            local_bytes: function.local_size_bytes().ok()? as usize,
            blocks_per_multiprocessor: resident.ok()? as usize,
        })
    }
}
