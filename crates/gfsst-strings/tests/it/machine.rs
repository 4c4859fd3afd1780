//! Text that programs wrote: when edits, packing and a compact map are chosen, and what they promise.

use fastrand::Rng;
use gfsst_strings::Codec::{Edits, Fsst, Packed, Plain, Wide};
use gfsst_strings::Encoding::{Dictionary, Direct};
use gfsst_strings::{Corruption, Error, Level, Options, Predicate, Strings};
use gfsst_testkit::{
    IDENTIFIER_KINDS, Outline, identifiers, log_lines, reference_rows, short_runs, with_odd_rows,
};

use crate::faults::faults;
use crate::rows::*;

const INDEX_GROUPS: u8 = 9;
const BLOCKS: u8 = 10;

fn quick() -> Options {
    Options::default().with_quick_rows(true)
}

#[test]
fn a_log_becomes_edits_unless_quick_rows_are_asked_for() {
    let rows = log_lines(1, 6000);
    let at = |level| encode(&rows, &Options::default().with_level(level));
    let columns = [at(Level::Fast), encode(&rows, &quick()), at(Level::Default), at(Level::Best)];
    let chosen = columns.each_ref().map(|strings| encodings(strings)[0]);
    assert_eq!(chosen, [Fsst, Wide, Edits, Edits].map(Direct));
    assert!(columns.is_sorted_by(|a, b| a.compressed_len() > b.compressed_len()));
    columns.iter().for_each(|strings| assert_holds(strings, &rows));
}

#[test]
fn edits_keep_a_dictionary_only_while_it_pays() {
    let (lines, mut rng) = (log_lines(1, 6000), Rng::with_seed(1));
    let mut chosen = |repeats: usize| {
        let mut rows = Vec::new();
        for (number, line) in lines.iter().enumerate() {
            rows.push(line.clone());
            rows.extend((0..repeats).map(|_| lines[rng.usize(..=number)].clone()));
        }
        encodings(&encode(&rows, &Options::default()))
    };
    assert_eq!([chosen(0), chosen(2)], [[Direct(Edits)], [Dictionary(Edits)]]);

    // Sorted keys are edits of a byte or so, which is less than the index that a repeat would take.
    let key = |number: usize| Some(format!("harbour/north/quay/berth-{number:06}").into_bytes());
    let rows: Rows = (0..30_000).map(|row| key(if row % 6 == 5 { row - 2 } else { row })).collect();
    assert_eq!(encodings(&encode(&rows, &quick())), [Dictionary(Wide)]);
    assert_eq!(encodings(&encode(&rows, &Options::default())), [Direct(Edits)]);
}

#[test]
fn identifiers_are_packed_at_every_level_with_a_few_odd_rows_too() {
    for kind in 0..IDENTIFIER_KINDS {
        let mut rows = identifiers(1, 4000, kind);
        for (number, row) in rows.iter_mut().enumerate().step_by(97) {
            *row = [None, Some(&b""[..]), Some(b"(unknown)")][number % 3].map(<[u8]>::to_vec);
        }
        let unpacked = encode(&rows, &quick());
        assert!(!encodings(&unpacked).contains(&Direct(Packed)));
        for level in [Level::Fast, Level::Default, Level::Best] {
            let strings = encode(&rows, &Options::default().with_level(level));
            assert_eq!(encodings(&strings), [Direct(Packed)], "kind {kind} at {level:?}");
            assert!(strings.compressed_len() < unpacked.compressed_len());
            assert_holds(&strings, &rows);
        }
    }
}

#[test]
fn values_of_one_length_from_a_few_words_are_not_packed() {
    let strings = encode(&sentences(1, 20_000, 21), &Options::default());
    assert_eq!(encodings(&strings), [Direct(Wide)]);
}

#[test]
fn a_search_that_passes_over_blocks_finds_what_a_plain_one_does() {
    let mut lines = log_lines(1, 3000);
    // The needle arises only where a copy from the first of these meets a literal of the second.
    let line = lines[1500].clone().unwrap();
    lines[1501] = Some([&line[..30], b"Q", &line[30..]].concat());
    lines[1502] = Some([&line[..30], b"QZ", &line[30..]].concat());
    let mut tokens = identifiers(1, 3000, 5);
    for (rows, odd) in [(&mut lines, false), (&mut tokens.clone(), false), (&mut tokens, true)] {
        rows[7] = odd.then(|| b"Q!".to_vec());
        let strings = encode(rows, &Options::default());
        assert!([Direct(Edits), Direct(Packed)].contains(&encodings(&strings)[0]));
        for needle in ["QZ", "Q!", "==", "~"].map(str::as_bytes) {
            let holds = |row: &Vec<u8>| memchr::memmem::find(row, needle).is_some();
            let (contains, is_late) = (Predicate::Contains(needle), Predicate::Greater(b"0"));
            let assert_finds = |predicate, passes: &dyn Fn(&Vec<u8>) -> bool| {
                let expected = rows.iter().map(|row| row.as_ref().is_some_and(passes));
                assert!(strings.matches(predicate).unwrap() == expected.collect());
            };
            let both = [contains, is_late];
            assert_finds(contains, &holds);
            assert_finds(Predicate::Not(&contains), &|row| !holds(row));
            assert_finds(Predicate::And(&both), &|row| holds(row) && row[..] > b"0"[..]);
            assert_finds(Predicate::Or(&both), &|row| holds(row) || row[..] > b"0"[..]);
            assert_finds(Predicate::EndsWith(needle), &|row| row.ends_with(needle));
        }
    }
}

#[test]
fn short_runs_get_a_compact_map() {
    for seed in 0..4 {
        let rows = short_runs(seed, 40_000);
        let rows = if seed == 0 { rows } else { with_odd_rows(&mut Rng::with_seed(seed), rows) };
        let [compact, full] = [Options::default(), quick()]
            .map(|options| encode(&rows, &options).to_bytes().unwrap());
        let forms = |file| {
            let part = Outline::of_part(file);
            (part.flags & 2 == 2, part.sections.contains_key(&INDEX_GROUPS))
        };
        assert_eq!(forms(&full), (false, false));
        if seed == 0 {
            assert!(forms(&compact) == (true, true) && 4 * compact.len() < 3 * full.len());
        }
        assert!(reference_rows(&compact) == rows);
        assert_holds(&Strings::open(compact).unwrap(), &rows);
    }
}

#[test]
fn values_too_long_for_a_block_are_not_edits() {
    let mut rows = log_lines(1, 1000);
    for (len, codec) in [(3 << 20, Edits), (5 << 20, Wide)] {
        rows[500] = Some(b"north gate ".repeat(len / 11));
        let strings = encode(&rows, &Options::default().with_codec(Edits));
        assert_eq!(encodings(&strings), [Direct(codec)]);
        assert!(rows_of(&strings.decode::<u32>().unwrap()) == rows);
    }
}

#[test]
fn a_forged_block_over_the_limit_is_refused_for_one_row() {
    let saved = encode(&log_lines(1, 1000), &Options::default()).to_bytes().unwrap();
    let (mut part, more) = (Outline::of_part(&saved), 4 << 20);
    for entry in part.sections.get_mut(&BLOCKS).unwrap().chunks_mut(8).skip(1) {
        let start = u32::from_le_bytes(entry[4..].try_into().unwrap());
        entry[4..].copy_from_slice(&(start + more as u32).to_le_bytes());
    }
    (part.values_len, part.decoded_len) = (part.values_len + more, part.decoded_len + more);
    let (file, fault) = (part.to_file(), Error::Corrupt { offset: 0, cause: Corruption::Offsets });
    assert_eq!(Strings::from_bytes(file.clone()).unwrap().get(3), Err(fault.clone()));
    assert_eq!(faults(&file), [(); 3].map(|()| Err(fault.clone())));
}

#[test]
fn rows_that_are_taken_keep_their_codec_unless_they_are_too_few_for_its_table() {
    let taken = |rows: &Rows, count: usize| {
        let taken = encode(rows, &Options::default()).take((0..count).rev().map(Some)).unwrap();
        assert_holds(&taken, &rows[..count].iter().rev().cloned().collect());
        encodings(&taken)[0]
    };
    let (lines, uuids) = (log_lines(1, 4000), identifiers(1, 4000, 0));
    assert_eq!(
        [taken(&lines, 3), taken(&lines, 3000), taken(&uuids, 3)],
        [Plain, Edits, Packed].map(Direct)
    );
}
