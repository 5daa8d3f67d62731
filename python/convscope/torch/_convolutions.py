"""PyTorch's two convolutions, on convscope's kernels."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from ._autograd import apply
from ._problem import Layer


def _pair(values: int | Sequence[int]) -> tuple[int, int]:
    return (values, values) if isinstance(values, int) else (values[0], values[-1])


def convolve(module: nn.Conv2d, input: Tensor, weight: Tensor, bias: Tensor | None, algorithm: str = "") -> Tensor:
    if module.padding_mode != "zeros":
        input = functional.pad(input, module._reversed_padding_repeated_twice, mode=module.padding_mode)
    layer = layer_of_conv(module, bias is not None, algorithm)
    return apply(layer, input, (weight,) if bias is None else (weight, bias))


def layer_of_conv(module: nn.Conv2d, has_bias: bool, algorithm: str) -> Layer:
    """Another padding than zeros is added beforehand."""
    if module.padding_mode != "zeros":
        padding = (0, 0, 0, 0)
    elif isinstance(module.padding, str):
        left, right, top, bottom = module._reversed_padding_repeated_twice
        padding = top, left, bottom, right
    else:
        padding = _pair(module.padding) * 2
    return Layer(
        "conv", has_bias, _pair(module.stride), padding, _pair(module.dilation), (0, 0), module.groups, "", algorithm
    )


def layer_of_transposed(
    module: nn.ConvTranspose2d, input: Tensor, output_size: list[int] | None, algorithm: str
) -> Layer:
    assert not isinstance(module.padding, str), "ConvTranspose2d takes no such padding"
    stride, padding, dilation = _pair(module.stride), _pair(module.padding), _pair(module.dilation)
    extra = module._output_padding(input, output_size, [*stride], [*padding], [*module.kernel_size], 2, [*dilation])
    return Layer(
        "convt", module.bias is not None, stride, padding * 2, dilation, _pair(extra), module.groups, "", algorithm
    )


def convolve_transposed(
    module: nn.ConvTranspose2d, input: Tensor, output_size: list[int] | None, algorithm: str = ""
) -> Tensor:
    layer = layer_of_transposed(module, input, output_size, algorithm)
    return apply(layer, input, (module.weight,) if module.bias is None else (module.weight, module.bias))


class Conv2d(nn.Conv2d):
    """`torch.nn.Conv2d`, with the same arguments and parameters."""

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return convolve(self, input, weight, bias)


class ConvTranspose2d(nn.ConvTranspose2d):
    """`torch.nn.ConvTranspose2d`, with the same arguments and parameters."""

    def forward(self, input: Tensor, output_size: list[int] | None = None) -> Tensor:
        return convolve_transposed(self, input, output_size)
