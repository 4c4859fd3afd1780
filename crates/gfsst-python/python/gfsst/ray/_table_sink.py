"""Writes tables. Ray gathers small blocks for each task, so that no file is needlessly small."""

import posixpath
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import ray.data
from ray.data.block import BlockAccessor

from .._types import Level, Path
from .._writers import TableWriter
from ._resources import task_options
from ._staging import Mode, Staged, StagingSink, write_to
from ._table_files import common_schema, conform, open_table

_FILE_LEN = 128 << 20


class GfsstTableDatasink(StagingSink):
    """The sink of `write_table`, for `Dataset.write_datasink`."""

    def __init__(
        self,
        path: Path,
        *,
        filesystem: Any = None,
        mode: Mode = "append",
        level: Level = "default",
        quick_rows: bool | None = None,
        min_bytes_per_file: int | None = _FILE_LEN,
    ) -> None:
        super().__init__(path, filesystem, mode, level)
        self._quick_rows, self._min_bytes = quick_rows, min_bytes_per_file
        # That of the dataset, if it is known before the write. A task with no rows needs it.
        self._schema: pa.Schema | None = None

    @property
    def min_bytes_per_write(self) -> int | None:
        return self._min_bytes or None

    def _write_file(self, blocks: Iterable[Any], task: int) -> Staged:
        tables = [BlockAccessor.for_block(block).to_arrow() for block in blocks]
        # A block with no rows may have any columns, or none.
        if with_rows := [table for table in tables if len(table) > 0]:
            return self._write_rows(with_rows, common_schema([t.schema for t in with_rows]), task)
        schemas = [self._schema, *(table.schema for table in tables)]
        return self._write_rows([], next(filter(None, schemas), pa.schema([])), task)

    def _write_rows(self, tables: Iterable[pa.Table], schema: pa.Schema, task: int) -> Staged:
        rows, threads = 0, task_options()["threads"]
        with self._new_file(task) as (name, file):
            with TableWriter(
                file, level=self._level, threads=threads, quick_rows=self._quick_rows
            ) as writer:
                writer.write(pa.RecordBatchReader.from_batches(schema, []))
                for table in tables:
                    writer.write(conform(table, schema))
                    rows += len(table)
            return Staged(name, file.tell(), schema, rows)

    def _settle(self, staged: list[Staged]) -> list[Staged]:
        """Leaves out files with no rows, and gives the others one schema, so they open as one."""
        staged = [file for file in staged if file.rows > 0] or staged[:1]
        schema = common_schema([file.schema for file in staged])
        return [
            file
            if file.schema.types == schema.types and file.schema.names == schema.names
            else self._rewrite(file, schema)
            for file in staged
        ]

    def _rewrite(self, file: Staged, schema: pa.Schema) -> Staged:
        path = posixpath.join(self._staging, file.name)
        with open_table(self._filesystem, path, file.size, threads=0) as table:
            batches = (pa.table(pa.record_batch(batch)) for batch in table.scan())
            # The number of its task keeps its place in the order of the files.
            return self._write_rows(batches, schema, int(file.name.split("-")[-2]))


def write_table(
    dataset: ray.data.Dataset,
    path: Path,
    *,
    filesystem: Any = None,
    mode: Mode = "append",
    level: Level = "default",
    quick_rows: bool | None = None,
    min_bytes_per_file: int | None = _FILE_LEN,
    **write_args: Any,
) -> None:
    """Writes a folder for `gfsst.Table.open` or `read_table`. Files appear once all are whole.

    Args:
        min_bytes_per_file: The decoded bytes that Ray gathers for each file but the last. With
            None, each task writes the rows that it has made, with no copy through the object store.

    The other arguments are those of `write_lines` and of `gfsst.Table.from_arrow`.
    """
    sink = GfsstTableDatasink(
        path,
        filesystem=filesystem,
        mode=mode,
        level=level,
        quick_rows=quick_rows,
        min_bytes_per_file=min_bytes_per_file,
    )
    known = getattr(dataset.schema(fetch_if_missing=False), "base_schema", None)
    sink._schema = known if isinstance(known, pa.Schema) else None
    write_to(sink, dataset, write_args)
