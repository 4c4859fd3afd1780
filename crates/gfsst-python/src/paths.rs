//! Files that are read here and not through Python, with Python's errors.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use gfsst_codec::output::open_descriptor;
use gfsst_core::{ReadAt, Result};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

use crate::call::{call_back, run};

pub fn open(path: &Path) -> Result<File> {
    Ok(File::open(path).map_err(|error| raise(error, path))?)
}

/// A new descriptor for `path`, if it names a file that is open already, as `/dev/stdout` does.
#[pyfunction]
pub fn reopen(py: Python, path: PathBuf) -> PyResult<Option<i32>> {
    let file =
        run(py, || Ok(open_descriptor(&path).transpose().map_err(|error| raise(error, &path))?))?;
    #[cfg(unix)]
    return Ok(file.map(std::os::fd::IntoRawFd::into_raw_fd));
    #[cfg(not(unix))]
    Ok(file.and(None))
}

/// The bytes of an open file from `start` on. They are read by position, so the file's own position,
/// which forked processes share, does not matter.
pub struct FileFrom {
    file: File,
    start: u64,
}

impl FileFrom {
    /// Takes over `descriptor`, which must be open and have no other owner.
    #[cfg_attr(not(unix), expect(unused_variables))]
    pub unsafe fn new(descriptor: i32, start: u64) -> PyResult<Self> {
        #[cfg(unix)]
        {
            // SAFETY: the caller's promise.
            let file = unsafe { std::os::fd::FromRawFd::from_raw_fd(descriptor) };
            Ok(Self { file, start })
        }
        #[cfg(not(unix))]
        Err(PyOSError::new_err("descriptors are read only on Unix"))
    }
}

impl ReadAt for FileFrom {
    fn size(&self) -> io::Result<u64> {
        Ok(self.file.size()?.saturating_sub(self.start))
    }

    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.file.fill_at(self.start + offset, buffer)
    }
}

/// Makes an error of the operating system come out of the call as the `OSError` that Python's own
/// `open` would raise, with its number and `path`.
pub fn raise(error: io::Error, path: &Path) -> io::Error {
    let Some(code) = error.raw_os_error().filter(|_| error.kind() != io::ErrorKind::Interrupted)
    else {
        return error;
    };
    let arguments = (code, error.kind().to_string(), path.as_os_str().to_owned());
    call_back(|_| Err::<(), _>(PyOSError::new_err(arguments))).err().unwrap_or(error)
}
