//! From columns to arrays.

use std::sync::Arc;

use arrow_array::types::{
    BinaryType, BinaryViewType, ByteArrayType, ByteViewType, LargeBinaryType, LargeUtf8Type,
    StringViewType, Utf8Type,
};
use arrow_array::{ArrayRef, GenericByteArray, GenericByteViewArray};
use arrow_buffer::{ArrowNativeType, Buffer, OffsetBuffer};
use arrow_schema::DataType;
use gfsst_core::{Column, Error, Offset, Result};

use crate::shared::null_buffer;
use crate::{check_room, unsupported};

/// The most bytes in a view's row or buffer: Arrow's format gives both a signed 32-bit size.
const VIEW_LIMIT: usize = i32::MAX as usize;

/// Decodes `column` to an array of `data_type`, whichever type it was encoded from.
///
/// # Errors
///
/// - [`Error::InvalidUtf8`] if the type is a string type and a row is not UTF-8.
/// - [`Error::OffsetOverflow`] past 2 GiB: in all for `Utf8` and `Binary`, in one row for a view type.
/// - [`Error::InvalidArgument`] for a type that [`encode`](crate::encode) does not take.
/// - [`Error::OutOfMemory`].
pub fn decode(column: &Column, data_type: &DataType) -> Result<ArrayRef> {
    Ok(match data_type {
        DataType::Utf8 => Arc::new(contiguous::<Utf8Type>(column)?),
        DataType::LargeUtf8 => Arc::new(contiguous::<LargeUtf8Type>(column)?),
        DataType::Utf8View => Arc::new(views::<LargeUtf8Type, StringViewType>(column, VIEW_LIMIT)?),
        DataType::Binary => Arc::new(contiguous::<BinaryType>(column)?),
        DataType::LargeBinary => Arc::new(contiguous::<LargeBinaryType>(column)?),
        DataType::BinaryView => {
            Arc::new(views::<LargeBinaryType, BinaryViewType>(column, VIEW_LIMIT)?)
        }
        other => return Err(unsupported(other)),
    })
}

fn contiguous<T: ByteArrayType<Offset: Offset>>(column: &Column) -> Result<GenericByteArray<T>> {
    let (bytes, offsets) = column.decode::<T::Offset>()?;
    let (bytes, offsets) = (Buffer::from_vec(bytes), OffsetBuffer::new(offsets.into()));
    GenericByteArray::try_new(offsets.clone(), bytes.clone(), null_buffer(column.validity())?)
        .map_err(|_| {
            // The lengths are right, so Arrow refused the text; but it does not say in which row.
            let rows =
                offsets.windows(2).map(|span| &bytes[span[0].as_usize()..span[1].as_usize()]);
            let row = rows.take_while(|row| str::from_utf8(row).is_ok()).count();
            Error::InvalidUtf8 { row: row as u64 }
        })
}

/// Views of the decoded bytes; or, if those are over `limit`, of copies in smaller buffers.
fn views<T: ByteArrayType<Offset = i64>, V: ByteViewType<Native = T::Native>>(
    column: &Column,
    limit: usize,
) -> Result<GenericByteViewArray<V>> {
    let array = contiguous::<T>(column)?;
    let views_len = column.len() * (size_of::<u128>() + 1);
    if array.value_data().len() <= limit {
        check_room(views_len)?;
        return Ok((&array).into());
    }
    match array.offsets().lengths().find(|&len| len > limit) {
        Some(len) => Err(Error::OffsetOverflow { needed: len as u64, limit: limit as u64 }),
        None => check_room(views_len + array.value_data().len()).map(|()| array.iter().collect()),
    }
}

#[cfg(test)]
mod tests {
    use gfsst_core::SymbolTable;

    use super::*;

    #[test]
    fn views_limit_each_row_and_not_the_total() {
        let rows = [Some("longer than a view holds"), None, Some("short")];
        let column = Column::encode_iter(&SymbolTable::from_symbols(["o"]).unwrap(), rows).unwrap();
        let decode = |limit| views::<LargeUtf8Type, StringViewType>(&column, limit);
        assert!(decode(24).unwrap().iter().eq(rows));
        assert_eq!(decode(23), Err(Error::OffsetOverflow { needed: 24, limit: 23 }));
    }
}
