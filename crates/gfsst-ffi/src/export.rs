//! Hands arrays to another library, whole or as a stream.

use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field};
use gfsst_arrow::strings::{Strings, decode};
use gfsst_core::Result;

use crate::{ArrowArray, ArrowArrayStream, ArrowSchema, invalid, panic_message};

/// `EIO`, the same on every system.
const FAILED: c_int = 5;

type Arrays = Box<dyn Iterator<Item = Result<ArrayRef>> + Send>;

/// The schema of an array that may have nulls.
pub fn schema_of(data_type: &DataType) -> Result<ArrowSchema> {
    ArrowSchema::try_from(Field::new("", data_type.clone(), true)).map_err(invalid)
}

/// `array`, whose memory the result shares.
pub fn export(array: &dyn Array) -> Result<(ArrowSchema, ArrowArray)> {
    Ok((schema_of(array.data_type())?, ArrowArray::new(&array.to_data())))
}

/// As [`export`], with the extension type that `field` may name.
pub fn export_as(array: &dyn Array, field: &Field) -> Result<(ArrowSchema, ArrowArray)> {
    Ok((ArrowSchema::try_from(field).map_err(invalid)?, ArrowArray::new(&array.to_data())))
}

/// A stream that decodes `strings` a part at a time. Arrow's own streams are only of tables.
///
/// It keeps `owner` until it is released.
pub fn export_stream(strings: Strings, field: Field, owner: Box<dyn Send>) -> ArrowArrayStream {
    let (parts, data_type) = (strings.part_rows().collect::<Vec<_>>(), field.data_type().clone());
    let arrays = parts.into_iter().map(move |rows| decode(&strings.slice(rows)?, &data_type));
    export_arrays(Box::new(arrays), field, owner)
}

/// A stream of `arrays`, which have the type of `field`. It keeps `owner` until it is released.
pub fn export_arrays(arrays: Arrays, field: Field, owner: Box<dyn Send>) -> ArrowArrayStream {
    let parts = Box::new(Parts { arrays, field, _owner: owner, error: CString::default() });
    // SAFETY: the callbacks follow Arrow's rules, and `release` frees the box.
    unsafe {
        ArrowArrayStream::new_unchecked(
            Some(get_schema),
            Some(get_next),
            Some(get_last_error),
            Some(release),
            Box::into_raw(parts).cast(),
        )
    }
}

struct Parts {
    arrays: Arrays,
    field: Field,
    _owner: Box<dyn Send>,
    error: CString,
}

impl Parts {
    fn next(&mut self) -> Result<ArrowArray> {
        let array = self.arrays.next().transpose()?;
        Ok(array.map_or_else(ArrowArray::empty, |array| ArrowArray::new(&array.to_data())))
    }
}

/// Writes what `make` gives to `out`, or keeps its error.
///
/// # Safety
///
/// `stream` must be a live one of [`export_arrays`], and `out` must have room for a `T`.
unsafe fn answer<T>(
    stream: *mut ArrowArrayStream,
    out: *mut T,
    make: impl FnOnce(&mut Parts) -> Result<T>,
) -> c_int {
    // SAFETY: the caller's promise. Arrow forbids calls on one stream at once.
    let parts = unsafe { &mut *(*stream).private_data().cast::<Parts>() };
    let message = match catch_unwind(AssertUnwindSafe(|| make(parts))) {
        Ok(Ok(value)) => {
            // SAFETY: the caller's promise.
            unsafe { out.write(value) };
            return 0;
        }
        Ok(Err(error)) => error.to_string(),
        Err(panic) => panic_message(&*panic),
    };
    parts.error = CString::new(message).unwrap_or_default();
    FAILED
}

unsafe extern "C" fn get_schema(stream: *mut ArrowArrayStream, out: *mut ArrowSchema) -> c_int {
    // SAFETY: Arrow's rules for the consumer.
    unsafe { answer(stream, out, |parts| ArrowSchema::try_from(&parts.field).map_err(invalid)) }
}

unsafe extern "C" fn get_next(stream: *mut ArrowArrayStream, out: *mut ArrowArray) -> c_int {
    // SAFETY: Arrow's rules for the consumer.
    unsafe { answer(stream, out, Parts::next) }
}

unsafe extern "C" fn get_last_error(stream: *mut ArrowArrayStream) -> *const c_char {
    // SAFETY: Arrow's rules for the consumer.
    unsafe { (*(*stream).private_data().cast::<Parts>()).error.as_ptr() }
}

unsafe extern "C" fn release(stream: *mut ArrowArrayStream) {
    // SAFETY: the consumer releases a stream once, and an empty one is marked as released.
    unsafe {
        drop(Box::from_raw((*stream).private_data().cast::<Parts>()));
        stream.write(ArrowArrayStream::empty());
    }
}
