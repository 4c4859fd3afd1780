//! Reads one group: chooses its rows, fetches their bytes, and lines up the columns in batches.

use std::fmt;
use std::ops::Range;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::SchemaRef;

use super::matching::{Matcher, small_chunks};
use super::pages::{PageCursor, Pages};
use super::strings::{PartScans, StringCursor};
use super::{Plan, Projection, RowFunction};
use crate::source::Reader;
use crate::table::GroupRef;
use crate::{Corruption, Result, invalid, strings};

impl Plan {
    /// The first `limit` rows of the group with that `number` that pass.
    pub(super) async fn read_group(&self, number: usize, limit: usize) -> Result<GroupBatches> {
        let group = &self.table.groups[number];
        let [start, mut end] = [self.rows.start, self.rows.end]
            .map(|row| row.clamp(group.rows.start, group.rows.end) - group.rows.start);
        if !self.may_match(number)? {
            end = start;
        }
        let mut reader = Reader::new(&group.file.source);
        let mut selection = only(start..end, group.rows.len());
        if let Some(condition) = &self.condition {
            if start < end {
                reader.read(&small_chunks(condition, group)).await?;
            }
            let mut matcher = Matcher { group, reader: &mut reader, limit: self.table.limit };
            selection = matcher.find(condition, selection).await?;
        }
        for (projection, function) in &self.functions {
            let batches = self.read_rows(group, projection, &selection, &mut reader).await?;
            selection = narrowed(&selection, batches, function)?;
        }
        self.read_rows(group, &self.output, &first_rows(selection, limit), &mut reader).await
    }

    async fn read_rows(
        &self,
        group: &GroupRef,
        Projection { schema, columns }: &Projection,
        selection: &BooleanBuffer,
        reader: &mut Reader<'_>,
    ) -> Result<GroupBatches> {
        let mut batches = GroupBatches {
            schema: schema.clone(),
            cursors: Vec::new(),
            rows_left: selection.count_set_bits(),
            batch_rows: self.batch_rows,
            offset: group.entry().chunks.first().map_or(0, |chunk| chunk.range.start),
        };
        if batches.rows_left == 0 {
            return Ok(batches);
        }
        let mut reads = Vec::new();
        for (&column, field) in columns.iter().zip(schema.fields()) {
            reads.push(if strings::is_stored(field.data_type()) {
                let options = StringCursor::options(field.data_type(), self.batch_rows);
                Read::Strings(PartScans::new(group, column, selection, options, self.table.limit)?)
            } else {
                Read::Pages(Pages::new(group.chunk(column), selection, self.table.limit))
            });
        }
        fetch(&mut reads, reader).await?;
        for ((read, &column), field) in reads.into_iter().zip(columns).zip(schema.fields()) {
            batches.cursors.push(match read {
                Read::Strings(scans) => {
                    let categories = group.chunk(column).categories();
                    Cursor::Strings(StringCursor::new(scans, field.data_type(), categories))
                }
                Read::Pages(pages) => Cursor::Pages(pages.into_cursor(field.data_type())?),
            });
        }
        Ok(batches)
    }
}

/// The rows of `selection`, which are those of `batches`, that `function` is true for.
fn narrowed(
    selection: &BooleanBuffer,
    batches: GroupBatches,
    function: &RowFunction,
) -> Result<BooleanBuffer> {
    let mut answers = BooleanBufferBuilder::new(batches.rows_left);
    for batch in batches {
        let batch = batch?;
        let (values, nulls) = (function.0)(&batch)?.into_parts();
        if values.len() != batch.num_rows() {
            return Err(invalid("the function of a scan must give one value for each row"));
        }
        answers.append_buffer(&nulls.map_or(values.clone(), |valid| &values & valid.inner()));
    }
    let answers = answers.finish();
    if answers.len() == selection.len() {
        return Ok(answers);
    }
    let mut kept = vec![0u8; selection.len().div_ceil(8)];
    for (row, is_kept) in selection.set_indices().zip(&answers) {
        kept[row / 8] |= u8::from(is_kept) << (row % 8);
    }
    Ok(BooleanBuffer::new(kept.into(), 0, selection.len()))
}

/// `len` bits, of which those of `rows` are set.
fn only(rows: Range<usize>, len: usize) -> BooleanBuffer {
    let mut bits = BooleanBufferBuilder::new(len);
    bits.append_n(rows.start, false);
    bits.append_n(rows.len(), true);
    bits.append_n(len - rows.end, false);
    bits.finish()
}

/// The first `limit` rows of `selection`.
fn first_rows(selection: BooleanBuffer, limit: usize) -> BooleanBuffer {
    if limit >= selection.len() {
        return selection;
    }
    let end = selection.set_indices().nth(limit).unwrap_or(selection.len());
    &selection & &only(0..end, selection.len())
}

/// A chunk whose bytes are being fetched.
pub enum Read {
    Strings(PartScans),
    Pages(Pages),
}

/// Gives all `reads` their bytes. They share their rounds of requests, of which there are at most three.
pub async fn fetch(reads: &mut [Read], reader: &mut Reader<'_>) -> Result<()> {
    loop {
        let mut ranges = Vec::new();
        for read in &mut *reads {
            match read {
                Read::Strings(scans) => scans.needs(&mut ranges)?,
                Read::Pages(pages) => pages.needs(&mut ranges),
            }
        }
        if ranges.is_empty() {
            return Ok(());
        }
        let mut bytes = reader.read(&ranges).await?.into_iter();
        for read in &mut *reads {
            match read {
                Read::Strings(scans) => scans.supply(&mut bytes)?,
                Read::Pages(pages) => pages.supply(&mut bytes),
            }
        }
    }
}

enum Cursor {
    Strings(StringCursor),
    Pages(Box<dyn PageCursor>),
}

/// The batches of one group, from [`Scan::read_group`](super::Scan::read_group).
///
/// None is empty, and there are no more after an error.
pub struct GroupBatches {
    schema: SchemaRef,
    cursors: Vec<Cursor>,
    rows_left: usize,
    batch_rows: usize,
    /// Where the group starts in its file, for errors.
    offset: u64,
}

impl GroupBatches {
    /// How many rows its remaining batches have.
    pub(super) fn rows_left(&self) -> usize {
        self.rows_left
    }

    fn next_batch(&mut self) -> Result<RecordBatch> {
        // A batch of strings can end early, at the end of a part or at its limit on bytes.
        let mut rows = self.rows_left.min(self.batch_rows);
        for cursor in &mut self.cursors {
            if let Cursor::Strings(cursor) = cursor {
                rows = rows.min(cursor.available()?);
            }
        }
        if rows == 0 {
            return Err(Corruption::Index.at(self.offset));
        }
        let each = self.cursors.iter_mut().map(|cursor| match cursor {
            Cursor::Strings(cursor) => Ok(cursor.next(rows)),
            Cursor::Pages(cursor) => cursor.next(rows),
        });
        let arrays = each.collect::<Result<Vec<ArrayRef>>>()?;
        self.rows_left -= rows;
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        // The types and lengths are right, so this fails only for nulls that the schema forbids.
        RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options)
            .map_err(|_| Corruption::Index.at(self.offset))
    }
}

impl Iterator for GroupBatches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        (self.rows_left > 0).then(|| self.next_batch().inspect_err(|_| self.rows_left = 0))
    }
}

impl fmt::Debug for GroupBatches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GroupBatches").field("rows_left", &self.rows_left).finish_non_exhaustive()
    }
}
