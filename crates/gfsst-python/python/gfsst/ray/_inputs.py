"""What the sources share: the files that their paths name, and the check of their arguments."""

import inspect
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import ray.data
import ray.util.client
from pyarrow import fs

from .._errors import DataError
from .._sources import SUFFIX
from .._storage import is_path
from .._types import Path
from ._paths import Place, files_in, resolve


class Inputs(NamedTuple):
    filesystem: fs.FileSystem
    # The path and the size of each file.
    files: list[tuple[str, int]]
    # Whether only the driver's node has them.
    is_local: bool


def list_inputs(paths: Path | Iterable[Path], filesystem: Any, may_be_missing: bool) -> Inputs:
    given: Any = [paths] if is_path(paths) else paths
    places = [resolve(path, filesystem) for path in given]
    files = [file for place in places for file in _list(place, may_be_missing)]
    if not files:
        raise FileNotFoundError(f"there is no {SUFFIX} file in {paths!r}")
    first = places[0]
    if any(place.is_local != first.is_local for place in places):
        raise ValueError("either all paths must start with local://, or none")
    if filesystem is None and not all(first.filesystem.equals(p.filesystem) for p in places):
        raise ValueError("the paths are on more than one file system")
    if first.is_local and ray.util.client.ray.is_connected():
        raise ValueError("through Ray Client, no task can read the local:// files of the driver")
    return Inputs(first.filesystem, files, first.is_local)


def _list(place: Place, may_be_missing: bool) -> Iterator[tuple[str, int]]:
    info = place.filesystem.get_file_info(place.path)
    if info.type == fs.FileType.NotFound:
        if may_be_missing:
            return
        raise FileNotFoundError(f"there is no file or folder {place.path!r}")
    for file in [info] if info.is_file else files_in(place.filesystem, place.path):
        if not file.size:
            raise DataError(f"{file.path}: compressed data is truncated at byte 0")
        yield file.path, file.size


def check_read_args(function: str, read_args: dict[str, Any]) -> None:
    """Ray takes any other argument too, and ignores it."""
    known = inspect.signature(ray.data.read_datasource).parameters
    if unknown := sorted(read_args.keys() - known):
        raise TypeError(f"{function}() got an unexpected keyword argument {unknown[0]!r}")
