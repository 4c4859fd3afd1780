//! Columns made of other columns' rows, with no decoding where that can be avoided.

use std::ops::Range;
use std::sync::Arc;

use gfsst_codec::error::{check_range, check_row};
use gfsst_codec::memory::{append, reserve};
use gfsst_codec::pool::Pool;

#[cfg(doc)]
use crate::Error;
use crate::build::pick;
use crate::jobs::try_map;
use crate::part::{NULL, Part};
use crate::scan::{FETCHED_ROWS, PartReader, fetch};
use crate::slice::PartSlice;
use crate::{Bitmap, Builder, Decoded, Result, Strings};

/// Rows that `take` looks at together, and the most in a part that it makes.
const TAKEN_ROWS: usize = 1 << 21;
/// Rows that are decoded at once to be encoded anew.
const DECODED_ROWS: usize = 1 << 16;
const NO_ROW: usize = usize::MAX;

/// A part, and the places in it of some rows.
type Pick<'a> = (&'a PartSlice, Vec<u32>);

/// New columns from old. The result has the threads of the (first) column, and the lowest limit of any.
impl Strings {
    /// The column of `rows`. It shares this one's memory, and keeps whole the parts that it touches.
    ///
    /// # Errors
    ///
    /// [`Error::RowOutOfRange`], and [`Error::InvalidArgument`] if the range starts after its end.
    pub fn slice(&self, rows: Range<usize>) -> Result<Self> {
        check_range(&rows, self.len())?;
        // Only the parts that the range touches are visited, so a slice costs no more in a long column.
        let first = self.starts[1..].partition_point(|&end| end <= rows.start);
        let touched = self.starts[first..].partition_point(|&start| start < rows.end);
        let narrow = |number: usize| {
            let (start, end) = (self.starts[number], self.starts[number + 1]);
            self.slices[number].narrow(rows.start.max(start) - start..rows.end.min(end) - start)
        };
        let parts = if rows.is_empty() { 0..0 } else { first..first + touched };
        self.with_slices(parts.map(narrow).collect::<Result<_>>()?)
    }

    /// The same rows, where each part that [`Self::slice`] has cut is copied, so that the rest of it can be freed.
    ///
    /// # Errors
    ///
    /// Only those of reading.
    pub fn compact(&self) -> Result<Self> {
        if self.slices.iter().all(PartSlice::is_whole) {
            return Ok(self.clone());
        }
        self.with_parts(self.whole_parts()?)
    }

    /// The column of the rows whose bits are set in `mask`.
    ///
    /// A part that is kept whole is shared. Of another, the table and the codes of the rows are copied.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] unless `mask` is as long as the column.
    pub fn filter(&self, mask: &Bitmap) -> Result<Self> {
        self.check_mask(mask)?;
        let kept = self.map_parts(|number| {
            let (slice, rows) =
                (&self.slices[number], self.starts[number]..self.starts[number + 1]);
            let selection = self.selection(number, rows, Some(mask))?;
            match selection.count() {
                0 => Ok(None),
                count if count == slice.rows.len() => Ok(Some(slice.clone())),
                _ => slice.pick(selection.trimmed()?).map(|part| Some(PartSlice::whole(part))),
            }
        })?;
        self.with_slices(kept.into_iter().flatten().collect())
    }

    /// The column of `rows`, in their order and with any repeats. `None` gives a null row.
    ///
    /// Rows that go back to an earlier part cannot keep their tables, so they are decoded and encoded
    /// anew at the level `Fast`. To have them decoded, [`Self::gather`] is quicker.
    ///
    /// # Errors
    ///
    /// [`Error::RowOutOfRange`].
    pub fn take(&self, rows: impl IntoIterator<Item = Option<usize>>) -> Result<Self> {
        let (mut rows, mut some, mut parts) = (rows.into_iter().peekable(), Vec::new(), Vec::new());
        while rows.peek().is_some() {
            some.clear();
            for row in rows.by_ref().take(TAKEN_ROWS) {
                row.map_or(Ok(()), |row| check_row(row, self.len()))?;
                append(&mut some, &[row.unwrap_or(NO_ROW)])?;
            }
            match self.by_part(&some)? {
                Some(jobs) => parts.extend(self.pick_each(jobs)?),
                None => parts.extend(self.encode_anew(&some)?.whole_parts()?),
            }
        }
        self.with_parts(parts)
    }

    /// The rows of all `columns` in turn, whatever their tables. Nothing is read or copied.
    ///
    /// Each keeps its own parts, so many very short columns are better put through a [`Builder`].
    ///
    /// # Errors
    ///
    /// [`Error::LimitExceeded`] if the rows or their bytes are too many to count.
    pub fn concat<'a>(columns: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        let (mut columns, mut slices) = (columns.into_iter().peekable(), Vec::new());
        let Some(&first) = columns.peek() else {
            return Self::new(Vec::<Part>::new(), Arc::new(Pool::Current));
        };
        let mut limit = u64::MAX;
        for column in columns {
            limit = limit.min(column.limit());
            reserve(&mut slices, column.slices.len())?;
            slices.extend(column.slices.iter().cloned());
        }
        Ok(first.with_slices(slices)?.with_limit(limit))
    }

    /// A part for each slice, with no other rows.
    pub(crate) fn whole_parts(&self) -> Result<Vec<Arc<Part>>> {
        self.map_parts(|number| self.slices[number].to_part())
    }

    /// The places of `rows` in each part that has any, if they come part by part.
    fn by_part(&self, rows: &[usize]) -> Result<Option<Vec<Pick<'_>>>> {
        let Some(&first) = rows.iter().find(|&&row| row != NO_ROW) else { return Ok(None) };
        let (mut number, mut places, mut jobs) = (self.locate(first)?.0, Vec::new(), Vec::new());
        for &row in rows {
            if row < self.starts[number] {
                return Ok(None);
            }
            if row != NO_ROW && row >= self.starts[number + 1] {
                jobs.push((&self.slices[number], std::mem::take(&mut places)));
                number = self.locate(row)?.0;
            }
            let place = |row| (self.slices[number].rows.start + (row - self.starts[number])) as u32;
            append(&mut places, &[if row == NO_ROW { NULL } else { place(row) }])?;
        }
        jobs.push((&self.slices[number], places));
        Ok(Some(jobs))
    }

    /// A new part for each of `picks`.
    fn pick_each(&self, picks: Vec<Pick>) -> Result<Vec<Arc<Part>>> {
        // A few rows spend their time waiting for the source, so such parts share their rounds of requests.
        let (mut jobs, mut rows) = (Vec::<Vec<Pick>>::new(), 0);
        for pick in picks {
            rows += pick.1.len();
            match jobs.last_mut().filter(|_| rows <= FETCHED_ROWS) {
                Some(job) => job.push(pick),
                None => {
                    rows = pick.1.len();
                    jobs.push(vec![pick]);
                }
            }
        }
        let parts = self.read_parts(jobs, |picks| {
            let mut readers = Vec::new();
            for (slice, rows) in &picks {
                // The reader keeps its own list, as `pick` overwrites this one.
                let mut wanted = Vec::new();
                append(&mut wanted, rows)?;
                readers.push(PartReader::cached(slice.part.clone(), wanted));
            }
            fetch(&mut readers)?;
            try_map(
                &self.pool,
                readers.into_iter().zip(picks).collect(),
                |(), (reader, (_, rows))| pick(&reader.view()?, rows).map(Arc::new),
            )
        })?;
        Ok(parts.concat())
    }

    fn encode_anew(&self, rows: &[usize]) -> Result<Self> {
        let (mut builder, mut decoded) =
            (Builder::quick(self.pool.clone())?, Decoded::<i64>::default());
        for rows in rows.chunks(DECODED_ROWS) {
            self.check_interrupt()?;
            let wanted: Vec<usize> = rows.iter().copied().filter(|&row| row != NO_ROW).collect();
            self.gather_into(&wanted, &mut decoded)?;
            let mut found = decoded.rows();
            rows.iter().try_for_each(|&row| {
                builder.push(if row == NO_ROW { None } else { found.next().flatten() })
            })?;
        }
        builder.finish()
    }

    fn with_parts(&self, parts: Vec<Arc<Part>>) -> Result<Self> {
        self.with_slices(parts.into_iter().map(PartSlice::whole).collect())
    }

    pub(crate) fn with_slices(&self, slices: Vec<PartSlice>) -> Result<Self> {
        let mut column =
            Self::of_slices(slices.into(), self.pool.clone())?.with_limit(self.limit());
        column.interrupt = self.interrupt;
        Ok(column)
    }
}
