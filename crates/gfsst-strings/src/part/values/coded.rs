//! Reads values that each have codes of their own: plain, FSST or wide.

use std::ops::Range;

use gfsst_codec::arch::vectorised;
use gfsst_codec::filter::Batch;
use gfsst_codec::memory::resize;
use gfsst_codec::rows::Table;

use crate::Result;
use crate::part::lengths::{Group, Lengths};
use crate::part::{Cursor, NULL, Section, View};

/// This much is copied for any value that fits, which spares a branch on its length.
pub const SHORT_LEN: usize = 32;
/// Scattered values that are looked up in step, so that their cache misses overlap.
const AHEAD: usize = 64;
/// Scattered values that are decoded at once: few enough that their codes stay in the first-level cache.
const GATHERED_VALUES: usize = 512;

pub struct Coded<'a> {
    table: &'a Table,
    lengths: Lengths<'a>,
    codes: Cursor<'a>,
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
        Self { table, lengths, codes, gathered: Vec::new(), bounds: Vec::new() }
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
