"""The sink's tasks, called as Ray would call them."""

import os
import uuid
from pathlib import Path
from types import SimpleNamespace

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from fsspec.implementations.dirfs import DirFileSystem
from pyarrow import fs
from ray.data import SaveMode
from tasks import commit, read, stage, write

import gfsst
from gfsst.ray import GfsstDatasink, GfsstDatasource

LOCAL = fsspec.filesystem("file")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A working directory whose own name would hide it."""
    home = tmp_path / ".home"
    home.mkdir()
    monkeypatch.chdir(home)
    monkeypatch.setenv("HOME", str(home))
    return home


def filesystem_of(kind, home):
    return {
        "default": None,
        "pyarrow": fs.LocalFileSystem(),
        "subtree": fs.SubTreeFileSystem(str(home), fs.LocalFileSystem()),
        "fsspec": LOCAL,
        "wrapped fsspec": fs.PyFileSystem(fs.FSSpecHandler(LOCAL)),
        "dirfs": DirFileSystem(str(home), LOCAL),
        "cached": fsspec.filesystem("simplecache", fs=LOCAL),
    }[kind]


def check_modes(path, filesystem):
    for mode, row, expected in [
        ("error", "a", ["a"]),
        ("append", "b", ["a", "b"]),
        ("ignore", "c", ["a", "b"]),
        (SaveMode.OVERWRITE, "d", ["d"]),
    ]:
        write(GfsstDatasink(path, filesystem=filesystem, mode=mode), [row])
        assert read(GfsstDatasource(path, filesystem=filesystem), 2) == expected
    # Ray's own sinks raise a `ValueError`.
    for mode, error in [("error", FileExistsError), (SaveMode.CREATE, ValueError)]:
        for tasks in [[["e"]], []]:
            with pytest.raises(error, match="already exists"):
                write(GfsstDatasink(path, filesystem=filesystem, mode=mode), *tasks)


@pytest.mark.parametrize("path", ["out", "./out/", "_a b/é:1", "."])
@pytest.mark.parametrize(
    "kind", ["default", "pyarrow", "subtree", "fsspec", "wrapped fsspec", "dirfs", "cached"]
)
def test_modes_with_a_relative_path(kind, path, home):
    check_modes(path, filesystem_of(kind, home))
    [file] = (home / path).iterdir()
    assert gfsst.decompress(file.read_bytes()) == b"d\n"


@pytest.mark.filterwarnings("ignore:`local..+ paths")
@pytest.mark.parametrize(
    ("path", "filesystem"),
    [
        ("file://{}/a%20b", None),
        ("file://{}/a b", LOCAL),
        ("local://{}/a b", None),
        ("local://a b", None),
        ("~/a b", LOCAL),
        ("../.home/a b", LOCAL),
    ],
)
def test_modes_with_other_spellings(path, filesystem, home):
    check_modes(path.format(home), filesystem)
    assert len(os.listdir(home / "a b")) == 1


@pytest.mark.parametrize("path", ["memory://{}/b/", "{}/b", "/{}"])
def test_modes_on_a_file_system_with_no_working_directory(path):
    check_modes(path.format(uuid.uuid4()), fsspec.filesystem("memory"))


@pytest.mark.parametrize("filesystem", [None, LOCAL])
def test_a_relative_path_is_the_drivers(filesystem, home):
    sink = GfsstDatasink("out", filesystem=filesystem)
    os.chdir(home.parent)
    write(sink, ["a"])
    assert read(GfsstDatasource(home / "out"), 1) == ["a"]


def test_unfit_arguments_are_refused(tmp_path):
    with pytest.raises(ValueError, match="no file system"):
        GfsstDatasink("unheard://out")
    with pytest.raises(ValueError, match="UPSERT"):
        GfsstDatasink(tmp_path, mode=SaveMode.UPSERT)


def test_overwrite_takes_only_the_files_that_a_reader_would(tmp_path):
    write(GfsstDatasink(tmp_path / "sub"), ["old"])
    (tmp_path / "notes.txt").touch()
    write(GfsstDatasink(tmp_path, mode="overwrite"))
    assert read(GfsstDatasource(tmp_path), 1) == []
    assert (tmp_path / "notes.txt").exists()


def test_of_two_writes_that_want_an_empty_folder_only_the_first_to_end_succeeds(tmp_path):
    first, second = (GfsstDatasink(tmp_path, mode="error") for _ in range(2))
    staged = stage(second, ["second"])
    write(first, ["first"])
    with pytest.raises(FileExistsError):
        commit(second, staged)
    assert read(GfsstDatasource(tmp_path), 1) == ["first"]


def test_every_layout_of_text_and_bytes_is_written(tmp_path):
    arrays = [
        pa.array(["x", "a", ""])[1:],
        [],
        pa.array(["é\r"]).dictionary_encode(),
        pa.array(["b"], "string_view"),
        pa.array(["{}"], pa.json_()),
        pa.array([b"cd"], pa.binary(2)),
    ]
    write(GfsstDatasink(tmp_path), *arrays)
    assert read(GfsstDatasource(tmp_path), 2) == ["a", "", "é\r", "b", "{}", "cd"]


@pytest.mark.parametrize(
    "rows",
    [["a\r", "\r", "b\r\r", "c\rd"], ["\ufeffa", "\ufeff"], ["a\0b\0"], [b"\xff\xfe", b"a\r"]],
)
def test_rows_that_look_like_line_ends_or_marks_read_back_as_they_were(rows, tmp_path):
    write(GfsstDatasink(tmp_path), rows, rows)
    assert read(GfsstDatasource(tmp_path, binary=isinstance(rows[0], bytes)), 3) == rows * 2


@pytest.mark.parametrize(
    ("block", "found"),
    [
        (pd.DataFrame({"text": ["north", 404, "south"]}), "int"),
        (pd.DataFrame({"text": [Path("north")]}), "PosixPath"),
        (pd.DataFrame({"text": [b"north", np.float64(1.5)]}), "float64"),
        (pd.DataFrame({"text": [np.zeros(2, np.uint8)] * 2}), ".*uint8"),
        (pa.table({"text": [1]}), "int64"),
        (pa.table({"text": [["a"]]}), "list"),
        (pa.table({"text": pa.array([1]).dictionary_encode()}), "int64"),
        (pa.table({"text": pa.array([bytes(16)], pa.uuid())}), ".*uuid"),
    ],
)
def test_what_is_not_text_or_bytes_is_refused_by_its_type(block, found, tmp_path):
    sink = GfsstDatasink(tmp_path)
    sink.on_write_start()
    with pytest.raises(TypeError, match=f"'text' holds {found}"):
        sink.write([block], SimpleNamespace(task_idx=0))


@pytest.mark.parametrize(("bad", "cause"), [(["a\nb"], "newline"), (["a", None], "null")])
def test_a_failed_task_leaves_a_truncated_file_and_a_failed_write_none(bad, cause, tmp_path):
    write(GfsstDatasink(tmp_path), ["old"])
    sink, before = GfsstDatasink(tmp_path, mode="overwrite"), os.listdir(tmp_path)
    with pytest.raises(ValueError, match=cause) as raised:
        write(sink, bad)
    [staged] = tmp_path.glob("_*/*")
    with pytest.raises(gfsst.DataError, match="truncated"):
        gfsst.decompress(staged.read_bytes())
    sink.on_write_failed(raised.value)
    assert os.listdir(tmp_path) == before


@pytest.mark.parametrize("filesystem", [None, LOCAL])
@pytest.mark.parametrize(
    ("spoil", "found"),
    [(os.remove, "no such file"), (lambda path: os.truncate(path, 9), "9 bytes")],
)
def test_a_file_that_the_driver_cannot_find_whole_undoes_the_write(
    spoil, found, filesystem, tmp_path
):
    write(GfsstDatasink(tmp_path), ["old"])
    sink = GfsstDatasink(tmp_path, filesystem=filesystem, mode="overwrite")
    staged = stage(sink, ["a"], ["b"])
    spoil(max(tmp_path.glob("_*/*")))
    with pytest.raises(OSError, match=f"the driver finds {found}"):
        commit(sink, staged)
    assert read(GfsstDatasource(tmp_path), 1) == ["old"]
