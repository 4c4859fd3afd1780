"""Takes columns from other libraries, by Arrow's PyCapsule interface."""

import sys
from typing import TypeVar

T = TypeVar("T")


def is_arrow(column: object) -> bool:
    return hasattr(column, "__arrow_c_array__") or hasattr(column, "__arrow_c_stream__")


def refuse_objects(data: T) -> T:
    """Returns `data`. Polars exports objects as their addresses, which look like binary rows."""
    polars = sys.modules.get("polars")
    if polars and isinstance(data, polars.Series | polars.DataFrame):
        types = [data.dtype] if isinstance(data, polars.Series) else data.dtypes
        types += [field.dtype for kind in types for field in getattr(kind, "fields", ())]
        if polars.Object in types:
            raise TypeError("expected Arrow data, not Polars' Object")
    return data
