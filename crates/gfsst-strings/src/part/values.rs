//! Leads from the indices of values to their codes, and decodes those.

use std::ops::Range;

use gfsst_codec::arch::vectorised;
use gfsst_codec::filter::Batch;
use gfsst_codec::memory::resize;

use super::lengths::{GROUP_VALUES, Group, Lengths};
use super::{Cursor, NULL, STRIPE_VALUES, Section, View, u32_at};
use crate::{Corruption, Error, Result};

/// This much is copied for any value that fits, which spares a branch on its length.
pub const SHORT_LEN: usize = 32;
/// Scattered values that are looked up in step, so that their cache misses overlap.
const AHEAD: usize = 64;

pub struct Values<'a> {
    view: &'a View<'a>,
    lengths: Lengths<'a>,
    codes: Cursor<'a>,
    /// The codes of scattered values, copied end to end.
    gathered: Vec<u8>,
    /// Where each value starts in the codes that are being decoded, and where the last ends.
    bounds: Vec<usize>,
}

impl<'a> Values<'a> {
    #[inline]
    pub fn new(view: &'a View) -> Self {
        let (lengths, codes) = (Lengths::new(view), view.cursor(Section::Codes));
        Self { view, lengths, codes, gathered: Vec::new(), bounds: Vec::new() }
    }

    /// Where each stripe starts among the decoded values, rising from zero, and where the last ends.
    pub fn stripe_starts(view: &View) -> Result<Vec<u32>> {
        let count = view.outline().values.div_ceil(STRIPE_VALUES) + 1;
        let mut cursor = view.cursor(Section::Stripes);
        let stored = cursor.get(0..4 * count)?;
        let starts: Vec<u32> = (0..count).map(|stripe| u32_at(stored, stripe)).collect();
        let ends = [starts[0], starts[count - 1]].map(|end| end as usize);
        if !starts.is_sorted() || ends != [0, view.outline().values_len] {
            return Err(view.corrupt(Corruption::Offsets));
        }
        Ok(starts)
    }

    /// The values in `stripes`.
    pub fn of_stripes(view: &View, stripes: Range<usize>) -> Range<usize> {
        stripes.start * STRIPE_VALUES..view.outline().values.min(stripes.end * STRIPE_VALUES)
    }

    /// Writes the values of `stripe` to the start of `output`, where they must take `len` bytes.
    ///
    /// Replaces `ends` with where each ends, and leaves junk in the rest of `output`.
    pub fn decode_stripe(
        &mut self,
        stripe: usize,
        output: &mut [u8],
        len: usize,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        let values = Self::of_stripes(self.view, stripe..stripe + 1);
        let span = vectorised(
            #[inline(always)]
            || self.lengths.read(values, &mut self.bounds),
        )?;
        ends.clear();
        let (codes, table) = (self.codes.get(span)?, self.view.table());
        in_part(self.view, table.decode_rows_over(codes, &self.bounds, (output, len), ends))
    }

    /// Appends the first values of `run`, up to about `most` bytes of codes, and says how many.
    ///
    /// That is at least one, and none past the end of its stripe.
    pub fn decode_run(
        &mut self,
        run: Range<usize>,
        most: usize,
        batch: &mut Batch,
    ) -> Result<usize> {
        let end = run.end.min((run.start + 1).next_multiple_of(STRIPE_VALUES));
        // Lengths are unpacked by whole groups.
        let first = run.start / GROUP_VALUES * GROUP_VALUES;
        let groups = first..end.next_multiple_of(GROUP_VALUES).min(self.view.outline().values);
        let start = vectorised(
            #[inline(always)]
            || self.lengths.read(groups, &mut self.bounds),
        )?
        .start;
        let bounds = &mut self.bounds[run.start - first..=end - first];
        let skipped = bounds[0];
        if skipped > 0 {
            bounds.iter_mut().for_each(|bound| *bound -= skipped);
        }
        let count = bounds[1..].partition_point(|&end| end <= most).max(1);
        let codes = self.codes.get(start + skipped..start + skipped + bounds[count])?;
        let table = self.view.table();
        let decoded =
            table.decode_rows(codes, &bounds[..=count], &mut batch.bytes, &mut batch.ends);
        in_part(self.view, decoded).map(|()| count)
    }

    /// The decoded bytes of all values before `value`, which may be the end.
    pub fn decoded_start(&mut self, value: usize) -> Result<usize> {
        let (view, stripe, place) = (self.view, value / STRIPE_VALUES, value % STRIPE_VALUES);
        if value == view.outline().values {
            return Ok(view.outline().values_len);
        }
        let start = u32_at(view.cursor(Section::Stripes).get(4 * stripe..4 * stripe + 4)?, 0);
        let mut before = Batch::default();
        if place > 0 {
            self.with_stripe(stripe, |codes, bounds| {
                view.table().measure_rows(&codes[..bounds[place]], &bounds[..=place], &mut before)
            })?;
        }
        let start = start as usize + before.ends.last().unwrap_or(&0);
        if start <= view.outline().values_len {
            Ok(start)
        } else {
            Err(view.corrupt(Corruption::Offsets))
        }
    }

    /// Appends the bytes of value `index`.
    #[inline(always)]
    pub fn get(&mut self, index: u32, bytes: &mut Vec<u8>) -> Result<()> {
        let group = self.lengths.group_of(index as usize)?;
        let (start, len) = self.lengths.span(group, index as usize)?;
        in_part(
            self.view,
            self.view.table().decode_row(&self.codes.at_least(start, len)?[..len], bytes),
        )
    }

    /// Appends as many values of `indices` as have about `most` bytes of codes, and says how many.
    ///
    /// [`NULL`] gives an empty one.
    pub fn gather(&mut self, indices: &[u32], most: usize, batch: &mut Batch) -> Result<usize> {
        let count = vectorised(
            #[inline(always)]
            || self.gather_codes(indices, most),
        )?;
        let (codes, bounds) = (&self.gathered, &self.bounds[..=count]);
        in_part(
            self.view,
            self.view.table().decode_rows(codes, bounds, &mut batch.bytes, &mut batch.ends),
        )?;
        Ok(count)
    }

    /// Calls `visit` with the codes of `stripe`, and the bounds of its values in them.
    pub fn with_stripe(
        &mut self,
        stripe: usize,
        visit: impl FnOnce(&[u8], &[usize]) -> Result<()>,
    ) -> Result<()> {
        let values = Self::of_stripes(self.view, stripe..stripe + 1);
        let span = vectorised(
            #[inline(always)]
            || self.lengths.read(values, &mut self.bounds),
        )?;
        in_part(self.view, visit(self.codes.get(span)?, &self.bounds))
    }

    /// As [`Self::with_stripe`], for as many values of `indices` as have about `most` bytes of codes.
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
        in_part(self.view, visit(&self.gathered[..self.bounds[count]], &self.bounds[..=count]))
    }

    /// Copies the codes of the first of `indices` to `gathered`, up to about `most` bytes, and says how many.
    #[inline(always)]
    fn gather_codes(&mut self, indices: &[u32], most: usize) -> Result<usize> {
        resize(&mut self.bounds, indices.len() + 1, 0)?;
        let (mut groups, mut spans) = ([Group::default(); AHEAD], [(0, 0); AHEAD]);
        let (mut count, mut end) = (0, 0);
        // Each loop prefetches what the next one reads: entries, then planes, then codes.
        for indices in indices.chunks(AHEAD) {
            indices.iter().for_each(|&index| self.lengths.prefetch(index as usize));
            for (group, &index) in groups.iter_mut().zip(indices) {
                *group = match index {
                    NULL => Group::default(),
                    _ => self.lengths.group_of(index as usize)?,
                };
            }
            for ((span, &group), &index) in spans.iter_mut().zip(&groups).zip(indices) {
                *span = self.lengths.span(group, index as usize)?;
                self.codes.prefetch(span.0);
                self.codes.prefetch(span.0.wrapping_add(SHORT_LEN - 1));
            }
            for &(start, len) in &spans[..indices.len()] {
                let codes = if len == 0 { &[] } else { self.codes.at_least(start, len)? };
                if self.gathered.len() < end + len + SHORT_LEN {
                    if count > 0 && end + len > most {
                        return Ok(count);
                    }
                    resize(&mut self.gathered, end + len + (end + SHORT_LEN).min(most), 0)?;
                }
                copy_value(codes, len, &mut self.gathered[end..]);
                (count, end) = (count + 1, end + len);
                self.bounds[count] = end;
            }
        }
        Ok(count)
    }
}

/// Copies `len` bytes, and junk after them if that is quicker and there is room.
#[inline(always)]
pub fn copy_value(from: &[u8], len: usize, to: &mut [u8]) {
    match (from.first_chunk::<SHORT_LEN>(), to.first_chunk_mut()) {
        (Some(from), Some(to)) if len <= SHORT_LEN => *to = *from,
        _ => to[..len].copy_from_slice(&from[..len]),
    }
}

/// Turns an error about codes into one that gives the offset of their part.
#[inline]
fn in_part(view: &View, result: Result<()>) -> Result<()> {
    result.map_err(|error| match error {
        Error::InvalidCodes(cause) => view.corrupt(cause),
        error => error,
    })
}
