import errno
import functools
import io
import os
import random
import threading

import duckdb
import fsspec
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from samples import damaged, text

import gfsst

DATA = text(1_000_000)
FRAME = gfsst.compress(DATA, segment_size=300_000)


def test_a_file_has_the_bytes_of_compress(tmp_path):
    with gfsst.open(tmp_path / "a.gfsst", "wb", segment_size=300_000) as file:
        for start in range(0, len(DATA), 70_001):
            file.write(DATA[start : start + 70_001])
        assert file.tell() == len(DATA)
    assert (tmp_path / "a.gfsst").read_bytes() == FRAME
    with gfsst.open(os.fsencode(tmp_path / "a.gfsst")) as file:
        assert file.read() == DATA


def test_text_modes(tmp_path):
    path = tmp_path / "a.gfsst"
    with gfsst.open(path, "xt", encoding="utf-16-le") as file:
        file.write("über\n")
    with gfsst.open(path, "at", encoding="utf-16-le", newline="\r\n") as file:
        print("東京", file=file)
    with gfsst.open(path, "rt", encoding="utf-16-le") as file:
        assert (file.readline(), file.name) == ("über\n", str(path))
        place = file.tell()
        assert list(file) == ["東京\n"]
        file.seek(place)
        assert file.read() == "東京\n"
    with pytest.raises(FileExistsError):
        gfsst.open(path, "x")


def test_bad_arguments_leave_the_file_alone(tmp_path):
    path = tmp_path / "a.gfsst"
    path.write_bytes(FRAME)
    for mode, options in [("w+", {}), ("wtb", {}), ("w", {"newline": ""}), ("w", {"level": "?"})]:
        with pytest.raises(ValueError):
            gfsst.open(path, mode, **options)
    with pytest.raises(LookupError):
        gfsst.open(path, "wt", encoding="unknown")
    with pytest.raises(TypeError, match="path or a file"):
        gfsst.open(3)
    assert path.read_bytes() == FRAME


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_seeks_agree_with_a_plain_file(backend):
    stored = io.BytesIO(b"prefix" + FRAME + gfsst.compress(b"") + FRAME)
    stored.seek(6)
    choose, plain = random.Random(1), io.BytesIO(DATA * 2)
    with gfsst.open(stored, backend=backend) as file:
        for _ in range(20):
            length = choose.choice([1, 100, 200_000])
            assert (file.read(length), file.readline()) == (plain.read(length), plain.readline())
            whence = choose.randrange(3)
            offset = choose.randrange(2_100_000) - [0, plain.tell(), 2 * len(DATA)][whence]
            assert file.seek(offset, whence) == plain.seek(offset, whence) == file.tell()
        with pytest.raises(ValueError):
            file.seek(-1)
    assert not stored.closed


def test_a_seek_reads_little():
    class Counted(io.BytesIO):
        total = 0

        def read(self, size):
            self.total += size
            return super().read(size)

    stored = Counted(gfsst.compress(text(20 << 20)))
    file = gfsst.open(stored)
    file.seek(15 << 20)
    assert file.read(10) == text(20 << 20)[15 << 20 :][:10]
    assert stored.total < 100_000


def test_damage_spoils_only_its_own_block():
    file = gfsst.open(io.BytesIO(damaged(FRAME, 60_000)))
    with pytest.raises(gfsst.DataError, match="checksum"):
        file.read()
    file.seek(0)
    assert file.read(65_536 + 9) == DATA[: 65_536 + 9]
    file.seek(900_000)
    assert file.read() == DATA[900_000:]


def test_a_cut_file_gives_its_intact_start():
    file = gfsst.open(io.BytesIO(FRAME[:-1000]))
    assert file.read(10) == DATA[:10]
    with pytest.raises(gfsst.DataError, match="truncated"):
        file.seek(0, os.SEEK_END)
    assert file.read(800_000) == DATA[10:800_010]
    with pytest.raises(gfsst.DataError, match="truncated"):
        file.read()


def test_pipes():
    source, sink = os.pipe()

    def write():
        with open(sink, "wb", buffering=0) as pipe, gfsst.open(pipe, "wb") as file:
            file.write(DATA)

    threading.Thread(target=write).start()
    with open(source, "rb", buffering=0) as pipe, gfsst.open(pipe) as file:
        assert not file.seekable()
        assert b"".join(file) == DATA


def test_a_closed_file_says_so_and_no_file_has_a_descriptor():
    for mode in ["rb", "rt", "wb", "wt"]:
        with gfsst.open(io.BytesIO(FRAME), mode) as file:
            assert file.tell() == 0
            with pytest.raises(io.UnsupportedOperation, match="bypass the compression"):
                file.fileno()
        data = "a" if "t" in mode else b"a"
        use = file.read if "r" in mode else functools.partial(file.write, data)
        for call in [file.tell, file.flush, use]:
            with pytest.raises(ValueError, match="closed"):
                call()


def test_reading_goes_on_after_the_file_has_failed_once():
    class Flaky(io.BytesIO):
        reads = 0

        def read(self, size):
            self.reads += 1
            if self.reads == 8:
                raise TimeoutError
            return super().read(size)

    file, read = gfsst.open(Flaky(FRAME)), b""
    with pytest.raises(TimeoutError):
        while chunk := file.read1():
            read += chunk
    assert read + file.read() == DATA


def test_the_errors_of_a_file_come_out_as_they_are():
    class Failing:
        def read(self, size):
            raise KeyError("mine")

    class Generous:
        def read(self, size):
            return bytes(size + 1)

    with pytest.raises(KeyError, match="mine"):
        gfsst.open(Failing()).read()
    with pytest.raises(OSError, match="more bytes"):
        gfsst.open(Generous()).read()
    with pytest.raises(TypeError, match="bytes-like"):
        gfsst.open(io.StringIO("text")).read()
    with pytest.raises(OSError) as raised, gfsst.open("/dev/full", "wb") as file:
        file.write(DATA)
    assert raised.value.errno == errno.ENOSPC
    assert file.closed


def test_a_sink_that_failed_once_is_never_finished():
    class Flaky(io.BytesIO):
        failures = 1

        def write(self, data):
            if self.failures:
                self.failures -= 1
                raise TimeoutError
            return super().write(data)

    file = gfsst.open(sink := Flaky(), "wb", segment_size=1 << 20)
    with pytest.raises(TimeoutError):
        file.write(text(5 << 20))
    with pytest.raises(OSError, match="TimeoutError"):
        file.close()
    assert sink.getvalue() == b""


def test_fsspec_infers_the_suffix():
    url = "memory://table.csv.gfsst"
    with fsspec.open(url, "wt", compression="infer") as file:
        file.write("a,b\n1,north\n")
    with fsspec.open(url) as file:
        assert gfsst.decompress(file.read()) == b"a,b\n1,north\n"
    with fsspec.open(url, compression="infer") as file:
        assert pyarrow.csv.read_csv(file) == pa.table({"a": [1], "b": ["north"]})


def test_closing_lets_go_of_the_file(tmp_path):
    filesystem = fsspec.filesystem("file")
    with filesystem.open(tmp_path / "a.gfsst", "wb", compression="infer") as file:
        file.write(b"north")
    assert gfsst.decompress((tmp_path / "a.gfsst").read_bytes()) == b"north"


def test_libraries_that_look_for_a_plain_file_do_not_find_one(tmp_path):
    path = tmp_path / "a.gfsst"
    with gfsst.open(path, "wb") as file:
        np.save(file, np.arange(3))
    with gfsst.open(path) as file:
        assert np.load(file).tolist() == [0, 1, 2]
    with gfsst.open(path, "wb") as file:
        pl.DataFrame({"a": [1]}).write_csv(file)
    with gfsst.open(path) as file:
        assert pl.read_csv(file).to_dict(as_series=False) == {"a": [1]}


TABLE = pd.DataFrame({"a": [1, 2], "b": ["north", "über"]})
FORMATS = {
    "pandas parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "pandas feather": (pd.DataFrame.to_feather, pd.read_feather),
    "pandas pickle": (pd.DataFrame.to_pickle, pd.read_pickle),
    "pandas json": (pd.DataFrame.to_json, pd.read_json),
    "pandas utf-16": (
        lambda table, file: table.to_csv(file, encoding="utf-16", index=False),
        lambda file: pd.read_csv(file, encoding="utf-16"),
    ),
    "pyarrow": (
        lambda table, file: pyarrow.parquet.write_table(pa.table(table), file),
        lambda file: pyarrow.parquet.read_table(file).to_pandas(),
    ),
    "polars": (
        lambda table, file: pl.from_pandas(table).write_parquet(file),
        lambda file: pl.read_parquet(file).to_pandas(),
    ),
    "duckdb": (
        lambda table, file: table.to_csv(file, index=False),
        lambda file: duckdb.read_csv(file).df(),
    ),
    "numpy zip": (
        lambda table, file: np.savez(file, a=table["a"], b=list(table["b"])),
        lambda file: pd.DataFrame(dict(np.load(file))),
    ),
}


@pytest.mark.parametrize("library", FORMATS)
def test_what_a_library_writes_reads_back(library, tmp_path):
    write, read = FORMATS[library]
    with gfsst.open(tmp_path / "a.gfsst", "wb") as file:
        write(TABLE, file)
    assert gfsst.decompress((tmp_path / "a.gfsst").read_bytes())
    with gfsst.open(tmp_path / "a.gfsst") as file:
        assert read(file).to_dict("list") == TABLE.to_dict("list")


@pytest.mark.parametrize("newline", [None, "", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_text_is_what_a_plain_file_would_hold(encoding, newline, tmp_path):
    openers = {
        "plain": open,
        "a.gfsst": gfsst.open,
        "b.gfsst": functools.partial(fsspec.open, compression="infer"),
    }
    results = []
    for name, opener in openers.items():
        for mode in ["wt", "at"]:
            with opener(tmp_path / name, mode, encoding=encoding, newline=newline) as file:
                file.write("über\nsouth\r\n")
        stored = (tmp_path / name).read_bytes()
        with opener(tmp_path / name, "rt", encoding=encoding, newline=newline) as file:
            results.append((stored if name == "plain" else gfsst.decompress(stored), list(file)))
    assert results == [results[0]] * 3
