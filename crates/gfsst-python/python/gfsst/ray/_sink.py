"""Writes lines."""

import codecs
from collections.abc import Iterable
from typing import Any

import ray.data

from .. import _native
from .._frames import Compressor
from .._types import Level, Path
from ._resources import task_options
from ._rows import rows_of
from ._staging import Mode, Staged, StagingSink, write_to


class GfsstDatasink(StagingSink):
    """The sink of `write_lines`, for `Dataset.write_datasink`."""

    def __init__(
        self,
        path: Path,
        *,
        column: str = "text",
        filesystem: Any = None,
        mode: Mode = "append",
        level: Level = "default",
    ) -> None:
        super().__init__(path, filesystem, mode, level)
        self._column = column

    def _write_file(self, blocks: Iterable[Any], task: int) -> Staged:
        context = Compressor(level=self._level, **task_options())
        with self._new_file(task) as (name, file):
            # Unlike a file of `gfsst.open`, this leaves its frame unfinished after an error.
            writer = _native.Writer(context._host, file)
            is_empty = True
            for block in blocks:
                if (rows := rows_of(block, self._column)) is None:
                    continue
                if is_empty and _needs_mark(rows[0].as_py()):
                    writer.write(codecs.BOM_UTF8)
                is_empty = False
                writer.write_lines(rows)
            writer.finish()
            return Staged(name, file.tell())


def _needs_mark(first_row: object) -> bool:
    """Whether a reader would take the start of a file's first row for a sign of its encoding."""
    try:
        return isinstance(first_row, str) and _native.text_start(first_row.encode(), False) > 0
    except ValueError:
        return True


def write_lines(
    dataset: ray.data.Dataset,
    path: Path,
    *,
    column: str = "text",
    filesystem: Any = None,
    mode: Mode = "append",
    level: Level = "default",
    **write_args: Any,
) -> None:
    """Writes a column as lines, to one .gfsst file for each task. Files appear once all are whole.

    Args:
        path: The folder to write to. With `local://`, tasks run only on the driver's node.
        column: One of strings or bytes, with no null and no newline in a row.
        filesystem: One of pyarrow or fsspec. By default the path names it.
        mode: For the .gfsst files that are there: "append" keeps them, "overwrite" deletes them
            once the write has succeeded, "ignore" writes nothing beside them, and "error" or
            "create" refuses them. A `ray.data.SaveMode` will do too.
        write_args: For `Dataset.write_datasink`: `concurrency` and `ray_remote_args`.
    """
    sink = GfsstDatasink(path, column=column, filesystem=filesystem, mode=mode, level=level)
    write_to(sink, dataset, write_args)
