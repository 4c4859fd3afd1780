//! What Arrow cannot judge of queries: binary rows, threads, memory and forged files.
//! `gfsst-arrow` holds their results to Arrow's kernels.

use std::collections::BTreeMap;

use fastrand::Rng;
use gfsst_strings::{Bitmap, Codec, Encoding, Options, Predicate, Result, SortOrder, Strings};
use gfsst_testkit::{mutate, refuse_each, reseal_strings, split_records};

use crate::rows::*;
use crate::scans::varied_column;

/// Runs one query of each kind, and checks those that succeed against `rows`, if those are known.
fn query(strings: &Strings, rows: Option<&Rows>, needle: &[u8]) -> [Result<()>; 14] {
    let check = |is_right: &dyn Fn(&Rows) -> bool| assert!(rows.is_none_or(is_right));
    let matches = |predicate, holds: &dyn Fn(&[u8]) -> bool| {
        let found = strings.matches(predicate)?;
        check(&|rows| found == rows.iter().map(|row| row.as_deref().is_some_and(holds)).collect());
        Ok(())
    };
    let odd: Bitmap = (0..strings.len()).map(|row| row % 2 == 1).collect();
    let sorted = |rows: &Rows| {
        let mut order: Vec<_> = (0..rows.len()).collect();
        order.sort_by_key(|&row| &rows[row]);
        order
    };
    [
        matches(Predicate::Equal(needle), &|row| row == needle),
        matches(Predicate::NotEqual(b""), &|row| !row.is_empty()),
        matches(Predicate::Less(needle), &|row| row < needle),
        matches(Predicate::In(&[needle, b""]), &|row| row == needle || row.is_empty()),
        matches(Predicate::EndsWith(&needle[needle.len() / 2..]), &|row| {
            row.ends_with(&needle[needle.len() / 2..])
        }),
        matches(Predicate::ILike("%E%"), &|row| row.contains(&b'e') || row.contains(&b'E')),
        strings.matches_among(Predicate::StartsWith(b""), &odd).map(|found| {
            check(&|rows| found.ones().eq(odd.ones().filter(|&row| rows[row].is_some())));
        }),
        strings.max().map(|max| check(&|rows| max == rows.iter().max().cloned().flatten())),
        strings.lengths().map(|lens| {
            check(&|rows| {
                rows.iter().map(|row| row.as_ref().map_or(0, Vec::len) as u32).eq(lens.clone())
            });
        }),
        strings.hashes(0).map(|hashes| assert_eq!(hashes.len(), strings.len())),
        strings
            .sort_indices(SortOrder { descending: false, nulls_first: true })
            .map(|order| check(&|rows| order == sorted(rows))),
        strings
            .top_k(9, SortOrder { descending: false, nulls_first: true })
            .map(|order| check(&|rows| order.iter().eq(sorted(rows).iter().take(9)))),
        strings.value_counts().map(|found| {
            check(&|rows| {
                let mut counts = BTreeMap::new();
                for (number, row) in rows.iter().enumerate() {
                    counts.entry(row).or_insert((number, 0)).1 += 1;
                }
                let mut counts: Vec<_> = counts.into_values().collect();
                counts.sort_unstable();
                counts.into_iter().eq(found.first_rows.iter().copied().zip(found.counts.clone()))
            });
        }),
        strings.filter(&odd).and_then(|kept| kept.decode::<u64>()).map(|kept| {
            check(&|rows| rows_of(&kept).iter().eq(rows.iter().skip(1).step_by(2)));
        }),
    ]
}

#[test]
fn binary_rows_and_many_stripes_give_the_same_on_any_threads() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let rows = [random_rows(&mut rng, 3000), sentences(seed, 40_000, 21)].concat();
        let options =
            Options::default().with_codec(CODECS[seed as usize % 5]).with_dictionary(seed % 2 == 0);
        let mut strings = encode(&rows, &options);
        if seed % 4 >= 2 {
            strings = Strings::open(strings.to_bytes().unwrap()).unwrap();
        }
        let strings = strings.with_threads(1 + seed as usize / 6 * 2).unwrap();
        let needle = rows.iter().flatten().max_by_key(|row| row.len()).unwrap();
        assert_eq!(query(&strings, Some(&rows), needle), [const { Ok(()) }; 14]);
    }
}

#[test]
fn a_forgery_gives_an_error_or_some_answer() {
    let (mut refused, mut answered) = (0, 0);
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let (rows, codec) = random_column(&mut rng, [3, 140, 700, 3000][seed as usize % 4]);
        let options = Options::default().with_dictionary(rng.bool()).with_codec(codec);
        let saved = encode(&rows, &options).to_bytes().unwrap();
        let needle = rows.iter().flatten().next().cloned().unwrap_or_default();
        for _ in 0..60 {
            let mut forged = split_records(&saved)[0].to_vec();
            let place = [8..72, forged.len().saturating_sub(300)..forged.len(), 0..forged.len()]
                [rng.usize(..3)]
            .clone();
            mutate(&mut rng, &mut forged[place]);
            let Ok(strings) = Strings::from_bytes(reseal_strings(&forged)) else { continue };
            let strings = strings.with_limit(1 << 20);
            if strings.len() < 10_000 {
                let failures =
                    query(&strings, None, &needle).iter().filter(|result| result.is_err()).count();
                *[&mut answered, &mut refused][usize::from(failures > 0)] += 1;
            }
        }
    }
    assert!(refused > 300 && answered > 300, "{refused} and {answered}");
}

#[test]
fn top_k_is_the_start_of_the_sorted_order() -> Result<()> {
    for seed in 0..24 {
        let (column, _) = varied_column(&mut Rng::with_seed(seed));
        let order = SortOrder { descending: seed % 2 == 1, nulls_first: seed % 4 >= 2 };
        let sorted = column.sort_indices(order)?;
        // Each row of a column in the opposite order beats all before it.
        let worst = column.take(sorted.iter().rev().copied().map(Some))?;
        for (column, sorted) in [(&column, sorted), (&worst, worst.sort_indices(order)?)] {
            for k in [0, 1, 10, 1000, column.len() / 8, column.len(), usize::MAX] {
                assert!(column.top_k(k, order)? == sorted[..k.min(sorted.len())], "{seed} {k}");
            }
        }
    }
    Ok(())
}

#[test]
fn taken_rows_keep_their_codec_and_repeats_become_a_dictionary() -> Result<()> {
    let strings = encode(&sentences(2, 3000, 42), &Options::default().with_codec(Codec::Wide));
    let taken = |rows: &[usize]| {
        strings.take(rows.iter().copied().map(Some)).map(|taken| encodings(&taken))
    };
    assert_eq!(taken(&[9, 2, 5])?, [Encoding::Direct(Codec::Wide)]);
    assert_eq!(taken(&[9, 2, 9, 2])?, [Encoding::Dictionary(Codec::Wide)]);
    assert_eq!(taken(&[7; 50])?, [Encoding::Constant]);
    assert_eq!(encodings(&strings.take([None; 5])?), [Encoding::AllNull]);
    Ok(())
}

#[test]
fn queries_give_out_of_memory() {
    let values = sentences(1, 40_000, 21);
    let rows: Rows =
        (0..150_000).map(|row| values[row * 7 % 40_000].clone().filter(|_| row % 3 > 0)).collect();
    let strings = encode(&rows, &Options::default().with_codec(Codec::Plain).with_threads(1));
    let mask: Bitmap = (0..rows.len()).map(|row| row % 5 > 0).collect();
    refuse_each(|| strings.lengths());
    refuse_each(|| strings.sort_indices(SortOrder::default()));
    refuse_each(|| strings.filter(&mask));
    refuse_each(|| strings.take((0..rows.len()).rev().map(Some)));
}

#[test]
fn a_few_values_are_found_in_many_rows() -> Result<()> {
    for count in 2..10u8 {
        let mut rng = Rng::with_seed(count.into());
        let rows: Rows = (0..20_011).map(|_| Some(vec![b'a' + rng.u8(..count); 3])).collect();
        let strings = encode(&rows, &Options::default());
        let some: Bitmap = rows.iter().map(|_| rng.bool()).collect();
        for value in [b"aaa", b"bbb", b"fff"] {
            let expected: Bitmap = rows.iter().map(|row| row.as_deref() == Some(value)).collect();
            assert_eq!(strings.matches(Predicate::Equal(value))?, expected);
            assert_eq!(
                strings.matches_among(Predicate::Equal(value), &some)?,
                expected.and(&some)?
            );
        }
    }
    Ok(())
}
