"""WTConv in plain PyTorch. Put Triton, `torch.compile` or anything else in its place."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def build(problem: Any) -> Callable[..., Tensor]:
    """Is called once for each problem, and is not timed. `problem` has an attribute for each key of its text."""
    if problem.operator != "wtconv":
        raise NotImplementedError("computes only wtconv")
    channels = problem.shape[1]

    def filter_bank(pair: Sequence[Sequence[float]]) -> Tensor:
        """LL, LH, HL and HH for each channel, from a low-pass and a high-pass filter."""
        low, high = torch.tensor(pair, dtype=torch.float64)
        bands = torch.stack([down.outer(across) for across in (low, high) for down in (low, high)])
        return bands.repeat(channels, 1, 1).unsqueeze(1).to(problem.device, problem.torch_dtype)

    analysis, synthesis = filter_bank(problem.analysis), filter_bank(problem.synthesis)
    padding = analysis.shape[-1] // 2 - 1

    def same_size(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """An even filter has one more row and column of padding after the plane than before it."""
        k = problem.k[0]
        x = x if k % 2 else functional.pad(x, (0, 1, 0, 1))
        return functional.conv2d(x, weight, bias, padding=(k - 1) // 2, groups=x.shape[1])

    def branch(x: Tensor, level: int, tensors: dict[str, Tensor]) -> Tensor:
        """What this level and those below it add to a plane."""
        height, width = x.shape[2:]
        if height % 2 or width % 2:
            x = functional.pad(x, (0, width % 2, 0, height % 2))
        bands = functional.conv2d(x, analysis, stride=2, padding=padding, groups=channels)
        weight, scale = tensors[f"wavelet_convs.{level}.weight"], tensors[f"wavelet_scale.{level}.weight"]
        filtered = scale * same_size(bands, weight)
        if level + 1 < problem.levels:
            filtered[:, ::4] += branch(bands[:, ::4], level + 1, tensors)
        whole = functional.conv_transpose2d(filtered, synthesis, stride=2, padding=padding, groups=channels)
        return whole[..., :height, :width]

    def layer(input: Tensor, **tensors: Tensor) -> Tensor:
        """Is verified and timed. The parameters have their names in the authors' `state_dict`."""
        base = same_size(input, tensors["base_conv.weight"], tensors.get("base_conv.bias"))
        output = tensors["base_scale.weight"] * base + branch(input, 0, tensors)
        return output if problem.stride == (1, 1) else output[..., :: problem.stride[0], :: problem.stride[1]].clone()

    return layer
