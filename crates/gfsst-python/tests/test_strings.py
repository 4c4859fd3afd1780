import copy
import gc
import io
import mmap
import os
import pickle
import struct
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from samples import damaged, rows

import gfsst
from gfsst import Strings

ROWS = [None if number % 11 == 3 else row for number, row in enumerate(rows(10_000))]
ARRAY = pa.array(ROWS)
STRINGS = Strings.from_arrow(ARRAY)
TYPES = ["string", "large_string", "string_view", "binary", "large_binary", "binary_view"]


@pytest.mark.parametrize("type", TYPES)
def test_a_type_comes_back_as_it_went_in_or_as_asked(type):
    array = ARRAY.cast(type)
    for source in [array, array[5:999], array[7:7], pa.chunked_array([array[:9], array[70:]])]:
        strings = Strings.from_arrow(source)
        assert pa.array(strings).type == array.type
        assert pa.array(strings).to_pylist() == source.to_pylist() == list(strings)
    assert pa.array(STRINGS, type=array.type) == array
    assert pa.chunked_array(STRINGS, type=array.type) == pa.chunked_array([array])


def test_every_source_gives_the_same_column():
    table = pa.table({"words": ARRAY})
    for source in [
        ARRAY.dictionary_encode(),
        table,
        table.to_batches()[0],
        table.to_reader(max_chunksize=999),
        pl.Series(ROWS),
        pl.Series(ROWS, dtype=pl.Categorical),
        pl.DataFrame({"words": ROWS}),
        duckdb.from_arrow(table),
        table.to_pandas()["words"],
        STRINGS,
    ]:
        assert Strings.from_arrow(source).to_bytes() == STRINGS.to_bytes()
    assert Strings(iter(ROWS)).to_bytes() == Strings(ARRAY).to_bytes() == STRINGS.to_bytes()
    assert pl.Series(STRINGS).to_list() == ROWS


def test_odd_columns():
    masked = pa.StructArray.from_arrays(
        [["a", "b", "c"]], ["x"], mask=pa.array([False, True, False])
    )
    assert list(Strings.from_arrow(masked[1:])) == [None, "c"]
    assert list(Strings.from_arrow(pa.array([None, None]))) == [None, None]
    assert list(Strings.from_arrow(pa.chunked_array([], pa.string()))) == list(Strings()) == []
    fixed = pa.array([b"ab", None, b"\xff\0"], pa.binary(2))
    assert pa.array(Strings.from_arrow(fixed)) == fixed
    assert list(Strings(["a", b"\xff", None])) == [b"a", b"\xff", None]


def test_other_sources_are_refused():
    for source, cause in [(["a"], "list"), (pa.array([1]), "Int64"), (pa.array([["a"]]), "List")]:
        with pytest.raises(TypeError, match=cause):
            Strings.from_arrow(source)
    with pytest.raises(ValueError, match="2 columns"):
        Strings.from_arrow(pa.table({"a": ["x"], "b": ["y"]}))
    for rows_ in ["north", [1]]:
        with pytest.raises(TypeError):
            Strings(rows_)


def test_malformed_arrays_are_refused():
    def raw(type, *buffers):
        return pa.Array.from_buffers(type, 2, [None, *map(pa.py_buffer, buffers)])

    view = struct.pack("=i4sii", 99, b"nort", 0, 1 << 30)
    for array in [
        raw(pa.string(), struct.pack("=3i", 0, 1 << 30, 5), b"north"),
        raw(pa.string_view(), view * 2, b"north"),
        pa.DictionaryArray.from_arrays([0, 1 << 30], ["a"], safe=False),
    ]:
        for source in [array, pa.chunked_array([array, array])]:
            with pytest.raises(ValueError):
                Strings.from_arrow(source)


def test_misused_capsules_are_refused():
    class Producer:
        def __init__(self, *capsules):
            self.__arrow_c_array__ = lambda: capsules

    schema, array = ARRAY.__arrow_c_array__()
    with pytest.raises(TypeError, match="arrow_schema"):
        Strings.from_arrow(Producer(array, schema))
    assert len(Strings.from_arrow(Producer(schema, array))) == len(ROWS)
    with pytest.raises(ValueError, match="released"):
        Strings.from_arrow(Producer(schema, array))
    with pytest.raises(ValueError, match="released"):
        STRINGS.__arrow_c_array__(schema)


def test_a_failing_stream_names_its_cause_and_inputs_are_released():
    def batches():
        yield pa.record_batch({"a": pa.array(ROWS)})
        raise KeyError("mine")

    gc.collect()  # Arrays that other tests left in cycles would be freed in between.
    before = pa.total_allocated_bytes()
    with pytest.raises(ValueError, match="mine"):
        Strings.from_arrow(pa.RecordBatchReader.from_batches(pa.schema({"a": "string"}), batches()))
    Strings.from_arrow(pa.array(ROWS))
    assert pa.total_allocated_bytes() == before


def test_it_is_a_sequence():
    assert (len(STRINGS), STRINGS.null_count) == (len(ROWS), ARRAY.null_count)
    assert STRINGS.decoded_len == sum(len(row.encode()) for row in ROWS if row)
    for index in [0, 3, -1, -len(ROWS), np.int64(5)]:
        assert STRINGS[index] == ROWS[index]
    for index in np.s_[5:50, -9:, 9:2, 7:99_999, ::-7, 99_999:]:
        assert STRINGS[index].to_pylist() == ROWS[index]
    for index in [len(ROWS), -len(ROWS) - 1, 1 << 70]:
        with pytest.raises(IndexError):
            STRINGS[index]
    assert list(Strings.concat([STRINGS[:2], Strings(["x"])])) == [*ROWS[:2], "x"]


def test_saving_and_opening(tmp_path):
    path = tmp_path / "words.gfsst"
    STRINGS.save(path)
    STRINGS.save(stored := io.BytesIO())
    assert path.read_bytes() == stored.getvalue() == STRINGS.to_bytes()
    assert STRINGS.compressed_len == path.stat().st_size
    stored.seek(0)
    for opened in [Strings.open(path), Strings.open(stored), Strings.from_bytes(stored.getvalue())]:
        assert pa.array(opened) == ARRAY
    assert Strings.open(path, binary=True)[0] == ROWS[0].encode()
    with pytest.raises(gfsst.DataError, match="over the limit"):
        pa.array(Strings.open(path, limit=100))
    for call in [Strings.open, STRINGS.save]:
        with pytest.raises(FileNotFoundError, match=r"missing/file"):
            call(tmp_path / "missing/file")


def test_a_file_of_the_other_kind_says_what_reads_it():
    with pytest.raises(gfsst.DataError, match=r"gfsst\.Strings opens"):
        gfsst.decompress(STRINGS.to_bytes())
    with pytest.raises(gfsst.DataError, match=r"gfsst\.open reads"):
        Strings.from_bytes(gfsst.compress(b"north"))


def test_stored_columns_open():
    folder = Path(__file__).parents[2] / "gfsst-strings/tests/fixtures/v1"
    lines = (folder / "rows.txt").read_bytes().removesuffix(b"\n").split(b"\n")
    assert list(Strings.open(folder / "lines.gfsst", binary=True)) == lines


def test_saving_replaces_a_file_only_when_whole(tmp_path):
    path = tmp_path / "words.gfsst"
    STRINGS.save(path)
    path.chmod(0o600)
    opened = Strings.open(path)
    Strings.concat([opened, opened]).save(path)
    assert list(opened) * 2 == list(Strings.open(path)) == ROWS * 2
    with pytest.raises(gfsst.DataError):
        Strings.from_bytes(damaged(STRINGS.to_bytes(), 9000)).save(path)
    assert (os.listdir(tmp_path), path.stat().st_mode & 0o777) == ([path.name], 0o600)
    assert len(Strings.open(path)) == 2 * len(ROWS)


def test_opening_is_lazy():
    opened = Strings.open(io.BytesIO(damaged(STRINGS.to_bytes(), 9000)))
    assert len(opened) == len(ROWS)
    for call in [Strings.check, pa.array]:
        with pytest.raises(gfsst.DataError, match="checksum"):
            call(opened)
    with pytest.raises(OSError, match="checksum"):
        pa.chunked_array(opened)


def test_text_that_is_not_utf8_is_an_error():
    strings = Strings.from_bytes(Strings([b"a", b"\xff"]).to_bytes())
    with pytest.raises(gfsst.DataError, match="row 1 is not valid UTF-8"):
        pa.array(strings)
    with pytest.raises(UnicodeDecodeError):
        strings[1]


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles_keep_rows_and_type(protocol):
    strings = Strings.from_arrow(ARRAY.cast("large_binary"))
    for column in [strings, strings[3:99], copy.deepcopy(strings)]:
        assert pa.array(pickle.loads(pickle.dumps(column, protocol))) == pa.array(column)


def test_pickling_copies_nothing():
    def lend(strings):
        buffers = []
        stream = pickle.dumps(strings, 5, buffer_callback=buffers.append)
        assert len(stream) < 200
        return stream, buffers, pa.py_buffer(*buffers).address

    stream, buffers, address = lend(STRINGS)
    loaded = pickle.loads(stream, buffers=buffers)
    assert lend(STRINGS)[2] == lend(loaded)[2] == address
    assert list(loaded) == ROWS


def test_writable_memory_is_not_trusted():
    saved = bytearray(STRINGS.to_bytes())
    strings = Strings.from_bytes(saved)
    saved[:] = b""
    assert list(strings) == ROWS


def test_all_that_is_made_from_a_limited_column_keeps_the_limit():
    saved = Strings(["north" * 200] * 10_000).to_bytes()
    for limit in [5000, 1 << 20]:
        limited, free = Strings.from_bytes(saved, limit=limit), Strings.from_bytes(saved)
        for column in [
            limited,
            pickle.loads(pickle.dumps(limited)),
            pickle.loads(pickle.dumps(limited[1:], 2)),
            copy.copy(limited),
            copy.deepcopy(limited),
            limited.take([0] * 10_000),
            limited.filter([True] * 10_000),
            Strings.concat([free, limited[:1]]),
            Strings.concat([Strings(limited[:1])] * 10_000),
        ]:
            assert column[0] == "north" * 200
            for call in [Strings.to_pylist, pa.array]:
                with pytest.raises(gfsst.DataError, match="over the limit"):
                    call(column)


def test_a_second_check_sees_that_a_mapped_file_has_changed(tmp_path):
    STRINGS.save(tmp_path / "a")
    with open(tmp_path / "a", "r+b", buffering=0) as file:
        opened = Strings.from_bytes(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        opened.check()
        file.write(damaged(STRINGS.to_bytes(), 9000))
    for call in [Strings.check, list]:
        with pytest.raises(gfsst.DataError, match="checksum"):
            call(opened)


def test_merging_parts_keeps_the_rows_and_shrinks_the_column():
    rows = [f"berth {row % 50}" if row % 9 else None for row in range(2000)]
    joined = Strings.concat(Strings(rows[at : at + 20]) for at in range(0, 2000, 20))
    merged = joined.merge_parts()
    assert merged.to_pylist() == rows
    assert merged.to_bytes() == Strings(rows).to_bytes()
    assert len(merged.to_bytes()) < len(joined.to_bytes()) / 5
