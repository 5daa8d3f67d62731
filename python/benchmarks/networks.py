"""Whole networks on a GPU, at batch 64 in eager mode. It needs timm, and judges nothing.

python networks.py [wtconvnext] [call] [accelerate]
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import timm
import torch
from torch import Tensor, nn

from convscope.torch import Conv2d, WTConv2d, accelerate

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


def training_step(model: nn.Module, order: torch.memory_format, is_autocast: bool) -> tuple[float, float]:
    """The median milliseconds of a step with fused AdamW, and its peak MiB."""
    x, labels = images(order), torch.randint(2, (BATCH,), device="cuda")
    optimiser = torch.optim.AdamW([it for it in model.parameters() if it.requires_grad], 1e-4, fused=True)
    times = []
    for step in range(13):
        if step == 3:
            torch.cuda.reset_peak_memory_stats()
        torch.cuda.synchronize()
        start = time.perf_counter()
        optimiser.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, enabled=is_autocast):
            loss = nn.functional.cross_entropy(model(x), labels)
        torch.autograd.backward(loss)
        optimiser.step()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[3:]), torch.cuda.max_memory_allocated() / 2**20


def on_gpu(model: Any, order: torch.memory_format) -> nn.Module:
    return model.to("cuda", memory_format=order)


def wtconvnext() -> None:
    models: dict[str, Callable[[], nn.Module]] = {
        "ConvNeXt-T": convnext,
        "WTConvNeXt-T": lambda: convnext(lambda channels, levels: WTConv2d(channels, channels, wt_levels=levels)),
        "no layer": lambda: convnext(lambda *_: nn.Identity()),
    }
    for precision, is_autocast in PRECISIONS.items():
        for name, make in models.items():
            for layout, order in FORMATS.items():
                step_ms, peak_mib = training_step(on_gpu(make(), order), order, is_autocast)
                print(f"{name}, {precision}, {layout}: {step_ms:.1f} ms, {peak_mib:.0f} MiB", flush=True)


def call() -> None:
    """The host's time for a forward call, on a layer so small that the GPU keeps up."""
    x = torch.randn(1, 96, 14, 14, device="cuda")
    layers = {
        "nn.Conv2d": nn.Conv2d(96, 96, 7, padding=3, groups=96),
        "Conv2d": Conv2d(96, 96, 7, padding=3, groups=96),
        "WTConv2d, 1 level": WTConv2d(96, 96),
        "WTConv2d, 5 levels": WTConv2d(96, 96, wt_levels=5),
    }
    for name, layer in layers.items():
        for has_grad in (False, True):
            times = []
            with torch.set_grad_enabled(has_grad):
                layer.cuda()(x)
                for _ in range(15):
                    torch.cuda.synchronize()
                    start = time.perf_counter()
                    for _ in range(100):
                        layer(x)
                    times.append((time.perf_counter() - start) / 100)
            print(f"{name}, {'with' if has_grad else 'no'} grad: {1e6 * statistics.median(times):.1f} us", flush=True)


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
        model = on_gpu(make(), order)
        before_ms, _ = training_step(model, order, True)
        start = time.perf_counter()
        with torch.autocast("cuda", torch.bfloat16):
            report = accelerate(model, images(order))
        spent_s, (after_ms, _) = time.perf_counter() - start, training_step(model, order, True)
        print(
            f"{name}: {before_ms:.1f} ms, then {after_ms:.1f} ms, after {spent_s:.0f} s. {report.summary}", flush=True
        )


if __name__ == "__main__":
    torch.backends.cudnn.benchmark = True
    parts = {"wtconvnext": wtconvnext, "call": call, "accelerate": accelerated}
    for part in sys.argv[1:] or parts:
        parts[part]()
