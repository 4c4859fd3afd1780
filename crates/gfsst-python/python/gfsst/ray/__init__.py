"""Tables and lines of text in .gfsst files, for Ray Data. It needs the extra `gfsst[ray]`."""

try:
    import ray.data  # noqa: F401
except ModuleNotFoundError as error:
    error.add_note("gfsst.ray needs Ray Data: pip install 'gfsst[ray]'")
    raise

from ._sink import GfsstDatasink, write_lines
from ._source import GfsstDatasource, read_lines
from ._table_sink import GfsstTableDatasink, write_table
from ._table_source import GfsstTableDatasource, read_table

__all__ = [
    "GfsstDatasink",
    "GfsstDatasource",
    "GfsstTableDatasink",
    "GfsstTableDatasource",
    "read_lines",
    "read_table",
    "write_lines",
    "write_table",
]
