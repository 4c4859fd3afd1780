"""Queries on a column, which run on its compressed form."""

from collections.abc import Iterable
from typing import Self, TypeAlias, cast

from . import _native
from ._array import Array, wrap
from ._arrow import is_arrow, refuse_objects
from ._types import Arrow, Buffer

Value: TypeAlias = str | Buffer
Row: TypeAlias = str | bytes | None


def to_buffer(value: Value) -> bytes:
    return _native.row_bytes(value)


def listed_values(values: Iterable[Value | None] | Arrow) -> tuple[list[bytes], bool]:
    """Returns the values of an `is_in` that are not None, and whether any is."""
    if isinstance(values, str | bytes):
        raise TypeError("is_in takes a collection of values, not one")
    given: list[Value | None]
    if is_arrow(values):
        given = [*_native.Strings.from_arrow(refuse_objects(values), ("fast", 1, True)).to_list()]
    else:
        given = [*cast(Iterable[Value | None], values)]
    wanted = [to_buffer(value) for value in given if value is not None]
    return wanted, len(wanted) < len(given)


class Queries:
    """The queries of `Strings`, named and answered as by `pyarrow.compute`.

    Tests give masks that are null for a null row. Rows are ordered by their bytes.
    """

    _rows: _native.Strings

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
        wanted, has_null = listed_values(values)
        if has_null:
            return wrap(self._rows.is_in_or_null(wanted))
        return wrap(self._rows.matches("is_in", wanted))

    def is_null(self) -> Array:
        """Which rows are null."""
        return wrap(self._rows.matches("is_null", []))

    def is_valid(self) -> Array:
        """Which rows are not null."""
        return wrap(self._rows.matches("is_null", []).invert())

    def lengths(self) -> Array:
        """Each row's length in bytes."""
        return wrap(self._rows.lengths())

    def hashes(self, seed: int = 0) -> Array:
        """Each row's 64-bit XXH3."""
        return wrap(self._rows.hashes(seed))

    def min(self) -> Row:
        """The least row, or None if all are null."""
        return self._rows.extreme(is_max=False)

    def max(self) -> Row:
        """The greatest row, or None if all are null."""
        return self._rows.extreme(is_max=True)

    def groups(self) -> tuple[Array, Array]:
        """Groups equal rows, nulls too. Returns each row's group, and each group's first row."""
        numbers, first_rows = self._rows.groups()
        return wrap(numbers), wrap(first_rows)

    def value_counts(self) -> tuple[Self, Array]:
        """Returns each distinct row, null too, in order of first use, and how often it occurs."""
        values, counts = self._rows.value_counts()
        return self._wrap(values), wrap(counts)

    def sort_indices(
        self, *, descending: bool = False, nulls_first: bool = False, limit: int | None = None
    ) -> Array:
        """The rows' numbers in sorted order. Equal rows keep theirs.

        With a `limit`, only that many are found. A few take about as long as a comparison.
        """
        if limit is not None and limit < 0:
            raise ValueError(f"cannot find the first {limit} rows")
        return wrap(self._rows.sort_indices(descending, nulls_first, limit))

    def top_k(self, k: int = 5) -> Self:
        """The `k` greatest rows, with the greatest first. Nulls come only after all other rows."""
        return self._wrap(self._rows.take(self.sort_indices(descending=True, limit=k)))

    def bottom_k(self, k: int = 5) -> Self:
        """The `k` least rows, with the least first. Nulls come only after all other rows."""
        return self._wrap(self._rows.take(self.sort_indices(limit=k)))

    def _matches(self, test: str, value: Value) -> Array:
        return wrap(self._rows.matches(test, [to_buffer(value)]))

    @property
    def _is_text(self) -> bool:
        return self._rows.is_text()

    @classmethod
    def _wrap(cls, rows: _native.Strings) -> Self:
        strings = cls.__new__(cls)
        strings._rows = rows
        return strings
