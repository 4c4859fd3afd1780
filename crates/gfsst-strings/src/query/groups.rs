//! Numbers the distinct rows of a whole column, and sorts by them.

use gfsst_codec::filter::Batch;
use gfsst_codec::memory::{append, reserve, zeroed_items};
use gfsst_codec::numbering::Numbering;
use gfsst_codec::pool::Pool;

use crate::jobs::try_map;
use crate::{Error, Result, Strings, Unpacked};

/// Values that a thread hashes at the least.
const JOB_VALUES: usize = 16 << 10;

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

/// Grouping, counting and sorting. All hold each distinct row decoded, besides one part at a time.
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
        let grouper = self.group(|group| match counts.get_mut(group as usize) {
            Some(count) => {
                *count += 1;
                Ok(())
            }
            None => append(&mut counts, &[1]),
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
        let (Grouper { keys, null, .. }, numbers) = self.number_rows()?;
        let mut sorted = Vec::new();
        reserve(&mut sorted, keys.ends.len())?;
        let others = keys.rows().zip(0..).filter(|&(_, group)| Some(group) != null);
        sorted.extend(others.map(|(key, group)| (first_bytes(key), group)));
        self.pool.sort_unstable_by(&mut sorted, |a, b| {
            a.0.cmp(&b.0).then_with(|| keys.row(a.1 as usize).cmp(keys.row(b.1 as usize)))
        });
        if order.descending {
            sorted.reverse();
        }

        // At first each group's size, and then where its next row goes.
        let mut places = zeroed_items::<usize>(keys.ends.len() as u64)?;
        numbers.iter().for_each(|&group| places[group as usize] += 1);
        let (before, after) = if order.nulls_first { (null, None) } else { (None, null) };
        let in_order =
            before.into_iter().chain(sorted.iter().map(|&(_, group)| group)).chain(after);
        in_order
            .fold(0, |start, group| start + std::mem::replace(&mut places[group as usize], start));
        let mut rows = zeroed_items(numbers.len() as u64)?;
        for (row, &group) in numbers.iter().enumerate() {
            rows[places[group as usize]] = row;
            places[group as usize] += 1;
        }
        Ok(rows)
    }

    /// The groups, and the number of each row's.
    fn number_rows(&self) -> Result<(Grouper, Vec<u32>)> {
        self.check_limit((self.len() * size_of::<u32>()) as u64)?;
        let mut numbers = Vec::new();
        reserve(&mut numbers, self.len())?;
        let grouper = self.group(|group| {
            numbers.push(group);
            Ok(())
        })?;
        Ok((grouper, numbers))
    }

    /// Finds the groups, and tells `visit` that of each row in turn.
    fn group(&self, mut visit: impl FnMut(u32) -> Result<()>) -> Result<Grouper> {
        let mut grouper = Grouper::default();
        for part in 0..self.slices.len() {
            grouper.add(&self.pool, &self.unpack(part)?, self.starts[part], &mut visit)?;
            self.check_limit(grouper.keys.bytes.len() as u64)?;
        }
        Ok(grouper)
    }
}

#[derive(Default)]
struct Grouper {
    first_rows: Vec<usize>,
    /// The bytes of each group.
    keys: Batch,
    null: Option<u32>,
    known: Numbering,
}

impl Grouper {
    fn add(
        &mut self,
        pool: &Pool,
        part: &Unpacked,
        first_row: usize,
        visit: &mut impl FnMut(u32) -> Result<()>,
    ) -> Result<()> {
        // For each value, half of its hash, and one more than its group once that is known.
        let mut values = zeroed_items::<[u32; 2]>(part.offsets.len() as u64 - 1)?;
        let jobs = values.chunks_mut(JOB_VALUES).zip((0..).step_by(JOB_VALUES));
        try_map(pool, jobs.collect(), |(), (values, first)| {
            for ([hash, _], number) in values.iter_mut().zip(first..) {
                *hash = self.known.hash(part.value(number).unwrap_or_default());
            }
            Ok(())
        })?;
        self.known.reserve(values.len())?;

        for (&number, row) in part.numbers.iter().zip(first_row..) {
            let group = match (values.get_mut(number as usize), self.null) {
                (None, Some(null)) => null,
                (None, None) => {
                    let null = self.new_group(&[], row)?;
                    *self.null.insert(null)
                }
                (Some([hash, found @ 0]), _) => {
                    let key = part.value(number).unwrap_or_default();
                    let is_key = |group: u32| self.keys.row(group as usize) == key;
                    let group = match self.known.find(*hash, is_key) {
                        Some(group) => group,
                        None => {
                            let group = self.new_group(key, row)?;
                            self.known.insert(*hash, group)?;
                            group
                        }
                    };
                    *found = group + 1;
                    group
                }
                (Some([_, found]), _) => *found - 1,
            };
            visit(group)?;
        }
        Ok(())
    }

    /// Starts a group with its first `row`.
    fn new_group(&mut self, key: &[u8], row: usize) -> Result<u32> {
        let (group, limit) = (self.keys.ends.len() as u64, u64::from(u32::MAX - 1));
        if group == limit {
            return Err(Error::LimitExceeded { needed: group + 1, limit });
        }
        append(&mut self.keys.bytes, key)?;
        append(&mut self.keys.ends, &[self.keys.bytes.len()])?;
        append(&mut self.first_rows, &[row])?;
        Ok(group as u32)
    }
}

/// A number that sorts as the first eight bytes of `key` do, which settles most comparisons.
fn first_bytes(key: &[u8]) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|at| key.get(at).copied().unwrap_or(0)))
}
