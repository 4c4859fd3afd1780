//! Grouping and sorting, on any number of threads and parts.

use std::collections::HashMap;

use fastrand::Rng;
use gfsst_strings::{Codec, Options, Result, SortOrder, Strings};

use crate::rows::*;

/// Holds the groups, counts and orders of `rows`, in parts of `part_rows`, to plain versions of each.
fn assert_as_plain(rows: &Rows, part_rows: usize) -> Result<()> {
    let (mut known, mut first_rows, mut counts) = (HashMap::new(), Vec::new(), Vec::new());
    let number_of = |(number, row)| {
        let group = *known.entry(row).or_insert(first_rows.len());
        if group == first_rows.len() {
            first_rows.push(number);
            counts.push(0);
        }
        counts[group] += 1;
        group as u32
    };
    let numbers: Vec<u32> = rows.iter().enumerate().map(number_of).collect();
    let part = |(number, rows): (usize, &[_])| {
        let options = Options::default().with_codec(Codec::Plain).with_dictionary(number % 2 == 0);
        encode(&rows.to_vec(), &options)
    };
    let parts: Vec<_> = rows.chunks(part_rows).enumerate().map(part).collect();

    for (threads, descending, nulls_first) in [(1, false, true), (2, true, true), (5, false, false)]
    {
        let strings = Strings::concat(&parts)?.with_threads(threads)?;
        let (groups, counted) = (strings.groups()?, strings.value_counts()?);
        assert!(groups.numbers == numbers && groups.first_rows == first_rows, "{threads}");
        assert!(counted.counts == counts && counted.first_rows == first_rows, "{threads}");
        let mut sorted: Vec<_> = (0..rows.len()).collect();
        sorted.sort_by(|&a, &b| {
            let [a, b] = [a, b].map(|row| (rows[row].is_none() != nulls_first, &rows[row]));
            a.0.cmp(&b.0).then(if descending { b.1.cmp(a.1) } else { a.1.cmp(b.1) })
        });
        assert!(
            strings.sort_indices(SortOrder { descending, nulls_first })? == sorted,
            "{threads}"
        );
    }
    Ok(())
}

#[test]
fn few_values_in_many_rows() -> Result<()> {
    let rng = &mut Rng::with_seed(1);
    // New values and the first null keep coming in later parts.
    let value = |row: usize| Some(rng.usize(..2 + row / 1000)).filter(|&value| value != 50);
    let rows: Rows = (0..90_000).map(value).map(|value| Some(value?.to_string().into())).collect();
    [100, 40_000].into_iter().try_for_each(|part_rows| assert_as_plain(&rows, part_rows))
}

#[test]
fn values_that_start_alike_or_differ_only_in_length() -> Result<()> {
    let rng = &mut Rng::with_seed(2);
    let mut row = |_| {
        let start = vec![0; rng.choice([0, 6, 7, 8, 14, 14, 14, 14, 14, 150]).unwrap()];
        let end: Vec<u8> =
            (0..rng.usize(..14)).map(|_| rng.choice([0, 1, 8, 255]).unwrap()).collect();
        Some([start, end].concat())
    };
    let rows: Rows = (0..90_000).map(&mut row).collect();
    [16, 90_000].into_iter().try_for_each(|part_rows| assert_as_plain(&rows, part_rows))
}

#[test]
fn rows_that_all_differ() -> Result<()> {
    let row = |row: u32| (row != 9).then(|| row.wrapping_mul(2_654_435_761).to_string().into());
    assert_as_plain(&(0..70_000).map(row).collect(), 25_000)
}
