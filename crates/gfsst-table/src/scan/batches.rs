//! Runs a whole scan, with its groups side by side on threads.

use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;

use arrow_array::RecordBatch;
use gfsst_codec::pool::Pool;
use gfsst_strings::backend::try_map;

use super::{GroupBatches, Scan};
use crate::Result;
use crate::source::{Source, now};

impl Scan {
    /// All of its batches, in the order of their rows.
    ///
    /// # Errors
    ///
    /// If the threads cannot be started, or the table came from [`open_async`](crate::Table::open_async).
    pub fn batches(&self) -> Result<Batches> {
        let plan = &self.0;
        plan.table.check_blocking()?;
        let needs_calling_thread = plan.table.files.iter().any(
            |file| matches!(&file.source, Source::Blocking(source) if source.needs_calling_thread()),
        );
        let groups = plan.groups_in_range();
        // With a limit, groups that were read ahead would mostly be wasted.
        let is_serial = needs_calling_thread || groups.len() < 2 || plan.limit < plan.rows.len();
        Ok(Batches {
            scan: self.clone(),
            pool: Pool::new(if is_serial { 1 } else { plan.threads })?,
            groups,
            rows_left: plan.limit,
            current: None,
            ready: VecDeque::new(),
        })
    }
}

/// The batches of a scan, from [`Scan::batches`]. None is empty, and there are no more after an error.
pub struct Batches {
    scan: Scan,
    pool: Pool,
    /// The groups that have not been started.
    groups: Range<usize>,
    rows_left: usize,
    /// The group that the calling thread decodes, if it works alone.
    current: Option<GroupBatches>,
    /// What several threads have decoded.
    ready: VecDeque<RecordBatch>,
}

impl Batches {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(batch) = self.current.as_mut().and_then(Iterator::next) {
                return batch.map(Some);
            }
            self.current = None;
            if !self.ready.is_empty() || self.groups.is_empty() || self.rows_left == 0 {
                return Ok(self.ready.pop_front());
            }
            let (plan, rows_left) = (&self.scan.0, self.rows_left);
            let width = self.pool.width(self.groups.len());
            let groups: Vec<usize> = self.groups.by_ref().take(width).collect();
            if let [group] = groups[..] {
                let batches = self.current.insert(now(plan.read_group(group, rows_left))?);
                self.rows_left -= batches.rows_left();
            } else {
                let decoded = try_map(&self.pool, groups, |(), group| {
                    now(plan.read_group(group, rows_left))?.collect::<Result<Vec<_>>>()
                })?;
                self.ready.extend(decoded.into_iter().flatten());
            }
        }
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().inspect_err(|_| self.rows_left = 0).transpose()
    }
}

impl fmt::Debug for Batches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batches").field("scan", &self.scan).finish_non_exhaustive()
    }
}
