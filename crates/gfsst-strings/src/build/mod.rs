//! Makes columns. Rows are cut into parts by their lengths alone, so the bytes do not depend on how
//! they arrived.

mod assemble;
mod builder;
mod choose;
mod distinct;
mod estimate;
mod pick;
mod text;
mod values;

use std::borrow::Cow;
use std::sync::Arc;

use gfsst_core::internal::context::{Pool, reserve};

pub use self::builder::{Builder, each_row};
use self::choose::encode_part;
pub use self::pick::pick;
use self::text::{Text, Validity};
use crate::jobs::try_map;
use crate::part::{MAX_PART_ROWS, MAX_VALUES_LEN, Part, Store};
use crate::{Bitmap, Error, Offset, Options, Result, Strings};

/// The most bytes in a part, unless its first row has more, and the most rows.
const PART_LEN: usize = 32 << 20;
const PART_ROWS: usize = 1 << 21;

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
    fn constant(part: &Part) -> Option<(&[u8], crate::Codec)> {
        let Store::Built(data) = &part.store else { return None };
        let outline = &part.outline;
        (outline.values == 1 && outline.runs == outline.rows && outline.rows > 1)
            .then_some((data, outline.codec))
    }
    match parts.last_mut() {
        Some(last)
            if constant(last).is_some_and(|value| Some(value) == constant(&part))
                && last.outline.rows + part.outline.rows <= MAX_PART_ROWS =>
        {
            let rows = last.outline.rows + part.outline.rows;
            (last.outline.rows, last.outline.valid, last.outline.runs) = (rows, rows, rows);
            last.outline.decoded_len += part.outline.decoded_len;
        }
        _ => parts.push(part),
    }
}

/// Checks a caller's rows.
fn check_rows<O: Offset>(bytes: &[u8], offsets: &[O], validity: Option<&Bitmap>) -> Result<()> {
    let rows = offsets.len().saturating_sub(1);
    if let Some(bits) = validity.map(Bitmap::len).filter(|&bits| bits != rows) {
        return Err(Error::InvalidArgument(format!("{bits} validity bits for {rows} rows")));
    }
    let is_outside = |offset: &O| offset.widen() > bytes.len();
    let steps = offsets.iter().zip(offsets.iter().skip(1));
    // With no early exit, this vectorises.
    let falls = steps.fold(false, |falls, (start, end)| falls | (end < start));
    if !falls && ![offsets.first(), offsets.last()].into_iter().flatten().any(is_outside) {
        return Ok(());
    }
    let is_bad =
        |&at: &usize| is_outside(&offsets[at]) || offsets[at] < offsets[at.saturating_sub(1)];
    let index = (0..offsets.len()).find(is_bad).unwrap_or_default();
    let (value, len) = (offsets[index], bytes.len());
    Err(Error::InvalidArgument(format!(
        "offset {index} is {value:?}, which is out of order or outside the {len} bytes"
    )))
}

pub(crate) fn check_row_len(row: u64, len: usize) -> Result<()> {
    if len > MAX_VALUES_LEN {
        return Err(Error::InvalidArgument(format!("row {row} is over the limit of 1 GiB")));
    }
    Ok(())
}
