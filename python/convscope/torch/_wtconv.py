"""The layer of "Wavelet Convolutions for Large Receptive Fields", by Finder, Amoyal, Treister and Freifeld."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .._native import wavelet_filters
from ._autograd import apply
from ._problem import Layer

# The parameters' names in the authors' fused layer, and in their reference layer.
FUSED_NAMES = {
    r"base_(weight|bias)": r"base_conv.\1",
    r"base_scale": r"base_scale.weight",
    r"wt_weights\.(\d+)": r"wavelet_convs.\1.weight",
    r"wt_scales\.(\d+)": r"wavelet_scale.\1.weight",
}


class _Scale(nn.Module):
    def __init__(self, channels: int, value: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.full((1, channels, 1, 1), value))


def _filter_bank(pair: Sequence[Sequence[float]], channels: int, device: torch.device | None = None) -> Tensor:
    low, high = torch.tensor(pair, dtype=torch.float32, device=device)
    bands = torch.stack([down.outer(across) for across in (low, high) for down in (low, high)])
    return bands.unsqueeze(1).repeat(channels, 1, 1, 1)


def _parameter(module: Any, name: str = "weight") -> Tensor:
    # Pruning replaces it with an attribute, and renews that in a hook, which would otherwise never run.
    for hook in () if name in module._parameters else module._forward_pre_hooks.values():
        hook(module, ())
    return getattr(module, name)


class WTConv2d(nn.Module):
    """The authors' `WTConv2d`: the same arguments, initial values and `state_dict`.

    Its submodules only hold the parameters, and are not called.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int = 5,
        stride: int = 1,
        bias: bool = True,
        wt_levels: int = 1,
        wt_type: str = "db1",
    ) -> None:
        super().__init__()
        if in_channels != out_channels:
            raise ValueError(f"WTConv2d is depthwise, so it cannot turn {in_channels} channels into {out_channels}")
        if wt_levels < 1:
            raise ValueError(f"wt_levels must be at least 1, and is {wt_levels}")
        self.in_channels, self.wt_levels, self.stride, self.wt_type = in_channels, wt_levels, stride, wt_type
        self._layer = Layer("wtconv", bias, (stride, stride), wavelet=wt_type)

        def depthwise(channels: int, bias: bool) -> nn.Conv2d:
            return nn.Conv2d(channels, channels, kernel_size, padding="same", groups=channels, bias=bias)

        analysis, synthesis = wavelet_filters(wt_type)
        self.wt_filter = nn.Parameter(_filter_bank(analysis, in_channels), requires_grad=False)
        self.iwt_filter = nn.Parameter(_filter_bank(synthesis, in_channels), requires_grad=False)
        self.base_conv = depthwise(in_channels, bias)
        self.base_scale = _Scale(in_channels, 1.0)
        self.wavelet_convs = nn.ModuleList(depthwise(4 * in_channels, False) for _ in range(wt_levels))
        self.wavelet_scale = nn.ModuleList(_Scale(4 * in_channels, 0.1) for _ in range(wt_levels))

    def forward(self, x: Tensor) -> Tensor:
        own: Any = self._parameters
        modules: Any = self._modules
        if torch.is_grad_enabled() and any(it is not None and it.requires_grad for it in own.values()):
            raise NotImplementedError(
                "WTConv2d's wavelet is fixed: keep wt_filter and iwt_filter at requires_grad=False"
            )
        base, scales = modules["base_conv"], modules["wavelet_scale"]._modules
        holders = [base, modules["base_scale"]]
        for level, filters in modules["wavelet_convs"]._modules.items():
            holders += filters, scales[level]
        try:
            # The attributes are slower, and needed only where pruning or a parametrization has replaced one.
            parameters = [holder._parameters["weight"] for holder in holders]
            bias = base._parameters["bias"]
        except KeyError:
            parameters, bias = [_parameter(holder) for holder in holders], _parameter(base, "bias")
        if self._layer.has_bias:
            parameters.insert(1, bias)
        return apply(self._layer, x, parameters)

    def extra_repr(self) -> str:
        return f"stride={self.stride}, wt_type={self.wt_type!r}"

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Also takes the authors' fused layer, and refuses another wavelet than this layer's."""
        # Early versions of the authors' layer took a stride with a filter of ones.
        state_dict.pop(f"{prefix}stride_filter", None)
        is_fused = f"{prefix}base_weight" in state_dict
        for key in [key for key in state_dict if key.startswith(prefix)]:
            for pattern, name in FUSED_NAMES.items():
                if found := re.fullmatch(pattern, key.removeprefix(prefix)):
                    tensor = state_dict.pop(key)
                    state_dict[prefix + found.expand(name)] = tensor.reshape(1, -1, 1, 1) if "scale" in name else tensor

        banks = zip(wavelet_filters(self.wt_type), wavelet_filters("haar"), strict=True)
        for name, (own, haar) in zip(("wt_filter", "iwt_filter"), banks, strict=True):
            if is_fused:
                state_dict.setdefault(
                    prefix + name, _filter_bank(haar, self.in_channels, state_dict[f"{prefix}base_conv.weight"].device)
                )
            stored = state_dict.get(prefix + name)
            if stored is not None and not stored.is_meta:
                wanted = _filter_bank(own, self.in_channels, stored.device)
                # A checkpoint may be in bfloat16.
                if stored.shape == wanted.shape and not torch.allclose(stored.float(), wanted, rtol=1e-2, atol=1e-4):
                    error_msgs.append(f"{prefix}{name} is not that of wt_type={self.wt_type!r}")
        super()._load_from_state_dict(
            state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs
        )
