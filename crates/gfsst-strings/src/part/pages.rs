//! The pages of a saved part that one scan has been given.

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;
use gfsst_codec::memory::append;

use super::PAGE_LEN;
use crate::Result;

/// Stretches of a part's data that have passed their checksums.
#[derive(Default)]
pub struct Pages {
    /// Where each starts, rising. None overlaps another.
    stretches: Vec<(usize, Bytes)>,
}

impl Pages {
    /// The whole pages that `wanted` touches and that are not here, joined where they meet.
    pub fn missing(&self, mut wanted: Vec<(usize, usize)>, data_len: usize) -> Vec<Range<usize>> {
        wanted.sort_unstable();
        let (mut missing, mut next_page) = (Vec::<Range<usize>>::new(), 0);
        for (start, end) in wanted {
            let pages = (start / PAGE_LEN).max(next_page)..end.div_ceil(PAGE_LEN);
            next_page = next_page.max(pages.end);
            for start in
                pages.map(|page| page * PAGE_LEN).filter(|&start| self.stretch_at(start).is_none())
            {
                let end = data_len.min(start + PAGE_LEN);
                match missing.last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => missing.push(start..end),
                }
            }
        }
        missing
    }

    /// Adds stretches that were missing, each after where it starts.
    pub fn extend(&mut self, stretches: impl Iterator<Item = (usize, Bytes)>) {
        self.stretches.extend(stretches);
        self.stretches.sort_unstable_by_key(|&(start, _)| start);
    }

    /// Some bytes that include all of `range`, after where they start; or `None` if any are not here.
    pub fn covering(&self, range: Range<usize>) -> Result<Option<(usize, Cow<'_, [u8]>)>> {
        let mut joined = Vec::new();
        while joined.len() < range.len() {
            let next = range.start + joined.len();
            let Some((start, bytes)) = self.stretch_at(next) else { return Ok(None) };
            if start <= range.start && range.end <= start + bytes.len() {
                return Ok(Some((start, bytes.into())));
            }
            append(&mut joined, &bytes[next - start..bytes.len().min(range.end - start)])?;
        }
        Ok(Some((range.start, joined.into())))
    }

    /// The first bytes of the data, as far as they came in one piece.
    pub fn start(&self) -> Option<&[u8]> {
        self.stretch_at(0).map(|(_, bytes)| bytes)
    }

    fn stretch_at(&self, at: usize) -> Option<(usize, &[u8])> {
        let before = self.stretches.partition_point(|&(start, _)| start <= at);
        let (start, bytes) = &self.stretches[before.checked_sub(1)?];
        (at < start + bytes.len()).then_some((*start, bytes))
    }
}
