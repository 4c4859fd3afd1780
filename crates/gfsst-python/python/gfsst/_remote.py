"""Files on the file systems of fsspec, read by ranges that are fetched together."""

import os
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

Ranges: TypeAlias = list[tuple[int, int]]

# A request that takes this long has waited for a network, which is worth a thread of its own.
_SLOW_SECONDS = 0.001
_MOST_IN_FLIGHT = 256
# These have one connection or one position for all their files.
_SERIAL_PROTOCOLS = {"ftp", "tar"}
# What file systems call the fields of `info` that change with a file's contents.
_VERSION_FIELDS = ("size", "ETag", "etag", "generation", "mtime", "LastModified", "last_modified")


def version_of(info: dict[str, Any]) -> dict[str, str]:
    """What tells one version of a file from another."""
    version = {field: str(info[field]) for field in _VERSION_FIELDS if field in info}
    return version if len(version) > 1 else version | {"created": str(info.get("created"))}


def is_same_version(old: dict[str, str], new: dict[str, str]) -> bool:
    # A listing of a folder may have fewer fields than a request for one file.
    return all(new.get(field, value) == value for field, value in old.items())


def allows_threads(filesystem: Any) -> bool:
    protocols = filesystem.protocol
    return _SERIAL_PROTOCOLS.isdisjoint([protocols] if isinstance(protocols, str) else protocols)


class RangeReader:
    """Reads ranges with `read_range(start, end)`, side by side once that has proved slow."""

    def __init__(self, read_range: Callable[[int, int], Any], *, has_threads: bool = True) -> None:
        self._read_range = read_range
        self._has_threads = has_threads
        self._is_slow = False
        # For each thread, the ranges that it has announced and a function that waits for them.
        self._started: dict[int, tuple[Ranges, Callable[[], list[Any]]]] = {}

    def prefetch(self, ranges: Ranges) -> None:
        """Starts on ranges that this thread will `read` next."""
        if self._is_slow:
            self._started[threading.get_native_id()] = ranges, self._start(ranges)

    def read(self, ranges: Ranges) -> list[Any]:
        announced, wait = self._started.pop(threading.get_native_id(), (None, None))
        if wait and announced == ranges:
            return wait()
        found: list[Any] = []
        while len(found) < len(ranges):
            if self._is_slow and len(ranges) - len(found) > 1:
                return found + self._start(ranges[len(found) :])()
            began = time.perf_counter()
            found.append(self._read_range(*ranges[len(found)]))
            self._is_slow = self._has_threads and time.perf_counter() - began > _SLOW_SECONDS
        return found

    def _start(self, ranges: Ranges) -> Callable[[], list[Any]]:
        # A pool that outlived the call would have no threads in a forked child.
        pool = ThreadPoolExecutor(_MOST_IN_FLIGHT)
        results = pool.map(self._read_range, *zip(*ranges, strict=True))
        pool.shutdown(wait=False)
        return lambda: list(results)


class FsspecReader(RangeReader):
    """Asks the file system for just the bytes of each range, with no read-ahead."""

    def __init__(self, filesystem: Any, path: str, size: int) -> None:
        import fsspec

        super().__init__(self._cat_range, has_threads=allows_threads(filesystem))
        self._filesystem, self._path, self._process = filesystem, path, os.getpid()
        own, base = type(filesystem), fsspec.AbstractFileSystem
        # The methods of the base class read one range after another, each through a buffered file.
        self._has_batches = filesystem.async_impl or own.cat_ranges is not base.cat_ranges
        is_buffered = own.cat_file is base.cat_file and not filesystem.async_impl
        self._options: dict[str, Any] = {"cache_type": "none"} if is_buffered else {}
        if is_buffered and own._open is base._open:
            # This spares each file a request for its size.
            self._options["size"] = size

    def _cat_range(self, start: int, end: int) -> Any:
        return self._current().cat_file(self._path, start, end, **self._options)

    def _start(self, ranges: Ranges) -> Callable[[], list[Any]]:
        if not self._has_batches:
            return super()._start(ranges)
        pool = ThreadPoolExecutor(1)
        result = pool.submit(self._cat_ranges, ranges)
        pool.shutdown(wait=False)
        return result.result

    def _cat_ranges(self, ranges: Ranges) -> list[Any]:
        starts, ends = map(list, zip(*ranges, strict=True))
        found: list[Any] = self._current().cat_ranges([self._path] * len(ranges), starts, ends)
        for result in found:
            if isinstance(result, Exception):
                raise result
        return found

    def _current(self) -> Any:
        """The file system. A forked child gets a new one, with its own connections and loop."""
        if self._process != os.getpid():
            self._filesystem = pickle.loads(pickle.dumps(self._filesystem))
            self._process = os.getpid()
        return self._filesystem
