//! Writes a table as its batches come, under the `TableWriter` of `_writers.py`.

use std::io::Write;

use gfsst_core::Result;
use gfsst_ffi::Batches;
use gfsst_table::{Options, Writer};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrow;
use crate::call::{poll_signals, run};
use crate::frames::level_named;
use crate::locks::Exclusive;
use crate::output::Destination;
use crate::strings::Settings;

/// The most rows that are written between two looks for Ctrl-C.
const POLLED_ROWS: usize = 1 << 16;

#[pyclass(module = "gfsst._native")]
pub struct TableWriter {
    options: Options,
    /// The file, until the first rows have brought their schema.
    file: Option<Destination>,
    writer: Exclusive<Option<Writer<Destination>>>,
}

#[pymethods]
impl TableWriter {
    #[new]
    fn new(file: Destination, settings: Settings) -> PyResult<Self> {
        Ok(Self { options: options(&settings)?, file: Some(file), writer: Exclusive::new(None) })
    }

    fn write(&mut self, table: &Bound<PyAny>) -> PyResult<()> {
        let (py, batches) = (table.py(), arrow::import_table(table)?);
        let writer = self.writer.get();
        if let Some(file) = self.file.take() {
            let schema = batches.schema().clone();
            *writer = Some(run(py, || Writer::new(file, schema, &self.options))?);
        }
        let writer = writer.as_mut().ok_or_else(no_schema)?;
        run(py, || write_all(batches, writer))
    }

    fn finish(&mut self, py: Python) -> PyResult<()> {
        let writer = self.writer.get().take().ok_or_else(no_schema)?;
        run(py, || writer.finish()).map(drop)
    }
}

fn no_schema() -> PyErr {
    PyValueError::new_err(
        "the table has no schema: write to it at least once, if only with no rows",
    )
}

pub fn options(Settings(level, threads, has_quick_rows): &Settings) -> PyResult<Options> {
    let options = Options::default().with_level(level_named(level)?).with_threads(*threads);
    Ok(match *has_quick_rows {
        Some(has_quick_rows) => options.with_quick_rows(has_quick_rows),
        None => options,
    })
}

pub fn write_all(batches: Batches, writer: &mut Writer<impl Write>) -> Result<()> {
    for batch in batches {
        let batch = batch?;
        for start in (0..batch.num_rows()).step_by(POLLED_ROWS) {
            writer.write(&batch.slice(start, POLLED_ROWS.min(batch.num_rows() - start)))?;
            poll_signals()?;
        }
    }
    Ok(())
}
