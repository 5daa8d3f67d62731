"""A convolution in plain PyTorch. Put Triton, `torch.compile` or anything else in its place."""

from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.nn import functional


def build(problem: Any) -> Callable[..., Tensor]:
    """Is called once for each problem, and is not timed. `problem` has an attribute for each key of its text."""
    if problem.operator != "conv":
        raise NotImplementedError("computes only conv")
    top, left, bottom, right = problem.pad
    # conv2d pads both sides alike.
    is_even = (top, left) == (bottom, right)

    def layer(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """Is verified and timed. Its gradients come from autograd."""
        if not is_even:
            input = functional.pad(input, (left, right, top, bottom))
        padding = (top, left) if is_even else 0
        return functional.conv2d(input, weight, bias, problem.stride, padding, problem.dilation, problem.groups)

    return layer
