"""Only text and bytes become rows, in whichever layout Arrow has them."""

import array
import ctypes
import mmap
import pickle
import uuid
from pathlib import Path

import duckdb
import nanoarrow
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import gfsst
from gfsst import Strings

ROWS = ["north", "north", None, None, "über", ""]
STRINGS = Strings(ROWS)


@pytest.mark.parametrize(
    "row",
    [
        404,
        float("nan"),
        Path("a"),
        pd.NA,
        np.float64("nan"),
        np.uint8(7),
        np.bool_(True),
        np.datetime64("2020-01-01"),
        np.array(["a"], object),
        np.array(["a"]),
        np.arange(3),
        array.array("d", [1]),
        ctypes.c_char_p(b"a"),
    ],
    ids=lambda row: type(row).__name__,
)
def test_anything_else_is_no_row_and_no_value(row):
    calls = [
        lambda: Strings(["a", row]),
        lambda: STRINGS.equal(row),
        lambda: STRINGS.contains(row),
        lambda: STRINGS.is_in([row]),
    ]
    for call in calls:
        with pytest.raises(TypeError, match=type(row).__name__):
            call()


def test_any_sequence_of_bytes_is_a_row():
    mapped = mmap.mmap(-1, 2)
    mapped.write(b"ab")
    given = [
        bytearray(b"ab"),
        memoryview(b"a-b")[::2],
        mapped,
        pa.py_buffer(b"ab"),
        np.bytes_(b"ab"),
    ]
    assert list(Strings([*given, np.frombuffer(b"ab", np.uint8)])) == [b"ab"] * 6
    assert list(Strings(np.array(["a", "b"]))) == list(Strings(np.array(["a", "b"], "T")))

    def reused(buffer):
        for buffer[0] in b"ab":
            yield buffer

    assert list(Strings(reused(bytearray(1)))) == [b"a", b"b"]


class Pickled(pa.ExtensionType):
    def __init__(self):
        super().__init__(pa.large_binary(), "ray.data.arrow_pickled_object")

    def __arrow_ext_serialize__(self):
        return b""


def test_columns_of_objects_are_refused():
    objects = pl.Series([Path("a")], dtype=pl.Object)
    pickles = pa.ExtensionArray.from_storage(Pickled(), pa.array([b"."], pa.large_binary()))
    for column, name in [
        (pd.DataFrame({"a": ["x"]}).to_numpy(), "ndarray"),
        (objects, "Object"),
        (objects.to_frame(), "Object"),
        (pickles, "pickled"),
        (pa.table({"a": pickles}), "pickled"),
        (pa.DictionaryArray.from_arrays([0], pickles), "pickled"),
        (pc.run_end_encode(pa.array([1])), "Int64"),
    ]:
        with pytest.raises(TypeError, match=name):
            Strings(column)


def test_addresses_are_never_compressed(tmp_path):
    with gfsst.open(tmp_path / "a", "wb") as file:
        for data in [
            np.array(["a", "b"], object),
            np.array(["a", "b", "c"], object)[::2],
            np.array(["a" * 99], "T"),
            np.zeros(2, [("when", "M8[s]"), ("what", "O")]),
            (ctypes.c_char_p * 2)(b"a", b"b"),
            (ctypes.c_wchar_p * 2)("a", "b"),
            (ctypes.c_void_p * 2)(),
        ]:
            for call in [gfsst.compress, gfsst.train_table, file.write]:
                with pytest.raises(TypeError, match="addresses"):
                    call(data)


def test_times_and_complex_numbers_are_data():
    times = np.arange(6).astype("datetime64[s]")
    records = np.zeros(3, [("Post", "M8[s]"), ("zone", "c16")])
    for data in [times, times[::2], times - times[1], records, np.ones(3, complex)]:
        frame, restored = gfsst.compress(data), np.empty_like(data)
        gfsst.Decompressor().decompress_into(frame, restored)
        assert gfsst.decompress(frame) == data.tobytes() == restored.tobytes()


def test_a_mask_is_no_list_of_indices():
    for mask in [[False, False, True], [0, True], np.array([False, True])]:
        with pytest.raises(TypeError, match="bool"):
            STRINGS.take(mask)
    with pytest.raises(TypeError):
        STRINGS.filter([0, 1, 0, 1, 0, 1])


def test_every_layout_gives_the_rows():
    plain = pa.array(ROWS)
    runs = pc.run_end_encode(plain)
    hidden = pa.array([False, False, False, True, False, False])
    for column in [
        runs,
        pc.run_end_encode(plain.cast("large_string"), run_end_type=pa.int16()),
        pa.RunEndEncodedArray.from_arrays(runs.run_ends, runs.values.dictionary_encode()),
        pa.DictionaryArray.from_arrays([0, 1, 2, None, 4, 5], runs),
        pa.DictionaryArray.from_arrays(range(6), plain.dictionary_encode()),
        pa.StructArray.from_arrays(
            [pc.run_end_encode(pa.array([*ROWS[:3], "x", *ROWS[4:]]))], ["a"], mask=hidden
        ),
    ]:
        assert list(Strings(column)) == ROWS
        assert list(Strings(column[1:5])) == ROWS[1:5]
        assert list(Strings(pa.chunked_array([column[:0], column, column[3:]]))) == ROWS + ROWS[3:]
    for column in [
        nanoarrow.Array(ROWS, nanoarrow.string()),
        pd.Series(ROWS, dtype=object),
        pd.Series(ROWS, dtype="category"),
        pl.Series(ROWS, dtype=pl.Enum(["north", "über", ""])),
    ]:
        assert list(Strings(column)) == ROWS


def test_every_layout_of_nulls_gives_nulls():
    nulls = pl.Series([None, None])
    for column in [
        nulls,
        nulls.to_frame(),
        pd.Series([None, None]),
        pa.nulls(2).dictionary_encode(),
        pc.run_end_encode(pa.nulls(2)),
        duckdb.sql("select null::varchar from range(2)"),
    ]:
        assert list(Strings(column)) == [None, None]
    assert list(STRINGS.take(nulls)) == [None, None]
    assert list(STRINGS[:2].filter(nulls)) == []


@pytest.mark.parametrize(
    "column",
    [pa.array(['{"a": 1}', None], pa.json_()), pa.array([uuid.UUID(int=7).bytes, None], pa.uuid())],
    ids=["json", "uuid"],
)
def test_an_extension_type_comes_back(column):
    strings = Strings(pa.table({"a": column}))
    made = [strings[:], strings.take([0, 1]), strings.filter([True, True]), Strings(strings)]
    for same in [*made, Strings.concat([strings]), pickle.loads(pickle.dumps(strings))]:
        assert pa.array(same) == column
        assert pa.chunked_array(same).type == column.type
    storage = column.type.storage_type
    assert pa.array(strings, type=storage) == column.storage
    requested = Strings(column.storage).__arrow_c_array__(column.type.__arrow_c_schema__())
    assert pa.Array._import_from_c_capsule(*requested) == column
    assert pa.array(Strings.concat([strings, Strings(column.storage)])).type == storage


def test_a_request_for_a_table_is_an_error():
    table = pa.schema({"a": pa.string(), "b": pa.string()})
    mask = STRINGS.like("%")
    for export in [STRINGS.__arrow_c_array__, STRINGS.__arrow_c_stream__, mask.__arrow_c_array__]:
        with pytest.raises(ValueError, match="2 fields"):
            export(table.__arrow_c_schema__())


def test_none_among_values_finds_the_null_rows():
    expected = pc.is_in(pa.array(ROWS), pa.array(["north", None]))
    for values in [["north", None], pa.array(["north", None]), pl.Series(["north", None])]:
        assert pa.array(STRINGS.is_in(values)) == expected
