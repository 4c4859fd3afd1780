//! From arrays to tables and columns.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::ByteArrayType;
use arrow_array::{ArrayAccessor, GenericByteArray};
use arrow_schema::DataType;
use gfsst_core::{Bitmap, Column, Level, Offset, Result, SymbolTable};

use crate::{check_room, unsupported};

/// Encodes `array` under a table trained on it.
///
/// # Errors
///
/// As [`encode`].
pub fn compress(array: &dyn Array, level: Level) -> Result<Column> {
    encode(&train(array, level)?, array)
}

/// Trains a table on a sample of `array`, for it and for others like it.
///
/// # Errors
///
/// As [`encode`].
pub fn train(array: &dyn Array, level: Level) -> Result<SymbolTable> {
    Ok(match array.data_type() {
        DataType::Utf8 => train_on(array.as_string::<i32>(), str::as_bytes, level),
        DataType::LargeUtf8 => train_on(array.as_string::<i64>(), str::as_bytes, level),
        DataType::Utf8View => train_on(array.as_string_view(), str::as_bytes, level),
        DataType::Binary => train_on(array.as_binary::<i32>(), |row| row, level),
        DataType::LargeBinary => train_on(array.as_binary::<i64>(), |row| row, level),
        DataType::BinaryView => train_on(array.as_binary_view(), |row| row, level),
        other => return Err(unsupported(other)),
    })
}

/// Encodes `array` under `table`. Equal rows give equal columns, whatever the array's type.
///
/// # Errors
///
/// [`Error::InvalidArgument`](crate::Error::InvalidArgument) unless `array` is `Utf8`, `LargeUtf8`,
/// `Utf8View`, `Binary`, `LargeBinary` or `BinaryView`; and [`Error::OutOfMemory`](crate::Error::OutOfMemory).
pub fn encode(table: &SymbolTable, array: &dyn Array) -> Result<Column> {
    match array.data_type() {
        DataType::Utf8 => encode_contiguous(table, array.as_string::<i32>()),
        DataType::LargeUtf8 => encode_contiguous(table, array.as_string::<i64>()),
        DataType::Utf8View => Column::encode_iter(table, array.as_string_view()),
        DataType::Binary => encode_contiguous(table, array.as_binary::<i32>()),
        DataType::LargeBinary => encode_contiguous(table, array.as_binary::<i64>()),
        DataType::BinaryView => Column::encode_iter(table, array.as_binary_view()),
        other => Err(unsupported(other)),
    }
}

fn train_on<'a, A: ArrayAccessor>(
    array: A,
    as_bytes: impl Fn(A::Item) -> &'a [u8],
    level: Level,
) -> SymbolTable {
    let row = |row| if array.is_null(row) { &[] } else { as_bytes(array.value(row)) };
    SymbolTable::train_rows(array.len(), row, level)
}

fn encode_contiguous<T: ByteArrayType<Offset: Offset>>(
    table: &SymbolTable,
    array: &GenericByteArray<T>,
) -> Result<Column> {
    Column::encode(table, array.value_data(), array.value_offsets(), validity(array)?)
}

pub(crate) fn validity(array: &dyn Array) -> Result<Option<Bitmap>> {
    let validity = array.nulls().map(|nulls| {
        check_room(nulls.len().div_ceil(8))?;
        Bitmap::from_bytes(&nulls.inner().sliced(), nulls.len())
    });
    validity.transpose()
}
