"""Putting convscope's kernels into a model where they are measured to be right and faster."""

import copy
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from .._native import accuracy_limit, recommended
from . import _convolutions as convolutions
from . import _trial
from ._autograd import autocast_dtype
from ._kernels import device_name
from ._problem import allows_tf32, prefers_channels_last, problem_text
from ._report import Report, Row

# A smaller gain could be noise.
LEAST_GAIN = 1.03
Convolution = nn.Conv2d | nn.ConvTranspose2d
Conditions = tuple[Any, ...]


def _conditions(module: Convolution, input: Tensor) -> Conditions:
    """All that a measurement of this module depends on."""
    wants = [torch.is_grad_enabled() and tensor.requires_grad for tensor in (input, module.weight)]
    return tuple(input.shape), input.stride(), input.device, input.dtype, autocast_dtype(input), allows_tf32(), *wants


def _choice(module: Any, input: Tensor) -> str | None:
    """What was measured eagerly says nothing of a compiled model, where the compiler has choices of its own."""
    return None if torch.compiler.is_compiling() else module.convscope_algorithms.get(_conditions(module, input))


class AcceleratedConv2d(convolutions.Conv2d):
    """It runs convscope's kernels on the inputs for which they were faster, and PyTorch's on any other."""

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if algorithm := _choice(self, input):
            return convolutions.convolve(self, input, weight, bias, algorithm)
        return nn.Conv2d._conv_forward(self, input, weight, bias)


class AcceleratedConvTranspose2d(convolutions.ConvTranspose2d):
    """It runs convscope's kernels on the inputs for which they were faster, and PyTorch's on any other."""

    def forward(self, input: Tensor, output_size: list[int] | None = None) -> Tensor:
        if output_size is None and (algorithm := _choice(self, input)):
            return convolutions.convolve_transposed(self, input, None, algorithm)
        return nn.ConvTranspose2d.forward(self, input, output_size)


OURS: dict[type, type] = {nn.Conv2d: AcceleratedConv2d, nn.ConvTranspose2d: AcceleratedConvTranspose2d}
OURS |= {ours: ours for ours in OURS.values()}


def _use(module: Any, algorithms: dict[Conditions, str]) -> None:
    """Changing the class keeps the module's identity, parameters and hooks."""
    plain = nn.Conv2d if isinstance(module, nn.Conv2d) else nn.ConvTranspose2d
    module.__class__ = OURS[plain] if algorithms else plain
    module.__dict__.pop("convscope_algorithms", None)
    module.__dict__.update({"convscope_algorithms": algorithms} if algorithms else {})


def _twin(module: Any, dtype: torch.dtype, algorithms: dict[Conditions, str]) -> Any:
    """A module of the same geometry and parameters, which is tried without calling the user's hooks."""
    twin = copy.copy(module)
    twin._parameters = {}
    for name in ("weight", "bias"):
        own = getattr(module, name)
        twin.__dict__.pop(name, None)
        twin._parameters[name] = None if own is None else own.detach().to(dtype).requires_grad_(own.requires_grad)
    _use(twin, algorithms)
    return twin


def _problem(module: Convolution, input: Tensor) -> str:
    if isinstance(module, nn.Conv2d):
        layer = convolutions.layer_of_conv(module, module.bias is not None, "")
    else:
        layer = convolutions.layer_of_transposed(module, input, None, "")
    shape = [1] * (4 - input.dim()) + list(input.shape)
    if module.padding_mode != "zeros":
        left, right, top, bottom = module._reversed_padding_repeated_twice
        shape[2:] = shape[2] + top + bottom, shape[3] + left + right
    is_nhwc = prefers_channels_last(module.weight) or (input.dim() == 4 and prefers_channels_last(input))
    pass_ = "train" if torch.is_grad_enabled() and (input.requires_grad or module.weight.requires_grad) else "forward"
    like = input.new_empty(0, dtype=autocast_dtype(input))
    return problem_text(layer, shape, like, [module.weight], is_nhwc, pass_)


def _measure(name: str, module: Convolution, example: Tensor) -> Row:
    """Tries the module both ways on values of the example's shape, under the caller's autocast and grad mode."""
    problem = _problem(module, example)
    # The example's own values could be zeros, which would hide any error.
    input = torch.empty_strided(example.shape, example.stride(), dtype=example.dtype, device=example.device)
    input = input.normal_().requires_grad_(example.requires_grad)
    conditions = _conditions(module, input)

    def call(algorithm: str, input: Tensor = input) -> Callable[[], list[Tensor]]:
        dtype = torch.float64 if input.dtype is torch.float64 else module.weight.dtype
        twin = _twin(module, dtype, {conditions: algorithm} if algorithm else {})
        return functools.partial(_trial.step, twin.forward, [input], list(twin.parameters()))

    exact = call("", input.detach().double().requires_grad_(input.requires_grad))()

    def errors(algorithm: str) -> list[float]:
        pairs = zip(call(algorithm)(), exact, strict=True)
        return [
            float((found.detach() - wanted.detach()).norm() / wanted.detach().norm().clamp(min=1e-30))
            for found, wanted in pairs
        ]

    limits = [max(accuracy_limit(problem), 2 * error) for error in errors("")]
    offered = recommended(device_name(input.device), problem)
    right = [it for it in offered if all(error <= limit for error, limit in zip(errors(it), limits, strict=True))]
    if not right:
        return Row(name, problem, reason="ours is less accurate")
    theirs, *ours = _trial.times_us([call(algorithm) for algorithm in ["", *right]], input.device)
    time_us, algorithm = min(zip(ours, right, strict=True))
    return Row(name, problem, algorithm, time_us, theirs, "" if theirs >= LEAST_GAIN * time_us else "ours is no faster")


def accelerate(model: nn.Module, *example_inputs: Any) -> Report:
    """Times each convolution both ways, and swaps in ours, in place, where it is right, as accurate and faster.

    Call it as the model will run: under the same autocast, and under `torch.no_grad()` for inference. Other shapes
    and modes stay on PyTorch's kernels until it is called for them too.
    """
    report = Report("PyTorch")
    rows: dict[tuple[nn.Module, Conditions], Row] = {}
    known: dict[tuple[str, Conditions], Row] = {}

    def on_call(name: str, module: Convolution, arguments: tuple[Any, ...]) -> None:
        if len(arguments) != 1 or (module, conditions := _conditions(module, arguments[0])) in rows:
            return
        try:
            key = _problem(module, arguments[0]), conditions
            row = known[key] = known.get(key) or _measure(name, module, arguments[0])
            rows[module, conditions] = Row(**{**vars(row), "layer": name})
        except (NotImplementedError, ValueError, RuntimeError, MemoryError) as error:
            rows[module, conditions] = Row(name, reason=str(error).partition("\n")[0])

    candidates = {}
    for name, module in model.named_modules():
        if type(module) in OURS and "forward" not in vars(module):
            candidates[name or type(module).__name__] = module
        elif isinstance(module, Convolution):
            report.rows.append(Row(name, reason=f"{type(module).__name__} has a class or a forward of its own"))

    with _trial.unchanged(model):
        hooks = [it.register_forward_pre_hook(functools.partial(on_call, name)) for name, it in candidates.items()]
        try:
            model(*example_inputs)
        finally:
            for hook in hooks:
                hook.remove()
        before = {module: dict(getattr(module, "convscope_algorithms", {})) for module in candidates.values()}
        after = {module: dict(algorithms) for module, algorithms in before.items()}
        for (module, conditions), row in rows.items():
            after[module].update({} if row.reason else {conditions: row.algorithm})
        report.summary, is_kept = _keep_if_faster(model, example_inputs, before, after)

    for row in rows.values():
        report.rows.append(row if is_kept or row.reason else Row(**{**vars(row), "reason": "the model is no faster"}))
    return report


def _keep_if_faster(
    model: nn.Module,
    inputs: tuple[Any, ...],
    before: dict[nn.Module, dict[Conditions, str]],
    after: dict[nn.Module, dict[Conditions, str]],
) -> tuple[str, bool]:
    """A model that waits for Python can lose by layers that each win alone, so the whole is timed too."""
    changed = [module for module in after if after[module] != before[module]]
    if not changed:
        return "No layer was swapped.", True

    def call(choices: dict[nn.Module, dict[Conditions, str]]) -> None:
        for module in changed:
            _use(module, choices[module])
        _trial.step(model, inputs, list(model.parameters()))

    is_kept = False
    try:
        device = next(changed[0].parameters()).device
        old_us, new_us = _trial.times_us([functools.partial(call, it) for it in (before, after)], device)
        is_kept = new_us < old_us
    finally:
        for module in changed:
            _use(module, (after if is_kept else before)[module])
    outcome = "were swapped" if is_kept else "were swapped back"
    return (
        f"{len(changed)} of {len(after)} layers {outcome}: a call took {old_us:.0f} us, and {new_us:.0f} us with them.",
        is_kept,
    )
