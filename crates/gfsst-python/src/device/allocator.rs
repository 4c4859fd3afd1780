//! A Python object as the source of device memory.

use std::sync::Arc;

use gfsst_gpu::{DeviceAllocator, Error, Gpu, Result, Stream};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

use super::keeping_exception;
use crate::call::{call_back, run};
use crate::foreign;

/// The functions `allocate(len, stream)` and `deallocate(address, len, stream)`, on plain integers.
struct Callbacks {
    allocate: Py<PyAny>,
    deallocate: Py<PyAny>,
}

// SAFETY: `set_device_allocator` asks of its argument what the trait does.
unsafe impl DeviceAllocator for Callbacks {
    fn allocate(&self, len: usize, stream: Stream<'_>) -> Result<u64> {
        let arguments = (len, stream.as_raw() as usize);
        let address = call_back(|py| match foreign::call(self.allocate.bind(py), arguments) {
            Err(error) if error.is_instance_of::<PyMemoryError>(py) => Ok(None),
            address => address?.extract().map(Some),
        })?;
        address.ok_or(Error::OutOfDeviceMemory { requested: len as u64 })
    }

    unsafe fn deallocate(&self, address: u64, len: usize, stream: Stream<'_>) {
        let arguments = (address, len, stream.as_raw() as usize);
        // This fails only while the interpreter exits, when the memory goes with the process.
        _ = call_back(|py| {
            keeping_exception(py, || {
                let deallocate = self.deallocate.bind(py);
                if let Err(error) = foreign::call(deallocate, arguments) {
                    error.write_unraisable(py, Some(deallocate));
                }
            });
            Ok(())
        });
    }
}

#[pyfunction]
pub fn set_device_allocator(
    py: Python,
    device: usize,
    functions: Option<(Py<PyAny>, Py<PyAny>)>,
) -> PyResult<()> {
    let gpu = run(py, || Gpu::new(device))?;
    gpu.set_allocator(
        functions.map(|(allocate, deallocate)| Arc::new(Callbacks { allocate, deallocate }) as _),
    );
    Ok(())
}

#[pyfunction]
pub fn release_unused_memory(py: Python, device: usize) -> PyResult<()> {
    run(py, || Gpu::new(device)?.release_unused_memory())
}
