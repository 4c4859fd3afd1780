//! A column, or some rows of one that are made into a column only if a call needs that.
//!
//! Python programs take many short slices and batches, and mostly just read them. Making a column of
//! each would cost far more than decoding its rows from the column that they lie in.

use std::ops::Range;
use std::sync::Arc;

use gfsst_codec::error::check_row;
use gfsst_codec::memory::reserve;
use gfsst_core::Result;
use gfsst_strings::{Decoded, Strings};
use once_cell::race::OnceBox;

/// The most rows that `take` leaves in their column.
const MOST_PICKED_ROWS: usize = 4096;
/// A range of up to this many rows is quicker to gather than to scan.
const MOST_GATHERED_ROWS: usize = 256;

pub struct View {
    base: Arc<Strings>,
    rows: Rows,
    /// The column of `rows`. Threads race to make it, since a lock could stay held in a forked child.
    column: OnceBox<Strings>,
}

#[derive(Clone)]
enum Rows {
    All,
    Range(Range<usize>),
    Picked(Arc<[usize]>),
}

impl From<Strings> for View {
    fn from(column: Strings) -> Self {
        Self { base: Arc::new(column), rows: Rows::All, column: OnceBox::new() }
    }
}

impl View {
    pub fn len(&self) -> usize {
        match &self.rows {
            Rows::All => self.base.len(),
            Rows::Range(rows) => rows.len(),
            Rows::Picked(rows) => rows.len(),
        }
    }

    pub fn limit(&self) -> u64 {
        self.base.limit()
    }

    /// Where its rows lie in the column that was sliced first, if it is a slice.
    pub fn range(&self) -> Option<Range<usize>> {
        if let Rows::Range(rows) = &self.rows { Some(rows.clone()) } else { None }
    }

    /// Its rows as a column. The first call may read them.
    pub fn column(&self) -> Result<&Strings> {
        match &self.rows {
            Rows::All => Ok(&self.base),
            Rows::Range(rows) => {
                self.column.get_or_try_init(|| self.base.slice(rows.clone()).map(Box::new))
            }
            Rows::Picked(rows) => self
                .column
                .get_or_try_init(|| self.base.take(rows.iter().copied().map(Some)).map(Box::new)),
        }
    }

    /// `rows` must be in range.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        self.with_rows(match &self.rows {
            Rows::All => Rows::Range(rows),
            Rows::Range(own) => Rows::Range(own.start + rows.start..own.start + rows.end),
            Rows::Picked(own) => Rows::Picked(own[rows].into()),
        })
    }

    /// As [`Strings::take`]. The rows of a file are read now, so that the result outlasts the file.
    pub fn take(&self, mut rows: Vec<Option<usize>>) -> Result<Self> {
        for row in rows.iter_mut().flatten() {
            *row = self.in_base(*row)?;
        }
        if rows.len() > MOST_PICKED_ROWS || rows.contains(&None) || !self.base.is_in_memory() {
            return self.base.take(rows).map(Self::from);
        }
        Ok(self.with_rows(Rows::Picked(rows.iter().map(|row| row.unwrap_or_default()).collect())))
    }

    pub fn get(&self, row: usize) -> Result<Option<Vec<u8>>> {
        self.base.get(self.in_base(row)?)
    }

    pub fn gather(&self, rows: impl Iterator<Item = usize>) -> Result<Decoded<i64>> {
        let mut in_base = Vec::new();
        reserve(&mut in_base, rows.size_hint().1.unwrap_or_default())?;
        for row in rows {
            in_base.push(self.in_base(row)?);
        }
        self.base.gather(&in_base)
    }

    /// All rows, if gathering them is quicker than making their column.
    pub fn gather_if_few(&self) -> Result<Option<Decoded<i64>>> {
        let is_few = match &self.rows {
            Rows::All => false,
            Rows::Range(rows) => rows.len() <= MOST_GATHERED_ROWS,
            Rows::Picked(_) => true,
        };
        // A gather finds out only as it goes that it is over a limit, and cannot be cut into batches.
        (is_few && self.limit() == u64::MAX).then(|| self.gather(0..self.len())).transpose()
    }

    #[inline]
    fn in_base(&self, row: usize) -> Result<usize> {
        check_row(row, self.len())?;
        match &self.rows {
            Rows::All => Ok(row),
            Rows::Range(rows) => Ok(rows.start + row),
            Rows::Picked(rows) => Ok(rows[row]),
        }
    }

    fn with_rows(&self, rows: Rows) -> Self {
        Self { base: self.base.clone(), rows, column: OnceBox::new() }
    }
}
