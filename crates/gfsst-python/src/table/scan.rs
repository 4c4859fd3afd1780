//! Scans of a table, as Arrow streams and as iterators of record batches.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StructArray};
use arrow_schema::{DataType, Field, Schema};
use gfsst_ffi::ArrowSchema;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use pyo3::{PyTraverseError, PyVisit};

use super::rows::column_to_objects;
use crate::arrow::{self, Capsule};
use crate::call::{exception, run};
use crate::locks::Exclusive;

/// Chosen rows and columns of a table, which are read when they are asked for, any number of times.
///
/// It is an Arrow stream for pyarrow, DuckDB, Polars and pandas, and an iterable of record batches.
#[pyclass(frozen, module = "gfsst")]
pub struct Scan {
    scan: gfsst_table::Scan,
    files: Option<Py<PyAny>>,
}

impl Scan {
    pub fn new(scan: gfsst_table::Scan, files: Option<Py<PyAny>>) -> Self {
        Self { scan, files }
    }

    fn files(&self, py: Python) -> Option<Py<PyAny>> {
        self.files.as_ref().map(|files| files.clone_ref(py))
    }
}

#[pymethods]
impl Scan {
    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Capsule<'py>> {
        schema_capsule(py, self.scan.schema())
    }

    /// Exports the batches in their own types. A consumer that asks for others casts them.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Capsule>,
    ) -> PyResult<Capsule<'py>> {
        drop(requested_schema);
        let batches = run(py, || self.scan.batches())?;
        let arrays = batches.map(|batch| Ok(Arc::new(StructArray::from(batch?)) as ArrayRef));
        let (field, owner) = (as_field(self.scan.schema()), Box::new(self.files(py)));
        PyCapsule::new_with_value(
            py,
            gfsst_ffi::export_arrays(Box::new(arrays), field, owner),
            arrow::STREAM,
        )
    }

    fn __iter__(&self, py: Python) -> PyResult<ScanBatches> {
        Ok(ScanBatches {
            batches: Exclusive::new(run(py, || self.scan.batches())?),
            files: self.files(py),
        })
    }

    fn __repr__(&self) -> String {
        let names: Vec<_> = self.scan.schema().fields().iter().map(|field| field.name()).collect();
        format!("<gfsst.Scan of {names:?}>")
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.files)
    }
}

#[pyclass(module = "gfsst._native")]
pub struct ScanBatches {
    batches: Exclusive<gfsst_table::Batches>,
    files: Option<Py<PyAny>>,
}

#[pymethods]
impl ScanBatches {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&mut self, py: Python) -> PyResult<Option<Batch>> {
        let batches = self.batches.get();
        Ok(run(py, || batches.next().transpose())?.map(Batch))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.files)
    }
}

/// A record batch, for `pyarrow.record_batch` or `polars.DataFrame`.
#[pyclass(frozen, module = "gfsst._native")]
pub struct Batch(pub RecordBatch);

#[pymethods]
impl Batch {
    fn __len__(&self) -> usize {
        self.0.num_rows()
    }

    /// As `gather_columns` of a table.
    fn _columns<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let fields = self.0.schema_ref().fields().iter();
        fields
            .zip(self.0.columns())
            .map(|(field, array)| column_to_objects(py, field, array))
            .collect()
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Capsule>,
    ) -> PyResult<(Capsule<'py>, Capsule<'py>)> {
        drop(requested_schema);
        let exported = gfsst_ffi::export_as(
            &StructArray::from(self.0.clone()),
            &as_field(self.0.schema_ref()),
        );
        arrow::capsules(py, exported.map_err(exception)?)
    }
}

/// Arrow's C interface has a table as an array of structs.
fn as_field(schema: &Schema) -> Field {
    Field::new("", DataType::Struct(schema.fields().clone()), false)
        .with_metadata(schema.metadata().clone())
}

pub fn schema_capsule<'py>(py: Python<'py>, schema: &Schema) -> PyResult<Capsule<'py>> {
    let schema =
        ArrowSchema::try_from(schema).map_err(|error| PyValueError::new_err(error.to_string()))?;
    PyCapsule::new_with_value(py, schema, arrow::SCHEMA)
}
