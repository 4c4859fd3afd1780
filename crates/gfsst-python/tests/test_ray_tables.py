"""Ray's source and sink for tables, with their tasks called in this process."""

import decimal
import os
from types import SimpleNamespace

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from ray.data.block import BlockAccessor
from ray.data.expressions import col, lit
from stores import COUNTS, Async
from tables import DAY, NOON, plain, sample
from tasks import blocks_of, commit

import gfsst
from gfsst import Table
from gfsst.ray import GfsstTableDatasink, GfsstTableDatasource
from gfsst.ray._expressions import split

PUSHED = [
    col("text").str.starts_with("north"),
    col("text").str.ends_with("pier"),
    col("text").str.contains("h g"),
    col("text").str.match("%gate_%"),
    col("text").is_in(["gate", ""]),
    col("text").not_in(["gate", ""]),
    col("small").is_in([1, 2, None]),
    col("small").not_in([1, None]),
    col("mode") == "air",
    lit(7) < col("small"),
    col("day") >= DAY,
    col("time") != NOON,
    col("price") <= decimal.Decimal("2.5"),
    col("tokens").is_null(),
    col("text").is_not_null(),
]
LEFT_TO_RAY = [
    col("text").str.match_regex(r"^\w+$"),
    col("text").str.contains("GATE", ignore_case=True),
    col("text").str.len() > 9,
    col("ratio") > 0,
    col("small") > 6.5,
    col("small") < col("id"),
    col("day") < NOON,
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    Table.from_arrow(sample()).save(path := tmp_path_factory.mktemp("ray") / "a.gfsst")
    return path


def test_predicates_give_rays_rows(path):
    assert all(split(predicate, Table.open(path))[1] == [] for predicate in PUSHED)
    assert all(split(predicate, Table.open(path))[0] == [] for predicate in LEFT_TO_RAY)
    every, source = PUSHED + LEFT_TO_RAY, GfsstTableDatasource(path, columns=["id"])
    for a, b in zip(every, every[9:] + every[:9], strict=True):
        for predicate in [a, ~a, a & b, ~(a | b)]:
            found = [
                row
                for block in blocks_of(source.apply_predicate(predicate), 1)
                for row in block.to_pylist()
            ]
            expected = BlockAccessor.for_block(plain(sample())).filter(predicate).select(["id"])
            assert found == expected.to_pylist(), predicate


def test_tasks_get_whole_groups_and_read_only_their_columns(tmp_path):
    count = 600_000
    table = pa.table({"n": range(count), "text": pa.array(range(count)).cast("string")})
    Table.from_arrow(table, level="fast").save(path := tmp_path / "a.gfsst")
    COUNTS.delay = 0
    source = GfsstTableDatasource([path, path], filesystem=Async())
    for tasks in [1, 4, 100]:
        counts = [task.metadata.num_rows for task in source.get_read_tasks(tasks)]
        assert (len(counts), sum(counts)) == (min(tasks, 6), 2 * count)
        assert pa.concat_tables(blocks_of(source, tasks)) == pa.concat_tables([table] * 2)

    source = GfsstTableDatasource(path, filter=gfsst.col("n") == 7)
    assert source.get_read_tasks(1)[0].metadata.num_rows is None
    assert blocks_of(source.apply_projection({"text": "text"}), 3) == [pa.table({"text": ["7"]})]
    for options in [{"columns": ["lost"]}, {"filter": gfsst.col("lost") == 7}]:
        with pytest.raises(KeyError, match="lost"):
            GfsstTableDatasource(path, **options)
    Table.from_arrow(table[:9]).save(path)
    with pytest.raises(gfsst.DataError, match=r"a\.gfsst: the file has changed"):
        blocks_of(source, 1)


def test_the_views_of_polars_come_with_offsets(tmp_path):
    frame = pl.DataFrame(sample()).with_columns(
        words=pl.col("text").str.split(" "), pair=pl.concat_arr("text", "text")
    )
    Table.from_arrow(frame).save(tmp_path / "a.gfsst")
    [block] = blocks_of(GfsstTableDatasource(tmp_path), 1)
    assert "view" not in str(block.schema.types) and block.to_pylist() == frame.to_dicts()


def write(folder, *tasks):
    sink = GfsstTableDatasink(folder)
    sink.on_write_start()
    commit(
        sink, [sink.write(blocks, SimpleNamespace(task_idx=n)) for n, blocks in enumerate(tasks)]
    )


def test_blocks_of_unlike_types_become_files_of_one_schema(tmp_path):
    write(
        tmp_path,
        [pa.table({"a": [None], "b": [1]})],
        [pa.table({}), pd.DataFrame({"b": [1.5]}), pa.table({"b": [2], "a": ["x"]})],
        [pa.table({"other": pa.array([], pa.int8())})],
    )
    expected = [{"a": None, "b": 1}, {"a": None, "b": 1.5}, {"a": "x", "b": 2}]
    assert len(os.listdir(tmp_path)) == 2 and list(Table.open(tmp_path)) == expected

    write(tmp_path)
    assert list(Table.open(tmp_path)) == expected

    # A later write may bring other columns.
    write(tmp_path, [pa.table({"c": [True]})])
    source = GfsstTableDatasource(tmp_path).apply_predicate(col("a").is_null())
    found = pa.concat_tables(blocks_of(source, 1)).to_pydict()
    assert found == {"a": [None] * 3, "b": [1, 1.5, None], "c": [None, None, True]}

    with pytest.raises(TypeError, match="incompatible"):
        write(tmp_path / "other", [pa.table({"a": [1]})], [pa.table({"a": ["x"]})])
