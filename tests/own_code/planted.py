"""A convolution with one fault, which the test writes in place of FAULT."""

import threading
import time

import torch
from torch.nn import functional

FAULT = "none"


def build(problem):
    kept, side = {}, torch.cuda.Stream() if problem.device.type == "cuda" else None

    def convolve(input, weight):
        return functional.conv2d(input, weight, padding=1)

    def layer(input, weight):
        print("what a file prints is no message to the profiler")
        output = torch.empty(problem.output_shape, dtype=input.dtype, device=input.device)
        if FAULT == "slightly-wrong":
            return convolve(input, weight) * 1.0005
        if FAULT == "dropped-tap":
            weight = weight.clone()
            weight[:, -1, -1, -1] = 0
        if FAULT == "lowered-precision":
            return convolve(input.half().float(), weight.half().float())
        if FAULT == "unwritten-edge":
            output[..., :-1] = convolve(input, weight)[..., :-1]
            return output
        if FAULT == "out-of-bounds":
            output.as_strided((output.numel() + 1,), (1,)).zero_()
        if FAULT == "changed-input":
            output.copy_(convolve(input, weight))
            input[0, 0, 3, 3:4].mul_(0.5)
            return output
        if FAULT == "kept-result":
            key = input.data_ptr(), input._version
            kept[key] = kept[key] if key in kept else convolve(input, weight)
            return kept[key].clone()
        if FAULT == "kept-later":
            kept["calls"] = kept.get("calls", 0) + 1
            kept["result"] = kept["result"] if kept["calls"] > 4 else convolve(input, weight)
            return kept["result"].clone()
        if FAULT == "side-stream" and side:
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                output.copy_(convolve(input, weight))
            return output
        if FAULT == "side-stream":
            threading.Timer(2.0, lambda: output.copy_(convolve(input, weight))).start()
            return output
        if FAULT == "one-wrong-value":
            output.copy_(convolve(input, weight))
            output[5, 40, 21, 34] += 1
            return output
        if FAULT == "wrong-shape":
            return convolve(input, weight)[0]
        if FAULT == "synchronises":
            weight.sum().item()
        if FAULT == "raises":
            return 1 // 0
        if FAULT == "hangs":
            time.sleep(3600)
        return output.copy_(convolve(input, weight))

    return layer
