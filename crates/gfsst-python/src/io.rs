//! Python's files as Rust's sources and sinks.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gfsst_codec::memory::append;
use gfsst_core::ReadAt;
use pyo3::exceptions::{PyBlockingIOError, PyOSError, PyTypeError};
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::buffer::{Buffer, copy_to_bytes};
use crate::call::{call_back, check_signals};
use crate::foreign;

/// The most that a file gets at once. It bounds the copy.
const MAX_WRITE_LEN: usize = 1 << 20;

/// Shows the garbage collector a function that Rust's readers hold, so that a cycle through it is
/// collected. Whatever can call the function must keep this object alive.
#[pyclass(frozen, module = "gfsst._native")]
pub struct Held(Arc<Py<PyAny>>);

#[pymethods]
impl Held {
    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&*self.0)
    }
}

/// `read(size)`
pub struct PyRead(Arc<Py<PyAny>>);

impl PyRead {
    pub fn new(read: Bound<PyAny>) -> PyResult<(Self, Py<Held>)> {
        let (py, read) = (read.py(), Arc::new(read.unbind()));
        Ok((Self(read.clone()), Py::new(py, Held(read))?))
    }
}

impl Read for PyRead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        call_back(|py| copy_out(&foreign::call(self.0.bind(py), (buffer.len(),))?, buffer))
    }
}

/// `read_at(offset, size)`, in a file of `len` bytes.
pub struct PyReadAt {
    read_at: Arc<Py<PyAny>>,
    len: u64,
}

impl PyReadAt {
    pub fn new(read_at: Bound<PyAny>, len: u64) -> PyResult<(Self, Py<Held>)> {
        let (PyRead(read_at), held) = PyRead::new(read_at)?;
        Ok((Self { read_at, len }, held))
    }
}

impl ReadAt for PyReadAt {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len)
    }

    fn fill_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        while !buffer.is_empty() {
            let arguments = (offset, buffer.len());
            match call_back(|py| {
                copy_out(&foreign::call(self.read_at.bind(py), arguments)?, buffer)
            })? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                len => (offset, buffer) = (offset + len as u64, &mut buffer[len..]),
            }
        }
        Ok(())
    }

    fn needs_calling_thread(&self) -> bool {
        true
    }
}

/// A `RangeReader` of `_remote.py`, on a file of `len` bytes. It fetches many ranges at once.
pub struct PyRanges {
    reader: Arc<Py<PyAny>>,
    len: u64,
}

impl PyRanges {
    pub fn new(reader: Bound<PyAny>, len: u64) -> PyResult<(Self, Py<Held>)> {
        let (PyRead(reader), held) = PyRead::new(reader)?;
        Ok((Self { reader, len }, held))
    }

    fn call<'py>(
        &self,
        py: Python<'py>,
        method: &str,
        ranges: impl Iterator<Item = Range<u64>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let ranges: Vec<_> = ranges.map(|range| (range.start, range.end)).collect();
        foreign::call(&self.reader.bind(py).getattr(method)?, (ranges,))
    }
}

impl ReadAt for PyRanges {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len)
    }

    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.fill_some_at(&mut [(offset, buffer)]).map(drop)
    }

    fn fill_some_at(&self, requests: &mut [(u64, &mut [u8])]) -> io::Result<usize> {
        let is_filled = call_back(|py| {
            let ranges =
                requests.iter().map(|(offset, buffer)| *offset..offset + buffer.len() as u64);
            let read: Vec<Bound<PyAny>> = self.call(py, "read", ranges)?.extract()?;
            let mut is_filled = read.len() == requests.len();
            for (read, (_, buffer)) in read.iter().zip(&mut *requests) {
                is_filled &= copy_out(read, buffer)? == buffer.len();
            }
            Ok(is_filled)
        })?;
        if is_filled { Ok(requests.len()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    fn prefetch(&self, ranges: &[Range<u64>]) -> io::Result<()> {
        call_back(|py| self.call(py, "prefetch", ranges.iter().cloned()).map(drop))
    }

    fn needs_calling_thread(&self) -> bool {
        true
    }
}

fn copy_out(read: &Bound<PyAny>, buffer: &mut [u8]) -> PyResult<usize> {
    if read.is_none() {
        return Err(would_block());
    }
    let read: Buffer = read.extract()?;
    let too_many = || PyOSError::new_err("the file gave more bytes than were asked for");
    buffer.get_mut(..read.as_ref().len()).ok_or_else(too_many)?.copy_from_slice(read.as_ref());
    Ok(read.as_ref().len())
}

/// A file with `write(data)`, and perhaps `flush()`.
///
/// The garbage collector is not shown the file. It would otherwise be free to close the file before
/// the writer has written its last bytes.
#[derive(Clone)]
pub struct Sink(Arc<Py<PyAny>>);

impl FromPyObject<'_, '_> for Sink {
    type Error = PyErr;

    fn extract(file: Borrowed<PyAny>) -> PyResult<Self> {
        Ok(Self(Arc::new(file.to_owned().unbind())))
    }
}

impl Sink {
    /// Offers all of `bytes` in one call, and returns how many the file took.
    fn write_at_once(&self, bytes: &[u8]) -> io::Result<usize> {
        let len = call_back(|py| write_to(self.0.bind(py), bytes))?;
        // A signal that cuts a write short raises nothing by itself.
        if len < bytes.len() {
            check_signals()?;
        }
        Ok(len)
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_at_once(&bytes[..bytes.len().min(MAX_WRITE_LEN)])
    }

    fn flush(&mut self) -> io::Result<()> {
        call_back(|py| match foreign::attribute(self.0.bind(py), c"flush")? {
            Some(flush) => foreign::call(&flush, ()).map(drop),
            None => Ok(()),
        })
    }
}

/// A sink that other processes may come to write to as well.
///
/// From then on it holds what it gets until it is flushed, and passes that on in one write. The
/// system keeps a write to a file in one piece, so their frames never land within ours.
pub struct SharedSink {
    sink: Sink,
    is_shared: Arc<AtomicBool>,
    held: Vec<u8>,
}

impl SharedSink {
    pub fn new(sink: Sink, is_shared: Arc<AtomicBool>) -> Self {
        Self { sink, is_shared, held: Vec::new() }
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }
}

impl Write for SharedSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_shared.load(Relaxed) {
            return self.sink.write(bytes);
        }
        append(&mut self.held, bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.is_holding() {
            let taken = self.sink.write_at_once(&self.held)?;
            self.sink.write_all(&self.held[taken..])?;
            self.held.clear();
        }
        self.sink.flush()
    }
}

fn write_to(file: &Bound<PyAny>, bytes: &[u8]) -> PyResult<usize> {
    let py = file.py();
    let write = foreign::attribute(file, c"write")?;
    let write = write.ok_or_else(|| PyTypeError::new_err("the file has no write()"))?;
    match foreign::call(&write, (copy_to_bytes(py, bytes)?,))?.extract()? {
        Some(len) if len <= bytes.len() => Ok(len),
        Some(_) => Err(PyOSError::new_err("the file took more bytes than it was given")),
        // `None` from a raw file means that it would block, and from any other that it took all.
        None if is_raw(file)? => Err(would_block()),
        None => Ok(bytes.len()),
    }
}

/// Whether `file` has the one method that only raw files have.
fn is_raw(file: &Bound<PyAny>) -> PyResult<bool> {
    Ok(foreign::attribute(file, c"readall")?.is_some())
}

fn would_block() -> PyErr {
    PyBlockingIOError::new_err("the file must be a blocking one")
}
