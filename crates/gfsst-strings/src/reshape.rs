//! Columns made of other columns' rows, with no decoding where that can be avoided.

use std::ops::Range;
use std::sync::Arc;

use gfsst_codec::bitmap::words_of;
use gfsst_codec::bits;
use gfsst_codec::memory::{append, reserve};
use gfsst_codec::pool::Pool;

use crate::build::pick;
use crate::part::{NULL, Part};
use crate::{Bitmap, Builder, Decoded, Error, Result, Strings};

/// Rows that `take` looks at together, and the most in a part that it makes.
const TAKEN_ROWS: usize = 1 << 21;
/// Rows that are decoded at once to be encoded anew.
const DECODED_ROWS: usize = 1 << 16;
const NO_ROW: usize = usize::MAX;

/// A part, and the places in it of some rows.
type Pick<'a> = (&'a Part, Vec<u32>);

/// New columns from old. A part that is kept whole is shared. Of another, the table and the codes of
/// the rows are copied. The result has the threads of the (first) column, and the lowest limit of any.
impl Strings {
    /// The column of `rows`.
    ///
    /// # Errors
    ///
    /// [`Error::RowOutOfRange`], and [`Error::InvalidArgument`] if the range starts after its end.
    pub fn slice(&self, rows: Range<usize>) -> Result<Self> {
        if rows.start > rows.end {
            return Err(Error::InvalidArgument(format!("the range {rows:?} starts after its end")));
        }
        if rows.end > self.len() {
            self.locate(rows.end - 1)?;
        }
        // Only the parts that the range touches are visited, so a slice costs no more in a long column.
        let first = self.starts[1..].partition_point(|&end| end <= rows.start);
        let touched = self.starts[first..].partition_point(|&start| start < rows.end);
        self.keep(first..first + touched, |part| {
            let [start, end] =
                [rows.start, rows.end].map(|row| row.clamp(part.start, part.end) - part.start);
            Ok((end - start, start..end))
        })
    }

    /// The column of the rows whose bits are set in `mask`.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] unless `mask` is as long as the column.
    pub fn filter(&self, mask: &Bitmap) -> Result<Self> {
        self.check_mask(mask)?;
        self.keep(0..self.parts.len(), |part| {
            let words = words_of(mask, part)?;
            let count = bits::count(&words);
            let of_word = |(index, word)| bits::places(word).map(move |place| 64 * index + place);
            Ok((count, words.into_iter().enumerate().flat_map(of_word)))
        })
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
                row.filter(|&row| row >= self.len()).map(|row| self.locate(row)).transpose()?;
                append(&mut some, &[row.unwrap_or(NO_ROW)])?;
            }
            match self.by_part(&some)? {
                Some(jobs) => parts
                    .extend(self.read_parts(jobs, |(part, rows)| pick(part, rows).map(Arc::new))?),
                None => parts.extend(self.encode_anew(&some)?.parts.iter().cloned()),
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
        let (mut columns, mut parts) = (columns.into_iter().peekable(), Vec::new());
        let Some(&first) = columns.peek() else {
            return Self::new(Vec::<Part>::new(), Arc::new(Pool::Current));
        };
        let mut limit = u64::MAX;
        for column in columns {
            limit = limit.min(column.limit());
            reserve(&mut parts, column.parts.len())?;
            parts.extend(column.parts.iter().cloned());
        }
        Ok(first.with_parts(parts)?.with_limit(limit))
    }

    /// Keeps of each of `parts` what `choose` says, given its rows: how many, and their rising places.
    fn keep<Places: Iterator<Item = usize>>(
        &self,
        parts: Range<usize>,
        choose: impl Fn(Range<usize>) -> Result<(usize, Places)> + Sync,
    ) -> Result<Self> {
        let kept = self.read_parts(parts.collect(), |number| {
            let part = &self.parts[number];
            let (count, places) = choose(self.starts[number]..self.starts[number + 1])?;
            if count == 0 || count == part.outline.rows {
                return Ok((count > 0).then(|| part.clone()));
            }
            let mut rows = Vec::new();
            reserve(&mut rows, count)?;
            rows.extend(places.map(|place| place as u32));
            pick(part, rows).map(|part| Some(Arc::new(part)))
        })?;
        self.with_parts(kept.into_iter().flatten().collect())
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
                jobs.push((&*self.parts[number], std::mem::take(&mut places)));
                number = self.locate(row)?.0;
            }
            append(
                &mut places,
                &[if row == NO_ROW { NULL } else { (row - self.starts[number]) as u32 }],
            )?;
        }
        jobs.push((&self.parts[number], places));
        Ok(Some(jobs))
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
        let mut column = Self::new(parts, self.pool.clone())?.with_limit(self.limit());
        column.interrupt = self.interrupt;
        Ok(column)
    }
}
