"""What users of NumPy, pyarrow, Polars and pandas do with a column and with its results."""

import copy
import operator
import pickle
import random
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from samples import rows, run_alone

import gfsst
from gfsst import Strings

DENSE = list(rows(3000))
SPARSE = [None if number % 11 == 3 else row for number, row in enumerate(DENSE)]
each_column = pytest.mark.parametrize("given", [DENSE, SPARSE], ids=["dense", "nulls"])


@each_column
def test_masks_combine_as_in_pyarrow(given):
    a, b = Strings(given).contains("gate"), Strings(given[::-1]).contains("north")
    for combine, kernel in [
        (operator.and_, pc.and_kleene),
        (operator.ior, pc.or_kleene),
        (operator.xor, pc.xor),
    ]:
        expected = kernel(pa.array(a), pa.array(b))
        assert pa.array(combine(a[3:], b[3:])) == expected[3:]
        for other in [b, pa.array(b), pl.Series(b), b.to_pylist()]:
            assert pa.array(combine(a, other)) == expected
        plain = np.asarray(b)
        assert pa.array(combine(a, plain)) == kernel(pa.array(a), plain)
        assert pa.array(combine(a, True)) == kernel(pa.array(a), True)
    assert pa.array(np.asarray(b) | a) == pc.or_kleene(np.asarray(b), pa.array(a))
    assert pa.array(~a) == pc.invert(pa.array(a))
    assert a.sum() == np.sum(a) == np.count_nonzero(a) == pc.sum(pa.array(a)).as_py()
    assert (a.any(), a.all(), (a | ~a).all(), (a & ~a).any()) == (True, False, True, False)
    with pytest.raises(ValueError, match="3000 and 2999"):
        a & b[1:]


@each_column
def test_a_mask_filters_any_library(given):
    strings = Strings(given)
    for mask, is_kept in [(strings.contains("gate"), True), (~strings.contains("gate"), False)]:
        kept = [
            at for at, row in enumerate(given) if row is not None and ("gate" in row) == is_kept
        ]
        numbers = {"n": list(range(len(given)))}
        assert pa.table(numbers).filter(mask)["n"].to_pylist() == kept
        assert pl.DataFrame(numbers).filter(mask)["n"].to_list() == kept
        assert pl.Series(numbers["n"]).filter(mask).to_list() == kept
        assert pd.DataFrame(numbers)[mask]["n"].tolist() == kept
        assert pd.DataFrame(numbers).loc[mask, "n"].tolist() == kept
        assert np.arange(len(given))[mask].tolist() == np.flatnonzero(mask).tolist() == kept
        assert list(strings[mask]) == [given[at] for at in kept]
        assert pl.DataFrame({"m": mask})["m"].to_list() == pa.array(mask).to_pylist() == list(mask)


@each_column
def test_results_are_sequences_and_numpy_arrays(given):
    strings = Strings(given)
    lengths = [row if row is None else len(row.encode()) for row in given]
    found, known = strings.lengths(), [length for length in lengths if length is not None]
    assert isinstance(found, gfsst.Array) and type(found[0]) is int
    assert (found.sum(), found.min(), found.max()) == (sum(known), min(known), max(known))
    np.testing.assert_array_equal(np.asarray(found), pa.array(found).to_numpy(False))
    assert list(found > 9) == [length and length > 9 for length in lengths]
    assert list(found.is_null()) == list(strings.is_null()) == [row is None for row in given]
    assert list(strings.is_valid()) == [row is not None for row in given]
    for key in np.s_[5:50, ::-7, 9:2]:
        assert found[key].to_pylist() == pl.Series(found[key]).to_list() == lengths[key]
        assert found[key].to_numpy().shape == (len(lengths[key]),)
    assert list(found[[-1, 3]]) == [lengths[-1], lengths[3]]
    assert list(found[found > 9]) == [length for length in known if length > 9]
    assert np.asarray(strings.hashes()).tolist() == list(strings.hashes())
    for array in [found, strings.contains("a"), strings.hashes()]:
        for same in [pickle.loads(pickle.dumps(array)), copy.deepcopy(array)]:
            assert pa.array(same) == pa.array(array)

    first = strings.sort_indices()[:10]
    assert first.tolist() == pc.sort_indices(pa.array(given))[:10].to_pylist()
    assert pa.array(given).take(first).to_pylist() == list(strings[first])
    assert pl.Series(given)[first].to_list() == pd.Series(given).iloc[first].tolist()
    assert np.asarray(found[4:8]).tolist() == lengths[4:8]


def test_what_numpy_makes_of_a_result_is_an_ordinary_array():
    mask = Strings(SPARSE).contains("gate")
    plain = np.array(mask)
    for make in [
        lambda a: a.astype(int),
        lambda a: a.reshape(2, -1),
        lambda a: a.cumsum(),
        np.sort,
    ]:
        made = make(mask)
        assert made[1:].tolist() == pickle.loads(pickle.dumps(made))[1:].tolist()
        assert made.tolist() == make(plain).tolist()
    assert mask.mean() == plain.mean() and mask[:, None].shape == (3000, 1)
    with pytest.raises(ValueError, match="read-only"):
        mask[0] = True


def test_results_work_without_numpy():
    code = """
        import sys
        sys.modules["numpy"] = None
        import gfsst
        strings = gfsst.Strings(["north", None, "south"])
        mask = ~strings.equal("north") | strings.is_null()
        print(mask, mask.sum(), list(strings[mask]), list(strings.sort_indices()[1:]))
    """
    assert (
        run_alone(code) == "<gfsst.Array of 3 bool: [False, True, True]> 2 [None, 'south'] [2, 1]\n"
    )


@pytest.mark.parametrize("kind", ["in memory", "opened"])
def test_brackets_take_what_numpy_takes(kind, tmp_path):
    strings, expected = (
        Strings.concat([Strings(SPARSE[:999]), Strings(SPARSE[999:])]),
        np.array(SPARSE),
    )
    if kind == "opened":
        strings.save(tmp_path / "a")
        strings = Strings.open(tmp_path / "a")
    choose = np.random.default_rng(0)
    # Each result is indexed again, so slices and batches meet in every order.
    for _ in range(30):
        column, wanted = strings, expected
        while len(wanted) > 3:
            count = len(wanted)
            indices = choose.integers(-count, count, count // 2)
            mask = choose.random(count) < 0.5
            key, same = [
                (slice(1, count // 2), None),
                (slice(count // 2, None, -1), None),
                (indices.tolist(), None),
                (indices.astype(np.int16)[::2], None),
                (list(indices), None),
                (pa.array(indices), indices),
                (pd.Index(indices), indices),
                (mask, None),
                (list(mask), None),
                (pl.Series(mask), mask),
            ][choose.integers(10)]
            column, wanted = column[key], wanted[key if same is None else same]
            listed = wanted.tolist()
            assert list(column) == column.to_pylist() == pa.array(column).to_pylist() == listed
            assert column.gather(range(-len(listed), 0)) == listed
            assert list(Strings.from_bytes(column.to_bytes())) == listed
            assert column.null_count == listed.count(None)


def test_bad_keys_are_refused():
    strings = Strings(SPARSE)[10:20]
    assert list(strings[[]]) == [] and strings.gather([None, 0]) == [None, SPARSE[10]]
    for key, error in [
        ([10], IndexError),
        ([-11], IndexError),
        (np.array([1 << 63], np.uint64), ValueError),
        ([True], ValueError),
        ([0, True], TypeError),
        (np.array([0.5]), TypeError),
        (np.zeros((2, 2), int), TypeError),
        (np.ma.array([1, 2], mask=[True, False]), TypeError),
        ("", TypeError),
        ((0, 1), TypeError),
        (None, TypeError),
        (1.0, TypeError),
    ]:
        with pytest.raises(error):
            strings[key]
    for call in [strings.take, strings.gather]:
        with pytest.raises(IndexError, match="10"):
            call([10])


def test_it_does_what_a_list_does():
    strings = Strings(SPARSE)
    assert random.Random(0).sample(strings, 2) == random.Random(0).sample(SPARSE, 2)
    assert list(reversed(strings)) == SPARSE[::-1]
    for value in ["gate", "", None, "zzz", b"gate", 5, "\ud800"]:
        assert (value in strings, strings.count(value)) == (value in SPARSE, SPARSE.count(value))
    for value in ["gate", None]:
        assert strings.index(value, -2000) == SPARSE.index(value, -2000)
    with pytest.raises(ValueError, match="zzz"):
        strings.index("zzz")
    assert b"a" in Strings([b"a"]) and "a" not in Strings([b"a"])


def test_value_counts_and_top_k():
    strings = Strings(SPARSE)
    assert list(zip(*strings.value_counts(), strict=True)) == list(Counter(SPARSE).items())
    for k in [0, 7, 2900, 5000]:
        assert strings.sort_indices(limit=k).tolist() == strings.sort_indices()[:k].tolist()
        series = pl.Series(SPARSE)
        assert list(strings.top_k(k)) == series.sort(descending=True, nulls_last=True)[:k].to_list()
        assert list(strings.bottom_k(k)) == series.sort(nulls_last=True)[:k].to_list()


def test_rows_taken_from_a_file_outlast_it(tmp_path):
    Strings(SPARSE).save(path := tmp_path / "a")
    taken = Strings.open(path).take([5, 1])
    with open(path, "wb") as file:
        taken.save(file)
    assert list(Strings.open(path)) == [SPARSE[5], SPARSE[1]]
