"""FSST string compression for NVIDIA GPUs and for CPUs.

>>> decompress(compress(b"north gate, north pier"))
b'north gate, north pier'
>>> Strings(["north gate", None, "south pier"]).like("north%").to_pylist()
[True, None, False]

`gfsst.ray` has a source and a sink for Ray Data.
"""

import contextlib

from ._array import Array
from ._device import DeviceArray
from ._device_allocator import release_unused_memory, set_device_allocator
from ._device_strings import DeviceColumn, DeviceStrings
from ._errors import DataError, Error, GpuError, UnsupportedError
from ._files import open
from ._filter import Filter, col
from ._frames import (
    Compressor,
    Decompressor,
    compress,
    decompress,
    decompressed_len,
    table_id,
    train_table,
)
from ._native import VERSION, Scan
from ._strings import Strings
from ._table import Table
from ._writers import StringsWriter, TableWriter

__all__ = [
    "Array",
    "Compressor",
    "DataError",
    "Decompressor",
    "DeviceArray",
    "DeviceColumn",
    "DeviceStrings",
    "Error",
    "Filter",
    "GpuError",
    "Scan",
    "Strings",
    "StringsWriter",
    "Table",
    "TableWriter",
    "UnsupportedError",
    "col",
    "compress",
    "decompress",
    "decompressed_len",
    "open",
    "release_unused_memory",
    "set_device_allocator",
    "table_id",
    "train_table",
]
__version__: str = VERSION

# Pickles and tracebacks then name what users import, wherever its code moves.
for _name in set(__all__) - {"Scan"}:
    globals()[_name].__module__ = __name__

with contextlib.suppress(ImportError):
    from fsspec.compression import register_compression

    register_compression("gfsst", open, "gfsst", force=True)
