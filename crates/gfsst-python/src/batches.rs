//! Iteration over a column.

use gfsst_strings::scan::{self, Batch, ScanOptions};
use pyo3::prelude::*;

use crate::call::run;
use crate::strings::{Row, Strings, to_row};

/// The most bytes in the rows of a list. More would only fall out of the cache before they are used.
const BATCH_LEN: usize = 256 << 10;

/// Gives all rows of a column in short lists. The caller keeps the column alive, and so its files.
#[pyclass(module = "gfsst._native")]
pub struct Batches {
    batches: scan::Batches,
    batch: Batch,
}

#[pymethods]
impl Batches {
    #[new]
    fn new(py: Python, strings: &Strings) -> PyResult<Self> {
        let options = ScanOptions::default().with_batch_bytes(BATCH_LEN);
        Ok(Self { batches: run(py, || strings.rows.batches(&options))?, batch: Batch::default() })
    }

    /// The next rows, or none at the end.
    fn next_rows<'py>(&mut self, py: Python<'py>) -> PyResult<Vec<Row<'py>>> {
        if !run(py, || self.batches.next_into(&mut self.batch))? {
            return Ok(Vec::new());
        }
        self.batch.rows().map(|row| to_row(py, row)).collect()
    }
}
