"""Queries on a table's LazyFrame, against the same on Polars' own data."""

import decimal
import operator

import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from stores import COUNTS
from tables import DAY, NOON, sample

import gfsst._polars
from gfsst import Table

c = pl.col
FRAME = pl.DataFrame(sample()).with_columns(
    rank=c("mode").cast(pl.String).cast(pl.Enum(["ship", "air", "rail"])),
    odd=c("ratio") * 0,
)
TABLE = Table.from_arrow(FRAME)
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
PUSHED = [
    c("text").str.contains("h g|京$"),
    c("text").str.contains("h g", literal=True),
    c("text").str.starts_with("north"),
    c("text").str.ends_with("pier"),
    c("text").is_in(["gate", "", None]),
    c("text").is_between(pl.lit("gate"), pl.lit("pier"), closed="left"),
    c("blob").bin.contains(b"a"),
    c("mode") == "air",
    c("mode").is_in(["air", "ship"]),
    c("rank") != "air",
    c("small").is_in([1, 2]),
    c("small").is_between(3, 9, closed="none"),
    c("tokens").is_null(),
    c("text").is_not_null(),
    c("flag"),
    pl.lit("north") < c("text"),
    *[
        compare(c(name), value)
        for compare in COMPARISONS
        for name, value in [
            ("text", "north"),
            ("small", 7),
            ("day", DAY),
            ("time", NOON),
            ("price", 2),
            ("price", decimal.Decimal("2.5")),
        ]
    ],
]
LEFT_TO_POLARS = [
    c("text").str.len_bytes() > 9,
    c("text").str.contains("(", strict=False),
    c("text").is_in(["gate", None], nulls_equal=True),
    c("text").is_in([]),
    c("text").eq_missing("gate"),
    c("text").str.starts_with(c("mode").cast(pl.String)),
    c("text").map_elements(lambda text: text.split()[1:2] == ["gate"], pl.Boolean),
    c("rank") < "air",
    c("odd") > 0,
    c("small") > 6.5,
    c("small") < c("id"),
    (c("small") & 1) == 1,
    c("price") < decimal.Decimal("0.005"),
]


@pytest.fixture
def splits(monkeypatch):
    """The filter and the remaining expressions of each scan."""
    made, split = [], gfsst._polars.split
    monkeypatch.setattr(gfsst._polars, "split", lambda *args: made.append(split(*args)) or made[-1])
    return made


def check(query):
    assert_frame_equal(query(TABLE.to_polars()).collect(), query(FRAME.lazy()).collect())


def test_predicates_that_we_have_are_pushed_down(splits):
    for predicate in PUSHED:
        check(lambda frame, predicate=predicate: frame.filter(predicate).select("id"))
        assert splits[-1][0] is not None and splits[-1][1] == [], predicate


def test_any_mix_of_predicates_gives_polars_rows():
    every = PUSHED + LEFT_TO_POLARS
    for a, b in zip(every, every[11:] + every[:11], strict=True):
        for predicate in [~a, a & b, ~a | b, ~(a & ~b)]:
            check(lambda frame, predicate=predicate: frame.filter(predicate).select("id"))


def test_the_rest_of_a_predicate_sees_only_the_rows_that_passed(splits):
    check(lambda frame: frame.filter(c("text").str.contains("gate"), c("odd") > 0).select("day"))
    assert splits[-1][0] is not None and len(splits[-1][1]) == 1


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_limits_counts_and_types(engine):
    for query in [
        lambda frame: frame,
        lambda frame: frame.head(50).filter(c("flag")),
        lambda frame: frame.filter(c("flag")).head(50),
        lambda frame: frame.slice(2990, 50).select("text", "id"),
        lambda frame: frame.select(pl.len()),
        lambda frame: frame.filter(c("id") < 0),
        lambda frame: frame.filter(c("text") == "gate", c("mode") == "air", c("price") > 1),
        lambda frame: frame.filter(c("rank") == "air", c("day") == DAY).select("rank", "day"),
        lambda frame: frame.head(0),
        lambda frame: frame.group_by("mode").agg(c("small").sum()).sort("small"),
        lambda frame: frame.select("id").join(frame.select("id", "text"), on="id").sort("id"),
    ]:
        assert_frame_equal(
            query(TABLE.to_polars()).collect(engine=engine), query(FRAME.lazy()).collect()
        )


def test_columns_and_limits_spare_reading(tmp_path):
    count = 600_000
    numbers = pa.array(range(count))
    Table.from_arrow(
        pa.table({"n": numbers, "a": pl.Series(numbers).hash().cast(pl.String).to_arrow()}),
        level="fast",
    ).save(path := tmp_path / "a")
    COUNTS.delay = 0
    frame = Table.open(f"blocking://{path}").to_polars()
    for query in [frame.select(c("n").sum()), frame.head(5), frame.filter(c("n") == 7)]:
        COUNTS.reset()
        assert len(query.collect()) in (1, 5)
        assert COUNTS.bytes < path.stat().st_size / 20
    COUNTS.reset()
    assert frame.select(pl.len()).collect().item() == count and COUNTS.bytes == 0
