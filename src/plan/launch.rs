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
    /// The kernel's parameters, which are all pointers or structs of pointers. `None` is null.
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

impl Kernel {
    /// The translation unit to compile: the prelude, the constants, then the kernel's file.
    pub fn source(&self) -> String {
        let constants: String =
            self.constants.iter().map(|(name, value)| value.declaration(name) + "\n").collect();
        format!("#include \"prelude.cuh\"\n{constants}#include \"{}\"\n", self.file)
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

impl FromIterator<usize> for Constant {
    fn from_iter<I: IntoIterator<Item = usize>>(values: I) -> Self {
        Self::Ints(values.into_iter().map(|value| value as i64).collect())
    }
}
