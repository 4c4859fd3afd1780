//! Iteration over a column.

use pyo3::prelude::*;
use pyo3::types::PyList;
use pyo3::{PyTraverseError, PyVisit};

use crate::objects::Objects;
use crate::strings::Strings;

/// An iterator of short lists, which together have all rows of a column.
#[pyclass(module = "gfsst._native")]
pub struct Batches {
    objects: Objects,
    /// Keeps the column's files alive.
    strings: Py<Strings>,
}

#[pymethods]
impl Batches {
    #[new]
    fn new(py: Python, strings: Py<Strings>) -> PyResult<Self> {
        Ok(Self { objects: strings.get().objects(py)?, strings })
    }

    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyList>>> {
        let list = PyList::empty(py);
        Ok(self.objects.extend(&list)?.then_some(list))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.strings)
    }
}
