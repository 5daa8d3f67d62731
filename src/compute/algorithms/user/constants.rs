//! A problem's sizes, as the constants that a user's CUDA file is compiled with.

use crate::compute::plan::{Constant, Constants, constants};
use crate::compute::problem::{Conv, Operator, Problem, Wavelet};
use crate::compute::tensor::{Layout, Pair};
use crate::compute::wavelet::FilterBank;

pub fn of(problem: &Problem) -> Constants {
    let (input, output) = (problem.input, problem.output());
    let mut constants = constants!(
        Value = Constant::ToolkitType(problem.dtype),
        VALUE_BYTES = problem.dtype.bytes(),
        IS_NHWC = problem.layout == Layout::Nhwc,
        BATCH = input.n,
        IN_CHANNELS = input.c,
        IN_HEIGHT = input.h,
        IN_WIDTH = input.w,
        OUT_CHANNELS = output.c,
        OUT_HEIGHT = output.h,
        OUT_WIDTH = output.w,
    );
    constants.extend(match problem.operator {
        Operator::Conv(conv) | Operator::ConvTransposed { conv, .. } => of_filter(conv),
        Operator::WtConv(layer) => {
            let base = Conv {
                out_channels: input.c,
                k: Pair::both(layer.k),
                stride: layer.stride,
                pad_before: Pair::both((layer.k - 1) / 2),
                pad_after: Pair::both(layer.k / 2),
                dilation: Pair::ONE,
                groups: input.c,
                bias: layer.bias,
            };
            [of_filter(base), of_wavelet(layer.wavelet, layer.levels)].concat()
        }
        Operator::Dwt(dwt) => {
            [of_wavelet(dwt.wavelet, dwt.levels), constants!(IS_INVERSE = dwt.is_inverse)].concat()
        }
    });
    constants
}

fn of_filter(conv: Conv) -> Constants {
    constants!(
        FILTER_HEIGHT = conv.k.y,
        FILTER_WIDTH = conv.k.x,
        STRIDE_Y = conv.stride.y,
        STRIDE_X = conv.stride.x,
        PAD_TOP = conv.pad_before.y,
        PAD_LEFT = conv.pad_before.x,
        PAD_BOTTOM = conv.pad_after.y,
        PAD_RIGHT = conv.pad_after.x,
        DILATION_Y = conv.dilation.y,
        DILATION_X = conv.dilation.x,
        GROUPS = conv.groups,
        HAS_BIAS = conv.bias,
    )
}

fn of_wavelet(wavelet: Wavelet, levels: usize) -> Constants {
    let FilterBank { analysis, synthesis } = FilterBank::of(wavelet);
    let ([analysis_low, analysis_high], [synthesis_low, synthesis_high]) =
        (analysis.in_f32(), synthesis.in_f32());
    constants!(
        LEVELS = levels,
        WAVELET_TAPS = wavelet.taps(),
        ANALYSIS_LOW = analysis_low,
        ANALYSIS_HIGH = analysis_high,
        SYNTHESIS_LOW = synthesis_low,
        SYNTHESIS_HIGH = synthesis_high,
    )
}
