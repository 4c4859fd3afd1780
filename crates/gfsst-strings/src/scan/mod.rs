//! Reads a column in batches, with no I/O and no threads of its own.
//!
//! A [`Scan`] covers one part. It says which bytes of the saved form it needs, is given them, applies
//! its predicate to the compressed values, and then decodes the rows that are left, a [`Batch`] at a
//! time. Every other way to read a [`Strings`](crate::Strings) is a loop over these steps.
//!
//! [`Strings::batches`](crate::Strings::batches) runs that loop on the calling thread:
//!
//! ```
//! use gfsst_strings::scan::ScanOptions;
//! use gfsst_strings::{Options, Predicate, Strings};
//!
//! let rows = [Some("north gate"), None, Some("south gate"), Some("north pier")];
//! let strings = Strings::encode_iter(rows, &Options::default())?;
//! let options = ScanOptions::default().with_predicate(Predicate::Like("north%"));
//! for batch in strings.batches(&options)? {
//!     let batch = batch?;
//!     assert!(batch.row_numbers().eq([0, 3]));
//!     assert_eq!(batch.rows().last(), Some(Some(&b"north pier"[..])));
//! }
//! # Ok::<(), gfsst_strings::Error>(())
//! ```
//!
//! An engine that does its own I/O, or has its own threads, takes the scans themselves:
//!
//! ```
//! use gfsst_strings::scan::{Batch, ScanOptions, Step};
//! # use gfsst_strings::{Options, Strings};
//! # let file = Strings::encode_iter([Some("north gate")], &Options::default())?.to_bytes()?;
//! # let strings = Strings::open(file.clone())?;
//! # let fetch = |range: std::ops::Range<u64>| file[range.start as usize..range.end as usize].to_vec();
//!
//! let (mut batch, mut rows) = (Batch::default(), 0);
//! for scan in strings.scans(&ScanOptions::default())? {
//!     let mut scan = scan?;
//!     loop {
//!         match scan.step(&mut batch)? {
//!             // The ranges do not depend on each other, so they can be fetched together.
//!             Step::Needs(ranges) => scan.supply(ranges.into_iter().map(fetch))?,
//!             Step::Batch => rows += batch.len(),
//!             Step::Done => break,
//!         }
//!     }
//! }
//! assert_eq!(rows, strings.len());
//! # Ok::<(), gfsst_strings::Error>(())
//! ```

mod batch;
mod column;
mod condition;
mod decoder;
pub(crate) mod fetch;
pub(crate) mod fold;
mod matching;
mod options;
mod pruning;
mod reader;
mod selection;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use gfsst_codec::pool::Pool;

pub use self::batch::{Batch, BatchValues};
pub use self::column::{Batches, Scans};
pub(crate) use self::condition::Condition;
use self::decoder::BatchDecoder;
pub(crate) use self::fetch::{FETCHED_ROWS, fetch};
pub(crate) use self::options::Output;
pub use self::options::{Layout, ScanOptions};
pub(crate) use self::pruning::Span;
pub(crate) use self::reader::{Depth, PartReader, Wanted};
pub(crate) use self::selection::Selection;
use crate::Result;
use crate::slice::PartSlice;

/// What a [`Scan`] has done, or needs, after a step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// It needs these ranges of the saved form, which [`Scan::supply`] takes. A scan asks at most
    /// three times, and only if its column was made by [`Strings::open`](crate::Strings::open).
    Needs(Vec<Range<u64>>),
    /// It has filled the batch with at least one row.
    Batch,
    /// It has no rows left.
    Done,
}

/// Reads the chosen rows of one part. It can move to another thread, and outlive its column.
///
/// It holds the compressed bytes that it was given, and the decoded dictionary of a part that has one.
pub struct Scan {
    reader: PartReader,
    selection: Selection,
    /// What has yet to be applied to the selection.
    condition: Option<Arc<Condition>>,
    decoder: BatchDecoder,
}

impl Scan {
    /// A scan of `selection` in `slice`, whose first row is `first_row` of its column.
    pub(crate) fn new(
        (slice, first_row): (&PartSlice, usize),
        selection: Selection,
        condition: Option<Arc<Condition>>,
        output: Output,
    ) -> Result<Self> {
        let outline = &slice.part.outline;
        let (mut depth, mut is_skipped) = (output.depth(), false);
        if let Some(condition) = &condition {
            depth = depth.max(condition.depth(outline));
            is_skipped = condition.fails_all(outline);
        }
        let selection = if is_skipped { Selection::none(selection.span) } else { selection };
        let wanted = selection.wanted(&slice.part)?;
        Ok(Self {
            reader: PartReader::new(slice.part.clone(), wanted, depth),
            decoder: BatchDecoder::new(output, first_row.wrapping_sub(slice.rows.start)),
            condition: condition.filter(|_| !is_skipped),
            selection,
        })
    }

    /// Replaces the contents of `batch` with the next rows, reusing its memory, or says why it cannot.
    ///
    /// # Errors
    ///
    /// Damage in what it reads, [`InvalidUtf8`](crate::Error::InvalidUtf8) if the options ask for
    /// text, and [`LimitExceeded`](crate::Error::LimitExceeded) for a row over the column's limit.
    pub fn step(&mut self, batch: &mut Batch) -> Result<Step> {
        let needs = self.reader.needs()?;
        if !needs.is_empty() {
            return Ok(Step::Needs(needs));
        }
        self.apply_condition(&Pool::Caller)?;
        let has_rows = self.decoder.next(&self.reader, &self.selection, batch)?;
        Ok(if has_rows { Step::Batch } else { Step::Done })
    }

    /// Gives the scan the bytes of each range that it last asked for, in that order.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if their number or their lengths are not
    /// those, and [`Corrupt`](crate::Error::Corrupt) if they fail their checksums. The scan then
    /// asks for the same ranges again.
    pub fn supply(&mut self, bytes: impl IntoIterator<Item: Into<Bytes>>) -> Result<()> {
        self.reader.supply(bytes.into_iter().map(Into::into).collect())
    }

    /// Reads what the scan needs from the part's own source, and waits for it.
    pub(crate) fn fetch(&mut self) -> Result<()> {
        fetch(std::slice::from_mut(&mut self.reader))
    }

    /// The rows that pass, with `pool` to share the values among threads.
    pub(crate) fn into_selection(mut self, pool: &Pool) -> Result<Selection> {
        self.fetch()?;
        self.apply_condition(pool).map(|()| self.selection)
    }

    fn apply_condition(&mut self, pool: &Pool) -> Result<()> {
        if let Some(condition) = &self.condition {
            let passing = matching::find(&self.reader, condition, &self.selection, pool)?;
            self.selection.narrow(passing);
            self.condition = None;
        }
        Ok(())
    }
}

impl fmt::Debug for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan").field("rows", &self.selection.span).finish_non_exhaustive()
    }
}
