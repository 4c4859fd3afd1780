//! The device memory that callers lend, and the memory that they get.

use std::sync::Arc;

use gfsst_gpu::interop;
use gfsst_gpu::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Element, Gpu, Result};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use super::StreamNumber;
use super::dlpack::{self, Contents, Export};
use crate::arrow::Capsule;
use crate::buffer::copy_to_bytes;
use crate::call::{exception, run};

const READ_ONLY: &str = "the output must be writable";
const COPIED: &str = "the output's library has given a copy of it, so the result would be lost";

/// Contiguous bytes of another library, which the driver has vouched for.
#[pyclass(frozen, module = "gfsst._native")]
pub struct DeviceView {
    #[pyo3(get)]
    pub device: usize,
    address: u64,
    len: usize,
    /// NumPy's name for it, where it has one.
    #[pyo3(get)]
    pub item_type: String,
    /// Why a result cannot go there, if it cannot.
    unwritable: Option<&'static str>,
    /// What keeps the memory alive.
    _owner: Box<dyn Send + Sync>,
}

impl DeviceView {
    fn checked(self, py: Python) -> PyResult<Self> {
        run(py, || interop::check_allocated(Gpu::new(self.device)?, self.address, self.len))?;
        Ok(self)
    }

    pub fn slice<T: Element>(&self) -> DeviceSlice<'_, T> {
        // SAFETY: the memory is allocated, its owner lives, and the call follows its producer's work.
        unsafe { DeviceSlice::from_raw_parts(self.address, self.len / size_of::<T>()) }
    }

    /// As the output of a call on `input`.
    pub fn apart_from(&self, input: &Self) -> PyResult<DeviceSliceMut<'_>> {
        let end = |view: &Self| view.address.saturating_add(view.len as u64);
        if let Some(reason) = self.unwritable {
            Err(PyTypeError::new_err(reason))
        } else if self.device != input.device {
            Err(PyValueError::new_err("the output is on another GPU than the input"))
        } else if self.address.max(input.address) < end(self).min(end(input)) {
            Err(PyValueError::new_err("the output overlaps the input"))
        } else {
            // SAFETY: as in `slice`, and the call uses it for nothing else.
            Ok(unsafe { DeviceSliceMut::from_raw_parts(self.address, self.len) })
        }
    }
}

#[pymethods]
impl DeviceView {
    /// `device` is for memory whose own the driver cannot tell, such as none at all.
    #[new]
    fn new(
        owner: Bound<PyAny>,
        address: u64,
        len: usize,
        item_type: String,
        is_readonly: bool,
        device: usize,
    ) -> PyResult<Self> {
        let py = owner.py();
        let device = run(py, || interop::device_of(address))?.unwrap_or(device);
        let (unwritable, _owner) = (is_readonly.then_some(READ_ONLY), Box::new(owner.unbind()));
        Self { device, address, len, item_type, unwritable, _owner }.checked(py)
    }

    /// Takes the capsule that `export()` returns while `device` is the current one.
    ///
    /// The last two are what the producer's CUDA array interface says, if it has one. DLPack before
    /// version 1 has no way to mark a copy, or memory that is read-only.
    #[staticmethod]
    fn from_dlpack(
        device: usize,
        export: Bound<PyAny>,
        own_address: Option<u64>,
        is_readonly: bool,
    ) -> PyResult<Self> {
        let py = export.py();
        let gpu = run(py, || Gpu::new(device))?;
        let capsule =
            interop::on_device(gpu, || crate::foreign::call(&export, ())).map_err(exception)??;
        let tensor = dlpack::Borrowed::take(&capsule.extract()?)?;
        let Contents { address, len, item_type } = tensor.contents()?;
        let is_copy = tensor.is_copy() || len > 0 && own_address.is_some_and(|own| own != address);
        let unwritable = (is_readonly || tensor.is_readonly()).then_some(READ_ONLY);
        let unwritable = unwritable.or(is_copy.then_some(COPIED));
        Self { device, address, len, item_type, unwritable, _owner: Box::new(tensor) }.checked(py)
    }
}

/// Bytes of our own.
#[pyclass(frozen, module = "gfsst._native")]
pub struct DeviceMemory(Arc<DeviceBuffer>);

impl DeviceMemory {
    /// The result of a call on `stream`, where its user is likely to go on working with it.
    pub fn new(buffer: DeviceBuffer, stream: StreamNumber) -> Result<Self> {
        buffer.record_stream(stream.get()).map(|()| Self(buffer.into()))
    }
}

#[pymethods]
impl DeviceMemory {
    #[getter]
    fn device(&self) -> usize {
        self.0.gpu().ordinal()
    }

    #[getter]
    fn address(&self) -> u64 {
        self.0.address()
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn record_stream(&self, py: Python, stream: StreamNumber) -> PyResult<()> {
        run(py, || self.0.record_stream(stream.get()))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        copy_to_bytes(py, &run(py, || self.0.to_host(..))?)
    }

    /// Exports the bytes, or a copy on the same GPU, for use on the `consumer`'s stream.
    fn to_dlpack<'py>(
        &self,
        py: Python<'py>,
        consumer: Option<StreamNumber>,
        is_versioned: bool,
        is_copy: bool,
    ) -> PyResult<Capsule<'py>> {
        let buffer = run(py, || {
            let buffer = if is_copy { self.0.try_clone()?.into() } else { self.0.clone() };
            consumer.map_or(Ok(()), |stream| buffer.record_stream(stream.get())).map(|()| buffer)
        })?;
        let (device, address, len) =
            ((dlpack::CUDA, self.device()), buffer.address(), buffer.len());
        dlpack::export(
            py,
            Export { device, address, len, is_copy, owner: Box::new(buffer) },
            is_versioned,
        )
    }

    fn to_host_dlpack<'py>(&self, py: Python<'py>, is_versioned: bool) -> PyResult<Capsule<'py>> {
        let mut bytes = run(py, || self.0.to_host(..))?;
        let (device, address, len) = ((dlpack::CPU, 0), bytes.as_mut_ptr() as u64, bytes.len());
        dlpack::export(
            py,
            Export { device, address, len, is_copy: true, owner: Box::new(bytes) },
            is_versioned,
        )
    }
}
