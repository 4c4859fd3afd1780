"""gfsst on CuPy's arrays, which come by the CUDA array interface and name their stream."""

from collections.abc import Callable
from typing import Any

import cases

cases.require("cupy")

import arrays
import cupy
import numpy as np

import gfsst

SPIN = """
extern "C" __global__ void spin(long long cycles) {
    const long long start = clock64();
    while (clock64() - start < cycles) {}
}
"""


class CuPy(arrays.StreamLibrary):
    name = "CuPy"

    def __init__(self) -> None:
        self._spin = cupy.RawKernel(SPIN, "spin")

    def upload(self, array: Any) -> Any:
        return cupy.asarray(array)

    def download(self, array: Any) -> bytes:
        return bytes(cupy.asnumpy(array))

    def adopt(self, array: gfsst.DeviceArray) -> Any:
        return cupy.asarray(array)

    def synchronize(self) -> None:
        cupy.cuda.runtime.deviceSynchronize()

    def new_stream(self) -> Any:
        return cupy.cuda.Stream(non_blocking=True)

    def on(self, stream: Any) -> Any:
        return stream

    def keep_busy(self) -> None:
        self._spin((1,), (1,), (np.int64(arrays.BUSY_CYCLES),))

    def is_idle(self, stream: Any) -> bool:
        return bool(stream.done)

    def capture(self, stream: Any, work: Callable[[], None]) -> Callable[[], object]:
        with stream:
            stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
            try:
                work()
            finally:
                graph = stream.end_capture()
        return lambda: graph.launch(stream)


def by_dlpack(library: CuPy, text: bytes) -> None:
    frame = cupy.from_dlpack(gfsst.compress(library.upload_bytes(text)))
    cases.expect_same(gfsst.compress(text, backend="cpu"), library.download(frame), "the frame")


def no_pool(library: CuPy, text: bytes) -> None:
    arrays.in_pool(library, cupy.cuda.using_allocator(None), text)


def stream_ordered_pool(library: CuPy, text: bytes) -> None:
    arrays.in_pool(library, cupy.cuda.using_allocator(cupy.cuda.MemoryAsyncPool().malloc), text)


class RuntimePool:
    """An allocator for gfsst, with the two methods that RMM's resources have."""

    def __init__(self) -> None:
        self.allocations = 0

    def allocate(self, nbytes: int, stream: Any) -> int:
        self.allocations += 1
        return int(cupy.cuda.runtime.mallocAsync(nbytes, int(stream)))

    def deallocate(self, address: int, nbytes: int, stream: Any) -> None:
        cupy.cuda.runtime.freeAsync(address, int(stream))


def callers_allocator(library: CuPy, text: bytes) -> None:
    pool = RuntimePool()
    gfsst.set_device_allocator(pool)
    try:
        for check in [arrays.round_trip, arrays.take, arrays.free_while_read]:
            check(library, text)
    finally:
        gfsst.set_device_allocator(None)
    assert pool.allocations > 0, "gfsst never asked the allocator"


if __name__ == "__main__":
    library = CuPy()
    own = arrays.bind(library, by_dlpack, no_pool, stream_ordered_pool, callers_allocator)
    cases.serve(own | library.checks(), library.synchronize)
