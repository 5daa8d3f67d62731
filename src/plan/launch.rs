//! A kernel launch, described without calling CUDA.

use super::BufferId;
use crate::tensor::DType;

#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub kernel: Kernel,
    /// Grids and blocks are one-dimensional.
    pub blocks: usize,
    pub threads: usize,
    pub shared_bytes: usize,
    /// The pointers of the kernel's `Arguments`, in order. `None` is null.
    pub arguments: Vec<Option<BufferId>>,
}

/// A kernel specialised for one shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// Its path under `cuda/`.
    pub file: &'static str,
    /// The name of its `extern "C"` function.
    pub entry: &'static str,
    pub constants: Vec<(&'static str, Constant)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Bool(bool),
    /// An `int` where that holds it, or else a `long long`.
    Int(i64),
    Ints(Vec<i64>),
    Floats(Vec<f32>),
    Type(DType),
}

impl Launch {
    /// A launch of at least this many threads, which share no memory.
    pub fn flat(kernel: Kernel, threads: usize, arguments: impl IntoIterator<Item = BufferId>) -> Self {
        const BLOCK: usize = 256;
        let arguments = arguments.into_iter().map(Some).collect();
        Self { kernel, blocks: threads.div_ceil(BLOCK), threads: BLOCK, shared_bytes: 0, arguments }
    }
}

/// `constants!(HEIGHT = shape.h, Value = dtype)` is a list of a kernel's constants.
macro_rules! constants {
    ($($name:ident = $value:expr),* $(,)?) => {
        vec![$((stringify!($name), $crate::plan::Constant::from($value))),*]
    };
}
pub(crate) use constants;

impl Kernel {
    /// The translation unit to compile: the prelude, the constants, then the kernel's file.
    pub fn source(&self) -> String {
        format!("#include \"prelude.cuh\"\n{}#include \"{}\"\n", self.declarations(), self.file)
    }

    pub fn declarations(&self) -> String {
        self.constants.iter().map(|(name, value)| value.declaration(name) + "\n").collect()
    }
}

impl Constant {
    fn declaration(&self, name: &str) -> String {
        let array = |element: &str, values: Vec<String>| {
            format!("constexpr {element} {name}[] = {{{}}};", values.join(", "))
        };
        match self {
            Self::Bool(value) => format!("constexpr bool {name} = {value};"),
            Self::Int(value) if i32::try_from(*value).is_ok() => format!("constexpr int {name} = {value};"),
            Self::Int(value) => format!("constexpr long long {name} = {value};"),
            Self::Ints(values) => array("int", values.iter().map(i64::to_string).collect()),
            Self::Floats(values) => {
                array("float", values.iter().map(|value| format!("{value:e}f")).collect())
            }
            Self::Type(DType::F32 | DType::Tf32) => format!("using {name} = float;"),
            Self::Type(DType::F16) => format!("using {name} = Half;"),
            Self::Type(DType::Bf16) => format!("using {name} = BFloat;"),
        }
    }
}

impl From<bool> for Constant {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<usize> for Constant {
    fn from(value: usize) -> Self {
        Self::Int(value as i64)
    }
}

impl From<DType> for Constant {
    fn from(dtype: DType) -> Self {
        Self::Type(dtype)
    }
}

impl From<Vec<f32>> for Constant {
    fn from(values: Vec<f32>) -> Self {
        Self::Floats(values)
    }
}

impl From<Vec<usize>> for Constant {
    fn from(values: Vec<usize>) -> Self {
        Self::Ints(values.into_iter().map(|value| value as i64).collect())
    }
}
