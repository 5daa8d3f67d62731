//! A problem as the `problem` that a Python file's `build` is given.

use serde_json::{Value, json};

use crate::compute::problem::{Conv, OperandKind, Operator, Problem, Wavelet};
use crate::compute::tensor::{Layout, Pair};
use crate::compute::wavelet::FilterBank;

/// `device` is PyTorch's name for it.
pub fn attributes(problem: &Problem, device: &str) -> Value {
    let common = json!({
        "text": problem.to_string(),
        "operator": problem.operator.name(),
        "shape": problem.input.dims(),
        "output_shape": problem.output().dims(),
        "dtype": problem.dtype.name(),
        "layout": problem.layout.name(),
        "pass_": problem.pass.name(),
        "device": device,
    });
    let own = match problem.operator {
        Operator::Conv(conv) => [of_conv(conv), json!({})],
        Operator::ConvTransposed { conv, outpad } => [of_conv(conv), json!({ "outpad": pair(outpad) })],
        Operator::WtConv(layer) => [
            of_wavelet(layer.wavelet, layer.levels),
            json!({ "k": [layer.k, layer.k], "stride": pair(layer.stride), "bias": layer.bias }),
        ],
        Operator::Dwt(dwt) => [
            of_wavelet(dwt.wavelet, dwt.levels),
            json!({ "mode": dwt.mode.name(), "inverse": dwt.is_inverse }),
        ],
    };
    own.iter().chain([&common]).filter_map(Value::as_object).flat_map(Clone::clone).collect()
}

pub fn tensors(problem: &Problem) -> Value {
    let tensors = problem.operands().into_iter().map(|operand| {
        let has_layout = matches!(operand.kind, OperandKind::Activation(_) | OperandKind::Weight);
        json!({
            "name": operand.name,
            "shape": operand.dims,
            "is_result": operand.is_result,
            "is_channels_last": has_layout && problem.layout == Layout::Nhwc,
        })
    });
    tensors.collect()
}

fn pair(Pair { y, x }: Pair) -> [usize; 2] {
    [y, x]
}

fn of_conv(conv: Conv) -> Value {
    json!({
        "out": conv.out_channels,
        "k": pair(conv.k),
        "stride": pair(conv.stride),
        "pad": [conv.pad_before.y, conv.pad_before.x, conv.pad_after.y, conv.pad_after.x],
        "dilation": pair(conv.dilation),
        "groups": conv.groups,
        "bias": conv.bias,
    })
}

fn of_wavelet(wavelet: Wavelet, levels: usize) -> Value {
    let FilterBank { analysis, synthesis } = FilterBank::of(wavelet);
    json!({
        "levels": levels,
        "wavelet": wavelet.name(),
        "analysis": [analysis.low, analysis.high],
        "synthesis": [synthesis.low, synthesis.high],
    })
}
