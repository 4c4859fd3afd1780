"""Reads lines. Each task gets an equal share of the compressed bytes, wherever files end."""

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import ray.data
from pyarrow import fs
from ray.data.block import BlockMetadata

from .. import _files, _native
from .._errors import DataError
from .._strings import Strings
from .._types import Path
from ._inputs import check_read_args, list_inputs
from ._lines import checked_encoding, lines_in, rows_in
from ._resources import task_options

_HEADER_LEN = 32


class _Piece(NamedTuple):
    """Bytes `start` up to `end` of a file of `size`. They stand for that share of its contents."""

    path: str
    size: int
    start: int
    end: int

    def share_of(self, total: int) -> tuple[int, int]:
        return total * self.start // self.size, total * self.end // self.size


class _Rows(NamedTuple):
    """How lines become rows."""

    # None for bytes.
    encoding: str | None
    drop_empty_lines: bool
    include_paths: bool

    @property
    def schema(self) -> pa.Schema:
        text = {"text": pa.string() if self.encoding else pa.binary()}
        return pa.schema(text | ({"path": pa.string()} if self.include_paths else {}))

    def block(self, lines: pa.Array, path: str) -> pa.Table:
        if self.drop_empty_lines:
            lines = lines.filter(pc.not_equal(pc.utf8_trim_whitespace(lines), ""))
        paths = [pa.repeat(path, len(lines))] if self.include_paths else []
        return pa.table([lines, *paths], schema=self.schema)


class GfsstDatasource(ray.data.Datasource):  # type: ignore[misc]
    """The source of `read_lines`, for `ray.data.read_datasource`."""

    def __init__(
        self,
        paths: Path | Iterable[Path],
        *,
        filesystem: Any = None,
        binary: bool = False,
        encoding: str = "utf-8",
        drop_empty_lines: bool = False,
        include_paths: bool = False,
        ignore_missing_paths: bool = False,
    ) -> None:
        super().__init__()
        encoding = checked_encoding(encoding)
        if binary and (encoding != "utf-8" or drop_empty_lines):
            raise ValueError("encoding and drop_empty_lines are for text, and not for binary=True")
        self._rows = _Rows(None if binary else encoding, drop_empty_lines, include_paths)

        self._filesystem, self._files, self._is_local = list_inputs(
            paths, filesystem, ignore_missing_paths
        )
        self._size = sum(size for _, size in self._files)
        path, size = max(self._files, key=lambda file: file[1])
        with _open(self._filesystem, path, size, threads=1) as contents:
            is_column = isinstance(contents, Strings)
            self._ratio = (
                contents.decoded_len if is_column else contents.seek(0, os.SEEK_END)
            ) / size

    @property
    def supports_distributed_reads(self) -> bool:
        return not self._is_local

    def estimate_inmemory_data_size(self) -> int:
        return int(self._size * self._ratio)

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: Any = None
    ) -> list[ray.data.ReadTask]:
        tasks = []
        for pieces in _split(self._files, -(-self._size // max(parallelism, 1))):
            metadata = BlockMetadata(
                num_rows=None,
                size_bytes=int(sum(piece.end - piece.start for piece in pieces) * self._ratio),
                input_files=[piece.path for piece in pieces],
                exec_stats=None,
            )
            read = functools.partial(_read, self._filesystem, pieces, self._rows)
            tasks.append(ray.data.ReadTask(read, metadata, self._rows.schema, per_task_row_limit))
        return tasks


def read_lines(
    paths: Path | Iterable[Path],
    *,
    filesystem: Any = None,
    binary: bool = False,
    encoding: str = "utf-8",
    drop_empty_lines: bool = False,
    include_paths: bool = False,
    ignore_missing_paths: bool = False,
    **read_args: Any,
) -> ray.data.Dataset:
    """Reads each line of .gfsst files as a row of the column "text". Even one file is split.

    A line ends at a newline. Text loses a carriage return there, and a file's byte-order mark.

    Args:
        paths: Files, which hold frames or come from `gfsst --lines`, and folders of such files.
            With `local://`, tasks run only on the driver's node.
        filesystem: One of pyarrow or fsspec. By default the paths name it.
        binary: Whether rows are exactly the bytes between newlines, and not text.
        encoding: That of the text. It must end lines as ASCII does, which UTF-16 does not.
        drop_empty_lines: Whether to leave out lines that have only white space.
        include_paths: Whether to add the column "path", with each line's file.
        ignore_missing_paths: Whether to pass over paths that do not exist.
        read_args: For `ray.data.read_datasource`, such as `concurrency` or `num_gpus`.
    """
    check_read_args("read_lines", read_args)
    source = GfsstDatasource(
        paths,
        filesystem=filesystem,
        binary=binary,
        encoding=encoding,
        drop_empty_lines=drop_empty_lines,
        include_paths=include_paths,
        ignore_missing_paths=ignore_missing_paths,
    )
    return ray.data.read_datasource(source, **read_args)


def _split(files: list[tuple[str, int]], share: int) -> list[list[_Piece]]:
    tasks: list[list[_Piece]] = []
    room = 0
    for path, size in files:
        start = 0
        while start < size:
            if room == 0:
                tasks.append([])
                room = share
            length = min(room, size - start)
            tasks[-1].append(_Piece(path, size, start, start + length))
            start, room = start + length, room - length
    return tasks


@contextlib.contextmanager
def _open(filesystem: fs.FileSystem, path: str, size: int, **options: Any) -> Iterator[Any]:
    """Gives a `Strings` or a decompressed file, and names the path in errors about either."""
    try:
        with filesystem.open_input_file(path) as file:
            if file.size() != size:
                raise DataError("the file has changed since it was listed")
            is_column = _native.starts_strings(file.read(_HEADER_LEN))
            file.seek(0)
            if is_column:
                yield Strings.open(file, binary=True, threads=options["threads"])
            else:
                yield _files.open(file, **options)
    except ValueError as error:
        raise DataError(f"{path}: {error}") from None


def _read(filesystem: fs.FileSystem, pieces: list[_Piece], rows: _Rows) -> Iterator[pa.Table]:
    for piece in pieces:
        with _open(filesystem, piece.path, piece.size, **task_options()) as contents:
            if isinstance(contents, Strings):
                blocks = rows_in(contents, *piece.share_of(len(contents)), rows.encoding)
            else:
                length = contents.seek(0, os.SEEK_END)
                blocks = lines_in(contents, *piece.share_of(length), rows.encoding)
            for lines in blocks:
                yield rows.block(lines, piece.path)
