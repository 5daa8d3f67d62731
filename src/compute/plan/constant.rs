//! The values for which a kernel is specialised, and their declarations in CUDA.

use std::borrow::Cow;

use crate::compute::tensor::DType;

pub type Constants = Vec<(Cow<'static, str>, Constant)>;

#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Bool(bool),
    /// Declared as `int` if it fits, or else as `long long`. The same goes for `Ints`.
    Int(i64),
    Ints(Vec<i64>),
    Floats(Vec<f32>),
    Type(DType),
    /// The type by its name in CUDA's own headers, which the kernel must include to use it.
    ToolkitType(DType),
    Struct(Constants),
    /// In constant memory, to be indexed while the kernel runs.
    Table(Vec<i32>),
}

/// `constants!(HEIGHT = shape.h, Value = dtype)` is a list of a kernel's constants.
macro_rules! constants {
    ($($name:ident = $value:expr),* $(,)?) => {
        vec![$((std::borrow::Cow::Borrowed(stringify!($name)), $crate::compute::plan::Constant::from($value))),*]
    };
}
pub(crate) use constants;

pub fn declarations(constants: &Constants) -> String {
    constants.iter().map(|(name, value)| value.declaration(name) + "\n").collect()
}

impl Constant {
    fn declaration(&self, name: &str) -> String {
        fn list<T: ToString>(values: impl IntoIterator<Item = T>) -> String {
            let values: Vec<String> = values.into_iter().map(|value| value.to_string()).collect();
            format!("{{{}}}", values.join(", "))
        }
        let integer = |values: &[i64]| match values.iter().all(|&value| i32::try_from(value).is_ok()) {
            true => "int",
            false => "long long",
        };
        match self {
            Self::Bool(value) => format!("static constexpr bool {name} = {value};"),
            Self::Int(value) => format!("static constexpr {} {name} = {value};", integer(&[*value])),
            Self::Ints(values) => {
                format!("static constexpr {} {name}[] = {};", integer(values), list(values))
            }
            Self::Floats(values) => {
                let literals = values.iter().map(|value| format!("{value:e}f"));
                format!("static constexpr float {name}[] = {};", list(literals))
            }
            Self::Type(DType::F32 | DType::Tf32) | Self::ToolkitType(DType::F32 | DType::Tf32) => {
                format!("using {name} = float;")
            }
            Self::ToolkitType(DType::F16) => format!("using {name} = struct __half;"),
            Self::ToolkitType(DType::Bf16) => format!("using {name} = struct __nv_bfloat16;"),
            Self::Type(DType::F16) => format!("using {name} = Half;"),
            Self::Type(DType::Bf16) => format!("using {name} = BFloat;"),
            Self::Struct(members) => format!("struct {name} {{\n{}}};", declarations(members)),
            // C++ has no empty array.
            Self::Table(values) => {
                format!("__constant__ int {name}[] = {};", list(values.iter().chain(&[0])))
            }
        }
    }
}

macro_rules! constant_from {
    ($($source:ty => $convert:expr),* $(,)?) => {$(
        impl From<$source> for Constant {
            fn from(value: $source) -> Self {
                $convert(value)
            }
        }
    )*};
}

constant_from! {
    bool => Self::Bool,
    usize => |value| Self::Int(value as i64),
    DType => Self::Type,
    Vec<f32> => Self::Floats,
    Vec<i64> => Self::Ints,
    Vec<usize> => |values: Vec<usize>| Self::Ints(values.into_iter().map(|value| value as i64).collect()),
    Vec<bool> => |values: Vec<bool>| Self::Ints(values.into_iter().map(i64::from).collect()),
    Constants => Self::Struct,
}
