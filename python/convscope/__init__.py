"""convscope's kernels for Python. The PyTorch layers are in `convscope.torch`."""
