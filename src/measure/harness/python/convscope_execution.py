"""One pass of a user's callable: executed, captured in a CUDA graph, and timed as convscope's own kernels are."""

import random
import time
from collections.abc import Callable
from typing import Any

import torch
from convscope_memory import Guards
from torch import Tensor

Tensors = dict[str, Tensor]
WARMING_CALLS = 3


class WrongResult(Exception):
    """The callable has run, and what it did cannot be right."""


class Pass:
    """The callable on the given tensors, with autograd for the gradients among the results."""

    def __init__(self, function: Callable[..., Any], given: Tensors, results: dict[str, list[int]]) -> None:
        self.function, self.shapes = function, results
        self.arguments = {name: tensor for name, tensor in given.items() if name != "output.grad"}
        self.output_grad = given.get("output.grad")
        self.dtype = next(iter(given.values())).dtype
        self.sources = [name.removesuffix(".grad") for name in results if name.endswith(".grad")]
        for name in self.sources:
            self.arguments[name].requires_grad_()
        self.has_untimed_forward = bool(self.sources) and "output" not in results
        self.forward_results: Tensors = {}

    def forward(self) -> None:
        with torch.set_grad_enabled(bool(self.sources)):
            returned = self.function(**self.arguments)
        self.forward_results = dict(returned) if isinstance(returned, dict) else {"output": returned}

    def prepare(self) -> None:
        """The part that is not timed: a pass of gradients alone still needs a forward pass for autograd."""
        if self.has_untimed_forward:
            self.forward()

    def run(self) -> Tensors:
        if not self.has_untimed_forward:
            self.forward()
        results = self.forward_results
        if self.sources:
            inputs = [self.arguments[name] for name in self.sources]
            keeps_graph = self.has_untimed_forward
            gradients = torch.autograd.grad(results["output"], inputs, self.output_grad, retain_graph=keeps_graph)
            results = {**results, **{f"{name}.grad": it for name, it in zip(self.sources, gradients, strict=True)}}
        if not self.has_untimed_forward:
            self.forward_results = {}
        return results

    def checked(self, results: Tensors) -> Tensors:
        for name, shape in self.shapes.items():
            result = results.get(name)
            # A subclass could put off its work until it is looked at.
            if type(result) is not Tensor:
                raise WrongResult(f"{name} is a {type(result).__name__}, and not a torch.Tensor")
            device = next(iter(self.arguments.values())).device
            found, wanted = (list(result.shape), result.dtype, result.device), (shape, self.dtype, device)
            if found != wanted:
                raise WrongResult("{} is {} of {} on {}, and should be {} of {} on {}".format(name, *found, *wanted))
        return {name: results[name].detach() for name in self.shapes}


class Execution:
    """The first execution is an ordinary call with guarded memory. Later ones replay a graph where that can be had."""

    def __init__(self, work: Pass, guards: Guards, evictor: Tensor) -> None:
        self.work, self.guards, self.evictor = work, guards, evictor
        self.graphs: list[torch.cuda.CUDAGraph] = []
        self.why_no_graph: str | None = None
        self.executions = 0
        self._results: Tensors | None = None

    def results(self) -> Tensors:
        if self._results is None:
            self._results = self.call_and_copy()
        return self._results

    def poison_results(self) -> None:
        for result in (self._results or {}).values():
            result.data.fill_(float("nan"))

    def call_and_copy(self) -> Tensors:
        """Copying at once leaves out what another thread or stream has still to write."""
        self.work.prepare()
        results = self.work.checked(self.work.run())
        return {name: result.clone() for name, result in results.items()}

    def execute(self, is_cold: bool) -> float:
        """Returns microseconds."""
        self.executions += 1
        if self.executions == 1:
            start = time.perf_counter()
            with self.guards.over_empty_tensors():
                self._results = self.call_and_copy()
            return (time.perf_counter() - start) * 1e6
        if self.executions == 2 and self.evictor.is_cuda:
            self.capture()
        if self.graphs:
            return self.time(is_cold)
        # Each timed call sees an input that it has not seen before, so a remembered result cannot stand in.
        first = next(iter(self.work.arguments.values())).data
        corner = (0,) * first.dim()
        kept, self._results = first[corner].clone(), None
        first[corner] = random.uniform(-1, 1)
        try:
            return self.time(is_cold)
        finally:
            first[corner] = kept

    def capture(self) -> None:
        for _ in range(WARMING_CALLS):
            self.work.prepare()
            self.work.run()
        graphs: list[torch.cuda.CUDAGraph] = []
        try:
            for part in [self.work.prepare] * self.work.has_untimed_forward + [self.work.run]:
                torch.cuda.synchronize()
                graphs.append(torch.cuda.CUDAGraph())
                graphs[-1].capture_begin(graphs[0].pool() if len(graphs) > 1 else None)
                try:
                    results = part()
                finally:
                    graphs[-1].capture_end()
        except RuntimeError as error:
            if "unjoined" in str(error):
                raise WrongResult("it leaves work on a side stream, which its own stream does not wait for") from None
            self.why_no_graph = str(error.__context__ or error).strip().partition("\n")[0]
            torch.cuda.set_stream(torch.cuda.Stream())
            return
        self.graphs, self._results = graphs, self.work.checked(results or {})
        # The calls above have left right answers in memory, which the graph must write for itself.
        self.poison_results()

    def prepare(self) -> None:
        if len(self.graphs) > 1:
            self.graphs[0].replay()
        elif not self.graphs:
            self.work.prepare()

    def run(self) -> None:
        if self.graphs:
            self.graphs[-1].replay()
        else:
            self.work.run()

    def time(self, is_cold: bool) -> float:
        self.prepare()
        if not self.evictor.is_cuda:
            if is_cold:
                # A plain fill could bypass the cache.
                self.evictor.add_(1)
            start_s = time.perf_counter()
            self.run()
            return (time.perf_counter() - start_s) * 1e6

        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        # Either way the GPU is busy while Python queues the rest, so Python's time is not counted.
        for _ in range(WARMING_CALLS):
            self.evictor.zero_() if is_cold else self.run()
        start.record()
        self.run()
        if not self.graphs:
            # Only a graph is known to hold all of the work.
            torch.cuda.synchronize()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1e3
