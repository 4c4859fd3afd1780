"""The rows of a block that can be written as lines: text and bytes, and nothing else."""

from typing import Any

import pyarrow as pa
from ray.data.block import BlockAccessor

# Ray's type for the values that Arrow has none for. It stores their pickles as bytes.
_PICKLES = "ray.data.arrow_pickled_object"
_TEXT_OR_BYTES = (
    pa.types.is_string,
    pa.types.is_large_string,
    pa.types.is_string_view,
    pa.types.is_binary,
    pa.types.is_large_binary,
    pa.types.is_binary_view,
    pa.types.is_fixed_size_binary,
    # Its rows are refused later, as null.
    pa.types.is_null,
)


def rows_of(block: Any, column: str) -> pa.ChunkedArray | None:
    """The column of `block`, or None if it has no rows. Such a block may have no columns."""
    accessor = BlockAccessor.for_block(block)
    if accessor.num_rows() == 0:
        return None
    if column not in accessor.column_names():
        raise ValueError(f"there is no column {column!r} in {accessor.column_names()}")
    rows = BlockAccessor.for_block(accessor.select([column])).to_arrow()[column]

    kind = rows.type
    while pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        kind = kind.value_type
    extension = getattr(kind, "extension_name", None)
    if extension == _PICKLES:
        # A column keeps this type even once a filter has left it nothing but text.
        values = rows.to_pylist()
        for value in values:
            if not isinstance(value, str | bytes | None):
                raise _not_lines(column, type(value).__name__)
        return pa.chunked_array([pa.array(values)])
    if extension != "arrow.json" and not any(holds(kind) for holds in _TEXT_OR_BYTES):
        raise _not_lines(column, str(kind))
    return rows


def _not_lines(column: str, found: str) -> TypeError:
    return TypeError(f"the column {column!r} holds {found}, but a line must be text or bytes")
