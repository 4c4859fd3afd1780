//! Range reads.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use gfsst_core::{RangeReader, ReadAt};

use crate::arguments::{create, required};
use crate::options::Options;
use crate::output::fill;
use crate::source::{Opened, Source};
use crate::status::Status;

/// Random access to the decompressed bytes of one frame or several joined.
pub struct Reader(RangeReader<Box<dyn ReadAt + Send + Sync>>);

/// Reads only the indexes of `source`, whose memory or context must outlive the reader.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_reader_open(
    source: Option<&Source>,
    reader: Option<&mut MaybeUninit<*mut Reader>>,
) -> Status {
    // SAFETY: the header's rules.
    unsafe { gfsst_reader_open_with(None, source, reader) }
}

/// As gfsst_reader_open, for frames that may name the table of `options`. Those have no index, so with a
/// table it reads a header for each 64 KiB of their data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_reader_open_with(
    options: Option<&Options>,
    source: Option<&Source>,
    reader: Option<&mut MaybeUninit<*mut Reader>>,
) -> Status {
    create(reader, || {
        let table = Options::or_default(options)?.named_table()?;
        // SAFETY: the header's rules.
        let source: Box<dyn ReadAt + Send + Sync> = match unsafe { required(source)?.open() }? {
            Opened::Memory(bytes) => Box::new(bytes),
            Opened::Lazy(source) => source,
        };
        match table {
            Some(table) => RangeReader::open_with_table(source, table).map(Reader),
            None => RangeReader::open(source).map(Reader),
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gfsst_reader_free(reader: Option<Box<Reader>>) {
    drop(reader);
}

/// The length of the decompressed data, or 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_reader_len(reader: Option<&Reader>) -> u64 {
    reader.map_or(0, |reader| reader.0.decompressed_len())
}

/// Fills `output` from `offset` on, or as much of it as there is data. Checks the blocks that it reads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_reader_read_at(
    reader: Option<&Reader>,
    offset: u64,
    output: *mut c_void,
    capacity: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the header's rules.
    unsafe { fill(output, capacity, len, |output| required(reader)?.0.read_at(offset, output)) }
}
