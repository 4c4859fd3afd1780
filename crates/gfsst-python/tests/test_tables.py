"""Tables, against pyarrow."""

import decimal
import io
import operator
import os
import pickle
import struct
import uuid

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from samples import damaged
from stores import COUNTS
from tables import DAY, NOON, plain, sample

import gfsst
from gfsst import Strings, Table, TableWriter, col

ARROW = sample()
ROWS = ARROW.to_pylist()
TABLE = Table.from_arrow(ARROW)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    TABLE[:1000].save(folder / "a.gfsst")
    Table.from_arrow(ARROW[1000:]).save(folder / "b.gfsst")
    return folder


@pytest.fixture(params=["memory", "folder", "url", "file object"])
def table(request, folder):
    COUNTS.delay = 0.002
    return {
        "memory": lambda: TABLE,
        "folder": lambda: Table.open(folder),
        "url": lambda: Table.open(f"async://{folder}"),
        "file object": lambda: Table.open(io.BytesIO(TABLE.to_bytes())),
    }[request.param]()


def test_a_table_comes_back_in_every_library(table):
    assert table.schema.equals(ARROW.schema, check_metadata=True)
    assert (len(table), table.column_names) == (len(ARROW), ARROW.column_names)
    assert plain(pa.table(table)) == plain(ARROW)
    assert list(table) == ROWS
    assert pl.DataFrame(table).to_dicts() == ROWS
    assert pd.DataFrame.from_arrow(table.scan(["id"]))["id"].tolist() == list(range(len(ROWS)))
    scan = table.scan(["small"], col("text").like("%gate%"))
    expected = pc.sum(ARROW.filter(pc.match_like(ARROW["text"], "%gate%"))["small"]).as_py()
    for _ in range(2):
        assert duckdb.from_arrow(scan).sum("small").fetchall() == [(expected,)]
    table.check()


def test_rows_are_dicts(table):
    picks = [2999, 3, 1000, 999, 3, -1]
    expected = [ROWS[row] for row in picks]
    for indices in [picks, np.array(picks), iter(picks), pa.array(picks)]:
        assert table.__getitems__(indices) == expected
    assert [table[row] for row in picks] == list(table[picks]) == expected
    assert table.gather([]) == []
    assert table[990:][5:20].select(["tokens", "id"])[-1] == {
        k: ROWS[1009][k] for k in ["tokens", "id"]
    }
    assert list(table[::-700]) == ROWS[::-700]
    assert list(table[table["text"].equal("gate")]) == [
        row for row in ROWS if row["text"] == "gate"
    ]
    for key, error in [
        (3000, IndexError),
        ([None], TypeError),
        ("lost", KeyError),
        (["lost"], KeyError),
    ]:
        with pytest.raises(error):
            table[key]


def test_a_loader_fetches_nothing_once_the_table_is_cached(folder):
    for cache in [None, 0]:
        table = Table.open(f"async://{folder}", cache=cache)
        for _ in range(3):
            COUNTS.reset()
            assert table.gather(range(0, 3000, 7)) == ROWS[::7]
        assert (COUNTS.bytes == 0) == (cache is None)


def test_columns_are_strings_or_pyarrows(table):
    for name in ["text", "mode", "blob"]:
        assert isinstance(table[name], Strings)
        assert list(table[5:].column(name)) == ARROW[name].to_pylist()[5:]
    assert table[5:]["day"] == ARROW["day"][5:]


FILTERS = [
    (col("text").like("%gate_"), pc.match_like(pc.field("text"), "%gate_")),
    (col("text").ilike("ÜBER%"), pc.match_like(pc.field("text"), "ÜBER%", ignore_case=True)),
    (col("text").regex("h g|京$"), pc.match_substring_regex(pc.field("text"), "h g|京$")),
    (col("text").starts_with("north"), pc.starts_with(pc.field("text"), "north")),
    (col("text").ends_with("pier"), pc.ends_with(pc.field("text"), "pier")),
    (col("blob").contains(b"a"), pc.match_substring(pc.field("blob"), b"a")),
    (col("mode").is_in(["air", None]), pc.field("mode").isin(["air", None])),
    (col("small").is_in(pa.array([1, 2, None])), pc.field("small").isin([1, 2, None])),
    (col("small").is_in([]), pc.field("small").isin(pa.array([], pa.int8()))),
    (col("tokens").is_null(), pc.field("tokens").is_null()),
    (col("small") < 1000, pc.field("small") < 1000),
    (col("day") < "2020-01-03", pc.field("day") < DAY.replace(day=3)),
    (col("price") < 2, pc.field("price") < decimal.Decimal(2)),
    *[
        (compare(col(name), value), compare(pc.field(name), value))
        for compare in [
            operator.eq,
            operator.ne,
            operator.lt,
            operator.le,
            operator.gt,
            operator.ge,
        ]
        for name, value in [
            ("text", "north"),
            ("small", np.int64(7)),
            ("ratio", 0),
            ("flag", True),
            ("day", DAY),
            ("time", NOON),
            ("price", decimal.Decimal("2.5")),
        ]
    ],
]


def test_filters_give_pyarrows_rows():
    def ids(filter):
        return pa.table(TABLE.scan(["id"], pickle.loads(pickle.dumps(filter))))["id"].to_pylist()

    arrow = plain(ARROW)
    for (a, theirs_a), (b, theirs_b) in zip(FILTERS, FILTERS[7:] + FILTERS[:7], strict=True):
        for ours, theirs in [
            (a, theirs_a),
            (~(a & b), ~(theirs_a & theirs_b)),
            (~a | b, ~theirs_a | theirs_b),
        ]:
            assert ids(ours) == arrow.filter(theirs)["id"].to_pylist(), theirs


def test_a_scan_has_a_limit_and_batches():
    scan = TABLE[10:].scan(["id"], col("flag").is_valid(), limit=25, batch_rows=10)
    assert [len(batch) for batch in scan] == [10, 10, 5]
    assert pa.table(scan) == ARROW[10:].filter(pc.field("flag").is_valid())[:25].select(["id"])
    assert pa.table(TABLE.scan([], col("id") < 7)).num_rows == 7


def test_a_filter_that_does_not_suit_is_refused():
    for make, error in [
        (lambda: col("lost") == 1, KeyError),
        (lambda: col("id").like("a"), ValueError),
        (lambda: col("text").regex("("), ValueError),
        (lambda: col("text") == 5, TypeError),
        (lambda: col("id") == 1.5, TypeError),
        (lambda: col("id") == "1", TypeError),
        (lambda: col("id") == None, TypeError),  # noqa: E711
        (lambda: col("id") == 1 << 70, ValueError),
        (lambda: col("day") < NOON, ValueError),
        (lambda: col("price") < decimal.Decimal("0.001"), ValueError),
        (lambda: 1 < col("id") < 5, TypeError),
        (lambda: pc.field("id") < 5, TypeError),
    ]:
        with pytest.raises(error):
            TABLE.scan(filter=make())


def test_every_source_and_layout_goes_in():
    simple = ARROW.select(["id", "text", "tokens"])
    for source in [
        simple.to_reader(max_chunksize=7),
        simple.to_batches()[0],
        pl.DataFrame(simple),
        duckdb.from_arrow(simple),
        Table.from_arrow(simple),
    ]:
        assert list(Table.from_arrow(source)) == simple.to_pylist()
    assert list(Table.from_arrow(pd.DataFrame({"a": ["x", None]}))) == [{"a": "x"}, {"a": None}]
    nulls = pl.DataFrame({"a": [None, None], "b": [[None], None], "c": [{"d": None}] * 2})
    assert list(Table.from_arrow(nulls)) == nulls.to_dicts()

    rare = pa.table(
        {
            "uuid": pa.array([None, uuid.UUID(int=7).bytes, None], pa.uuid()),
            "map": pa.array([[], [("a", 1)], None], pa.map_(pa.string(), pa.int8())),
            "vector": pa.array([[0, 0], [1.5, 2], None], pa.list_(pa.float32(), 2)),
            "views": pa.array([[], ["a"], None], pa.list_view(pa.string_view())),
            "nested": pa.array([[], [[1], None], None], pa.large_list(pa.list_(pa.uint64()))),
            "runs": pc.run_end_encode(pa.array([1, 1, 2])),
        }
    )[1:]
    assert list(Table.from_arrow(rare)) == Table.from_arrow(rare).gather([0, 1]) == rare.to_pylist()


def test_other_sources_are_refused():
    offsets = pa.py_buffer(struct.pack("=3i", 0, 1 << 30, 5))
    broken = pa.Array.from_buffers(pa.string(), 2, [None, offsets, pa.py_buffer(b"north")])
    hidden = pa.StructArray.from_arrays([[1]], ["a"], mask=pa.array([True]))
    for source, error in [
        ({"a": [1]}, TypeError),
        (pa.array([1]), TypeError),
        (pl.DataFrame({"a": pl.Series([object()], dtype=pl.Object)}), TypeError),
        (pa.StructArray.from_arrays([broken], ["a"]), ValueError),
        (pa.StructArray.from_arrays([pa.ListArray.from_arrays([0, 2], broken)], ["a"]), ValueError),
        (hidden, ValueError),
    ]:
        with pytest.raises(error):
            Table.from_arrow(source)


def test_damage_and_files_of_other_kinds_are_named():
    saved = TABLE.to_bytes()
    for call in [Table.check, list]:
        with pytest.raises(gfsst.DataError, match="checksum"):
            call(Table.from_bytes(damaged(saved, len(saved) // 2)))
    for call in [Strings.from_bytes, gfsst.decompress]:
        with pytest.raises(gfsst.DataError, match=r"gfsst\.Table opens"):
            call(saved)
    with pytest.raises(gfsst.DataError, match=r"gfsst\.Strings opens"):
        Table.from_bytes(Strings(["a"]).to_bytes())
    limited = pickle.loads(pickle.dumps(Table.from_bytes(saved, limit=1000)))
    with pytest.raises(gfsst.DataError, match="over the limit"):
        limited.select(["text"]).gather(range(1000))


def test_what_was_opened_pickles_as_its_path(folder):
    opened = Table.open(folder)
    for made in [opened, opened[5:][:2000].select(["text", "id"]), opened[7:]["text"][2:]]:
        pickled = pickle.dumps(made)
        assert len(pickled) < 1000 and list(pickle.loads(pickled)) == list(made)
    for made in [opened[::2][1:], TABLE[["id"]][1:]]:
        assert list(pickle.loads(pickle.dumps(made))) == list(made)


def test_a_writer_takes_batch_after_batch(tmp_path):
    with TableWriter(path := tmp_path / "a") as writer:
        writer.write(ARROW[:0])
        with pytest.raises(ValueError, match="12 columns"):
            writer.write(ARROW.select(["id"]))
        writer.write(ARROW[:10].to_batches()[0])
        writer.write(ARROW[10:].to_reader(max_chunksize=999))
    assert list(Table.open(path)) == ROWS
    with pytest.raises(ValueError, match="no schema"), TableWriter(path):
        pass
    assert os.listdir(tmp_path) == ["a"] and len(Table.open(path)) == len(ROWS)


def test_quick_rows_rule_out_edits():
    rows = [f"/srv/data/2020/part-{number // 9}/file-{number}.txt" for number in range(20_000)]
    for quick_rows in [False, True]:
        table = Table.from_arrow(pa.table({"a": rows}), quick_rows=quick_rows)
        for strings in [Strings(rows, quick_rows=quick_rows), table["a"]]:
            assert ("edits" in repr(strings)) != quick_rows
    assert "edits" not in repr(Table.from_arrow(pa.table({"a": rows}))["a"])
