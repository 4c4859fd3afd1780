"""What the sinks share. Tasks write to a hidden folder, and the driver moves their files out."""

import concurrent.futures
import contextlib
import posixpath
import secrets
import time
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple, get_args

import ray.data
from pyarrow import fs

from .._frames import Compressor
from .._sources import SUFFIX
from .._types import Level, Path
from ._paths import files_in, resolve

# The values of `ray.data.SaveMode` that Ray's own file sinks take.
Mode = Literal["append", "overwrite", "ignore", "error", "create"]


class _FilesExistError(FileExistsError, ValueError):
    """It is a `ValueError` too, since that is what Ray's own sinks raise."""


class Staged(NamedTuple):
    """A whole file in the hidden folder."""

    name: str
    size: int
    # That of a table, or None for lines.
    schema: Any = None
    rows: int = 0


class StagingSink(ray.data.Datasink):  # type: ignore[misc]
    """A sink whose files appear only once all are whole. A subclass has `_write_file`."""

    def __init__(self, path: Path, filesystem: Any, mode: Mode, level: Level) -> None:
        if mode not in get_args(Mode):
            raise ValueError(f"the mode {mode!r} is not one of {get_args(Mode)}")
        Compressor(level=level)  # Refuses a bad level before any task starts.
        self._filesystem, self._folder, self._is_local = resolve(path, filesystem)
        self._mode, self._level = mode, level
        # Files then sort by write, and within one by task.
        self._name = f"{time.time_ns()}-{secrets.token_hex(4)}"
        self._staging = posixpath.join(self._folder, f"_{self._name}")

    @property
    def supports_distributed_writes(self) -> bool:
        return not self._is_local

    def on_write_start(self, schema: Any = None) -> None:
        self._is_wanted()
        self._filesystem.create_dir(self._staging)

    def write(self, blocks: Iterable[Any], ctx: Any) -> Staged:
        return self._write_file(blocks, ctx.task_idx)

    def on_write_complete(self, write_result: Any) -> None:
        staged = list(write_result.write_returns)
        if not staged:
            # Ray starts no write that has no blocks. An empty file lets the folder be read back.
            self.on_write_start()
            staged = [self._write_file([], 0)]
        # Another write may have ended since this one began.
        if not self._is_wanted():
            self._filesystem.delete_dir(self._staging)
            return
        old = self._files() if self._mode == "overwrite" else []
        try:
            staged = self._settle(staged)
            # On an object store, each move is a copy.
            with concurrent.futures.ThreadPoolExecutor() as pool:
                list(pool.map(self._publish, staged))
            # An object store has no folder left once its files are gone.
            with contextlib.suppress(FileNotFoundError):
                self._filesystem.delete_dir(self._staging)
        except BaseException:
            for file in staged:
                with contextlib.suppress(OSError):
                    self._filesystem.delete_file(self._final_path(file))
            raise
        for old_file in old:
            self._filesystem.delete_file(old_file.path)

    def on_write_failed(self, error: BaseException) -> None:
        with contextlib.suppress(OSError):
            self._filesystem.delete_dir(self._staging)

    def _files(self) -> list[fs.FileInfo]:
        is_missing = self._filesystem.get_file_info(self._folder).type == fs.FileType.NotFound
        return [] if is_missing else files_in(self._filesystem, self._folder)

    def _is_wanted(self) -> bool:
        """Whether the mode lets files be added to those that are there. "error" raises instead."""
        if self._mode in ("append", "overwrite") or not self._files():
            return True
        if self._mode == "ignore":
            return False
        raise _FilesExistError(f"{self._folder} already exists, and has {SUFFIX} files")

    def _write_file(self, blocks: Iterable[Any], task: int) -> Staged:
        raise NotImplementedError

    def _settle(self, staged: list[Staged]) -> list[Staged]:
        """The files to publish, of those that the tasks have written."""
        return staged

    @contextlib.contextmanager
    def _new_file(self, task: int) -> Iterator[tuple[str, Any]]:
        """Gives the name of a file in the hidden folder, and the file."""
        # Each attempt has its own file, and Ray passes on only the name from one that succeeded.
        name = f"{self._name}-{task:06}-{secrets.token_hex(4)}"
        with self._filesystem.open_output_stream(posixpath.join(self._staging, name)) as file:
            yield name, file

    def _final_path(self, file: Staged) -> str:
        return posixpath.join(self._folder, file.name + SUFFIX)

    def _publish(self, file: Staged) -> None:
        path = posixpath.join(self._staging, file.name)
        # Some file systems move a missing file without complaint.
        if (size := self._filesystem.get_file_info(path).size) != file.size:
            found = "no such file" if size is None else f"{size} bytes"
            raise OSError(
                f"a task wrote {file.size} bytes to {path}, but the driver finds {found}; "
                "all nodes must share the file system, or else the path must start with local://"
            )
        self._filesystem.move(path, self._final_path(file))


def write_to(sink: StagingSink, dataset: ray.data.Dataset, write_args: dict[str, Any]) -> None:
    # Ray asks a sink only once the dataset has been computed up to its first block.
    if not sink._is_wanted():
        return
    try:
        dataset.write_datasink(sink, **write_args)
    except KeyboardInterrupt as interrupt:
        # Ray tells the sink only of an `Exception`.
        sink.on_write_failed(interrupt)
        raise
