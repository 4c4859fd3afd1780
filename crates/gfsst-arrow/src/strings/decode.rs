//! From columns to arrays.

use std::sync::Arc;

use arrow_array::types::{
    BinaryType, BinaryViewType, LargeBinaryType, LargeUtf8Type, StringViewType, Utf8Type,
};
use arrow_array::{ArrayRef, FixedSizeBinaryArray, downcast_integer};
use arrow_buffer::Buffer;
use arrow_schema::DataType;
use gfsst_codec::error::check_limit;
use gfsst_codec::memory::zeroed;
use gfsst_core::{Error, Result};

use super::dictionary::dictionary;
use super::layout::{contiguous, views};
use super::{Strings, unsupported};
use crate::invalid;
use crate::shared::nulls;

/// Decodes `strings` to an array of `data_type`, whichever type it was encoded from.
///
/// A dictionary holds each distinct value once, and a view array each value that a part stores.
///
/// # Errors
///
/// - [`Error::InvalidUtf8`] if the type is for text and a row is not UTF-8.
/// - [`Error::OffsetOverflow`] past 2 GiB of `Utf8` or `Binary`.
/// - [`Error::InvalidArgument`] for another type, for more values than a dictionary's keys can
///   number, or for a row that has not the fixed size.
/// - Whatever reading `strings` meets.
pub fn decode(strings: &Strings, data_type: &DataType) -> Result<ArrayRef> {
    decode_numbered(strings, data_type, &|row| row)
}

/// As [`decode`], where errors call each row by its `number`.
fn decode_numbered(
    strings: &Strings,
    data_type: &DataType,
    number: &dyn Fn(usize) -> usize,
) -> Result<ArrayRef> {
    macro_rules! with_keys {
        ($key:ty, $values:ident) => {
            dictionary::<$key>(strings, |values, first_rows| {
                decode_numbered(values, $values, &|value| first_rows[value])
            })
        };
    }
    let array = match data_type {
        DataType::Utf8 => contiguous::<Utf8Type>(strings),
        DataType::LargeUtf8 => contiguous::<LargeUtf8Type>(strings),
        DataType::Utf8View => views::<StringViewType>(strings),
        DataType::Binary => contiguous::<BinaryType>(strings),
        DataType::LargeBinary => contiguous::<LargeBinaryType>(strings),
        DataType::BinaryView => views::<BinaryViewType>(strings),
        &DataType::FixedSizeBinary(size @ 0..) => fixed_size(strings, size, number),
        DataType::Dictionary(key, values) => downcast_integer! {
            **key => (with_keys, values),
            _ => Err(unsupported(data_type)),
        },
        other => Err(unsupported(other)),
    };
    array.map_err(|error| match error {
        Error::InvalidUtf8 { row } => Error::InvalidUtf8 { row: number(row as usize) as u64 },
        other => other,
    })
}

fn fixed_size(
    strings: &Strings,
    size: i32,
    row_number: &dyn Fn(usize) -> usize,
) -> Result<ArrayRef> {
    let (len, width) = ((strings.len() as u64).saturating_mul(size as u64), size as usize);
    check_limit(len, strings.limit())?;
    let (mut bytes, mut first) = (zeroed(len)?, 0);
    for part in 0..strings.parts().len() {
        let unpacked = strings.unpack(part)?;
        for (row, &number) in (first..).zip(&unpacked.numbers) {
            match unpacked.value(number) {
                Some(value) if value.len() != width => {
                    return Err(wrong_size(row_number(row), value, size));
                }
                Some(value) => bytes[row * width..][..width].copy_from_slice(value),
                None => {}
            }
        }
        first += unpacked.numbers.len();
    }
    let array = FixedSizeBinaryArray::try_new_with_len(
        size,
        Buffer::from_vec(bytes),
        nulls(strings)?,
        first,
    );
    Ok(Arc::new(array.map_err(invalid)?))
}

fn wrong_size(row: usize, value: &[u8], size: i32) -> Error {
    Error::InvalidArgument(format!("row {row} has {} bytes, not {size}", value.len()))
}
