//! The integer types in which callers hold offsets, and the checks of those offsets.

use std::fmt::Debug;

use crate::{Bitmap, Error, Result};

/// An integer that marks where a row starts: `i32` and `i64` as in Arrow, or `u32` and `u64`.
pub trait Offset: Copy + Debug + Send + Sync + sealed::Convert + 'static {}

mod sealed {
    pub trait Convert: bytemuck::Pod + Ord {
        const LIMIT: u64;
        /// The value, or more than any slice's length if it is negative or too large.
        fn widen(self) -> usize;
        /// `offset`, which is at most the limit.
        fn narrow(offset: usize) -> Self;
    }
}

macro_rules! offset {
    ($($integer:ty),*) => {$(
        impl Offset for $integer {}

        impl sealed::Convert for $integer {
            const LIMIT: u64 = Self::MAX as u64;

            #[inline]
            fn widen(self) -> usize {
                usize::try_from(self as i64 as u64).unwrap_or(usize::MAX)
            }

            #[inline]
            fn narrow(offset: usize) -> Self {
                offset as Self
            }
        }
    )*};
}

offset!(i32, i64, u32, u64);

/// Fails unless `O` can hold `needed`.
pub fn check_fits<O: Offset>(needed: u64) -> Result<()> {
    if needed > O::LIMIT {
        return Err(Error::OffsetOverflow { needed, limit: O::LIMIT });
    }
    Ok(())
}

/// Checks the rows that a caller has laid out as Arrow does.
///
/// `offsets` must rise within `bytes`, and `validity` must have a bit for each row.
pub fn check_rows<O: Offset>(bytes: &[u8], offsets: &[O], validity: Option<&Bitmap>) -> Result<()> {
    let rows = offsets.len().saturating_sub(1);
    if let Some(bits) = validity.map(Bitmap::len).filter(|&bits| bits != rows) {
        return Err(Error::InvalidArgument(format!("{bits} validity bits for {rows} rows")));
    }
    check_offsets(offsets, bytes.len())
}

/// Checks that `offsets` rise within `len` bytes.
pub fn check_offsets<O: Offset>(offsets: &[O], len: usize) -> Result<()> {
    let is_outside = |offset: &O| offset.widen() > len;
    let steps = offsets.iter().zip(offsets.iter().skip(1));
    // With no early exit, this vectorises.
    let falls = steps.fold(false, |falls, (start, end)| falls | (end < start));
    if !falls && ![offsets.first(), offsets.last()].into_iter().flatten().any(is_outside) {
        return Ok(());
    }
    let is_bad =
        |&at: &usize| is_outside(&offsets[at]) || offsets[at] < offsets[at.saturating_sub(1)];
    let index = (0..offsets.len()).find(is_bad).unwrap_or_default();
    Err(bad_offset(index, offsets[index], len))
}

/// The error for the first offset that falls or is outside `len` bytes.
pub fn bad_offset(index: usize, value: impl Debug, len: usize) -> Error {
    Error::InvalidArgument(format!(
        "offset {index} is {value:?}, which is out of order or outside the {len} bytes"
    ))
}
