//! The harness on the CPU. Host functions take bounds-checked slices, so buffers here need no guard bands.

use std::cell::RefCell;
use std::ops::Range;
use std::time::Instant;

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;

use super::python::{self, Host, Interpreters};
use super::{Backend, CacheState, LoadedPlan, POISON, allocations, locate};
use crate::compute::backend::{BackendError, Executable, cpu};
use crate::compute::device::Device;
use crate::compute::plan::{BufferId, Plan};
use crate::compute::tensor::{Noise, Values, ValuesMut};

/// How many values one thread fills at a time.
const PIECE: usize = 1 << 16;

pub struct CpuBackend {
    device: Device,
    /// Written before a cold execution, to push the plan's buffers out of the caches.
    evictor: RefCell<Vec<u32>>,
    interpreters: Interpreters,
}

impl CpuBackend {
    pub fn new() -> Self {
        Self { device: cpu::describe(), evictor: RefCell::default(), interpreters: Interpreters::default() }
    }

    fn evictor_bytes(&self) -> u64 {
        (2 * self.device.cache_bytes).clamp(32 << 20, 1 << 30)
    }

    fn clear_caches(&self) -> Result<(), BackendError> {
        let mut evictor = self.evictor.borrow_mut();
        if evictor.is_empty() {
            *evictor = cpu::allocate(self.evictor_bytes(), 0)?;
        }
        // A plain fill could bypass the cache.
        evictor
            .par_chunks_mut(PIECE)
            .for_each(|words| words.iter_mut().step_by(16).for_each(|word| *word ^= 1));
        Ok(())
    }
}

impl Backend for CpuBackend {
    fn device(&self) -> &Device {
        &self.device
    }

    fn free_bytes(&self) -> Result<u64, BackendError> {
        Ok(cpu::free_bytes())
    }

    fn load<'a>(&'a self, plan: &'a Plan) -> Result<Box<dyn LoadedPlan + 'a>, BackendError> {
        if let Some(call) = plan.python_call() {
            let host =
                Host { interpreters: &self.interpreters, gpu: None, evictor_bytes: self.evictor_bytes() };
            return Ok(Box::new(python::Loaded::new(host, plan, call)?));
        }
        let executable = Executable::for_cpu(plan)?;
        let poisoned =
            |(_, bytes)| Ok((cpu::allocate(bytes, u32::from_ne_bytes([POISON; 4]))?, bytes as usize));
        let memory = allocations(&executable).map(poisoned).collect::<Result<_, BackendError>>()?;
        Ok(Box::new(Loaded { backend: self, plan, executable, memory }))
    }

    fn is_prepared(&self, plan: &Plan) -> bool {
        plan.python_call().is_none()
    }
}

struct Loaded<'a> {
    backend: &'a CpuBackend,
    plan: &'a Plan,
    executable: Executable,
    /// In the order of [`allocations`], each with its length in bytes.
    memory: Vec<(Vec<u32>, usize)>,
}

impl Loaded<'_> {
    fn place(&self, buffer: BufferId) -> (usize, Range<usize>) {
        let (index, offset) = locate(&self.executable, buffer);
        (index, offset as usize..(offset + self.plan.buffer(buffer).bytes()) as usize)
    }

    fn values_mut(&mut self, buffer: BufferId) -> ValuesMut<'_> {
        let ((index, bytes), dtype) = (self.place(buffer), self.plan.buffer(buffer).dtype);
        ValuesMut::from_bytes(dtype, &mut cast_slice_mut(&mut self.memory[index].0)[bytes])
    }
}

impl LoadedPlan for Loaded<'_> {
    fn fill(&mut self, buffer: BufferId, noise: Noise) -> Result<(), BackendError> {
        let pieces = self.values_mut(buffer).into_chunks(PIECE).into_par_iter().enumerate();
        pieces.for_each_init(Vec::new, |scratch, (index, mut piece)| {
            piece.set_all(scratch, |values| {
                values.iter_mut().zip(index * PIECE..).for_each(|(value, i)| *value = noise.at(i))
            });
        });
        Ok(())
    }

    fn write(&mut self, buffer: BufferId, values: &[f32]) -> Result<(), BackendError> {
        self.values_mut(buffer).write(0, values);
        Ok(())
    }

    fn read(&self, buffer: BufferId, range: Range<usize>) -> Result<Vec<f32>, BackendError> {
        let ((index, bytes), dtype) = (self.place(buffer), self.plan.buffer(buffer).dtype);
        let mut values = vec![0.0; range.len()];
        Values::from_bytes(dtype, &cast_slice(&self.memory[index].0)[bytes]).read(range.start, &mut values);
        Ok(values)
    }

    fn execute(&mut self, steps: Range<usize>, cache: CacheState) -> Result<f64, BackendError> {
        let mut all =
            self.memory.iter_mut().map(|(words, bytes)| &mut cast_slice_mut::<u32, u8>(words)[..*bytes]);
        let inputs = Vec::from_iter(all.by_ref().take(self.executable.inputs().len()).map(|bytes| &*bytes));
        let mut outputs = Vec::from_iter(all);
        let workspace = outputs.pop().expect("the workspace comes last");
        if cache == CacheState::Cold {
            self.backend.clear_caches()?;
        }
        let start = Instant::now();
        self.executable.execute_steps(steps, &inputs, &mut outputs, workspace)?;
        Ok(start.elapsed().as_nanos().max(1) as f64 / 1e3)
    }

    fn overrun_buffer(&self) -> Result<Option<String>, BackendError> {
        Ok(None)
    }

    fn allocated_bytes(&self) -> u64 {
        self.memory.iter().map(|(words, _)| 4 * words.capacity() as u64).sum::<u64>()
            + self.executable.own_bytes()
    }
}
