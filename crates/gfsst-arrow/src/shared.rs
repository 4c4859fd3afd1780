//! Turns bitmaps and decoded rows into Arrow's buffers, and into arrays of any string or binary type.
//!
//! **This is for gfsst's tables and bindings, and may change in any release.**

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::ArrowDictionaryKeyType;
use arrow_array::{
    Array, ArrayRef, BinaryViewArray, DictionaryArray, FixedSizeBinaryArray, GenericBinaryArray,
    GenericStringArray, LargeBinaryArray, OffsetSizeTrait, PrimitiveArray, StringViewArray,
    downcast_integer,
};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use gfsst_strings::{Decoded, Strings};
use hashbrown::HashMap;

use crate::{Bitmap, Error, Result, invalid};

/// The same bits, with no copy.
pub fn boolean_buffer(bits: Bitmap) -> BooleanBuffer {
    let len = bits.len();
    BooleanBuffer::new(Buffer::from_vec(bits.into_bytes()), 0, len)
}

/// A copy of `validity`, if there is one.
pub(crate) fn null_buffer(validity: Option<&Bitmap>) -> Result<Option<NullBuffer>> {
    let copy = validity.map(|bits| Bitmap::from_bytes(bits.as_bytes(), bits.len())).transpose()?;
    Ok(copy.map(|bits| boolean_buffer(bits).into()))
}

/// The null rows of `strings`, if it has any.
pub fn nulls(strings: &Strings) -> Result<Option<NullBuffer>> {
    Ok(strings.validity()?.map(|bits| boolean_buffer(bits).into()))
}

/// Whether the rows of `data_type` must be UTF-8.
pub fn is_text(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => is_text(values),
        DataType::RunEndEncoded(_, values) => is_text(values.data_type()),
        _ => matches!(data_type, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View),
    }
}

/// How many values the keys of a dictionary can number, if their type is `key`.
pub fn key_count(key: &DataType) -> u64 {
    let bits = 8 * key.primitive_width().unwrap_or(8) as u32 - u32::from(key.is_signed_integer());
    1u64.checked_shl(bits).unwrap_or(u64::MAX)
}

/// The array of `to` with the gathered `rows`.
pub fn from_rows(rows: Decoded<i64>, to: &DataType, categories: &[&[u8]]) -> Result<ArrayRef> {
    let nulls = rows.validity.map(|bits| boolean_buffer(bits).into());
    let offsets = OffsetBuffer::new(rows.offsets.into());
    let array = LargeBinaryArray::try_new(offsets, rows.bytes.into(), nulls);
    from_binary(array.map_err(invalid)?, to, categories)
}

/// A scan's `array` of `Utf8` or `Binary` as one of `to`. A dictionary's values start with `categories`.
pub fn convert(array: ArrayRef, to: &DataType, categories: &[&[u8]]) -> Result<ArrayRef> {
    match (array.data_type(), to) {
        (from, to) if from == to => Ok(array),
        (DataType::Utf8, DataType::Utf8View) => {
            Ok(Arc::new(StringViewArray::from(array.as_string::<i32>())))
        }
        (DataType::Binary, DataType::BinaryView) => {
            Ok(Arc::new(BinaryViewArray::from(array.as_binary::<i32>())))
        }
        (DataType::Utf8, _) => from_binary::<i32>(array.as_string().clone().into(), to, categories),
        _ => from_binary::<i32>(array.as_binary().clone(), to, categories),
    }
}

fn from_binary<O: OffsetSizeTrait>(
    array: GenericBinaryArray<O>,
    to: &DataType,
    categories: &[&[u8]],
) -> Result<ArrayRef> {
    fn text<O: OffsetSizeTrait>(array: GenericBinaryArray<O>) -> Result<GenericStringArray<O>> {
        GenericStringArray::try_from_binary(array).map_err(invalid)
    }
    macro_rules! with_keys {
        ($key:ty, $values:ident) => {
            dictionary::<$key>(&mut array.iter(), $values, categories)?
        };
    }
    Ok(match to {
        DataType::Binary => Arc::new(with_offsets::<O, i32>(array)?),
        DataType::LargeBinary => Arc::new(with_offsets::<O, i64>(array)?),
        DataType::BinaryView => Arc::new(BinaryViewArray::from(&with_offsets::<O, i64>(array)?)),
        DataType::Utf8 => Arc::new(text(with_offsets::<O, i32>(array)?)?),
        DataType::LargeUtf8 => Arc::new(text(with_offsets::<O, i64>(array)?)?),
        DataType::Utf8View => {
            Arc::new(StringViewArray::from(&text(with_offsets::<O, i64>(array)?)?))
        }
        &DataType::FixedSizeBinary(size) => Arc::new(
            FixedSizeBinaryArray::try_from_sparse_iter_with_size(array.iter(), size)
                .map_err(invalid)?,
        ),
        DataType::Dictionary(key, values) => downcast_integer! {
            **key => (with_keys, values),
            _ => return Err(invalid(format_args!("{key} is no type for a dictionary's keys"))),
        },
        _ => return Err(invalid(format_args!("{to} is not a string or binary type"))),
    })
}

fn with_offsets<From: OffsetSizeTrait, To: OffsetSizeTrait>(
    array: GenericBinaryArray<From>,
) -> Result<GenericBinaryArray<To>> {
    let (offsets, bytes, nulls) = array.into_parts();
    let needed = offsets[offsets.len() - 1].as_usize();
    if needed > To::MAX_OFFSET {
        return Err(Error::OffsetOverflow { needed: needed as u64, limit: To::MAX_OFFSET as u64 });
    }
    let offsets = offsets.iter().map(|offset| To::usize_as(offset.as_usize())).collect();
    GenericBinaryArray::try_new(OffsetBuffer::new(offsets), bytes, nulls).map_err(invalid)
}

/// The values are distinct, as pandas requires: first the `categories`, and then the others as they appear.
fn dictionary<'a, K: ArrowDictionaryKeyType>(
    rows: &mut dyn Iterator<Item = Option<&'a [u8]>>,
    value_type: &DataType,
    categories: &[&'a [u8]],
) -> Result<ArrayRef> {
    let (mut key_of, mut values) = (HashMap::new(), Vec::new());
    let mut key = |value: &'a [u8]| {
        *key_of.entry(value).or_insert_with(|| {
            values.push(value);
            K::Native::usize_as(values.len() - 1)
        })
    };
    for category in categories {
        key(category);
    }
    let keys: PrimitiveArray<K> = rows.map(|row| row.map(&mut key)).collect();
    if values.len() as u64 > key_count(&K::DATA_TYPE) {
        let key = K::DATA_TYPE;
        return Err(invalid(format_args!(
            "the rows have more distinct values than {key} has keys"
        )));
    }
    let values = from_binary(LargeBinaryArray::from_vec(values), value_type, &[])?;
    Ok(Arc::new(DictionaryArray::try_new(keys, values).map_err(invalid)?))
}
