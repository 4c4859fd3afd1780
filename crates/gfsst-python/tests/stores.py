"""File systems over local files that count their requests, and delay them as a network would."""

import asyncio
import os
import threading
import time

import fsspec
from fsspec.asyn import AsyncFileSystem
from fsspec.spec import AbstractBufferedFile


class Counts:
    """What has been fetched since the last `reset`."""

    def __init__(self) -> None:
        self.delay = 0.0
        self.lock = threading.Lock()
        self.reset()

    def reset(self):
        self.ranges, self.waiting, self.most_waiting = [], 0, 0

    @property
    def bytes(self):
        return sum(end - start for _, start, end in self.ranges)

    def begin(self, path, start, end):
        with self.lock:
            self.ranges.append((path, start, end))
            self.waiting += 1
            self.most_waiting = max(self.most_waiting, self.waiting)

    def end(self, path, start, end):
        with self.lock:
            self.waiting -= 1
        with open(path, "rb", buffering=0) as file:
            return os.pread(file.fileno(), end - start, start)


COUNTS = Counts()
LOCAL = fsspec.filesystem("file")


class Blocking(fsspec.AbstractFileSystem):
    """Has only what a file system must, so fsspec's buffered files read ahead on it."""

    protocol = "blocking"
    root_marker = "/"

    def ls(self, path, detail=True, **options):
        return LOCAL.ls(self._strip_protocol(path), detail)

    def info(self, path, **options):
        time.sleep(COUNTS.delay)
        return LOCAL.info(self._strip_protocol(path))

    def _open(self, path, mode="rb", **options):
        return BlockingFile(self, path, mode, **options)


class BlockingFile(AbstractBufferedFile):
    def _fetch_range(self, start, end):
        COUNTS.begin(self.path, start, min(end, self.size))
        time.sleep(COUNTS.delay)
        return COUNTS.end(self.path, start, end)


class Async(AsyncFileSystem):
    """Works as those of S3, GCS and HTTP do."""

    protocol = "async"
    root_marker = "/"

    async def _ls(self, path, detail=True, **options):
        return LOCAL.ls(self._strip_protocol(path), detail)

    async def _info(self, path, **options):
        await asyncio.sleep(COUNTS.delay)
        return LOCAL.info(self._strip_protocol(path))

    async def _cat_file(self, path, start=None, end=None, **options):
        COUNTS.begin(path, start, end)
        await asyncio.sleep(COUNTS.delay)
        return COUNTS.end(path, start, end)


for kind in [Blocking, Async]:
    fsspec.register_implementation(kind.protocol, kind)
