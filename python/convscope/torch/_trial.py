"""Calling a user's model without leaving a trace in it, and timing calls."""

import contextlib
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils import _pytree

ROUNDS = 7
ROUND_S = 0.005
MOST_CALLS = 50


@contextlib.contextmanager
def unchanged(model: nn.Module) -> Iterator[None]:
    """Puts back the buffers, such as a batch norm's statistics, and the random generators."""
    owners = [(module, name, it) for module in model.modules() for name, it in module.named_buffers(recurse=False)]
    values = [buffer.clone() for *_, buffer in owners]
    devices = {tensor.device.index for tensor in model.parameters() if tensor.is_cuda}
    try:
        with torch.random.fork_rng(devices), torch.compiler.set_stance("force_eager"):
            yield
    finally:
        with torch.no_grad():
            for (module, name, buffer), value in zip(owners, values, strict=True):
                setattr(module, name, buffer.copy_(value))


def step(function: Callable[..., Any], inputs: Sequence[Any], parameters: Sequence[Tensor]) -> list[Tensor]:
    """The outputs, and then the gradients that autograd would compute. No `.grad` is touched."""
    outputs = [it for it in _pytree.tree_leaves(function(*inputs)) if isinstance(it, Tensor)]
    sources = [it for it in [*inputs, *parameters] if isinstance(it, Tensor) and it.requires_grad]
    ends = [output for output in outputs if output.requires_grad]
    if not (ends and sources):
        return outputs
    # Each output serves as its own gradient, which has the right layout and costs nothing to make.
    gradients = torch.autograd.grad(ends, sources, [end.detach() for end in ends], allow_unused=True)
    return outputs + [gradient for gradient in gradients if gradient is not None]


def times_us(calls: Sequence[Callable[[], object]], device: torch.device) -> list[float]:
    """Each call's median by the clock, overhead included, from rounds in which they take turns."""

    def seconds(call: Callable[[], object], count: int) -> float:
        wait = torch.cuda.synchronize if device.type == "cuda" else lambda _: None
        wait(device)
        start = time.perf_counter()
        for _ in range(count):
            call()
        wait(device)
        return (time.perf_counter() - start) / count

    warm_s = min(min(seconds(call, 1), seconds(call, 1)) for call in calls)
    count = min(MOST_CALLS, int(ROUND_S / warm_s) + 1)
    rounds = [[seconds(call, count) for call in calls] for _ in range(ROUNDS)]
    return [1e6 * statistics.median(samples) for samples in zip(*rounds, strict=True)]
