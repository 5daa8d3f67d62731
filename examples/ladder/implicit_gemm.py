"""The third rung: the layer as a matrix product in Triton, whose `dot` reaches the tensor cores.

A column of the right matrix is a pixel's window. It is gathered tap by tap, and never stored.
"""

from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl
from torch import Tensor

# Pixels, filters and channels.
BLOCK = 128, 64, 32


@triton.jit
def convolve(
    input: tl.tensor,
    taps: tl.tensor,
    output: tl.tensor,
    BATCH: tl.constexpr,
    CHANNELS: tl.constexpr,
    HEIGHT: tl.constexpr,
    WIDTH: tl.constexpr,
    FILTERS: tl.constexpr,
    K: tl.constexpr,
    PRECISION: tl.constexpr,
    BLOCK_PIXELS: tl.constexpr,
    BLOCK_FILTERS: tl.constexpr,
    BLOCK_CHANNELS: tl.constexpr,
) -> None:
    """`taps` is the weight as K x K x filters x channels."""
    pixel = tl.program_id(0) * BLOCK_PIXELS + tl.arange(0, BLOCK_PIXELS)[None, :]
    out = tl.program_id(1) * BLOCK_FILTERS + tl.arange(0, BLOCK_FILTERS)[:, None]
    image, y, x = pixel // (HEIGHT * WIDTH), pixel // WIDTH % HEIGHT, pixel % WIDTH

    sums = tl.zeros((BLOCK_FILTERS, BLOCK_PIXELS), tl.float32)
    for step in range(K * K * ((CHANNELS + BLOCK_CHANNELS - 1) // BLOCK_CHANNELS)):
        tap, channel = step % (K * K), step // (K * K) * BLOCK_CHANNELS + tl.arange(0, BLOCK_CHANNELS)
        row, column = y + tap // K - K // 2, x + tap % K - K // 2
        is_inside = (image < BATCH) & (row >= 0) & (row < HEIGHT) & (column >= 0) & (column < WIDTH)
        windows = input + ((image * CHANNELS + channel[:, None]) * HEIGHT + row) * WIDTH + column
        values = tl.load(windows, is_inside & (channel[:, None] < CHANNELS), 0.0)
        filters = taps + (tap * FILTERS + out) * CHANNELS + channel[None, :]
        weights = tl.load(filters, (channel[None, :] < CHANNELS) & (out < FILTERS), 0.0)
        sums = tl.dot(weights, values, sums, input_precision=PRECISION)

    targets = output + ((image * FILTERS + out) * HEIGHT + y) * WIDTH + x
    tl.store(targets, sums, (image < BATCH) & (out < FILTERS))


def build(problem: Any) -> Callable[..., Tensor]:
    if problem.device.type != "cuda":
        raise NotImplementedError("needs a GPU")
    k = problem.k[0] if problem.operator == "conv" else 0
    is_plain = k % 2 == 1 and (problem.k, problem.pad) == ((k, k), (k // 2,) * 4) and not problem.bias
    if not is_plain or (problem.stride, problem.dilation, problem.groups) != ((1, 1), (1, 1), 1):
        raise NotImplementedError("takes only a plain, odd filter that keeps the plane's size")
    if (problem.layout, problem.pass_) != ("nchw", "forward"):
        raise NotImplementedError("takes only the forward pass in NCHW")
    images, _, height, width = problem.shape
    grid = triton.cdiv(images * height * width, BLOCK[0]), triton.cdiv(problem.out, BLOCK[1])
    constants = *problem.shape, problem.out, k, "tf32" if problem.dtype == "tf32" else "ieee", *BLOCK

    def layer(input: Tensor, weight: Tensor) -> Tensor:
        output = input.new_empty(problem.output_shape)
        convolve[grid](input, weight.permute(2, 3, 0, 1).contiguous(), output, *constants)
        return output

    return layer
