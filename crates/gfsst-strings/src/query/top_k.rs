//! The first rows in sorted order, without sorting the others.
//!
//! The column is scanned in ever longer ranges. Each scan tests the compressed values against the
//! last of the best rows so far, and so decodes only those that would replace one.

use std::cmp::Ordering;

use gfsst_codec::filter::Batch as Keys;
use gfsst_codec::memory::{append, reserve};

use crate::scan::{Batch, Layout, ScanOptions};
use crate::{Predicate, Result, SortOrder, Strings};

/// The rows of the first range, at the least.
const FIRST_ROWS: usize = 1024;
/// Each range ends this many times as far into the column as the last.
const GROWTH: usize = 8;
/// Where more than an eighth of the rows are wanted, sorting all is no slower.
const SORTED_FRACTION: usize = 8;

/// The first rows of an order.
impl Strings {
    /// The first `k` of [`Self::sort_indices`]. For a small `k` it takes about as long as a comparison.
    ///
    /// # Errors
    ///
    /// As [`Self::sort_indices`].
    pub fn top_k(&self, k: usize, order: SortOrder) -> Result<Vec<usize>> {
        if k > FIRST_ROWS.max(self.len() / SORTED_FRACTION) {
            let mut rows = self.sort_indices(order)?;
            rows.truncate(k);
            return Ok(rows);
        }
        let k = k.min(self.len());
        self.check_limit((k * size_of::<usize>()) as u64)?;
        let null_count = match order.nulls_first {
            true => k.min(self.null_count()),
            false => k.saturating_sub(self.len() - self.null_count()),
        };
        let nulls = self.first_nulls(null_count)?;
        let values = self.best_rows(k - null_count, order.descending)?;
        let (mut first, rest) = if order.nulls_first { (nulls, values) } else { (values, nulls) };
        append(&mut first, &rest).map(|()| first)
    }

    fn first_nulls(&self, count: usize) -> Result<Vec<usize>> {
        let options = ScanOptions::default().with_predicate(Predicate::IsNull);
        let mut batches = self.batches(&options.with_layout(Layout::RowNumbers))?;
        let mut batch = Batch::default();
        let mut rows = Vec::new();
        reserve(&mut rows, count)?;
        while rows.len() < count && batches.next_into(&mut batch)? {
            rows.extend(batch.row_numbers().take(count - rows.len()));
        }
        Ok(rows)
    }

    /// The first `count` of the rows that are not null, in sorted order.
    fn best_rows(&self, count: usize, descending: bool) -> Result<Vec<usize>> {
        let mut best = Candidates { count, descending, keys: Keys::default(), rows: Vec::new() };
        let mut batch = Batch::default();
        let mut range = 0..FIRST_ROWS.max(count).min(self.len());
        while count > 0 && !range.is_empty() {
            // Of equal rows the earlier comes first, so a later row must be strictly better.
            let predicate = match best.last_key() {
                Some(last) if descending => Predicate::Greater(last),
                Some(last) => Predicate::Less(last),
                None => Predicate::Not(&Predicate::IsNull),
            };
            let options = ScanOptions::default().with_ranges(std::slice::from_ref(&range));
            let mut batches = self.batches(&options.with_predicate(predicate))?;
            while batches.next_into(&mut batch)? {
                best.add(&batch)?;
                self.check_limit(best.keys.bytes.len() as u64 / 2)?;
            }
            best.keep_best()?;
            range = range.end..range.end.saturating_mul(GROWTH).min(self.len());
        }
        Ok(best.rows)
    }
}

/// Rows that may be among the best `count`, and their bytes.
struct Candidates {
    count: usize,
    descending: bool,
    keys: Keys,
    rows: Vec<usize>,
}

impl Candidates {
    /// The bytes that a row must beat, once there are enough rows. It follows [`Self::keep_best`].
    fn last_key(&self) -> Option<&[u8]> {
        (self.rows.len() == self.count).then(|| self.keys.row(self.count - 1))
    }

    fn add(&mut self, batch: &Batch) -> Result<()> {
        for (key, row) in batch.rows().zip(batch.row_numbers()) {
            self.push(key.unwrap_or_default(), row)?;
        }
        if self.rows.len() >= 2 * self.count { self.keep_best() } else { Ok(()) }
    }

    fn push(&mut self, key: &[u8], row: usize) -> Result<()> {
        append(&mut self.keys.bytes, key)?;
        append(&mut self.keys.ends, &[self.keys.bytes.len()])?;
        append(&mut self.rows, &[row])
    }

    /// Leaves only the best `count`, in sorted order.
    fn keep_best(&mut self) -> Result<()> {
        let (keys, rows) = (std::mem::take(&mut self.keys), std::mem::take(&mut self.rows));
        let mut sorted = Vec::new();
        reserve(&mut sorted, rows.len())?;
        sorted.extend(keys.rows().zip(rows));
        let descending = self.descending;
        let compare = |a: &(&[u8], usize), b: &(&[u8], usize)| -> Ordering {
            if descending { b.0.cmp(a.0) } else { a.0.cmp(b.0) }.then(a.1.cmp(&b.1))
        };
        if sorted.len() > self.count {
            sorted.select_nth_unstable_by(self.count, compare);
            sorted.truncate(self.count);
        }
        sorted.sort_unstable_by(compare);
        sorted.into_iter().try_for_each(|(key, row)| self.push(key, row))
    }
}
