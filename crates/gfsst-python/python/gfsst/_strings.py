"""The compressed column."""

import functools
import itertools
import operator
import pickle
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, Self, SupportsIndex, TypeAlias, overload

from . import _native
from ._arrow import is_arrow, refuse_objects
from ._queries import Queries, Row, Value, to_buffer
from ._sources import File, Openable, Origin, find_files, open_files, page_cache, source_of
from ._storage import unchanging
from ._types import Arrow, Buffer, Level, Path
from ._writers import output

Indices: TypeAlias = Arrow | Iterable[SupportsIndex | None]

_REVERSED_ROWS = 2048


class Strings(Queries):
    """A compressed column of strings, any of which is read without the others. It never changes.

    It is a sequence of `str` or `bytes`, with None for null, that also takes indices or a mask in
    brackets. It is an Arrow array and stream: pass it to `pyarrow.array` to decode it.

    Args:
        rows: Text, bytes or None. They come back as `bytes` unless all are `str` or None.
        level: How hard to look for a small encoding: "fast", "default" or "best".
        threads: For encoding and for later calls; 0 for all cores.
        quick_rows: Whether to keep to the encodings whose rows are the quickest to read one by one,
            at some cost in size.
    """

    # The saved form, if `_rows` reads it in place.
    _saved: Buffer | None = None
    # The files that it reads, if it is what they hold or a slice of that.
    _origin: Origin | None = None

    def __init__(
        self,
        rows: Iterable[Value | None] | Arrow = (),
        *,
        level: Level = "default",
        threads: int = 0,
        quick_rows: bool = False,
    ) -> None:
        if isinstance(rows, str | bytes):
            raise TypeError("Strings takes a collection of rows, not one")
        encode = _native.Strings.from_arrow if is_arrow(rows) else _native.Strings.from_rows
        encoded = encode(refuse_objects(rows), (level, threads, quick_rows))
        limit = rows._rows.limit() if isinstance(rows, Strings) else None
        self._load(encoded.to_bytes(), encoded.row_type(), threads, limit)

    @classmethod
    def from_arrow(
        cls, column: Arrow, *, level: Level = "default", threads: int = 0, quick_rows: bool = False
    ) -> Self:
        """Encodes an Arrow array or stream of strings, or a table of one such column.

        The rows come back in the same type, or for a dictionary or runs in that of its values.
        """
        if not is_arrow(column):
            raise TypeError(f"expected Arrow strings, not {type(column).__name__}")
        strings = cls.__new__(cls)
        Strings.__init__(strings, column, level=level, threads=threads, quick_rows=quick_rows)
        return strings

    @classmethod
    def from_bytes(
        cls, saved: Buffer, *, binary: bool = False, threads: int = 0, limit: int | None = None
    ) -> Self:
        """As `open`, for the saved form in memory. A read-only buffer is used in place."""
        strings = cls.__new__(cls)
        strings._load(unchanging(saved), _plain_type(binary), threads, limit)
        return strings

    @classmethod
    def open(
        cls,
        file: Openable,
        *,
        binary: bool = False,
        threads: int = 0,
        limit: int | None = None,
        cache: int | None = None,
        filesystem: Any = None,
        storage_options: dict[str, Any] | None = None,
    ) -> Self:
        """Opens a saved column. It reads only the index now, and later what each call needs.

        What is opened by name pickles as that name. Loading the pickle raises `DataError` if a file
        has changed.

        Args:
            file: A path or an fsspec URL of a file or a folder, or a list of those. Or a seekable
                binary file, which must stay open. No file may change.
            binary: Whether rows are bytes, which the saved form does not say.
            limit: The most bytes that a result may have. Set it for files from others. Every
                column that is made from this one keeps it, and so does a pickle.
            cache: The most bytes to keep of what reads of single rows and batches have fetched. By
                default, all files of the process share 512 MiB.
            filesystem: That of fsspec, in place of a URL's.
            storage_options: For the file system that a URL names.
        """
        settings = {"binary": binary, "threads": threads, "limit": limit, "cache": cache}
        return cls._open(find_files(file, filesystem, storage_options), file, **settings)

    @classmethod
    def _open(cls, files: Sequence[File] | None, file: object = None, **settings: Any) -> Self:
        """Opens `files`, or if there are none a file object."""
        open_source = functools.partial(_native.Strings.open, cache=page_cache(settings["cache"]))
        if files is None:
            columns = [open_source(source_of(file))]
        else:
            columns, files = open_files(files, open_source)
        rows = columns[0] if len(columns) == 1 else _native.Strings.concat(columns)
        rows = rows.with_settings(settings["threads"], settings["limit"])
        strings = cls._wrap(rows.with_type(*_plain_type(settings["binary"])))
        if files is not None:
            strings._origin = Origin(tuple(files), functools.partial(cls._open, files, **settings))
        return strings

    @classmethod
    def concat(cls, columns: Iterable["Strings"]) -> Self:
        """Joins columns, and shares their memory."""
        columns = list(columns)
        if not all(isinstance(column, Strings) for column in columns):
            raise TypeError("only Strings can be joined")
        types = [column._rows.row_type() for column in columns]
        name, extension = _plain_type(not all(column._is_text for column in columns))
        if len({name for name, _ in types}) == 1:
            name = types[0][0]
        if types and all(other == types[0][1] for _, other in types):
            extension = types[0][1]
        rows = _native.Strings.concat([column._rows for column in columns])
        joined = cls._wrap(rows.with_type(name, extension))
        origins = [column._origin for column in columns if column._origin]
        if 0 < len(origins) == len(columns):
            files = {id(origin.files): origin.files for origin in origins}.values()
            recipes = [column._recipe() for column in columns]
            joined._origin = Origin(
                tuple(itertools.chain(*files)), functools.partial(_join, cls, recipes)
            )
        return joined

    def save(
        self,
        file: Path | IO[bytes],
        *,
        filesystem: Any = None,
        storage_options: dict[str, Any] | None = None,
    ) -> None:
        """Writes the saved form. A path is treated as `gfsst -f -o` treats it, and synced to disk.

        So a file at the path is replaced only once the new one is whole, and `/dev/stdout` is
        written where the shell would write. A URL is also written under a hidden name first.
        """
        with output(file, filesystem, storage_options) as sink:
            self._rows.write_to(sink)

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

    def take(self, indices: Indices) -> Self:
        """The column of the rows at `indices`, which count from 0. A null gives a null."""
        return self._wrap(self._rows.take(indices))

    def gather(self, indices: Indices) -> list[Row]:
        """The rows at `indices` as a list. That is far faster than `[i]` for each."""
        return self._rows.gather(indices)

    # PyTorch's `DataLoader` asks for each batch by this name.
    __getitems__ = gather

    def filter(self, mask: Arrow | Iterable[bool | None]) -> Self:
        """The column of the rows for which `mask` is true."""
        return self._wrap(self._rows.filter(mask))

    def merge_parts(
        self, *, level: Level = "default", threads: int = 0, quick_rows: bool = False
    ) -> Self:
        """The same rows, with small neighbouring parts encoded again as large ones.

        Call it after a `concat` of many short columns, to make the result smaller and quicker.
        """
        return self._wrap(self._rows.merge_parts((level, threads, quick_rows)))

    def to_pylist(self) -> list[Row]:
        """All rows."""
        return self._rows.to_list()

    def count(self, value: object) -> int:
        """How many rows equal `value`."""
        mask = self._equal_to(value)
        return 0 if mask is None else mask.sum()

    def index(self, value: object, start: int = 0, stop: int | None = None) -> int:
        """The first row that equals `value`. Raises `ValueError` if there is none."""
        mask = self[start:stop]._equal_to(value)
        if mask is None or (row := mask.first_true()) is None:
            raise ValueError(f"{value!r} is not in the column")
        return range(len(self))[start:stop][row]

    def __contains__(self, value: object) -> bool:
        return self.count(value) > 0

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, key: slice | Arrow | Iterable[Any]) -> Self: ...
    @overload
    def __getitem__(self, key: SupportsIndex) -> Row: ...
    def __getitem__(self, key: object) -> Row | Self:
        found = self._rows.select(key)
        if type(found) is not _native.Strings:
            return found
        # This is `_wrap`, whose call would take a third of a slice's time.
        strings = object.__new__(type(self))
        strings._rows = found
        if self._origin is not None and found.range() is not None:
            strings._origin = self._origin
        return strings

    def __iter__(self) -> Iterator[Row]:
        if (rows := self._rows.list_if_few()) is not None:
            return iter(rows)
        return itertools.chain.from_iterable(_native.Batches(self._rows))

    def __reversed__(self) -> Iterator[Row]:
        for end in range(len(self), 0, -_REVERSED_ROWS):
            yield from reversed(list(self[max(end - _REVERSED_ROWS, 0) : end]))

    def __repr__(self) -> str:
        encodings = ", ".join(dict.fromkeys(self._rows.encodings())) or "empty"
        return f"<gfsst.Strings of {len(self)} rows in {self.compressed_len} bytes: {encodings}>"

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._rows.export(requested_schema)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.export_stream(requested_schema)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        if self._origin is not None and self._origin.is_current():
            return _reopen, self._recipe()
        saved = self.to_bytes() if self._saved is None else self._saved
        payload = pickle.PickleBuffer(saved) if operator.index(protocol) >= 5 else bytes(saved)
        load: Any = type(self).from_bytes
        if (limit := self._rows.limit()) is not None:
            load = functools.partial(load, limit=limit)
        name, extension = self._rows.row_type()
        return load, (payload,), {"_type": name, "_extension": extension}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._rows = self._rows.with_type(state["_type"], state.get("_extension", {}))

    def _recipe(self) -> tuple[Any, ...]:
        """The arguments for `_reopen`."""
        assert self._origin is not None
        return self._origin.reopen, self._rows.range()

    @classmethod
    def _of(cls, rows: _native.Strings, arrow_type: str) -> Self:
        return cls._wrap(rows.with_type(arrow_type, {}))

    def _equal_to(self, value: object) -> _native.Array | None:
        """Which rows equal `value` by Python's `==`, or None if it is nothing that a row can be."""
        if value is None:
            return self._rows.matches("is_null", [])
        if not isinstance(value, str if self._is_text else bytes | bytearray | memoryview):
            return None
        try:
            return self._rows.matches("equal", [to_buffer(value)])
        except UnicodeEncodeError:
            return None

    def _rows_in(self, length: int) -> int:
        """About how many rows, with their offsets, decode to `length` bytes. It is at least one."""
        return length * len(self) // (self.decoded_len + 8 * len(self) + 1) + 1

    def _load(
        self, saved: Buffer, row_type: tuple[str, dict[str, str]], threads: int, limit: int | None
    ) -> None:
        """Even a new column is kept in its saved form, which pickle can then lend out."""
        rows = _native.Strings.from_bytes(saved).with_settings(threads, limit)
        self._rows = rows.with_type(*row_type)
        self._saved = saved


Sequence.register(Strings)


def _plain_type(is_binary: bool) -> tuple[str, dict[str, str]]:
    return "Binary" if is_binary else "Utf8", {}


def _reopen(reopen: Any, rows: tuple[int, int] | None) -> Any:
    strings = reopen()
    return strings if rows is None else strings[slice(*rows)]


def _join(kind: type[Strings], recipes: list[tuple[Any, ...]]) -> Strings:
    # Slices of one column open its files once.
    opened = {reopen: functools.cache(reopen) for reopen, _ in recipes}
    return kind.concat(_reopen(opened[reopen], rows) for reopen, rows in recipes)
