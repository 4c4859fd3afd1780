"""A compressed file that is written, and what keeps it whole at a fork and at exit."""

import atexit
import contextlib
import io
import sys
import threading
import weakref
from typing import IO, NoReturn, Self

from . import _native
from ._storage import at_fork, is_seekable, living, no_descriptor


@io.BufferedIOBase.register
class Writer(_native.Writer):
    """What `gfsst.open` returns for writing bytes. Its busiest methods are native.

    It is no `io.BufferedWriter`, since pandas takes that for a plain file and writes to its name.
    """

    mode = "wb"
    name: object
    # The text file over this one, which has a buffer of its own.
    text: "weakref.ref[io.TextIOWrapper] | None" = None
    _is_closing = False
    _is_storage: bool
    _owned: contextlib.ExitStack
    _start: int

    def __new__(
        cls, options: _native.Compressor, file: IO[bytes], owned: contextlib.ExitStack, start: int
    ) -> Self:
        # A pipe can stay full for ever, so a fork or an exit does not wait for one.
        is_storage = is_seekable(file)
        self = super().__new__(cls, options, file)
        self._is_storage = is_storage
        self._owned = owned
        self._start = start
        self.name = getattr(file, "name", "")
        _writers[id(self)] = self
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        # Finishing also lets go of the file, which fsspec may commit only once it is dropped.
        if not self._is_closing:
            self._is_closing = True
            with self._owned:
                self.finish()

    def tell(self) -> int:
        if self.closed:
            raise ValueError("I/O operation on closed file")
        return self._start + self.position

    def writable(self) -> bool:
        return True

    def seekable(self) -> bool:
        # As for gzip. A text file writes its byte-order mark only if this is true and `tell` is 0.
        return True

    def readable(self) -> bool:
        return False

    def isatty(self) -> bool:
        return False

    def fileno(self) -> NoReturn:
        raise no_descriptor()

    def _refuse(self, *arguments: object) -> NoReturn:
        raise io.UnsupportedOperation("a gfsst file that is being written can only be added to")

    seek = truncate = read = read1 = readinto = readline = readlines = __iter__ = _refuse

    def __del__(self) -> None:
        # The collector finalizes a cycle in any order, so a text file over this one may have yet to
        # write its buffer. This one therefore stays open, and its file closes when it is freed.
        self._flush_all()
        self.flush_each_write()

    def _flush_all(self) -> None:
        if not self.is_usable(if_busy=self._is_storage):
            return
        try:
            self._empty_text_buffer()
            self.flush()
        except ValueError:
            # Another thread may have closed it meanwhile.
            if not self._is_closing:
                raise

    def _empty_text_buffer(self) -> None:
        text = None if self.text is None else self.text()
        if text is not None and text.buffer is self:
            text.flush()

    def _drop_buffers(self) -> None:
        """In a forked child, what is buffered is the parent's to write."""
        self.start_after_fork()
        self.share_file()
        if self.is_usable(if_busy=False):
            vars(self)["write"] = len
            self._empty_text_buffer()
            del vars(self)["write"]


_writers: weakref.WeakValueDictionary[int, Writer] = weakref.WeakValueDictionary()


def _before_fork() -> None:
    """Ends each open frame, so that either process can write the next, or end without a flush."""
    with contextlib.ExitStack() as calls:  # One that fails does not stop the others.
        for writer in living(_writers):
            if writer._is_storage:
                writer.share_file()
                calls.callback(writer._flush_all)


def _after_fork() -> None:
    for writer in living(_writers):
        writer._drop_buffers()


def _flush_open_files() -> None:
    """Python does not promise to finalize the files that are still open at exit."""
    # The latest comes first, since it may write to an earlier one.
    with contextlib.ExitStack() as calls:
        for writer in living(_writers):
            calls.callback(writer._flush_all)


class _AtExit:
    """Other handlers of `atexit` may write after this one has run. So it runs once more when
    `atexit` lets go of it, which is after all of them."""

    def __call__(self) -> None:
        _flush_open_files()

    __del__ = __call__


def _at_child_exit() -> None:
    """A forked child of `multiprocessing` skips `atexit`, but does shut `threading` down."""
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process():
        _flush_open_files()


at_fork(before=_before_fork, after_in_child=_after_fork)
atexit.register(_AtExit())
with contextlib.suppress(AttributeError, RuntimeError):  # It is private, and refuses during exit.
    threading._register_atexit(_at_child_exit)  # type: ignore[attr-defined]
