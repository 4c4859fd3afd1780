"""Paths and file objects, as the native code needs them."""

import io
import os
import threading
import weakref
from collections.abc import Callable
from typing import IO, Any, TypeGuard

from ._types import Buffer, Path

# Classes that pass each read on to a plain file, and the attribute that holds it. Having `fileno`
# proves nothing: that of a `GzipFile` is for its compressed bytes.
_WRAPPERS = {
    "_io.BufferedReader": "raw",
    "_io.BufferedRandom": "raw",
    "tempfile._TemporaryFileWrapper": "file",
    "fsspec.implementations.local.LocalFileOpener": "f",
}


def is_path(file: object) -> TypeGuard[Path]:
    return isinstance(file, str | bytes | os.PathLike)


def require(file: Any, method: str) -> IO[bytes]:
    """Returns `file` if it has `method`."""
    if not hasattr(file, method):
        raise TypeError(f"expected a path or a file with {method}(), not {type(file).__name__}")
    return file  # type: ignore[no-any-return]


def unchanging(saved: Buffer) -> Buffer:
    """`saved` if it is read-only, and else a copy, as a page is checked only on its first use."""
    view = memoryview(saved)
    return view if view.readonly and view.c_contiguous else bytes(view)


def is_seekable(file: Any) -> bool:
    return hasattr(file, "seekable") and bool(file.seekable())


def plain_file(file: Any) -> io.FileIO | None:
    """The operating system's file that has the bytes of `file`, if it can be read by position.

    Forked processes share such a file's own position, so they must not read at that.
    """
    inner = file
    while name := _WRAPPERS.get(f"{type(inner).__module__}.{type(inner).__name__}"):
        inner = getattr(inner, name)
    if type(inner) is not io.FileIO or not hasattr(os, "pread"):
        return None
    if not (inner.readable() and inner.seekable()):
        return None
    if inner.writable():
        file.flush()
    return inner


def random_access(file: IO[bytes], start: int) -> tuple[Callable[[int, int], bytes], int]:
    """Returns a `read_at(offset, size)` for any thread, and the length of `file` after `start`."""
    if plain := plain_file(file):
        # A block device has no size but this. The position that it moves is not used.
        size = os.fstat(plain.fileno()).st_size or os.lseek(plain.fileno(), 0, os.SEEK_END)
        length = max(size - start, 0)
        return lambda offset, size: os.pread(plain.fileno(), size, start + offset), length
    shared = _shared_files.setdefault(id(file), _SharedFile(file))
    length = max(shared.length() - start, 0)
    return lambda offset, size: shared.read_at(start + offset, size), length


class _SharedFile:
    """A file object with one position, at which all its readers take turns."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.lock = threading.RLock()

    def length(self) -> int:
        with self.lock:
            self._file.seek(0, os.SEEK_END)
            return self._file.tell()

    def read_at(self, offset: int, size: int) -> bytes:
        with self.lock:
            self._file.seek(offset)
            return self._file.read(size)


_shared_files: weakref.WeakValueDictionary[int, _SharedFile] = weakref.WeakValueDictionary()


def no_descriptor() -> io.UnsupportedOperation:
    return io.UnsupportedOperation(
        "a gfsst file has no fileno, since a descriptor would bypass the compression"
    )


def living(objects: weakref.WeakValueDictionary[int, Any]) -> list[Any]:
    """The values of `objects`. Iterating over it would fail if another thread added one."""
    return [value for reference in objects.valuerefs() if (value := reference()) is not None]


def at_fork(**hooks: Callable[[], None]) -> None:
    """`os.register_at_fork`, on systems that can fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


def _renew_locks() -> None:
    for shared in living(_shared_files):
        shared.lock = threading.RLock()


at_fork(after_in_child=_renew_locks)
