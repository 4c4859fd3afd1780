"""Turns the expressions of Ray Data into filters, where a filter gives just the same rows."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from ray.data import expressions as ray_expressions
from ray.data.expressions import BinaryExpr, ColumnExpr, Expr, LiteralExpr, Operation, UnaryExpr

from .._filter import Filter, col, join
from .._table import Table

# Each operation's test, and the test if the value stands on its left.
_COMPARISONS = {
    Operation.EQ: ("equal", "equal"),
    Operation.NE: ("not_equal", "not_equal"),
    Operation.LT: ("less", "greater"),
    Operation.LE: ("less_equal", "greater_equal"),
    Operation.GT: ("greater", "less"),
    Operation.GE: ("greater_equal", "less_equal"),
}
_JOINS = {Operation.AND: "all", Operation.OR: "any"}
# Regular expressions are not here, since RE2's `\d`, `\w` and `\b` know only ASCII and ours do not.
_KERNELS = {
    pc.starts_with: col.starts_with,
    pc.ends_with: col.ends_with,
    pc.match_substring: col.contains,
    pc.match_like: col.like,
}


class _NoFilterError(Exception):
    pass


def split(predicate: Expr | None, table: Table) -> tuple[list[Filter], list[Expr]]:
    """The terms of `predicate` that a scan of `table` can test, and those that are left to Ray."""
    filters, rest = [], []
    for term in [] if predicate is None else _terms(predicate, Operation.AND):
        try:
            filter = _to_filter(term, table)
            table._bind(filter)
            filters.append(filter)
        except (_NoFilterError, pa.ArrowException, ValueError, LookupError, TypeError):
            rest.append(term)
    return filters, rest


def columns_of(expression: object) -> Iterator[str]:
    """The names of the columns that `expression` reads."""
    if isinstance(expression, ColumnExpr):
        yield expression.name
    elif isinstance(expression, list | tuple | dict):
        for item in expression.values() if isinstance(expression, dict) else expression:
            yield from columns_of(item)
    elif isinstance(expression, Expr) and not isinstance(expression, LiteralExpr):
        for field in dataclasses.fields(expression):
            yield from columns_of(getattr(expression, field.name))


def _terms(expression: Expr, operation: Operation) -> list[Expr]:
    """The operands of a chain of `operation`."""
    terms, left = [], [expression]
    while left:
        if isinstance(term := left.pop(), BinaryExpr) and term.op == operation:
            left += [term.right, term.left]
        else:
            terms.append(term)
    return terms


def _to_filter(expression: Any, table: Table) -> Filter:
    match expression:
        case BinaryExpr(op=op) if op in _JOINS:
            return join(_JOINS[op], [_to_filter(term, table) for term in _terms(expression, op)])
        case UnaryExpr(op=Operation.NOT, operand=operand):
            return ~_to_filter(operand, table)
        case UnaryExpr(op=Operation.IS_NULL, operand=ColumnExpr(name=name)):
            return col(name).is_null()
        case UnaryExpr(op=Operation.IS_NOT_NULL, operand=ColumnExpr(name=name)):
            return col(name).is_valid()
        case BinaryExpr(op=op, left=ColumnExpr(name=name), right=LiteralExpr(value=value)):
            if op in _COMPARISONS:
                return _column(name, [value], table)._compare(_COMPARISONS[op][0], value)
            if op in (Operation.IN, Operation.NOT_IN) and isinstance(value, list):
                found = _column(name, value, table).is_in(value)
                # In pyarrow, a null row that is not in the list gives false and not null.
                found = found if None in value else found & col(name).is_valid()
                return found if op == Operation.IN else ~found
        case BinaryExpr(op=op, left=LiteralExpr(value=value), right=ColumnExpr(name=name)):
            if op in _COMPARISONS:
                return _column(name, [value], table)._compare(_COMPARISONS[op][1], value)
        case ray_expressions.PyArrowComputeUDFExpr(
            args=[ColumnExpr(name=name)], pc_func=kernel, pc_positional=[str(pattern)]
        ) if kernel in _KERNELS and not expression.pc_kwargs:
            # In binary rows `_` matches a byte for pyarrow, and a last `\` is a case of its own.
            if table._table.kind(name) == "text" and not pattern.endswith("\\"):
                return _KERNELS[kernel](col(name), pattern)
    raise _NoFilterError


def _column(name: str, values: list[Any], table: Table) -> col:
    """The column, if it compares with `values` as in pyarrow, which treats NaN differently."""
    kind = table._table.kind(name)
    if kind == "float" or (kind == "other" and any(isinstance(v, str | float) for v in values)):
        raise _NoFilterError
    return col(name)
