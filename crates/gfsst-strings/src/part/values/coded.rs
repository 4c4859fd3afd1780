//! Reads values that each have codes of their own: plain, FSST or wide.

use std::ops::Range;

use gfsst_codec::arch::{prefetch, vectorised};
use gfsst_codec::filter::Batch;
use gfsst_codec::memory::resize;
use gfsst_codec::rows::Table;

use super::{SHORT_LEN, copy_value};
use crate::Result;
use crate::part::lengths::{Lengths, SCATTERED_VALUES, Span};
use crate::part::{Cursor, Section, View};

/// Scattered values that are decoded at once: few enough that their codes stay in the first-level cache.
const GATHERED_VALUES: usize = 512;

pub struct Coded<'a> {
    table: &'a Table,
    lengths: Lengths<'a>,
    codes: Cursor<'a>,
    /// Whether many values have more codes than [`SHORT_LEN`].
    are_long: bool,
    /// The codes of scattered values, copied end to end.
    gathered: Vec<u8>,
    /// Where each value starts in the codes that are being decoded, and where the last ends.
    bounds: Vec<usize>,
}

/// The methods are those of [`Values`](super::Values).
impl<'a> Coded<'a> {
    #[inline]
    pub fn new(view: &'a View, table: &'a Table) -> Self {
        let (lengths, codes) = (Lengths::new(view), view.cursor(Section::Codes));
        let are_long = view.outline().code_len > view.outline().values * (SHORT_LEN / 2);
        Self { table, lengths, codes, are_long, gathered: Vec::new(), bounds: Vec::new() }
    }

    pub fn decode_stripe(
        &mut self,
        values: Range<usize>,
        output: (&mut [u8], usize),
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        let table = self.table;
        self.with_run(values, |codes, bounds| table.decode_rows_over(codes, bounds, output, ends))
    }

    pub fn decode_run(
        &mut self,
        run: Range<usize>,
        most: usize,
        batch: &mut Batch,
    ) -> Result<usize> {
        let start = self.lengths.read_run(run, &mut self.bounds)?;
        let count = self.bounds[1..].partition_point(|&end| end <= most).max(1);
        let (codes, bounds) =
            (self.codes.get(start..start + self.bounds[count])?, &self.bounds[..=count]);
        self.table.decode_rows(codes, bounds, &mut batch.bytes, &mut batch.ends).map(|()| count)
    }

    #[inline(always)]
    pub fn get(&mut self, value: usize, bytes: &mut Vec<u8>) -> Result<()> {
        let group = self.lengths.group_of(value)?;
        let (start, len) = self.lengths.span(group, value)?;
        self.table.decode_row(&self.codes.at_least(start, len)?[..len], bytes)
    }

    pub fn gather(&mut self, indices: &[u32], most: usize, batch: &mut Batch) -> Result<usize> {
        let indices = &indices[..indices.len().min(GATHERED_VALUES)];
        let count = vectorised(
            #[inline(always)]
            || self.gather_codes(indices, most),
        )?;
        let (codes, bounds) = (&self.gathered, &self.bounds[..=count]);
        self.table.decode_rows(codes, bounds, &mut batch.bytes, &mut batch.ends).map(|()| count)
    }

    pub fn with_run(
        &mut self,
        values: Range<usize>,
        visit: impl FnOnce(&[u8], &[usize]) -> Result<()>,
    ) -> Result<()> {
        let start = self.lengths.read_run(values.clone(), &mut self.bounds)?;
        visit(self.codes.get(start..start + self.bounds[values.len()])?, &self.bounds)
    }

    pub fn with_codes(
        &mut self,
        indices: &[u32],
        most: usize,
        visit: impl FnOnce(&[u8], &[usize]) -> Result<()>,
    ) -> Result<()> {
        let count = vectorised(
            #[inline(always)]
            || self.gather_codes(indices, most),
        )?;
        visit(&self.gathered[..self.bounds[count]], &self.bounds[..=count])
    }

    /// Copies the codes of the first of `indices` to `gathered`, up to about `most` bytes, and says how many.
    #[inline(always)]
    fn gather_codes(&mut self, indices: &[u32], most: usize) -> Result<usize> {
        resize(&mut self.bounds, indices.len() + 1, 0)?;
        let (mut spans, mut count, mut end) = ([(0, 0); SCATTERED_VALUES], 0, 0);
        for indices in indices.chunks(SCATTERED_VALUES) {
            let all = self.codes.whole().unwrap_or_default().as_ptr();
            self.lengths.find_spans(indices, &mut spans, move |(start, _)| {
                prefetch(all.wrapping_add(start), 1);
                prefetch(all.wrapping_add(start).wrapping_add(SHORT_LEN - 1), 1);
            })?;
            let mut spans = &spans[..indices.len()];
            loop {
                let (all, ends) =
                    (self.codes.whole().unwrap_or_default(), &mut self.bounds[count + 1..]);
                let output = (&mut self.gathered[..], &mut end);
                let copied = match self.are_long {
                    true => copy_spans::<{ 3 * SHORT_LEN }>(all, spans, output, ends),
                    false => copy_spans::<SHORT_LEN>(all, spans, output, ends),
                };
                count += copied;
                let Some((&(start, len), rest)) = spans[copied..].split_first() else { break };
                // This value needs pages to be read, or more room, or lies at the end of the codes.
                let codes = if len == 0 { &[] } else { self.codes.at_least(start, len)? };
                if self.gathered.len() < end + len + 3 * SHORT_LEN {
                    if count > 0 && end + len > most {
                        return Ok(count);
                    }
                    let expected = SHORT_LEN * (self.bounds.len() - count) / 2;
                    resize(
                        &mut self.gathered,
                        end + len + (end + expected + 3 * SHORT_LEN).min(most),
                        0,
                    )?;
                }
                copy_value(codes, len, &mut self.gathered[end..]);
                (count, end, spans) = (count + 1, end + len, rest);
                self.bounds[count] = end;
            }
        }
        Ok(count)
    }
}

/// Appends `spans` of `from` to `to` at `end`, and notes their `ends`. It copies at least `N` bytes for
/// each, and stops where either side lacks them. Returns how many spans it has copied.
#[inline(always)]
fn copy_spans<const N: usize>(
    from: &[u8],
    spans: &[Span],
    (to, end): (&mut [u8], &mut usize),
    ends: &mut [usize],
) -> usize {
    let Some((last_from, last_to)) = from.len().checked_sub(N).zip(to.len().checked_sub(N)) else {
        return 0;
    };
    let (mut copied, mut at) = (0, *end);
    for (&(start, len), noted) in spans.iter().zip(ends) {
        if start > last_from || at > last_to {
            break;
        }
        to[at..at + N].copy_from_slice(&from[start..start + N]);
        if len > N {
            let Some((from, to)) = from[start..].get(..len).zip(to[at..].get_mut(..len)) else {
                break;
            };
            to.copy_from_slice(from);
        }
        (copied, at) = (copied + 1, at + len);
        *noted = at;
    }
    *end = at;
    copied
}
