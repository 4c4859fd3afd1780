//! The results of queries, under the `Array` of `_array.py`.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{UInt32Type, UInt64Type};
use arrow_array::{Array as _, ArrayRef, BooleanArray, UInt32Array, UInt64Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::arrow::{self, Capsule};
use crate::buffer::copy_to_bytes;
use crate::call::{exception, run};
use crate::keys::{self, Key};

/// An Arrow array. Only one of booleans or of unsigned integers has items that Python can ask for.
#[pyclass(frozen, module = "gfsst._native")]
pub struct Array(ArrayRef);

/// A mask as the rows where it is true and those where it is false. It is null in the others.
struct Truth {
    is_true: BooleanBuffer,
    is_false: BooleanBuffer,
}

impl From<Truth> for Array {
    fn from(Truth { is_true, is_false }: Truth) -> Self {
        let nulls = NullBuffer::new(&is_true | &is_false);
        Self::new(BooleanArray::new(is_true, Some(nulls).filter(|nulls| nulls.null_count() > 0)))
    }
}

impl Array {
    pub fn new(array: impl arrow_array::Array + 'static) -> Self {
        Self(Arc::new(array))
    }

    fn truth(&self) -> Truth {
        let values = match self.0.as_boolean_opt() {
            Some(mask) => mask.values().clone(),
            None => BooleanBuffer::collect_bool(self.0.len(), |row| self.value(row) != 0),
        };
        match self.0.nulls().map(NullBuffer::inner) {
            Some(valid) => Truth { is_true: &values & valid, is_false: &!&values & valid },
            None => Truth { is_false: !&values, is_true: values },
        }
    }

    /// The item at `row` as a number, whether or not it is null.
    fn value(&self, row: usize) -> u64 {
        match self.0.data_type() {
            DataType::Boolean => self.0.as_boolean().value(row).into(),
            DataType::UInt32 => self.0.as_primitive::<UInt32Type>().value(row).into(),
            _ => self.0.as_primitive::<UInt64Type>().value(row),
        }
    }

    fn get(&self, row: usize) -> Option<u64> {
        self.0.is_valid(row).then(|| self.value(row))
    }

    /// Folds the items that are not null.
    fn fold<T>(&self, start: T, mut add: impl FnMut(T, u64) -> T) -> T {
        match self.0.data_type() {
            DataType::Boolean => {
                self.0.as_boolean().iter().flatten().map(u64::from).fold(start, add)
            }
            DataType::UInt32 => {
                let items = self.0.as_primitive::<UInt32Type>().iter().flatten();
                items.fold(start, |all, item| add(all, item.into()))
            }
            _ => self.0.as_primitive::<UInt64Type>().iter().flatten().fold(start, add),
        }
    }

    fn to_object(&self, py: Python, item: Option<u64>) -> PyResult<Py<PyAny>> {
        match self.0.data_type() {
            DataType::Boolean => item.map(|item| item != 0).into_py_any(py),
            _ => item.into_py_any(py),
        }
    }

    fn of_items(data_type: &DataType, items: impl Iterator<Item = Option<u64>>) -> Self {
        match data_type {
            DataType::Boolean => {
                Self::new(items.map(|item| Some(item? != 0)).collect::<BooleanArray>())
            }
            DataType::UInt32 => {
                Self::new(items.map(|item| Some(item? as u32)).collect::<UInt32Array>())
            }
            _ => Self::new(items.collect::<UInt64Array>()),
        }
    }

    fn take(&self, rows: impl Iterator<Item = Option<usize>>) -> Self {
        Self::of_items(self.0.data_type(), rows.map(|row| self.get(row?)))
    }
}

#[pymethods]
impl Array {
    /// A mask from any library.
    #[staticmethod]
    fn from_mask(mask: &Bound<PyAny>) -> PyResult<Self> {
        let column = keys::mask(mask)?;
        run(mask.py(), || gfsst_ffi::booleans(column)).map(Self::new)
    }

    /// The array that has `dtype` and whose `to_list` is `items`.
    #[staticmethod]
    fn from_list(dtype: &str, items: Vec<Option<u64>>) -> Self {
        let data_type = match dtype {
            "bool" => DataType::Boolean,
            "uint32" => DataType::UInt32,
            _ => DataType::UInt64,
        };
        Self::of_items(&data_type, items.into_iter())
    }

    /// NumPy's name for the type of its items.
    #[getter]
    fn dtype(&self) -> &str {
        match self.0.data_type() {
            DataType::Boolean => "bool",
            DataType::UInt32 => "uint32",
            _ => "uint64",
        }
    }

    #[getter]
    fn null_count(&self) -> usize {
        self.0.null_count()
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    /// One item, or an array.
    fn select(&self, key: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
        let array = match Key::of(key, self.0.len())? {
            Key::Row(row) => return self.to_object(key.py(), self.get(row)),
            Key::Range(rows) => Self(self.0.slice(rows.start, rows.len())),
            Key::Rows(rows) => self.take(rows.into_iter()),
            Key::Mask(mask) => self.take(Self::new(mask).truth().is_true.set_indices().map(Some)),
        };
        array.into_py_any(key.py())
    }

    fn to_list<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let list = PyList::empty(py);
        match self.0.data_type() {
            DataType::Boolean => self.0.as_boolean().iter().try_for_each(|item| list.append(item)),
            _ => (0..self.0.len()).try_for_each(|row| list.append(self.get(row))),
        }?;
        Ok(list)
    }

    /// As in SQL, a null is a truth value that is unknown: false and null is false, for one.
    fn combine(&self, operator: &str, other: &Self) -> PyResult<Self> {
        if self.0.len() != other.0.len() {
            let lens = format!("the masks have {} and {} rows", self.0.len(), other.0.len());
            return Err(PyValueError::new_err(lens));
        }
        let (a, b) = (self.truth(), other.truth());
        let (is_true, is_false) = match operator {
            "and_" => (&a.is_true & &b.is_true, &a.is_false | &b.is_false),
            "or_" => (&a.is_true | &b.is_true, &a.is_false & &b.is_false),
            _ => (
                &(&a.is_true & &b.is_false) | &(&a.is_false & &b.is_true),
                &(&a.is_true & &b.is_true) | &(&a.is_false & &b.is_false),
            ),
        };
        Ok(Truth { is_true, is_false }.into())
    }

    fn invert(&self) -> Self {
        let Truth { is_true, is_false } = self.truth();
        Truth { is_true: is_false, is_false: is_true }.into()
    }

    /// Compares each item with `value`, by the function of Python's `operator` that has this name.
    fn compare(&self, operator: &str, value: i128) -> Self {
        let holds = match operator {
            "lt" => Ordering::is_lt,
            "le" => Ordering::is_le,
            "gt" => Ordering::is_gt,
            "ge" => Ordering::is_ge,
            "eq" => Ordering::is_eq,
            _ => Ordering::is_ne,
        };
        let verdicts = [Ordering::Less, Ordering::Equal, Ordering::Greater].map(holds);
        let test = |item: u64| verdicts[(i128::from(item).cmp(&value) as isize + 1) as usize];
        let bits = match self.0.as_primitive_opt::<UInt32Type>().map(|array| array.values()) {
            Some(items) => BooleanBuffer::collect_bool(items.len(), |row| test(items[row].into())),
            None => BooleanBuffer::collect_bool(self.0.len(), |row| test(self.value(row))),
        };
        Self::new(BooleanArray::new(bits, self.0.nulls().cloned()))
    }

    fn is_null(&self) -> Self {
        let nulls = self.0.nulls().map(|nulls| !nulls.inner());
        Self::new(BooleanArray::new(
            nulls.unwrap_or_else(|| BooleanBuffer::new_unset(self.0.len())),
            None,
        ))
    }

    fn sum(&self) -> u128 {
        match self.0.as_boolean_opt() {
            Some(mask) => mask.true_count() as u128,
            None => self.fold(0, |sum, item| sum + u128::from(item)),
        }
    }

    fn any(&self) -> bool {
        self.truth().is_true.count_set_bits() > 0
    }

    fn all(&self) -> bool {
        self.truth().is_false.count_set_bits() == 0
    }

    fn min(&self, py: Python) -> PyResult<Py<PyAny>> {
        let has_items = self.0.null_count() < self.0.len();
        self.to_object(py, has_items.then(|| self.fold(u64::MAX, u64::min)))
    }

    fn max(&self, py: Python) -> PyResult<Py<PyAny>> {
        let has_items = self.0.null_count() < self.0.len();
        self.to_object(py, has_items.then(|| self.fold(0, u64::max)))
    }

    fn first_true(&self) -> Option<usize> {
        self.truth().is_true.set_indices().next()
    }

    /// A bit for each row, set where a mask is true.
    fn true_bits<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        copy_to_bytes(py, &self.truth().is_true.sliced())
    }

    /// Where the integers lie, for as long as this object lives.
    fn address(&self) -> usize {
        self.0.to_data().buffers()[0].as_ptr().addr()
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
