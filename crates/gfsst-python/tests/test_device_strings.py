"""Columns in device memory, on the emulator."""

import cuda
import numpy as np
import pyarrow as pa
import pytest
from samples import rows

from gfsst import DataError, DeviceStrings, Strings

ARRAY = pa.array([None if number % 11 == 3 else row for number, row in enumerate(rows(1000))])
STRINGS = Strings.from_arrow(ARRAY)


def fetch(column, *requested):
    return cuda.to_pyarrow(*column.__arrow_c_device_array__(*requested))


@pytest.fixture
def strings():
    cuda.use_device(0)
    return DeviceStrings.upload(STRINGS)


@pytest.mark.parametrize("array", [ARRAY, ARRAY.cast("large_binary")[13:], ARRAY[:0]])
def test_it_is_built_on_the_device_with_the_bytes_of_the_cpu(array):
    cuda.use_device(0)
    built = DeviceStrings.from_arrow(source := cuda.CudfLike(array), stream=cuda.new_stream())
    (lent,) = source.exports
    assert (len(built), source.releases, bool(lent.release)) == (len(array), 1, False)
    assert built.download().to_bytes() == Strings.from_arrow(array).to_bytes()
    assert fetch(built).to_pylist() == list(built.download()) == array.to_pylist()


def test_exports(strings):
    assert fetch(strings, pa.large_string().__arrow_c_schema__()) == ARRAY.cast("large_string")
    assert fetch(strings, pa.string_view().__arrow_c_schema__()) == ARRAY.cast("string_view")
    assert fetch(strings, pa.int8().__arrow_c_schema__()) == ARRAY
    decoded = strings.decode()
    assert fetch(decoded) == ARRAY
    outliving = decoded.__arrow_c_device_array__(future=None)
    del decoded, strings
    assert cuda.to_pyarrow(*outliving) == ARRAY
    with pytest.raises(NotImplementedError, match="future"):
        DeviceStrings.upload(STRINGS).__arrow_c_device_array__(future=1)


@pytest.mark.parametrize(
    "test",
    [
        "like",
        "ilike",
        "equal",
        "not_equal",
        "starts_with",
        "ends_with",
        "contains",
        "less",
        "less_equal",
        "greater",
        "greater_equal",
        "is_in",
    ],
)
def test_tests_leave_a_mask_to_filter_by(test, strings):
    value = {"like": "%gate%_京", "ilike": "%GATE%", "is_in": [ARRAY[5].as_py(), None]}.get(
        test, "gate"
    )
    expected = pa.array(getattr(STRINGS, test)(value)).fill_null(False)
    mask = getattr(strings, test)(value)
    assert fetch(mask) == expected
    assert fetch(strings.filter(mask)) == ARRAY.filter(expected)


def test_masks_of_bytes_go_in_and_out_within_a_range(strings):
    some = slice(100, -100)
    valid = strings.is_valid(rows=some, as_bytes=True)
    assert list(bytes(valid)) == ARRAY[some].is_valid().to_pylist()
    assert fetch(strings.is_null(rows=some)) == ARRAY[some].is_null()
    odd = np.arange(800) % 2 == 1
    mask = strings.contains("gate", among=cuda.CupyLike(odd.tobytes(), typestr="|b1"), rows=some)
    expected = ARRAY[some].filter(odd).drop_null()
    assert fetch(strings.filter(mask, rows=some)).to_pylist() == [
        row for row in expected.to_pylist() if "gate" in row
    ]
    assert fetch(strings.filter(valid, rows=some)) == ARRAY[some].drop_null()
    assert len(strings.decode(rows=slice(7, 3))) == 0


@pytest.mark.parametrize("layout", ["views", "dictionary"])
def test_layouts(layout, strings):
    decoded = strings.decode(layout=layout)
    for _ in range(2):
        assert layout[:4] in str(fetch(decoded).type)
        assert fetch(decoded).to_pylist() == ARRAY.to_pylist()
    indices = pa.array([4, None, 0], pa.int32())
    taken = strings.take(cuda.CudfLike(indices), layout=layout, rows=slice(500, None))
    assert fetch(taken).to_pylist() == ARRAY[500:].take(indices).to_pylist()


def test_lengths_and_hashes_are_the_cpus(strings):
    assert fetch(strings.lengths()) == pa.array(STRINGS.lengths())
    assert fetch(strings.hashes(7, rows=slice(10))) == pa.array(STRINGS.hashes(7))[:10]


def test_it_is_saved_and_loaded_on_the_device():
    cuda.use_device(0)
    stream = cuda.new_stream()
    saved = DeviceStrings.upload(STRINGS, stream=stream).to_device_bytes(stream=stream)
    assert bytes(saved) == STRINGS.to_bytes()
    assert list(DeviceStrings.from_device_bytes(saved).download(stream=stream)) == list(STRINGS)
    assert fetch(DeviceStrings.from_device_bytes(saved, binary=True)) == ARRAY.cast("binary")
    with pytest.raises(DataError, match="truncated"):
        DeviceStrings.from_device_bytes(cuda.CupyLike(STRINGS.to_bytes()[:-1]))


def test_a_cudf_series_is_its_column(strings):
    series, indices = cuda.series(ARRAY), cuda.series(pa.array([5, 1]))
    mask = cuda.series(pa.array([number == 5 for number in range(1000)]))
    assert fetch(DeviceStrings.from_arrow(series)) == ARRAY
    assert fetch(strings.take(indices)) == ARRAY.take([5, 1])
    assert fetch(strings.filter(mask)) == ARRAY.take([5])
    assert [lent.column.releases for lent in [series, indices, mask]] == [1, 1, 1]


def test_take(strings):
    indices = pa.array([999, None, 3, 5, 5], pa.int32())
    assert fetch(strings.take(cuda.CudfLike(indices))) == ARRAY.take(indices)
    for indices in [np.array([7, 0, 999], "<i4"), np.array([2], "<i8")]:
        cupy = cuda.CupyLike(indices.tobytes(), shape=indices.shape, typestr=indices.dtype.str)
        assert fetch(strings.take(cupy)) == ARRAY.take(indices)
        tensor = cuda.DLPackOnly(indices.tobytes(), dtype=indices.dtype.name)
        assert (fetch(strings.take(tensor)), tensor.releases) == (ARRAY.take(indices), 1)


def test_whatever_is_made_from_a_limited_column_keeps_the_limit():
    cuda.use_device(0)
    strings = DeviceStrings.upload(Strings.from_bytes(STRINGS.to_bytes(), limit=5000))
    everything = cuda.CudfLike(pa.array(range(1000)))
    for decode in [
        strings.decode,
        strings.__arrow_c_device_array__,
        lambda: strings.take(everything),
        lambda: strings.filter(strings.like("%")),
        lambda: pa.array(strings.download()),
        lambda: DeviceStrings.from_arrow(strings),
    ]:
        with pytest.raises(DataError, match="limit of 5000"):
            decode()
    assert fetch(strings.take(cuda.CudfLike(pa.array([5])))) == ARRAY.take([5])

    small = DeviceStrings.upload(Strings.from_bytes(Strings(["north"]).to_bytes(), limit=500))
    with pytest.raises(DataError, match="limit of 500"):
        DeviceStrings.from_arrow(small).take(cuda.CudfLike(pa.array([0] * 100)))


def test_unfit_arguments_are_refused(strings):
    for call, argument, error, cause in [
        (DeviceStrings.from_arrow, ARRAY, ValueError, "not in CUDA memory"),
        (DeviceStrings.from_arrow, ["a"], TypeError, "list"),
        (DeviceStrings.from_arrow, cuda.CudfLike(pa.array([1])), TypeError, "not Int64"),
        (strings.take, [1], TypeError, "device memory"),
        (strings.take, strings.like("%"), TypeError, "not Boolean"),
        (strings.take, cuda.CupyLike(b"\0\1", typestr="|b1"), TypeError, "not bool"),
        (strings.take, cuda.DLPackOnly(b"\0\1", dtype="bool"), TypeError, "not bool"),
        (strings.take, cuda.DLPackOnly(b"\0\1", dtype="float8"), TypeError, "not float8"),
        (strings.take, cuda.CupyLike(bytes(4), shape=(1,), typestr=">i4"), TypeError, ">i4"),
        (strings.filter, cuda.CudfLike(pa.array([1] * 1000)), TypeError, "not Int64"),
        (strings.filter, None, TypeError, "NoneType"),
        (strings.filter, cuda.CupyLike(b"\0\1", typestr="|b1"), ValueError, "2 bytes for 1000"),
        (lambda rows: strings.decode(rows=rows), slice(0, 9, 2), ValueError, "step"),
        (lambda layout: strings.decode(layout=layout), "rows", ValueError, "not a layout"),
        (strings.equal, np.float64(1), TypeError, "float64"),
        (strings.take, cuda.CudfLike(pa.array([1000])), IndexError, "1000"),
        (strings.filter, cuda.CudfLike(pa.array([True])), ValueError, "1000 rows"),
    ]:
        with pytest.raises(error, match=cause):
            call(argument)
        assert getattr(argument, "releases", 1) == 1
