"""A user's file on one problem at a time. Each public method of `Layer` answers one request of the profiler."""

import array
import gc
import importlib.util
import os
import sys
import time
from types import ModuleType, SimpleNamespace
from typing import Any

import torch
from convscope_counters import Cupti
from convscope_execution import WARMING_CALLS, Execution, Pass
from convscope_memory import Guards
from torch import Tensor

Reply = tuple[dict[str, Any], bytes]
DTYPES = {"f32": torch.float32, "tf32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
VALUES_PER_SCAN = 1 << 22


def as_tuples(value: Any) -> Any:
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value


def as_bytes(values: Tensor) -> bytes:
    """In f32. NumPy would be shorter, and need not be installed."""
    buffer = bytearray(4 * values.numel())
    if buffer:
        torch.frombuffer(buffer, dtype=torch.float32).copy_(values)
    return bytes(buffer)


def signed(word: int) -> int:
    return word - (word >> 63 << 64)


def shifted(words: Tensor, places: int) -> Tensor:
    """As for unsigned words, which PyTorch cannot shift."""
    return (words >> places) & ((1 << (64 - places)) - 1)


class Layer:
    execution: Execution

    def __init__(self, path: str) -> None:
        self.path = path
        self.started_s = time.time()
        self.module: ModuleType | None = None
        # Whether a NotImplementedError now means that the file does not take the problem.
        self.is_refusing = False
        self.given: dict[str, Tensor] = {}
        self.channels_last: set[str] = set()

    def load(
        self, _: bytes, problem: dict[str, Any], tensors: list[dict[str, Any]], folder: str | None, evictor_bytes: int
    ) -> Reply:
        device, dtype = torch.device(problem.pop("device")), DTYPES[problem["dtype"]]
        self.is_refusing = True
        if device.type == "cuda":
            if not torch.cuda.is_available():
                raise NotImplementedError(f"needs a PyTorch that can use the GPU, and {torch.__version__} cannot")
            torch.cuda.set_device(device)
            # A graph cannot be captured on the default stream.
            torch.cuda.set_stream(torch.cuda.Stream())
        self.is_refusing = False
        module = self.module = self.module or self.imported(folder)
        # After the import, so that a file which sets these is run alike on its first problem and on later ones.
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = problem["dtype"] == "tf32"
        if not callable(getattr(module, "build", None)):
            raise AttributeError("the file must define build(problem), which returns the callable")
        attributes = {key: as_tuples(value) for key, value in problem.items()}
        self.is_refusing = True
        function = module.build(SimpleNamespace(**attributes, device=device, torch_dtype=dtype))
        self.is_refusing = False

        guards = Guards()
        self.channels_last = {tensor["name"] for tensor in tensors if tensor["is_channels_last"]}
        for name, shape in ((it["name"], it["shape"]) for it in tensors if not it["is_result"]):
            order = torch.channels_last if name in self.channels_last else torch.contiguous_format
            self.given[name] = guards.like(torch.empty(shape, dtype=dtype, device=device, memory_format=order), name)
        if problem["pass_"] == "dgrad":
            # The input's gradient does not depend on the input, but autograd needs one.
            order = torch.channels_last if problem["layout"] == "nhwc" else torch.contiguous_format
            self.given["input"] = torch.empty(problem["shape"], dtype=dtype, device=device, memory_format=order).zero_()
        work = Pass(function, self.given, {it["name"]: it["shape"] for it in tensors if it["is_result"]})
        self.execution = Execution(work, guards, torch.zeros(evictor_bytes // 4, device=device))
        return {}, b""

    def imported(self, folder: str | None) -> ModuleType:
        # The file may import its neighbours.
        sys.path[:0] = [folder] if folder else []
        spec = importlib.util.spec_from_file_location("convscope_user_file", self.path)
        assert spec and spec.loader, "the path ends in .py"
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def is_stale(self, _: bytes, folder: str) -> Reply:
        """Whether a module that was imported from the file's folder has been edited since."""

        def was_edited(name: str, file: object) -> bool:
            stem = os.path.join(os.path.abspath(folder), *name.split("."))
            if not isinstance(file, str) or os.path.abspath(file) not in (f"{stem}.py", f"{stem}{os.sep}__init__.py"):
                return False
            return max(os.path.getmtime(file), os.path.getctime(file)) >= self.started_s

        files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in sys.modules.copy().items()}
        return {"is_stale": any(was_edited(name, file) for name, file in files.items())}, b""

    def unload(self, _: bytes) -> Reply:
        """After a failed capture PyTorch cannot be trusted, so the reply says whether to ask this process again."""
        is_reusable = self.execution.why_no_graph is None
        self.given.clear()
        del self.execution
        gc.collect()
        if is_reusable and torch.cuda.is_initialized():
            torch.cuda.empty_cache()
        return {"is_reusable": is_reusable}, b""

    def flat(self, name: str) -> Tensor:
        """A tensor's values in the order of the problem's layout. It shares the memory of one that is given."""
        tensor = (self.given[name] if name in self.given else self.execution.results()[name]).data
        return (tensor.permute(0, 2, 3, 1) if name in self.channels_last else tensor).reshape(-1)

    def write(self, payload: bytes, name: str) -> Reply:
        target = self.flat(name)
        target.copy_(torch.frombuffer(bytearray(payload), dtype=target.dtype))
        return {}, b""

    def fill(self, _: bytes, name: str, key: int, centre: float, amplitude: float) -> Reply:
        """The values of `Noise` in tensor/random.rs. Making them here is far quicker than sending them."""
        target = self.flat(name)
        for start in range(0, len(target), VALUES_PER_SCAN):
            piece = target[start : start + VALUES_PER_SCAN]
            bits = torch.arange(start, start + len(piece), device=piece.device) * signed(0x9E3779B97F4A7C15) + signed(
                key
            )
            bits = (bits ^ shifted(bits, 30)) * signed(0xBF58476D1CE4E5B9)
            bits = (bits ^ shifted(bits, 27)) * signed(0x94D049BB133111EB)
            piece.copy_(((shifted(bits, 40).double() / (1 << 23) - 1) * amplitude + centre).float())
        return {}, b""

    def poison(self, _: bytes) -> Reply:
        self.execution.poison_results()
        return {}, b""

    def read(self, _: bytes, name: str, start: int, end: int) -> Reply:
        return {}, as_bytes(self.flat(name)[start:end])

    def inspect(self, payload: bytes, name: str) -> Reply:
        values, not_finite, first_not_finite, checksum = self.flat(name), 0, None, 0
        for start in range(0, len(values), VALUES_PER_SCAN):
            piece = values[start : start + VALUES_PER_SCAN].float()
            is_bad = ~piece.isfinite()
            if count := int(is_bad.sum()):
                first_not_finite = start + int(is_bad.byte().argmax()) if not not_finite else first_not_finite
                not_finite += count
            weights = torch.arange(2 * start + 1, 2 * (start + len(piece)), 2, device=piece.device)
            checksum += int((piece.contiguous().view(torch.int32) * weights).sum())
        positions = torch.tensor(array.array("q", payload), dtype=torch.int64, device=values.device)
        reply = {"not_finite": not_finite, "first_not_finite": first_not_finite, "checksum": checksum % (1 << 64)}
        return reply, as_bytes(values[positions])

    def execute(self, _: bytes, is_cold: bool) -> Reply:
        return {"time_us": self.execution.execute(is_cold)}, b""

    def report(self, _: bytes) -> Reply:
        execution, engine = self.execution, f"PyTorch {torch.__version__}"
        if execution.why_no_graph:
            engine += f", timed with its launches since no CUDA graph could be captured ({execution.why_no_graph})"
        return {"engine": engine, "overrun": execution.guards.overrun()}, b""

    def count(self, configuration: bytes, cupti: str, metrics: list[str], is_cold: bool, ranges: int) -> Reply:
        """The first range is the pass. A second also empties L2 after it, so that all its writes reach DRAM."""
        execution = self.execution

        def clear_l2() -> None:
            for _ in range(2):
                execution.evictor.sum()

        def prepare() -> None:
            execution.prepare()
            for _ in range(1 if is_cold else WARMING_CALLS):
                clear_l2() if is_cold else execution.run()

        def run_and_clear() -> None:
            execution.run()
            clear_l2()

        clear_l2()
        counted = [(prepare, execution.run), (prepare, run_and_clear)][:ranges]
        return {}, Cupti(cupti).count(configuration, metrics, counted)
