//! An executable on a GPU, with guarded memory and the graphs that replay its steps.

use std::collections::HashMap;
use std::ops::Range;

use cudarc::driver::CudaGraph;

use super::cupti::Cupti;
use super::guarded::Guarded;
use super::{CudaBackend, WARMING_REPLAYS};
use crate::compute::backend::cuda::Function;
use crate::compute::backend::{BackendError, Executable, KernelReport, LibraryReport};
use crate::compute::plan::{BufferId, Kernel, Launch, Plan, constants};
use crate::compute::tensor::{Noise, Stored};
use crate::measure::harness::{
    CacheState, Counted, Diagnosis, Inspection, LoadedPlan, Metrics, allocations, locate,
};

/// Fields are dropped in order: the graphs first, and the kernels once the memory has waited for the stream.
pub struct Loaded<'a> {
    pub backend: &'a CudaBackend,
    pub plan: &'a Plan,
    graphs: HashMap<Range<usize>, CudaGraph>,
    /// In the order of [`allocations`].
    memory: Vec<Guarded>,
    pub executable: Executable,
}

impl<'a> Loaded<'a> {
    pub fn new(backend: &'a CudaBackend, plan: &'a Plan) -> Result<Self, BackendError> {
        let executable = Executable::for_gpu(&backend.gpu, plan, backend)?;
        let memory = allocations(&executable).map(|(_, bytes)| Guarded::poisoned(&backend.stream, bytes));
        let memory = memory.collect::<Result<_, _>>()?;
        Ok(Self { backend, plan, graphs: HashMap::new(), memory, executable })
    }

    fn place(&self, buffer: BufferId) -> (&Guarded, u64) {
        let (index, offset) = locate(&self.executable, buffer);
        (&self.memory[index], offset)
    }

    fn address(&self, buffer: BufferId) -> u64 {
        let (allocation, offset) = self.place(buffer);
        allocation.memory().address + offset
    }

    /// Queues these steps, with no graph.
    pub fn enqueue(&self, steps: Range<usize>) -> Result<(), BackendError> {
        let all = Vec::from_iter(self.memory.iter().map(Guarded::memory));
        let (workspace, tensors) = all.split_last().expect("the workspace comes last");
        let (inputs, outputs) = tensors.split_at(self.executable.inputs().len());
        let stream = self.backend.stream.cu_stream().cast();
        // SAFETY: the memory and the executable outlive the work and any graph of it, and are used only on this stream.
        unsafe { self.executable.enqueue_steps(steps, stream, inputs, outputs, *workspace) }
    }

    /// Makes sure that these steps have a graph.
    fn capture(&mut self, steps: &Range<usize>) -> Result<(), BackendError> {
        if !self.graphs.contains_key(steps) {
            let graph = self.backend.capture(&|| self.enqueue(steps.clone()))?;
            self.graphs.insert(steps.clone(), graph);
        }
        Ok(())
    }

    /// Gives a step another build of its kernel, and returns that.
    pub fn replace_kernel(
        &mut self,
        step: usize,
        launch: &Launch,
        cubin: &[u8],
    ) -> Result<Function, BackendError> {
        self.backend.stream.synchronize()?;
        self.graphs.clear();
        let function = Function::load(&self.backend.gpu.context, launch, cubin.to_vec())?;
        self.executable.replace_function(step, function.clone());
        Ok(function)
    }

    pub fn deeper_counters(&mut self, cache: CacheState) -> Result<Vec<Metrics>, BackendError> {
        let steps = Vec::from_iter((0..self.plan.steps.len()).map(|step| step..step + 1));
        let cupti = self.ready_to_count(&steps)?;
        let (prepare, work) =
            (|at: usize| self.prepare(&steps[at], cache), |at: usize| self.replay(&steps[at]));
        cupti.diagnose(steps.len(), &|set| cupti.image(set, steps.len(), &prepare, &work))
    }

    /// Makes the graphs and loads the kernel that counting needs, before CUPTI is switched on.
    fn ready_to_count(&mut self, ranges: &[Range<usize>]) -> Result<&'a Cupti, BackendError> {
        let cupti = self.backend.cupti()?;
        ranges.iter().try_for_each(|steps| self.capture(steps))?;
        self.backend.evictor.fill(0)?;
        self.clear_l2().map(|()| cupti)
    }

    fn replay(&self, steps: &Range<usize>) -> Result<(), BackendError> {
        Ok(self.graphs[steps].launch()?)
    }

    /// Puts L2 in the state from which these steps are counted.
    fn prepare(&self, steps: &Range<usize>, cache: CacheState) -> Result<(), BackendError> {
        match cache {
            CacheState::Cold => self.clear_l2(),
            CacheState::Warm => (0..WARMING_REPLAYS).try_for_each(|_| self.replay(steps)),
        }
    }

    /// Pushes everything out of L2 by reading, which leaves nothing there to be written later.
    fn clear_l2(&self) -> Result<(), BackendError> {
        let (backend, kernel) = (self.backend, Kernel::new("measure/evict.cu", "evict", Vec::new()));
        // A thread reads 16 bytes, and the blocks must be whole.
        let threads = (backend.evictor.bytes() as usize / 16) & !1023;
        (0..2).try_for_each(|_| backend.launch_utility(kernel.clone(), threads, &[backend.evictor.start()]))
    }
}

impl LoadedPlan for Loaded<'_> {
    fn fill(&mut self, id: BufferId, noise: Noise) -> Result<(), BackendError> {
        let buffer = self.plan.buffer(id);
        let kernel = Kernel::new("measure/fill.cu", "fill", constants!(Value = buffer.dtype));
        let [centre, amplitude] = [noise.centre, noise.amplitude].map(|value| f64::from(value).to_bits());
        let words = [self.address(id), buffer.elements as u64, noise.key, centre, amplitude];
        self.backend.launch_utility(kernel, buffer.elements, &words)?;
        Ok(self.backend.stream.synchronize()?)
    }

    fn write(&mut self, buffer: BufferId, values: &[f32]) -> Result<(), BackendError> {
        let (allocation, offset) = self.place(buffer);
        allocation.write(offset, Stored::of(self.plan.buffer(buffer).dtype, values).bytes())
    }

    fn read(&self, buffer: BufferId, range: Range<usize>) -> Result<Vec<f32>, BackendError> {
        let ((allocation, offset), dtype) = (self.place(buffer), self.plan.buffer(buffer).dtype);
        let mut stored = Stored::zeros(dtype, range.len());
        allocation.read(offset + (range.start * dtype.bytes()) as u64, stored.bytes_mut())?;
        Ok(stored.to_vec())
    }

    fn inspect(
        &self,
        id: BufferId,
        elements: usize,
        positions: &[usize],
    ) -> Result<Inspection, BackendError> {
        const MOST_THREADS: usize = 1 << 20;
        let (stream, dtype) = (&self.backend.stream, self.plan.buffer(id).dtype);
        let (mut picked, mut found) = (vec![0.0; positions.len()], [0, u64::MAX, 0]);
        let [wanted, values, totals] =
            [size_of_val(positions), size_of_val(&picked[..]), size_of_val(&found)]
                .map(|bytes| Guarded::poisoned(stream, bytes as u64));
        let (wanted, values, totals) = (wanted?, values?, totals?);
        wanted.write(0, bytemuck::cast_slice(positions))?;
        totals.write(0, bytemuck::bytes_of(&found))?;

        let kernel = Kernel::new("measure/inspect.cu", "inspect", constants!(Value = dtype));
        let words = [
            self.address(id),
            elements as u64,
            wanted.memory().address,
            positions.len() as u64,
            values.memory().address,
            totals.memory().address,
        ];
        self.backend.launch_utility(kernel, elements.min(MOST_THREADS), &words)?;
        values.read(0, bytemuck::cast_slice_mut(&mut picked))?;
        totals.read(0, bytemuck::bytes_of_mut(&mut found))?;
        let [not_finite, first, checksum] = found;
        let first_not_finite = (not_finite > 0).then_some(first as usize);
        Ok(Inspection { not_finite: not_finite as usize, first_not_finite, checksum, picked })
    }

    fn execute(&mut self, steps: Range<usize>, cache: CacheState) -> Result<f64, BackendError> {
        self.capture(&steps)?;
        self.backend.time(&self.graphs[&steps], cache)
    }

    fn count(&mut self, ranges: &[Range<usize>], cache: CacheState) -> Result<Vec<Counted>, BackendError> {
        let cupti = self.ready_to_count(ranges)?;
        if cache == CacheState::Warm {
            let (prepare, work) =
                (|at: usize| self.prepare(&ranges[at], cache), |at: usize| self.replay(&ranges[at]));
            return cupti.count(ranges.len(), &|set| cupti.image(set, ranges.len(), &prepare, &work));
        }
        // Results that are still in L2 have not reached DRAM. So each range is counted twice: alone for what it
        // reads, and followed by a clearing of L2 for what it writes.
        let work = |at: usize| {
            self.replay(&ranges[at / 2])?;
            if at % 2 == 1 { self.clear_l2() } else { Ok(()) }
        };
        let counts = cupti.count(2 * ranges.len(), &|set| {
            cupti.image(set, 2 * ranges.len(), &|_| self.clear_l2(), &work)
        })?;
        Ok(counts.chunks(2).map(|pair| Counted { dram_written: pair[1].dram_written, ..pair[0] }).collect())
    }

    fn diagnose(mut self: Box<Self>, cache: CacheState) -> Result<Diagnosis, BackendError> {
        super::diagnose::diagnose(&mut self, cache)
    }

    fn overrun_buffer(&self) -> Result<Option<String>, BackendError> {
        for ((name, _), allocation) in allocations(&self.executable).zip(&self.memory) {
            if !allocation.guards_are_whole()? {
                return Ok(Some(name.to_owned()));
            }
        }
        Ok(None)
    }

    /// The libraries count with what they report, which leaves out the fixed workspace of cuBLAS.
    fn allocated_bytes(&self) -> u64 {
        let given: u64 = self.memory.iter().map(|allocation| allocation.memory().bytes).sum();
        let reports = (0..self.plan.steps.len()).filter_map(|step| self.library_report(step));
        let reported = reports.map(|report| report.workspace_bytes).max().unwrap_or(0);
        given + self.executable.own_bytes() + reported - self.executable.library_workspace_bytes()
    }

    fn library_report(&self, step: usize) -> Option<LibraryReport> {
        self.executable.library_report(step)
    }

    fn kernel_report(&self, step: usize) -> Option<KernelReport> {
        self.executable.function(step)?.report()
    }
}
