"""The compressed column."""

import functools
import operator
import os
import pathlib
import pickle
from collections.abc import Iterable, Iterator
from typing import IO, Any, Self, SupportsIndex, cast, overload

from . import _native
from ._arrow import encode_arrow, is_arrow
from ._queries import Queries, Row, Value
from ._storage import is_path, plain_file, random_access, require
from ._types import Arrow, Buffer, Level, Path


class Strings(Queries):
    """A compressed column of strings, any of which is read without the others. It never changes.

    It is a sequence of `str` or `bytes`, with None for null, and an Arrow array and stream: pass it
    to `pyarrow.array` or `polars.Series` to decode it.

    Args:
        rows: Text, bytes or None. They come back as `bytes` unless all are `str` or None.
        level: How hard to look for a small encoding: "fast", "default" or "best".
        threads: For encoding and for later calls; 0 for all cores.
    """

    # The saved form, if `_rows` reads it in place.
    _saved: Buffer | None
    # The metadata of the Arrow extension type that rows come back as. It is never changed in place.
    _extension: dict[str, str] = {}  # noqa: RUF012

    def __init__(
        self, rows: Iterable[Value | None] = (), *, level: Level = "default", threads: int = 0
    ) -> None:
        if isinstance(rows, str | bytes):
            raise TypeError("Strings takes a collection of rows, not one")
        if is_arrow(rows):
            vars(self).update(
                vars(self.from_arrow(cast(Arrow, rows), level=level, threads=threads))
            )
            return
        encoded, is_text = _native.Strings.from_rows(rows, level, threads)
        self._type = "Utf8" if is_text else "Binary"
        self._load(encoded.to_bytes(), threads)

    @classmethod
    def from_arrow(cls, column: Arrow, *, level: Level = "default", threads: int = 0) -> Self:
        """Encodes an Arrow array or stream of strings, or a table of one such column.

        The rows come back in the same type, or for a dictionary or runs in that of its values.
        """
        rows, (arrow_type, extension) = encode_arrow(column, level, threads)
        strings = cls._of(rows, arrow_type)
        strings._extension = extension
        limit = column._rows.limit() if isinstance(column, Strings) else None
        strings._load(rows.to_bytes(), threads, limit)
        return strings

    @classmethod
    def from_bytes(
        cls, saved: Buffer, *, binary: bool = False, threads: int = 0, limit: int | None = None
    ) -> Self:
        """As `open`, for the saved form in memory. A read-only buffer is used in place."""
        strings = cls.__new__(cls)
        strings._type = "Binary" if binary else "Utf8"
        # A page is checked only on its first use, so memory that the caller can write is copied.
        view = memoryview(saved)
        strings._load(view if view.readonly and view.c_contiguous else bytes(view), threads, limit)
        return strings

    @classmethod
    def open(
        cls,
        file: Path | IO[bytes],
        *,
        binary: bool = False,
        threads: int = 0,
        limit: int | None = None,
    ) -> Self:
        """Opens a saved column. It reads only the index now, and later what each call needs.

        Args:
            file: A path, or a seekable binary file that must stay open. It must not change.
            binary: Whether rows are bytes, which the saved form does not say.
            limit: The most bytes that a result may have. Set it for files from others. Every
                column that is made from this one keeps it, and so does a pickle.
        """
        if is_path(file):
            rows = _native.Strings.open(os.fsdecode(file))
        else:
            source = require(file, "seek")
            start = source.tell()
            if plain := plain_file(source):
                rows = _native.Strings.open_descriptor(os.dup(plain.fileno()), start)
            else:
                rows = _native.Strings.open_with(*random_access(source, start))
        return cls._of(rows.with_settings(threads, limit), "Binary" if binary else "Utf8")

    @classmethod
    def concat(cls, columns: Iterable["Strings"]) -> Self:
        """Joins columns, and shares their memory."""
        columns = list(columns)
        if not all(isinstance(column, Strings) for column in columns):
            raise TypeError("only Strings can be joined")
        types = {column._type for column in columns}
        if len(types) != 1:
            types = {"Utf8" if all(column._is_text for column in columns) else "Binary"}
        joined = cls._of(_native.Strings.concat([column._rows for column in columns]), types.pop())
        if columns and all(column._extension == columns[0]._extension for column in columns):
            joined._extension = columns[0]._extension
        return joined

    def save(self, file: Path | IO[bytes]) -> None:
        """Writes the saved form. A path is treated as `gfsst -f -o` treats it, and synced to disk.

        So a file at the path is replaced only once the new one is whole, and `/dev/stdout` is
        written where the shell would write.
        """
        if not is_path(file):
            self._rows.write_to(require(file, "write"))
        elif pathlib.Path(os.fsdecode(file)).is_fifo():
            # A pipe can wait for ever for its reader, and only Python's calls end on Ctrl-C.
            with open(file, "wb", buffering=0) as pipe:
                self._rows.write_to(pipe)
        else:
            self._rows.save(os.fsdecode(file))

    def to_bytes(self) -> bytes:
        """The saved form."""
        return self._rows.to_bytes() if self._saved is None else bytes(self._saved)

    def check(self) -> None:
        """Reads everything, and raises `DataError` if any of it is damaged."""
        self._rows.check()

    @property
    def null_count(self) -> int:
        """How many rows are null."""
        return self._rows.null_count()

    @property
    def decoded_len(self) -> int:
        """The bytes in all rows."""
        return self._rows.decoded_len()

    @property
    def compressed_len(self) -> int:
        """The bytes in the saved form, and about those in memory."""
        return self._rows.compressed_len()

    def take(self, indices: Arrow | Iterable[SupportsIndex | None]) -> Self:
        """The column of the rows at `indices`, which count from 0. A null gives a null."""
        return self._with_rows(self._rows.take(indices))

    def filter(self, mask: Arrow | Iterable[bool | None]) -> Self:
        """The column of the rows for which `mask` is true."""
        return self._with_rows(self._rows.filter(mask))

    def merge_parts(self, *, level: Level = "default", threads: int = 0) -> Self:
        """The same rows, with small neighbouring parts encoded again as large ones.

        Call it after a `concat` of many short columns, to make the result smaller and quicker.
        """
        return self._with_rows(self._rows.merge_parts(level, threads))

    def to_pylist(self) -> list[Row]:
        """All rows."""
        self._rows.check_list_fits()
        return list(self)

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Row | Self:
        rows = range(len(self))
        if isinstance(index, slice):
            rows = rows[index]
            if rows.step != 1:
                return self.take(rows)
            return self._with_rows(self._rows.slice(rows.start, rows.start + len(rows)))
        if not -len(rows) <= operator.index(index) < len(rows):
            raise IndexError(f"row {index} is out of range for a column of {len(rows)} rows")
        return self._to_row(self._rows.get(rows[index]))

    def __iter__(self) -> Iterator[Row]:
        batches = _native.Batches(self._rows)
        while rows := batches.next_rows():
            yield from map(self._to_row, rows)

    def __repr__(self) -> str:
        encodings = ", ".join(dict.fromkeys(self._rows.encodings())) or "empty"
        return f"<gfsst.Strings of {len(self)} rows in {self.compressed_len} bytes: {encodings}>"

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._rows.export((self._type, self._extension), requested_schema)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.export_stream((self._type, self._extension), requested_schema)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        saved = self.to_bytes() if self._saved is None else self._saved
        payload = pickle.PickleBuffer(saved) if operator.index(protocol) >= 5 else bytes(saved)
        load: Any = type(self).from_bytes
        if (limit := self._rows.limit()) is not None:
            load = functools.partial(load, limit=limit)
        return load, (payload,), {"_type": self._type, "_extension": self._extension}

    @classmethod
    def _of(cls, rows: _native.Strings, arrow_type: str) -> Self:
        strings = cls.__new__(cls)
        strings._rows, strings._type, strings._saved = rows, arrow_type, None
        return strings

    def _with_rows(self, rows: _native.Strings) -> Self:
        strings = self._of(rows, self._type)
        if self._extension:
            strings._extension = self._extension
        return strings

    def _rows_in(self, length: int) -> int:
        """About how many rows, with their offsets, decode to `length` bytes. It is at least one."""
        return length * len(self) // (self.decoded_len + 8 * len(self) + 1) + 1

    def _load(self, saved: Buffer, threads: int, limit: int | None = None) -> None:
        """Even a new column is kept in its saved form, which pickle can then lend out."""
        self._rows = _native.Strings.from_bytes(saved).with_settings(threads, limit)
        self._saved = saved
