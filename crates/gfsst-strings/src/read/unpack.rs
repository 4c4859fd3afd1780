//! Decodes the values of a part, each once.

use std::ops::Range;

use gfsst_codec::arch::prefetch;
use gfsst_codec::arch::vectorised;
use gfsst_codec::memory::{append, reserve, zeroed, zeroed_items};
use gfsst_codec::pool::Pool;

use crate::jobs::{cut_by_len, try_map};
use crate::part::{COPY_SLACK, NULL, RowMap, STRIPE_VALUES, Values, View, check_bounds, span_of};
use crate::scan::PartReader;
use crate::{Corruption, Error, Offset, Result, Strings};

/// Decoded bytes that a thread takes at a time.
pub const JOB_LEN: usize = 512 << 10;
/// Rows whose dictionary indices are found at once: few enough to stay in the first-level cache.
pub const BATCH_ROWS: usize = 2048;

/// Whether rows may be any bytes, or must be text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Bytes,
    Utf8,
}

/// A part whose values are decoded, but not repeated for the rows that share them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unpacked {
    /// The values, end to end: at most 1 GiB. They need not be distinct, or all in use.
    pub bytes: Vec<u8>,
    /// Zero, and then where each value ends.
    pub offsets: Vec<u32>,
    /// For each row, the number of its value, or [`Self::NULL`].
    pub numbers: Vec<u32>,
}

impl Unpacked {
    /// The number that a null row has.
    pub const NULL: u32 = NULL;

    /// The value with `number`, if there is one.
    #[inline]
    pub fn value(&self, number: u32) -> Option<&[u8]> {
        let &[start, end] = self.offsets.get(number as usize..)?.first_chunk()?;
        self.bytes.get(start as usize..end as usize)
    }
}

/// Reading a part at a time, in bounded memory.
impl Strings {
    /// Decodes the values of part number `part`, and tells which each of its rows has.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if there is no such part.
    pub fn unpack(&self, part: usize) -> Result<Unpacked> {
        self.unpack_as(part, Content::Bytes)
    }

    /// As [`Self::unpack`], for text.
    ///
    /// # Errors
    ///
    /// Also [`Error::InvalidUtf8`], with the part's first row that is not UTF-8.
    pub fn unpack_utf8(&self, part: usize) -> Result<Unpacked> {
        self.unpack_as(part, Content::Utf8).map_err(|error| self.name_row(part, error))
    }

    /// Reads and checks everything, a part at a time, including what has passed before.
    ///
    /// # Errors
    ///
    /// The first fault that decoding would meet, or a part's recorded least or greatest row if it is wrong.
    pub fn check(&self) -> Result<()> {
        self.slices.iter().for_each(|slice| slice.part.store.forget_checks());
        self.slices.iter().try_for_each(|slice| {
            slice.part.store.check_head_again(&slice.part.outline)?;
            let unpacked = self.with_slices(vec![slice.uncached()])?.unpack(0)?;
            if slice.is_whole() { check_bounds(&slice.part, &unpacked) } else { Ok(()) }
        })
    }

    fn unpack_as(&self, number: usize, content: Content) -> Result<Unpacked> {
        let slice = self.slices.get(number).ok_or_else(|| {
            Error::InvalidArgument(format!("there is no part {number} among {}", self.slices.len()))
        })?;
        self.check_interrupt()?;
        let part = slice.to_part()?;
        let outline = &part.outline;
        self.check_limit((outline.values_len + 4 * (outline.values + 1 + outline.rows)) as u64)?;
        let reader = PartReader::whole(&part)?;
        let view = reader.view()?;
        let mut unpacked = unpack_values(&view, &self.pool, content)?;
        reserve(&mut unpacked.numbers, outline.rows)?;
        let (mut map, mut numbers, mut len) = (RowMap::new(&view), Vec::new(), 0);
        for rows in batches(0..outline.rows) {
            map.read(rows, &mut numbers)?;
            len += rows_len(&unpacked.offsets, &numbers);
            append(&mut unpacked.numbers, &numbers)?;
        }
        if len != outline.decoded_len {
            return Err(view.corrupt(Corruption::DecodedLength));
        }
        Ok(unpacked)
    }

    /// Fills in the row of an [`Error::InvalidUtf8`] from `part`. The fast check tests many values at once,
    /// so it cannot say which row is at fault.
    pub(super) fn name_row(&self, part: usize, error: Error) -> Error {
        let Error::InvalidUtf8 { .. } = error else { return error };
        self.clone().with_limit(u64::MAX).unpack(part).map_or_else(
            |error| error,
            |unpacked| {
                let is_text = |number| {
                    unpacked.value(number).is_none_or(|value| str::from_utf8(value).is_ok())
                };
                let are_text: Vec<bool> = (0..unpacked.offsets.len() as u32).map(is_text).collect();
                let is_bad = |&number: &u32| are_text.get(number as usize) == Some(&false);
                let row = unpacked.numbers.iter().position(is_bad).unwrap_or(0);
                Error::InvalidUtf8 { row: (self.starts[part] + row) as u64 }
            },
        )
    }
}

/// Cuts `rows` into ranges of [`BATCH_ROWS`].
pub fn batches(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(BATCH_ROWS).map(move |first| first..rows.end.min(first + BATCH_ROWS))
}

/// The decoded length of the rows whose values have the indices `numbers`.
pub fn rows_len(offsets: &[u32], numbers: &[u32]) -> u64 {
    numbers.iter().map(|&number| span_of(offsets, number as usize).1 as u64).sum()
}

/// The decoded values of a part. The caller adds the index of each row, and may add [`COPY_SLACK`]
/// to the bytes without moving them.
pub fn unpack_values(view: &View, pool: &Pool, content: Content) -> Result<Unpacked> {
    let mut bytes = zeroed((view.outline().values_len + COPY_SLACK) as u64)?;
    bytes.truncate(view.outline().values_len);
    let mut offsets = zeroed_items(view.outline().values as u64 + 1)?;
    decode_values(view, pool, content, &mut bytes, &mut offsets[1..], 0)?;
    Ok(Unpacked { bytes, offsets, numbers: Vec::new() })
}

/// Fills `bytes` with a part's values, and `ends` with where each ends, plus `base`.
pub fn decode_values<O: Offset>(
    view: &View,
    pool: &Pool,
    content: Content,
    mut bytes: &mut [u8],
    mut ends: &mut [O],
    base: usize,
) -> Result<()> {
    let starts = Values::stripe_starts(view)?;
    let len_of = |stripes: Range<usize>| (starts[stripes.end] - starts[stripes.start]) as usize;
    let jobs = cut_by_len(&starts, JOB_LEN).into_iter().map(|stripes| {
        let values = Values::of_stripes(view, stripes.clone());
        (stripes.clone(), take(&mut bytes, len_of(stripes)), take(&mut ends, values.len()))
    });
    try_map(pool, jobs.collect(), |own_ends: &mut Vec<usize>, (stripes, mut bytes, mut ends)| {
        let mut values = Values::new(view);
        for stripe in stripes {
            let len = len_of(stripe..stripe + 1);
            prefetch(ends.as_ptr().cast(), STRIPE_VALUES * size_of::<O>());
            values.decode_stripe(stripe, bytes, len, own_ends)?;
            let decoded = take(&mut bytes, len);
            if content == Content::Utf8 && !is_utf8(decoded, own_ends) {
                return Err(Error::InvalidUtf8 { row: 0 });
            }
            let (base, ends) = (base + starts[stripe] as usize, take(&mut ends, own_ends.len()));
            vectorised(
                #[inline(always)]
                || {
                    ends.iter_mut()
                        .zip(&*own_ends)
                        .for_each(|(to, end)| *to = O::narrow(base + end));
                },
            );
        }
        Ok(())
    })
    .map(drop)
}

/// Removes the first `len` of `items`, and returns them.
pub fn take<'a, T>(items: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    items.split_off_mut(..len).expect("the lengths add up to the whole")
}

/// Whether each value is UTF-8. Checking them as one is enough if none starts within a character.
pub fn is_utf8(bytes: &[u8], ends: &[usize]) -> bool {
    let is_within = |end: usize| bytes.get(end).is_some_and(|&byte| byte & 0xC0 == 0x80);
    let any_within = || ends.iter().fold(false, |found, &end| found | is_within(end));
    bytes.is_ascii() || simdutf8::basic::from_utf8(bytes).is_ok() && !any_within()
}
