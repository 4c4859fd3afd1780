//! Arrays over the batches of a scan.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::types::{
    BinaryType, BinaryViewType, ByteArrayType, ByteViewType, StringViewType, UInt32Type, Utf8Type,
};
use arrow_array::{ArrayRef, DictionaryArray, GenericByteArray, GenericByteViewArray, UInt32Array};
use arrow_buffer::{Buffer, OffsetBuffer};
use gfsst_codec::memory::append;
use gfsst_core::{Error, Result};
use gfsst_strings::scan::{Batch, BatchValues, Layout};

use crate::invalid;
use crate::shared::null_buffer;

/// The rows of `batch` as an array that shares its decoded values.
///
/// The type is `Binary`, `BinaryView` or a dictionary of `Binary` with `UInt32` keys, by the batch's
/// layout. If the scan [checked for UTF-8](gfsst_strings::scan::ScanOptions::with_utf8), it is the
/// same of `Utf8`.
///
/// # Errors
///
/// [`Error::InvalidArgument`] if the batch is empty or has only row numbers.
pub fn to_array(batch: &Batch) -> Result<ArrayRef> {
    if batch.is_utf8() {
        array::<Utf8Type, StringViewType>(batch)
    } else {
        array::<BinaryType, BinaryViewType>(batch)
    }
}

/// The types must be for text only if `batch` is UTF-8.
fn array<T: ByteArrayType<Offset = i32>, V: ByteViewType>(batch: &Batch) -> Result<ArrayRef> {
    let nulls = null_buffer(batch.validity())?;
    let bytes = share(batch.values(), |values| &values.bytes);
    let values = |nulls| {
        let offsets = share(batch.values(), |values| &values.offsets);
        // SAFETY: only a scan fills a batch. Its offsets rise from zero to the end of its bytes,
        // and it has checked each value if it says that they are UTF-8.
        Arc::new(unsafe {
            GenericByteArray::<T>::new_unchecked(
                OffsetBuffer::new_unchecked(offsets.into()),
                bytes.clone(),
                nulls,
            )
        })
    };
    let no_rows = || Error::InvalidArgument("the batch has no decoded rows".into());
    match batch.layout() {
        _ if batch.is_empty() => Err(no_rows()),
        Layout::Offsets => Ok(values(nulls)),
        Layout::Views => {
            let views = copy(batch.views())?.into();
            // SAFETY: the scan has made each view from one of those values, in buffer 0.
            Ok(Arc::new(unsafe {
                GenericByteViewArray::<V>::new_unchecked(views, vec![bytes].into(), nulls)
            }))
        }
        Layout::Dictionary => {
            let keys = UInt32Array::new(copy(batch.indices())?.into(), nulls);
            let array = DictionaryArray::<UInt32Type>::try_new(keys, values(None));
            Ok(Arc::new(array.map_err(invalid)?))
        }
        _ => Err(no_rows()),
    }
}

/// A buffer of one `field` of `values`, which it keeps alive.
fn share<T>(values: &Arc<BatchValues>, field: fn(&BatchValues) -> &Vec<T>) -> Buffer {
    let items = &field(values)[..];
    // SAFETY: the pointer and the length are those of a vector in `values`, which cannot change or
    // be freed while the buffer shares it.
    unsafe {
        Buffer::from_custom_allocation(
            NonNull::from(items).cast(),
            size_of_val(items),
            values.clone(),
        )
    }
}

fn copy<T: Copy>(items: &[T]) -> Result<Vec<T>> {
    let mut copy = Vec::new();
    append(&mut copy, items).map(|()| copy)
}
