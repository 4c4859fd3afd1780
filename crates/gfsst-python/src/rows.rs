//! Which Python objects are rows: text and bytes, and nothing else that happens to have a buffer.

use gfsst_codec::memory::append;
use gfsst_core::Result;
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

/// Gives `push` each item of `rows`, without the GIL. Returns whether all were text or `None`.
///
/// The rows before an item that is refused are still pushed.
pub fn for_each(
    rows: &Bound<PyAny>,
    mut push: impl FnMut(Option<&[u8]>) -> Result<()> + Send,
) -> PyResult<bool> {
    let py = rows.py();
    let mut batch = Batch::default();
    let mut is_text = true;
    let gathered = foreign::items(rows)?.try_for_each(|row| {
        let row = row?;
        if let Ok(text) = row.cast::<PyString>() {
            batch.push(text.to_str()?.as_bytes())?;
        } else if row.is_none() {
            batch.lens.push(None);
        } else {
            is_text = false;
            batch.push(row_bytes(&row)?.as_bytes())?;
        }
        if batch.lens.len() == BATCH_ROWS || batch.bytes.len() >= BATCH_LEN {
            run(py, || batch.drain(&mut push))?;
            py.check_signals()?;
        }
        PyResult::Ok(())
    });
    run(py, || batch.drain(&mut push))?;
    gathered.map(|()| is_text)
}

/// Copies of rows, since a generator may give the same buffer again with other contents.
#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    /// `None` for a null row.
    lens: Vec<Option<usize>>,
}

impl Batch {
    #[inline]
    fn push(&mut self, row: &[u8]) -> PyResult<()> {
        append(&mut self.bytes, row).map_err(exception)?;
        self.lens.push(Some(row.len()));
        Ok(())
    }

    fn drain(&mut self, push: &mut impl FnMut(Option<&[u8]>) -> Result<()>) -> Result<()> {
        let mut rest = &self.bytes[..];
        let pushed =
            self.lens.drain(..).try_for_each(|len| push(len.and_then(|len| rest.split_off(..len))));
        self.bytes.clear();
        pushed
    }
}
