//! Scans and slices give what a plain loop over the rows gives, however the column is held.

use std::ops::Range;

use fastrand::Rng;
use gfsst_strings::scan::{Batch, Layout, ScanOptions, Step};
use gfsst_strings::{Bitmap, Error, Options, Predicate, Result, Strings};
use gfsst_testkit::{forge_strings, split_records};
use regex::bytes::Regex;

use crate::rows::*;

const LAYOUTS: [Layout; 4] =
    [Layout::Offsets, Layout::Views, Layout::Dictionary, Layout::RowNumbers];

/// Parts of all encodings, with nulls, runs and a few long rows, and the rows that they hold.
pub fn varied_column(rng: &mut Rng) -> (Strings, Rows) {
    let (mut parts, mut all) = (Vec::new(), Rows::new());
    for _ in 0..rng.usize(1..4) {
        let count = [3, 700, 5000][rng.usize(..3)];
        let (values, codec) = random_column(rng, count);
        let values = if rng.u8(..3) > 0 { values } else { sentences(rng.u64(..), count, 42) };
        let (null_odds, run) = ([0, 1, 128, 255][rng.usize(..4)], [1, 1, 9][rng.usize(..3)]);
        let mut rows: Rows = match rng.usize(..3) {
            0 => {
                (0..count).flat_map(|_| vec![rng.choice(&values).cloned().flatten(); run]).collect()
            }
            _ => values,
        };
        rows.iter_mut().filter(|_| rng.u8(..) < null_odds).for_each(|row| *row = None);
        if rng.usize(..5) == 0 {
            rows.extend(
                (0..9)
                    .map(|_| Some((0..rng.usize(..30_000)).map(|_| rng.u8(b'a'..b'k')).collect())),
            );
        }
        let options = Options::default().with_codec(codec).with_dictionary(rng.bool());
        parts.push(encode(&rows, &options));
        all.extend(rows);
    }
    (Strings::concat(&parts).unwrap(), all)
}

/// The column as it was built, as saved bytes in memory, or in a file.
fn held(strings: &Strings, way: u64) -> Strings {
    match way % 3 {
        0 => strings.clone(),
        1 => Strings::from_bytes(strings.to_bytes().unwrap()).unwrap(),
        _ => Strings::open(strings.to_bytes().unwrap()).unwrap(),
    }
}

/// A range within `len` rows, which is often short or at either end.
fn some_range(rng: &mut Rng, len: usize) -> Range<usize> {
    let start = [0, rng.usize(..=len)][rng.usize(..3).min(1)];
    start..[len, len.min(start + rng.usize(..40)), rng.usize(start..=len)][rng.usize(..3)]
}

fn some_predicate(rng: &mut Rng, rows: &Rows, depth: usize) -> Predicate<'static> {
    let row: &[u8] = rng.choice(rows).cloned().flatten().unwrap_or_default().leak();
    let piece = &row[..row.len().min(rng.usize(..4))];
    let kind = rng.usize(..if depth == 0 { 11 } else { 18 });
    let mut operands = |count| {
        &*(0..count).map(|_| some_predicate(rng, rows, depth - 1)).collect::<Vec<_>>().leak()
    };
    match kind {
        0 => Predicate::Equal(row),
        1 => Predicate::Equal(b""),
        2 => Predicate::NotEqual(piece),
        3 => Predicate::Less(row),
        4 => Predicate::GreaterOrEqual(piece),
        5 => Predicate::StartsWith(piece),
        6 => Predicate::Contains(piece),
        7 => Predicate::In(vec![row, piece].leak()),
        8 => Predicate::Regex("e[a-m]+ "),
        9 => Predicate::Regex("^(?:[^e]|$)"),
        10 => Predicate::IsNull,
        11..13 => Predicate::Not(&operands(1)[0]),
        13..16 => Predicate::And(operands(2 * (kind - 13))),
        _ => Predicate::Or(operands(kind - 14)),
    }
}

/// What SQL makes of `predicate` for each of `rows`: true, false or unknown.
fn verdicts(predicate: Predicate, rows: &Rows) -> Vec<Option<bool>> {
    let test =
        |holds: &dyn Fn(&[u8]) -> bool| rows.iter().map(|row| row.as_deref().map(holds)).collect();
    // With false below unknown and true above it, `AND` is the least and `OR` the greatest.
    let rank = |verdict: &Option<bool>| verdict.map_or(1, |holds| 2 * u8::from(holds));
    let combine = |operands: &[Predicate], start, pick: &dyn Fn(_, _) -> _| {
        operands.iter().fold(vec![Some(start); rows.len()], |all, &operand| {
            all.into_iter().zip(verdicts(operand, rows)).map(|(a, b)| pick(a, b)).collect()
        })
    };
    match predicate {
        Predicate::Equal(value) => test(&|row| row == value),
        Predicate::NotEqual(value) => test(&|row| row != value),
        Predicate::Less(value) => test(&|row| row < value),
        Predicate::GreaterOrEqual(value) => test(&|row| row >= value),
        Predicate::StartsWith(value) => test(&|row| row.starts_with(value)),
        Predicate::Contains(value) => test(&|row| memchr::memmem::find(row, value).is_some()),
        Predicate::In(values) => test(&|row| values.contains(&row)),
        Predicate::Regex(pattern) => {
            let regex = Regex::new(pattern).unwrap();
            test(&|row| regex.is_match(row))
        }
        Predicate::IsNull => rows.iter().map(|row| Some(row.is_none())).collect(),
        Predicate::Not(&operand) => {
            verdicts(operand, rows).into_iter().map(|verdict| verdict.map(|holds| !holds)).collect()
        }
        Predicate::And(operands) => {
            combine(operands, true, &|a, b| std::cmp::min_by_key(a, b, rank))
        }
        Predicate::Or(operands) => {
            combine(operands, false, &|a, b| std::cmp::max_by_key(a, b, rank))
        }
        other => unreachable!("{other:?}"),
    }
}

/// Makes a scan with random options, and checks its batches against `rows` if those are known.
fn scan_at_random(rng: &mut Rng, strings: &Strings, rows: Option<&Rows>) -> Result<()> {
    let len = strings.len();
    let (most_rows, most_bytes) =
        ([1, 100, 2048, usize::MAX][rng.usize(..4)], [0, 900, 1 << 20][rng.usize(..3)]);
    let layout = LAYOUTS[rng.usize(..4)];
    let mut options = ScanOptions::default()
        .with_layout(layout)
        .with_batch_rows(most_rows)
        .with_batch_bytes(most_bytes);
    let mut is_kept = vec![true; len];
    let mut ends: Vec<_> = (0..2 * rng.usize(1..4)).map(|_| rng.usize(..=len)).collect();
    ends.sort_unstable();
    let ranges: Vec<_> = ends.chunks(2).map(|ends| ends[0]..ends[1]).collect();
    if rng.bool() {
        options = options.with_ranges(&ranges);
        is_kept
            .iter_mut()
            .enumerate()
            .for_each(|(row, kept)| *kept = ranges.iter().any(|range| range.contains(&row)));
    }
    let odds = [2, 20, 500][rng.usize(..3)];
    let selection: Bitmap = (0..len).map(|_| rng.usize(..odds) == 0).collect();
    if rng.bool() {
        options = options.with_selection(&selection);
        is_kept.iter_mut().enumerate().for_each(|(row, kept)| *kept &= selection.is_set(row));
    }
    let predicate = some_predicate(rng, rows.unwrap_or(&vec![Some(b"the".to_vec())]), 2);
    if rng.usize(..3) > 0 {
        options = options.with_predicate(predicate);
        let (found, among) =
            (strings.matches(predicate)?, strings.matches_among(predicate, &selection)?);
        for (row, verdict) in rows.iter().flat_map(|rows| verdicts(predicate, rows)).enumerate() {
            let holds = verdict == Some(true);
            assert_eq!(
                [found.is_set(row), among.is_set(row)],
                [holds, holds && selection.is_set(row)],
                "{predicate:?}"
            );
            is_kept[row] &= holds;
        }
        assert_eq!(predicate.on_null()?, verdicts(predicate, &vec![None])[0]);
    }

    let mut expected = (0..len).filter(|&row| is_kept[row]);
    let (mut batches, mut batch) = (strings.batches(&options)?, Batch::default());
    while batches.next_into(&mut batch)? {
        let (numbers, bytes): (Vec<_>, usize) =
            (batch.row_numbers().collect(), batch.rows().flatten().map(<[u8]>::len).sum());
        assert!((1..=most_rows).contains(&batch.len()) && numbers.len() == batch.len());
        assert!(bytes <= most_bytes || batch.len() == 1);
        let Some(rows) = rows else { continue };
        assert!(expected.by_ref().take(batch.len()).eq(numbers.iter().copied()), "{options:?}");
        if layout != Layout::RowNumbers {
            assert!(
                batch.rows().eq(numbers.iter().map(|&row| rows[row].as_deref())),
                "{options:?}"
            );
        }
    }
    assert!(rows.is_none() || expected.next().is_none(), "{options:?}");
    Ok(())
}

#[test]
fn a_scan_gives_the_rows_that_its_options_choose() {
    for seed in 0..90 {
        let mut rng = Rng::with_seed(seed);
        let (column, all) = varied_column(&mut rng);
        for _ in 0..8 {
            let range = if rng.bool() { 0..all.len() } else { some_range(&mut rng, all.len()) };
            let strings = held(&column, seed).slice(range.clone()).unwrap();
            scan_at_random(&mut rng, &strings, Some(&all[range].to_vec())).unwrap();
        }
    }
}

#[test]
fn a_slice_is_a_column_like_any_other() -> Result<()> {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let (column, mut rows) = varied_column(&mut rng);
        let mut slice = held(&column, seed);
        for _ in 0..2 {
            let range = some_range(&mut rng, rows.len());
            (slice, rows) = (slice.slice(range.clone())?, rows[range].to_vec());
            let (plain, saved) =
                (encode(&rows, &Options::default().with_codec(CODECS[0])), slice.to_bytes()?);
            assert_holds(&slice, &rows);
            assert_eq!(
                (slice.compressed_len(), &slice.compact()?.to_bytes()?),
                (saved.len() as u64, &saved)
            );
            assert_eq!(Strings::from_bytes(saved)?.decode::<i32>()?, plain.decode()?);
            let mask: Bitmap = rows.iter().map(|_| rng.bool()).collect();
            let results = |strings: &Strings| -> Result<_> {
                let taken = strings.take((0..rows.len()).step_by(3).map(Some))?;
                Ok((
                    (
                        strings.min()?,
                        strings.max()?,
                        strings.validity()?,
                        strings.hashes(1)?,
                        strings.groups()?,
                    ),
                    (
                        strings.filter(&mask)?.decode::<i32>()?,
                        taken.decode::<i32>()?,
                        strings.check()?,
                    ),
                ))
            };
            assert!(results(&slice)? == results(&plain)?, "{seed}");
            assert_eq!(slice.max()?, rows.iter().max().cloned().flatten());
            assert_eq!(slice.min()?, rows.iter().flatten().min().cloned());
        }
    }
    Ok(())
}

#[test]
fn scanning_a_forgery_gives_an_error_or_some_rows() {
    let mut outcomes = [0, 0];
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let saved = varied_column(&mut rng).0.to_bytes().unwrap();
        for _ in 0..40 {
            let forged = forge_strings(&mut rng, split_records(&saved)[0]);
            let opened =
                if rng.bool() { Strings::open(forged) } else { Strings::from_bytes(forged) };
            let Some(strings) = opened.ok().filter(|strings| strings.len() < 50_000) else {
                continue;
            };
            let outcome = strings.with_limit(1 << 22);
            let outcome = outcome.slice(some_range(&mut rng, outcome.len())).and_then(|slice| {
                scan_at_random(&mut rng, &slice, None).and(slice.decode::<i32>())
            });
            outcomes[usize::from(outcome.is_ok())] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 20), "{outcomes:?}");
}

#[test]
fn a_scan_for_text_names_the_first_chosen_row_that_is_not() -> Result<()> {
    let rows: Rows = (0..3000)
        .map(|row| Some(if row % 1000 == 999 { vec![0xFF] } else { vec![b'a'; row % 5] }))
        .collect();
    for has_dictionary in [false, true] {
        let strings =
            encode(&rows, &Options::default().with_dictionary(has_dictionary)).slice(1000..3000)?;
        let count = |options: ScanOptions| -> Result<usize> {
            strings.batches(&options.with_utf8(true))?.map(|batch| Ok(batch?.len())).sum()
        };
        assert_eq!(count(ScanOptions::default()), Err(Error::InvalidUtf8 { row: 999 }));
        assert_eq!(count(ScanOptions::default().with_predicate(Predicate::Less(b"b"))), Ok(1998));
        assert_eq!(strings.decode_utf8::<i32>(), Err(Error::InvalidUtf8 { row: 999 }));
    }
    Ok(())
}

#[test]
fn bad_options_are_refused() {
    let strings = encode(&sentences(1, 10, 20), &Options::default());
    let cause = |options: ScanOptions| strings.scans(&options).unwrap_err().to_string();
    let with = |predicate| cause(ScanOptions::default().with_predicate(predicate));
    assert!(cause(ScanOptions::default().with_ranges(&[3..5, 4..6])).contains("must rise"));
    assert!(cause(ScanOptions::default().with_ranges(&[0..1, 3..11])).contains("10"));
    assert!(
        cause(ScanOptions::default().with_selection(&[true].into_iter().collect()))
            .contains("1 bits")
    );
    assert!(with(Predicate::Regex("(")).contains("unclosed group"));
    let deep = (0..200).fold(Predicate::IsNull, |inner, _| Predicate::Not(Box::leak(inner.into())));
    let wide = (0..60).fold(Predicate::IsNull, |inner, _| Predicate::And(vec![inner; 2].leak()));
    assert!(with(deep).contains("limited") && with(wide).contains("limited"));
}

#[test]
fn a_scan_asks_again_for_bytes_that_were_wrong() -> Result<()> {
    let file = encode(&sentences(1, 5000, 42), &Options::default()).to_bytes()?;
    let mut scan = Strings::open(file.clone())?.scans(&ScanOptions::default())?.next().unwrap()?;
    let mut batch = Batch::default();
    let Step::Needs(ranges) = scan.step(&mut batch)? else { panic!("the part has not been read") };
    let right: Vec<_> = ranges
        .iter()
        .map(|range| file[range.start as usize..range.end as usize].to_vec())
        .collect();
    let mut damaged = right.clone();
    damaged[1][9] ^= 1;
    assert!(matches!(scan.supply(right[1..].to_vec()), Err(Error::InvalidArgument(_))));
    assert!(matches!(scan.supply(damaged), Err(Error::Corrupt { .. })));
    let Step::Needs(again) = scan.step(&mut batch)? else { panic!("the data is still missing") };
    assert_eq!(again, ranges);
    scan.supply(right)?;
    assert_eq!((scan.step(&mut batch)?, batch.len()), (Step::Batch, 2048));
    Ok(())
}
