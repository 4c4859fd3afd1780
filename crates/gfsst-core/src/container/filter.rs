//! Finds the rows that match, whichever way their bytes were parsed into symbols.
//!
//! The same text has many parses, so no filter compares codes with an encoded needle.

use memchr::memmem::Finder;

use super::like::{Pattern, Shape};
use super::{Bitmap, CodeFilter, Container, RowCodec};
use crate::Result;

/// The most codes decoded at once for a search, unless they are one row's.
const SEARCH_LEN: usize = 16 << 10;

impl<C: RowCodec> Container<C> {
    /// Which rows are exactly `value`.
    pub fn equals(&self, value: &[u8]) -> Result<Bitmap> {
        self.match_codes(&self.codec.anchored(value, true)?)
    }

    /// Which rows start with `prefix`.
    pub fn starts_with(&self, prefix: &[u8]) -> Result<Bitmap> {
        self.match_codes(&self.codec.anchored(prefix, false)?)
    }

    /// Which rows contain `needle`.
    pub fn contains(&self, needle: &[u8]) -> Result<Bitmap> {
        if needle.is_empty() {
            return self.starts_with(needle);
        }
        self.search(needle, |_| true)
    }

    /// Which rows match the SQL `LIKE` `pattern`.
    pub fn like(&self, pattern: &str) -> Result<Bitmap> {
        let pattern = Pattern::parse(pattern);
        match pattern.shape() {
            Shape::Whole(value) => self.equals(value),
            Shape::Prefix(prefix) => self.starts_with(prefix),
            Shape::Substring(needle) => self.contains(needle),
            Shape::Other => self.search(pattern.longest_literal(), |row| pattern.matches(row)),
        }
    }

    fn match_codes(&self, filter: &impl CodeFilter) -> Result<Bitmap> {
        let mut matches = Bitmap::zeros(self.len())?;
        self.for_each_batch(|first, bounds| {
            filter.find(&self.storage.codes, bounds, |row| matches.set(first + row));
            Ok(())
        })?;
        Ok(self.without_nulls(matches))
    }

    /// The rows that contain `needle` and that `accept` takes.
    ///
    /// Rows are decoded into the cache and searched as one string, so short ones cost no call each.
    fn search(&self, needle: &[u8], accept: impl Fn(&[u8]) -> bool) -> Result<Bitmap> {
        let (finder, mut matches) = (Finder::new(needle), Bitmap::zeros(self.len())?);
        let (mut text, mut ends) = (Vec::new(), Vec::new());
        self.for_each_batch(|mut first, mut bounds| {
            while let [start, rest @ ..] = bounds
                && !rest.is_empty()
            {
                let rows = rest.partition_point(|end| end - start <= SEARCH_LEN).max(1);
                text.clear();
                self.decode_batch(&bounds[..=rows], &mut text, &mut ends)?;
                find_rows(&finder, &text, &ends, |row, bytes| {
                    if accept(bytes) {
                        matches.set(first + row);
                    }
                });
                (first, bounds) = (first + rows, &bounds[rows..]);
            }
            Ok(())
        })?;
        Ok(self.without_nulls(matches))
    }

    fn without_nulls(&self, mut matches: Bitmap) -> Bitmap {
        if let Some(validity) = self.validity() {
            matches.intersect(validity);
        }
        matches
    }
}

/// Calls `found` with each row of `text` that holds the needle of `finder`.
fn find_rows(finder: &Finder, text: &[u8], ends: &[usize], mut found: impl FnMut(usize, &[u8])) {
    let len = finder.needle().len();
    let start = |row: usize| row.checked_sub(1).map_or(0, |before| ends[before]);
    let mut row = 0;
    // A search starts only in a row that could hold the needle, which keeps the time linear.
    while let Some(long_enough) = (row..ends.len()).find(|&row| ends[row] - start(row) >= len) {
        let from = start(long_enough);
        let Some(at) = finder.find(&text[from..]).map(|at| from + at) else { return };
        // The row in which the hit ends. If it starts in an earlier one, this row is searched anew.
        row = long_enough + ends[long_enough..].iter().take_while(|&&end| end < at + len).count();
        if start(row) <= at {
            found(row, &text[start(row)..ends[row]]);
            row += 1;
        }
    }
}
