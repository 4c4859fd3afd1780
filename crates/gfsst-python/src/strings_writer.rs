//! Writes a column as its rows come, under the `StringsWriter` of `_writers.py`.

use gfsst_arrow::strings::{Writer, for_each_row};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::call::{poll_signals, run};
use crate::output::Destination;
use crate::strings::Settings;
use crate::{arrow, rows};

/// It is empty once it is finished.
#[pyclass(module = "gfsst._native")]
pub struct StringsWriter(Option<Box<Writer<Destination>>>);

#[pymethods]
impl StringsWriter {
    #[new]
    fn new(py: Python, file: Destination, settings: Settings) -> PyResult<Self> {
        let options = settings.for_strings()?;
        run(py, || Ok(Self(Some(Box::new(Writer::new(file, &options)?)))))
    }

    fn write_arrow(&mut self, column: &Bound<PyAny>) -> PyResult<()> {
        let writer = self.0.as_mut().ok_or_else(closed)?;
        let mut chunks = arrow::import_strings(column)?;
        run(column.py(), || {
            chunks.try_for_each(|chunk| {
                for_each_row(&chunk?, |row| writer.push(row))?;
                poll_signals()
            })
        })
    }

    fn write_rows(&mut self, rows: &Bound<PyAny>) -> PyResult<()> {
        let writer = self.0.as_mut().ok_or_else(closed)?;
        rows::for_each(rows, |row| writer.push(row)).map(drop)
    }

    fn finish(&mut self, py: Python) -> PyResult<()> {
        let writer = self.0.take().ok_or_else(closed)?;
        run(py, || writer.finish()).map(drop)
    }
}

fn closed() -> PyErr {
    PyValueError::new_err("the writer is closed")
}
