//! Calls that run the user's Python code: a file's `read`, a generator, a library's Arrow export.
//!
//! PyO3's own calls would do, but for daemon threads. One that is in such code when the interpreter
//! exits is ended by unwinding, and that aborts the process once it reaches Rust's frames.

use std::ffi::CStr;
use std::hint::black_box;
use std::mem::transmute;

use gfsst_ffi::park_if_ended;
use pyo3::exceptions::PyAttributeError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

/// Calls a function of Python's C API that returns a new reference, or null.
macro_rules! parking {
    ($function:path, $($argument:ident: $type:ty),*) => {{
        type Declared = unsafe extern "C" fn($($type),*) -> *mut PyObject;
        type Unwinding = unsafe extern "C-unwind" fn($($type),*) -> *mut PyObject;
        // Without `black_box` the compiler sees PyO3's declaration, which rules out unwinding.
        let function = transmute::<Declared, Unwinding>(black_box($function));
        park_if_ended(|| function($($argument),*))
    }};
}

/// `callable(*arguments)`
pub fn call<'py>(
    callable: &Bound<'py, PyAny>,
    arguments: impl IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error: Into<PyErr>>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = callable.py();
    let tuple = arguments.into_pyobject(py).map_err(Into::into)?;
    let (callable, arguments) = (callable.as_ptr(), tuple.as_ptr());
    // SAFETY: the GIL is held, and both objects are live.
    unsafe {
        let result =
            parking!(ffi::PyObject_CallObject, callable: *mut PyObject, arguments: *mut PyObject);
        Bound::from_owned_ptr_or_err(py, result)
    }
}

/// `object.name`, if there is such an attribute.
pub fn attribute<'py>(
    object: &Bound<'py, PyAny>,
    name: &CStr,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let (py, object, name) = (object.py(), object.as_ptr(), name.as_ptr());
    // SAFETY: the GIL is held, and the object and the name are live.
    let found = unsafe {
        let result = parking!(ffi::PyObject_GetAttrString, object: *mut PyObject, name: *const std::ffi::c_char);
        Bound::from_owned_ptr_or_err(py, result)
    };
    match found {
        Err(error) if error.is_instance_of::<PyAttributeError>(py) => Ok(None),
        found => found.map(Some),
    }
}

/// The items of `iterable`.
pub fn items<'py>(
    iterable: &Bound<'py, PyAny>,
) -> PyResult<impl Iterator<Item = PyResult<Bound<'py, PyAny>>> + use<'py>> {
    let (py, iterable) = (iterable.py(), iterable.as_ptr());
    // SAFETY: the GIL is held, and the object is live.
    let iterator = unsafe {
        Bound::from_owned_ptr_or_err(py, parking!(ffi::PyObject_GetIter, iterable: *mut PyObject))
    }?;
    Ok(std::iter::from_fn(move || {
        let iterator = iterator.as_ptr();
        // SAFETY: the GIL is held, and the closure keeps the iterator alive.
        let item = unsafe {
            Bound::from_owned_ptr_or_opt(py, parking!(ffi::PyIter_Next, iterator: *mut PyObject))
        };
        item.map(Ok).or_else(|| PyErr::take(py).map(Err))
    }))
}
