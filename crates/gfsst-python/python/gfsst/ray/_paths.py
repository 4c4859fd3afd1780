"""File systems, paths and file names, which the source and the sink must agree on."""

import os
import posixpath
from typing import Any, NamedTuple

from pyarrow import fs
from ray.data.datasource.path_util import _resolve_paths_and_filesystem

from .._sources import SUFFIX, is_listed
from .._types import Path


class Place(NamedTuple):
    filesystem: fs.FileSystem
    # It means the same on every worker, and is spelled as the file system's listings spell it.
    path: str
    # Whether only the driver's node has it, which the scheme `local://` says.
    is_local: bool


def resolve(path: Path, filesystem: Any) -> Place:
    """`path` on the file system that is given, or else on the one that it names."""
    path = os.fsdecode(path)
    is_local = path.lower().startswith("local:")
    if is_local or "://" in path:
        # Ray's own rules, so that a URI means what it means to Ray's sources and sinks.
        paths, filesystem = _resolve_paths_and_filesystem(path, filesystem)
        if not paths:
            raise ValueError(f"Ray knows no file system for {path!r}: pass one as `filesystem`")
        path = paths[0]
    elif filesystem is None:
        filesystem = fs.LocalFileSystem()
    elif not isinstance(filesystem, fs.FileSystem):
        filesystem = fs.PyFileSystem(fs.FSSpecHandler(filesystem))

    # Workers have working directories of their own, so a relative path must be settled here.
    if isinstance(filesystem, fs.LocalFileSystem):
        path = os.path.abspath(path)
    elif inner := fsspec_of(filesystem):
        path = inner._strip_protocol(path)
    return Place(filesystem, filesystem.normalize_path(path), is_local)


def files_in(filesystem: fs.FileSystem, folder: str) -> list[fs.FileInfo]:
    """The .gfsst files under `folder` in order, but for those that a `_` or `.` hides.

    Only the names below `folder` count, so a hidden folder can itself be read and written.
    """
    found = filesystem.get_file_info(fs.FileSelector(folder, recursive=True))
    files = [file for file in found if file.is_file and file.path.lower().endswith(SUFFIX)]
    if files and (inner := fsspec_of(filesystem)):
        # A file system that wraps another may respell the folder in what it lists.
        folder = inner.info(folder)["name"]

    def is_visible(file: fs.FileInfo) -> bool:
        relative = posixpath.relpath("/" + file.path.lstrip("/"), "/" + folder.lstrip("/"))
        if relative.startswith("../"):
            raise OSError(f"the file system lists {file.path!r} as being in {folder!r}")
        return is_listed(relative)

    return sorted(filter(is_visible, files), key=lambda file: file.path)


def fsspec_of(filesystem: fs.FileSystem) -> Any:
    handler = getattr(filesystem, "handler", None)
    return handler.fs if isinstance(handler, fs.FSSpecHandler) else None
