"""Reads tables. Each task gets whole groups of rows, and the files' indexes give their counts."""

import functools
import itertools
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import pyarrow as pa
import ray.data
from pyarrow import fs
from ray.data.block import BlockAccessor, BlockMetadata

from .._filter import Filter, join
from .._types import Path
from ._expressions import columns_of, split
from ._inputs import check_read_args, list_inputs
from ._resources import task_options
from ._table_files import common_schema, conform, open_table, without_views

# The decoded bytes that a task reads by default.
_TASK_LEN = 128 << 20
_BATCH_ROWS = 1 << 18
_MOST_OPENED_AT_ONCE = 32


class _File(NamedTuple):
    """What the index of a file says."""

    path: str
    size: int
    schema: pa.Schema
    group_ends: list[int]
    # About the bytes of a row of each column in Arrow.
    row_lens: dict[str, float]


class _Piece(NamedTuple):
    path: str
    size: int
    rows: slice


class _Query(NamedTuple):
    """What each task gives of its rows."""

    # That of all files together, and the columns of it that are wanted.
    schema: pa.Schema
    columns: list[str]
    filter: Filter | None
    predicate: Any
    limit: int | None


class GfsstTableDatasource(ray.data.Datasource):  # type: ignore[misc]
    """The source of `read_table`, for `ray.data.read_datasource`."""

    def __init__(
        self,
        paths: Path | Iterable[Path],
        *,
        columns: Iterable[str] | None = None,
        filter: Filter | None = None,
        filesystem: Any = None,
        ignore_missing_paths: bool = False,
    ) -> None:
        super().__init__()
        self._filesystem, files, self._is_local = list_inputs(
            paths, filesystem, ignore_missing_paths
        )
        self._filter = filter
        with ThreadPoolExecutor(_MOST_OPENED_AT_ONCE) as pool:
            self._files = list(pool.map(self._describe, *zip(*files, strict=True)))
        self._schema = common_schema([without_views(file.schema) for file in self._files])
        self._projection_map = None if columns is None else {name: name for name in columns}
        if unknown := [name for name in self._columns if name not in self._schema.names]:
            raise KeyError(f"there is no column {unknown[0]!r} in {self._schema.names}")

    @property
    def supports_distributed_reads(self) -> bool:
        return not self._is_local

    def supports_projection_pushdown(self) -> bool:
        return True

    def supports_predicate_pushdown(self) -> bool:
        return True

    def apply_projection(self, projection_map: dict[str, str] | None) -> Any:
        projected = super().apply_projection(projection_map)
        if projection_map is not None:
            # Ray drops its own selection of columns, so their order and any unknown name are ours.
            if unknown := [name for name in projection_map if name not in self._columns]:
                raise KeyError(f"there is no column {unknown[0]!r} in {self._columns}")
            projected._projection_map = {name: name for name in projection_map}
        return projected

    def estimate_inmemory_data_size(self) -> int:
        return sum(length for _, length in self._groups())

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: Any = None
    ) -> list[ray.data.ReadTask]:
        query = _Query(
            self._schema, self._columns, self._filter, self._predicate_expr, per_task_row_limit
        )
        schema = pa.schema(map(self._schema.field, self._columns), self._schema.metadata)
        is_filtered = self._filter is not None or self._predicate_expr is not None
        groups = list(self._groups())
        count = min(max(parallelism, 1), len(groups))
        tasks = []
        for task in range(count):
            own = groups[task * len(groups) // count : (task + 1) * len(groups) // count]
            pieces = _joined(piece for piece, _ in own)
            rows = sum(piece.rows.stop - piece.rows.start for piece in pieces)
            metadata = BlockMetadata(
                num_rows=None if is_filtered else rows,
                size_bytes=sum(length for _, length in own),
                input_files=[piece.path for piece in pieces],
                exec_stats=None,
            )
            read = functools.partial(_read, self._filesystem, pieces, query)
            tasks.append(ray.data.ReadTask(read, metadata, schema, per_task_row_limit))
        return tasks

    @property
    def _columns(self) -> list[str]:
        return list(self._schema.names if self._projection_map is None else self._projection_map)

    def _describe(self, path: str, size: int) -> _File:
        with open_table(self._filesystem, path, size, threads=1) as table:
            if self._filter is not None:
                table._bind(self._filter)
            row_lens = (length / max(len(table), 1) for length in table._table.decoded_lens())
            by_name = dict(zip(table.column_names, row_lens, strict=True))
            return _File(path, size, table.schema, table._table.group_ends() or [0], by_name)

    def _groups(self) -> Iterator[tuple[_Piece, int]]:
        """Each group, and about the bytes of its wanted columns. A file with no rows has one."""
        for file in self._files:
            row_len = sum(file.row_lens.get(name, 0) for name in self._columns)
            for start, end in itertools.pairwise([0, *file.group_ends]):
                yield _Piece(file.path, file.size, slice(start, end)), int((end - start) * row_len)

    def _task_count(self) -> int:
        """Enough to keep the cluster busy. Ray's own default would cut a table into 200 blocks."""
        cores = ray.cluster_resources().get("CPU", 1) if ray.is_initialized() else os.cpu_count()
        lengths = [length for _, length in self._groups()]
        return min(len(lengths), max(sum(lengths) // _TASK_LEN, 2 * int(cores or 1)))


def read_table(
    paths: Path | Iterable[Path],
    *,
    columns: Iterable[str] | None = None,
    filter: Filter | None = None,
    filesystem: Any = None,
    ignore_missing_paths: bool = False,
    **read_args: Any,
) -> ray.data.Dataset:
    """Reads files of `gfsst.Table`. A later `select_columns` or `filter(expr=…)` is pushed down.

    Args:
        paths: Files, and folders of them. With `local://`, tasks run only on the driver's node.
        columns: Those to read, by default all.
        filter: From `gfsst.col`, which has some tests that Ray's own expressions lack.
        filesystem: One of pyarrow or fsspec. By default the paths name it.
        ignore_missing_paths: Whether to pass over paths that do not exist.
        read_args: For `ray.data.read_datasource`, such as `concurrency`.
    """
    check_read_args("read_table", read_args)
    source = GfsstTableDatasource(
        paths,
        columns=columns,
        filter=filter,
        filesystem=filesystem,
        ignore_missing_paths=ignore_missing_paths,
    )
    if not {"override_num_blocks", "parallelism"} & read_args.keys():
        read_args["override_num_blocks"] = source._task_count()
    return ray.data.read_datasource(source, **read_args)


def _joined(groups: Iterable[_Piece]) -> list[_Piece]:
    """One piece for each run of groups that follow each other in a file."""
    pieces: list[_Piece] = []
    for group in groups:
        if pieces and group.rows.start > 0:
            pieces[-1] = group._replace(rows=slice(pieces[-1].rows.start, group.rows.stop))
        else:
            pieces.append(group)
    return pieces


def _read(filesystem: fs.FileSystem, pieces: list[_Piece], query: _Query) -> Iterator[pa.Table]:
    for path, size, rows in pieces:
        with open_table(filesystem, path, size, task_options()["threads"]) as table:
            filters, rest = split(query.predicate, table)
            filters += [] if query.filter is None else [query.filter]
            needed = dict.fromkeys([*query.columns, *columns_of(rest)])
            schema = pa.schema(map(query.schema.field, needed), query.schema.metadata)
            scan = table[rows].scan(
                [name for name in needed if name in table.column_names],
                join("all", filters) if filters else None,
                limit=None if rest else query.limit,
                batch_rows=_BATCH_ROWS,
            )
            for batch in scan:
                block = conform(pa.table(pa.record_batch(batch)), schema)
                for predicate in rest:
                    block = BlockAccessor.for_block(block).filter(predicate)
                # Unlike pyarrow's `select`, Ray's keeps the count of rows if no column is wanted.
                yield BlockAccessor.for_block(block).select(query.columns)
