"""The compressed column in device memory."""

from typing import Any, Self

from . import _native
from ._device import borrow, stream_number
from ._queries import Value, to_buffer
from ._strings import Strings
from ._types import ArrowDeviceArray, Level, OnDevice, Stream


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


class DeviceStrings:
    """A `Strings` on a GPU, made by `from_arrow` or `upload`. It is an Arrow device array too.

    Calls follow what is on `stream` and their arrays' sync events, and are complete on return.
    Tests give a `DeviceColumn` of booleans, false for a null row. Text is not checked to be UTF-8.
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
    def upload(cls, strings: Strings, *, device: int = 0) -> Self:
        """Copies a column to a GPU as it is, with its limit."""
        if not isinstance(strings, Strings):
            raise TypeError(f"expected Strings, not {type(strings).__name__}")
        return cls(_native.DeviceStrings.upload(strings._rows, strings._is_text, device))

    def download(self) -> Strings:
        """Copies the column to the host as it is, with its limit."""
        return Strings._of(self._rows.download(), "Utf8" if self._rows.is_text else "Binary")

    def decode(self, *, stream: Stream = None) -> DeviceColumn:
        """Decodes all rows."""
        return DeviceColumn(self._rows.decode(None, stream_number(stream)))

    def take(self, indices: ArrowDeviceArray | OnDevice, *, stream: Stream = None) -> DeviceColumn:
        """Decodes the rows at `indices`, which are int32 or int64 on the same GPU."""
        if hasattr(indices, "__arrow_c_device_array__") or hasattr(indices, "to_pylibcudf"):
            return DeviceColumn(self._rows.take_arrow(_export(indices), stream_number(stream)))
        return DeviceColumn(self._rows.take(*borrow(indices, stream, 0)))

    def filter(self, mask: ArrowDeviceArray, *, stream: Stream = None) -> DeviceColumn:
        """Decodes the rows for which `mask` is true."""
        return DeviceColumn(self._rows.filter(_export(mask), stream_number(stream)))

    def like(self, pattern: str, *, stream: Stream = None) -> DeviceColumn:
        """As `Strings.like`."""
        return self._matches("like", pattern, stream)

    def starts_with(self, prefix: Value, *, stream: Stream = None) -> DeviceColumn:
        """Which rows start with `prefix`."""
        return self._matches("starts_with", prefix, stream)

    def ends_with(self, suffix: Value, *, stream: Stream = None) -> DeviceColumn:
        """Which rows end with `suffix`."""
        return self._matches("ends_with", suffix, stream)

    def contains(self, needle: Value, *, stream: Stream = None) -> DeviceColumn:
        """Which rows have `needle` anywhere."""
        return self._matches("contains", needle, stream)

    def equal(self, value: Value, *, stream: Stream = None) -> DeviceColumn:
        """`row = value`"""
        return self._matches("equal", value, stream)

    def not_equal(self, value: Value, *, stream: Stream = None) -> DeviceColumn:
        """`row <> value`"""
        return self._matches("not_equal", value, stream)

    def __len__(self) -> int:
        return len(self._rows)

    def __arrow_c_device_array__(
        self, requested_schema: object = None, **kwargs: object
    ) -> tuple[object, object]:
        _refuse_unknown(kwargs)
        return self._rows.decode(requested_schema, stream_number(None)).export()

    def _matches(self, test: str, value: Value, stream: Stream) -> DeviceColumn:
        return DeviceColumn(self._rows.matches(test, to_buffer(value), stream_number(stream)))


def _export(column: Any) -> object:
    if hasattr(column, "to_pylibcudf"):
        column = column.to_pylibcudf()[0]  # A series of cuDF has its array in this.
    if not hasattr(column, "__arrow_c_device_array__"):
        raise TypeError(f"expected an Arrow device array, not {type(column).__name__}")
    return column.__arrow_c_device_array__()


def _refuse_unknown(keywords: dict[str, object]) -> None:
    if given := [name for name, value in keywords.items() if value is not None]:
        raise NotImplementedError(f"the keywords {given} are not supported")
