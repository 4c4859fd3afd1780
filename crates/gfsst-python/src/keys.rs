//! What chooses rows in Python: an integer, a slice, or indices or a mask from any library.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray, Int64Array, make_array};
use arrow_buffer::{BooleanBuffer, MutableBuffer};
use arrow_schema::DataType;
use gfsst_codec::memory::reserve;
use gfsst_ffi::Column;
use pyo3::exceptions::{PyIndexError, PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyInt, PyList, PySlice, PyString, PyTuple};

use crate::buffer::Buffer;
use crate::call::{exception, run};
use crate::{arrow, foreign};

/// The `key` of `rows[key]`. Negative indices have been counted from the end, and all are in range.
pub enum Key {
    Row(usize),
    Range(Range<usize>),
    Rows(Vec<Option<usize>>),
    Mask(BooleanArray),
}

impl Key {
    pub fn of(key: &Bound<PyAny>, len: usize) -> PyResult<Self> {
        let py = key.py();
        if let Ok(slice) = key.cast::<PySlice>() {
            return Self::of_slice(slice, len);
        }
        if is_one_index(key)? {
            return match key.extract() {
                Ok(index) => row_at(index, len).map(Self::Row),
                Err(error) if error.is_instance_of::<PyOverflowError>(py) => {
                    Err(out_of_range(key, len))
                }
                Err(error) => Err(error),
            };
        }
        // These can be iterated, but none means a list of indices to a NumPy user.
        if key.is_instance_of::<PyString>()
            || key.is_instance_of::<PyBytes>()
            || key.is_instance_of::<PyTuple>()
        {
            let name = key.get_type().name()?;
            let expected = "an integer, a slice, indices or a mask";
            return Err(PyTypeError::new_err(format!("expected {expected}, not {name}")));
        }
        let column = match import_whole(key)? {
            Some(column) => column,
            None => {
                let items = collect(key, |item| Ok(item.clone()))?;
                let first = items.iter().find(|item| !item.is_none());
                let is_mask = first.is_some_and(|first| first.extract::<bool>().is_ok());
                let items = PyList::new(py, items)?;
                if is_mask { mask(&items)? } else { indices(&items)? }
            }
        };
        if *column.data_type() != DataType::Boolean {
            return rows_at(py, column, len).map(Self::Rows);
        }
        match run(py, || gfsst_ffi::booleans(column))? {
            mask if mask.len() == len => Ok(Self::Mask(mask)),
            mask => {
                Err(PyValueError::new_err(format!("a mask of {} bits for {len} rows", mask.len())))
            }
        }
    }

    fn of_slice(slice: &Bound<PySlice>, len: usize) -> PyResult<Self> {
        let slice = slice.indices(len as isize)?;
        if slice.step == 1 {
            return Ok(Self::Range(slice.start as usize..slice.start as usize + slice.slicelength));
        }
        let mut rows = Vec::new();
        reserve(&mut rows, slice.slicelength).map_err(exception)?;
        let steps = 0..slice.slicelength as isize;
        rows.extend(steps.map(|steps| Some((slice.start + steps * slice.step) as usize)));
        Ok(Self::Rows(rows))
    }
}

/// An array of NumPy's or PyTorch's has `__index__` too, so its dimensions decide.
fn is_one_index(key: &Bound<PyAny>) -> PyResult<bool> {
    if key.is_instance_of::<PyInt>() || key.is_instance_of::<PyList>() {
        return Ok(key.is_instance_of::<PyInt>());
    }
    match foreign::attribute(key, c"ndim")? {
        Some(dimensions) => dimensions.eq(0),
        None => Ok(foreign::attribute(key, c"__index__")?.is_some()),
    }
}

/// The rows that the integers of `column` name among `len`. Negative ones count from the end.
pub fn rows_at(py: Python, column: Column, len: usize) -> PyResult<Vec<Option<usize>>> {
    let indices = run(py, || gfsst_ffi::indices(column))?.into_iter();
    indices.map(|index| index.map(|index| row_at(index, len)).transpose()).collect()
}

#[inline]
fn row_at(index: i64, len: usize) -> PyResult<usize> {
    let row = if index < 0 { index + len as i64 } else { index };
    usize::try_from(row).ok().filter(|&row| row < len).ok_or_else(|| out_of_range(index, len))
}

#[cold]
fn out_of_range(index: impl std::fmt::Display, len: usize) -> PyErr {
    PyIndexError::new_err(format!("row {index} is out of range for {len} rows"))
}

/// The integers in an array of any library, or in any iterable.
pub fn indices(object: &Bound<PyAny>) -> PyResult<Column> {
    // Python takes a bool for 0 or 1, but whoever passes some means a mask.
    let no_mask = || PyTypeError::new_err("expected integers, not bool; filter takes a mask");
    if let Some(column) = import_typed(object)? {
        return Ok(column);
    }
    if let Some(array) = import_buffer(object)? {
        return if array.data_type().is_integer() {
            Ok(Column::from_chunk(array))
        } else {
            Err(no_mask())
        };
    }
    let index = |item: &Bound<PyAny>| match item.is_instance_of::<PyBool>() {
        true => Err(no_mask()),
        false => item.extract::<Option<i64>>(),
    };
    Ok(Column::from_chunk(Arc::new(Int64Array::from(collect(object, index)?))))
}

/// As [`indices`], as a list.
#[pyfunction]
pub fn to_indices(object: &Bound<PyAny>) -> PyResult<Vec<Option<i64>>> {
    let column = indices(object)?;
    run(object.py(), || gfsst_ffi::indices(column))
}

/// The booleans in an array of any library, or in any iterable.
pub fn mask(object: &Bound<PyAny>) -> PyResult<Column> {
    if let Some(column) = arrow::import(object)? {
        return Ok(column);
    }
    let array = match import_buffer(object)? {
        Some(array) if *array.data_type() == DataType::Boolean => array,
        _ => Arc::new(BooleanArray::from(collect(object, |item| item.extract::<Option<bool>>())?)),
    };
    Ok(Column::from_chunk(array))
}

/// The items of `object`, if they can be had without looking at the type of each.
fn import_whole(object: &Bound<PyAny>) -> PyResult<Option<Column>> {
    match import_typed(object)? {
        None => Ok(import_buffer(object)?.map(Column::from_chunk)),
        column => Ok(column),
    }
}

/// An Arrow array or stream, or a list of nothing but plain integers, as a sampler gives.
fn import_typed(object: &Bound<PyAny>) -> PyResult<Option<Column>> {
    let Ok(list) = object.cast_exact::<PyList>() else { return arrow::import(object) };
    let mut integers = Vec::new();
    reserve(&mut integers, list.len()).map_err(exception)?;
    for item in list {
        if !item.is_exact_instance_of::<PyInt>() {
            return Ok(None);
        }
        integers.push(item.extract::<i64>()?);
    }
    Ok(Some(Column::from_chunk(Arc::new(Int64Array::from(integers)))))
}

/// A copy of an array of NumPy's or PyTorch's, if it is one of booleans or integers.
fn import_buffer(object: &Bound<PyAny>) -> PyResult<Option<ArrayRef>> {
    // The buffer of a masked array has values that its user means to hide.
    if object.is_instance_of::<PyList>() || object.get_type().name()? == "MaskedArray" {
        return Ok(None);
    }
    let mut buffer = Buffer::of_items(object)?;
    if let (None, Some(to_numpy)) = (&buffer, foreign::attribute(object, c"__array__")?) {
        buffer = foreign::call(&to_numpy, ())
            .ok()
            .map(|array| Buffer::of_items(&array))
            .transpose()?
            .flatten();
    }
    let Some((buffer, data_type)) = buffer else { return Ok(None) };
    let bytes = buffer.as_ref();
    let Some(width) = data_type.primitive_width() else {
        let bits = BooleanBuffer::collect_bool(bytes.len(), |at| bytes[at] != 0);
        return Ok(Some(Arc::new(BooleanArray::new(bits, None))));
    };
    let mut aligned = MutableBuffer::new(bytes.len());
    aligned.extend_from_slice(bytes);
    let data = arrow_data::ArrayData::builder(data_type)
        .len(bytes.len() / width)
        .add_buffer(aligned.into());
    Ok(data.build().ok().map(make_array))
}

fn collect<'py, T>(
    iterable: &Bound<'py, PyAny>,
    convert: impl Fn(&Bound<'py, PyAny>) -> PyResult<T>,
) -> PyResult<Vec<T>> {
    let mut items = Vec::new();
    for item in foreign::items(iterable)? {
        reserve(&mut items, 1).map_err(exception)?;
        items.push(convert(&item?)?);
        iterable.py().check_signals()?;
    }
    Ok(items)
}
