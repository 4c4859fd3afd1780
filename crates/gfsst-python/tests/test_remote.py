"""Columns at URLs, and in the file objects of fsspec and pyarrow."""

import io
import os
import pickle
import random

import fsspec
import pyarrow as pa
import pyarrow.fs
import pytest
from stores import COUNTS

import gfsst
from gfsst import Strings, StringsWriter

CHOOSE = random.Random(0)
ROWS = [CHOOSE.randbytes(40).hex() for _ in range(100_000)]
each_store = pytest.mark.parametrize("store", ["blocking", "async"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("remote")
    (folder / "shards").mkdir()
    for number in range(4):
        shard = Strings(ROWS[25_000 * number :][:25_000], level="fast")
        shard.save(folder / f"shards/{number}.gfsst")
    Strings.open(folder / "shards").save(folder / "one.gfsst")
    return folder


@pytest.fixture(autouse=True)
def slow_requests():
    COUNTS.delay = 0.02
    COUNTS.reset()


def check_batch(strings, count):
    COUNTS.reset()
    picks = CHOOSE.sample(range(len(ROWS)), count)
    assert strings.gather(picks) == [ROWS[row] for row in picks]
    return picks


@each_store
@pytest.mark.parametrize("name", ["one.gfsst", "shards"])
def test_ranges_are_fetched_together_and_once(store, name, folder):
    strings = Strings.open(f"{store}://{folder}/{name}")
    assert len(strings) == len(ROWS) and COUNTS.bytes < 2000
    picks = check_batch(strings, 40)
    assert COUNTS.most_waiting > 20
    assert COUNTS.bytes < (folder / "one.gfsst").stat().st_size / 4

    COUNTS.reset()
    assert list(strings.take(picks)) == [strings[row] for row in picks]
    assert COUNTS.ranges == []

    # The tables and the indexes are here now, so a row costs the page or two of its codes.
    check_batch(strings, 40)
    assert COUNTS.bytes <= 40 * 3 * 8192
    assert list(strings) == ROWS


def test_without_a_cache_nothing_is_kept(folder):
    strings = Strings.open(f"async://{folder}/one.gfsst", cache=0)
    assert strings[7] == ROWS[7]
    COUNTS.reset()
    assert strings[7] == ROWS[7] and COUNTS.ranges


@pytest.mark.parametrize("library", ["fsspec", "pyarrow"])
def test_file_objects_read_no_more_than_is_needed(library, folder):
    path = f"{folder}/one.gfsst"
    file = fsspec.open(f"blocking://{path}").open() if library == "fsspec" else pa.OSFile(path)
    check_batch(Strings.open(file), 40)
    if library == "fsspec":
        assert COUNTS.most_waiting > 20 and COUNTS.bytes < os.path.getsize(path) / 4


def test_a_python_file_behind_pyarrow_is_read_from_its_position(folder):
    file = pa.PythonFile(io.BytesIO(b"header" + (folder / "one.gfsst").read_bytes()), "r")
    file.seek(6)
    check_batch(Strings.open(file), 40)


@each_store
def test_a_url_pickles_as_itself_and_errors_come_through(store, tmp_path):
    Strings(ROWS[:9999]).save(path := tmp_path / "a.gfsst")
    strings = Strings.open(f"{store}://{path}")
    pickled = pickle.dumps(strings)
    assert len(pickled) < 2000 and pickle.loads(pickled)[-1] == ROWS[9998]
    Strings(["north"]).save(path)
    with pytest.raises(gfsst.DataError, match="has changed"):
        pickle.loads(pickled)
    with pytest.raises((OSError, gfsst.DataError)):
        strings.gather([0, 5000, 9000])
    path.unlink()
    for call in [lambda: strings.gather([0, 5000, 9000]), lambda: pickle.loads(pickled)]:
        with pytest.raises(FileNotFoundError):
            call()


def test_a_url_is_replaced_only_by_a_whole_file():
    url, memory = "memory://saved/a.gfsst", fsspec.filesystem("memory")
    Strings(["north"]).save(url)
    with pytest.raises(KeyError), StringsWriter(url) as writer:
        writer.write(["south"])
        raise KeyError
    assert memory.ls("saved", detail=False) == ["/saved/a.gfsst"]
    assert list(Strings.open(url)) == list(Strings.open("saved", filesystem=memory)) == ["north"]
