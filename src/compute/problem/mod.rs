//! What to compute.

mod dwt;
mod facts;
mod field;
mod miniature;
mod mode;
mod operands;
mod parse;
mod print;
mod suite;
mod sweep;
mod validate;
mod variation;
mod wavelet;

pub use dwt::{Band, Dwt};
pub use mode::Mode;
pub use operands::{FilterNames, Operand, OperandKind, gradient_of, names};
pub use parse::pasted::is_pasted;
pub use parse::{parse_dtype, parse_layout, parse_mode, parse_pass, parse_wavelet};
pub use suite::{Layer, Suite, SuiteError};
pub use sweep::{Range, Sweep};
pub use validate::MAX_LEVELS;
pub use variation::Variation;
pub use wavelet::{Family, Wavelet};

use crate::compute::tensor::{DType, Layout, Pair, Shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    pub operator: Operator,
    pub input: Shape,
    pub dtype: DType,
    pub layout: Layout,
    pub pass: Pass,
}

/// A message that names the word at fault, and what would be right.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct ProblemError(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Conv(Conv),
    ConvTransposed { conv: Conv, outpad: Pair },
    WtConv(WtConv),
    Dwt(Dwt),
}

/// The fields of PyTorch's `Conv2d`, with padding that may be uneven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Conv {
    pub out_channels: usize,
    pub k: Pair,
    pub stride: Pair,
    pub pad_before: Pair,
    pub pad_after: Pair,
    pub dilation: Pair,
    pub groups: usize,
    pub bias: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WtConv {
    pub k: usize,
    pub levels: usize,
    pub wavelet: Wavelet,
    pub stride: Pair,
    pub bias: bool,
}

impl Default for WtConv {
    fn default() -> Self {
        Self { k: 5, levels: 1, wavelet: Wavelet::HAAR, stride: Pair::ONE, bias: true }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Pass {
    #[default]
    Forward,
    Dgrad,
    Wgrad,
    Train,
}

impl Pass {
    pub const ALL: [Self; 4] = [Self::Forward, Self::Dgrad, Self::Wgrad, Self::Train];

    pub fn name(self) -> &'static str {
        match self {
            Self::Forward => "forward",
            Self::Dgrad => "dgrad",
            Self::Wgrad => "wgrad",
            Self::Train => "train",
        }
    }

    pub fn wants_output(self) -> bool {
        matches!(self, Self::Forward | Self::Train)
    }

    pub fn wants_input_gradient(self) -> bool {
        matches!(self, Self::Dgrad | Self::Train)
    }

    pub fn wants_parameter_gradients(self) -> bool {
        matches!(self, Self::Wgrad | Self::Train)
    }
}

impl Operator {
    pub const NAMES: [&'static str; 4] = ["conv", "convt", "wtconv", "dwt"];

    /// The first word of the problem's text.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Conv(_) => "conv",
            Self::ConvTransposed { .. } => "convt",
            Self::WtConv(_) => "wtconv",
            Self::Dwt(_) => "dwt",
        }
    }
}

impl Conv {
    /// The rows and columns that the dilated filter spans.
    pub fn span(&self) -> Pair {
        Pair { y: (self.k.y - 1) * self.dilation.y + 1, x: (self.k.x - 1) * self.dilation.x + 1 }
    }

    fn total_padding(&self) -> Pair {
        Pair { y: self.pad_before.y + self.pad_after.y, x: self.pad_before.x + self.pad_after.x }
    }
}

impl Problem {
    pub fn with_defaults(operator: Operator, input: Shape) -> Self {
        Self { operator, input, dtype: DType::F32, layout: Layout::Nchw, pass: Pass::Forward }
    }

    /// The output's shape; a side is zero where the layer would produce nothing.
    pub fn output(&self) -> Shape {
        let Shape { n, h, w, .. } = self.input;
        match self.operator {
            Operator::WtConv(layer) => self.input.strided(layer.stride),
            Operator::Dwt(dwt) => dwt.shape(self.input, if dwt.is_inverse { 0 } else { dwt.levels }),
            Operator::Conv(conv) => {
                let (span, padding) = (conv.span(), conv.total_padding());
                let starts = Shape {
                    n,
                    c: conv.out_channels,
                    h: (h + padding.y + 1).saturating_sub(span.y),
                    w: (w + padding.x + 1).saturating_sub(span.x),
                };
                starts.strided(conv.stride)
            }
            Operator::ConvTransposed { conv, outpad } => {
                let (span, padding) = (conv.span(), conv.total_padding());
                Shape {
                    n,
                    c: conv.out_channels,
                    h: ((h - 1) * conv.stride.y + span.y + outpad.y).saturating_sub(padding.y),
                    w: ((w - 1) * conv.stride.x + span.x + outpad.x).saturating_sub(padding.x),
                }
            }
        }
    }
}
