//! Arrays over decoded bytes. Arrow would check their text again, and for views once for each row.
#![allow(unsafe_code)]

use std::sync::Arc;

use arrow_array::builder::make_view;
use arrow_array::types::{ByteArrayType, ByteViewType};
use arrow_array::{ArrayRef, GenericByteArray, GenericByteViewArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_schema::DataType;
use gfsst_codec::error::check_limit;
use gfsst_codec::memory::reserve;
use gfsst_core::{Offset, Result};
use gfsst_strings::{Strings, Unpacked};

use crate::shared::{boolean_buffer, is_text, nulls};

/// All rows, end to end.
pub fn contiguous<T: ByteArrayType<Offset: Offset>>(strings: &Strings) -> Result<ArrayRef> {
    let rows = if is_text(&T::DATA_TYPE) { strings.decode_utf8()? } else { strings.decode()? };
    let nulls = rows.validity.map(|bits| boolean_buffer(bits).into());
    // SAFETY: the offsets of decoded rows rise from zero to the end of their bytes, there is a
    // validity bit for each, and `decode_utf8` has checked that each is UTF-8.
    Ok(Arc::new(unsafe {
        let offsets = OffsetBuffer::new_unchecked(rows.offsets.into());
        GenericByteArray::<T>::new_unchecked(offsets, Buffer::from_vec(rows.bytes), nulls)
    }))
}

/// Views into a buffer for each part, which holds each of its values once.
pub fn views<T: ByteViewType>(strings: &Strings) -> Result<ArrayRef> {
    let mut needed = strings.len() as u64 * size_of::<u128>() as u64;
    check_limit(needed, strings.limit())?;
    let (mut views, mut buffers, nulls) = (Vec::new(), Vec::new(), nulls(strings)?);
    reserve(&mut views, strings.len())?;
    for part in 0..strings.parts().len() {
        let unpacked = unpack(strings, part, &T::DATA_TYPE)?;
        needed += unpacked.bytes.len() as u64;
        check_limit(needed, strings.limit())?;
        views.extend(unpacked.numbers.iter().map(|&number| {
            let view = |value| make_view(value, part as u32, unpacked.offsets[number as usize]);
            unpacked.value(number).map_or(0, view)
        }));
        buffers.push(Buffer::from_vec(unpacked.bytes));
    }
    // SAFETY: each view was made from a value at its own place in its part's buffer, which is under
    // 2 GiB, and `unpack` has checked text. There is a validity bit for each.
    Ok(Arc::new(unsafe {
        GenericByteViewArray::<T>::new_unchecked(views.into(), buffers.into(), nulls)
    }))
}

/// Unpacks `part`, and checks that its values are UTF-8 if `data_type` is for text.
fn unpack(strings: &Strings, part: usize, data_type: &DataType) -> Result<Unpacked> {
    if is_text(data_type) { strings.unpack_utf8(part) } else { strings.unpack(part) }
}
