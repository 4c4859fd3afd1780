//! The column as users hold it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use gfsst_codec::error::{check_limit, check_row};
use gfsst_codec::pool::Pool;

use crate::part::Part;
use crate::slice::PartSlice;
use crate::{Error, PartInfo, Result};

/// A compressed column of strings, any of which can be read without the others.
///
/// A row is any bytes up to 1 GiB, or null. Rows are stored in *parts* of up to 32 MiB, each in the
/// [`Encoding`](crate::Encoding) that suits it. Clones are cheap and share their memory.
///
/// A column that was opened reads and checks its bytes only as they are needed. Any call that reads
/// rows can therefore meet damage, or a failing source, and says so. All of them can also give
/// [`Error::OutOfMemory`] and [`Error::LimitExceeded`].
#[derive(Clone)]
pub struct Strings {
    /// The rows of each part that belong to the column: all of them, unless it was sliced.
    pub(crate) slices: Arc<[PartSlice]>,
    /// The first row of each part, and then the number of rows.
    pub(crate) starts: Arc<[usize]>,
    decoded_len: u64,
    null_count: usize,
    limit: u64,
    pub(crate) pool: Arc<Pool>,
    /// Whether the source of any part allows no worker of a pool to read it.
    pub(crate) needs_calling_thread: bool,
    /// Runs on the calling thread between parts. Its error ends the call.
    pub(crate) interrupt: Option<fn() -> Result<()>>,
    /// Whether the parts are those of one file. Saved columns that were joined as by `cat` then keep
    /// the bytes of their texts, each of which may lack its last newline.
    pub(crate) is_whole_file: bool,
}

impl Strings {
    pub(crate) fn new(parts: Vec<impl Into<Arc<Part>>>, pool: Arc<Pool>) -> Result<Self> {
        Self::of_slices(parts.into_iter().map(|part| PartSlice::whole(part.into())).collect(), pool)
    }

    pub(crate) fn of_slices(slices: Arc<[PartSlice]>, pool: Arc<Pool>) -> Result<Self> {
        let (mut starts, mut rows, mut decoded_len) = (vec![0], 0usize, 0u64);
        for slice in &*slices {
            rows = rows.saturating_add(slice.rows.len());
            decoded_len = decoded_len.saturating_add(slice.decoded_len);
            starts.push(rows);
        }
        // No sum of lengths and offsets can overflow below this.
        let limit = (isize::MAX as u64).max(1 << 40) / 16;
        match decoded_len.max(rows as u64) {
            needed if needed > limit || rows == usize::MAX => {
                Err(Error::LimitExceeded { needed, limit })
            }
            _ => Ok(Self {
                starts: starts.into(),
                decoded_len,
                null_count: slices.iter().map(|slice| slice.nulls).sum(),
                limit: u64::MAX,
                pool,
                needs_calling_thread: slices
                    .iter()
                    .any(|slice| slice.part.store.needs_calling_thread()),
                interrupt: None,
                is_whole_file: false,
                slices,
            }),
        }
    }

    /// Sets the threads that decode, as [`Options::with_threads`](crate::Options::with_threads) does.
    ///
    /// # Errors
    ///
    /// If there are too many, or they cannot be started.
    pub fn with_threads(self, threads: usize) -> Result<Self> {
        Ok(Self { pool: Arc::new(Pool::new(threads)?), ..self })
    }

    /// Refuses any result of more than `bytes`, offsets included.
    ///
    /// Decoding and unpacking do so before they start, and gathering once it has passed the limit.
    ///
    /// Columns that are made from this one keep the limit.
    ///
    /// Set it for data from others: a few hundred bytes can hold millions of copies of a value.
    #[must_use]
    pub fn with_limit(self, bytes: u64) -> Self {
        Self { limit: bytes, ..self }
    }

    /// Lets a long call be cancelled: the calling thread runs `check` between parts, and an error
    /// from it ends that call and no other. Columns that are made from this one keep it.
    #[must_use]
    pub fn with_interrupt(self, check: fn() -> Result<()>) -> Self {
        Self { interrupt: Some(check), ..self }
    }

    /// What [`Self::with_limit`] set, or else `u64::MAX`.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.starts[self.slices.len()]
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many rows are null.
    pub fn null_count(&self) -> usize {
        self.null_count
    }

    /// The bytes in all rows once decoded. Nothing is read to find it.
    pub fn decoded_len(&self) -> u64 {
        self.decoded_len
    }

    /// The parts in order, with the encoding that each was given.
    ///
    /// A part that [`Self::slice`] has cut is described as it would be saved, which takes reading
    /// its rows. If that fails, its encoding and sizes are those of the part that it was cut from.
    pub fn parts(&self) -> impl ExactSizeIterator<Item = PartInfo> {
        self.slices.iter().enumerate().map(|(number, slice)| {
            let part = slice.as_saved();
            let (rows, lacks_newline) = (slice.rows.len(), self.lacks_newline(number));
            PartInfo {
                rows,
                nulls: slice.nulls,
                decoded_len: slice.decoded_len,
                lines_len: slice.decoded_len + rows as u64 - u64::from(lacks_newline),
                ..part.outline.info()
            }
        })
    }

    /// The rows of each part. Nothing is read to find them.
    pub fn part_rows(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        self.starts.windows(2).map(|ends| ends[0]..ends[1])
    }

    /// Whether, as lines, no newline follows the last row of the part with that `number`.
    pub(crate) fn lacks_newline(&self, number: usize) -> bool {
        let may_lack = self.is_whole_file || number + 1 == self.slices.len();
        let slice = &self.slices[number];
        may_lack && slice.is_whole() && slice.part.outline.lacks_newline
    }

    /// Lets the caller end a long call between two parts.
    pub(crate) fn check_interrupt(&self) -> Result<()> {
        self.interrupt.map_or(Ok(()), |check| check())
    }

    /// The number of the part that holds `row`, and the row's place in that part.
    #[inline]
    pub(crate) fn locate(&self, row: usize) -> Result<(usize, usize)> {
        check_row(row, self.len())?;
        let part = self.starts[1..].partition_point(|&start| start <= row);
        Ok((part, self.slices[part].rows.start + (row - self.starts[part])))
    }

    /// Fails if a result of `needed` bytes is over the limit.
    pub(crate) fn check_limit(&self, needed: u64) -> Result<()> {
        check_limit(needed, self.limit)
    }
}

impl fmt::Debug for Strings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Strings");
        fields.field("rows", &self.len()).field("parts", &self.slices.len()).finish_non_exhaustive()
    }
}
