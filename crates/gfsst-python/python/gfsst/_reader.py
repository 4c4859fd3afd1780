"""The raw file under a compressed file that is read."""

import contextlib
import io
import operator
import os
import weakref
from collections.abc import Callable
from typing import IO

from . import _native
from ._errors import DataError
from ._storage import at_fork, is_seekable, living, no_descriptor, plain_file, random_access
from ._types import Buffer

_BUFFER_SIZE = 64 << 10
_CHUNK_SIZE = 4 << 20


class _RawReader(io.RawIOBase):
    """Reads in order until the first seek, and by the file's index from then on."""

    def __init__(
        self, file: IO[bytes], owned: contextlib.ExitStack, options: _native.Decompressor
    ) -> None:
        self._owned = owned
        self._file = file
        self._options = options
        self.mode = "rb"
        self.name = getattr(file, "name", "")
        self._start = file.tell() if is_seekable(file) else None
        self._position = 0
        # None if the next read must find its place by the index.
        self._reader: _native.Reader | _native.SeekReader | None
        self._reader = _native.Reader(options, _in_order(file, self._start or 0))

    def close(self) -> None:
        with self._owned:
            super().close()

    def fileno(self) -> int:
        raise no_descriptor()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._start is not None

    def tell(self) -> int:
        if self.closed:
            raise ValueError("I/O operation on closed file")
        return self._position

    def readinto(self, out: Buffer) -> int:
        try:
            if isinstance(self._reader, _native.Reader):
                length = self._reader.readinto(out)
            else:
                length = self._by_index().readinto(self._position, out)
            self._position += length
        except BaseException as error:
            # Reading in order cannot go on after Ctrl-C or a timeout, but reading by the index can.
            is_in_order = isinstance(self._reader, _native.Reader)
            if is_in_order and self.seekable() and not isinstance(error, DataError):
                self._reader = None
            raise
        return length

    def readall(self) -> bytes:
        # The inherited one takes 8 KiB at a time.
        rest, chunk = io.BytesIO(), memoryview(bytearray(_BUFFER_SIZE))
        while length := self.readinto(chunk):
            rest.write(chunk[:length])
            if length == len(chunk) < _CHUNK_SIZE:
                chunk = memoryview(bytearray(4 * length))
        return rest.getvalue()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence not in (os.SEEK_SET, os.SEEK_CUR, os.SEEK_END):
            raise ValueError(f"{whence} is not a value of whence")
        origin = (0, self._position, self._by_index().decompressed_len())[whence]
        if not 0 <= origin + operator.index(offset) < 1 << 63:
            raise ValueError(f"cannot seek to {origin + offset}")
        self._position = origin + offset
        return self._position

    def start_again_at(self, position: int) -> None:
        self._reader = None
        self._position = position

    def _by_index(self) -> _native.SeekReader:
        if self._start is None:
            raise io.UnsupportedOperation("the compressed file is not seekable")
        if not isinstance(self._reader, _native.SeekReader):
            # A file with no index can still be read on in order, up to its fault.
            uses_position = self._reader is not None and not plain_file(self._file)
            position = self._file.tell() if uses_position else None
            try:
                source = random_access(self._file, self._start)
                self._reader = _native.SeekReader(self._options, *source)
            finally:
                if position is not None:
                    self._file.seek(position)
        return self._reader


def open_reader(
    file: IO[bytes], owned: contextlib.ExitStack, options: _native.Decompressor
) -> io.BufferedReader:
    reader: io.BufferedReader = io.BufferedReader(_RawReader(file, owned, options), _BUFFER_SIZE)
    if reader.seekable():
        _seekable_readers[id(reader)] = reader
    return reader


def _in_order(file: IO[bytes], offset: int) -> Callable[[int], bytes]:
    """A `read(size)` for `file`, whose position is `offset`."""
    plain = plain_file(file)
    if plain is None:
        return file.read

    def read(size: int) -> bytes:
        nonlocal offset
        data = os.pread(plain.fileno(), size, offset)
        offset += len(data)
        return data

    return read


_seekable_readers: weakref.WeakValueDictionary[int, io.BufferedReader]
_seekable_readers = weakref.WeakValueDictionary()


def _restart_readers() -> None:
    """A thread of the parent may have been reading. Only `__init__` gives a buffer a new lock."""
    for reader in living(_seekable_readers):
        with contextlib.suppress(ValueError):  # It is closed or detached.
            reader.raw.start_again_at(max(reader.tell(), 0))
            reader.__init__(reader.raw, _BUFFER_SIZE)


at_fork(after_in_child=_restart_readers)
