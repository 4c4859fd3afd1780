"""Where device memory comes from."""

import sys
from typing import Any, Protocol

from . import _native


class DeviceAllocator(Protocol):
    """What an RMM memory resource has. The memory is valid, and is freed, in the stream's order."""

    def allocate(self, nbytes: int, stream: Any, /) -> int: ...
    def deallocate(self, address: int, nbytes: int, stream: Any, /) -> None: ...


class _StreamHandle(int):
    """A stream's handle, which libraries also accept as a stream."""

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, int(self)


def set_device_allocator(allocator: DeviceAllocator | None, *, device: int = 0) -> None:
    """Takes all memory that gfsst allocates on a GPU from `allocator`, such as a resource of RMM.

    Args:
        allocator: Has `allocate(nbytes, stream)`, which returns an address that is aligned to 16
            bytes or raises `MemoryError`, and `deallocate(address, nbytes, stream)`. `stream` is an
            integer that also has `__cuda_stream__`. None restores the driver's pool.
        device: The GPU, by its CUDA number.
    """
    if allocator is None:
        return _native.set_device_allocator(device, None)
    if not (hasattr(allocator, "allocate") and hasattr(allocator, "deallocate")):
        name = type(allocator).__name__
        raise TypeError(f"expected an object with allocate and deallocate, not {name}")
    rmm = sys.modules.get("rmm")
    # RMM's methods take no stream but one of its own class.
    is_rmm = rmm is not None and isinstance(allocator, rmm.mr.DeviceMemoryResource)
    rmm_stream = sys.modules["rmm.pylibrmm.stream"].Stream if is_rmm else None

    def as_stream(handle: int) -> object:
        return _StreamHandle(handle) if rmm_stream is None else rmm_stream(_StreamHandle(handle))

    def allocate(nbytes: int, stream: int) -> int:
        return allocator.allocate(nbytes, as_stream(stream))

    is_finalizing = sys.is_finalizing

    def deallocate(address: int, nbytes: int, stream: int) -> None:
        # The allocator's own modules may be gone by then, and the memory goes with the process.
        if not is_finalizing():
            allocator.deallocate(address, nbytes, as_stream(stream))

    _native.set_device_allocator(device, (allocate, deallocate))


def release_unused_memory(*, device: int = 0) -> None:
    """Gives back a GPU's memory, and pinned memory, that gfsst has freed and keeps for reuse.

    It waits for the whole device, so no stream may be captured meanwhile.
    """
    _native.release_unused_memory(device)
