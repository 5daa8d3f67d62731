//! The harness on an NVIDIA GPU.
#![allow(unsafe_code, reason = "the driver and CUPTI are C libraries")]

pub mod cubin;
pub mod cupti;
mod diagnose;
mod guarded;
mod loaded;
pub mod nvml;
mod tracing;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use cudarc::driver::sys::{CUevent_flags, CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaEvent, CudaGraph, CudaStream};
use cupti::Cupti;
use nvml::Monitor;

use super::python::{self, Host, Interpreters};
use super::{Backend, CacheState, ClockReading, LoadedPlan, Provenance};
use crate::compute::backend::BackendError;
use crate::compute::backend::cuda::{
    Allocation, Arguments, EngineTimer, Enqueue, Function, GpuContext, driver,
};
use crate::compute::device::Device;
use crate::compute::plan::{Kernel, Launch, Plan};

const LEAST_EVICTOR_BYTES: u64 = 128 << 20;
const WARMING_REPLAYS: usize = 3;

pub struct CudaBackend {
    gpu: Arc<GpuContext>,
    stream: Arc<CudaStream>,
    /// Written before a cold execution, to push the plan's buffers out of L2.
    evictor: Allocation,
    events: [CudaEvent; 2],
    /// The kernels that fill, evict and inspect buffers, by their source and its files' hash.
    utilities: RefCell<HashMap<(String, Option<String>), Function>>,
    /// Loaded when bytes are first counted.
    cupti: OnceCell<Result<Cupti, BackendError>>,
    monitor: Option<Monitor>,
    interpreters: Interpreters,
}

impl CudaBackend {
    pub fn new(gpu: Arc<GpuContext>) -> Result<Self, BackendError> {
        let stream = gpu.context.new_stream()?;
        let event = || gpu.context.new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        Ok(Self {
            evictor: Allocation::filled(&stream, (2 * gpu.device.cache_bytes).max(LEAST_EVICTOR_BYTES), 0)?,
            events: [event()?, event()?],
            utilities: RefCell::default(),
            cupti: OnceCell::new(),
            interpreters: Interpreters::default(),
            monitor: Monitor::of(&gpu.context),
            stream,
            gpu,
        })
    }

    pub fn ordinal(&self) -> usize {
        self.gpu.context.ordinal()
    }

    pub fn cupti(&self) -> Result<&Cupti, BackendError> {
        self.cupti.get_or_init(|| Cupti::open(&self.stream)).as_ref().map_err(Clone::clone)
    }

    /// Queues one of the kernels in `cuda/measure/`, whose `Arguments` are these words.
    fn launch_utility(&self, kernel: Kernel, threads: usize, words: &[u64]) -> Result<(), BackendError> {
        let (GpuContext { context, compiler, .. }, launch) = (&*self.gpu, Launch::flat(kernel, threads));
        let (mut known, source) = (self.utilities.borrow_mut(), launch.kernel.source());
        let function = match known.entry((source.clone(), compiler.sources.hash([source]))) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(Function::load(context, &launch, compiler.compile(&launch.kernel)?)?)
            }
        };
        function.grid[0] = launch.blocks;
        let mut arguments = Arguments::new();
        arguments.push(words)?;
        context.bind_to_thread()?;
        // SAFETY: the context is current, and every allocation waits for this stream when it is dropped.
        unsafe { function.launch(self.stream.cu_stream(), &arguments) }
    }

    /// A graph of what `enqueue` puts on the stream.
    fn capture(&self, enqueue: Enqueue<'_>) -> Result<CudaGraph, BackendError> {
        self.stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        let queued = enqueue();
        let graph = self.stream.end_capture(CUgraphInstantiate_flags(0));
        queued?;
        let graph = graph?.ok_or_else(|| BackendError::Fault("the driver captured no graph".into()))?;
        graph.upload()?;
        Ok(graph)
    }

    /// The microseconds between two events around one replay. Nothing is subtracted.
    fn time(&self, graph: &CudaGraph, cache: CacheState) -> Result<f64, BackendError> {
        // Either way the GPU is busy while the host queues the rest, so the host's time is not counted.
        match cache {
            CacheState::Cold => self.evictor.fill(0)?,
            CacheState::Warm => (0..WARMING_REPLAYS).try_for_each(|_| graph.launch())?,
        }
        let [start, end] = &self.events;
        start.record(&self.stream)?;
        graph.launch()?;
        end.record(&self.stream)?;
        end.synchronize()?;
        driver::elapsed_us(start, end)
    }
}

/// Times cuDNN's engines as runs are timed: in a graph, from a cold L2.
impl EngineTimer for CudaBackend {
    fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }

    fn time_us(&self, enqueue: Enqueue<'_>, best_us: f64) -> Result<f64, BackendError> {
        const SAMPLES: usize = 5;
        /// An engine whose first sample is this many times the best so far gets no more.
        const HOPELESS: f64 = 1.3;
        let graph = self.capture(enqueue)?;
        let mut samples = vec![self.time(&graph, CacheState::Cold)?];
        while samples.len() < SAMPLES && samples[0] < HOPELESS * best_us {
            samples.push(self.time(&graph, CacheState::Cold)?);
        }
        samples.sort_by(f64::total_cmp);
        Ok(samples[samples.len() / 2])
    }
}

impl Backend for CudaBackend {
    fn device(&self) -> &Device {
        &self.gpu.device
    }

    fn free_bytes(&self) -> Result<u64, BackendError> {
        self.gpu.free_bytes()
    }

    fn load<'a>(&'a self, plan: &'a Plan) -> Result<Box<dyn LoadedPlan + 'a>, BackendError> {
        let Some(call) = plan.python_call() else { return Ok(Box::new(loaded::Loaded::new(self, plan)?)) };
        let host =
            Host { interpreters: &self.interpreters, gpu: Some(self), evictor_bytes: self.evictor.bytes() };
        Ok(Box::new(python::Loaded::new(host, plan, call)?))
    }

    fn prepare(&self, plans: &[&Plan]) {
        self.gpu
            .compiler
            .compile_all(plans.iter().flat_map(|plan| plan.launches()).map(|launch| &launch.kernel));
    }

    fn is_prepared(&self, plan: &Plan) -> bool {
        plan.library_calls().next().is_none()
            && plan.python_call().is_none()
            && plan.launches().all(|launch| self.gpu.compiler.has_compiled(&launch.kernel))
    }

    fn clocks(&self) -> Option<ClockReading> {
        self.monitor.as_ref()?.read()
    }

    fn sources_hash(&self) -> Option<String> {
        self.gpu.compiler.sources.hash_of_all()
    }

    fn provenance(&self, plan: &Plan) -> Provenance {
        let (Provenance { mut software, .. }, (major, minor)) =
            (Provenance::default(), self.gpu.compiler.nvrtc.version);
        software.extend(nvml::driver_version().map(|version| format!("driver {version}")));
        software.extend(driver::version().map(|(major, minor)| format!("CUDA {major}.{minor}")));
        software.push(format!("NVRTC {major}.{minor}"));
        software.extend(plan.library_calls().flat_map(|call| self.gpu.library_name(call)));
        software.dedup();
        Provenance { software, kernels_hash: self.gpu.kernels_hash(plan) }
    }
}
