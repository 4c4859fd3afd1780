//! Hands a column to the CPU's encoder, at level best.
//!
//! Level best trains several tables on all of a part's text and compares the whole results. That
//! training takes far longer than the trip over the bus.

use bytemuck::Pod;
use gfsst_codec::bitmap;
use gfsst_codec::memory::resize;
use gfsst_codec::offset::check_offsets;
use gfsst_core::{Level, Result};
use gfsst_strings::backend::{fixed_choice, level_of, long_row};
use gfsst_strings::format::MAX_VALUES_LEN;
use gfsst_strings::{Bitmap, Offset, Options, Strings};

use crate::Stream;
use crate::strings::DeviceRows;

/// Whether the host encodes the columns that are built with `options`.
pub fn is_needed(options: &Options) -> bool {
    fixed_choice(options).is_none() && level_of(options) == Level::Best
}

/// Downloads `rows` once the work that is queued on `stream` has ended, and encodes them.
///
/// # Safety
///
/// `rows` must be readable until then. They must have `count` rows, and at least one offset.
pub unsafe fn encode(
    stream: Stream,
    rows: DeviceRows,
    count: usize,
    options: &Options,
) -> Result<Strings> {
    let mut validity = None;
    if let Some(bits) = rows.validity {
        let (skipped, first) = (bits.first_bit / 8, bits.first_bit % 8);
        let (address, end) = (bits.bytes.address + skipped as u64, first + count);
        // SAFETY: the validity has a bit for each of `count` rows.
        let bytes = unsafe { download(stream, address, end.div_ceil(8)) }?;
        validity = Some(bitmap::slice(&Bitmap::from_bytes(&bytes, end)?, first..end)?);
    }
    // SAFETY: the caller's promise, and the offsets are read at their own width.
    unsafe {
        match rows.offsets.offsets().width {
            4 => encode_rows::<i32>(stream, rows, validity.as_ref(), options),
            _ => encode_rows::<i64>(stream, rows, validity.as_ref(), options),
        }
    }
}

/// # Safety
///
/// As [`encode`], and the offsets must be of type `O`.
unsafe fn encode_rows<O: Offset>(
    stream: Stream,
    rows: DeviceRows,
    validity: Option<&Bitmap>,
    options: &Options,
) -> Result<Strings> {
    // SAFETY: the caller's promise.
    let mut offsets = unsafe { download::<O>(stream, rows.offsets.address, rows.offsets.count()) }?;
    check_offsets(&offsets, rows.bytes.len)?;
    let is_too_long = |&row: &usize| {
        offsets[row + 1].widen() - offsets[row].widen() > MAX_VALUES_LEN
            && validity.is_none_or(|bits| bits.is_set(row))
    };
    if let Some(row) = (0..offsets.len() - 1).find(is_too_long) {
        return Err(long_row(row as u64));
    }

    // The rows may be a small slice of a large buffer, so only their own bytes are downloaded.
    let start = offsets[0].widen();
    offsets.iter_mut().for_each(|offset| *offset = O::narrow(offset.widen() - start));
    let address = rows.bytes.address.wrapping_add(start as u64);
    // SAFETY: the offsets were found to lie within the bytes.
    let bytes = unsafe { download(stream, address, offsets[offsets.len() - 1].widen()) }?;
    Strings::encode(&bytes, &offsets, validity, options)
}

/// # Safety
///
/// The `count` items at `address` must be readable once the work that is queued on `stream` has ended.
unsafe fn download<T: Pod>(stream: Stream, address: u64, count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    resize(&mut items, count, T::zeroed())?;
    // SAFETY: the caller's promise. A copy to pageable memory has ended when the driver returns.
    unsafe { stream.copy_to_host(&mut items, address) }?;
    stream.wait().map(|()| items)
}
