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

MOST_EXECUTABLES = 512
ALIGNMENT = 16
LIBRARIES = {"NVRTC": "*nvrtc*", "CUDNN": "*cudnn*", "CUPTI": "*cupti*", "CUBLAS": "*cublas*"}

# The last that was used comes last.
_executables: OrderedDict[Hashable, Executable] = OrderedDict()
# A CUDA graph may be replayed at any later time, so these are never dropped.
_captured: set[Executable] = set()
_compiling = threading.Lock()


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


def _compile(key: Hashable, device: torch.device, problem: str, algorithm: str) -> Executable:
    if device.type == "cuda" and torch.cuda.is_current_stream_capturing():
        raise RuntimeError(f"convscope cannot compile '{problem}' during a CUDA graph's capture: call it once before")
    with _compiling:
        executable = _executables[key] = Executable(device_name(device), problem, algorithm)
        if len(_executables) > MOST_EXECUTABLES:
            oldest, dropped = _executables.popitem(last=False)
            # Its kernels may still be queued.
            if isinstance(oldest, tuple) and oldest[0].type == "cuda":
                torch.cuda.synchronize(oldest[0])
            del dropped
    return executable


def _dense(tensor: Tensor, like: Tensor, order: torch.memory_format) -> Tensor:
    if tensor.dtype is not like.dtype or tensor.device != like.device:
        raise RuntimeError(
            f"the input is {like.dtype} on {like.device}, and a parameter is {tensor.dtype} on {tensor.device}"
        )
    order = order if tensor.dim() == 4 else torch.contiguous_format
    if not tensor.is_contiguous(memory_format=order):
        return tensor.contiguous(memory_format=order)
    return tensor.clone(memory_format=order) if tensor.data_ptr() % ALIGNMENT else tensor


def _run(
    layer: Layer, pass_: str, shape: torch.Size, given: Sequence[Tensor], parameters: Sequence[Tensor], is_nhwc: bool
) -> list[Tensor]:
    """`shape` is the input's, and `given` has the input, the output's gradient or both."""
    first = given[0]
    device, dtype, index = first.device, first.dtype, first.get_device()
    # The public functions for the current device and stream would take as long as all the rest.
    if index >= 0 and index != torch._C._cuda_getDevice():
        with torch.cuda.device(index):
            return _run(layer, pass_, shape, given, parameters, is_nhwc)
    order = torch.channels_last if is_nhwc else torch.contiguous_format
    tensors = [
        it
        if it.dtype is dtype
        and it.device == device
        and it.is_contiguous(memory_format=order)
        and not it.data_ptr() % ALIGNMENT
        else _dense(it, first, order)
        for it in (*given, *parameters)
    ]

    is_tf32 = dtype is torch.float32 and not layer.wavelet and allows_tf32()
    key = device, dtype, is_tf32, layer, pass_, shape, parameters[0].shape, len(parameters), is_nhwc
    try:
        executable = _executables[key]
        _executables.move_to_end(key)
    except KeyError:
        executable = _compile(key, device, problem_text(layer, shape, parameters, is_nhwc, pass_), layer.algorithm)

    if pass_ == "wgrad":
        results = [torch.empty_like(tensor) for tensor in tensors[len(given) :]]
    else:
        sizes = _, channels, rows, columns = executable.output_shape
        inner = (1, columns * channels, channels) if is_nhwc else (rows * columns, columns, 1)
        results = [first.new_empty_strided(sizes, (channels * rows * columns, *inner))]
    size = executable.workspace_bytes
    workspace = first.new_empty(size, dtype=torch.uint8) if size else None
    if index >= 0 and torch.cuda.is_current_stream_capturing():
        _captured.add(executable)
    executable.enqueue(torch._C._cuda_getCurrentRawStream(index) if index >= 0 else 0, tensors, results, workspace)
    return results


def empty(like: Tensor, shape: Sequence[int], is_nhwc: bool) -> Tensor:
    order = torch.channels_last if is_nhwc else torch.contiguous_format
    return torch.empty(shape, dtype=like.dtype, device=like.device, memory_format=order)


def forward(input: Tensor, parameters: Sequence[Tensor], is_nhwc: bool, layer: Layer) -> Tensor:
    shape = input.shape
    if shape[0] == 0:
        problem_text(layer, shape, parameters, is_nhwc, "forward")
        return empty(input, output_shape(layer, input, parameters[0]), is_nhwc)
    return _run(layer, "forward", shape, (input,), parameters, is_nhwc)[0]


def input_gradient(
    grad: Tensor, parameters: Sequence[Tensor], shape: Sequence[int], is_nhwc: bool, layer: Layer
) -> Tensor:
    if shape[0] == 0:
        return empty(grad, shape, is_nhwc)
    return _run(layer, "dgrad", torch.Size(shape), (grad,), parameters, is_nhwc)[0]


def parameter_gradients(
    input: Tensor, grad: Tensor, parameters: Sequence[Tensor], is_nhwc: bool, layer: Layer
) -> list[Tensor]:
    if input.shape[0] == 0:
        return [tensor.zero_() for tensor in gradients_like(parameters, is_nhwc)]
    return _run(layer, "wgrad", input.shape, (input, grad), parameters, is_nhwc)


def gradients_like(parameters: Sequence[Tensor], is_nhwc: bool) -> list[Tensor]:
    """Empty, with the strides that `parameter_gradients` gives."""
    order = torch.channels_last if is_nhwc else torch.contiguous_format
    return [
        torch.empty_like(it.contiguous(memory_format=order) if it.dim() == 4 else it.contiguous()) for it in parameters
    ]
