"""The filters of a table's scan: tests of single columns, joined by `&`, `|` and `~`."""

import dataclasses
import numbers
import operator
from collections.abc import Iterable
from typing import Any, NoReturn

from . import _native
from ._arrow import is_arrow
from ._queries import Value, to_buffer

_PATTERN_TESTS = ("like", "ilike", "regex", "starts_with", "ends_with", "contains")


@dataclasses.dataclass(frozen=True, eq=False)
class Filter:
    """A test of a table's rows, from `col`. Filters combine with `&`, `|` and `~`.

    As in SQL, a test of a null is unknown, and so is its negation. A scan keeps the rows for which
    the whole filter is true.
    """

    # "all", "any" or "not" with other filters as operands, or a test with a column and its values.
    _test: str
    _operands: tuple[Any, ...]

    def __and__(self, other: "Filter") -> "Filter":
        return join("all", [self, other])

    def __or__(self, other: "Filter") -> "Filter":
        return join("any", [self, other])

    def __invert__(self) -> "Filter":
        return self._operands[0] if self._test == "not" else Filter("not", (self,))

    def __bool__(self) -> NoReturn:
        raise TypeError("a filter is neither true nor false; join filters with &, | and ~")

    def _bind(self, table: _native.Table) -> _native.Filter:
        """The native filter, with each value in the type of its column in `table`."""
        if self._test in ("all", "any", "not"):
            operands = [operand._bind(table) for operand in self._operands]
            joined = (_native.Filter.any if self._test == "any" else _native.Filter.all)(operands)
            return joined.invert() if self._test == "not" else joined
        name, values = self._operands
        kind = table.kind(name)
        if self._test == "is_null":
            return _native.Filter.is_null(name)
        if self._test in _PATTERN_TESTS:
            return _native.Filter.matches(name, self._test, to_buffer(values))
        if not is_arrow(values):
            if not values:
                # As in SQL, no row is in an empty list, and not even a null one might be.
                return _native.Filter.any([])
            values = _convert(values, kind, table, name)
        return _native.Filter.compare(name, self._test, values)


def join(test: str, filters: Iterable[Filter]) -> Filter:
    """All or any of `filters`. A chain of one operator stays flat, however long it is."""
    operands: list[Filter] = []
    for filter in filters:
        if not isinstance(filter, Filter):
            raise TypeError(f"expected a filter from gfsst.col, not {type(filter).__name__}")
        operands += filter._operands if filter._test == test else [filter]
    return Filter(test, tuple(operands))


def _convert(values: list[Any], kind: str, table: _native.Table, name: str) -> Any:
    """`values` as a column of that `kind` can be compared with them. None may change on the way."""
    if kind in ("text", "binary"):
        return [to_buffer(value) for value in values]
    if kind == "integer":
        return [operator.index(value) for value in values]
    if kind == "float" and all(isinstance(value, numbers.Real) for value in values):
        return [float(value) for value in values]
    if kind != "other":
        return values

    import pyarrow

    wanted = pyarrow.schema(_Schema(table)).field(name).type
    if pyarrow.types.is_decimal(wanted):
        return pyarrow.array(values, wanted)
    given = pyarrow.array(values)
    converted = given.cast(wanted)
    if not pyarrow.types.is_string(given.type) and converted.cast(given.type) != given:
        raise ValueError(f"the column {name!r} of {wanted} cannot hold {values}")
    return converted


class _Schema:
    def __init__(self, table: _native.Table) -> None:
        self.__arrow_c_schema__ = table.export_schema


class col:
    """The column with this name, for a `Filter`: `col("url").like("%north%") & (col("n") > 3)`.

    Any column of strings, booleans, numbers, dates or times compares with a value. The other tests
    are those of `Strings`, and run on the compressed rows.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def like(self, pattern: str) -> Filter:
        """As `Strings.like`."""
        return self._test("like", pattern)

    def ilike(self, pattern: str) -> Filter:
        """As `Strings.ilike`."""
        return self._test("ilike", pattern)

    def regex(self, pattern: str) -> Filter:
        """As `Strings.regex`."""
        return self._test("regex", pattern)

    def starts_with(self, prefix: Value) -> Filter:
        """The row starts with `prefix`."""
        return self._test("starts_with", prefix)

    def ends_with(self, suffix: Value) -> Filter:
        """The row ends with `suffix`."""
        return self._test("ends_with", suffix)

    def contains(self, needle: Value) -> Filter:
        """The row has `needle` anywhere. It is not a pattern."""
        return self._test("contains", needle)

    def is_in(self, values: Iterable[Any]) -> Filter:
        """The row is one of `values`. A null row is if None is one of them."""
        if isinstance(values, str | bytes):
            raise TypeError("is_in takes a collection of values, not one")
        given = list(values.to_pylist() if hasattr(values, "to_pylist") else values)
        wanted = [value for value in given if value is not None]
        found = self._test("is_in", wanted)
        return found | self.is_null() if len(wanted) < len(given) else found

    def is_null(self) -> Filter:
        """The row is null."""
        return self._test("is_null", None)

    def is_valid(self) -> Filter:
        """The row is not null."""
        return ~self.is_null()

    def __eq__(self, value: object) -> Filter:  # type: ignore[override]
        return self._compare("equal", value)

    def __ne__(self, value: object) -> Filter:  # type: ignore[override]
        return self._compare("not_equal", value)

    def __lt__(self, value: object) -> Filter:
        return self._compare("less", value)

    def __le__(self, value: object) -> Filter:
        return self._compare("less_equal", value)

    def __gt__(self, value: object) -> Filter:
        return self._compare("greater", value)

    def __ge__(self, value: object) -> Filter:
        return self._compare("greater_equal", value)

    def _compare(self, test: str, value: object) -> Filter:
        if value is None or isinstance(value, col):
            raise TypeError("a column compares only with a value; for None, use is_null()")
        return self._test(test, [value])

    def _test(self, test: str, values: object) -> Filter:
        return Filter(test, (self._name, values))
