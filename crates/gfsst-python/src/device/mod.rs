//! Device memory, under `_device.py`. Every call has ended on the device when it returns.
//!
//! What another library lends is given back with the GIL held, since its callback may use Python's API
//! without taking the GIL, as pylibcudf's does.

mod allocator;
mod dlpack;
mod frames;
mod memory;
mod picks;
mod strings;

use gfsst_gpu::interop;
use gfsst_gpu::{Gpu, Stream};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pub use self::allocator::{release_unused_memory, set_device_allocator};
pub use self::frames::{DeviceCompressor, DeviceDecompressor};
pub use self::memory::{DeviceMemory, DeviceView};
pub use self::strings::{DeviceColumn, DeviceStrings};
use crate::call::run;

/// A stream as DLPack and the CUDA array interface number them.
#[derive(Clone, Copy)]
pub struct StreamNumber(usize);

impl StreamNumber {
    const LEGACY: usize = 1;
    const PER_THREAD: usize = 2;
    /// No handle, which is an address, lies in the first page.
    const LEAST_HANDLE: usize = 4096;

    pub fn get(self) -> Stream<'static> {
        match self.0 {
            0 | Self::LEGACY => Stream::DEFAULT,
            // SAFETY: both protocols have the caller keep the stream alive, and the call waits.
            handle => unsafe { Stream::from_raw(handle as _) },
        }
    }
}

impl FromPyObject<'_, '_> for StreamNumber {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        match object.extract() {
            Ok(number @ (..=Self::PER_THREAD | Self::LEAST_HANDLE..)) => Ok(Self(number)),
            _ => Err(PyValueError::new_err(format!("{object:?} is not a CUDA stream"))),
        }
    }
}

/// Makes later work on `stream` follow all that is queued on `producer`.
#[pyfunction]
pub fn follow(
    py: Python,
    device: usize,
    stream: StreamNumber,
    producer: StreamNumber,
) -> PyResult<()> {
    run(py, || interop::follow(Gpu::new(device)?, stream.get(), producer.get()))
}

/// Refuses a stream that is being captured.
#[pyfunction]
pub fn check_stream(py: Python, device: usize, stream: StreamNumber) -> PyResult<()> {
    run(py, || interop::check_stream(Gpu::new(device)?, stream.get()))
}

/// Runs `work`, which may run Python code, while any exception that is on its way out is set aside.
fn keeping_exception(py: Python, work: impl FnOnce()) {
    let raised = PyErr::take(py);
    work();
    if let Some(raised) = raised {
        raised.restore(py);
    }
}
