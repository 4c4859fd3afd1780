"""Opens the files of tables, and gives their rows one schema."""

import contextlib
from collections.abc import Iterator

import pyarrow as pa
from pyarrow import fs

from .._errors import DataError
from .._table import Table
from ._paths import fsspec_of


@contextlib.contextmanager
def open_table(filesystem: fs.FileSystem, path: str, size: int, threads: int) -> Iterator[Table]:
    """Gives the table at `path`, and names the path in errors about its data."""
    try:
        with contextlib.ExitStack() as opened:
            # Through pyarrow, the other two would be read one range at a time and with a copy.
            if isinstance(filesystem, fs.LocalFileSystem):
                file = opened.enter_context(open(path, "rb", buffering=0))
            elif inner := fsspec_of(filesystem):
                file = opened.enter_context(inner.open(path, "rb"))
            else:
                file = opened.enter_context(filesystem.open_input_file(path))
            table = Table.open(file, threads=threads)
            if table.compressed_len != size:
                raise DataError("the file has changed since it was listed")
            yield table
    except DataError as error:
        raise type(error)(f"{path}: {error}") from None


def common_schema(schemas: list[pa.Schema]) -> pa.Schema:
    """The schema that holds the rows of all. In one block a column may be missing, or all null."""
    if all(schema == schemas[0] for schema in schemas):
        return schemas[0]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    return pa.schema([field.with_nullable(True) for field in schema], schema.metadata)


def conform(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """`rows` in `schema`, with nulls for any column that they lack."""
    if rows.schema == schema:
        return rows
    columns = [
        rows[field.name].cast(field.type)
        if field.name in rows.schema.names
        else pa.nulls(len(rows), field.type)
        for field in schema
    ]
    return pa.table(columns, schema=schema)


def without_views(schema: pa.Schema) -> pa.Schema:
    """`schema` with offsets for all strings. Polars writes views, which Ray cannot serialise."""
    return pa.schema(map(_field_without_views, schema), schema.metadata)


def _field_without_views(field: pa.Field) -> pa.Field:
    kind, types = field.type, pa.types
    if types.is_string_view(kind):
        kind = pa.string()
    elif types.is_binary_view(kind):
        kind = pa.binary()
    elif types.is_dictionary(kind):
        values = _field_without_views(pa.field("", kind.value_type)).type
        kind = pa.dictionary(kind.index_type, values, kind.ordered)
    elif types.is_struct(kind):
        kind = pa.struct(map(_field_without_views, kind))
    elif types.is_large_list(kind):
        kind = pa.large_list(_field_without_views(kind.value_field))
    elif types.is_list(kind) or types.is_fixed_size_list(kind):
        kind = pa.list_(_field_without_views(kind.value_field), getattr(kind, "list_size", -1))
    return field.with_type(kind)
