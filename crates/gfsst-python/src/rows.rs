//! Which Python objects are rows: text and bytes, and nothing else that happens to have a buffer.

use gfsst_codec::memory::append;
use gfsst_strings::{Builder, Options, Strings};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::buffer::{Buffer, copy_to_bytes};
use crate::call::{exception, run};
use crate::foreign;

/// The most rows, and about the most bytes, that are gathered before the GIL is released.
const BATCH_ROWS: usize = 16 << 10;
const BATCH_LEN: usize = 1 << 20;

/// The bytes of one row: UTF-8 for text, and a copy of any other buffer of bytes.
#[pyfunction]
pub fn row_bytes<'py>(row: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    if let Ok(text) = row.cast::<PyString>() {
        return text.encode_utf8();
    }
    if let Ok(bytes) = row.cast::<PyBytes>() {
        return Ok(bytes.clone());
    }
    // NumPy's scalars of time show their memory as eight bytes.
    let is_scalar =
        foreign::attribute(row, c"ndim")?.is_some_and(|ndim| ndim.eq(0).unwrap_or(false));
    match Buffer::of_bytes(row)? {
        Some(buffer) if !is_scalar => Ok(copy_to_bytes(row.py(), buffer.as_ref())?.cast_into()?),
        _ => Err(PyTypeError::new_err(format!(
            "expected str or a bytes-like object, not {}",
            row.get_type().fully_qualified_name()?
        ))),
    }
}

/// Encodes the items of `rows`. Also returns whether all were text or `None`.
pub fn encode(rows: &Bound<PyAny>, options: &Options) -> PyResult<(Strings, bool)> {
    let py = rows.py();
    let mut builder = run(py, || Builder::new(options))?;
    let mut batch = Batch::default();
    let mut is_text = true;
    for row in foreign::items(rows)? {
        let row = row?;
        if row.is_none() {
            batch.lens.push(None);
        } else {
            is_text &= row.is_instance_of::<PyString>();
            let bytes = row_bytes(&row)?;
            append(&mut batch.bytes, bytes.as_bytes()).map_err(exception)?;
            batch.lens.push(Some(bytes.as_bytes().len()));
        }
        if batch.lens.len() == BATCH_ROWS || batch.bytes.len() >= BATCH_LEN {
            run(py, || batch.move_to(&mut builder))?;
            py.check_signals()?;
        }
    }
    Ok((run(py, || batch.move_to(&mut builder).and_then(|()| builder.finish()))?, is_text))
}

/// Copies of rows, since a generator may give the same buffer again with other contents.
#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    /// `None` for a null row.
    lens: Vec<Option<usize>>,
}

impl Batch {
    fn move_to(&mut self, builder: &mut Builder) -> gfsst_core::Result<()> {
        let mut rest = &self.bytes[..];
        for len in self.lens.drain(..) {
            builder.push(len.and_then(|len| rest.split_off(..len)))?;
        }
        self.bytes.clear();
        Ok(())
    }
}
