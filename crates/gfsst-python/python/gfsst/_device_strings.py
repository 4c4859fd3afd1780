"""The compressed column in device memory."""

from collections.abc import Iterable
from typing import Any, Literal, Self, TypeAlias, TypedDict, Unpack

from . import _native
from ._device import DeviceArray, borrow, stream_number
from ._queries import Value, listed_values, to_buffer
from ._strings import Strings
from ._types import Arrow, ArrowDeviceArray, Level, OnDevice, Stream

Layout: TypeAlias = Literal["offsets", "views", "dictionary"]
Picks: TypeAlias = ArrowDeviceArray | OnDevice


class Where(TypedDict, total=False):
    """The keywords of every call that reads rows."""

    rows: slice | None
    stream: Stream


class Testing(Where, total=False):
    """The keywords of every test."""

    among: Picks | None
    as_bytes: bool


class DeviceColumn:
    """A plain Arrow array on a GPU. `pylibcudf.Column.from_arrow` takes it without a copy."""

    def __init__(self, array: _native.DeviceColumn) -> None:
        self._array = array

    def __len__(self) -> int:
        return len(self._array)

    def __arrow_c_device_array__(
        self, requested_schema: object = None, **kwargs: object
    ) -> tuple[object, object]:
        _refuse_unknown(kwargs)
        return self._array.export()


Mask: TypeAlias = DeviceColumn | DeviceArray


class DeviceStrings:
    """A `Strings` on a GPU, made by `from_arrow` or `upload`. It is an Arrow device array too.

    Calls follow what is on `stream` and their arrays' sync events, and are complete on return.
    With `rows`, a slice, a call works as if the column had only those. Text is not checked to be
    UTF-8.

    Tests give a `DeviceColumn` of booleans, which is false where the result is unknown, or with
    `as_bytes` a `DeviceArray` of a 0 or a 1 for each row. With `among`, a mask, only its rows pass.
    """

    def __init__(self, rows: _native.DeviceStrings) -> None:
        if not isinstance(rows, _native.DeviceStrings):
            raise TypeError("use DeviceStrings.from_arrow or DeviceStrings.upload")
        self._rows = rows

    @classmethod
    def from_arrow(
        cls, column: ArrowDeviceArray, *, level: Level = "default", stream: Stream = None
    ) -> Self:
        """Encodes an Arrow device array or a cuDF series where it is, to the bytes of `Strings`."""
        limit = column._rows.limit if isinstance(column, DeviceStrings) else None
        number = stream_number(stream)
        return cls(_native.DeviceStrings.from_arrow(_export(column), level, limit, number))

    @classmethod
    def upload(cls, strings: Strings, *, device: int = 0, stream: Stream = None) -> Self:
        """Copies a column to a GPU as it is, with its limit."""
        if not isinstance(strings, Strings):
            raise TypeError(f"expected Strings, not {type(strings).__name__}")
        number = None if stream is None else stream_number(stream)
        return cls(_native.DeviceStrings.upload(strings._rows, strings._is_text, device, number))

    @classmethod
    def from_device_bytes(
        cls,
        saved: OnDevice,
        *,
        binary: bool = False,
        limit: int | None = None,
        stream: Stream = None,
    ) -> Self:
        """As `Strings.from_bytes`, for bytes on a GPU, which are checked and copied there."""
        view, number = borrow(saved, stream, 0)
        return cls(_native.DeviceStrings.load(view, number, not binary, limit))

    def to_device_bytes(self, *, stream: Stream = None) -> DeviceArray:
        """As `Strings.to_bytes`, in the memory of the same GPU."""
        return DeviceArray(self._rows.save(stream_number(stream)))

    def download(self, *, stream: Stream = None) -> Strings:
        """Copies the column to the host as it is, with its limit."""
        rows = self._rows.download(None if stream is None else stream_number(stream))
        return Strings._of(rows, "Utf8" if self._rows.is_text else "Binary")

    def decode(self, *, layout: Layout = "offsets", **where: Unpack[Where]) -> DeviceColumn:
        """Decodes all rows. Views and a dictionary hold each stored value only once."""
        return DeviceColumn(self._rows.decode(layout, 0, *self._select(None, True, **where)))

    def take(
        self, indices: Picks, *, layout: Layout = "offsets", **where: Unpack[Where]
    ) -> DeviceColumn:
        """Decodes the rows at `indices`, which are int32 or int64 on the same GPU."""
        return DeviceColumn(
            self._rows.decode(layout, 0, *self._select(_given(indices), False, **where))
        )

    def filter(
        self, mask: Picks, *, layout: Layout = "offsets", **where: Unpack[Where]
    ) -> DeviceColumn:
        """Decodes the rows for which `mask` is true. It has a bit for each row, or a byte."""
        return DeviceColumn(
            self._rows.decode(layout, 0, *self._select(_given(mask), True, **where))
        )

    def lengths(self, **where: Unpack[Where]) -> DeviceColumn:
        """Each row's length in bytes."""
        return DeviceColumn(self._rows.decode("lengths", 0, *self._select(None, True, **where)))

    def hashes(self, seed: int = 0, **where: Unpack[Where]) -> DeviceColumn:
        """Each row's 64-bit XXH3, as `Strings.hashes` gives it."""
        return DeviceColumn(self._rows.decode("hashes", seed, *self._select(None, True, **where)))

    def like(self, pattern: str, **testing: Unpack[Testing]) -> Mask:
        """As `Strings.like`."""
        return self._matches("like", [to_buffer(pattern)], **testing)

    def ilike(self, pattern: str, **testing: Unpack[Testing]) -> Mask:
        """As `Strings.ilike`."""
        return self._matches("ilike", [to_buffer(pattern)], **testing)

    def starts_with(self, prefix: Value, **testing: Unpack[Testing]) -> Mask:
        """Which rows start with `prefix`."""
        return self._matches("starts_with", [to_buffer(prefix)], **testing)

    def ends_with(self, suffix: Value, **testing: Unpack[Testing]) -> Mask:
        """Which rows end with `suffix`."""
        return self._matches("ends_with", [to_buffer(suffix)], **testing)

    def contains(self, needle: Value, **testing: Unpack[Testing]) -> Mask:
        """Which rows have `needle` anywhere."""
        return self._matches("contains", [to_buffer(needle)], **testing)

    def equal(self, value: Value, **testing: Unpack[Testing]) -> Mask:
        """`row = value`"""
        return self._matches("equal", [to_buffer(value)], **testing)

    def not_equal(self, value: Value, **testing: Unpack[Testing]) -> Mask:
        """`row <> value`"""
        return self._matches("not_equal", [to_buffer(value)], **testing)

    def less(self, value: Value, **testing: Unpack[Testing]) -> Mask:
        """`row < value`"""
        return self._matches("less", [to_buffer(value)], **testing)

    def less_equal(self, value: Value, **testing: Unpack[Testing]) -> Mask:
        """`row <= value`"""
        return self._matches("less_equal", [to_buffer(value)], **testing)

    def greater(self, value: Value, **testing: Unpack[Testing]) -> Mask:
        """`row > value`"""
        return self._matches("greater", [to_buffer(value)], **testing)

    def greater_equal(self, value: Value, **testing: Unpack[Testing]) -> Mask:
        """`row >= value`"""
        return self._matches("greater_equal", [to_buffer(value)], **testing)

    def is_in(self, values: Iterable[Value | None] | Arrow, **testing: Unpack[Testing]) -> Mask:
        """Which rows are among `values`, on the host. A null row is if None is one of them."""
        wanted, has_null = listed_values(values)
        return self._matches("is_in_or_null" if has_null else "is_in", wanted, **testing)

    def is_null(self, **testing: Unpack[Testing]) -> Mask:
        """Which rows are null."""
        return self._matches("is_null", [], **testing)

    def is_valid(self, **testing: Unpack[Testing]) -> Mask:
        """Which rows are not null."""
        return self._matches("is_valid", [], **testing)

    def __len__(self) -> int:
        return len(self._rows)

    def __arrow_c_device_array__(
        self, requested_schema: object = None, **kwargs: object
    ) -> tuple[object, object]:
        _refuse_unknown(kwargs)
        return self._rows.export(requested_schema, stream_number(None)).export()

    def _matches(
        self,
        test: str,
        values: list[bytes],
        *,
        among: Picks | None = None,
        as_bytes: bool = False,
        **where: Unpack[Where],
    ) -> Mask:
        selection = self._select(among, True, **where)
        if as_bytes:
            return DeviceArray(self._rows.matches_as_bytes(test, values, *selection))
        return DeviceColumn(self._rows.matches(test, values, *selection))

    def _select(
        self,
        picks: Picks | None,
        is_mask: bool,
        *,
        rows: slice | None = None,
        stream: Stream = None,
    ) -> tuple[object, tuple[int, int], int]:
        """The picks, the range and the stream of a call, as the native module takes them."""
        if not isinstance(rows, slice | None):
            raise TypeError(f"rows must be a slice, not {type(rows).__name__}")
        start, stop, step = (rows or slice(None)).indices(len(self))
        if step != 1:
            raise ValueError("rows must be a slice with a step of 1")
        span = (start, max(start, stop))
        if picks is None:
            return None, span, stream_number(stream)
        if hasattr(picks, "__arrow_c_device_array__") or hasattr(picks, "to_pylibcudf"):
            return (_export(picks), is_mask), span, stream_number(stream)
        view, number = borrow(picks, stream, 0)
        return (view, is_mask), span, number


def _given(picks: Picks | None) -> Picks:
    if picks is None:
        raise TypeError("expected device memory, not NoneType")
    return picks


def _export(column: Any) -> object:
    if hasattr(column, "to_pylibcudf"):
        column = column.to_pylibcudf()[0]  # A series of cuDF has its array in this.
    if not hasattr(column, "__arrow_c_device_array__"):
        raise TypeError(f"expected an Arrow device array, not {type(column).__name__}")
    return column.__arrow_c_device_array__()


def _refuse_unknown(keywords: dict[str, object]) -> None:
    if given := [name for name, value in keywords.items() if value is not None]:
        raise NotImplementedError(f"the keywords {given} are not supported")
