"""Opens compressed files."""

import builtins
import contextlib
import io
import os
import weakref
from typing import IO, Any, Literal, Unpack, overload

from . import _native
from ._errors import DataError
from ._frames import CompressOptions, Compressor, Decompressor
from ._reader import open_reader
from ._storage import is_path, is_seekable, random_access, require
from ._types import Path
from ._writer import Writer


@overload
def open(
    file: Path | IO[bytes], mode: Literal["r", "rb"] = "rb", **options: Unpack[CompressOptions]
) -> io.BufferedReader: ...
@overload
def open(
    file: Path | IO[bytes],
    mode: Literal["w", "wb", "a", "ab", "x", "xb"],
    **options: Unpack[CompressOptions],
) -> io.BufferedIOBase: ...
@overload
def open(
    file: Path | IO[bytes],
    mode: Literal["rt", "wt", "at", "xt"],
    *,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    **options: Unpack[CompressOptions],
) -> io.TextIOWrapper: ...
def open(
    file: Any,
    mode: str = "rb",
    *,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    **options: Any,
) -> io.IOBase:
    """Opens a compressed file as `gzip.open` does. A seek reads only the index and what it needs.

    Args:
        file: A path, or a binary file object, which stays open.
        mode: "r", "w", "a" or "x", and then "t" for text or "b", the default.
        options: Those of `Decompressor` for reading, and of `Compressor` for writing.

    After `flush` the file is valid, and has all that was written. One that is never closed is
    flushed when it is collected, or at exit. "a" raises `DataError` unless the file is valid.
    """
    action, kind = mode[:1], mode[1:]
    if action not in ("r", "w", "a", "x") or kind not in ("", "b", "t"):
        raise ValueError(f"{mode!r} is not a mode")
    if kind == "t":
        encoding = io.text_encoding(encoding)
        # Bad arguments must be found before a file is emptied.
        io.TextIOWrapper(io.BytesIO(), encoding, errors, newline)
    elif (encoding, errors, newline) != (None, None, None):
        raise ValueError("encoding, errors and newline are only for text mode")
    context = Decompressor(**options) if action == "r" else Compressor(**options)

    with contextlib.ExitStack() as opened:
        if is_path(file):
            opener = None if action == "r" else _open_output
            file = opened.enter_context(builtins.open(file, action + "b", 0, opener=opener))
        require(file, "read" if action == "r" else "write")
        start = _length_before_append(file) if action == "a" else 0
        owned = opened.pop_all()

    binary: Any
    if isinstance(context, Decompressor):
        binary = open_reader(file, owned, context._host)
    else:
        binary = Writer(context._host, file, owned, start)
        if action == "a":
            binary.share_file()
    if kind != "t":
        return binary  # type: ignore[no-any-return]
    text = io.TextIOWrapper(binary, encoding, errors, newline)
    if isinstance(binary, Writer):
        binary.text = weakref.ref(text)
    return text


def _open_output(path: Path, flags: int) -> int:
    """Opening `/dev/stdout` by its name would empty a file that the shell is appending to."""
    descriptor = _native.reopen(os.fsdecode(path))
    return os.open(path, flags, 0o666) if descriptor is None else descriptor


def _length_before_append(file: Any) -> int:
    """The decompressed length of what `file` holds. Raises unless more frames can follow that."""
    with contextlib.ExitStack() as opened:
        if is_seekable(file):
            opened.callback(file.seek, 0, os.SEEK_END)
        if _is_at_its_name(file):
            # A file that is open for appending cannot be read.
            file.flush()
            readable = opened.enter_context(builtins.open(file.name, "rb"))
        elif is_seekable(file) and file.readable():
            readable = file
        else:
            return 0  # What a pipe or a remote file holds cannot be seen from here.
        read_at, length = random_access(readable, 0)
        try:
            options = Decompressor(backend="cpu")._host
            return length and _native.SeekReader(options, read_at, length).decompressed_len()
        except DataError as error:
            name = getattr(file, "name", "the file")
            raise DataError(f"cannot append to {name}: {error}") from None


def _is_at_its_name(file: Any) -> bool:
    try:
        is_same = os.path.samestat(os.fstat(file.fileno()), os.stat(file.name))
        return is_same and is_path(file.name) and os.path.isfile(file.name)
    except (AttributeError, OSError, TypeError):
        return False
