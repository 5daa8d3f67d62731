"""Whole networks on a GPU, at batch 64. It needs timm, and judges nothing.

python networks.py [wtconvnext] [call] [accelerate]
"""

import gc
import itertools
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import timm
import torch
from torch import Tensor, nn

from convscope.torch import Conv2d, WTConv2d, accelerate

Step = Callable[[], None]

BATCH = 64
LEVELS = 5, 4, 3, 2
FORMATS = {"NCHW": torch.contiguous_format, "NHWC": torch.channels_last}
PRECISIONS = {"f32": False, "bf16 autocast": True}


def convnext(depthwise: Callable[[int, int], nn.Module] | None = None) -> nn.Module:
    """`depthwise` is given a block's channels and WTConvNeXt-T's levels there, and replaces its 7x7 layer."""
    model: Any = timm.create_model("convnext_tiny")
    for stage, levels in zip(model.stages, LEVELS, strict=True):
        for block in stage.blocks:
            block.conv_dw = depthwise(block.conv_dw.in_channels, levels) if depthwise else block.conv_dw
    return model


class UNet(nn.Module):
    """Ronneberger, Fischer and Brox's, with padding, batch norm and half the channels."""

    def __init__(self, widths: tuple[int, ...] = (32, 64, 128, 256, 512)) -> None:
        super().__init__()

        def pair(first: int, width: int) -> nn.Module:
            layers = [
                [nn.Conv2d(it, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU(True)]
                for it in (first, width)
            ]
            return nn.Sequential(*layers[0], *layers[1])

        self.down = nn.ModuleList(pair(*step) for step in zip((3, *widths), widths, strict=False))
        self.up = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, 2) for width in widths[-2::-1])
        self.merge = nn.ModuleList(pair(2 * width, width) for width in widths[-2::-1])
        self.head = nn.Conv2d(widths[0], 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for down in self.down:
            x = down(nn.functional.max_pool2d(x, 2) if skips else x)
            skips.append(x)
        for up, merge, skip in zip(self.up, self.merge, skips[-2::-1], strict=True):
            x = merge(torch.cat([skip, up(x)], 1))
        scores: Tensor = self.head(x)
        return scores.mean((2, 3))


def images(order: torch.memory_format) -> Tensor:
    return torch.randn(BATCH, 3, 224, 224, device="cuda").contiguous(memory_format=order)


def training_step(model: nn.Module, order: torch.memory_format, is_autocast: bool) -> Step:
    """With fused AdamW. It has already run three times."""
    x, labels = images(order), torch.randint(2, (BATCH,), device="cuda")
    trained = [it for it in model.parameters() if it.requires_grad]
    optimiser = torch.optim.AdamW(trained, 1e-4, fused=True)

    def step() -> None:
        optimiser.param_groups[0]["capturable"] = torch.cuda.is_current_stream_capturing()
        optimiser.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, enabled=is_autocast):
            loss = nn.functional.cross_entropy(model(x), labels)
        torch.autograd.backward(loss)
        optimiser.step()

    for _ in range(3):
        step()
    return step


def graphed(step: Step) -> Step:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def medians_ms(steps: dict[str, Step]) -> dict[str, float]:
    """By the clock. They take turns, since the host's speed drifts."""
    times: dict[str, list[float]] = {}
    for _, (name, step), _ in itertools.product(range(5), steps.items(), range(5)):
        torch.cuda.synchronize()
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        times.setdefault(name, []).append(time.perf_counter() - start)
    return {name: 1e3 * statistics.median(samples) for name, samples in times.items()}


def on_gpu(make: Callable[[], Any], order: torch.memory_format) -> nn.Module:
    with torch.device("cuda"):
        model: nn.Module = make().to(memory_format=order)
    return model


def wtconvnext() -> None:
    models: dict[str, Callable[[], nn.Module]] = {
        "ConvNeXt-T": convnext,
        "WTConvNeXt-T": lambda: convnext(lambda channels, levels: WTConv2d(channels, channels, wt_levels=levels)),
        "no layer": lambda: convnext(lambda *_: nn.Identity()),
    }
    # cuBLAS keeps the workspaces of its first calls, which would otherwise count against the first model.
    training_step(on_gpu(convnext, FORMATS["NHWC"]), FORMATS["NHWC"], True)
    for precision, is_autocast in PRECISIONS.items():
        steps, peak_mib = {}, {}
        for (name, make), (layout, order) in itertools.product(models.items(), FORMATS.items()):
            gc.collect()
            key, of_others = f"{name}, {precision}, {layout}", torch.cuda.memory_allocated()
            steps[key] = training_step(on_gpu(make, order), order, is_autocast)
            torch.cuda.reset_peak_memory_stats()
            steps[key]()
            peak_mib[key] = (torch.cuda.max_memory_allocated() - of_others) / 2**20
        for key, eager_ms in medians_ms(steps).items():
            graph_ms = medians_ms({key: graphed(steps[key])})[key]
            print(f"{key}: {eager_ms:.1f} ms, {peak_mib[key]:.0f} MiB; as a CUDA graph {graph_ms:.1f} ms", flush=True)


def call() -> None:
    """The host's time for a forward call, on a layer so small that the GPU keeps up."""
    x = torch.randn(1, 96, 14, 14, device="cuda")
    layers = {
        "nn.Conv2d": nn.Conv2d(96, 96, 7, padding=3, groups=96),
        "Conv2d": Conv2d(96, 96, 7, padding=3, groups=96),
        "WTConv2d, 1 level": WTConv2d(96, 96),
        "WTConv2d, 5 levels": WTConv2d(96, 96, wt_levels=5),
    }
    times: dict[str, list[float]] = {}
    # They take turns, since the host's speed drifts.
    for _, (name, layer), has_grad in itertools.product(range(15), layers.items(), (False, True)):
        with torch.set_grad_enabled(has_grad):
            layer.cuda()(x)
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(100):
                layer(x)
            seconds = (time.perf_counter() - start) / 100
        times.setdefault(f"{name}, {'with' if has_grad else 'no'} grad", []).append(seconds)
    for name, samples in times.items():
        print(f"{name}: {1e6 * statistics.median(samples):.1f} us", flush=True)


def accelerated() -> None:
    """Under bf16 autocast in channels-last."""
    models: dict[str, Callable[[], nn.Module]] = {
        "ConvNeXt-T": convnext,
        "MobileNetV2": lambda: timm.create_model("mobilenetv2_100"),
        "ResNet-50": lambda: timm.create_model("resnet50"),
        "U-Net": UNet,
    }
    order = FORMATS["NHWC"]
    for name, make in models.items():
        plain, model = on_gpu(make, order), on_gpu(make, order)
        start = time.perf_counter()
        with torch.autocast("cuda", torch.bfloat16):
            report = accelerate(model, images(order))
        spent_s = time.perf_counter() - start
        times = medians_ms({"before": training_step(plain, order, True), "after": training_step(model, order, True)})
        print(f"{name}: {times['before']:.1f} ms, then {times['after']:.1f} ms, after {spent_s:.0f} s.", report.summary)


if __name__ == "__main__":
    torch.backends.cudnn.benchmark = True
    parts = {"wtconvnext": wtconvnext, "call": call, "accelerate": accelerated}
    for part in sys.argv[1:] or parts:
        parts[part]()
