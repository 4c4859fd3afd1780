//! The rows of a part that a scan is still interested in.

use std::ops::Range;

use gfsst_codec::arch::vectorised;
use gfsst_codec::bits;
use gfsst_codec::memory::reserve;

use super::Wanted;
use crate::Result;
use crate::part::{Outline, Part};

/// Reading a value by its number costs about as much as passing over this many in order.
const SKIPS_PER_LOOK_UP: usize = 64;
/// Decoding a value by its number costs about as much as decoding this many in order.
const DECODES_PER_LOOK_UP: usize = 4;
/// A span is short if its part has room for more than this many like it.
const SHORT_SPANS: usize = 8;

pub struct Selection {
    /// Counted from the part's first row.
    pub span: Range<usize>,
    /// A bit for each row of the span, or `None` if all are selected.
    pub words: Option<Vec<u64>>,
}

impl Selection {
    pub fn all(span: Range<usize>) -> Self {
        Self { span, words: None }
    }

    /// None of the rows of `span`.
    pub fn none(span: Range<usize>) -> Self {
        Self::all(span.start..span.start)
    }

    pub fn count(&self) -> usize {
        let count = |words: &Vec<u64>| {
            vectorised(
                #[inline(always)]
                || bits::count(words),
            )
        };
        self.words.as_ref().map_or(self.span.len(), count)
    }

    /// Keeps only the rows whose bits are set in `passing`, which has one for each row of the span.
    pub fn narrow(&mut self, mut passing: Vec<u64>) {
        passing.iter_mut().zip(self.words.iter().flatten()).for_each(|(word, kept)| *word &= kept);
        self.words = Some(passing);
    }

    /// The selected rows, rising.
    pub fn list(&self) -> Result<Vec<u32>> {
        let mut rows = Vec::new();
        reserve(&mut rows, self.count())?;
        match &self.words {
            None => rows.extend(self.span.start as u32..self.span.end as u32),
            Some(words) => {
                bits::all_places(words).for_each(|row| rows.push((self.span.start + row) as u32))
            }
        }
        Ok(rows)
    }

    /// Whether to read the values of `part` in order, or one by one.
    pub fn wanted(&self, part: &Part) -> Result<Wanted> {
        let (outline, count) = (&part.outline, self.count());
        let is_dense = if outline.is_direct() {
            count * SKIPS_PER_LOOK_UP >= self.span.len()
        } else {
            // Reading a dictionary in order fetches the whole part, which a short span cannot repay.
            let is_short = part.store.is_lazy() && self.span.len() * SHORT_SPANS < outline.rows;
            !is_short && repays_dictionary(count, outline)
        };
        Ok(if is_dense && count > 0 {
            Wanted::Span(self.span.clone())
        } else {
            Wanted::Rows(self.list()?)
        })
    }

    /// The next `count` selected rows from row `from` on, or as many as there are.
    pub fn next(&self, from: usize, count: usize) -> Result<Self> {
        let start = from.max(self.span.start);
        let Some(words) = &self.words else {
            return Ok(Self::all(start..self.span.end.min(start.saturating_add(count))));
        };
        let skipped = start - self.span.start;
        let (mut first, mut end, mut left) = (None, skipped, count);
        for (index, &word) in words.iter().enumerate().skip(skipped / 64) {
            let word =
                if index == skipped / 64 { word >> (skipped % 64) << (skipped % 64) } else { word };
            if word == 0 {
                continue;
            }
            first.get_or_insert(64 * index + word.trailing_zeros() as usize);
            if word.count_ones() as usize >= left {
                end = 64 * index + bits::places(word).nth(left - 1).unwrap_or(63) + 1;
                break;
            }
            left -= word.count_ones() as usize;
            end = 64 * index + word.ilog2() as usize + 1;
        }
        let first = first.unwrap_or(end);
        let taken = Self {
            span: self.span.start + first..self.span.start + end,
            words: Some(bit_range(words, first..end)?),
        };
        Ok(if taken.count() == taken.span.len() { Self::all(taken.span) } else { taken })
    }
}

/// Whether `rows` rows are quicker to get from the whole dictionary of a part than one by one.
pub fn repays_dictionary(rows: usize, outline: &Outline) -> bool {
    rows * DECODES_PER_LOOK_UP >= outline.values
}

/// The bits of `words` in `range`. Those past their end are clear.
pub fn bit_range(words: &[u64], range: Range<usize>) -> Result<Vec<u64>> {
    let mut taken = bits::ones(range.len())?;
    for (to, start) in taken.iter_mut().zip(range.step_by(64)) {
        *to &= bits::word_from(words, start);
    }
    Ok(taken)
}

/// Sets the bits of `words` in `range`.
pub fn set_range(words: &mut [u64], range: Range<usize>) {
    if range.is_empty() {
        return;
    }
    let (first, last) = (range.start / 64, (range.end - 1) / 64);
    let (from_start, up_to_end) =
        (u64::MAX << (range.start % 64), u64::MAX >> (63 - (range.end - 1) % 64));
    if first == last {
        words[first] |= from_start & up_to_end;
    } else {
        words[first] |= from_start;
        words[first + 1..last].fill(u64::MAX);
        words[last] |= up_to_end;
    }
}
