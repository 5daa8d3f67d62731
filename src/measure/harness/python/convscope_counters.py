"""CUPTI's range profiler, which counts only in the process that it runs in.

The profiler chooses the counters and reads the image that they are written to.
"""

import ctypes
from collections.abc import Callable, Sequence

import torch

USER_RANGE, USER_REPLAY = 2, 3
Work = Callable[[], object]


class Cupti:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)

    def call(self, name: str, *fields: tuple[type, int]) -> list[int]:
        """Each function takes one struct, which begins with its own size and a private pointer. Returns its fields."""
        kinds = [ctypes.c_size_t, ctypes.c_size_t, *(kind for kind, _ in fields)]
        names = [f"field{index}" for index in range(len(kinds))]
        struct = type(name, (ctypes.Structure,), {"_fields_": list(zip(names, kinds, strict=True))})
        last = getattr(struct, names[-1])
        parameters = struct(last.offset + last.size, 0, *(value for _, value in fields))
        if status := getattr(self.library, name)(ctypes.byref(parameters)):
            raise RuntimeError(f"{name} gave error {status}")
        return [getattr(parameters, field) for field in names[2:]]

    def count(self, configuration: bytes, metrics: Sequence[str], ranges: Sequence[tuple[Work, Work]]) -> bytes:
        """Each range is what prepares it, and what is counted."""
        word, u32, u16, u8 = ctypes.c_size_t, ctypes.c_uint32, ctypes.c_uint16, ctypes.c_uint8
        address = ctypes.addressof
        names = (ctypes.c_char_p * len(metrics))(*(metric.encode() for metric in metrics))
        settings = ctypes.create_string_buffer(configuration)
        self.call("cuptiProfilerInitialize")
        context = ctypes.c_size_t()
        ctypes.CDLL("nvcuda.dll" if hasattr(ctypes, "WinDLL") else "libcuda.so.1").cuCtxGetCurrent(
            ctypes.byref(context)
        )
        profiler = word, self.call("cuptiRangeProfilerEnable", (word, context.value), (word, 0))[1]
        try:
            sizing = (word, address(names)), (word, len(names)), (word, len(ranges)), (u32, len(ranges)), (word, 0)
            size = self.call("cuptiRangeProfilerGetCounterDataSize", profiler, *sizing)[-1]
            image = ctypes.create_string_buffer(size)
            place = (word, size), (word, address(image))
            self.call("cuptiRangeProfilerCounterDataImageInitialize", profiler, *place)
            modes = (u32, USER_RANGE), (u32, USER_REPLAY), (word, len(ranges))
            nesting = (u16, 1), (u16, 1), (word, 0), (u16, 1)
            given = (word, len(configuration)), (word, address(settings))
            self.call("cuptiRangeProfilerSetConfig", profiler, *given, *place, *modes, *nesting)
            is_done = 0
            while not is_done:
                self.call("cuptiRangeProfilerStart", profiler)
                for number, (prepare, work) in enumerate(ranges):
                    name = ctypes.create_string_buffer(str(number).encode())
                    prepare()
                    torch.cuda.synchronize()
                    self.call("cuptiRangeProfilerPushRange", profiler, (word, address(name)))
                    work()
                    torch.cuda.synchronize()
                    self.call("cuptiRangeProfilerPopRange", profiler)
                is_done = self.call("cuptiRangeProfilerStop", profiler, (word, 0), (word, 0), (u8, 0))[-1]
            self.call("cuptiRangeProfilerDecodeData", profiler, (word, 0))
            return image.raw
        finally:
            self.call("cuptiRangeProfilerDisable", profiler)
