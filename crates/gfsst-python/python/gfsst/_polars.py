"""A table as a source of Polars, which hands down its columns, its limit and its predicate."""

import functools
import json
import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import polars as pl
from polars.io.plugins import register_io_source

from ._filter import Filter, col, join

if TYPE_CHECKING:
    from ._table import Table

# Each operator's test, and the test if the value stands on its left.
_COMPARISONS = {
    "Eq": ("equal", "equal"),
    "NotEq": ("not_equal", "not_equal"),
    "Lt": ("less", "greater"),
    "LtEq": ("less_equal", "greater_equal"),
    "Gt": ("greater", "less"),
    "GtEq": ("greater_equal", "less_equal"),
}
_JOINS = {"And": "all", "LogicalAnd": "all", "Or": "any", "LogicalOr": "any"}
_BETWEEN = {
    "Both": ("GtEq", "LtEq"),
    "Left": ("GtEq", "Lt"),
    "Right": ("Gt", "LtEq"),
    "None": ("Gt", "Lt"),
}
# Larger batches no longer fit the cache, and their memory goes back to the system each time.
_BATCH_ROWS = 1 << 14
# The most rows in a batch for which nothing is decoded.
_COUNTED_ROWS = 1 << 18


class _NoFilterError(Exception):
    """No filter of ours is known to give just what the expression does."""


class _Node:
    """An expression, beside the form in which Polars serialises it."""

    def __init__(self, expression: Any, tree: Any = None) -> None:
        self.expression = expression
        tree = json.loads(expression.meta.serialize(format="json")) if tree is None else tree
        [(self.kind, self._body)] = _variant(tree).items()
        self.name, self.options = self.kind, None
        if self.kind == "BinaryExpr":
            self.name = self._body["op"]
        elif self.kind == "Function":
            [(family, function)] = _variant(self._body["function"]).items()
            [(name, self.options)] = _variant(function or "").items()
            self.name = f"{family}.{name}"

    def inputs(self) -> list["_Node"]:
        body = self._body
        trees = body["input"] if self.kind == "Function" else [body["left"], body["right"]]
        return list(map(_Node, reversed(self.expression.meta.pop()), trees))

    def column(self) -> str:
        if self.kind != "Column":
            raise _NoFilterError
        return str(self._body)

    def literal(self) -> Any:
        """The value of a scalar that is not null, as a series of one row."""
        if self.kind != "Literal" or not {"Scalar", "Dyn"} & _variant(self._body).keys():
            raise _NoFilterError
        value = pl.select(self.expression).to_series()
        if value.has_nulls():
            raise _NoFilterError
        return value


def _variant(tree: Any) -> dict[str, Any]:
    """A variant of a Rust enum, which is serialised as its bare name if it has no fields."""
    return tree if isinstance(tree, dict) and len(tree) == 1 else {str(tree): None}


def to_lazy_frame(table: "Table") -> Any:
    schema = pl.DataFrame(table[:0]._scan(has_views=True)).schema
    # To count rows, Polars asks for the cheapest column. This one of nulls takes no reading at all.
    filler = "_" * (1 + max(map(len, schema), default=0))
    schema[filler] = pl.Null

    def scan(columns: Any, predicate: Any, rows: int | None, _: int | None) -> Iterator[Any]:
        # Polars counts its limit in the rows before the predicate.
        source = table[:rows]
        filter, rest = split(predicate, schema, table)
        names = schema.names() if columns is None else columns
        tested = [name for expression in rest for name in expression.meta.root_names()]
        # Polars also asks for the columns that it tests. One that must equal a value is not read.
        known = {name: value.cast(schema[name]).alias(name) for name, value in _equalities(filter)}
        known[filler] = pl.Series(filler, [None])
        needed = dict.fromkeys([*names, *tested])
        unknown = [name for name in needed if name not in known]
        constants = [known[name] for name in needed if name in known]
        batch_rows = _BATCH_ROWS if unknown else _COUNTED_ROWS
        for batch in source._scan(unknown, filter, batch_rows=batch_rows, has_views=True):
            repeated = [value.new_from_index(0, len(batch)) for value in constants]
            frame = pl.DataFrame(batch).hstack(repeated) if unknown else pl.DataFrame(repeated)
            yield (frame.filter(rest) if rest else frame)[names]

    return register_io_source(scan, schema=schema, is_pure=True).drop(filler)


def split(predicate: Any, schema: Any, table: "Table") -> tuple[Filter | None, list[Any]]:
    """The terms of `predicate` that a scan can test, and those that are left to Polars."""
    if predicate is None:
        return None, []
    try:
        terms = _terms(_Node(predicate), "all")
    except (pl.exceptions.PolarsError, ValueError, LookupError, RecursionError):
        # Not every expression can be serialised, and Polars does not promise to keep that form.
        return None, [predicate]
    filters, rest = [], []
    for term in terms:
        try:
            filter = _to_filter(term, schema)
            table._bind(filter)
            filters.append(filter)
        except (_NoFilterError, pl.exceptions.PolarsError, ValueError, LookupError, TypeError):
            rest.append(term.expression)
    return join("all", filters) if filters else None, rest


def _equalities(filter: Filter | None) -> Iterator[tuple[str, Any]]:
    """Each column that the filter from `split` fixes, and its value as a series of one row."""
    for term in () if filter is None else filter._operands:
        if term._test == "equal" and isinstance(term._operands[1], pl.Series):
            yield term._operands


def _terms(node: _Node, test: str) -> list[_Node]:
    """The operands of a chain of `&` if `test` is "all", or of `|` if it is "any"."""
    terms, left = [], [node]
    while left:
        if _JOINS.get((node := left.pop()).name) == test:
            left += reversed(node.inputs())
        else:
            terms.append(node)
    return terms


def _to_filter(node: _Node, schema: Any) -> Filter:
    if test := _JOINS.get(node.name):
        return join(test, [_to_filter(term, schema) for term in _terms(node, test)])
    if node.kind == "Column" and schema[node.column()] == pl.Boolean:
        return col(node.column()) == True  # noqa: E712
    if node.kind not in ("BinaryExpr", "Function"):
        raise _NoFilterError
    first, *others = node.inputs()
    if node.name in _COMPARISONS:
        is_reflected = first.kind == "Literal"
        operand, value = (others[0], first) if is_reflected else (first, others[0])
        test = _COMPARISONS[node.name][is_reflected]
        return _compare(operand.column(), test, value.literal(), schema)
    if node.name == "Boolean.Not":
        return ~_to_filter(first, schema)

    name = first.column()
    column, values = col(name), [other.literal() for other in others]
    match node.name.split("."), node.options:
        case ["Boolean", "IsNull"], _:
            return column.is_null()
        case ["Boolean", "IsNotNull"], _:
            return column.is_valid()
        case ["Boolean", "IsBetween"], {"closed": closed}:
            tests = [_COMPARISONS[bound][0] for bound in _BETWEEN[closed]]
            compare = functools.partial(_compare, name, schema=schema)
            return functools.reduce(operator.and_, map(compare, tests, values))
        case ["Boolean", "IsIn"], {"nulls_equal": False} if values[0].dtype == pl.List:
            # Polars gives null for a null row even if the list is empty.
            if len(listed := values[0][0].drop_nulls()) > 0:
                return _compare(name, "is_in", listed, schema)
        case ["StringExpr" | "BinaryExpr", "StartsWith"], _:
            return column.starts_with(values[0].item())
        case ["StringExpr" | "BinaryExpr", "EndsWith"], _:
            return column.ends_with(values[0].item())
        case (["StringExpr", "Contains"], {"literal": True}) | (["BinaryExpr", "Contains"], None):
            return column.contains(values[0].item())
        case ["StringExpr", "Contains"], {"literal": False}:
            # Both use Rust's `regex` crate.
            return column.regex(values[0].item())
    raise _NoFilterError


def _compare(name: str, test: str, values: Any, schema: Any) -> Filter:
    own, given = schema[name], values.dtype
    if own in (pl.Categorical, pl.Enum):
        # Categories have an order of their own.
        if test not in ("equal", "not_equal", "is_in"):
            raise _NoFilterError
        return Filter(test, (name, values.cast(own).cast(pl.String)))
    # Polars orders NaN in a way of its own, so floats are left to it.
    is_exact = own.is_decimal() and (given.is_decimal() or given.is_integer())
    if own.is_float() or not (
        own == given or is_exact or (own.is_integer() and given.is_integer())
    ):
        raise _NoFilterError
    converted = values.cast(own)
    if not converted.cast(given).equals(values):
        raise _NoFilterError
    return Filter(test, (name, converted))
