//! Scans of a whole column: one for each part.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use gfsst_codec::bitmap::words_of;
use gfsst_codec::bits;
use gfsst_codec::error::check_range;
use gfsst_codec::memory::append;

use super::selection::{bit_range, set_range};
use super::{Batch, Condition, Output, Scan, ScanOptions, Selection, Step};
use crate::{Bitmap, Error, Result, Strings};

/// Reading in batches.
impl Strings {
    /// The rows that `options` choose, a batch at a time, read and decoded on the calling thread.
    ///
    /// No byte of a file is read twice, and at most one part is held.
    ///
    /// # Errors
    ///
    /// As [`Self::scans`].
    pub fn batches(&self, options: &ScanOptions) -> Result<Batches> {
        Ok(Batches { scans: self.scans(options)?, scan: None })
    }

    /// A [`Scan`] for each part that has rows in the ranges and the selection. Nothing is read.
    ///
    /// # Errors
    ///
    /// [`Error::RowOutOfRange`], and [`Error::InvalidArgument`] for ranges that do not rise, a
    /// selection of another length than the column, or a predicate that is not valid.
    pub fn scans(&self, options: &ScanOptions) -> Result<Scans> {
        let all = 0..self.len();
        let given = options.ranges.unwrap_or(std::slice::from_ref(&all));
        if !given.iter().flat_map(|range| [range.start, range.end]).is_sorted() {
            return Err(Error::InvalidArgument(
                "the ranges of a scan must rise and not overlap".into(),
            ));
        }
        given.last().map_or(Ok(()), |last| check_range(last, self.len()))?;
        options.selection.map_or(Ok(()), |selection| self.check_mask(selection))?;
        let mut ranges = Vec::new();
        let mut used = given.iter().rev().filter(|range| !range.is_empty());
        used.try_for_each(|range| append(&mut ranges, &[(range.start, range.end)]))?;
        let copy = |bits: &Bitmap| Bitmap::from_bytes(bits.as_bytes(), bits.len());
        Ok(Scans {
            strings: self.clone(),
            ranges,
            selection: options.selection.map(copy).transpose()?,
            condition: options.predicate.map(Condition::new).transpose()?.map(Arc::new),
            output: Output { limit: self.limit(), ..options.output },
        })
    }

    /// The selection of the column's `rows`, which lie in part `number`, that have a bit in `mask`.
    pub(crate) fn selection(
        &self,
        number: usize,
        rows: Range<usize>,
        mask: Option<&Bitmap>,
    ) -> Result<Selection> {
        let start = self.slices[number].rows.start + (rows.start - self.starts[number]);
        let words = mask.map(|mask| words_of(mask, rows.clone())).transpose()?;
        Ok(Selection { span: start..start + rows.len(), words })
    }
}

/// The scans of a column's parts, from [`Strings::scans`].
pub struct Scans {
    strings: Strings,
    /// The starts and ends of the ranges that are left, the next one last. None is empty.
    ranges: Vec<(usize, usize)>,
    selection: Option<Bitmap>,
    condition: Option<Arc<Condition>>,
    output: Output,
}

impl Scans {
    fn next_scan(&mut self) -> Result<Option<Scan>> {
        while let Some(&(start, _)) = self.ranges.last() {
            let number = self.strings.locate(start)?.0;
            let selection = self.take_rows(number)?;
            if selection.count() > 0 {
                let slice = (&self.strings.slices[number], self.strings.starts[number]);
                return Scan::new(slice, selection.trimmed()?, self.condition.clone(), self.output)
                    .map(Some);
            }
        }
        Ok(None)
    }

    /// Removes from the ranges their rows in part `number`, where the next one starts.
    fn take_rows(&mut self, number: usize) -> Result<Selection> {
        let part_end = self.strings.starts[number + 1];
        let later = self.ranges.partition_point(|&(start, _)| start >= part_end);
        let (own, last_end) = (&self.ranges[later..], self.ranges[later].1);
        let rows = own[own.len() - 1].0..last_end.min(part_end);
        let mut selection =
            self.strings.selection(number, rows.clone(), self.selection.as_ref())?;
        if own.len() > 1 {
            let mut words = bits::zeros(rows.len())?;
            own.iter().for_each(|&(start, end)| {
                set_range(&mut words, start - rows.start..end.min(rows.end) - rows.start)
            });
            selection.narrow(words);
        }
        self.ranges.truncate(later);
        if last_end > part_end {
            self.ranges.push((part_end, last_end));
        }
        Ok(selection)
    }
}

impl Selection {
    /// The same rows, in a span without its unselected ends if those are most of it.
    pub(crate) fn trimmed(self) -> Result<Self> {
        let Some(words) = &self.words else { return Ok(self) };
        let start = 64 * words.iter().position(|&word| word != 0).unwrap_or(0);
        let end = self
            .span
            .len()
            .min(64 * words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1));
        if 2 * (end - start) >= self.span.len() {
            return Ok(self);
        }
        let span = self.span.start + start..self.span.start + end;
        Ok(Self { span, words: Some(bit_range(words, start..end)?) })
    }
}

/// After an error there are no more items.
impl Iterator for Scans {
    type Item = Result<Scan>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_scan().inspect_err(|_| self.ranges.clear()).transpose()
    }
}

/// The batches of a column, from [`Strings::batches`].
pub struct Batches {
    scans: Scans,
    scan: Option<Scan>,
}

impl Batches {
    /// Replaces the contents of `batch` with the next rows, reusing its memory. Returns whether there were any.
    ///
    /// # Errors
    ///
    /// As [`Scan::step`], and whatever the column's source reports. There are no more rows then.
    pub fn next_into(&mut self, batch: &mut Batch) -> Result<bool> {
        self.step(batch).inspect_err(|_| {
            self.scans.ranges.clear();
            self.scan = None;
        })
    }

    fn step(&mut self, batch: &mut Batch) -> Result<bool> {
        loop {
            let Some(scan) = &mut self.scan else {
                self.scans.strings.check_interrupt()?;
                self.scan = self.scans.next_scan()?;
                if self.scan.is_none() {
                    return Ok(false);
                }
                continue;
            };
            match scan.step(batch)? {
                Step::Needs(_) => scan.fetch()?,
                Step::Batch => return Ok(true),
                Step::Done => self.scan = None,
            }
        }
    }
}

/// Each batch has memory of its own. [`Batches::next_into`] spares that.
impl Iterator for Batches {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut batch = Batch::default();
        self.next_into(&mut batch).map(|has_rows| has_rows.then_some(batch)).transpose()
    }
}

impl fmt::Debug for Scans {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scans").field("strings", &self.strings).finish_non_exhaustive()
    }
}

impl fmt::Debug for Batches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batches").field("scans", &self.scans).finish_non_exhaustive()
    }
}
