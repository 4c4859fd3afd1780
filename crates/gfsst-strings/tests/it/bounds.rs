//! The least and greatest row that each part records.

use fastrand::Rng;
use gfsst_strings::{Codec, Corruption, Error, Options, Strings};
use gfsst_testkit::{Outline, split_records};

use crate::faults::faults;
use crate::rows::*;

const BOUNDS: u8 = 192;

/// The bytes of a bound of less than 64, as the specification stores it.
fn bound(bytes: &[u8], is_cut: bool) -> Vec<u8> {
    [&[2 * bytes.len() as u8 + u8::from(is_cut)], bytes].concat()
}

fn only_part(strings: &Strings) -> Outline {
    let saved = strings.to_bytes().unwrap();
    assert_eq!(split_records(&saved).len(), 3);
    Outline::of_part(&saved)
}

/// Checks that `strings`, of one part under 50 KiB, record the bounds of `rows`.
#[track_caller]
fn assert_bounds(strings: &Strings, rows: &[Option<Vec<u8>>]) {
    let part = only_part(strings);
    let data = part.sections.range(..64).map(|(_, bytes)| bytes.len().next_multiple_of(16));
    let most = 12 + data.sum::<usize>() / 1024;
    let stored = |row: &Vec<u8>| bound(&row[..row.len().min(most)], row.len() > most);
    let extremes = rows.iter().flatten().min().zip(rows.iter().flatten().max());
    let expected = extremes.map(|(least, greatest)| [stored(least), stored(greatest)].concat());
    assert_eq!(part.sections.get(&BOUNDS), expected.as_ref());
    strings.check().unwrap();
}

#[test]
fn a_part_records_the_bounds_of_its_own_rows_however_it_was_made() {
    for seed in 0..45 {
        let mut rng = Rng::with_seed(seed);
        let mut rows = sentences(seed, [1, 9, 600][seed as usize / 3 % 3], 30);
        rows.extend_from_within(..rng.usize(..rows.len()));
        rows.insert(0, None);
        let options = Options::default()
            .with_dictionary(rng.bool())
            .with_codec(CODECS[seed as usize % CODECS.len()]);
        let strings = encode(&rows, &options);
        assert_bounds(&strings, &rows);

        let mut picks: Vec<_> = (0..rng.usize(1..50)).map(|_| rng.usize(..rows.len())).collect();
        picks.sort_unstable();
        let picked: Rows = picks.iter().map(|&row| rows[row].clone()).collect();
        assert_bounds(&strings.take(picks.into_iter().map(Some)).unwrap(), &picked);
        let end = rng.usize(1..=rows.len());
        assert_bounds(&strings.slice(0..end).unwrap(), &rows[..end]);
    }
}

#[test]
fn a_large_part_keeps_64_bytes_on_any_number_of_threads() {
    let mut rows = sentences(1, 30_000, 50);
    rows[12_345] = Some(vec![0; 64]);
    rows[23_456] = Some(vec![255; 65]);
    // A zero byte sorts after the end of a row, so no empty row may come first.
    rows.retain(|row| row.as_ref().is_some_and(|row| !row.is_empty()));
    for threads in [1, 3] {
        let options = Options::default().with_codec(Codec::Plain).with_threads(threads);
        let expected = [&[128, 1][..], &[0; 64], &[129, 1], &[255; 64]].concat();
        assert_eq!(only_part(&encode(&rows, &options)).sections[&BOUNDS], expected);
    }
}

#[test]
fn check_accepts_exactly_the_bounds_that_are_true() {
    let rows = ["pier", "dock", "wharf"].map(|row| Some(row.into())).to_vec();
    let part = only_part(&encode(&rows, &Options::default()));
    let faults_with = |stored: &[Vec<u8>]| {
        let mut part = part.clone();
        part.sections.insert(BOUNDS, stored.concat());
        faults(&part.to_file())
    };
    let all = |cause| [(); 3].map(|()| Some(cause));
    let causes = |stored: &[Vec<u8>]| {
        faults_with(stored).map(|fault| match fault {
            Ok(()) => None,
            Err(Error::Corrupt { cause, .. }) => Some(cause),
            Err(other) => panic!("{other}"),
        })
    };
    let (least, greatest) = (bound(b"dock", false), bound(b"wharf", false));
    assert_eq!(causes(&[least.clone(), greatest.clone()]), [None; 3]);
    assert_eq!(causes(&[bound(b"", true), bound(b"whar", true)]), [None; 3]);
    let false_bounds: [(&[u8], bool); 6] = [
        (b"doc", false),
        (b"dock", true),
        (b"docks", false),
        (b"pier", false),
        (b"a", true),
        (b"z", false),
    ];
    for (bytes, is_cut) in false_bounds {
        assert_eq!(causes(&[bound(bytes, is_cut), greatest.clone()]), all(Corruption::Bounds));
        assert_eq!(causes(&[least.clone(), bound(bytes, is_cut)]), all(Corruption::Bounds));
    }
    for malformed in [vec![], vec![100], vec![255; 12], vec![0, 0]] {
        assert_eq!(causes(&[least.clone(), malformed]), all(Corruption::Header));
    }
}
