//! A whole table, and what random reads keep of its columns.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow_array::{Array, ArrayRef, UInt64Array};
use gfsst_core::{Error, Result};
use gfsst_strings::{Cached, PageCache, Strings};
use gfsst_table::{ScanOptions, Table};
use once_cell::race::OnceBox;

/// A random row of numbers costs a page, so it takes as long as about this many rows in order.
const ROWS_PER_LOOK_UP: usize = 2048;

pub struct Stored {
    pub table: Table,
    pub threads: usize,
    cache: Option<PageCache>,
    columns: Vec<Column>,
}

/// Threads race to fill these, since a lock could stay held in a forked child.
#[derive(Default)]
struct Column {
    strings: OnceBox<Strings>,
    /// The rows that have been read at random from a column that is not strings.
    rows_read: AtomicUsize,
    /// All rows of such a column, or `None` if they did not fit the cache.
    decoded: OnceBox<Option<Cached<ArrayRef>>>,
}

impl Stored {
    pub fn new(table: Table, threads: usize, cache: Option<PageCache>) -> Self {
        let columns = table.schema().fields().iter().map(|_| Column::default()).collect();
        Self { table, threads, cache, columns }
    }

    /// The string or binary column with that `name`.
    pub fn strings(&self, name: &str) -> Result<&Strings> {
        self.columns[self.number_of(name)?].strings.get_or_try_init(|| {
            let column = self.table.column(name)?.with_threads(self.threads)?;
            self.cache.iter().for_each(|cache| column.cache_pages(cache));
            Ok(Box::new(column))
        })
    }

    /// The `rows` of each of the columns with these `names`.
    pub fn take(&self, rows: &[usize], names: &[&str]) -> Result<Vec<ArrayRef>> {
        let decoded = names.iter().map(|name| self.decoded(name, rows.len()));
        let decoded = decoded.collect::<Result<Vec<_>>>()?;
        let others = names.iter().zip(&decoded).filter(|(_, decoded)| decoded.is_none());
        let others: Vec<&str> = others.map(|(&name, _)| name).collect();
        let mut read = Vec::new().into_iter();
        if !others.is_empty() {
            read = self.table.take(rows, Some(&others))?.into_parts().1.into_iter();
        }
        let indices = UInt64Array::from_iter_values(rows.iter().map(|&row| row as u64));
        let column = |decoded: Option<&ArrayRef>| match decoded {
            Some(all) => arrow_select::take::take(all, &indices, None).map(Some),
            None => Ok(read.next()),
        };
        let columns = decoded.into_iter().map(column).flat_map(Result::transpose);
        columns.collect::<Result<_, _>>().map_err(|error| Error::InvalidArgument(error.to_string()))
    }

    /// All rows of a column from which `count` more are to be read at random, once that is cheaper.
    fn decoded(&self, name: &str, count: usize) -> Result<Option<&ArrayRef>> {
        let number = self.number_of(name)?;
        let Column { rows_read, decoded, .. } = &self.columns[number];
        // A table with a limit may not be trusted to say how large its columns are.
        let Some(cache) = self.cache.as_ref().filter(|_| self.table.limit() == u64::MAX) else {
            return Ok(None);
        };
        if decoded.get().is_none()
            && rows_read.fetch_add(count, Relaxed) <= self.table.len() / ROWS_PER_LOOK_UP
        {
            return Ok(None);
        }
        // If this fails, the rows are read from their pages, and that reports any fault in them.
        let decode = || {
            let options = ScanOptions::default().with_columns([name]).with_threads(1);
            let batches = self.table.scan(&options).ok()?.batches().ok()?;
            let batches = batches.collect::<Result<Vec<_>>>().ok()?;
            let arrays: Vec<&dyn Array> = batches.iter().map(|batch| &**batch.column(0)).collect();
            let all = arrow_select::concat::concat(&arrays).ok()?;
            Some((all.clone(), all.get_array_memory_size()))
        };
        let keep = || cache.keep_copy(self.table.column_info(number).ok()?.decoded_len, decode);
        Ok(decoded.get_or_init(|| Box::new(keep())).as_deref())
    }

    fn number_of(&self, name: &str) -> Result<usize> {
        self.table
            .schema()
            .index_of(name)
            .map_err(|error| Error::InvalidArgument(error.to_string()))
    }
}
