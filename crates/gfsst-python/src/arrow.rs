//! Arrow's PyCapsule interface.

use std::ffi::CStr;

use arrow_schema::{DataType, Field};
use gfsst_core::Result;
use gfsst_ffi::{ArrowArray, ArrowArrayStream, ArrowSchema, Batches, Column, check_schema};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::call::{exception, run};
use crate::foreign;

pub const SCHEMA: &CStr = c"arrow_schema";
const ARRAY: &CStr = c"arrow_array";
pub const STREAM: &CStr = c"arrow_array_stream";

pub type Capsule<'py> = Bound<'py, PyCapsule>;

/// The column of `object`, if it is an Arrow array or stream.
pub fn import(object: &Bound<PyAny>) -> PyResult<Option<Column>> {
    import_as(object, Column::from_array, Column::from_stream)
}

/// The record batches of `object`, if it is an Arrow array or stream of any type.
pub fn import_batches(object: &Bound<PyAny>) -> PyResult<Option<Batches>> {
    import_as(object, Batches::from_array, Batches::from_stream)
}

/// `from_array` may ask only that the array and the schema were made together.
fn import_as<T: Send>(
    object: &Bound<PyAny>,
    from_array: unsafe fn(ArrowArray, &ArrowSchema) -> Result<T>,
    from_stream: fn(ArrowArrayStream) -> Result<T>,
) -> PyResult<Option<T>> {
    let py = object.py();
    if let Some(export) = foreign::attribute(object, c"__arrow_c_array__")? {
        let (schema, array): (Capsule, Capsule) = foreign::call(&export, ())?.extract()?;
        let (schema, array) = (pointer(&schema, SCHEMA)?, pointer(&array, ARRAY)?);
        // SAFETY: capsules of these names hold these structures, which a consumer moves out.
        let (schema, array) =
            unsafe { (ArrowSchema::from_raw(schema), ArrowArray::from_raw(array)) };
        // SAFETY: the producer made the two together.
        return run(py, move || unsafe { from_array(array, &schema) }).map(Some);
    }
    let Some(export) = foreign::attribute(object, c"__arrow_c_stream__")? else { return Ok(None) };
    let capsule: Capsule = foreign::call(&export, ())?.extract()?;
    // SAFETY: as above.
    let stream = unsafe { ArrowArrayStream::from_raw(pointer(&capsule, STREAM)?) };
    run(py, || from_stream(stream)).map(Some)
}

/// As [`import_batches`], for nothing but a table.
pub fn import_table(object: &Bound<PyAny>) -> PyResult<Batches> {
    let found = match import_batches(object)? {
        Some(batches) if batches.is_table() => return Ok(batches),
        Some(_) => "a single column".into(),
        None => object.get_type().name()?.to_string(),
    };
    Err(PyTypeError::new_err(format!("expected an Arrow table or stream, not {found}")))
}

/// As [`import`], for nothing but strings or nulls.
pub fn import_strings(object: &Bound<PyAny>) -> PyResult<Column> {
    let found = match import(object)? {
        Some(column) if column.holds_rows() => return Ok(column),
        Some(column) => column.type_name(),
        None => object.get_type().name()?.to_string(),
    };
    Err(PyTypeError::new_err(format!("expected Arrow strings, not {found}")))
}

/// The field that a consumer asks for, if Arrow for Rust knows its type.
///
/// A producer may ignore a request for another type of column, but not one for a table.
pub fn requested_field(schema: Option<Capsule>) -> PyResult<Option<Field>> {
    let Some(capsule) = schema else { return Ok(None) };
    // SAFETY: a capsule of this name holds a schema, which stays its own.
    let schema = unsafe { &*pointer::<ArrowSchema>(&capsule, SCHEMA)? };
    check_schema(schema).map_err(exception)?;
    if schema.format() == "+s" {
        let count = schema.children().count();
        return Err(PyValueError::new_err(format!(
            "the requested schema is a struct of {count} fields, but this is a single column"
        )));
    }
    Ok(Field::try_from(schema).ok())
}

/// The type of [`requested_field`].
pub fn requested_type(schema: Option<Capsule>) -> PyResult<Option<DataType>> {
    Ok(requested_field(schema)?.map(|field| field.data_type().clone()))
}

/// What `__arrow_c_array__` returns. Dropping a capsule releases what no consumer has moved out.
pub fn capsules(
    py: Python<'_>,
    (schema, array): (ArrowSchema, ArrowArray),
) -> PyResult<(Capsule<'_>, Capsule<'_>)> {
    Ok((
        PyCapsule::new_with_value(py, schema, SCHEMA)?,
        PyCapsule::new_with_value(py, array, ARRAY)?,
    ))
}

pub fn pointer<T>(capsule: &Capsule, name: &CStr) -> PyResult<*mut T> {
    let pointer = capsule.pointer_checked(Some(name));
    let pointer =
        pointer.map_err(|_| PyTypeError::new_err(format!("not a capsule of {name:?}")))?;
    Ok(pointer.cast().as_ptr())
}
