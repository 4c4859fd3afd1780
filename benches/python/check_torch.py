"""gfsst on PyTorch's tensors, which come by DLPack."""

import os
from collections.abc import Callable
from typing import Any

import cases

cases.require("torch")

import arrays
import torch

import gfsst

# The survey runs this script once for each of PyTorch's allocators.
ALLOCATOR = os.environ.get("PYTORCH_CUDA_ALLOC_CONF")


class PyTorch(arrays.StreamLibrary):
    name = f"PyTorch ({ALLOCATOR})" if ALLOCATOR else "PyTorch"

    def upload(self, array: Any) -> Any:
        return torch.from_numpy(array).cuda()

    def download(self, array: Any) -> bytes:
        return bytes(array.cpu().numpy())

    def adopt(self, array: gfsst.DeviceArray) -> Any:
        return torch.from_dlpack(array)

    def synchronize(self) -> None:
        torch.cuda.synchronize()

    def new_stream(self) -> Any:
        return torch.cuda.Stream()

    def on(self, stream: Any) -> Any:
        return torch.cuda.stream(stream)

    def keep_busy(self) -> None:
        torch.cuda._sleep(arrays.BUSY_CYCLES)

    def is_idle(self, stream: Any) -> bool:
        return bool(stream.query())

    def capture(self, stream: Any, work: Callable[[], None]) -> Callable[[], object]:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="global"):
            work()
        return lambda: graph.replay()


def types_that_numpy_lacks(library: PyTorch, text: bytes) -> None:
    for dtype in [torch.bfloat16, torch.float8_e4m3fn]:
        arrays.expect_frame(text, gfsst.compress(library.upload_bytes(text).view(dtype)))


def private_pool(library: PyTorch, text: bytes) -> None:
    pool = torch.cuda.MemPool()
    arrays.in_pool(library, torch.cuda.use_mem_pool(pool), text)


if __name__ == "__main__":
    library = PyTorch()
    own = arrays.bind(library, types_that_numpy_lacks)
    # Only the default allocator has private pools.
    if not ALLOCATOR:
        own |= arrays.bind(library, private_pool)
    cases.serve(own | library.checks(), library.synchronize)
