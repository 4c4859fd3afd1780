"""Buffers to frames and back, on the host or on a device."""

import functools
from typing import Any, TypedDict, Unpack, overload

from . import _native
from ._device import DeviceArray, borrow, is_on_device
from ._types import Backend, Buffer, Level, OnDevice, Stream


class DecompressOptions(TypedDict, total=False):
    table: Buffer | None
    threads: int
    backend: Backend
    device: int


class CompressOptions(DecompressOptions, total=False):
    level: Level
    segment_size: int | None
    name_table: bool


class Compressor:
    """A context that keeps its working memory from call to call. Threads may share it.

    Args:
        level: How hard to train tables: "fast", "default" or "best".
        segment_size: The most input that shares a table, from 1 KiB to 256 MiB.
        table: A result of `train_table`, to use instead of training.
        name_table: Whether frames name `table` instead of holding it. Input of up to 2 KiB then
            takes 32 bytes beyond its codes, and only a `Decompressor` with that table reads it.
        threads: 0 for all cores.
        backend: Where host memory is compressed. "auto" takes a GPU only if that pays.
        device: The GPU for host memory. Device memory is compressed where it is.
    """

    def __init__(
        self,
        *,
        level: Level = "default",
        segment_size: int | None = None,
        table: Buffer | None = None,
        name_table: bool = False,
        threads: int = 0,
        backend: Backend = "auto",
        device: int = 0,
    ) -> None:
        self._options: dict[str, Any] = {
            "level": level,
            "segment_size": segment_size,
            "table": table if table is None else bytes(memoryview(table)),
            "name_table": name_table,
            "threads": threads,
            "backend": backend,
            "device": device,
        }
        self._host = _native.Compressor(**self._options)
        self._on: dict[int, _native.DeviceCompressor] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self._options), ()

    def max_compressed_len(self, length: int) -> int:
        """The largest frame that `length` bytes can become."""
        return self._host.max_compressed_len(length)

    @overload
    def compress(self, data: Buffer) -> bytes: ...
    @overload
    def compress(self, data: OnDevice, *, stream: Stream = None) -> DeviceArray: ...
    def compress(self, data: Any, *, stream: Stream = None) -> bytes | DeviceArray:
        """Compresses `data` to one frame: in bytes for host memory, and else on its GPU.

        Work on device memory follows what is on `stream`, by default the one that `data` names,
        and is complete on return.
        """
        if not is_on_device(data):
            return self._host.compress(data)
        view, stream = borrow(data, stream, self._options["device"])
        return DeviceArray(self._beside(view).compress(view, stream))

    def compress_into(
        self, data: Buffer | OnDevice, out: Buffer | OnDevice, *, stream: Stream = None
    ) -> int:
        """Writes the frame to the start of `out`, which is where `data` is. Returns its length."""
        if not is_on_device(data):
            return self._host.compress_into(data, out)
        view, stream = borrow(data, stream, self._options["device"])
        return self._beside(view).compress_into(view, borrow(out, stream, view.device)[0], stream)

    def _beside(self, view: _native.DeviceView) -> _native.DeviceCompressor:
        if view.device not in self._on:
            self._on[view.device] = _native.DeviceCompressor(self._host, view.device)
        return self._on[view.device]


class Decompressor:
    """As `Compressor`, for the other direction. Only frames that name their table need `table`."""

    def __init__(
        self,
        *,
        table: Buffer | None = None,
        threads: int = 0,
        backend: Backend = "auto",
        device: int = 0,
    ) -> None:
        self._options: dict[str, Any] = {
            "table": table if table is None else bytes(memoryview(table)),
            "threads": threads,
            "backend": backend,
            "device": device,
        }
        self._host = _native.Decompressor(**self._options)
        self._on: dict[int, _native.DeviceDecompressor] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self._options), ()

    @overload
    def decompress(self, data: Buffer, *, limit: int | None = None) -> bytes: ...
    @overload
    def decompress(
        self, data: OnDevice, *, limit: int | None = None, stream: Stream = None
    ) -> DeviceArray: ...
    def decompress(
        self, data: Any, *, limit: int | None = None, stream: Stream = None
    ) -> bytes | DeviceArray:
        """Decompresses one frame or several joined, on the host or on the GPU that has them.

        Raises `DataError` for any other input, for a frame that names another table than this
        context's, and for a result of more than `limit` bytes.
        """
        if not is_on_device(data):
            return self._host.decompress(data, limit)
        view, stream = borrow(data, stream, self._options["device"])
        return DeviceArray(self._beside(view).decompress(view, limit, stream))

    def decompress_into(
        self, data: Buffer | OnDevice, out: Buffer | OnDevice, *, stream: Stream = None
    ) -> int:
        """Writes the result to the start of `out`, which is where `data` is. Returns its length."""
        if not is_on_device(data):
            return self._host.decompress_into(data, out)
        view, stream = borrow(data, stream, self._options["device"])
        return self._beside(view).decompress_into(view, borrow(out, stream, view.device)[0], stream)

    def _beside(self, view: _native.DeviceView) -> _native.DeviceDecompressor:
        if view.device not in self._on:
            self._on[view.device] = _native.DeviceDecompressor(self._host, view.device)
        return self._on[view.device]


@overload
def compress(data: Buffer, **options: Unpack[CompressOptions]) -> bytes: ...
@overload
def compress(
    data: OnDevice, *, stream: Stream = None, **options: Unpack[CompressOptions]
) -> DeviceArray: ...
def compress(data: Any, *, stream: Stream = None, **options: Any) -> bytes | DeviceArray:
    """Compresses any buffer, or device memory, with a new `Compressor(**options)`."""
    return Compressor(**options).compress(data, stream=stream)


@overload
def decompress(
    data: Buffer, *, limit: int | None = None, **options: Unpack[DecompressOptions]
) -> bytes: ...
@overload
def decompress(
    data: OnDevice,
    *,
    limit: int | None = None,
    stream: Stream = None,
    **options: Unpack[DecompressOptions],
) -> DeviceArray: ...
def decompress(
    data: Any, *, limit: int | None = None, stream: Stream = None, **options: Any
) -> bytes | DeviceArray:
    """Decompresses any buffer, or device memory, with a new `Decompressor(**options)`."""
    return Decompressor(**options).decompress(data, limit=limit, stream=stream)


def decompressed_len(data: Buffer | OnDevice, *, stream: Stream = None) -> int:
    """The length that `data` decompresses to, from its headers alone."""
    if not is_on_device(data):
        return _native.decompressed_len(data)
    view, stream = borrow(data, stream, 0)
    return Decompressor()._beside(view).decompressed_len(view, stream)


def train_table(sample: Buffer, *, level: Level = "default") -> bytes:
    """Trains a table for many small inputs like `sample`, as `gfsst --train` saves it."""
    return _native.train_table(sample, level)


def table_id(table: Buffer) -> int:
    """The identity by which frames name `table`. Messages show it in hexadecimal."""
    return _native.table_id(table)
