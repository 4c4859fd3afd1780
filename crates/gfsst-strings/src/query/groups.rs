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

/// How to sort. By default rows rise, and nulls come last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SortOrder {
    /// Whether the greatest row comes first.
    pub descending: bool,
    /// Whether nulls come before all other rows.
    pub nulls_first: bool,
}

/// Grouping and sorting. Both hold each distinct row decoded, besides one part at a time.
impl Strings {
    /// Puts equal rows in groups.
    ///
    /// # Errors
    ///
    /// [`Error::LimitExceeded`] from 2<sup>32</sup> − 1 groups on.
    pub fn groups(&self) -> Result<Groups> {
        self.group().map(|grouper| grouper.groups)
    }

    /// The rows in the order of their bytes. Equal ones keep their order.
    ///
    /// # Errors
    ///
    /// As [`Self::groups`].
    pub fn sort_indices(&self, order: SortOrder) -> Result<Vec<usize>> {
        self.check_limit((self.len() * size_of::<usize>()) as u64)?;
        let Grouper { groups: Groups { numbers, .. }, keys, null, .. } = self.group()?;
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

    fn group(&self) -> Result<Grouper> {
        self.check_limit((self.len() * size_of::<u32>()) as u64)?;
        let mut grouper = Grouper::default();
        reserve(&mut grouper.groups.numbers, self.len())?;
        for part in 0..self.slices.len() {
            grouper.add(&self.pool, &self.unpack(part)?)?;
            self.check_limit(grouper.keys.bytes.len() as u64)?;
        }
        Ok(grouper)
    }
}

#[derive(Default)]
struct Grouper {
    groups: Groups,
    /// The bytes of each group.
    keys: Batch,
    null: Option<u32>,
    known: Numbering,
}

impl Grouper {
    fn add(&mut self, pool: &Pool, part: &Unpacked) -> Result<()> {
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

        for &number in &part.numbers {
            let group = match (values.get_mut(number as usize), self.null) {
                (None, Some(null)) => null,
                (None, None) => {
                    let null = self.new_group(&[])?;
                    *self.null.insert(null)
                }
                (Some([hash, found @ 0]), _) => {
                    let key = part.value(number).unwrap_or_default();
                    let is_key = |group: u32| self.keys.row(group as usize) == key;
                    let group = match self.known.find(*hash, is_key) {
                        Some(group) => group,
                        None => {
                            let group = self.new_group(key)?;
                            self.known.insert(*hash, group)?;
                            group
                        }
                    };
                    *found = group + 1;
                    group
                }
                (Some([_, found]), _) => *found - 1,
            };
            self.groups.numbers.push(group);
        }
        Ok(())
    }

    /// Starts a group with the next row.
    fn new_group(&mut self, key: &[u8]) -> Result<u32> {
        let (group, limit) = (self.keys.ends.len() as u64, u64::from(u32::MAX - 1));
        if group == limit {
            return Err(Error::LimitExceeded { needed: group + 1, limit });
        }
        append(&mut self.keys.bytes, key)?;
        append(&mut self.keys.ends, &[self.keys.bytes.len()])?;
        append(&mut self.groups.first_rows, &[self.groups.numbers.len()])?;
        Ok(group as u32)
    }
}

/// A number that sorts as the first eight bytes of `key` do, which settles most comparisons.
fn first_bytes(key: &[u8]) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|at| key.get(at).copied().unwrap_or(0)))
}
