"""Finds and opens the files of columns and tables: at paths, in folders, at URLs or as objects."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, NamedTuple, TypeAlias, TypeVar

from . import _native
from ._errors import DataError
from ._remote import FsspecReader, RangeReader, allows_threads, is_same_version, version_of
from ._storage import is_path, plain_file, random_access, require
from ._types import Path

Openable: TypeAlias = Path | Sequence[Path] | IO[bytes]
T = TypeVar("T")

SUFFIX = ".gfsst"
# The files of a larger folder are opened anew for each read, since descriptors are limited.
_MOST_OPEN_FILES = 64
_MOST_OPENED_AT_ONCE = 64
_SHARED_CACHE = _native.PageCache(512 << 20)


class File(NamedTuple):
    """A file that any process can open."""

    # That of fsspec, or None for a local file.
    filesystem: Any
    path: str
    # What changes with its contents, or None if that is not known yet.
    version: Any = None
    # What a listing has just said of it, which spares a request.
    info: dict[str, Any] | None = None


class Origin(NamedTuple):
    """How another process gets a column or a table from the same files."""

    files: tuple[File, ...]
    reopen: Callable[[], Any]

    @property
    def is_remote(self) -> bool:
        filesystem = self.files[0].filesystem
        return filesystem is not None and allows_threads(filesystem)

    def is_current(self) -> bool:
        """Whether the local paths still name the files that were opened."""
        local = [file for file in self.files if file.filesystem is None]
        try:
            return all(_native.Source.from_path(f.path, False)[1] == f.version for f in local)
        except OSError:
            return False


def page_cache(capacity: int | None) -> _native.PageCache:
    return _SHARED_CACHE if capacity is None else _native.PageCache(capacity)


def locate(path: Path, filesystem: Any, storage_options: dict[str, Any] | None) -> File:
    """`path` on the file system that is given, or else on the one that it names."""
    path = os.fsdecode(path)
    if filesystem is not None:
        return File(filesystem, filesystem._strip_protocol(path))
    if "://" not in path:
        return File(None, path)
    try:
        import fsspec
    except ModuleNotFoundError as error:
        error.add_note(f"the URL {path!r} needs fsspec: pip install fsspec")
        raise
    return File(*fsspec.url_to_fs(path, **storage_options or {}))


def find_files(
    paths: Openable, filesystem: Any, storage_options: dict[str, Any] | None
) -> list[File] | None:
    """The files at `paths` and in those that are folders, or None for a file object."""
    if not is_path(paths) and not isinstance(paths, list | tuple):
        return None
    given: Any = [paths] if is_path(paths) else paths
    files = [file for path in given for file in _expand(locate(path, filesystem, storage_options))]
    if not files:
        raise FileNotFoundError(f"there is no {SUFFIX} file in {paths!r}")
    return files


def is_listed(relative_path: str) -> bool:
    """Whether a file in a folder is part of its data. A name with `_` or `.` first hides it."""
    names = relative_path.split("/")
    return names[-1].lower().endswith(SUFFIX) and not any(name[0] in "_." for name in names)


def _expand(place: File) -> list[File]:
    filesystem, path = place.filesystem, place.path
    if filesystem is None:
        return (
            [File(None, found) for found in sorted(_walk(path))] if os.path.isdir(path) else [place]
        )
    filesystem.invalidate_cache(path)
    info = filesystem.info(path)
    if info["type"] != "directory":
        return [File(filesystem, path, info=info)]
    folder = info["name"].strip("/")
    return [
        File(filesystem, name, info=info)
        for name, info in sorted(filesystem.find(path, detail=True).items())
        if is_listed(name.strip("/").removeprefix(folder).lstrip("/"))
    ]


def _walk(folder: str) -> Iterator[str]:
    # Unlike `os.walk`, this raises if a folder cannot be read, so no rows are left out in silence.
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir() and entry.name[0] not in "_.":
                yield from _walk(entry.path)
            elif is_listed(entry.name):
                yield entry.path


def open_files(
    files: Sequence[File], open_source: Callable[[_native.Source], T]
) -> tuple[list[T], tuple[File, ...]]:
    """Opens each file, and returns them with their versions. One that had another is refused."""

    def open_file(file: File) -> tuple[T, File]:
        source, opened = _source_at(file, len(files) <= _MOST_OPEN_FILES)
        try:
            return open_source(source), opened
        except DataError as error:
            if len(files) == 1:
                raise
            raise type(error)(f"{file.path}: {error}") from None

    if len(files) > 1 and all(f.filesystem and allows_threads(f.filesystem) for f in files):
        with ThreadPoolExecutor(_MOST_OPENED_AT_ONCE) as pool:
            results = list(pool.map(open_file, files))
    else:
        results = list(map(open_file, files))
    return [opened for opened, _ in results], tuple(file for _, file in results)


def _source_at(file: File, stays_open: bool) -> tuple[_native.Source, File]:
    filesystem, path, version = file.filesystem, file.path, file.version
    if filesystem is None:
        source, version = _native.Source.from_path(path, stays_open)
        is_same = file.version in (None, version)
        path = os.path.realpath(path)
    else:
        if (info := file.info) is None:
            filesystem.invalidate_cache(path)
            info = filesystem.info(path)
        reader = FsspecReader(filesystem, path, info["size"])
        source, version = _native.Source.from_ranges(reader, info["size"]), version_of(info)
        is_same = is_same_version(file.version or {}, version)
    if not is_same:
        raise DataError(f"{path} has changed since it was opened")
    return source, File(filesystem, path, version)


def source_of(file: Any) -> _native.Source:
    """The bytes of a file object, from its position on."""
    start = require(file, "seek").tell()
    if plain := plain_file(file):
        return _native.Source.from_descriptor(os.dup(plain.fileno()), start)
    fsspec, pyarrow = sys.modules.get("fsspec"), sys.modules.get("pyarrow")
    # Unlike their `read`, these methods have no position and no read-ahead, so threads share them.
    if (
        fsspec
        and isinstance(file, fsspec.spec.AbstractBufferedFile)
        and file.readable()
        and file.size
    ):
        reader = RangeReader(
            lambda first, end: file._fetch_range(start + first, start + end),
            has_threads=allows_threads(file.fs),
        )
        return _native.Source.from_ranges(reader, max(file.size - start, 0))
    if pyarrow and isinstance(file, pyarrow.NativeFile):
        reader = RangeReader(lambda first, end: file.read_at(end - first, start + first))
        return _native.Source.from_ranges(reader, max(file.size() - start, 0))
    return _native.Source.from_read_at(*random_access(file, start))
