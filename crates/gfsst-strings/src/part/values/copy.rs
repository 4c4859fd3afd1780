//! Copies decoded values to the rows that have them.
//!
//! A processor cannot predict the lengths, so each value that fits is moved at one fixed size, with junk
//! after it.

use gfsst_codec::arch::{prefetch_output, vectorised};

use crate::Offset;
use crate::part::lengths::Span;

/// The fixed size where nothing is known of the lengths.
pub const SHORT_LEN: usize = 32;
/// With this many spare bytes after the values, [`copy_values`] can move the last ones quickly too.
pub const COPY_SLACK: usize = 256;

/// Copies `len` bytes, and junk after them if that is quicker and there is room.
#[inline(always)]
pub fn copy_value(from: &[u8], len: usize, to: &mut [u8]) {
    match (from.first_chunk::<SHORT_LEN>(), to.first_chunk_mut()) {
        (Some(from), Some(to)) if len <= SHORT_LEN => *to = *from,
        _ => to[..len].copy_from_slice(&from[..len]),
    }
}

/// Fills `to` with a span of `from` for each of `rows`, and sets each row's end, counting from `base`.
/// Returns whether that just fills it.
#[inline(always)]
pub fn copy_values<'a, O: Offset + 'a>(
    from: &[u8],
    rows: impl ExactSizeIterator<Item = (Span, &'a mut O)>,
    to: &mut [u8],
    base: usize,
) -> bool {
    vectorised(
        #[inline(always)]
        || match to.len() / rows.len().max(1) {
            ..8 => copy_at::<16, O>(from, rows, to, base),
            8..18 => copy_at::<32, O>(from, rows, to, base),
            18..40 => copy_at::<64, O>(from, rows, to, base),
            40..80 => copy_at::<128, O>(from, rows, to, base),
            _ => copy_at::<COPY_SLACK, O>(from, rows, to, base),
        },
    )
}

#[inline(always)]
fn copy_at<'a, const N: usize, O: Offset + 'a>(
    from: &[u8],
    rows: impl Iterator<Item = (Span, &'a mut O)>,
    mut to: &mut [u8],
    mut filled: usize,
) -> bool {
    for ((start, len), end) in rows {
        prefetch_output(to.as_ptr(), N.div_ceil(2));
        if len > to.len() {
            return false;
        }
        match (from[start..].first_chunk::<N>(), to.first_chunk_mut()) {
            (Some(from), Some(to)) if len <= N => *to = *from,
            _ => to[..len].copy_from_slice(&from[start..][..len]),
        }
        (to, filled) = (&mut to[len..], filled + len);
        *end = O::narrow(filled);
    }
    to.is_empty()
}

/// The span of the value with `index` among those between `offsets`. That of a null row is empty.
#[inline(always)]
pub fn span_of(offsets: &[u32], index: usize) -> Span {
    // Clamping makes a null row's span start and end at the last offset, with no branch.
    let last = offsets.len().checked_sub(1).expect("offsets start with a zero");
    let index = index.min(last);
    let (start, end) = (offsets[index], offsets[index + usize::from(index < last)]);
    (start as usize, (end - start) as usize)
}
