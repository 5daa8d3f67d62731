"""Each pass of a layer on real tensors: compiled once for each shape, and queued on PyTorch's stream."""

import functools
import importlib.util
import os
import threading
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from .._native import Executable
from ._problem import Layer, allows_tf32, output_shape, problem_text

MOST_PASSES = 512
ALIGNMENT = 16
LIBRARIES = {"NVRTC": "*nvrtc*", "CUDNN": "*cudnn*", "CUPTI": "*cupti*", "CUBLAS": "*cublas*"}
# The tensors that autocast may leave in float32. The input that is kept for `wgrad` is narrow, to save memory.
F32_ACTIVATIONS = {"forward": ("input", "output"), "dgrad": ("output.grad", "input.grad"), "wgrad": ("output.grad",)}


@functools.cache
def device_name(device: torch.device) -> str:
    if device.type == "cpu":
        return "cpu"
    if device.type != "cuda" or torch.version.hip:
        raise NotImplementedError(f"convscope's kernels run on NVIDIA GPUs and the CPU, and not on {device}")
    # PyTorch's wheels bring NVIDIA's libraries, in a package beside it or in its own folder.
    wheels = importlib.util.find_spec("nvidia")
    roots = [Path(root) for root in (wheels.submodule_search_locations if wheels else None) or []]
    folders = [folder for root in roots for folder in root.glob("*/lib")] + [Path(torch.__file__).with_name("lib")]
    for name, pattern in LIBRARIES.items():
        for folder in folders:
            if any("caffe2" not in file.name for file in folder.glob(pattern)):
                os.environ.setdefault(f"CONVSCOPE_{name}_DIR", str(folder))
    return f"cuda:{device.index}"


class _Pass:
    """An executable, with what each call would otherwise work out again."""

    def __init__(
        self,
        layer: Layer,
        pass_: str,
        shape: torch.Size,
        last: Tensor,
        parameters: Sequence[Tensor],
        is_nhwc: bool,
        dtype: torch.dtype,
    ) -> None:
        problem = problem_text(layer, shape, last.new_empty(0, dtype=dtype), parameters, is_nhwc, pass_)
        if last.is_cuda and torch.cuda.is_current_stream_capturing():
            raise RuntimeError(
                f"convscope cannot compile '{problem}' during a CUDA graph's capture: call it once before"
            )
        self.device = last.device
        wants_mixed = parameters[0].dtype is torch.float32 and dtype is not torch.float32
        wide = () if last.dtype is dtype else F32_ACTIVATIONS[pass_]
        device = device_name(self.device)
        self.executable = Executable(device, problem, layer.algorithm, dtype, is_nhwc, wants_mixed, wide)
        self.needs_casts = wants_mixed and not self.executable.is_mixed
        self.parameter_dtype = torch.float32 if wants_mixed else dtype
        self.workspace_bytes = self.executable.workspace_bytes
        self.sizes = _, channels, rows, columns = tuple(self.executable.output_shape)
        inner = (1, columns * channels, channels) if is_nhwc else (rows * columns, columns, 1)
        self.strides = channels * rows * columns, *inner
        self.is_wgrad = pass_ == "wgrad"

    def enqueue(self, stream: int, given: Sequence[Tensor], parameters: Sequence[Tensor]) -> list[Tensor] | None:
        """Returns the results, or None if a tensor is not as the kernels need it."""
        first, size = given[0], self.workspace_bytes
        if self.is_wgrad:
            results = list(map(torch.empty_like, parameters))
        else:
            results = [first.new_empty_strided(self.sizes, self.strides)]
        workspace = first.new_empty(size, dtype=torch.uint8) if size else None
        return results if self.executable.enqueue(stream, (*given, *parameters), results, workspace) else None


# The last that was used comes last.
_passes: OrderedDict[Hashable, _Pass] = OrderedDict()
# A CUDA graph may be replayed at any later time, so these are never dropped.
_captured: set[_Pass] = set()
_keeping = threading.Lock()


def _keep(key: Hashable, compiled: _Pass) -> _Pass:
    with _keeping:
        # Another thread may have compiled the same, and be running it.
        compiled = _passes.setdefault(key, compiled)
        if len(_passes) > MOST_PASSES:
            _, dropped = _passes.popitem(last=False)
            # Its kernels may still be queued.
            if dropped.device.type == "cuda":
                torch.cuda.synchronize(dropped.device)
    return compiled


def cast(tensors: Sequence[Tensor], dtype: torch.dtype) -> list[Tensor]:
    return [tensor if tensor.dtype is dtype else tensor.to(dtype) for tensor in tensors]


def _dense(tensor: Tensor, dtype: torch.dtype, device: torch.device, is_nhwc: bool) -> Tensor:
    if tensor.dtype is not dtype or tensor.device != device:
        raise RuntimeError(f"the layer needs {dtype} on {device}, and a parameter is {tensor.dtype} on {tensor.device}")
    order = torch.channels_last if is_nhwc and tensor.dim() == 4 else torch.contiguous_format
    tensor = tensor.contiguous(memory_format=order)
    return tensor.clone(memory_format=order) if tensor.data_ptr() % ALIGNMENT else tensor


def _run(
    layer: Layer,
    pass_: str,
    shape: torch.Size,
    given: Sequence[Tensor],
    parameters: Sequence[Tensor],
    is_nhwc: bool,
    dtype: torch.dtype,
) -> list[Tensor]:
    """`shape` is the input's, and `given` has the input, the output's gradient or both.

    It computes in `dtype`. Under autocast, the parameters and then also the last of `given` may be float32.
    """
    last, weight = given[-1], parameters[0]
    device, index = last.device, last.get_device()
    # The public functions for the current device and stream would take as long as all the rest.
    if index >= 0 and index != torch._C._cuda_getDevice():
        with torch.cuda.device(index):
            return _run(layer, pass_, shape, given, parameters, is_nhwc, dtype)

    is_tf32 = dtype is torch.float32 and not layer.wavelet and allows_tf32()
    key = device, dtype, is_tf32, layer, pass_, shape, last.dtype, weight.dtype, weight.shape, len(parameters), is_nhwc
    try:
        compiled = _passes[key]
        _passes.move_to_end(key)
    except KeyError:
        compiled = _keep(key, _Pass(layer, pass_, shape, last, parameters, is_nhwc, dtype))
    if compiled.needs_casts:
        # Narrowing the activations may be enough, so the parameters go last.
        parameters = cast(parameters, dtype) if last.dtype is dtype else parameters
        narrow = _run(layer, pass_, shape, cast(given, dtype), parameters, is_nhwc, dtype)
        return cast(narrow, weight.dtype if compiled.is_wgrad else last.dtype)

    if index >= 0 and torch._C._cuda_isCurrentStreamCapturing():
        _captured.add(compiled)
    stream = torch._C._cuda_getCurrentRawStream(index) if index >= 0 else 0
    if results := compiled.enqueue(stream, given, parameters):
        return results
    given = [_dense(it, it.dtype, device, is_nhwc) for it in given]
    results = compiled.enqueue(
        stream, given, [_dense(it, compiled.parameter_dtype, device, is_nhwc) for it in parameters]
    )
    assert results, "dense copies are always taken"
    return results


def empty(like: Tensor, shape: Sequence[int], is_nhwc: bool) -> Tensor:
    order = torch.channels_last if is_nhwc else torch.contiguous_format
    return torch.empty(shape, dtype=like.dtype, device=like.device, memory_format=order)


def forward(input: Tensor, parameters: Sequence[Tensor], is_nhwc: bool, layer: Layer, dtype: torch.dtype) -> Tensor:
    shape = input.shape
    if shape[0] == 0:
        problem_text(layer, shape, input, parameters, is_nhwc, "forward")
        return empty(input, output_shape(layer, input, parameters[0]), is_nhwc)
    return _run(layer, "forward", shape, (input,), parameters, is_nhwc, dtype)[0]


def input_gradient(
    grad: Tensor, parameters: Sequence[Tensor], shape: Sequence[int], is_nhwc: bool, layer: Layer, dtype: torch.dtype
) -> Tensor:
    if shape[0] == 0:
        return empty(grad, shape, is_nhwc)
    return _run(layer, "dgrad", torch.Size(shape), (grad,), parameters, is_nhwc, dtype)[0]


def parameter_gradients(
    input: Tensor, grad: Tensor, parameters: Sequence[Tensor], is_nhwc: bool, layer: Layer
) -> list[Tensor]:
    if input.shape[0] == 0:
        return [tensor.zero_() for tensor in gradients_like(parameters, is_nhwc)]
    return _run(layer, "wgrad", input.shape, (input, grad), parameters, is_nhwc, input.dtype)


def gradients_like(parameters: Sequence[Tensor], is_nhwc: bool) -> list[Tensor]:
    """Empty, with the strides that `parameter_gradients` gives."""
    order = torch.channels_last if is_nhwc else torch.contiguous_format
    return [
        torch.empty_like(it.contiguous(memory_format=order) if it.dim() == 4 else it.contiguous()) for it in parameters
    ]
