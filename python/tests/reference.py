"""WTConv in plain PyTorch, on a `WTConv2d`'s own parameters."""

import torch
from torch.nn import functional


def plain_wtconv(layer, x):
    channels, padding = layer.in_channels, layer.wt_filter.shape[-1] // 2 - 1

    def branch(x, level):
        height, width = x.shape[2:]
        even = functional.pad(x, (0, width % 2, 0, height % 2))
        bands = functional.conv2d(even, layer.wt_filter, stride=2, padding=padding, groups=channels)
        filtered = (layer.wavelet_scale[level].weight * layer.wavelet_convs[level](bands)).unflatten(1, (channels, 4))
        low = filtered[:, :, :1]
        if level + 1 < layer.wt_levels:
            low = low + branch(bands[:, ::4], level + 1).unsqueeze(2)
        filtered = torch.cat([low, filtered[:, :, 1:]], 2).flatten(1, 2)
        whole = functional.conv_transpose2d(filtered, layer.iwt_filter, stride=2, padding=padding, groups=channels)
        return whole[..., :height, :width]

    output = layer.base_scale.weight * layer.base_conv(x) + branch(x, 0)
    return output[..., :: layer.stride, :: layer.stride]
