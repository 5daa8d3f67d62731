"""Tensors between guard bands, which start as NaN."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

GUARD_BYTES = 1024
# Repeated, this byte is a NaN in every floating-point type.
POISON = 0xFF


class Guards:
    def __init__(self) -> None:
        self.allocations: list[tuple[str, Tensor]] = []

    def like(self, template: Tensor, name: str) -> Tensor:
        """A poisoned tensor with the template's type, device, shape and strides."""
        size = template.untyped_storage().nbytes()
        whole = torch.full((size + 2 * GUARD_BYTES,), POISON, dtype=torch.uint8, device=template.device)
        self.allocations.append((name, whole))
        tensor = torch.zeros(0, dtype=template.dtype, device=template.device)
        start = GUARD_BYTES // template.element_size()
        return tensor.set_(whole.untyped_storage(), start, template.shape, template.stride())

    @contextlib.contextmanager
    def over_empty_tensors(self) -> Iterator[None]:
        """Guards and poisons what `torch.empty` and its kin return, which is where users' kernels write."""

        def guarded(original: Callable[..., Tensor]) -> Callable[..., Tensor]:
            def allocate(*arguments: Any, **keywords: Any) -> Tensor:
                tensor = original(*arguments, **keywords)
                is_plain = not torch.compiler.is_compiling() and type(tensor) is Tensor and not tensor.is_meta
                if not (is_plain and tensor.is_floating_point() and tensor.numel() > 0 and "out" not in keywords):
                    return tensor
                name = f"its tensor of {'x'.join(map(str, tensor.shape))}"
                return self.like(tensor, name).requires_grad_(tensor.requires_grad)

            return allocate

        places: list[tuple[Any, str]] = [(torch, "empty"), (torch, "empty_like"), (Tensor, "new_empty")]
        originals = [getattr(owner, name) for owner, name in places]
        try:
            for (owner, name), original in zip(places, originals, strict=True):
                setattr(owner, name, guarded(original))
            yield
        finally:
            for (owner, name), original in zip(places, originals, strict=True):
                setattr(owner, name, original)

    def overrun(self) -> str | None:
        """The name of a tensor that has been written past, if any has."""
        for name, whole in self.allocations:
            if not bool((torch.cat([whole[:GUARD_BYTES], whole[-GUARD_BYTES:]]) == POISON).all()):
                return name
        return None
