"""Finding a model's convolutions by running it, and measuring each."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

from .._native import Profile
from . import _trial
from ._autograd import layer_of
from ._kernels import device_name
from ._problem import Layer, prefers_channels_last, problem_text
from ._report import Report, Row

PEER = "cudnn"


def _of_aten(arguments: Sequence[Any]) -> tuple[Layer, Tensor, list[Tensor], bool]:
    input, weight, bias, stride, padding, dilation, is_transposed, output_padding, groups = arguments[:9]
    if input.dim() not in (3, 4):
        raise NotImplementedError(f"it has {input.dim() - 2} dimensions, and convscope takes 1 and 2")
    is_1d = input.dim() == 3

    def pair(values: Sequence[int], across_rows: int) -> tuple[int, int]:
        return across_rows if is_1d else values[0], values[-1]

    if is_1d:
        input, weight = input.unsqueeze(2), weight.unsqueeze(2)
    geometry = pair(stride, 1), pair(padding, 0) * 2, pair(dilation, 1), pair(output_padding, 0)
    layer = Layer("convt" if is_transposed else "conv", bias is not None, *geometry, groups)
    return layer, input, [weight], not is_1d and (prefers_channels_last(input) or prefers_channels_last(weight))


class _Recorder(TorchDispatchMode):
    """Sees each convolution below autocast, whichever Python function called it."""

    def __init__(self) -> None:
        super().__init__()
        self.names: list[str] = []
        self.calls: list[tuple[Row, torch.device]] = []

    def __torch_dispatch__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        is_ours = func is torch.ops.convscope.forward.default
        if is_ours or func in (torch.ops.aten.convolution.default, torch.ops.aten._convolution.default):
            self.calls.append((self.row(args, is_ours), args[0].device))
        elif "conv" in (name := str(func)).replace("convert", "") and "backward" not in name:
            self.calls.append((Row(self.names[-1], reason=f"{name} is no plain convolution"), torch.device("cpu")))
        return func(*args, **(kwargs or {}))

    def row(self, arguments: Sequence[Any], is_ours: bool) -> Row:
        tensors = [arguments[0], *arguments[1]] if is_ours else arguments[:2]
        wants = [self.is_training and any(it.requires_grad for it in part) for part in (tensors[:1], tensors[1:])]
        try:
            if is_ours:
                layer, (input, parameters, is_nhwc) = layer_of(arguments[3:]), arguments[:3]
            else:
                layer, input, parameters, is_nhwc = _of_aten(arguments)
            return Row(
                self.names[-1],
                problem_text(layer, input.shape, input, parameters, is_nhwc, "train" if any(wants) else "forward"),
            )
        except NotImplementedError as error:
            return Row(self.names[-1], reason=str(error))

    def record(self, model: nn.Module, inputs: Sequence[Any]) -> None:
        def leave(*_: Any) -> None:
            self.names.pop()

        self.names, self.is_training, hooks = [type(model).__name__], torch.is_grad_enabled(), []
        try:
            for name, module in model.named_modules():
                if name and not isinstance(module, torch.jit.ScriptModule):
                    hooks.append(module.register_forward_pre_hook(lambda *_, name=name: self.names.append(name)))
                    hooks.append(module.register_forward_hook(leave, always_call=True))
            # Inference mode would show the functions that were called, and not the one that they all come to.
            with torch.inference_mode(False), torch.set_grad_enabled(self.is_training), _trial.unchanged(model), self:
                model(*inputs)
        finally:
            for hook in hooks:
                hook.remove()


def profile(model: nn.Module, *example_inputs: Any, save: str | os.PathLike[str] | None = None) -> Report:
    """Runs the model once, and measures every convolution that it called.

    A layer is measured as it trains, unless gradients are off. `save` names a session for the window, which keeps
    whatever else it already holds.
    """
    if save is not None:
        Profile.check_path(save)
    recorder, report = _Recorder(), Report("cuDNN")
    recorder.record(model, example_inputs)
    device = next((device for row, device in recorder.calls if row.problem), torch.device("cpu"))
    # Measuring makes its device the current one.
    with torch.cuda.device(device.index if device.type == "cuda" else -1):
        session = Profile(device_name(device), type(model).__name__)
        for row, own_device in recorder.calls:
            if row.problem and own_device != device:
                row = Row(row.layer, row.problem, reason=f"it runs on {own_device}, and the profile is of {device}")
            report.rows.append(row if row.reason else _measured(session, row))
            if report.rows[-1].reason:
                session.skip(row.layer, report.rows[-1].reason)
    if save is not None:
        session.save(save)
    times = [row.time_us for row in report.rows if row.time_us is not None]
    report.summary = f"{len(times)} of {len(report.rows)} convolutions were measured, and take {sum(times):.0f} us."
    return report


def _measured(session: Profile, row: Row) -> Row:
    try:
        problem, runs = session.add(row.layer, row.problem)
    except ValueError as error:
        return Row(row.layer, row.problem, reason=str(error))
    ours = [(time_us, algorithm) for algorithm, time_us in runs if algorithm != PEER]
    if not ours:
        return Row(row.layer, problem, reason="no algorithm could be measured: the session says why")
    time_us, algorithm = min(ours)
    return Row(row.layer, problem, algorithm, time_us, dict(runs).get(PEER))
