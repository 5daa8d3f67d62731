"""A layer under autograd and autocast.

Whatever traces or intercepts a call sees the operators of `torch.ops.convscope`. A plain call goes around the
dispatcher, which would take longer than most layers' kernels.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from . import _kernels
from ._problem import Layer, output_shape, prefers_channels_last

# A layer, whether it runs in NHWC, and the type that it computes in.
Settings = tuple[Layer, bool, torch.dtype]

_LAYER = (
    "bool is_nhwc, str operator, bool has_bias, int[] stride, int[] padding, int[] dilation, int[] output_padding, "
    "int groups, str wavelet, str algorithm"
)


def layer_of(fields: Sequence[Any]) -> Layer:
    """From an operator's last arguments, whose lists cannot be part of a key."""
    return Layer._make(tuple(field) if isinstance(field, list) else field for field in fields)


@torch.library.custom_op(
    "convscope::forward", mutates_args=(), schema=f"(Tensor input, Tensor[] parameters, {_LAYER}) -> Tensor"
)
def _forward(input: Tensor, parameters: list[Tensor], is_nhwc: bool, *layer: Any) -> Tensor:
    return _kernels.forward(input, parameters, is_nhwc, layer_of(layer), input.dtype)


@torch.library.custom_op(
    "convscope::input_gradient",
    mutates_args=(),
    schema=f"(Tensor grad, Tensor[] parameters, SymInt[] shape, {_LAYER}) -> Tensor",
)
def _input_gradient(grad: Tensor, parameters: list[Tensor], shape: list[int], is_nhwc: bool, *layer: Any) -> Tensor:
    return _kernels.input_gradient(grad, parameters, shape, is_nhwc, layer_of(layer), grad.dtype)


@torch.library.custom_op(
    "convscope::parameter_gradients",
    mutates_args=(),
    schema=f"(Tensor input, Tensor grad, Tensor[] parameters, {_LAYER}) -> Tensor[]",
)
def _parameter_gradients(
    input: Tensor, grad: Tensor, parameters: list[Tensor], is_nhwc: bool, *layer: Any
) -> list[Tensor]:
    return _kernels.parameter_gradients(input, grad, parameters, is_nhwc, layer_of(layer))


@_forward.register_fake
def _(input: Tensor, parameters: list[Tensor], is_nhwc: bool, *layer: Any) -> Tensor:
    return _kernels.empty(input, output_shape(layer_of(layer), input, parameters[0]), is_nhwc)


@_input_gradient.register_fake
def _(grad: Tensor, parameters: list[Tensor], shape: list[int], is_nhwc: bool, *layer: Any) -> Tensor:
    return _kernels.empty(grad, shape, is_nhwc)


@_parameter_gradients.register_fake
def _(input: Tensor, grad: Tensor, parameters: list[Tensor], is_nhwc: bool, *layer: Any) -> list[Tensor]:
    return _kernels.gradients_like(parameters, is_nhwc)


def _save(context: Any, settings: Settings, input: Tensor, parameters: Sequence[Tensor], keeps_input: bool) -> None:
    """The input is kept in the type that the layer computes in, as autocast would have left it."""
    context.settings, context.shape, (_, _, dtype) = settings, input.shape, settings
    context.save_for_backward(_kernels.cast([input], dtype)[0] if keeps_input else None, *parameters)


def _gradients(context: Any, grad: Tensor, wants_input: bool) -> tuple[Tensor | None, list[Tensor] | None]:
    """The input is saved only if a parameter wants its gradient."""
    if torch.is_grad_enabled():
        raise NotImplementedError("convscope's layers have no second derivative, so create_graph=True cannot be used")
    (input, *parameters), shape, (layer, is_nhwc, dtype) = context.saved_tensors, context.shape, context.settings
    if _is_intercepted(grad):
        grad = grad.to(dtype)
        return (
            _input_gradient(grad, parameters, shape, is_nhwc, *layer) if wants_input else None,
            None if input is None else _parameter_gradients(input, grad, parameters, is_nhwc, *layer),
        )
    # Both passes read it, so it is made dense only once.
    grad = grad.contiguous(memory_format=torch.channels_last if is_nhwc else torch.contiguous_format)
    return (
        _kernels.input_gradient(grad, parameters, shape, is_nhwc, layer, dtype) if wants_input else None,
        None if input is None else _kernels.parameter_gradients(input, grad, parameters, is_nhwc, layer),
    )


def _setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    input, parameters, is_nhwc, *layer = inputs
    _save(ctx, (layer_of(layer), is_nhwc, input.dtype), input, parameters, any(it.requires_grad for it in parameters))


def _backward(context: Any, grad: Tensor) -> tuple[Any, ...]:
    of_input, of_parameters = _gradients(context, grad, context.needs_input_grad[0])
    return of_input, of_parameters or [None] * len(context.needs_input_grad[1]), None, *(None for _ in Layer._fields)


_forward.register_autograd(_backward, setup_context=_setup_context)


def _autocast(
    layer: Layer, dtype: torch.dtype, input: Tensor, parameters: Sequence[Tensor]
) -> tuple[Tensor, Sequence[Tensor]]:
    """WTConv's kernels read and write float32 themselves, which saves some thirty casts in a training step."""
    if not layer.wavelet:
        return input.to(dtype), _kernels.cast(parameters, dtype)
    return input if input.dtype is torch.float32 else input.to(dtype), _kernels.cast(parameters, torch.float32)


class _Plain(torch.autograd.Function):
    """The casts are made inside, where they add no node to the graph. Autograd casts the gradients back itself."""

    @staticmethod
    def forward(ctx: Any, settings: Settings, is_autocast: bool, input: Tensor, *given: Tensor) -> Tensor:
        layer, is_nhwc, dtype = settings
        input, parameters = _autocast(layer, dtype, input, given) if is_autocast else (input, given)
        output = _kernels.forward(input, parameters, is_nhwc, layer, dtype)
        _save(ctx, settings, input, parameters, True in ctx.needs_input_grad[3:])
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        of_input, of_parameters = _gradients(ctx, grad, ctx.needs_input_grad[2])
        return None, None, of_input, *(of_parameters or (None for _ in ctx.needs_input_grad[3:]))


# `Function.apply` first prepares each argument for `torch.func`, which takes longer than the call itself.
_apply_plain: Any = super(torch.autograd.Function, _Plain).apply  # type: ignore[misc]


def _is_intercepted(tensor: Tensor) -> bool:
    return (
        torch.compiler.is_compiling()
        or type(tensor) not in (Tensor, torch.nn.Parameter)
        or tensor.is_meta
        or is_in_torch_dispatch_mode()
        or torch.jit.is_tracing()  # type: ignore[attr-defined]
    )


def autocast_dtype(input: Tensor) -> torch.dtype | None:
    """What autocast would have PyTorch's own convolution run in."""
    kind = "cuda" if input.is_cuda else "cpu"
    is_cast = torch.is_autocast_enabled(kind) and input.is_floating_point() and input.dtype is not torch.float64
    return torch.get_autocast_dtype(kind) if is_cast else None


def apply(layer: Layer, input: Tensor, parameters: Sequence[Tensor]) -> Tensor:
    if input.dim() != 4:
        if input.dim() != 3:
            raise RuntimeError(f"a 2-D convolution takes an input of 3 or 4 dimensions, and not {tuple(input.shape)}")
        return apply(layer, input.unsqueeze(0), parameters).squeeze(0)
    is_nhwc = prefers_channels_last(input) or (not layer.wavelet and prefers_channels_last(parameters[0]))
    cast_to = autocast_dtype(input)
    is_autocast, dtype = cast_to is not None, cast_to or input.dtype
    if not is_autocast and dtype is not parameters[0].dtype:
        raise RuntimeError(f"the input is {dtype}, and a parameter is {parameters[0].dtype}")
    # Forward-mode gradients are then refused, where they would otherwise be dropped.
    has_tangents = not torch.compiler.is_compiling() and forward_ad._current_level >= 0
    is_intercepted = _is_intercepted(input)
    if has_tangents or (torch.is_grad_enabled() and not is_intercepted):
        call = _Plain.apply if torch._C._are_functorch_transforms_active() else _apply_plain
        output: Tensor = call((layer, is_nhwc, dtype), is_autocast, input, *parameters)
        return output
    if is_autocast:
        input, parameters = _autocast(layer, dtype, input, parameters)
    if is_intercepted:
        output = _forward(input.to(dtype), list(parameters), is_nhwc, *layer)
        return output.to(input.dtype)
    return _kernels.forward(input, parameters, is_nhwc, layer, dtype)
