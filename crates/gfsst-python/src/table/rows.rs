//! The rows of a table as Python's objects.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, RecordBatch, downcast_integer_array};
use arrow_schema::{DataType, Field, FieldRef, Schema};
use gfsst_arrow::strings::for_each_row;
use gfsst_ffi::holds_strings;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use super::Batch;
use crate::objects::to_object;
use crate::row_type::RowType;

/// Whether the rows of `field` are `str` or `bytes`. An extension type may stand for other objects.
pub fn is_plain_strings(field: &Field) -> bool {
    holds_strings(field.data_type()) && field.extension_type_name().is_none()
}

/// The rows of `array` as a list, or else as a [`Batch`] of one column for pyarrow to convert.
pub fn column_to_objects<'py>(
    py: Python<'py>,
    field: &FieldRef,
    array: &ArrayRef,
) -> PyResult<Bound<'py, PyAny>> {
    if is_plain_strings(field) || is_basic(field) {
        return to_list(py, array, field, 0..array.len()).map(Bound::into_any);
    }
    let column = RecordBatch::try_new(Schema::new([field.clone()]).into(), vec![array.clone()]);
    Batch(column.map_err(|error| PyValueError::new_err(error.to_string()))?).into_bound_py_any(py)
}

/// Whether `field` has booleans, numbers or lists of those, as labels and tokens are.
fn is_basic(field: &Field) -> bool {
    use DataType::*;
    match field.data_type() {
        _ if field.extension_type_name().is_some() => false,
        List(item) | LargeList(item) | FixedSizeList(item, _) => is_basic(item),
        other => other.is_integer() || matches!(other, Boolean | Float32 | Float64),
    }
}

/// The `rows` of `array`, whose `field` is basic or plain strings.
fn to_list<'py>(
    py: Python<'py>,
    array: &dyn Array,
    field: &Field,
    rows: Range<usize>,
) -> PyResult<Bound<'py, PyList>> {
    let list = PyList::empty(py);
    macro_rules! append_values {
        ($array:expr) => {{
            let array = $array;
            rows.clone()
                .try_for_each(|row| list.append(array.is_valid(row).then(|| array.value(row))))?
        }};
    }
    let append_lists = |values: &dyn Array, item: &Field, start: &dyn Fn(usize) -> usize| {
        rows.clone().try_for_each(|row| {
            let items = || to_list(py, values, item, start(row)..start(row + 1));
            list.append(array.is_valid(row).then(items).transpose()?)
        })
    };
    downcast_integer_array!(
        array => append_values!(array),
        DataType::Boolean => append_values!(array.as_boolean()),
        DataType::Float32 => append_values!(array.as_primitive::<Float32Type>()),
        DataType::Float64 => append_values!(array.as_primitive::<Float64Type>()),
        DataType::List(item) => {
            let lists = array.as_list::<i32>();
            append_lists(lists.values(), item, &|row| lists.offsets()[row] as usize)?;
        }
        DataType::LargeList(item) => {
            let lists = array.as_list::<i64>();
            append_lists(lists.values(), item, &|row| lists.offsets()[row] as usize)?;
        }
        DataType::FixedSizeList(item, len) => {
            append_lists(array.as_fixed_size_list().values(), item, &|row| row * *len as usize)?;
        }
        _ => {
            let (is_text, mut appended) = (RowType::of(field).is_text(), Ok(()));
            let visited = for_each_row(&array.slice(rows.start, rows.len()), |row| {
                if appended.is_ok() {
                    appended = to_object(py, row, is_text).and_then(|row| list.append(row));
                }
                Ok(())
            });
            visited.map_err(crate::call::exception).and(appended)?;
        }
    );
    Ok(list)
}

/// A dict for each of the `len` rows of `columns`.
#[pyfunction]
pub fn to_dicts<'py>(
    py: Python<'py>,
    names: Vec<Bound<'py, PyString>>,
    columns: Vec<Bound<'py, PyList>>,
    len: usize,
) -> PyResult<Bound<'py, PyList>> {
    let rows = PyList::empty(py);
    for row in 0..len {
        let dict = PyDict::new(py);
        for (name, column) in names.iter().zip(&columns) {
            dict.set_item(name, column.get_item(row)?)?;
        }
        rows.append(dict)?;
    }
    Ok(rows)
}
