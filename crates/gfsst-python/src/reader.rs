//! Reads frames from a Python file, under the raw file of `_reader.py`.

use std::io::Read;

use gfsst_pipeline as pipeline;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::buffer::Output;
use crate::call::run;
use crate::frames::Decompressor;
use crate::io::{Held, PyRead, PyReadAt};

/// Reads from the start on, so also from a pipe or a file that is cut short.
#[pyclass(module = "gfsst._native")]
pub struct Reader {
    reader: pipeline::Reader<PyRead>,
    file: Py<Held>,
}

#[pymethods]
impl Reader {
    #[new]
    fn new(py: Python, options: &Decompressor, read: Bound<PyAny>) -> PyResult<Self> {
        let (source, file) = PyRead::new(read)?;
        Ok(Self { reader: pipeline::Reader::new(run(py, || options.twin())?, source), file })
    }

    fn readinto(&mut self, py: Python, mut out: Output) -> PyResult<usize> {
        let room = out.apart_from(&[])?;
        run(py, || Ok(self.reader.read(room)?))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.file)
    }
}

/// Reads anywhere, by the index.
#[pyclass(module = "gfsst._native")]
pub struct SeekReader {
    reader: pipeline::SeekReader<PyReadAt>,
    file: Py<Held>,
}

#[pymethods]
impl SeekReader {
    #[new]
    fn new(py: Python, options: &Decompressor, read_at: Bound<PyAny>, len: u64) -> PyResult<Self> {
        let (source, file) = PyReadAt::new(read_at, len)?;
        let reader = run(py, || pipeline::SeekReader::open(options.twin()?, source))?;
        Ok(Self { reader, file })
    }

    fn decompressed_len(&self) -> u64 {
        self.reader.decompressed_len()
    }

    fn readinto(&mut self, py: Python, offset: u64, mut out: Output) -> PyResult<usize> {
        let room = out.apart_from(&[])?;
        run(py, || Ok(self.reader.read_at(offset, room.len())?.read(room)?))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.file)
    }
}
