//! Makes columns. Rows are cut into parts by their lengths alone, so the bytes do not depend on how
//! they arrived.

mod assemble;
mod builder;
mod choose;
mod distinct;
mod estimate;
mod merge;
mod packing;
mod pick;
mod row_map;
mod scripts;
mod text;
mod trials;
mod values;
mod way;

use std::borrow::Cow;
use std::sync::Arc;

use gfsst_codec::memory::reserve;
pub use gfsst_codec::offset::bad_offset;
use gfsst_codec::offset::check_rows;
use gfsst_codec::pool::Pool;

use self::assemble::{assemble, join_constants};
pub use self::builder::{Builder, each_row};
use self::choose::{choose, dictionary_to_try};
pub use self::pick::pick;
use self::text::{Text, Validity};
use self::trials::Trials;
use crate::jobs::try_map;
use crate::part::{MAX_VALUES_LEN, Part, Store};
use crate::{Bitmap, Error, Offset, Options, Result, Strings};

/// What another backend needs to make the same parts.
pub mod shared {
    pub use super::assemble::{Sizes, join_constants};
    pub use super::choose::{
        Choice, LEAST_FOR_TABLE, LEAST_FOR_WIDE, SURE_TO_REPAY, WORTH_COUNTING, WORTH_KEEPING,
        fixed_choice, is_plain_smaller, least_len_for_fixed_table,
    };
    pub use super::distinct::Repeats;
    pub use super::estimate::{
        BLOCK_ROWS, FAST_ROWS, FAST_STRIDE, KEPT_HASHES, MOST_HASHES, MOST_SCALE,
    };
    pub use super::way::{TRIAL_LEN, WORTH_WIDE, Way};
    pub use super::{PART_LEN, PART_ROWS, bad_offset, long_row};
    pub use crate::jobs::try_map;
    pub use crate::part::indices::SPARE_LEN as INDEX_SPARE_LEN;

    /// The numbers that decide which parts are edits or packed, and how their maps are compacted.
    pub mod shapes {
        pub use crate::build::choose::{WORTH_EDITING, WORTH_PACKING};
        pub use crate::build::packing::{
            GLANCED_VALUES, TRAINED_VALUES, TRIED_LEN, TRIED_VALUES, WORD_HASH_BITS, WORD_PLACES,
            WORD_SEARCH_LEN, WORD_SHORTFALL,
        };
        pub use crate::build::scripts::{
            BLOCK_LEN, COMMON_COST, COPY_COST, COST_UNITS, LEAST_VALUES, LITERAL_COST, MOST_SIDE,
            MOST_SQUARES, SAMPLED_LEN, START_COST, VALUES_PER_EFFORT, VALUES_PER_SAMPLED,
        };
        pub use crate::part::indices::GROUP_INDICES;
        pub use crate::part::{MIN_BLOCK_VALUES, MISFIT_ENTRY_LEN};
    }

    /// The level that `options` ask for.
    pub fn level_of(options: &crate::Options) -> crate::Level {
        options.level
    }

    /// The codec that `options` ask for, if any.
    pub fn codec_of(options: &crate::Options) -> Option<crate::Codec> {
        options.codec
    }

    /// Whether `options` fix that parts have a dictionary, or that they have none.
    pub fn dictionary_of(options: &crate::Options) -> Option<bool> {
        options.dictionary
    }

    /// Whether `options` keep to the encodings whose rows are the quickest to read.
    pub fn has_quick_rows(options: &crate::Options) -> bool {
        options.has_quick_rows
    }
}

/// The most bytes in a part, unless its first row has more.
pub const PART_LEN: usize = 32 << 20;
/// The most rows in a part.
pub const PART_ROWS: usize = 1 << 21;

/// Making a column.
impl Strings {
    /// Encodes the rows that lie in `bytes` between consecutive `offsets`.
    ///
    /// The first offset need not be zero. A row whose bit in `validity` is clear is null, and its
    /// bytes are dropped.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if an offset is negative, falls or is past `bytes`, if `validity`
    /// is not as long as the column, or if a row is over 1 GiB.
    pub fn encode<O: Offset>(
        bytes: &[u8],
        offsets: &[O],
        validity: Option<&Bitmap>,
        options: &Options,
    ) -> Result<Self> {
        check_rows(bytes, offsets, validity)?;
        let fills_a_null = |bits: &Bitmap| {
            let rows = offsets.windows(2).enumerate();
            rows.fold(false, |found, (row, span)| {
                found | (!bits.is_set(row) & (span[0].widen() != span[1].widen()))
            })
        };
        if validity.is_some_and(fills_a_null) {
            let mut builder = Builder::new(options)?;
            builder.extend(bytes, offsets, validity)?;
            return builder.finish();
        }

        let (mut cuts, mut first) = (Vec::new(), 0);
        while first + 1 < offsets.len() {
            let start = offsets[first].widen();
            let ends = &offsets[first + 1..offsets.len().min(first + 1 + PART_ROWS)];
            let count = ends.partition_point(|end| end.widen() - start <= PART_LEN).max(1);
            check_row_len(first as u64, ends[0].widen() - start)?;
            cuts.push(first..first + count);
            first += count;
        }
        let pool = Arc::new(Pool::new(options.threads)?);
        let encoded = try_map(&pool, cuts, |(), rows| {
            let validity = Validity { bits: validity.map(Bitmap::as_bytes), rows: rows.clone() };
            let (bytes, offsets) = narrowed(bytes, &offsets[rows.start..=rows.end], &validity)?;
            encode_part(Text { bytes, offsets: &offsets }, &validity, options, &pool)
        })?;
        let mut parts = Vec::new();
        encoded.into_iter().for_each(|part| push_part(&mut parts, part));
        Self::new(parts, pool)
    }

    /// Encodes `rows`, with `None` for null. The result is that of [`Self::encode`].
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if a row is over 1 GiB.
    pub fn encode_iter(
        rows: impl IntoIterator<Item = Option<impl AsRef<[u8]>>>,
        options: &Options,
    ) -> Result<Self> {
        let mut builder = Builder::new(options)?;
        rows.into_iter().try_for_each(|row| builder.push(row.as_ref().map(AsRef::as_ref)))?;
        builder.finish()
    }
}

/// Encodes a part, of whose rows `text` holds those that are not null.
fn encode_part(text: Text, validity: &Validity, options: &Options, pool: &Pool) -> Result<Part> {
    let dictionary = dictionary_to_try(text, options)?;
    // The encodings that were only tried are dropped before the part is put together.
    let (values, has_dictionary) = {
        let direct = Trials::new(text, validity.rows.len(), options, pool);
        let distinct = dictionary.as_ref().map(|dictionary| direct.of_dictionary(dictionary));
        let (chosen, way) = choose(&direct, distinct.as_ref())?;
        (chosen.take(way)?, chosen.repeats.is_some())
    };
    assemble(
        values,
        dictionary.as_ref().filter(|_| has_dictionary),
        validity,
        !options.has_quick_rows,
    )
}

/// The bytes and 32-bit offsets of the rows that are not null. Those that are null are empty.
fn narrowed<'a, O: Offset>(
    bytes: &'a [u8],
    offsets: &'a [O],
    validity: &Validity,
) -> Result<(&'a [u8], Cow<'a, [u32]>)> {
    if validity.bits.is_none() && size_of::<O>() == size_of::<u32>() {
        return Ok((bytes, bytemuck::cast_slice(offsets).into()));
    }
    let (start, mut narrow) = (offsets[0].widen(), vec![0]);
    reserve(&mut narrow, offsets.len())?;
    let ends = offsets[1..].iter().map(|end| (end.widen() - start) as u32);
    match validity.bits {
        None => narrow.extend(ends),
        Some(_) => narrow
            .extend(ends.enumerate().filter_map(|(row, end)| validity.is_set(row).then_some(end))),
    }
    Ok((&bytes[start..], narrow.into()))
}

/// Adds `part`, or only its rows if it and the last are copies of the same value.
fn push_part(parts: &mut Vec<Part>, part: Part) {
    let joins = parts.last_mut().is_some_and(|Part { outline, store, .. }| {
        let (Store::Built(last), Store::Built(next)) = (store, &part.store) else { return false };
        let has_codec = outline.codec == part.outline.codec;
        join_constants(outline, &part.outline, || has_codec && last == next)
    });
    if !joins {
        parts.push(part);
    }
}

pub(crate) fn check_row_len(row: u64, len: usize) -> Result<()> {
    if len > MAX_VALUES_LEN { Err(long_row(row)) } else { Ok(()) }
}

/// The error for a `row` that is too long.
pub fn long_row(row: u64) -> Error {
    Error::InvalidArgument(format!("row {row} is over the limit of 1 GiB"))
}
