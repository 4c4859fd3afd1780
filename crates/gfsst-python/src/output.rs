//! Where saved columns and tables are written to.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process;

use gfsst_codec::output::{self, OutputOptions};
use pyo3::prelude::*;

use crate::call::run;
use crate::io::Sink;
use crate::paths::raise;

/// A file at a path, by the rules that the command has for its outputs. Unless it is published, the
/// path keeps what it held.
#[pyclass(module = "gfsst._native")]
pub struct OutputFile {
    file: Option<output::OutputFile>,
    path: PathBuf,
    process: u32,
}

#[pymethods]
impl OutputFile {
    #[new]
    fn new(py: Python, path: PathBuf) -> PyResult<Self> {
        let create = || output::OutputFile::create(&path, OutputOptions::REPLACE);
        let file = run(py, || Ok(create().map_err(|error| raise(error, &path))?))?;
        Ok(Self { file: Some(file), path, process: process::id() })
    }

    fn publish(&mut self, py: Python) -> PyResult<()> {
        let (Some(file), path) = (self.file.take(), &self.path) else { return Ok(()) };
        run(py, || Ok(file.finish_replacing(path).map_err(|error| raise(error, path))?))
    }

    fn discard(&mut self) {
        // A forked child must not remove the file that its parent is still writing.
        if self.process != process::id() {
            std::mem::forget(self.file.take());
        }
        self.file = None;
    }
}

impl Drop for OutputFile {
    fn drop(&mut self) {
        self.discard();
    }
}

/// An [`OutputFile`], which is written with no call into Python, or any file object.
pub enum Destination {
    /// Its errors name the path, unlike those of the column that is being read meanwhile.
    Path(File, PathBuf),
    Object(Sink),
}

impl FromPyObject<'_, '_> for Destination {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        match object.extract::<PyRef<OutputFile>>().as_deref() {
            Ok(OutputFile { file: Some(file), path, .. }) => {
                Ok(Self::Path(file.file().try_clone()?, path.clone()))
            }
            _ => object.extract().map(Self::Object),
        }
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Path(file, path) => file.write(bytes).map_err(|error| raise(error, path)),
            Self::Object(sink) => sink.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Path(..) => Ok(()),
            Self::Object(sink) => sink.flush(),
        }
    }
}
