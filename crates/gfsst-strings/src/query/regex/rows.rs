//! The two ways in which rows lie in a string: between offsets, and between newlines.

use std::ops::Range;

/// Rows that are taken in order.
pub trait Rows {
    /// What tells the caller which row it is.
    type Name: Copy + Default;

    /// Where the rows that are left lie, if there are any.
    fn unread(&self) -> Option<Range<usize>>;

    /// Passes over the rows that end before `reach`, and takes the next. Returns its name and its place.
    fn take(&mut self, reach: usize) -> Option<(Self::Name, Range<usize>)>;
}

/// Rows that lie end to end. Each is named by its number.
pub struct Delimited<'a> {
    start: usize,
    ends: &'a [usize],
    next: usize,
}

impl<'a> Delimited<'a> {
    /// The rows from `start` up to each of `ends` in turn.
    pub fn new(start: usize, ends: &'a [usize]) -> Self {
        Self { start, ends, next: 0 }
    }
}

impl Rows for Delimited<'_> {
    type Name = usize;

    #[inline]
    fn unread(&self) -> Option<Range<usize>> {
        self.ends[self.next..].last().map(|&end| self.start..end)
    }

    #[inline]
    fn take(&mut self, reach: usize) -> Option<(usize, Range<usize>)> {
        loop {
            let (number, row) = (self.next, self.start..*self.ends.get(self.next)?);
            (self.next, self.start) = (number + 1, row.end);
            if row.end >= reach {
                return Some((number, row));
            }
        }
    }
}

/// The lines of a text. Each is named by where it starts and ends.
pub struct Lines<'a> {
    text: &'a [u8],
    start: usize,
}

impl<'a> Lines<'a> {
    /// The last line of `text` may lack its newline.
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, start: 0 }
    }
}

impl Rows for Lines<'_> {
    type Name = (usize, usize);

    #[inline]
    fn unread(&self) -> Option<Range<usize>> {
        (self.start < self.text.len()).then_some(self.start..self.text.len())
    }

    #[inline]
    fn take(&mut self, reach: usize) -> Option<(Self::Name, Range<usize>)> {
        if reach > self.start {
            let passed = memchr::memrchr(b'\n', &self.text[self.start..reach]);
            self.start += passed.map_or(0, |at| at + 1);
        }
        let start = self.unread()?.start;
        let end =
            memchr::memchr(b'\n', &self.text[reach..]).map_or(self.text.len(), |at| reach + at);
        self.start = end + 1;
        Some(((start, end), start..end))
    }
}
