"""A transposed convolution in plain PyTorch. Put Triton, `torch.compile` or anything else in its place."""

from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.nn import functional


def build(problem: Any) -> Callable[..., Tensor]:
    """Is called once for each problem, and is not timed. `problem` has an attribute for each key of its text."""
    if problem.operator != "convt":
        raise NotImplementedError("computes only convt")
    top, left, bottom, right = problem.pad
    stride, outpad, dilation, groups = problem.stride, problem.outpad, problem.dilation, problem.groups

    def layer(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """Is verified and timed. Its gradients come from autograd."""
        return functional.conv_transpose2d(input, weight, bias, stride, (top, left), outpad, groups, dilation)

    def cropped_layer(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """For the paddings that conv_transpose2d refuses."""
        whole = functional.conv_transpose2d(input, weight, None, stride, 0, 0, groups, dilation)
        padded = functional.pad(whole, (0, outpad[1], 0, outpad[0]))
        output = padded[..., top : padded.shape[2] - bottom, left : padded.shape[3] - right]
        return output.clone() if bias is None else output + bias.view(-1, 1, 1)

    is_usual = (top, left) == (bottom, right) and outpad[0] < stride[0] and outpad[1] < stride[1]
    return layer if is_usual else cropped_layer
