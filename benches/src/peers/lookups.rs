//! The operations `get-strings`, which reads random rows one by one, and `contains-strings`.

use std::time::Instant;

use anyhow::{Result, ensure};
use gfsst_strings::{Options, Predicate, Strings};
use memchr::memmem::Finder;

use super::rows::Plain;
use crate::data::Dataset;
use crate::harness::{Contender, ensure_same};

pub(super) const CONTAINS: &str = "contains-strings";
const GET: &str = "get-strings";
/// A time is given for this many rows, so its milliseconds are the microseconds of one.
const GET_ROWS: usize = 1000;
/// How many times as many are read: too many for the branch predictor to learn them.
const GET_REPEATS: usize = 20;
const NEEDLE_LEN: usize = 6;

/// A search for the rows that hold some bytes from the middle of a column.
pub(super) struct Search {
    finder: Finder<'static>,
    rows: usize,
}

impl Search {
    /// `input` has some bytes.
    pub fn new(input: &Plain) -> Self {
        let middle = input.offsets.partition_point(|&end| end as usize <= input.bytes.len() / 2);
        let row = input.row(middle - 1);
        let needle = &row[row.len().saturating_sub(NEEDLE_LEN) / 2..][..row.len().min(NEEDLE_LEN)];
        let finder = Finder::new(needle).into_owned();
        let rows = (0..input.len()).filter(|&row| finder.find(input.row(row)).is_some()).count();
        Self { finder, rows }
    }

    /// How many of the rows between `offsets` hold the needle. It searches them as one string, which is
    /// far quicker than a search for each.
    pub fn count(&self, bytes: &[u8], offsets: &[i32]) -> usize {
        let (mut from, mut ends, mut found) = (offsets[0] as usize, &offsets[1..], 0);
        while let Some(at) = self.finder.find(&bytes[from..]).map(|at| from + at) {
            ends = &ends[ends.iter().take_while(|&&end| end as usize <= at).count()..];
            found += usize::from(at + self.finder.needle().len() <= ends[0] as usize);
            from = ends[0] as usize;
        }
        found
    }

    pub fn ensure_count(&self, found: usize) -> Result<()> {
        ensure!(found == self.rows, "found {found} rows, not {}", self.rows);
        Ok(())
    }
}

/// Both operations on the column that `options` make of `data`.
pub(super) fn contender<'a>(
    name: &str,
    data: &Dataset,
    options: &Options,
) -> Result<Contender<'a>> {
    let input = Plain::new(data.rows());
    let strings = Strings::encode(&input.bytes, &input.offsets, None, options)?;
    let (search, mut rng) = (Search::new(&input), fastrand::Rng::with_seed(1));
    // Fewer rows are read of a column with fewer, which may be one huge line.
    let count = GET_REPEATS * GET_ROWS.min(input.len());
    let rows: Vec<usize> = (0..count).map(|_| rng.usize(..input.len())).collect();
    let rows_len: usize = rows.iter().map(|&row| input.row(row).len()).sum();
    let mut buffer = Vec::new();
    Ok(Contender::new(name, move |round| {
        round.set_ratio(input.bytes.len(), strings.compressed_len() as usize);
        let start = Instant::now();
        rows.iter().try_for_each(|&row| strings.get_into(row, &mut buffer).map(drop))?;
        let time = start.elapsed() * GET_ROWS as u32 / count as u32;
        round.record(GET, (rows_len * GET_ROWS).div_ceil(count), time);
        round.check(|| ensure_same(input.row(rows[count - 1]), &buffer))?;

        let predicate = Predicate::Contains(search.finder.needle());
        let found = round.time(CONTAINS, input.bytes.len(), || strings.matches(predicate))?;
        round.check(|| search.ensure_count(found.count_ones()))
    }))
}
