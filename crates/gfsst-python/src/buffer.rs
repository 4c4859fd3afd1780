//! Host memory: the buffers that callers lend, and the `bytes` that they get.

use std::ffi::{CStr, c_int};
use std::slice;

use arrow_schema::DataType;
use gfsst_core::Result;
use pyo3::exceptions::{PyMemoryError, PyTypeError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyMemoryView, PyType};

use crate::call::run;
use crate::foreign;

/// Contiguous bytes, which their exporter can neither free nor resize while this lives.
///
/// PyO3's own type refuses the buffers of ctypes and of scalars.
pub struct Buffer(Box<ffi::Py_buffer>);

// SAFETY: any thread may use the memory, and release the view once it has the GIL.
unsafe impl Send for Buffer {}
// SAFETY: shared references only read.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// The buffer of `object`, which need not be contiguous. Refuses one that holds addresses.
    fn of(object: &Bound<PyAny>) -> PyResult<Self> {
        let buffer = match Self::request(object, ffi::PyBUF_FULL_RO) {
            Ok(buffer) => (!buffer.holds_addresses()).then_some(buffer),
            // The protocol has no format for some of NumPy's types, such as times.
            Err(error) => match has_objects(object)?.ok_or(error)? {
                true => None,
                false => Some(Self::request(object, ffi::PyBUF_STRIDES)?),
            },
        };
        buffer.ok_or_else(|| {
            let name = object.get_type().name().map(|name| name.to_string()).unwrap_or_default();
            PyTypeError::new_err(format!("this {name} holds the addresses of objects, not data"))
        })
    }

    /// The buffer of `object`, if it has one that is a plain sequence of bytes.
    pub fn of_bytes(object: &Bound<PyAny>) -> PyResult<Option<Self>> {
        let is_bytes = |buffer: &Self| {
            buffer.0.ndim == 1 && matches!(buffer.format(), [.., b'B' | b'b' | b'c'])
        };
        let buffer = Self::request(object, ffi::PyBUF_FULL_RO).ok().filter(is_bytes);
        buffer.map(|buffer| buffer.into_contiguous(object)).transpose()
    }

    /// The buffer of `object` and the type of its items, if it is a list of booleans or of integers in
    /// this machine's byte order.
    pub fn of_items(object: &Bound<PyAny>) -> PyResult<Option<(Self, DataType)>> {
        let Ok(buffer) = Self::request(object, ffi::PyBUF_FULL_RO) else { return Ok(None) };
        let (&[code] | &[b'@' | b'=', code]) = buffer.format() else { return Ok(None) };
        let (is_signed, is_unsigned) = (b"bhilqn".contains(&code), b"BHILQN".contains(&code));
        let data_type = match buffer.0.itemsize {
            _ if buffer.0.ndim != 1 => return Ok(None),
            1 if code == b'?' => DataType::Boolean,
            1 if is_signed => DataType::Int8,
            2 if is_signed => DataType::Int16,
            4 if is_signed => DataType::Int32,
            8 if is_signed => DataType::Int64,
            1 if is_unsigned => DataType::UInt8,
            2 if is_unsigned => DataType::UInt16,
            4 if is_unsigned => DataType::UInt32,
            8 if is_unsigned => DataType::UInt64,
            _ => return Ok(None),
        };
        Ok(Some((buffer.into_contiguous(object)?, data_type)))
    }

    fn request(object: &Bound<PyAny>, flags: c_int) -> PyResult<Self> {
        let mut view = Box::new(ffi::Py_buffer::new());
        // SAFETY: the object is live, and the view never moves.
        match unsafe { ffi::PyObject_GetBuffer(object.as_ptr(), &mut *view, flags) } {
            0 => Ok(Self(view)),
            _ => Err(PyErr::fetch(object.py())),
        }
    }

    /// The type of an item, as the module `struct` writes it.
    fn format(&self) -> &[u8] {
        if self.0.format.is_null() {
            return b"B";
        }
        // SAFETY: the view is filled, so its format is a C string.
        unsafe { CStr::from_ptr(self.0.format) }.to_bytes()
    }

    fn holds_addresses(&self) -> bool {
        // Names of fields stand between colons.
        let mut types = self.format().split(|&byte| byte == b':').step_by(2);
        types.any(|codes| {
            (0..codes.len()).any(|at| match codes[at..] {
                // `Z` starts a complex number, and otherwise is ctypes' pointer to wide text.
                [b'Z', b'e' | b'f' | b'd' | b'g', ..] => false,
                [code, ..] => b"OP&XzZ".contains(&code),
                [] => false,
            })
        })
    }

    fn is_contiguous(&self) -> bool {
        // SAFETY: the view is filled.
        unsafe { ffi::PyBuffer_IsContiguous(&*self.0, b'C' as _) == 1 }
    }

    /// This buffer of `object`, or a copy if it is not contiguous.
    fn into_contiguous(self, object: &Bound<PyAny>) -> PyResult<Self> {
        let copy = match self.0.format.is_null() {
            _ if self.is_contiguous() => return Ok(self),
            true => object.call_method0("tobytes")?,
            false => PyMemoryView::from(object)?.call_method0("tobytes")?,
        };
        Self::of(&copy)
    }

    fn start(&self) -> *mut u8 {
        if self.0.len == 0 { std::ptr::dangling_mut() } else { self.0.buf.cast() }
    }
}

/// Whether the items of `object` refer to other memory, if it is an array of NumPy's.
fn has_objects(object: &Bound<PyAny>) -> PyResult<Option<bool>> {
    let Some(dtype) = foreign::attribute(object, c"dtype")? else { return Ok(None) };
    foreign::attribute(&dtype, c"hasobject")?.map(|answer| answer.is_truthy()).transpose()
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the view is contiguous. As with zlib, the caller must not write to it meanwhile.
        unsafe { slice::from_raw_parts(self.start(), self.0.len as usize) }
    }
}

impl FromPyObject<'_, '_> for Buffer {
    type Error = PyErr;

    /// Copies only a buffer that is not contiguous.
    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        Self::of(&object)?.into_contiguous(&object)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the view is filled, and is not used again. Without an interpreter it leaks.
        Python::try_attach(|_| unsafe { ffi::PyBuffer_Release(&mut *self.0) });
    }
}

/// A [`Buffer`] to write to.
pub struct Output(Buffer);

impl Output {
    /// Its bytes, unless some are also those of `input`.
    pub fn apart_from(&mut self, input: &[u8]) -> PyResult<&mut [u8]> {
        let (ours, theirs) = (self.0.as_ref().as_ptr_range(), input.as_ptr_range());
        if ours.start.max(theirs.start) < ours.end.min(theirs.end) {
            return Err(PyValueError::new_err("the output overlaps the input"));
        }
        // SAFETY: the view is contiguous and writable, and no other slice of this call is in it.
        Ok(unsafe { slice::from_raw_parts_mut(self.0.start(), self.0.0.len as usize) })
    }
}

impl FromPyObject<'_, '_> for Output {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        match Buffer::of(&object)? {
            buffer if buffer.0.readonly == 0 && buffer.is_contiguous() => Ok(Self(buffer)),
            _ => Err(PyTypeError::new_err("the output must be writable, contiguous bytes")),
        }
    }
}

/// `io.BytesIO`. It is first asked for on import, as that holds a lock which a fork could catch held.
pub fn bytes_io<'py>(py: Python<'py>) -> PyResult<&'py Bound<'py, PyType>> {
    static BYTES_IO: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    BYTES_IO.import(py, "io", "BytesIO")
}

/// Runs `write` on new `bytes` of `max_len`, and keeps as many as it says it wrote. Copies nothing.
pub fn write_to_bytes<'py>(
    py: Python<'py>,
    max_len: u64,
    write: impl FnOnce(&mut [u8]) -> Result<usize> + Send,
) -> PyResult<Bound<'py, PyAny>> {
    // `bytes(n)` gets untouched pages from the system, so unused room costs nothing.
    let bytes = py.get_type::<PyBytes>().call1((max_len,)).map_err(|_| {
        PyMemoryError::new_err(format!("out of memory: could not allocate {max_len} bytes"))
    })?;
    // SAFETY: the object has that length, and nothing else has seen it unless it is empty.
    let room = unsafe {
        slice::from_raw_parts_mut(ffi::PyBytes_AsString(bytes.as_ptr()).cast(), max_len as usize)
    };
    let len = run(py, || write(room))?;
    if len as u64 == max_len {
        return Ok(bytes);
    }
    // The stable ABI cannot shrink `bytes`, but a `BytesIO` that is their only owner does.
    let owner = bytes_io(py)?.call1((bytes,))?;
    owner.call_method1("truncate", (len,))?;
    owner.call_method0("getvalue")
}

/// As [`PyBytes::new`], which panics if memory runs out.
pub fn copy_to_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: the call copies that many bytes, and returns a new reference or sets an exception.
    unsafe {
        let copy = ffi::PyBytes_FromStringAndSize(bytes.as_ptr().cast(), bytes.len() as isize);
        Bound::from_owned_ptr_or_err(py, copy)
    }
}
