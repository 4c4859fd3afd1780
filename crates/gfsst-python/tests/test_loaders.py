"""What a data loader needs: batches, folders, cheap pickles, and files larger than memory."""

import io
import multiprocessing
import operator
import os
import pickle
from concurrent.futures import ProcessPoolExecutor

import polars as pl
import pyarrow as pa
import pytest
from samples import damaged, rows, run_alone

import gfsst
from gfsst import Strings, StringsWriter

ROWS = [None if number % 11 == 3 else row for number, row in enumerate(rows(10_000))]


@pytest.fixture
def path(tmp_path):
    Strings(ROWS).save(tmp_path / "a.gfsst")
    return tmp_path / "a.gfsst"


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_read_batches(method, path):
    import stores  # noqa: F401

    batch = [9999, 3, 0, 0, -2]
    columns = [Strings.open(path), Strings.open(path.parent), Strings.open(f"async://{path}")]
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        for found in pool.map(operator.methodcaller("__getitems__", batch), columns):
            assert found == [ROWS[row] for row in batch]


def test_a_forked_child_reads_its_parents_url(path):
    code = """
        import os, sys, gfsst, stores
        stores.COUNTS.delay = 0.002
        strings = gfsst.Strings.open("async://" + sys.argv[1])
        if os.fork() == 0:
            print(strings.gather([3, 14, 9990]), flush=True)
            os._exit(0)
        os.wait()
    """
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(__file__)}
    assert run_alone(code, path, env=environment) == "[None, None, " + f"{ROWS[9990]!r}]\n"


def test_what_was_opened_pickles_as_its_path(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    opened = Strings.open(path.name, binary=True, limit=1 << 30)
    monkeypatch.chdir("/")
    for column in [opened, opened[100:][:-7], Strings.concat([opened[9000:], opened])[5:]]:
        pickled = pickle.dumps(column)
        loaded = pickle.loads(pickle.dumps(pickle.loads(pickled)))
        assert len(pickled) < 1000 and list(loaded) == list(column)
        assert loaded._rows.limit() == 1 << 30
    for column in [opened[::2][5:], opened[[4, 2]][1:], opened.filter(opened.contains("a"))[1:]]:
        assert list(pickle.loads(pickle.dumps(column))) == list(column)


def test_a_pickle_notices_that_its_file_has_changed(tmp_path):
    Strings(["north", "south"]).save(path := tmp_path / "a")
    opened, times = Strings.open(path), path.stat()
    pickled = pickle.dumps(opened)
    Strings(["south", "north"]).save(path)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert path.stat().st_size == times.st_size
    with pytest.raises(gfsst.DataError, match="a has changed"):
        pickle.loads(pickled)
    # The column still has its old file, which only a copy can take to another process.
    assert list(pickle.loads(pickle.dumps(opened))) == ["north", "south"]
    path.unlink()
    assert list(pickle.loads(pickle.dumps(opened))) == ["north", "south"]


def test_a_folder_opens_as_one_column(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no \.gfsst file"):
        Strings.open(tmp_path)
    for name in ["b/1.gfsst", "a.gfsst", "c.gfsst", "_staging/x.gfsst", ".x.gfsst", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Strings([name]).save(tmp_path / name)
    for place in [tmp_path, f"file://{tmp_path}"]:
        assert list(Strings.open(place)) == ["a.gfsst", "b/1.gfsst", "c.gfsst"]
    assert list(Strings.open([tmp_path / "notes.txt", tmp_path / "b"])) == [
        "notes.txt",
        "b/1.gfsst",
    ]

    pickled = pickle.dumps(Strings.open(tmp_path))
    (tmp_path / "0.gfsst").write_bytes(damaged(Strings(["a"]).to_bytes(), -1)[:-9])
    assert len(pickle.loads(pickled)) == 3
    with pytest.raises(gfsst.DataError, match=r"0\.gfsst"):
        Strings.open(tmp_path)


def test_a_folder_may_have_more_files_than_can_be_open(tmp_path):
    for number in range(200):
        (tmp_path / f"{number:03}.gfsst").write_bytes(Strings([f"{number}"] * 2 + ["a"]).to_bytes())
    code = """
        import resource, sys, gfsst
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
        strings = gfsst.Strings.open(sys.argv[1])
        print(strings.gather([598, 4]), strings.count("7"))
        gfsst.Strings(["other"]).save(sys.argv[1] + "/100.gfsst")
        try:
            strings[300]
        except OSError as error:
            print("100.gfsst has changed" in str(error))
    """
    assert run_alone(code, tmp_path) == "['199', '1'] 2\nTrue\n"


def test_a_writer_gives_the_bytes_of_save(path):
    for target in [path.parent / "b", io.BytesIO()]:
        with StringsWriter(target) as writer:
            writer.write(ROWS[:10])
            writer.write(iter(ROWS[10:20]))
            with pytest.raises(TypeError, match="int"):
                writer.write([ROWS[20], 5, "never"])
            writer.write(pa.chunked_array([ROWS[21:99], ROWS[99:5000]]))
            writer.write(pl.Series(ROWS[5000:]))
        writer.close()
        written = target.getvalue() if isinstance(target, io.BytesIO) else target.read_bytes()
        assert written == path.read_bytes()
        with pytest.raises(ValueError, match="closed"):
            writer.write(["a"])


def test_a_writer_that_does_not_finish_leaves_the_old_file(path):
    with pytest.raises(KeyError), StringsWriter(path) as writer:
        writer.write(["north"])
        raise KeyError
    StringsWriter(path).write(["north"])
    with pytest.raises(ValueError, match="level"):
        StringsWriter(path, level="none")
    assert os.listdir(path.parent) == [path.name] and list(Strings.open(path)) == ROWS


def test_a_writer_holds_little_of_what_it_writes(tmp_path):
    code = """
        import os, sys, gfsst
        with gfsst.StringsWriter(sys.argv[1], level="fast", threads=1) as writer:
            for _ in range(400):
                writer.write([os.urandom(1 << 10) for _ in range(1 << 10)])
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    assert int(run_alone(code, tmp_path / "a")) < 300 << 10
    assert Strings.open(tmp_path / "a", binary=True).decoded_len == 400 << 20
    (tmp_path / "a").unlink()
