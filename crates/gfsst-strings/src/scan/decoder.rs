//! Decodes the selected rows of a part, a batch at a time.

use std::ops::Range;
use std::sync::Arc;

use gfsst_codec::arch::vectorised;
use gfsst_codec::bitmap::{bitmap_of, collect};
use gfsst_codec::bits;
use gfsst_codec::error::check_limit;
use gfsst_codec::filter::Batch as Staged;
use gfsst_codec::memory::{append, reserve, resize};
use gfsst_codec::pool::Pool;

use super::batch::view_of;
use super::selection::repays_dictionary;
use super::{Batch, BatchValues, Layout, Output, PartReader, Selection, Wanted};
use crate::part::{COPY_SLACK, NULL, ROWS_PER_LOOK_UP, RowMap, Values, View, copy_values, span_of};
use crate::read::{Content, is_utf8, rows_len, unpack_values};
use crate::{Error, Result, Unpacked};

/// The most codes that are decoded before the batch's length is looked at again.
const STEP_LEN: usize = 64 << 10;

pub struct BatchDecoder {
    output: Output,
    /// Added to a row of the part to give its row in the column. It wraps, since for a slice it is negative.
    row_offset: usize,
    next_row: usize,
    /// How many rows to look up for the next batch. It stays near the last batch's count, so that where
    /// the limit on bytes cuts batches short, few rows are looked up and then left over.
    likely_rows: usize,
    /// All values of a part whose rows share them, once it is known whether they are decoded together.
    dictionary: Option<Option<Arc<BatchValues>>>,
    /// The index of each row's value, and where each row ends, in the batch that is being filled.
    indices: Vec<u32>,
    ends: Vec<usize>,
}

impl BatchDecoder {
    pub fn new(output: Output, row_offset: usize) -> Self {
        Self {
            output,
            row_offset,
            next_row: 0,
            likely_rows: output.most_rows,
            dictionary: None,
            indices: Vec::new(),
            ends: Vec::new(),
        }
    }

    /// Fills `batch` with the next rows of `selection`, and returns whether there were any.
    pub fn next(
        &mut self,
        reader: &PartReader,
        selection: &Selection,
        batch: &mut Batch,
    ) -> Result<bool> {
        let mut rows = selection.next(self.next_row, self.likely_rows)?;
        (batch.layout, batch.len, batch.span) = (self.output.layout, 0, 0..0);
        (batch.selection, batch.validity, batch.is_utf8) = (None, None, self.output.is_utf8);
        batch.indices.clear();
        batch.views.clear();
        if rows.span.is_empty() {
            return Ok(false);
        }
        let mut count = rows.count();
        if self.output.layout != Layout::RowNumbers {
            let view = reader.view()?;
            let is_in_order = matches!(reader.wanted(), Wanted::Span(_));
            let decoded = self.decode(&view, is_in_order, (selection, &rows), batch)?;
            if decoded < count {
                (rows, count) = (rows.next(0, decoded)?, decoded);
            }
        }
        self.likely_rows = self.output.most_rows.min(4 * count);
        let words = rows.words.as_deref().map(|words| bitmap_of([(words, rows.span.len())]));
        batch.selection = words.transpose()?;
        let [start, end] =
            [rows.span.start, rows.span.end].map(|row| row.wrapping_add(self.row_offset));
        (batch.len, batch.span, self.next_row) = (count, start..end, rows.span.end);
        Ok(true)
    }

    /// Decodes as many of `rows` as the batch has room for, and at least one. Returns how many.
    fn decode(
        &mut self,
        view: &View,
        is_in_order: bool,
        (all, rows): (&Selection, &Selection),
        batch: &mut Batch,
    ) -> Result<usize> {
        let outline = view.outline();
        let is_run = is_in_order && outline.is_direct() && rows.words.is_none();
        let mut map = RowMap::new(view);
        self.indices.clear();
        if !(is_run && outline.rows_are_values()) {
            self.find_indices(&mut map, is_in_order, rows)?;
        }
        if self.dictionary.is_none() {
            let is_dense =
                is_in_order && !outline.is_direct() && repays_dictionary(all.count(), outline);
            self.dictionary = Some(if is_dense { self.decode_dictionary(view)? } else { None });
        }

        let count = if let Some(Some(dictionary)) = self.dictionary.clone() {
            self.fill_from_dictionary(dictionary, batch)?
        } else {
            let run = is_run.then(|| map.direct_values(rows.span.clone())).transpose()?;
            self.fill_from_codes(view, run, rows, batch)?
        };
        if outline.valid < outline.rows && self.indices[..count].contains(&NULL) {
            batch.validity =
                Some(collect(self.indices[..count].iter().map(|&index| index != NULL))?);
        }
        if self.output.layout == Layout::Views {
            reserve(&mut batch.views, count)?;
            let (values, validity) = (&*batch.values, batch.validity.as_ref());
            batch.views.extend(batch.indices.iter().enumerate().map(|(row, &index)| {
                let value = values
                    .get(index as usize)
                    .filter(|_| validity.is_none_or(|bits| bits.is_set(row)));
                value.map_or(0, |value| view_of(value, values.offsets[index as usize]))
            }));
        }
        Ok(count)
    }

    fn find_indices(
        &mut self,
        map: &mut RowMap,
        is_in_order: bool,
        rows: &Selection,
    ) -> Result<()> {
        match &rows.words {
            None if is_in_order => map.read(rows.span.clone(), &mut self.indices),
            Some(words) if is_in_order && rows.count() * ROWS_PER_LOOK_UP >= rows.span.len() => {
                map.read(rows.span.clone(), &mut self.indices)?;
                let mut kept = 0;
                bits::all_places(words)
                    .for_each(|row| (self.indices[kept], kept) = (self.indices[row], kept + 1));
                self.indices.truncate(kept);
                Ok(())
            }
            _ => map.get_each(&rows.list()?, &mut self.indices),
        }
    }

    /// Decodes all values of the part, or gives `None` if they are over the limit or one is not the UTF-8
    /// that is asked for. The caller then decodes row by row, as no selected row may have that value.
    fn decode_dictionary(&self, view: &View) -> Result<Option<Arc<BatchValues>>> {
        let outline = view.outline();
        if outline.values_len as u64 > self.output.limit {
            return Ok(None);
        }
        let content = if self.output.is_utf8 { Content::Utf8 } else { Content::Bytes };
        match unpack_values(view, &Pool::Caller, content) {
            // The values take at most 1 GiB, so their offsets are the same as signed numbers.
            Ok(Unpacked { mut bytes, offsets, .. }) => {
                if self.output.layout == Layout::Offsets {
                    append(&mut bytes, &[0; COPY_SLACK])?;
                }
                Ok(Some(Arc::new(BatchValues { bytes, offsets: bytemuck::cast_vec(offsets) })))
            }
            Err(Error::InvalidUtf8 { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn fill_from_dictionary(
        &mut self,
        dictionary: Arc<BatchValues>,
        batch: &mut Batch,
    ) -> Result<usize> {
        let (from, offsets) = (&dictionary.bytes[..], bytemuck::cast_slice(&dictionary.offsets));
        let place = |index: u32| span_of(offsets, index as usize);
        // Rows that share their values need no length, if they would fit even as the longest of all.
        let most_len = from.len().saturating_mul(self.indices.len());
        let mut len: usize =
            match self.output.layout != Layout::Offsets && most_len <= self.most_bytes() {
                true => 0,
                false => rows_len(offsets, &self.indices) as usize,
            };
        let mut count = self.indices.len();
        if len > self.most_bytes() {
            let lens = self.indices.iter().map(|&index| place(index).1);
            let ends = lens.scan(0, |end, len| Some(std::mem::replace(end, *end + len) + len));
            let fitting =
                ends.enumerate().take_while(|&(row, end)| row == 0 || end <= self.most_bytes());
            (count, len) = fitting.last().map_or((0, 0), |(row, end)| (row + 1, end));
        }
        let indices = &self.indices[..count];
        if self.output.layout != Layout::Offsets {
            reserve(&mut batch.indices, count)?;
            batch
                .indices
                .extend(indices.iter().map(|&index| if index == NULL { 0 } else { index }));
            batch.values = dictionary;
            return Ok(count);
        }
        let values = own_values(batch);
        resize(&mut values.bytes, len, 0)?;
        resize(&mut values.offsets, count + 1, 0)?;
        let rows = indices.iter().map(|&index| place(index)).zip(&mut values.offsets[1..]);
        copy_values(from, rows, &mut values.bytes, 0);
        Ok(count)
    }

    /// Decodes a value for each row: those of `run` if the rows' values are consecutive.
    fn fill_from_codes(
        &mut self,
        view: &View,
        run: Option<Range<usize>>,
        rows: &Selection,
        batch: &mut Batch,
    ) -> Result<usize> {
        let (values, most) = (own_values(batch), self.most_bytes());
        let mut staged = Staged {
            bytes: std::mem::take(&mut values.bytes),
            ends: std::mem::take(&mut self.ends),
        };
        staged.clear();
        let (mut reader, step_len) = (Values::new(view), most.min(STEP_LEN));
        if let Some(mut run) = run {
            while !run.is_empty() && staged.bytes.len() <= most {
                run.start += reader.decode_run(run.clone(), step_len, &mut staged)?;
            }
            insert_nulls(&mut staged.ends, &self.indices)?;
        } else {
            let mut left = &self.indices[..];
            while !left.is_empty() && staged.bytes.len() <= most {
                left = &left[reader.gather(left, step_len, &mut staged)?..];
            }
        }
        let Staged { mut bytes, mut ends } = staged;
        ends.truncate(ends.partition_point(|&end| end <= most).max(1));
        bytes.truncate(ends.last().copied().unwrap_or(0));
        check_limit(bytes.len() as u64, self.output.limit.min(i32::MAX as u64))?;
        if self.output.is_utf8 && !is_utf8(&bytes, &ends) {
            let staged = Staged { bytes, ends };
            let bad = staged.rows().position(|row| str::from_utf8(row).is_err()).unwrap_or(0);
            let row = (rows.list()?[bad] as usize).wrapping_add(self.row_offset);
            return Err(Error::InvalidUtf8 { row: row as u64 });
        }

        let count = ends.len();
        resize(&mut values.offsets, count + 1, 0)?;
        vectorised(
            #[inline(always)]
            || values.offsets[1..].iter_mut().zip(&ends).for_each(|(to, &end)| *to = end as i32),
        );
        (values.bytes, self.ends) = (bytes, ends);
        if self.output.layout != Layout::Offsets {
            reserve(&mut batch.indices, count)?;
            batch.indices.extend(0..count as u32);
        }
        Ok(count)
    }

    fn most_bytes(&self) -> usize {
        self.output.limit.min(self.output.most_bytes as u64) as usize
    }
}

/// The values of `batch`, which are new ones if the caller or a scan still shares the last.
fn own_values(batch: &mut Batch) -> &mut BatchValues {
    if Arc::get_mut(&mut batch.values).is_none() {
        batch.values = Arc::default();
    }
    Arc::make_mut(&mut batch.values)
}

/// Turns the `ends` of the first values of `indices` into those of its rows, where a null row is empty.
fn insert_nulls(ends: &mut Vec<usize>, indices: &[u32]) -> Result<()> {
    if indices.is_empty() {
        return Ok(());
    }
    let mut values = 0;
    let is_decoded = |&index: &u32| {
        values += usize::from(index != NULL);
        values <= ends.len()
    };
    let rows = indices.iter().copied().take_while(is_decoded).count();
    let mut next = indices[..rows].iter().filter(|&&index| index != NULL).count();
    resize(ends, rows, 0)?;
    // From the back, so that no end is overwritten before it has moved.
    for row in (0..rows).rev() {
        ends[row] = next.checked_sub(1).map_or(0, |value| ends[value]);
        next -= usize::from(indices[row] != NULL);
    }
    Ok(())
}
