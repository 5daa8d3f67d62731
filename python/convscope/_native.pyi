import os
from collections.abc import Sequence

import torch
from torch import Tensor

class Executable:
    output_shape: list[int]
    workspace_bytes: int
    is_mixed: bool
    def __init__(
        self,
        device: str,
        problem: str,
        algorithm: str,
        dtype: torch.dtype,
        is_nhwc: bool,
        wants_f32_parameters: bool,
        f32_activations: Sequence[str],
    ) -> None: ...
    def enqueue(
        self, stream: int, inputs: Sequence[Tensor], outputs: Sequence[Tensor], workspace: Tensor | None
    ) -> bool: ...

class Profile:
    def __init__(self, device: str, name: str) -> None: ...
    def add(self, layer: str, problem: str) -> tuple[str, list[tuple[str, float]]]: ...
    def skip(self, layer: str, reason: str) -> None: ...
    def save(self, path: str | os.PathLike[str]) -> None: ...
    @staticmethod
    def check_path(path: str | os.PathLike[str]) -> None: ...

def recommended(device: str, problem: str) -> list[str]: ...
def accuracy_limit(problem: str) -> float: ...
def wavelet_filters(name: str) -> list[list[list[float]]]: ...
