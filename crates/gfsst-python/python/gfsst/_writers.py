"""Writers that take more rows than fit in memory, and the files that they write to."""

import contextlib
import os
import pathlib
import posixpath
import threading
from collections.abc import Iterable, Iterator
from types import TracebackType
from typing import IO, Any, Self

from . import _native
from ._arrow import is_arrow, refuse_objects
from ._queries import Value
from ._sources import locate
from ._storage import is_path, require
from ._types import Arrow, Level, Path


@contextlib.contextmanager
def output(
    file: Path | IO[bytes], filesystem: Any, storage_options: dict[str, Any] | None
) -> Iterator[Any]:
    """Gives something to write to. A path or URL keeps what it held unless the block ends well."""
    if not is_path(file):
        yield require(file, "write")
        return
    filesystem, path, *_ = locate(file, filesystem, storage_options)
    if filesystem is not None:
        temporary = posixpath.join(posixpath.dirname(path), f".gfsst-{os.urandom(8).hex()}")
        try:
            with filesystem.open(temporary, "wb") as remote:
                yield remote
            filesystem.mv(temporary, path)
        except BaseException:
            with contextlib.suppress(OSError):
                filesystem.rm_file(temporary)
            raise
    elif pathlib.Path(path).is_fifo():
        # A pipe can wait for ever for its reader, and only Python's calls end on Ctrl-C.
        with open(path, "wb", buffering=0) as pipe:
            yield pipe
    else:
        local = _native.OutputFile(path)
        try:
            yield local
            local.publish()
        finally:
            local.discard()


class Writer:
    """What the writers of columns and of tables share."""

    # The native writer's class.
    _start: Any

    def __init__(
        self,
        file: Path | IO[bytes],
        *,
        level: Level = "default",
        threads: int = 0,
        quick_rows: bool | None = None,
        filesystem: Any = None,
        storage_options: dict[str, Any] | None = None,
    ) -> None:
        self._lock = threading.RLock()
        self._process = os.getpid()
        with contextlib.ExitStack() as opened:
            sink = opened.enter_context(output(file, filesystem, storage_options))
            self._writer = self._start(sink, (level, threads, quick_rows))
            self._output = opened.pop_all()

    def close(self) -> None:
        """Writes the last rows and the index, and gives the file its name."""
        self.__exit__(None, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if self._process != os.getpid():
            return
        with self._lock:
            writer, self._writer = self._writer, None
            if kind is not None:
                self._output.__exit__(kind, error, traceback)
            elif writer is not None:
                with self._output:
                    writer.finish()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[Any]:
        """Gives the native writer, at which threads take turns."""
        if self._process != os.getpid():
            raise RuntimeError("only the process that made a writer can write to it")
        with self._lock:
            if self._writer is None:
                raise ValueError("the writer is closed")
            yield self._writer


class StringsWriter(Writer):
    """Writes what `Strings.save` would, a batch of rows at a time and in bounded memory.

    Use it in a `with` block, or call `close`. Until then, and after an exception in the block, a
    path keeps what it held. The arguments are those of `Strings` and of its `save`.
    """

    _start = _native.StringsWriter

    def write(self, rows: Iterable[Value | None] | Arrow) -> None:
        """Adds an Arrow array or stream, or any iterable of rows. Those before a bad row stay."""
        if isinstance(rows, str | bytes):
            raise TypeError("write takes a collection of rows, not one")
        with self._writing() as writer:
            if is_arrow(rows):
                writer.write_arrow(refuse_objects(rows))
            else:
                writer.write_rows(rows)


class TableWriter(Writer):
    """As `StringsWriter`, for a `Table`. It holds one group of rows at a time."""

    _start = _native.TableWriter

    def write(self, table: Arrow) -> None:
        """Adds the rows of an Arrow table, batch or stream. The first one sets the schema."""
        with self._writing() as writer:
            writer.write(refuse_objects(table))
