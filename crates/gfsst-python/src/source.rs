//! Where the bytes of a saved column or table are read from.

use std::fs::{File, Metadata};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use gfsst_core::ReadAt;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};
use xxhash_rust::xxh3::xxh3_64;

use crate::call::run;
use crate::io::{Held, PyRanges, PyReadAt};
use crate::paths::{self, FileFrom};

/// The bytes at each end of a file that its stamp covers. They hold checksums of much of the rest,
/// which tell apart two files that were written within one tick of the clock.
const STAMPED_LEN: u64 = 2048;

/// A file's length, its time of modification in nanoseconds, and a hash of its ends.
type Stamp = (u64, u128, u64);

#[pyclass(frozen, module = "gfsst._native")]
pub struct Source {
    pub bytes: Arc<dyn ReadAt + Send + Sync>,
    /// Whatever can read `bytes` must keep this alive.
    held: Option<Py<Held>>,
}

impl Source {
    pub fn held(&self, py: Python) -> Option<Py<PyAny>> {
        self.held.as_ref().map(|held| held.clone_ref(py).into_any())
    }
}

#[pymethods]
impl Source {
    /// The file at `path`, and its stamp. Unless it `stays_open`, it is opened anew for each read.
    #[staticmethod]
    fn from_path(py: Python, path: PathBuf, stays_open: bool) -> PyResult<(Self, Stamp)> {
        run(py, || {
            let file = paths::open(&path)?;
            let metadata = file.metadata()?;
            let stamp = stamp(&file, &metadata)?;
            let bytes: Arc<dyn ReadAt + Send + Sync> = match stays_open {
                true => Arc::new(file),
                false => {
                    Arc::new(ClosedFile { path, len: stamp.0, modified: metadata.modified()? })
                }
            };
            Ok((Self { bytes, held: None }, stamp))
        })
    }

    /// Takes over `descriptor`, and reads its file from byte `start` on.
    #[staticmethod]
    fn from_descriptor(descriptor: i32, start: u64) -> PyResult<Self> {
        // SAFETY: `_sources.py` passes a duplicate that it has just made, and keeps no copy.
        let file = unsafe { FileFrom::new(descriptor, start) }?;
        Ok(Self { bytes: Arc::new(file), held: None })
    }

    #[staticmethod]
    fn from_read_at(read_at: Bound<PyAny>, len: u64) -> PyResult<Self> {
        let (source, held) = PyReadAt::new(read_at, len)?;
        Ok(Self { bytes: Arc::new(source), held: Some(held) })
    }

    #[staticmethod]
    fn from_ranges(reader: Bound<PyAny>, len: u64) -> PyResult<Self> {
        let (source, held) = PyRanges::new(reader, len)?;
        Ok(Self { bytes: Arc::new(source), held: Some(held) })
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.held)
    }
}

fn stamp(file: &File, metadata: &Metadata) -> io::Result<Stamp> {
    let len = file.size()?;
    let mut ends = vec![0; 2 * len.min(STAMPED_LEN) as usize];
    let (first, last) = ends.split_at_mut(len.min(STAMPED_LEN) as usize);
    file.fill_at(0, first)?;
    file.fill_at(len - last.len() as u64, last)?;
    let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    Ok((len, modified.as_nanos(), xxh3_64(&ends)))
}

/// One of more files than a process may have open.
struct ClosedFile {
    path: PathBuf,
    len: u64,
    modified: SystemTime,
}

impl ReadAt for ClosedFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len)
    }

    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.fill_some_at(&mut [(offset, buffer)]).map(drop)
    }

    fn fill_some_at(&self, requests: &mut [(u64, &mut [u8])]) -> io::Result<usize> {
        let path = self.path.display();
        let named = |error: io::Error| io::Error::new(error.kind(), format!("{path}: {error}"));
        let file = File::open(&self.path).map_err(named)?;
        let metadata = file.metadata()?;
        if (metadata.len(), metadata.modified()?) != (self.len, self.modified) {
            return Err(io::Error::other(format!("{path} has changed since it was opened")));
        }
        requests.iter_mut().try_for_each(|(offset, buffer)| file.fill_at(*offset, buffer))?;
        Ok(requests.len())
    }
}

/// A limit on the pages that opened files keep.
#[pyclass(frozen, module = "gfsst._native")]
pub struct PageCache(pub gfsst_strings::PageCache);

#[pymethods]
impl PageCache {
    #[new]
    fn new(capacity: usize) -> Self {
        Self(gfsst_strings::PageCache::new(capacity))
    }
}
