"""Device memory, by the CUDA array interface and by DLPack."""

import contextlib
import functools
import math
import operator
import sys
from collections.abc import Iterator
from typing import Any

from . import _native
from ._types import Stream

# Streams as both protocols number them. DLPack's consumers pass the last to order their own work.
_LEGACY_STREAM, _PER_THREAD_STREAM, _NO_STREAM = 1, 2, -1
# DLPack's kinds of device.
_CPU, _CUDA, _CUDA_MANAGED = 1, 2, 13
# NumPy's names for the kinds in its type strings.
_KIND_NAMES = {"i": "int", "u": "uint", "f": "float", "c": "complex"}


class DeviceArray:
    """Bytes on a GPU. `cupy.asarray` and `torch.from_dlpack` take them without a copy.

    No work on them is pending, so any stream can use them at once. They are freed in the order of
    the stream that made them, and of each stream that was current where a library took them.
    """

    def __init__(self, memory: _native.DeviceMemory) -> None:
        self._memory = memory

    def __len__(self) -> int:
        return len(self._memory)

    def __bytes__(self) -> bytes:
        """Copies the bytes to the host."""
        return self._memory.to_bytes()

    def __repr__(self) -> str:
        return f"<gfsst.DeviceArray of {len(self)} bytes on GPU {self._memory.device}>"

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        # This protocol does not say who is asking, or which stream that library will use.
        for stream in _current_streams(self._memory.device):
            self._memory.record_stream(stream_number(stream))
        return self._interface()

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, self._memory.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        is_versioned = max_version is not None and max_version[0] >= 1
        device = self.__dlpack_device__() if dl_device is None else tuple(dl_device)
        if device == (_CPU, 0) and copy is not False:
            return self._memory.to_host_dlpack(is_versioned)
        if device != self.__dlpack_device__():
            raise BufferError(f"{self!r} goes only to its own GPU, or as a copy to the CPU")
        consumer = None if stream == _NO_STREAM else stream_number(stream)
        return self._memory.to_dlpack(consumer, is_versioned, bool(copy))

    def _interface(self) -> dict[str, Any]:
        data = (self._memory.address, False)
        return {"version": 3, "shape": (len(self),), "typestr": "|u1", "data": data, "stream": None}


def is_on_device(data: Any) -> bool:
    return _dlpack_device(data) is not None or hasattr(data, "__cuda_array_interface__")


def stream_number(stream: Stream) -> int:
    """The handle of a stream, which is the legacy default stream for None and 0."""
    handle: Any = stream
    if hasattr(handle, "__cuda_stream__"):
        handle = handle.__cuda_stream__()[1]
    # Streams of PyTorch and CuPy from before that protocol have these.
    handle = getattr(handle, "cuda_stream", getattr(handle, "ptr", handle))
    return operator.index(handle or _LEGACY_STREAM)


def borrow(data: Any, stream: Stream, device: int) -> tuple[_native.DeviceView, int]:
    """Returns the bytes of `data`, and a stream on which work follows that of their producer.

    That is `stream` if there is one, and else the producer's if it has one.
    """
    own_device = _dlpack_device(data)
    interface = _array_interface(data, has_dlpack=own_device is not None)
    # PyTorch and JAX have the interface without its stream, so only DLPack orders their work.
    if own_device is not None and "stream" not in interface:
        return _borrow_by_dlpack(data, stream, own_device, interface)
    if not interface:
        raise TypeError(f"expected device memory, not {type(data).__name__}")

    address, is_readonly = interface["data"]
    view = _native.DeviceView(
        data,
        address or 0,
        _byte_len(interface),
        _type_name(interface["typestr"]),
        bool(is_readonly),
        device if own_device is None else own_device,
    )
    producer = interface.get("stream")
    number = stream_number(producer if stream is None else stream)
    if producer is not None and stream_number(producer) != number:
        _native.follow(view.device, number, producer)
    return view, number


def _array_interface(data: Any, *, has_dlpack: bool) -> dict[str, Any]:
    if isinstance(data, DeviceArray):
        return data._interface()
    try:
        return getattr(data, "__cuda_array_interface__", {})
    except Exception:
        # It has no names for types such as float8, and each library says so in its own way.
        if has_dlpack:
            return {}
        raise


def _borrow_by_dlpack(
    data: Any, stream: Stream, device: int, interface: dict[str, Any]
) -> tuple[_native.DeviceView, int]:
    with _exporting(data, device) as producer:
        number = stream_number(producer if stream is None else stream)
        # PyTorch refuses the thread's default stream, which follows the legacy one anyway.
        requested = _LEGACY_STREAM if number == _PER_THREAD_STREAM else number
        # The producer would spoil a capture as it orders the two streams.
        _native.check_stream(device, requested)
        address, is_readonly = interface.get("data", (None, False))
        export = functools.partial(_export_dlpack, data, requested)
        return _native.DeviceView.from_dlpack(device, export, address, bool(is_readonly)), number


@contextlib.contextmanager
def _exporting(data: Any, device: int) -> Iterator[Stream]:
    """Readies the library of `data` to export it, and gives its current stream if that is known."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(data, torch.Tensor):
        yield None
        return
    # PyTorch exports only from its current device, of which it keeps a record of its own.
    with torch.cuda.device(device):
        current = torch.cuda.current_stream(device)
        _native.check_stream(device, stream_number(current))
        yield current


def _export_dlpack(data: Any, stream: int) -> object:
    try:
        return data.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        return data.__dlpack__(stream=stream)


def _current_streams(device: int) -> Iterator[Stream]:
    """Those of the libraries that are in use, and that take arrays by the CUDA array interface."""
    if cupy := getattr(sys.modules.get("cupy"), "cuda", None):
        with cupy.Device(device):
            current = cupy.get_current_stream()
        yield current
    if (torch := getattr(sys.modules.get("torch"), "cuda", None)) and torch.is_initialized():
        yield torch.current_stream(device)


def _dlpack_device(data: Any) -> int | None:
    kind, device = data.__dlpack_device__() if hasattr(data, "__dlpack_device__") else (None, 0)
    return device if kind in (_CUDA, _CUDA_MANAGED) else None


def _type_name(typestr: str) -> str:
    """NumPy's name for a number in this machine's byte order, or else the type string itself."""
    order, kind, size = typestr[0], typestr[1], typestr[2:]
    if kind == "b":
        return "bool"
    return (
        f"{_KIND_NAMES[kind]}{8 * int(size)}" if kind in _KIND_NAMES and order != ">" else typestr
    )


def _byte_len(interface: dict[str, Any]) -> int:
    shape, typestr = interface["shape"], interface["typestr"]
    if typestr[1] == "O":
        raise TypeError("an array of the type object holds addresses, not data")
    if interface.get("mask") is not None:
        raise ValueError("device memory must have no mask")
    if any(extent < 0 for extent in shape):
        raise ValueError(f"{shape} is not a shape")
    # NumPy's type strings count characters for `U`, and may end in a unit of time.
    step = int(typestr[2:].partition("[")[0]) * (4 if typestr[1] == "U" else 1)
    length: int = step * math.prod(shape)
    if length and interface.get("strides") is not None:
        for extent, stride in zip(reversed(shape), reversed(interface["strides"]), strict=True):
            if extent > 1 and stride != step:
                raise ValueError("device memory must be contiguous")
            step *= extent
    return length
