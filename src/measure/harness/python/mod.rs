//! The harness for a plan that calls Python. The tensors live in the user's interpreter, which also takes the times.

mod description;
mod interpreter;

use std::cell::RefCell;
use std::ops::Range;

use interpreter::Interpreter;
pub use interpreter::Interpreters;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::cuda::CudaBackend;
use super::cuda::cupti::MetricSet;
use super::{CacheState, Counted, Diagnosis, Inspection, LoadedPlan, NO_COUNTERS};
use crate::compute::backend::{BackendError, LibraryReport};
use crate::compute::plan::{BufferId, Plan, PythonCall, Role};
use crate::compute::tensor::{Noise, Stored};

/// What a device's harness lends to Python.
pub struct Host<'a> {
    pub interpreters: &'a Interpreters,
    pub gpu: Option<&'a CudaBackend>,
    /// How much is written to clear the cache.
    pub evictor_bytes: u64,
}

pub struct Loaded<'a> {
    host: Host<'a>,
    plan: &'a Plan,
    /// `None` only while it is dropped.
    interpreter: RefCell<Option<Interpreter>>,
}

#[derive(Deserialize)]
struct Report {
    engine: String,
    overrun: Option<String>,
}

impl<'a> Loaded<'a> {
    pub fn new(host: Host<'a>, plan: &'a Plan, call: &PythonCall) -> Result<Self, BackendError> {
        let device = host.gpu.map_or("cpu".into(), |gpu| format!("cuda:{}", gpu.ordinal()));
        let keywords = json!({
            "problem": description::attributes(&call.problem, &device),
            "tensors": description::tensors(&call.problem),
            "folder": call.folder.as_ref().map(|folder| folder.to_string_lossy()),
            "evictor_bytes": host.evictor_bytes,
        });
        let loaded = Self { interpreter: RefCell::new(Some(host.interpreters.take(call)?)), host, plan };
        loaded.ask::<IgnoredAny>("load", keywords, &[]).map(|_| loaded)
    }

    fn ask<T: DeserializeOwned>(
        &self,
        call: &str,
        keywords: Value,
        payload: &[u8],
    ) -> Result<(T, Vec<u8>), BackendError> {
        self.interpreter.borrow_mut().as_mut().expect("it is not being dropped").ask(call, keywords, payload)
    }

    /// The counter image of the pass alone, and with two ranges also of the pass and a clearing of L2.
    fn image(&self, set: &MetricSet, ranges: usize, cache: CacheState) -> Result<Vec<u8>, BackendError> {
        let keywords = json!({
            "cupti": self.gpu()?.cupti()?.path.to_string_lossy(),
            "metrics": set.names(),
            "is_cold": cache == CacheState::Cold,
            "ranges": ranges,
        });
        Ok(self.ask::<IgnoredAny>("count", keywords, &set.configuration)?.1)
    }

    fn gpu(&self) -> Result<&'a CudaBackend, BackendError> {
        self.host.gpu.ok_or_else(|| BackendError::Unavailable(NO_COUNTERS.into()))
    }
}

impl LoadedPlan for Loaded<'_> {
    fn fill(&mut self, id: BufferId, noise: Noise) -> Result<(), BackendError> {
        let buffer = self.plan.buffer(id);
        // The callable makes its own results, so they can only be poisoned.
        if matches!(&buffer.role, Role::Operand(operand) if operand.is_result) {
            return self.ask::<IgnoredAny>("poison", json!({}), &[]).map(drop);
        }
        let [centre, amplitude] = [noise.centre, noise.amplitude].map(f64::from);
        let keywords =
            json!({ "name": buffer.name, "key": noise.key, "centre": centre, "amplitude": amplitude });
        self.ask::<IgnoredAny>("fill", keywords, &[]).map(drop)
    }

    fn write(&mut self, id: BufferId, values: &[f32]) -> Result<(), BackendError> {
        let buffer = self.plan.buffer(id);
        self.ask::<IgnoredAny>(
            "write",
            json!({ "name": buffer.name }),
            Stored::of(buffer.dtype, values).bytes(),
        )
        .map(drop)
    }

    fn read(&self, id: BufferId, Range { start, end }: Range<usize>) -> Result<Vec<f32>, BackendError> {
        let keywords = json!({ "name": self.plan.buffer(id).name, "start": start, "end": end });
        Ok(floats(&self.ask::<IgnoredAny>("read", keywords, &[])?.1))
    }

    fn inspect(&self, id: BufferId, _: usize, positions: &[usize]) -> Result<Inspection, BackendError> {
        let keywords = json!({ "name": self.plan.buffer(id).name });
        let (found, picked) = self.ask("inspect", keywords, bytemuck::cast_slice(positions))?;
        Ok(Inspection { picked: floats(&picked), ..found })
    }

    fn execute(&mut self, _: Range<usize>, cache: CacheState) -> Result<f64, BackendError> {
        let (reply, _) =
            self.ask::<Value>("execute", json!({ "is_cold": cache == CacheState::Cold }), &[])?;
        Ok((reply["time_us"].as_f64().unwrap_or(0.0) * 1e3).round().max(1.0) / 1e3)
    }

    fn count(&mut self, _: &[Range<usize>], cache: CacheState) -> Result<Vec<Counted>, BackendError> {
        let ranges = if cache == CacheState::Cold { 2 } else { 1 };
        let counts = self.gpu()?.cupti()?.count(ranges, &|set| self.image(set, ranges, cache))?;
        Ok(vec![Counted { dram_written: counts[ranges - 1].dram_written, ..counts[0] }])
    }

    fn diagnose(self: Box<Self>, cache: CacheState) -> Result<Diagnosis, BackendError> {
        let metrics = self.gpu().and_then(|gpu| gpu.cupti()?.diagnose(1, &|set| self.image(set, 1, cache)));
        let mut diagnosis = Diagnosis::default();
        diagnosis.metrics = diagnosis.unless_refused(metrics)?;
        Ok(diagnosis)
    }

    fn overrun_buffer(&self) -> Result<Option<String>, BackendError> {
        Ok(self.ask::<Report>("report", json!({}), &[])?.0.overrun)
    }

    /// PyTorch's own scratch memory is not known.
    fn allocated_bytes(&self) -> u64 {
        self.plan.operand_bytes()
    }

    fn library_report(&self, step: usize) -> Option<LibraryReport> {
        let (Report { engine, .. }, _) = self.ask("report", json!({}), &[]).ok()?;
        Some(LibraryReport { step, engine, workspace_bytes: 0 })
    }
}

impl Drop for Loaded<'_> {
    fn drop(&mut self) {
        self.interpreter
            .take()
            .into_iter()
            .for_each(|interpreter| self.host.interpreters.give_back(interpreter));
    }
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect()
}
