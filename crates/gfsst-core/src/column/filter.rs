//! Runs a filter over a column's rows.

use std::cmp::Ordering;

use gfsst_codec::bitmap::{bitmap_of, words_of};
use gfsst_codec::bits;
use gfsst_codec::filter::{Filter, Scratch};
use gfsst_codec::memory::or_panic;
use gfsst_codec::rows::Table;

use super::{BATCH_ROWS, Column};
use crate::{Bitmap, Result};

/// Each filter returns a bit for each row, which is clear for a null row.
impl Column {
    /// Which rows are exactly `value`. Nothing is decoded.
    pub fn equals(&self, value: &[u8]) -> Bitmap {
        self.matches(Filter::compare(value, Ordering::is_eq))
    }

    /// Which rows start with `prefix`. Nothing is decoded.
    pub fn starts_with(&self, prefix: &[u8]) -> Bitmap {
        self.matches(Filter::starts_with(prefix))
    }

    /// Which rows contain `needle`.
    pub fn contains(&self, needle: &[u8]) -> Bitmap {
        self.matches(Filter::contains(needle))
    }

    /// Which rows match the SQL `LIKE` `pattern`, read as Arrow's `like` kernel reads it.
    ///
    /// `%` stands for any bytes and `_` for one character. A backslash makes the next character
    /// literal, or is literal itself at the end. Case matters. A character is a byte that is not a
    /// UTF-8 continuation byte, with all that follow it and are, so rows need not be valid UTF-8.
    ///
    /// Time is at worst the product of the pattern's length and the rows'.
    pub fn like(&self, pattern: &str) -> Bitmap {
        self.matches(Filter::like(pattern, None))
    }

    fn matches(&self, filter: Result<Filter>) -> Bitmap {
        or_panic(filter.and_then(|filter| self.run_filter(&filter)))
    }

    fn run_filter(&self, filter: &Filter) -> Result<Bitmap> {
        let table = Table::Fsst(self.table.clone());
        let probe = table.probe(filter, self.len());
        let mut scratch = Scratch::default();
        let mut rows = self
            .validity()
            .map_or_else(|| bits::ones(self.len()), |valid| words_of(valid, 0..valid.len()))?;
        let mut batches = rows.chunks_mut(BATCH_ROWS / 64);
        self.for_each_batch(|_, bounds| {
            let rows = batches.next().unwrap_or_default();
            table.narrow(filter, &probe, &self.storage.codes, bounds, rows, &mut scratch)
        })?;
        bitmap_of([(&rows[..], self.len())])
    }
}
