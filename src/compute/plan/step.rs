//! A step of a plan: its arguments, its arithmetic, and what runs it.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{BufferId, Launch, LibraryCall};
use crate::compute::device::Gpu;
use crate::compute::problem::Problem;
use crate::compute::tensor::{DType, Values, ValuesMut};

/// One kernel launch, library call or host function.
#[derive(Clone)]
pub struct Step {
    pub name: String,
    /// In the order in which the action takes them. The step's traffic and its buffers' lifetimes follow
    /// from this list, so a kernel cannot be handed a buffer that the plan does not keep alive.
    pub arguments: Vec<Argument>,
    /// The arithmetic that it executes, which may differ from the definition's.
    pub flops: u64,
    pub unit: Unit,
    pub action: Action,
}

#[derive(Clone, Copy, Debug)]
pub enum Argument {
    In(Access),
    Out(Access),
    /// The result of a library call that adds to what is already there.
    InOut(Access),
    /// A null pointer, in place of an optional buffer such as a bias. A host function does not see it.
    Null,
    /// For a user's kernel.
    Integer(i64),
}

impl Argument {
    pub fn buffer(&self) -> Option<BufferId> {
        match self {
            Self::In(access) | Self::Out(access) | Self::InOut(access) => Some(access.buffer),
            Self::Null | Self::Integer(_) => None,
        }
    }
}

impl Step {
    /// Each argument's buffer, or `None` for a null pointer or a number.
    pub fn buffers(&self) -> impl Iterator<Item = Option<BufferId>> {
        self.arguments.iter().map(Argument::buffer)
    }

    pub fn reads(&self) -> impl Iterator<Item = Access> {
        self.arguments.iter().filter_map(|argument| match *argument {
            Argument::In(access) | Argument::InOut(access) => Some(access),
            Argument::Out(_) | Argument::Null | Argument::Integer(_) => None,
        })
    }

    pub fn writes(&self) -> impl Iterator<Item = Access> {
        self.arguments.iter().filter_map(|argument| match *argument {
            Argument::Out(access) | Argument::InOut(access) => Some(access),
            Argument::In(_) | Argument::Null | Argument::Integer(_) => None,
        })
    }
}

/// The hardware that does a step's arithmetic. Sessions store these names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    /// A CPU's cores or a GPU's CUDA cores.
    #[default]
    Scalar,
    /// Tensor cores, on values of 16 bits.
    Tensor,
    /// Tensor cores on TF32, at half their 16-bit rate.
    TensorTf32,
    /// Whatever a library chooses. The step then has the definition's traffic and FLOPs, since its own are
    /// unknown.
    Unknown,
}

impl Unit {
    pub fn is_scalar(&self) -> bool {
        *self == Self::Scalar
    }

    /// The fastest that a GPU may use for a GEMM of this type.
    pub fn for_gemm(dtype: DType, gpu: Gpu) -> Self {
        match dtype {
            DType::F16 if !gpu.lacks_tensor_cores => Self::Tensor,
            DType::Bf16 if gpu.sm >= 80 => Self::Tensor,
            DType::Tf32 if gpu.sm >= 80 => Self::TensorTf32,
            _ => Self::Scalar,
        }
    }
}

/// How much of a buffer a step moves between DRAM and the chip.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub buffer: BufferId,
    pub elements: usize,
}

#[derive(Clone)]
pub enum Action {
    Launch(Launch),
    Library(LibraryCall),
    Host(HostFunction),
    /// The whole pass, as a plan's only step. The profiler runs it, and an executable cannot.
    Python(PythonCall),
}

/// A file that defines `build(problem)`.
#[derive(Clone)]
pub struct PythonCall {
    pub file: String,
    pub text: Arc<str>,
    pub problem: Problem,
    /// Where the modules that it imports may be.
    pub folder: Option<PathBuf>,
}

/// Called with the whole buffers of a step's inputs and of its outputs, each in the order of its arguments.
pub type HostFunction = Arc<dyn Fn(&[Values<'_>], Vec<ValuesMut<'_>>) + Send + Sync>;

impl Action {
    pub fn host(function: impl Fn(&[Values<'_>], Vec<ValuesMut<'_>>) + Send + Sync + 'static) -> Self {
        Self::Host(Arc::new(function))
    }
}
