"""The lines in one task's share of a file, as Arrow arrays of bytes or of text."""

import codecs
import io
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from .. import _native
from .._strings import Strings

BLOCK_LEN = 16 << 20


def checked_encoding(encoding: str) -> str:
    """The usual name of `encoding`, which must let a text be cut into lines undecoded."""
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    if "\r\n".encode(name) != b"\r\n":
        raise ValueError(f"in {encoding} a newline is not the byte 10; convert the text to UTF-8")
    return name


def lines_in(
    file: io.BufferedReader, start: int, end: int, encoding: str | None
) -> Iterator[pa.Array]:
    """The lines that start from byte `start` up to `end`, however far the last one goes.

    With no `encoding` they are the bytes between newlines, whatever those are.
    """
    position = file.seek(max(start - 1, 0))
    is_mid_line = start > 0
    while is_mid_line and position < end:
        skipped = file.readline(min(end - position, BLOCK_LEN))
        position += len(skipped)
        is_mid_line = not skipped.endswith(b"\n")

    while position < end:
        text = bytearray(min(end - position, BLOCK_LEN))
        file.readinto(text)
        if not text.endswith(b"\n"):
            text += file.readline()
        is_first = position == 0
        position += len(text)
        if encoding is None:
            yield pa.array(_native.split_lines(text))
            continue

        if is_first:
            newline = text.find(b"\n")
            del text[: _native.text_start(text if newline < 0 else text[:newline], newline < 0)]
        lines = pa.array(_native.split_lines(text))
        if b"\r" in text:
            lines = _without_returns(lines)
        # A cast from binary checks row by row, which takes longer than decompressing them.
        is_valid = encoding == "utf-8" and text.isascii()
        yield lines.view(pa.string()) if is_valid else _decoded(lines, encoding)


def rows_in(column: Strings, start: int, end: int, encoding: str | None) -> Iterator[pa.Array]:
    """As `lines_in`, for a file that was saved as a column. The range counts rows."""
    step = column._rows_in(BLOCK_LEN)
    for first in range(start, end, step):
        rows = pa.array(column[first : min(first + step, end)]).cast(pa.binary())
        if encoding is None:
            yield rows
            continue

        if first == 0:
            line = rows[0].as_py() or b""
            if mark_len := _native.text_start(line, len(column) == 1):
                rows = pa.concat_arrays([pa.array([line[mark_len:]]), rows[1:]])
        yield _decoded(_without_returns(rows), encoding)


def _without_returns(lines: pa.Array) -> pa.Array:
    """Drops the carriage return of each Windows line end."""
    has_return = pc.ends_with(lines, "\r")
    if not pc.any(has_return).as_py():
        return lines
    return pc.if_else(has_return, pc.binary_slice(lines, 0, -1), lines)


def _decoded(lines: pa.Array, encoding: str) -> pa.Array:
    try:
        if encoding == "utf-8":
            return lines.cast(pa.string())
        rows = [row if row is None else row.decode(encoding) for row in lines.to_pylist()]
        return pa.array(rows, pa.string())
    except (pa.ArrowInvalid, UnicodeDecodeError):
        remedy = 'name its encoding, as in encoding="cp1252", or pass binary=True'
        raise ValueError(f"the text is not {encoding.upper()}; {remedy}") from None
