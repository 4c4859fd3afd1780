//! The filters of scans, which `_filter.py` builds from the bottom up.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, LargeBinaryArray, UInt64Array,
    new_empty_array,
};
use gfsst_table::Comparison;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrow;
use crate::buffer::Buffer;
use crate::call::{exception, run};
use crate::strings::predicate;

#[pyclass(frozen, module = "gfsst._native")]
pub struct Filter(pub gfsst_table::Filter);

/// Values of one kind. Each variant is tried in turn.
#[derive(FromPyObject)]
enum Values {
    Booleans(Vec<bool>),
    Signed(Vec<i64>),
    Unsigned(Vec<u64>),
    Floats(Vec<f64>),
    Bytes(Vec<Buffer>),
}

#[pymethods]
impl Filter {
    /// A test of strings, by its name in `Strings`.
    #[staticmethod]
    fn matches(column: String, test: &str, value: Buffer) -> PyResult<Self> {
        let values = [value.as_ref()];
        gfsst_table::Filter::matches(column, predicate(test, &values)?).map(Self).map_err(exception)
    }

    /// `column` compares so with one of `values`, which are a list or an Arrow array.
    #[staticmethod]
    fn compare(column: String, test: &str, values: &Bound<PyAny>) -> PyResult<Self> {
        let arrays = to_arrays(values)?.into_iter();
        let comparison = match test {
            "is_in" => {
                let each = arrays.map(|values| gfsst_table::Filter::is_in(&column, values));
                return Ok(Self(gfsst_table::Filter::any(each)));
            }
            "equal" => Comparison::Equal,
            "not_equal" => Comparison::NotEqual,
            "less" => Comparison::Less,
            "less_equal" => Comparison::LessOrEqual,
            "greater" => Comparison::Greater,
            "greater_equal" => Comparison::GreaterOrEqual,
            _ => return Err(PyValueError::new_err(format!("{test} is not a comparison"))),
        };
        let each = arrays.map(|value| gfsst_table::Filter::compare(&column, comparison, value));
        Ok(Self(gfsst_table::Filter::all(each)))
    }

    #[staticmethod]
    fn is_null(column: String) -> Self {
        Self(gfsst_table::Filter::is_null(column))
    }

    #[staticmethod]
    fn all(filters: Vec<PyRef<Self>>) -> Self {
        Self(gfsst_table::Filter::all(filters.iter().map(|filter| filter.0.clone())))
    }

    #[staticmethod]
    fn any(filters: Vec<PyRef<Self>>) -> Self {
        Self(gfsst_table::Filter::any(filters.iter().map(|filter| filter.0.clone())))
    }

    fn invert(&self) -> Self {
        Self(!self.0.clone())
    }
}

/// The chunks of `values`, of which there is at least one.
fn to_arrays(values: &Bound<PyAny>) -> PyResult<Vec<ArrayRef>> {
    if let Some(batches) = arrow::import_batches(values)? {
        if batches.is_table() {
            return Err(PyValueError::new_err("expected a column of values, not a table"));
        }
        let none = new_empty_array(batches.schema().field(0).data_type());
        let chunks = batches.map(|batch| Ok(batch?.column(0).clone()));
        let chunks: Vec<_> = run(values.py(), || chunks.collect())?;
        return Ok(if chunks.is_empty() { vec![none] } else { chunks });
    }
    Ok(vec![match values.extract()? {
        Values::Booleans(values) => Arc::new(BooleanArray::from(values)),
        Values::Signed(values) => Arc::new(Int64Array::from(values)),
        Values::Unsigned(values) => Arc::new(UInt64Array::from(values)),
        Values::Floats(values) => Arc::new(Float64Array::from(values)),
        Values::Bytes(values) => Arc::new(LargeBinaryArray::from_iter_values(values)),
    }])
}
