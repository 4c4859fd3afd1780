//! Decodes chosen rows a few at a time, so that they stay in the cache, and searches them.

use super::{Finder, JoinedRows};
use crate::Result;
use crate::arch::Isa;
use crate::bits::{self, all_places};
use crate::memory::{append, reserve};
use crate::rows::Table;

/// The most codes decoded at once, unless they are one row's.
const BATCH_LEN: usize = 16 << 10;

/// Decoded rows.
#[derive(Default)]
pub struct Batch {
    /// The rows, end to end.
    pub bytes: Vec<u8>,
    /// Where each ends in `bytes`.
    pub ends: Vec<usize>,
}

impl Batch {
    /// Leaves no rows, but keeps the memory.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    /// Each row.
    #[inline(always)]
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.ends.len()).map(|row| self.row(row))
    }

    /// The length of each row.
    #[inline(always)]
    pub fn lens(&self) -> impl Iterator<Item = usize> {
        self.ends.iter().scan(0, |start, &end| Some(end - std::mem::replace(start, end)))
    }

    /// Row number `row`, which must be there.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[u8] {
        &self.bytes[self.start(row)..self.ends[row]]
    }

    #[inline(always)]
    fn start(&self, row: usize) -> usize {
        row.checked_sub(1).map_or(0, |before| self.ends[before])
    }
}

/// Calls `found` with the number and the bytes of each row that holds the needle of `finder`.
///
/// They are searched as one string, so short ones cost no call each.
pub(super) fn search(
    finder: &Finder,
    (bytes, first, ends): JoinedRows,
    mut found: impl FnMut(usize, &[u8]),
) {
    let start = |row: usize| row.checked_sub(1).map_or(first, |before| ends[before]);
    let (bytes, len, mut row) = (&bytes[..start(ends.len())], finder.needle().len(), 0);
    let mut search = finder.search(bytes, Isa::current());
    // A search starts only in a row that could hold the needle, which keeps the time linear.
    while let Some(long_enough) = (row..ends.len()).find(|&row| ends[row] - start(row) >= len) {
        let Some(at) = search.find_from(start(long_enough)) else { return };
        // Find the row in which the hit ends. A hit that starts in an earlier row is false, and
        // the search then restarts at this row.
        row = long_enough + ends[long_enough..].iter().take_while(|&&end| end < at + len).count();
        if start(row) <= at {
            found(row, &bytes[start(row)..ends[row]]);
            row += 1;
        }
    }
}

/// Working memory for decoding chosen rows.
#[derive(Default)]
pub struct Batches {
    batch: Batch,
    /// The numbers of the chosen rows. If only some rows are chosen, their codes are gathered in
    /// `codes`, between `bounds`.
    rows: Vec<usize>,
    codes: Vec<u8>,
    bounds: Vec<usize>,
}

impl Batches {
    /// Decodes those rows between `bounds` whose bits are set in `chosen`. Calls `visit` with each
    /// batch of them, and the number of each row in it.
    pub fn decode(
        &mut self,
        table: &Table,
        (mut codes, mut bounds): (&[u8], &[usize]),
        chosen: &[u64],
        mut visit: impl FnMut(&mut Batch, &[usize]) -> Result<()>,
    ) -> Result<()> {
        let count = bits::count(chosen);
        self.rows.clear();
        reserve(&mut self.rows, count)?;
        if count == bounds.len() - 1 {
            self.rows.extend(0..count);
        } else {
            self.rows.extend(all_places(chosen));
            self.codes.clear();
            self.bounds.clear();
            reserve(&mut self.bounds, count + 1)?;
            self.bounds.push(0);
            for &row in &self.rows {
                append(&mut self.codes, &codes[bounds[row]..bounds[row + 1]])?;
                self.bounds.push(self.codes.len());
            }
            (codes, bounds) = (&self.codes, &self.bounds);
        }
        let mut rows = &self.rows[..];
        while !rows.is_empty() {
            let count = bounds[1..].partition_point(|end| end - bounds[0] <= BATCH_LEN).max(1);
            self.batch.clear();
            table.decode_rows(
                codes,
                &bounds[..=count],
                &mut self.batch.bytes,
                &mut self.batch.ends,
            )?;
            visit(&mut self.batch, &rows[..count])?;
            (rows, bounds) = (&rows[count..], &bounds[count..]);
        }
        Ok(())
    }
}
