//! Verifies all of a table.

use arrow_array::{Array, ArrayRef};

use crate::index::{Chunk, Form};
use crate::numbers::Number;
use crate::source::now;
use crate::table::GroupRef;
use crate::{Corruption, Result, ScanOptions, Table};

impl Table {
    /// Reads and decodes everything, and compares it with the index.
    ///
    /// Other calls check only what they read, and trust the index's statistics.
    ///
    /// # Errors
    ///
    /// The first damage that it finds, and whatever the sources report.
    pub fn check(&self) -> Result<()> {
        self.check_blocking()?;
        for group in &*self.groups {
            let options = ScanOptions::default().with_rows(group.rows.clone()).with_threads(1);
            let chunks = &group.entry().chunks;
            let mut found = vec![Found::default(); chunks.len()];
            for batch in self.scan(&options)?.batches()? {
                found.iter_mut().zip(batch?.columns()).for_each(|(found, array)| found.add(array));
            }
            for (column, found) in found.iter().enumerate() {
                let (chunk, data_type) = (&chunks[column], self.schema().field(column).data_type());
                let keys = chunk.bounds().zip(Number::of(data_type));
                let keys =
                    keys.map(|((least, most), number)| (number.key(least), number.key(most)));
                if matches!(chunk.form, Form::Numbers { .. }) && keys != found.keys {
                    return Err(Corruption::Bounds.at(chunk.range.start));
                }
                if found.nulls != chunk.nulls as usize {
                    return Err(Corruption::Index.at(chunk.range.start));
                }
                self.check_strings(group, column, chunk)?;
            }
        }
        Ok(())
    }

    fn check_strings(&self, group: &GroupRef, column: usize, chunk: &Chunk) -> Result<()> {
        let Form::Strings { tail, .. } = &chunk.form else { return Ok(()) };
        let stored_tail = chunk.range.end - tail.len() as u64..chunk.range.end;
        if now(group.file.source.read(std::slice::from_ref(&stored_tail)))?[0] != tail[..] {
            return Err(Corruption::Index.at(stored_tail.start));
        }
        let strings = group.file.strings(column)?.readable()?;
        strings.slice(group.file.rows_of(group.number))?.with_limit(self.limit).check()
    }
}

/// The statistics of the rows of a chunk that have been decoded.
#[derive(Clone, Default)]
struct Found {
    nulls: usize,
    /// The least and the greatest key of numbers.
    keys: Option<(i64, i64)>,
}

impl Found {
    fn add(&mut self, array: &ArrayRef) {
        self.nulls += array.logical_null_count();
        if let Some(number) = Number::of(array.data_type()) {
            number.for_each(array, |stored| {
                let key = number.key(stored as i64);
                let (least, greatest) = self.keys.unwrap_or((key, key));
                self.keys = Some((least.min(key), greatest.max(key)));
            });
        }
    }
}
