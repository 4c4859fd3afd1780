//! Fetches rows by their numbers.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt64Array, new_empty_array};
use arrow_buffer::BooleanBufferBuilder;
use gfsst_arrow::shared::from_rows;
use gfsst_codec::error::check_row;

#[cfg(doc)]
use crate::Error;
use crate::scan::pages::Pages;
use crate::source::{Reader, now};
use crate::table::GroupRef;
use crate::{Result, Table, invalid, ipc, strings};

impl Table {
    /// The `rows` with these numbers, in their order and with any repeats. They have the `columns`
    /// with these names, or all.
    ///
    /// Only the pages that hold the rows are read: for each string column as by
    /// [`Strings::gather`](crate::Strings::gather), and for all others in one round of requests to each file.
    ///
    /// # Errors
    ///
    /// [`Error::RowOutOfRange`], [`Error::InvalidArgument`] for a column that is not there or rows that
    /// do not fit one array of its type, and whatever reading meets.
    pub fn take(&self, rows: &[usize], columns: Option<&[&str]>) -> Result<RecordBatch> {
        self.check_blocking()?;
        let columns = self.column_numbers(columns)?;
        let schema = self.schema().project(&columns).map_err(invalid)?;
        let mut distinct = rows.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        distinct.last().map_or(Ok(()), |&row| check_row(row, self.len()))?;
        let by_group = self.by_group(&distinct);

        let is_paged =
            |&column: &usize| !strings::is_stored(self.schema().field(column).data_type());
        let paged: Vec<usize> = columns.iter().copied().filter(is_paged).collect();
        let mut sorted = self.read_pages(&by_group, &paged)?.into_iter();
        let place = |row: &usize| distinct.partition_point(|other| other < row) as u64;
        let places =
            (!paged.is_empty()).then(|| UInt64Array::from_iter_values(rows.iter().map(place)));

        let mut arrays = Vec::new();
        for (&column, field) in columns.iter().zip(schema.fields()) {
            arrays.push(match (is_paged(&column).then(|| sorted.next()).flatten(), &places) {
                _ if rows.is_empty() => new_empty_array(field.data_type()),
                (Some(pieces), Some(places)) => {
                    arrow_select::take::take(&ipc::concat(&pieces)?, places, None)
                        .map_err(invalid)?
                }
                _ => {
                    let each =
                        by_group.iter().flat_map(|(group, _)| group.chunk(column).categories());
                    let categories: Vec<&[u8]> = each.map(Vec::as_slice).collect();
                    let gathered = self.strings(column)?.gather(rows)?;
                    from_rows(gathered, field.data_type(), &categories)?
                }
            });
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
        RecordBatch::try_new_with_options(Arc::new(schema), arrays, &options).map_err(invalid)
    }

    /// Each group that has any of the rising `rows`, with its share of them.
    fn by_group<'a>(&self, mut rows: &'a [usize]) -> Vec<(&GroupRef, &'a [usize])> {
        let mut shares = Vec::new();
        while let Some(&first) = rows.first() {
            let group = &self.groups[self.groups.partition_point(|group| group.rows.end <= first)];
            let (own, later) = rows.split_at(rows.partition_point(|&row| row < group.rows.end));
            shares.push((group, own));
            rows = later;
        }
        shares
    }

    /// For each of `columns`, an array of the rows of each group.
    fn read_pages(
        &self,
        by_group: &[(&GroupRef, &[usize])],
        columns: &[usize],
    ) -> Result<Vec<Vec<ArrayRef>>> {
        let mut arrays = vec![Vec::new(); columns.len()];
        let by_file = by_group.chunk_by(|a, b| Arc::ptr_eq(&a.0.file, &b.0.file));
        for groups in by_file.filter(|_| !columns.is_empty()) {
            let (mut chunks, mut ranges) = (Vec::new(), Vec::new());
            for (group, rows) in groups {
                let mut selection = BooleanBufferBuilder::new(group.rows.len());
                selection.append_n(group.rows.len(), false);
                rows.iter().for_each(|row| selection.set_bit(row - group.rows.start, true));
                let selection = selection.finish();
                for (place, &column) in columns.iter().enumerate() {
                    let pages = Pages::new(group.chunk(column), &selection, self.limit);
                    pages.needs(&mut ranges);
                    chunks.push((place, rows.len(), pages));
                }
            }
            let mut bytes = now(Reader::new(&groups[0].0.file.source).read(&ranges))?.into_iter();
            for (place, rows, mut pages) in chunks {
                pages.supply(&mut bytes);
                let data_type = self.schema().field(columns[place]).data_type();
                arrays[place].push(pages.into_cursor(data_type)?.next(rows)?);
            }
        }
        Ok(arrays)
    }
}
