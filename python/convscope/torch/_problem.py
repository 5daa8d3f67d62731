"""A layer and its tensors, as the text of a convscope problem."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

DTYPES = {torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16"}


class Layer(NamedTuple):
    """All that a layer's tensors do not say. Its parameters are in the order of its `state_dict`."""

    operator: str
    has_bias: bool
    stride: Sequence[int]
    # Top, left, bottom and right.
    padding: Sequence[int] = (0, 0, 0, 0)
    dilation: Sequence[int] = (1, 1)
    output_padding: Sequence[int] = (0, 0)
    groups: int = 1
    wavelet: str = ""
    # Empty for the recommended one.
    algorithm: str = ""


def allows_tf32() -> bool:
    """The setting of PyTorch's own convolutions. `torch.backends.cudnn` takes a microsecond to say the same."""
    return torch._C._get_fp32_precision_getter("cuda", "conv") == "tf32"


def prefers_channels_last(tensor: Tensor) -> bool:
    """As PyTorch judges it, by the strides, so that a slice of a channels-last tensor counts too."""
    _, channels, rows, columns = tensor.stride()
    return channels < columns <= rows and tensor.shape[1] > 1


def dtype_name(layer: Layer, tensor: Tensor) -> str:
    if tensor.dtype not in DTYPES:
        raise NotImplementedError(f"convscope's kernels take float32, float16 and bfloat16, and not {tensor.dtype}")
    is_tf32 = tensor.dtype == torch.float32 and tensor.is_cuda and layer.operator != "wtconv" and allows_tf32()
    return "tf32" if is_tf32 else DTYPES[tensor.dtype]


def problem_text(
    layer: Layer, shape: Sequence[int], like: Tensor, parameters: Sequence[Tensor], is_channels_last: bool, pass_: str
) -> str:
    """`shape` is the input's, and `like` has its type and device."""

    def sides(values: Sequence[int]) -> str:
        return "x".join(map(str, values))

    outer, inner, *filter_size = parameters[0].shape
    if layer.operator == "wtconv":
        channels, levels = outer, (len(parameters) - 2 - layer.has_bias) // 2
        own = f"k={filter_size[0]} levels={levels} wavelet={layer.wavelet}"
    else:
        channels, out = (inner * layer.groups, outer) if layer.operator == "conv" else (outer, inner * layer.groups)
        own = f"out={out} k={sides(filter_size)} pad={','.join(map(str, layer.padding))} "
        own += f"dilation={sides(layer.dilation)} groups={layer.groups}"
        own += f" outpad={sides(layer.output_padding)}" if layer.operator == "convt" else ""
    if shape[1] != channels:
        raise RuntimeError(f"the layer takes {channels} channels, and the input of {sides(shape)} has {shape[1]}")
    return (
        f"{layer.operator} {sides(shape)} {own} stride={sides(layer.stride)} bias={str(layer.has_bias).lower()} "
        f"dtype={dtype_name(layer, like)} layout={'nhwc' if is_channels_last else 'nchw'} pass={pass_}"
    )


def output_shape(layer: Layer, input: Tensor, weight: Tensor) -> list[int]:
    """It also serves symbolic and empty inputs, which no problem can state."""
    if layer.operator == "wtconv":
        return [*input.shape[:2], *((input.shape[2 + axis] - 1) // layer.stride[axis] + 1 for axis in (0, 1))]

    def side(axis: int) -> int:
        span = (weight.shape[2 + axis] - 1) * layer.dilation[axis] + 1
        padding = layer.padding[axis] + layer.padding[2 + axis]
        if layer.operator == "conv":
            return (input.shape[2 + axis] + padding - span) // layer.stride[axis] + 1
        return (input.shape[2 + axis] - 1) * layer.stride[axis] + span - padding + layer.output_padding[axis]

    channels = weight.shape[0] if layer.operator == "conv" else weight.shape[1] * layer.groups
    return [input.shape[0], channels, side(0), side(1)]
