//! Numbers the distinct rows of a whole column, and sorts by them.

mod grouper;
mod sort;

use gfsst_codec::memory::{reserve, resize, zeroed_items};

use self::grouper::{Grouped, Grouper, JOB_LEN};
#[cfg(doc)]
use crate::Error;
use crate::jobs::try_map;
use crate::read::take;
use crate::{Result, Strings};

/// The rows of a column in groups of equal ones, as `GROUP BY` needs them. Null rows form one group.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Groups {
    /// For each row, the number of its group. Groups are numbered in the order of their first rows.
    pub numbers: Vec<u32>,
    /// For each group, its first row. [`Strings::gather`] turns those into the keys.
    pub first_rows: Vec<usize>,
}

/// How often each distinct row occurs, in the order of their first rows. Null counts as one value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ValueCounts {
    /// The first row that has each value. [`Strings::gather`] turns those into the values.
    pub first_rows: Vec<usize>,
    /// How many rows have each value.
    pub counts: Vec<u64>,
}

/// How to sort. By default rows rise, and nulls come last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SortOrder {
    /// Whether the greatest row comes first.
    pub descending: bool,
    /// Whether nulls come before all other rows.
    pub nulls_first: bool,
}

/// Grouping, counting and sorting. All hold each distinct row decoded, besides a part for each thread.
impl Strings {
    /// Puts equal rows in groups.
    ///
    /// # Errors
    ///
    /// [`Error::LimitExceeded`] from 2<sup>32</sup> − 1 groups on.
    pub fn groups(&self) -> Result<Groups> {
        let (Grouper { first_rows, .. }, numbers) = self.number_rows()?;
        Ok(Groups { numbers, first_rows })
    }

    /// Counts the rows that have each distinct value. Unlike [`Self::groups`], it keeps nothing for each row.
    ///
    /// # Errors
    ///
    /// As [`Self::groups`].
    pub fn value_counts(&self) -> Result<ValueCounts> {
        let mut counts = Vec::new();
        let grouper = Grouper::new(self, |grouper, round| {
            resize(&mut counts, grouper.first_rows.len(), 0)?;
            let uses = try_map(&self.pool, round.iter().collect(), |(), parts| count_uses(parts))?;
            for (parts, uses) in round.iter().zip(uses) {
                let groups = parts
                    .iter()
                    .flat_map(|part| (0..part.slot_count()).map(|slot| part.group_in(slot)));
                for (group, uses) in groups.zip(uses).filter(|&(_, uses)| uses > 0) {
                    counts[group as usize] += u64::from(uses);
                }
            }
            Ok(())
        })?;
        Ok(ValueCounts { first_rows: grouper.first_rows, counts })
    }

    /// The rows in the order of their bytes. Equal ones keep their order.
    ///
    /// # Errors
    ///
    /// As [`Self::groups`].
    pub fn sort_indices(&self, order: SortOrder) -> Result<Vec<usize>> {
        self.check_limit((self.len() * size_of::<usize>()) as u64)?;
        let (grouper, numbers) = self.number_rows()?;
        sort::sort_rows(&self.pool, grouper, &numbers, order)
    }

    /// The groups, and the number of each row's.
    fn number_rows(&self) -> Result<(Grouper, Vec<u32>)> {
        self.check_limit((self.len() * size_of::<u32>()) as u64)?;
        let mut numbers = zeroed_items(self.len() as u64)?;
        let mut left = &mut numbers[..];
        let grouper = Grouper::new(self, |_, round| {
            let mut spans = Vec::new();
            for part in round.iter().flatten() {
                reserve(&mut spans, part.values().len().div_ceil(JOB_LEN))?;
                let own = part.values().chunks(JOB_LEN);
                spans.extend(own.map(|values| (part, values, take(&mut left, values.len()))));
            }
            // The spans of small parts go together.
            let jobs = spans.iter().map(|span| span.1.len()).sum::<usize>().div_ceil(JOB_LEN);
            let spans_per_job = spans.len().div_ceil(jobs.max(1)).max(1);
            try_map(&self.pool, spans.chunks_mut(spans_per_job).collect(), |(), spans| {
                for (part, values, groups) in spans {
                    for (group, &value) in groups.iter_mut().zip(*values) {
                        *group = part.group_in(part.slot_of(value));
                    }
                }
                Ok(())
            })
            .map(drop)
        })?;
        Ok((grouper, numbers))
    }
}

/// How many rows have the value of each slot, in each of `parts` in turn.
fn count_uses(parts: &[Grouped]) -> Result<Vec<u32>> {
    let mut uses = zeroed_items(parts.iter().map(|part| part.slot_count() as u64).sum())?;
    let mut left = &mut uses[..];
    for part in parts {
        let own = take(&mut left, part.slot_count());
        part.values().iter().for_each(|&value| own[part.slot_of(value)] += 1);
    }
    Ok(uses)
}
