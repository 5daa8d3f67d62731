//! Finding cuDNN's fastest engine by timing the candidates, as PyTorch's benchmark mode does. Unlike PyTorch,
//! it also tries the Winograd and FFT engines that cuDNN's heuristics pass over.

mod api;
mod graph;
mod install;

pub use api::Cudnn;
pub use graph::ALIGNMENT;
pub use install::CudnnInstall;

use api::{Descriptor, Value};
use cudarc::cudnn::sys::cudnnBackendAttributeName_t::*;
use cudarc::cudnn::sys::cudnnBackendAttributeType_t::CUDNN_TYPE_HEUR_MODE;
use cudarc::cudnn::sys::cudnnBackendDescriptorType_t::*;
use cudarc::cudnn::sys::cudnnBackendHeurMode_t::{CUDNN_HEUR_MODE_FALLBACK, CUDNN_HEUR_MODE_INSTANT};
use cudarc::cudnn::sys::cudnnBackendNumericalNote_t::{self as Note, *};
use cudarc::driver::sys::CUstream;

use super::{Allocation, EngineTimer};
use crate::compute::backend::BackendError;
use crate::compute::plan::library::{Convolution, EngineFamily, Part};
use crate::compute::tensor::{DType, Shape};
use crate::units;

const MOST_SUGGESTED: usize = 128;
/// In each family. PyTorch times ten in all.
const MOST_TIMED: usize = 16;

/// One of cuDNN's engines, with an execution plan for one convolution.
pub struct Engine {
    pub name: String,
    pub workspace_bytes: u64,
    cudnn: &'static Cudnn,
    plan: Descriptor<'static>,
    /// cuDNN does not promise that a plan may outlive this.
    _configuration: Descriptor<'static>,
}

impl Engine {
    /// # Safety
    /// The stream must be of cuDNN's context, which must be current. The tensors, in the order of [`Part`], and
    /// the workspace must stay valid until the queued work has finished.
    pub unsafe fn enqueue(
        &self,
        stream: CUstream,
        tensors: [u64; 3],
        workspace: u64,
    ) -> Result<(), BackendError> {
        let pointers = self.cudnn.describe(
            CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
            &[
                (CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, Value::Integers(&graph::TENSOR_IDS)),
                (CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, Value::Addresses(&tensors)),
                (CUDNN_ATTR_VARIANT_PACK_WORKSPACE, Value::Addresses(&[workspace])),
            ],
        )?;
        // SAFETY: the caller's promises are the same.
        unsafe { self.cudnn.execute(stream, &self.plan, &pointers) }
    }
}

pub struct Search<'a> {
    pub cudnn: &'static Cudnn,
    pub convolution: &'a Convolution,
    pub dtype: DType,
    /// The tensors on which the engines are timed.
    pub scratch: &'a [Allocation; 3],
    /// What the user's workspace limit leaves for the engine.
    pub limit: Option<u64>,
    /// What the device has free beside the plan's own buffers.
    pub spare_bytes: u64,
    pub timer: &'a dyn EngineTimer,
}

impl Search<'_> {
    pub fn fastest(&self) -> Result<Engine, BackendError> {
        let (cudnn, wanted) = (self.cudnn, self.convolution.family);
        cudnn.use_stream(self.timer.stream())?;
        let graph = graph::describe(cudnn, self.convolution, self.dtype)?;
        let (suggested, listed) = (suggestions(cudnn, &graph)?, every_engine(cudnn, &graph)?);
        let room = self.spare_bytes.min(self.limit.unwrap_or(u64::MAX));
        let (mut best, mut best_us, mut timed, mut first_failure) = (None, f64::INFINITY, [0; 3], None);
        let suggestions = suggested.len();
        for (index, configuration) in suggested.into_iter().chain(listed).enumerate() {
            let is_suggested = index < suggestions;
            let Ok(Some((number, notes))) = Notes::of(&configuration) else { continue };
            let family = notes.family();
            // The heuristics already rank the implicit GEMMs, of which there are dozens.
            let is_skipped = !is_suggested && wanted.is_none() && family == EngineFamily::ImplicitGemm;
            let filter = self.convolution.shapes[Part::Filter as usize];
            if is_skipped || timed[family as usize] == MOST_TIMED || !notes.suit(wanted, self.dtype, filter) {
                continue;
            }
            let outcome = prepare(cudnn, configuration, notes.name(number)).and_then(|engine| {
                if engine.workspace_bytes > room {
                    return Ok(());
                }
                timed[family as usize] += 1;
                let time_us = self.time_us(&engine, best_us)?;
                if time_us < best_us {
                    (best, best_us) = (Some(engine), time_us);
                }
                Ok(())
            });
            match outcome {
                Ok(()) | Err(BackendError::Unsupported(_)) => {}
                // Without one of its libraries, cuDNN would pass for slower than it is.
                Err(error @ BackendError::Missing(_)) if is_suggested => return Err(error),
                Err(error) => {
                    // This fails if the engine took the device down with it.
                    self.timer.stream().synchronize()?;
                    // The full list has engines for other GPUs, which are bound to fail.
                    first_failure = first_failure.or(is_suggested.then_some(error));
                }
            }
        }
        best.ok_or_else(|| {
            let family = wanted.map_or(String::new(), |family| format!("{} ", family.name()));
            let limit = self
                .limit
                .map_or("the free memory".into(), |limit| format!("{} of workspace", units::bytes(limit)));
            let no_engine = format!("has no {family}engine for this layer within {limit}");
            first_failure.unwrap_or(BackendError::Unsupported(no_engine))
        })
    }

    fn time_us(&self, engine: &Engine, best_us: f64) -> Result<f64, BackendError> {
        let stream = self.timer.stream();
        let workspace = Allocation::filled(stream, engine.workspace_bytes, 0)?;
        let tensors = self.scratch.each_ref().map(Allocation::start);
        // SAFETY: allocating made the context current, and each allocation waits for the stream when dropped.
        let enqueue = || unsafe { engine.enqueue(stream.cu_stream(), tensors, workspace.start()) };
        // The first execution loads the engine's kernels.
        enqueue()?;
        self.timer.time_us(&enqueue, best_us)
    }
}

/// The configurations that cuDNN expects to be fastest, and then those that it falls back on.
fn suggestions<'a>(cudnn: &'a Cudnn, graph: &Descriptor<'a>) -> Result<Vec<Descriptor<'a>>, BackendError> {
    let mut all = Vec::new();
    for mode in [CUDNN_HEUR_MODE_INSTANT, CUDNN_HEUR_MODE_FALLBACK] {
        let heuristic = cudnn.describe(
            CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
            &[
                (CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, Value::Descriptor(graph)),
                (CUDNN_ATTR_ENGINEHEUR_MODE, Value::Member(CUDNN_TYPE_HEUR_MODE, mode as u32)),
            ],
        );
        let (results, kind) = (CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
        match heuristic.and_then(|heuristic| heuristic.descriptors(results, kind, MOST_SUGGESTED)) {
            Ok(found) => all.extend(found),
            Err(BackendError::Unsupported(_)) => {}
            Err(error) if all.is_empty() => return Err(error),
            Err(_) => {}
        }
    }
    Ok(all)
}

/// Each with its default settings. The heuristics leave out a family that they expect to be slow.
fn every_engine<'a>(cudnn: &'a Cudnn, graph: &Descriptor<'a>) -> Result<Vec<Descriptor<'a>>, BackendError> {
    let configuration = |index: i64| {
        let engine = cudnn.describe(
            CUDNN_BACKEND_ENGINE_DESCRIPTOR,
            &[
                (CUDNN_ATTR_ENGINE_OPERATION_GRAPH, Value::Descriptor(graph)),
                (CUDNN_ATTR_ENGINE_GLOBAL_INDEX, Value::Integers(&[index])),
            ],
        )?;
        cudnn.describe(
            CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
            &[(CUDNN_ATTR_ENGINECFG_ENGINE, Value::Descriptor(&engine))],
        )
    };
    Ok((0..graph.integer(CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT)?).flat_map(configuration).collect())
}

fn prepare(
    cudnn: &'static Cudnn,
    configuration: Descriptor<'static>,
    name: String,
) -> Result<Engine, BackendError> {
    let plan = cudnn.describe(
        CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
        &[
            (CUDNN_ATTR_EXECUTION_PLAN_HANDLE, Value::Handle),
            (CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, Value::Descriptor(&configuration)),
        ],
    )?;
    let workspace_bytes = plan.integer(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE)? as u64;
    Ok(Engine {
        name: format!("{} {name}", cudnn.name),
        workspace_bytes,
        cudnn,
        plan,
        _configuration: configuration,
    })
}

/// An engine's numerical notes: what cuDNN says of how it computes.
struct Notes(Vec<u32>);

impl Notes {
    /// With the engine's number.
    fn of(configuration: &Descriptor<'_>) -> Result<Option<(i64, Self)>, BackendError> {
        let engines =
            configuration.descriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)?;
        let Some(engine) = engines.first() else { return Ok(None) };
        let notes = Self(engine.notes(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE)?);
        Ok(Some((engine.integer(CUDNN_ATTR_ENGINE_GLOBAL_INDEX)?, notes)))
    }

    fn has(&self, note: Note) -> bool {
        self.0.contains(&(note as u32))
    }

    fn family(&self) -> EngineFamily {
        match (self.has(CUDNN_NUMERICAL_NOTE_FFT), self.has(CUDNN_NUMERICAL_NOTE_WINOGRAD)) {
            (true, _) => EngineFamily::Fft,
            (_, true) => EngineFamily::Winograd,
            _ => EngineFamily::ImplicitGemm,
        }
    }

    fn name(&self, number: i64) -> String {
        let unit = if self.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE) { ", tensor cores" } else { "" };
        format!("engine {number} ({}{unit})", self.family().name())
    }

    /// Whether the engine is of the wanted family or, if none is named, accurate enough for the type. One that
    /// rounds its inputs to a narrower type never suits.
    fn suit(&self, wanted: Option<EngineFamily>, dtype: DType, filter: Shape) -> bool {
        let has_tensor_cores = self.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
        if self.has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) || (has_tensor_cores && dtype == DType::F32) {
            return false;
        }
        // Winograd's transforms magnify rounding. Every type can bear that of F(2×2, 3×3), whose tile is 4×4,
        // only f32 arithmetic that of F(4×4, 3×3), and none that of the tile for 5×5 filters.
        let has_small_tile = self.has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4)
            && !self.has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6);
        let is_in_f32 = dtype.bytes() == 4 && !has_tensor_cores;
        match (wanted, self.family()) {
            (Some(wanted), family) => wanted == family,
            (None, EngineFamily::Winograd) => filter.h.max(filter.w) <= 3 && (has_small_tile || is_in_f32),
            (None, _) => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_search_takes_each_engine_that_is_accurate_enough_for_the_type() {
        let types = |notes: &[Note], wanted, k| {
            let notes = Notes(notes.iter().map(|&note| note as u32).collect());
            let suits = |dtype: &DType| notes.suit(wanted, *dtype, Shape::new(8, 8, k, k));
            Vec::from_iter(DType::ALL.into_iter().filter(suits).map(DType::name)).join(" ")
        };
        let (winograd, tensor) = (CUDNN_NUMERICAL_NOTE_WINOGRAD, CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
        let (small, large) = (CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4, CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6);
        assert_eq!(types(&[CUDNN_NUMERICAL_NOTE_FFT], None, 5), "f32 tf32 f16 bf16");
        assert_eq!(types(&[tensor], None, 3), "tf32 f16 bf16");
        assert_eq!(types(&[CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS], None, 3), "");
        assert_eq!(types(&[winograd, small], None, 3), "f32 tf32 f16 bf16");
        assert_eq!(types(&[winograd, large], None, 3), "f32 tf32");
        assert_eq!(types(&[winograd, large, tensor], None, 3), "");
        assert_eq!(types(&[winograd], None, 5), "");
        assert_eq!(types(&[winograd, large, tensor], Some(EngineFamily::Winograd), 5), "tf32 f16 bf16");
        assert_eq!(types(&[winograd, small], Some(EngineFamily::Fft), 3), "");
    }
}
