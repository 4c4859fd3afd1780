//! Text to an Arrow array of lines and back, for Ray.

use std::io::{BufWriter, Write};

use arrow_array::BinaryArray;
use arrow_buffer::OffsetBuffer;
use gfsst_arrow::shared::is_text;
use gfsst_arrow::strings::for_each_row;
use gfsst_codec::error::check_limit;
use gfsst_codec::lines::{self, OtherLineEnds, UTF8_MARK, other_line_ends};
use gfsst_codec::memory::{append, reserve};
use gfsst_core::{Error, Result};
use gfsst_ffi::Column;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::array::Array;
use crate::buffer::Buffer;
use crate::call::run;

const BUFFER_LEN: usize = 256 << 10;

/// Cuts `text` at each newline byte, and at no other.
#[pyfunction]
pub fn split_lines(py: Python, text: Buffer) -> PyResult<Array> {
    run(py, || split(text.as_ref())).map(Array::new)
}

fn split(text: &[u8]) -> Result<BinaryArray> {
    check_limit(text.len() as u64, i32::MAX as u64)?;
    let (mut bytes, mut offsets) = (Vec::new(), vec![0]);
    reserve(&mut bytes, text.len())?;
    let mut push = |line: &[u8]| {
        bytes.extend_from_slice(line);
        append(&mut offsets, &[bytes.len() as i32])
    };
    let last = lines::split(text, &mut push)?;
    if !last.is_empty() {
        push(last)?;
    }
    Ok(BinaryArray::new(OffsetBuffer::new(offsets.into()), bytes.into(), None))
}

/// Where the first line of a text starts, which is after any byte-order mark. It refuses a text
/// whose lines [`split_lines`] would get wrong.
#[pyfunction]
pub fn text_start(first_line: Buffer, is_whole_text: bool) -> PyResult<usize> {
    let line = first_line.as_ref();
    let (fault, remedy) = match other_line_ends(line, is_whole_text) {
        Some(OtherLineEnds::Wide(encoding)) => {
            (format!("the text is {encoding}"), format!("iconv -f {encoding} -t UTF-8"))
        }
        Some(OtherLineEnds::Returns) => {
            ("the lines end in a carriage return alone".into(), r"tr '\r' '\n'".into())
        }
        Some(OtherLineEnds::UnmarkedUtf16) => {
            ("the text has the NUL bytes of UTF-16 or UTF-32".into(), "iconv".into())
        }
        None => return Ok(if line.starts_with(UTF8_MARK) { UTF8_MARK.len() } else { 0 }),
    };
    Err(PyValueError::new_err(format!(
        "{fault}; convert it before compressing, as with `{remedy}`, or pass binary=True"
    )))
}

/// Writes each row of `column`, and a newline after it.
///
/// A reader of text drops one carriage return from the end of a line. So a row of text that ends in
/// one gets another, and reads back as it was.
pub fn write_lines(column: Column, sink: impl Write) -> Result<()> {
    let is_text = is_text(column.data_type());
    let refuse = |fault| Error::InvalidArgument(format!("a row {fault}, so it is no line"));
    let mut sink = BufWriter::with_capacity(BUFFER_LEN, sink);
    for chunk in column {
        for_each_row(&chunk?, |row| {
            let row = row.ok_or_else(|| refuse("is null"))?;
            if memchr::memchr(b'\n', row).is_some() {
                return Err(refuse("has a newline"));
            }
            sink.write_all(row)?;
            if is_text && row.ends_with(b"\r") {
                sink.write_all(b"\r")?;
            }
            Ok(sink.write_all(b"\n")?)
        })?;
    }
    Ok(sink.flush()?)
}
