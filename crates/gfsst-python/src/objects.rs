//! Rows as Python's `str` and `bytes`.

use std::sync::Arc;

use gfsst_codec::memory::reserve;
use gfsst_strings::scan::{self, Batch, BatchValues, Layout, ScanOptions};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::buffer::copy_to_bytes;
use crate::call::{exception, run};

/// The most bytes in the rows of a batch. More would only fall out of the cache before they are used.
const BATCH_LEN: usize = 256 << 10;

/// `str` if `is_text`, and otherwise `bytes`; or `None` for null.
#[inline]
pub fn to_object<'py>(
    py: Python<'py>,
    row: Option<&[u8]>,
    is_text: bool,
) -> PyResult<Bound<'py, PyAny>> {
    match row {
        None => Ok(py.None().into_bound(py)),
        // SAFETY: the call decodes that many bytes, and returns a new reference or sets an exception.
        Some(row) if is_text => unsafe {
            let text = ffi::PyUnicode_FromStringAndSize(row.as_ptr().cast(), row.len() as isize);
            Bound::from_owned_ptr_or_err(py, text)
        },
        Some(row) => copy_to_bytes(py, row),
    }
}

pub fn to_list<'py, 'a>(
    py: Python<'py>,
    rows: impl Iterator<Item = Option<&'a [u8]>>,
    is_text: bool,
) -> PyResult<Bound<'py, PyList>> {
    let list = PyList::empty(py);
    for row in rows {
        list.append(to_object(py, row, is_text)?)?;
    }
    Ok(list)
}

/// Turns all rows of a column into objects, a batch at a time.
pub struct Objects {
    batches: scan::Batches,
    batch: Batch,
    is_text: bool,
    /// The dictionary that the last batches shared, and the object for each value that a row has had.
    shared: Option<Arc<BatchValues>>,
    objects: Vec<Option<Py<PyAny>>>,
}

impl Objects {
    pub fn new(column: &gfsst_strings::Strings, is_text: bool) -> gfsst_core::Result<Self> {
        let options = ScanOptions::default().with_batch_bytes(BATCH_LEN);
        let batches = column.batches(&options.with_layout(Layout::Dictionary))?;
        Ok(Self { batches, batch: Batch::default(), is_text, shared: None, objects: Vec::new() })
    }

    /// Appends the next rows to `list`, and returns whether there were any.
    pub fn extend(&mut self, list: &Bound<PyList>) -> PyResult<bool> {
        let py = list.py();
        if !run(py, || self.batches.next_into(&mut self.batch))? {
            return Ok(false);
        }
        let values = self.batch.values();
        // A scan keeps the values only of a part whose rows share them.
        if Arc::strong_count(values) == 1 {
            for row in self.batch.rows() {
                list.append(to_object(py, row, self.is_text)?)?;
            }
            return Ok(true);
        }
        if !self.shared.as_ref().is_some_and(|shared| Arc::ptr_eq(shared, values)) {
            self.objects.clear();
            reserve(&mut self.objects, values.offsets.len()).map_err(exception)?;
            self.objects.resize_with(values.offsets.len(), || None);
            self.shared = Some(values.clone());
        }
        for (row, &index) in self.batch.rows().zip(self.batch.indices()) {
            match (row, &mut self.objects[index as usize]) {
                (None, _) => list.append(py.None())?,
                (_, Some(object)) => list.append(&*object)?,
                (_, slot) => {
                    list.append(&*slot.insert(to_object(py, row, self.is_text)?.unbind()))?
                }
            }
        }
        Ok(true)
    }
}
