//! Rows of a column, decoded to the caller's buffers.

use std::cell::Cell;
use std::ffi::c_void;

use gfsst_codec::error::check_limit;
use gfsst_core::{Bitmap, Error, Result};
use gfsst_strings::Decoded;

use crate::arguments::{bytes_mut, invalid, items, items_mut, required};
use crate::output::len_of;
use crate::status::{Status, guard};
use crate::strings::Strings;

/// Rows that are gathered at a time: few enough to be still in the cache when they are copied.
/// It is a multiple of eight, so each batch starts at a byte of the validity.
const GATHERED_ROWS: usize = 8 << 10;
/// The most memory that a thread keeps for its next gather.
const KEPT_LEN: usize = 4 << 20;

thread_local! {
    static SCRATCH: Cell<Option<Decoded<i64>>> = const { Cell::new(None) };
}

/// The caller's room for `count` rows, which are laid out as in Arrow's "Z".
#[repr(C)]
pub struct Rows {
    /// Gets the rows, end to end.
    pub bytes: *mut c_void,
    pub capacity: usize,
    /// Gets `count + 1` offsets: zero, and then where each row ends. A null row is empty.
    pub offsets: *mut i64,
    /// NULL, or `(count + 7) / 8` bytes that get a bit for each row, set unless it is null.
    pub validity: *mut u8,
    /// Set by the call: the bytes of all rows, also after GFSST_ERROR_OUTPUT_TOO_SMALL.
    pub len: usize,
}

/// The buffers of a [`Rows`]. `validity` is empty if the caller wants none.
struct Buffers<'a> {
    bytes: &'a mut [u8],
    offsets: &'a mut [i64],
    validity: &'a mut [u8],
}

/// Runs `write` on the buffers of `rows`, and leaves the length that it gives in `len`.
unsafe fn fill(
    rows: Option<&mut Rows>,
    count: usize,
    write: impl FnOnce(Buffers) -> Result<usize>,
) -> Status {
    guard(|| {
        let rows = required(rows)?;
        rows.len = 0;
        let validity_len = if rows.validity.is_null() { 0 } else { count.div_ceil(8) };
        // SAFETY: the header's rules.
        let buffers = unsafe {
            Buffers {
                bytes: bytes_mut(rows.bytes, rows.capacity)?,
                offsets: items_mut(rows.offsets, count.saturating_add(1))?,
                validity: items_mut(rows.validity, validity_len)?,
            }
        };
        let result = write(buffers);
        rows.len = len_of(&result);
        result.map(drop)
    })
}

fn write_validity(bits: Option<&Bitmap>, output: &mut [u8]) {
    match bits {
        Some(bits) if !output.is_empty() => output.copy_from_slice(bits.as_bytes()),
        _ => output.fill(u8::MAX),
    }
}

/// Decodes `count` rows from row `first` on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_strings_read(
    strings: Option<&Strings>,
    first: usize,
    count: usize,
    rows: Option<&mut Rows>,
) -> Status {
    let read = |buffers: Buffers| {
        let end = first.checked_add(count).ok_or_else(|| invalid("the range is too long"))?;
        let range = required(strings)?.0.slice(first..end)?;
        let validity = range.decode_to(buffers.bytes, buffers.offsets)?;
        write_validity(validity.as_ref(), buffers.validity);
        Ok(range.decoded_len() as usize)
    };
    // SAFETY: the header's rules.
    unsafe { fill(rows, count, read) }
}

/// Decodes the rows at `indices`, in their order and with any repeats. That is far faster than a
/// gfsst_strings_get for each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_strings_gather(
    strings: Option<&Strings>,
    indices: *const usize,
    count: usize,
    rows: Option<&mut Rows>,
) -> Status {
    let gather_with_scratch = |buffers: Buffers| {
        // A thread that is ending may have lost its storage.
        let mut scratch = SCRATCH.try_with(Cell::take).ok().flatten().unwrap_or_default();
        // SAFETY: the header's rules.
        let len =
            gather(required(strings)?, unsafe { items(indices, count) }?, buffers, &mut scratch);
        if scratch.bytes.capacity() <= KEPT_LEN {
            _ = SCRATCH.try_with(|kept| kept.set(Some(scratch)));
        }
        len
    };
    // SAFETY: the header's rules.
    unsafe { fill(rows, count, gather_with_scratch) }
}

fn gather(
    Strings(strings): &Strings,
    indices: &[usize],
    Buffers { bytes, offsets, validity }: Buffers,
    batch: &mut Decoded<i64>,
) -> Result<usize> {
    let offsets_len = size_of_val(offsets);
    let mut validity = validity.chunks_mut(GATHERED_ROWS / 8);
    let mut len = 0;
    offsets[0] = 0;
    for (indices, ends) in indices.chunks(GATHERED_ROWS).zip(offsets[1..].chunks_mut(GATHERED_ROWS))
    {
        strings.gather_into(indices, batch)?;
        // Rows that do not fit are still decoded, to tell the caller how much room they need.
        if let Some(room) = bytes.get_mut(len..len + batch.bytes.len()) {
            room.copy_from_slice(&batch.bytes);
        }
        ends.iter_mut().zip(&batch.offsets[1..]).for_each(|(to, end)| *to = len as i64 + end);
        write_validity(batch.validity.as_ref(), validity.next().unwrap_or_default());
        len += batch.bytes.len();
        check_limit((len + offsets_len) as u64, strings.limit())?;
    }
    if len > bytes.len() {
        return Err(Error::OutputTooSmall { needed: len as u64, available: bytes.len() as u64 });
    }
    Ok(len)
}
