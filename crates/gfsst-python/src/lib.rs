//! `gfsst._native`: the calls under the Python package, which `python/gfsst/` shapes and documents.

mod array;
mod arrow;
mod batches;
mod buffer;
mod call;
mod device;
mod foreign;
mod frames;
mod io;
mod keys;
mod lines;
mod locks;
mod objects;
mod output;
mod paths;
mod reader;
mod row_type;
mod rows;
mod source;
mod strings;
mod strings_writer;
mod table;
mod view;
mod writer;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::array::Array;
    #[pymodule_export]
    use crate::batches::Batches;
    #[pymodule_export]
    use crate::device::{
        DeviceColumn, DeviceCompressor, DeviceDecompressor, DeviceMemory, DeviceStrings,
        DeviceView, check_stream, follow, release_unused_memory, set_device_allocator,
    };
    #[pymodule_export]
    use crate::frames::{Compressor, Decompressor, decompressed_len, table_id, train_table};
    #[pymodule_export]
    use crate::io::Held;
    #[pymodule_export]
    use crate::keys::to_indices;
    #[pymodule_export]
    use crate::lines::{split_lines, text_start};
    #[pymodule_export]
    use crate::output::OutputFile;
    #[pymodule_export]
    use crate::paths::reopen;
    #[pymodule_export]
    use crate::reader::{Reader, SeekReader};
    #[pymodule_export]
    use crate::rows::row_bytes;
    #[pymodule_export]
    use crate::source::{PageCache, Source};
    #[pymodule_export]
    use crate::strings::{Strings, starts_strings};
    #[pymodule_export]
    use crate::strings_writer::StringsWriter;
    #[pymodule_export]
    use crate::table::{Batch, Filter, Scan, ScanBatches, Table, TableWriter, to_dicts};
    #[pymodule_export]
    use crate::writer::Writer;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Does now what holds a lock on first use, so that no fork can catch one of those held.
    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        crate::call::load_exceptions(module.py());
        gfsst_codec::arch::vectorised(|| ());
        crate::buffer::bytes_io(module.py()).map(drop)
    }
}
