"""Each query against pyarrow's."""

import io

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from samples import rows

from gfsst import Strings

ROWS = [None if number % 11 == 3 else row for number, row in enumerate(rows(3000))]
ARRAY = pa.array(ROWS)
STRINGS = Strings.from_arrow(ARRAY)
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]


@pytest.mark.parametrize("name", [*COMPARISONS, "starts_with", "ends_with"])
def test_tests_of_a_value(name):
    for value in ["north", "über", ""]:
        expected = getattr(pc, name)(ARRAY, value)
        assert pa.array(getattr(STRINGS, name)(value)) == expected
        assert getattr(STRINGS, name)(value.encode()).to_pylist() == expected.to_pylist()


def test_regular_expressions():
    for pattern in ["^n.*gate$", "(?i)ÜBER", "h g|京"]:
        assert pa.array(STRINGS.regex(pattern)) == pc.match_substring_regex(ARRAY, pattern)
    with pytest.raises(ValueError, match="unclosed group"):
        STRINGS.regex("(")


def test_iteration_reads_a_file_once():
    class Counted(io.BytesIO):
        total = 0

        def read(self, size=-1):
            data = super().read(size)
            self.total += len(data)
            return data

    rows = [None if row % 9 == 0 else f"row {row * row} of the file" for row in range(200_000)]
    saved = Strings(rows).to_bytes()
    file = Counted(saved)
    assert list(Strings.open(file)) == rows
    assert 0.95 < file.total / len(saved) < 1.05


def test_patterns_and_lists():
    assert pa.array(STRINGS.like("%gate%_京")) == pc.match_like(ARRAY, "%gate%_京")
    assert pa.array(STRINGS.ilike("ÜBER%")) == pc.match_like(ARRAY, "ÜBER%", ignore_case=True)
    assert pl.Series(STRINGS.contains("h g")).equals(pl.Series(ROWS).str.contains("h g"))
    expected = [row if row is None else row in ("gate", "") for row in ROWS]
    assert list(STRINGS.is_in({"gate", ""})) == expected
    for call, argument in [(STRINGS.like, None), (STRINGS.equal, 5), (STRINGS.is_in, "gate")]:
        with pytest.raises(TypeError):
            call(argument)
    with pytest.raises(TypeError, match="any"):
        bool(STRINGS.like("%"))


def test_other_results():
    assert pa.array(STRINGS.lengths()) == pc.binary_length(ARRAY).cast("uint32")
    assert (STRINGS.min(), STRINGS.max()) == tuple(pc.min_max(ARRAY).as_py().values())
    assert pa.array(STRINGS.sort_indices()) == pc.sort_indices(ARRAY)
    expected = pc.array_sort_indices(ARRAY, "descending", null_placement="at_start")
    assert pa.array(STRINGS.sort_indices(descending=True, nulls_first=True)) == expected
    numbers, first_rows = STRINGS.groups()
    assert list(STRINGS.take(first_rows)) == list(dict.fromkeys(ROWS))
    assert list(STRINGS.take(first_rows).take(numbers)) == ROWS
    assert Strings(["", None]).hashes().to_pylist() == [0x2D06800538D394C2, None]
    assert STRINGS.hashes(1)[-1] != STRINGS.hashes(2)[-1]


def test_take():
    for indices in [
        [5, None, 5, 0],
        [],
        range(9),
        np.array([9, 2], np.uint8),
        pa.array([2999, None, 1], pa.int16()),
        pa.chunked_array([[7], [1, 2]]),
    ]:
        expected = ARRAY.take(
            pa.array(list(indices), pa.int64()) if type(indices) in (list, range) else indices
        )
        assert list(STRINGS.take(indices)) == expected.to_pylist()
    for indices, error in [
        ([3000], IndexError),
        ([-1], ValueError),
        ([1.5], TypeError),
        (pa.array([1.5]), ValueError),
        (STRINGS.like("%"), ValueError),
    ]:
        with pytest.raises(error):
            STRINGS.take(indices)


def test_filter():
    mask = pc.match_like(ARRAY, "%pier%")
    for given in [
        STRINGS.like("%pier%"),
        pa.chunked_array([mask[:13], mask[13:]]),
        pl.Series(mask),
        mask.to_pylist(),
        mask.fill_null(False).to_numpy(zero_copy_only=False),
    ]:
        assert pa.array(STRINGS.filter(given)) == ARRAY.filter(mask)
    with pytest.raises(ValueError, match="2 bits for 3000 rows"):
        STRINGS.filter([True, False])
