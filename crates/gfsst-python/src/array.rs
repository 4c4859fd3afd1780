//! The results of queries.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{UInt32Type, UInt64Type};
use arrow_array::{Array as _, ArrayRef};
use arrow_schema::DataType;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::arrow::{self, Capsule};
use crate::call::exception;

/// An Arrow array of booleans or numbers, which pyarrow and Polars take without a copy.
///
/// It is also a sequence, with None for null.
#[pyclass(frozen, sequence, module = "gfsst")]
pub struct Array(ArrayRef);

impl Array {
    pub fn new(array: impl arrow_array::Array + 'static) -> Self {
        Self(Arc::new(array))
    }
}

#[pymethods]
impl Array {
    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __getitem__(&self, py: Python, index: isize) -> PyResult<Py<PyAny>> {
        let row = if index < 0 { index + self.0.len() as isize } else { index } as usize;
        match self.0.data_type() {
            _ if row >= self.0.len() => Err(PyIndexError::new_err("array index out of range")),
            _ if self.0.is_null(row) => Ok(py.None()),
            DataType::Boolean => self.0.as_boolean().value(row).into_py_any(py),
            DataType::UInt32 => self.0.as_primitive::<UInt32Type>().value(row).into_py_any(py),
            DataType::UInt64 => self.0.as_primitive::<UInt64Type>().value(row).into_py_any(py),
            other => Err(PyTypeError::new_err(format!("an array of {other} is only for export"))),
        }
    }

    /// `if mask:` and `mask and other` would otherwise test only the length.
    fn __bool__(&self) -> PyResult<bool> {
        Err(PyTypeError::new_err("an array is neither true nor false; use any() or all()"))
    }

    fn __repr__(&self) -> String {
        format!("<gfsst.Array of {} {}>", self.0.len(), self.0.data_type())
    }

    /// The items as a list.
    fn to_pylist<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        this.py().get_type::<PyList>().call1((this,))
    }

    /// Exports the array by Arrow's PyCapsule interface, always in its own type.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Capsule>,
    ) -> PyResult<(Capsule<'py>, Capsule<'py>)> {
        arrow::requested_field(requested_schema)?;
        arrow::capsules(py, gfsst_ffi::export(&self.0).map_err(exception)?)
    }
}
