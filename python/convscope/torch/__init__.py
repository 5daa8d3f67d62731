"""convscope's kernels as PyTorch layers, and tools that measure a model by running it."""

from ._accelerate import accelerate
from ._convolutions import Conv2d, ConvTranspose2d
from ._profile import profile
from ._wtconv import WTConv2d

__all__ = ["Conv2d", "ConvTranspose2d", "WTConv2d", "accelerate", "profile"]
