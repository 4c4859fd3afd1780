"""Takes columns from other libraries, by Arrow's PyCapsule interface."""

import sys

from . import _native
from ._types import Level


def is_arrow(column: object) -> bool:
    return hasattr(column, "__arrow_c_array__") or hasattr(column, "__arrow_c_stream__")


def encode_arrow(
    column: object, level: Level, threads: int
) -> tuple[_native.Strings, tuple[str, dict[str, str]]]:
    """Returns the encoded rows, the name of their Arrow type, and the metadata of its extension."""
    # Polars exports objects as their addresses, in an array that looks like any of binary.
    polars = sys.modules.get("polars")
    if polars and isinstance(column, polars.Series | polars.DataFrame):
        types = [column.dtype] if isinstance(column, polars.Series) else column.dtypes
        types += [field.dtype for kind in types for field in getattr(kind, "fields", ())]
        if polars.Object in types:
            raise TypeError("expected Arrow strings, not Polars' Object")
    return _native.Strings.from_arrow(column, level, threads)
