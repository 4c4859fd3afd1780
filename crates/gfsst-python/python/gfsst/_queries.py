"""Queries on a column, which run on its compressed form."""

from collections.abc import Iterable
from typing import TypeAlias, cast

from . import _native
from ._arrow import encode_arrow, is_arrow
from ._native import Array
from ._types import Arrow, Buffer

Value: TypeAlias = str | Buffer
Row: TypeAlias = str | bytes | None


def to_buffer(value: Value) -> bytes:
    return _native.row_bytes(value)


class Queries:
    """The queries of `Strings`, named and answered as by `pyarrow.compute`.

    Tests give Arrow arrays of booleans, null for a null row. Rows are ordered by their bytes.
    """

    _rows: _native.Strings
    # The Arrow type that rows come back as, by its name in Arrow for Rust.
    _type: str

    def like(self, pattern: str) -> Array:
        r"""SQL's LIKE: `%` is any text, `_` one character, and `\` makes the next one literal."""
        return self._matches("like", pattern)

    def ilike(self, pattern: str) -> Array:
        """As `like`, whatever the case, by Unicode's simple folding."""
        return self._matches("ilike", pattern)

    def regex(self, pattern: str) -> Array:
        """Which rows have a match of `pattern`, in the syntax of Rust's `regex` crate."""
        return self._matches("regex", pattern)

    def starts_with(self, prefix: Value) -> Array:
        """Which rows start with `prefix`."""
        return self._matches("starts_with", prefix)

    def ends_with(self, suffix: Value) -> Array:
        """Which rows end with `suffix`."""
        return self._matches("ends_with", suffix)

    def contains(self, needle: Value) -> Array:
        """Which rows have `needle` anywhere. It is not a pattern."""
        return self._matches("contains", needle)

    def equal(self, value: Value) -> Array:
        """`row = value`"""
        return self._matches("equal", value)

    def not_equal(self, value: Value) -> Array:
        """`row <> value`"""
        return self._matches("not_equal", value)

    def less(self, value: Value) -> Array:
        """`row < value`"""
        return self._matches("less", value)

    def less_equal(self, value: Value) -> Array:
        """`row <= value`"""
        return self._matches("less_equal", value)

    def greater(self, value: Value) -> Array:
        """`row > value`"""
        return self._matches("greater", value)

    def greater_equal(self, value: Value) -> Array:
        """`row >= value`"""
        return self._matches("greater_equal", value)

    def is_in(self, values: Iterable[Value | None] | Arrow) -> Array:
        """Which rows are among `values`. A null row is if None is one of them, and else is null."""
        if isinstance(values, str | bytes):
            raise TypeError("is_in takes a collection of values, not one")
        given: list[Value | None]
        if is_arrow(values):
            listed, _ = encode_arrow(values, "fast", 1)
            given = [*listed.gather(range(len(listed)))]
        else:
            given = [*cast(Iterable[Value | None], values)]
        wanted = [to_buffer(value) for value in given if value is not None]
        if len(wanted) < len(given):
            return self._rows.is_in_or_null(wanted)
        return self._rows.matches("is_in", wanted)

    def lengths(self) -> Array:
        """Each row's length in bytes."""
        return self._rows.lengths()

    def hashes(self, seed: int = 0) -> Array:
        """Each row's 64-bit XXH3."""
        return self._rows.hashes(seed)

    def min(self) -> Row:
        """The least row, or None if all are null."""
        return self._to_row(self._rows.extreme(is_max=False))

    def max(self) -> Row:
        """The greatest row, or None if all are null."""
        return self._to_row(self._rows.extreme(is_max=True))

    def groups(self) -> tuple[Array, Array]:
        """Groups equal rows, nulls too. Returns each row's group, and each group's first row."""
        return self._rows.groups()

    def sort_indices(self, *, descending: bool = False, nulls_first: bool = False) -> Array:
        """The rows' numbers in sorted order. Equal rows keep theirs."""
        return self._rows.sort_indices(descending, nulls_first)

    def _matches(self, test: str, value: Value) -> Array:
        return self._rows.matches(test, [to_buffer(value)])

    @property
    def _is_text(self) -> bool:
        return "Utf8" in self._type

    def _to_row(self, row: bytes | None) -> Row:
        return row.decode() if row is not None and self._is_text else row
