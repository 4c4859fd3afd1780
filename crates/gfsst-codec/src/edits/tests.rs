use fastrand::Rng;
use gfsst_testkit::{apply_edits, hard_inputs, log_lines, mutate, near_repeats};

use super::*;
use crate::arch::Isa;
use crate::rows::Table;
use crate::wide::{Parse, decoder_of};
use crate::{Corruption, Error, Level, Result, WideTable};

fn written(values: &[&[u8]], level: Level) -> Vec<u8> {
    let mut offsets = vec![0];
    values.iter().for_each(|value| offsets.push(offsets[offsets.len() - 1] + value.len() as u32));
    on_every_path(|isa| {
        let mut scripts = Vec::new();
        ScriptWriter::with_isa(isa).write(&values.concat(), &offsets, level, &mut scripts).unwrap();
        scripts
    })
}

/// What `work` gives, which must be the same on each path that this CPU has.
fn on_every_path<T: PartialEq>(work: impl FnMut(Isa) -> T) -> T {
    let mut results: Vec<T> = Isa::supported().map(work).collect();
    results.dedup();
    assert_eq!(results.len(), 1);
    results.remove(0)
}

fn table() -> WideTable {
    let lines = log_lines(1, 128);
    let scripts =
        written(&lines.iter().flatten().map(Vec::as_slice).collect::<Vec<_>>(), Level::Default);
    WideTable::train_rows(8, |_| &scripts, Level::Default)
}

/// The values that `scripts` give, or those of them that are `wanted`, in a block of `len` bytes.
fn decoded(
    table: &WideTable,
    scripts: &[u8],
    (values, len): (usize, usize),
    wanted: Option<u128>,
) -> Result<Vec<Vec<u8>>> {
    let (mut codes, mut output) = (Vec::new(), vec![0; len + APPLY_SLACK]);
    let encoder = Table::Wide(table.clone()).encoder(Parse::Greedy);
    encoder.encode_rows(scripts, &[0, scripts.len()], &mut codes, &mut Vec::new())?;
    on_every_path(|isa| {
        let (block, mut memory) = (Block { codes: &codes, values, len }, Scripts::with_isa(isa));
        let bounds = match wanted {
            Some(wanted) => memory.decode_some(decoder_of(table), block, wanted, &mut output),
            None => memory
                .load(decoder_of(table), block)
                .and_then(|()| memory.decode(block, &mut output)),
        }?;
        let spans = bounds.windows(2).enumerate();
        let spans = spans.filter(|(place, _)| wanted.is_none_or(|wanted| wanted >> place & 1 == 1));
        Ok(spans.map(|(_, span)| output[span[0] as usize..span[1] as usize].to_vec()).collect())
    })
}

fn assert_round_trips(table: &WideTable, values: &[&[u8]], rng: &mut Rng) {
    let level = [Level::Default, Level::Best][rng.usize(..2)];
    let (scripts, size) = (written(values, level), (values.len(), values.concat().len()));
    assert!(
        scripts == naive::scripts(values, level)
            && scripts.len() <= max_scripts_len(size.0, size.1)
    );
    assert!(apply_edits(&scripts) == values);
    assert!(decoded(table, &scripts, size, None).unwrap() == values);
    let all = u128::MAX >> (MAX_BLOCK_VALUES - values.len());
    let one = 1 << rng.usize(..values.len());
    for wanted in [one, one | rng.u128(..) & rng.u128(..) & all, all] {
        let expected = (0..values.len()).filter(|place| wanted >> place & 1 == 1);
        let expected: Vec<_> = expected.map(|place| values[place]).collect();
        assert!(decoded(table, &scripts, size, Some(wanted)).unwrap() == expected);
    }
}

#[test]
fn the_writer_agrees_with_its_twin_and_every_reader_gives_the_values() {
    let table = table();
    for seed in 0..80 {
        let mut rng = Rng::with_seed(seed);
        let count = [1, 2, 33, MAX_BLOCK_VALUES][seed as usize % 4];
        let rows = if seed < 8 { log_lines(seed, count) } else { near_repeats(&mut rng, count) };
        let values: Vec<_> = rows.iter().flatten().map(Vec::as_slice).collect();
        assert_round_trips(&table, &values, &mut rng);
    }
    for (_, input) in hard_inputs().into_iter().filter(|(_, input)| !input.is_empty()) {
        let values: Vec<_> = input.chunks(700).take(9).chain([&[][..]]).collect();
        assert_round_trips(&table, &values, &mut Rng::with_seed(1));
    }
}

#[test]
fn each_step_is_written_as_specified() {
    let values: [&[u8]; 5] = [
        b"quay 17 is open to ships, until 6 pm",
        b"quay 28 is open to ships, until 7 pm today",
        b"\xFF",
        b"quay 117 is open to ships, until 6 pm",
        b"quay 999 is open to ships, until 6 pm",
    ];
    let scripts: [&[u8]; 5] = [
        b"\xF8quay 17 is open to ships, until 6 pm",
        b"\xF9\x0528\xFB\x197 pm today",
        b"\xF8\xFF\x07",
        b"\xFA\x03\x061\xFD\x1E",
        b"\xF9\x05999\xFE",
    ];
    assert_eq!(written(&values, Level::Default), scripts.concat());
}

#[test]
fn a_bad_script_is_named() {
    let table = table();
    let cases: [(&[u8], Corruption); 14] = [
        (b"\xF8ab\xF9\x00\xFE\xFD\x00", Corruption::Script),
        (b"\xF8ab\xF9\x00\xFD\x02\xFB\x00", Corruption::Script),
        (b"north\xF8", Corruption::Script),
        (b"\xF9\x00\xF8", Corruption::Script),
        (b"\xF8ab\xFA\x00\x01", Corruption::Script),
        (b"\xF8ab\xFA\x02\x01", Corruption::Script),
        (b"\xF8ab\xF9\x03", Corruption::Script),
        (b"\xF8ab\xF9\x01xx\xFE", Corruption::Script),
        (b"\xF8ab\xF9\x00\xFC\x02\x01", Corruption::Script),
        (b"\xF8ab\xF9\x00\xFD\x03", Corruption::Script),
        (b"\xF8ab\xF8\xFF\x08", Corruption::Script),
        (b"\xF8ab\xF9", Corruption::Script),
        (b"\xF8a\xF8b", Corruption::DecodedLength),
        (b"\xF8abcd", Corruption::DecodedLength),
    ];
    for (scripts, cause) in cases {
        let result = decoded(&table, scripts, (2, 4), None);
        assert_eq!(result, Err(Error::InvalidCodes(cause)), "{scripts:?}");
    }
}

#[test]
fn values_that_double_stop_at_the_length_of_their_block() {
    let first = [&b"\xF8"[..], &[b'a'; 200]].concat();
    let doubled = [&b"\xF9\x00"[..], &b"\xFD\xC8".repeat(100)].concat();
    let scripts = [first, doubled.repeat(127)].concat();
    for wanted in [None, Some(1 << 127)] {
        let result = decoded(&table(), &scripts, (128, 100_000), wanted);
        assert_eq!(result, Err(Error::InvalidCodes(Corruption::Script)));
    }
}

#[test]
fn damaged_scripts_are_refused_or_read_as_the_specification_says() {
    let (table, mut read) = (table(), 0);
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let rows = near_repeats(&mut rng, 12);
        let values: Vec<_> = rows.iter().flatten().map(Vec::as_slice).collect();
        let (mut scripts, size) =
            (written(&values, Level::Default), (values.len(), values.concat().len()));
        mutate(&mut rng, &mut scripts);
        let last = decoded(&table, &scripts, size, Some(1 << 11));
        if let Ok(found) = decoded(&table, &scripts, size, None) {
            assert!(found == apply_edits(&scripts) && last.unwrap() == found[11..], "seed {seed}");
            read += 1;
        }
    }
    assert!((40..360).contains(&read), "{read}");
}
