//! Finds the rows that match, whichever way their bytes were parsed into symbols.
//!
//! The same text has many parses, so no filter compares codes with an encoded needle.

mod anchored;
mod like;

use anchored::Anchored;
use like::{Pattern, Shape};
use memchr::memmem::Finder;

use super::{BATCH_ROWS, Bitmap, Column};

/// The most codes decoded at once for a search, unless they are one row's.
const SEARCH_LEN: usize = 16 << 10;

/// Each filter returns a bit for each row, which is clear for a null row.
impl Column {
    /// Which rows are exactly `value`. Nothing is decoded.
    pub fn equals(&self, value: &[u8]) -> Bitmap {
        self.match_codes(&Anchored::whole(self.table.codebook(), value))
    }

    /// Which rows start with `prefix`. Nothing is decoded.
    pub fn starts_with(&self, prefix: &[u8]) -> Bitmap {
        self.match_codes(&Anchored::prefix(self.table.codebook(), prefix))
    }

    /// Which rows contain `needle`.
    pub fn contains(&self, needle: &[u8]) -> Bitmap {
        if needle.is_empty() {
            return self.starts_with(needle);
        }
        self.search(needle, |_| true)
    }

    /// Which rows match the SQL `LIKE` `pattern`, read as Arrow's `like` kernel reads it.
    ///
    /// `%` stands for any bytes and `_` for one character. A backslash makes the next character
    /// literal, or is literal itself at the end. Case matters. A character is a byte that is not a
    /// UTF-8 continuation byte, with all that follow it and are, so rows need not be valid UTF-8.
    ///
    /// Time is at worst the product of the pattern's length and the rows'.
    pub fn like(&self, pattern: &str) -> Bitmap {
        let pattern = Pattern::parse(pattern);
        match pattern.shape() {
            Shape::Whole(value) => self.equals(value),
            Shape::Prefix(prefix) => self.starts_with(prefix),
            Shape::Substring(needle) => self.contains(needle),
            Shape::Other => self.search(pattern.longest_literal(), |row| pattern.matches(row)),
        }
    }

    fn match_codes(&self, needle: &Anchored) -> Bitmap {
        let (codes, mut matches) = (&self.storage.codes, Bitmap::zeros(self.len()));
        let mut candidates = [0; BATCH_ROWS];
        self.for_each_batch(|first, bounds| {
            for &row in needle.candidates(codes, bounds, &mut candidates) {
                let row = usize::from(row);
                if needle.matches(&codes[bounds[row]..bounds[row + 1]]) {
                    matches.set(first + row);
                }
            }
        });
        self.without_nulls(matches)
    }

    /// The rows that contain `needle` and that `accept` takes.
    ///
    /// Rows are decoded into the cache and searched as one string, so short ones cost no call each.
    fn search(&self, needle: &[u8], accept: impl Fn(&[u8]) -> bool) -> Bitmap {
        let (finder, mut matches) = (Finder::new(needle), Bitmap::zeros(self.len()));
        let (mut text, mut ends) = (Vec::new(), Vec::new());
        self.for_each_batch(|mut first, mut bounds| {
            while let [start, rest @ ..] = bounds
                && !rest.is_empty()
            {
                let rows = rest.partition_point(|end| end - start <= SEARCH_LEN).max(1);
                text.clear();
                self.decode_batch(&bounds[..=rows], &mut text, &mut ends);
                find_rows(&finder, &text, &ends, |row, bytes| {
                    if accept(bytes) {
                        matches.set(first + row);
                    }
                });
                (first, bounds) = (first + rows, &bounds[rows..]);
            }
        });
        self.without_nulls(matches)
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
