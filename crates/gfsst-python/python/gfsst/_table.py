"""The table, whose string columns are compressed."""

import functools
import io
import operator
import pickle
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, Self, SupportsIndex, overload

from . import _native
from ._arrow import refuse_objects
from ._filter import Filter, join
from ._native import Scan
from ._sources import File, Openable, Origin, find_files, open_files, page_cache, source_of
from ._storage import unchanging
from ._strings import Indices, Strings
from ._types import Arrow, Buffer, Level, Path
from ._writers import TableWriter, output

_BATCH_ROWS = 1 << 16
_ITERATED_ROWS = 2048
_MOST_COLUMNS_AT_ONCE = 8


class Table:
    """Rows of any Arrow schema, in memory or in files. It never changes.

    Its string and binary columns are `Strings`, so a scan tests them while they are compressed. It
    is an Arrow stream, and a data set for a loader: `table[i]` is a dict. Make one with
    `from_arrow` or `open`.
    """

    _table: _native.Table
    # The files that it reads, unless its rows have been copied out of them.
    _origin: Origin | None = None

    def __init__(self) -> None:
        raise TypeError("use Table.from_arrow or Table.open")

    @classmethod
    def from_arrow(
        cls,
        table: Arrow,
        *,
        level: Level = "default",
        threads: int = 0,
        quick_rows: bool | None = None,
    ) -> Self:
        """Encodes a table or a stream of pyarrow, Polars, pandas, DuckDB or any Arrow library.

        The options are those of `Strings`, but a table keeps to quick rows unless its level is
        "best" or `quick_rows` is False. `TableWriter` takes more than fits in memory.
        """
        settings = level, threads, quick_rows
        return cls._wrap(_native.Table.from_arrow(refuse_objects(table), settings))

    @classmethod
    def from_bytes(cls, saved: Buffer, *, threads: int = 0, limit: int | None = None) -> Self:
        """As `open`, for the saved form in memory. A read-only buffer is used in place."""
        return cls._wrap(_native.Table.from_bytes(unchanging(saved), threads, limit))

    @classmethod
    def open(
        cls,
        file: Openable,
        *,
        threads: int = 0,
        limit: int | None = None,
        cache: int | None = None,
        filesystem: Any = None,
        storage_options: dict[str, Any] | None = None,
    ) -> Self:
        """Opens a saved table, or several with the same columns. It reads only their indexes now.

        The arguments are those of `Strings.open`, and it pickles in the same way.
        """
        files = find_files(file, filesystem, storage_options)
        return cls._open(files, file, threads=threads, limit=limit, cache=cache)

    @classmethod
    def _open(cls, files: Sequence[File] | None, file: object = None, **settings: Any) -> Self:
        """Opens `files`, or if there are none a file object."""
        origin = None
        if files is None:
            tables = [_native.Table.open(source_of(file))]
        else:
            tables, files = open_files(files, _native.Table.open)
            origin = Origin(files, functools.partial(cls._open, files, **settings))
        # A job that made no rows may not have known their columns.
        tables = [table for table in tables if len(table) > 0] or tables[:1]
        cache = page_cache(settings["cache"])
        joined = _native.Table.join(tables, settings["threads"], settings["limit"], cache)
        return cls._wrap(joined, origin)

    def save(
        self,
        file: Path | IO[bytes],
        *,
        filesystem: Any = None,
        storage_options: dict[str, Any] | None = None,
    ) -> None:
        """Writes the table as one file, by the rules of `Strings.save`."""
        if self._table.is_whole():
            with output(file, filesystem, storage_options) as sink:
                self._table.write_to(sink)
        else:
            with TableWriter(
                file, filesystem=filesystem, storage_options=storage_options
            ) as writer:
                writer.write(self)

    def to_bytes(self) -> bytes:
        """The saved form."""
        self.save(saved := io.BytesIO())
        return saved.getvalue()

    def check(self) -> None:
        """Reads all of its files, and raises `DataError` if any of that is damaged."""
        self._table.check()

    @property
    def schema(self) -> Any:
        """The schema, as pyarrow's."""
        import pyarrow

        return pyarrow.schema(self)

    @property
    def column_names(self) -> list[str]:
        """The names of the columns."""
        return self._table.column_names()

    @property
    def compressed_len(self) -> int:
        """The bytes of its files or its memory. A slice or a selection shares all of them."""
        return self._table.compressed_len()

    def column(self, name: str) -> Any:
        """A string or binary column as `Strings`, with no copy. Any other comes as pyarrow's."""
        if self._table.kind(name) not in ("text", "binary"):
            import pyarrow

            return pyarrow.table(self.scan([name])).column(0)
        strings = Strings._wrap(self._table.column(name))
        if self._origin is not None:
            reopen = functools.partial(_reopen_column, self._recipe(), name)
            strings._origin = Origin(self._origin.files, reopen)
        return strings

    def select(self, columns: Iterable[str]) -> Self:
        """The table of only these columns. Nothing is read or copied."""
        names = [columns] if isinstance(columns, str) else list(columns)
        return self._wrap(self._table.project(names), self._origin)

    def scan(
        self,
        columns: Iterable[str] | None = None,
        filter: Filter | None = None,
        *,
        limit: int | None = None,
        batch_rows: int = _BATCH_ROWS,
    ) -> Scan:
        """An Arrow stream of the rows that pass `filter`. No other rows are decoded.

        Args:
            columns: Those to give, by default all. The filter may test others.
            filter: From `gfsst.col`.
            limit: The most rows to give.
            batch_rows: The most rows in a batch.
        """
        return self._scan(columns, filter, limit=limit, batch_rows=batch_rows)

    def to_polars(self) -> Any:
        """A Polars `LazyFrame`. Its queries read only the columns and the rows that they need."""
        from ._polars import to_lazy_frame

        return to_lazy_frame(self)

    def gather(self, indices: Indices) -> list[dict[str, Any]]:
        """The rows at `indices`, each as a dict. That is far faster than `[i]` for each."""
        names = self.column_names
        if not isinstance(indices, list):
            indices = _native.to_indices(indices)
        if len(names) > 1 and self._origin is not None and self._origin.is_remote:
            # Each column has rounds of requests of its own, which can wait side by side.
            with ThreadPoolExecutor(_MOST_COLUMNS_AT_ONCE) as pool:
                each = pool.map(
                    lambda name: self._table.project([name]).gather_columns(indices), names
                )
                columns = [column for [column] in each]
        else:
            columns = self._table.gather_columns(indices)
        return _to_dicts(names, columns, len(indices))

    # PyTorch's `DataLoader` asks for each batch by this name.
    __getitems__ = gather

    def __len__(self) -> int:
        return len(self._table)

    @overload
    def __getitem__(self, key: str) -> Any: ...
    @overload
    def __getitem__(self, key: slice | Arrow | Iterable[Any]) -> Self: ...
    @overload
    def __getitem__(self, key: SupportsIndex) -> dict[str, Any]: ...
    def __getitem__(self, key: object) -> Any:
        if isinstance(key, str):
            return self.column(key)
        if isinstance(key, list) and key and isinstance(key[0], str):
            return self.select(key)
        found = self._table.select(key)
        if isinstance(found, int):
            return self.gather([found])[0]
        is_view = isinstance(key, slice) and key.step in (None, 1)
        return self._wrap(found, self._origin if is_view else None)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for batch in self.scan(batch_rows=_ITERATED_ROWS):
            yield from _to_dicts(self.column_names, batch._columns(), len(batch))

    def __repr__(self) -> str:
        return f"<gfsst.Table of {len(self)} rows: {', '.join(self.column_names)}>"

    def __arrow_c_schema__(self) -> object:
        return self._table.export_schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scan().__arrow_c_stream__(requested_schema)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        if self._origin is not None and self._origin.is_current():
            return _reopen, self._recipe()
        saved = self.to_bytes()
        payload = pickle.PickleBuffer(saved) if operator.index(protocol) >= 5 else saved
        return functools.partial(type(self).from_bytes, limit=self._table.limit()), (payload,)

    def _recipe(self) -> tuple[Any, ...]:
        """The arguments for `_reopen`."""
        assert self._origin is not None
        return self._origin.reopen, *self._table.view()

    def _bind(self, filter: Filter) -> _native.Filter:
        """Raises unless the filter suits the table."""
        bound = join("all", [filter])._bind(self._table)
        self._table.check_filter(bound)
        return bound

    def _scan(
        self,
        columns: Iterable[str] | None = None,
        filter: Filter | None = None,
        *,
        limit: int | None = None,
        batch_rows: int = _BATCH_ROWS,
        has_views: bool = False,
    ) -> Scan:
        table = self if columns is None else self.select(columns)
        bound = None if filter is None else self._bind(filter)
        return table._table.scan(bound, limit, batch_rows, has_views)

    @classmethod
    def _wrap(cls, native: _native.Table, origin: Origin | None = None) -> Self:
        table = cls.__new__(cls)
        table._table, table._origin = native, origin
        return table


def _to_dicts(names: list[str], columns: list[Any], count: int) -> list[dict[str, Any]]:
    lists = [column if type(column) is list else _by_pyarrow(column) for column in columns]
    return _native.to_dicts(names, lists, count)


def _by_pyarrow(batch: _native.Batch) -> Any:
    import pyarrow

    return pyarrow.record_batch(batch).column(0).to_pylist()


def _reopen(reopen: Any, columns: list[str] | None, rows: tuple[int, int]) -> Any:
    table = reopen()[slice(*rows)]
    return table if columns is None else table.select(columns)


def _reopen_column(recipe: tuple[Any, ...], name: str) -> Any:
    return _reopen(*recipe).column(name)
