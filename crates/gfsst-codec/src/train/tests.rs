use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;
use crate::fsst::naive;
use crate::geometry::{BLOCK_LEN, MIN_CUT_LEN};

const LEVELS: [Level; 3] = [Level::Fast, Level::Default, Level::Best];

/// Words over `alphabet`, some much commoner than others.
fn prose(seed: u64, alphabet: &[u8], len: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed);
    let words: Vec<Vec<u8>> = (0..300)
        .map(|_| (0..rng.usize(2..10)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect())
        .collect();
    let mut text = Vec::new();
    while text.len() < len {
        let rank = rng.usize(..words.len());
        text.extend(&words[rng.usize(..=rank)]);
        text.push(b' ');
    }
    text.truncate(len);
    text
}

fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Checks all that the encoders and the frame writer rely on.
fn checked(book: Codebook) -> Codebook {
    let symbols: Vec<_> = book.symbols().collect();
    assert!(symbols.is_sorted_by_key(|symbol| symbol.len()), "symbols are shortest first");
    let mut slots = BTreeSet::new();
    assert!(symbols.iter().all(|symbol| slots.insert(match symbol.len() {
        1 => symbol.word() as usize,
        2 => slot::pair_slot(symbol.word()),
        _ => slot::long_slot(symbol.word()),
    })));
    let bytes: BTreeSet<u8> = symbols.iter().flat_map(|symbol| symbol.bytes()).collect();
    assert!(bytes.len() < 256, "a byte value is left for the encoder's separator");
    book
}

fn train(input: &[u8], level: Level) -> Codebook {
    checked(HostPlanner::default().train(input, level))
}

fn train_rows(rows: &[&[u8]], level: Level) -> Codebook {
    checked(Trainer::default().train_rows(rows.len(), |row| rows[row], level))
}

fn encoded_len(book: &Codebook, input: &[u8]) -> usize {
    let mut codes = Vec::new();
    naive::encode(book, input, &mut codes);
    codes.len()
}

fn cut(window: &[u8], level: Level) -> Vec<usize> {
    let mut ends = Vec::new();
    HostPlanner::default().cut(window, level, &mut ends);
    ends
}

#[test]
fn ranges_are_short_disjoint_and_within_the_input() {
    let near = |len: usize| [len - 1, len, len + 1];
    let edges = [128, 16 << 10, 32 << 10, 64 << 10, 1 << 18, 1 << 20, 32 << 20, 256 << 20];
    for len in edges.into_iter().flat_map(near).chain([0, 1, 40_000, usize::MAX]) {
        for level in LEVELS {
            let sample: Vec<_> = sample_ranges(len, level).collect();
            let probes: Vec<_> = probe_ranges(len, level).collect();
            let total = |ranges: &[std::ops::Range<usize>]| ranges.iter().map(|r| r.len()).sum();
            assert_eq!(len.min(Effort::of(level).sample_len), total(&sample));
            assert!(total(&probes) <= if level == Level::Fast { 0 } else { len / 100 });
            for mut ranges in [sample, probes] {
                ranges.sort_by_key(|range| range.start);
                assert!(ranges.iter().all(|r| (1..=CHUNK_LEN).contains(&r.len()) && r.end <= len));
                assert!(ranges.windows(2).all(|pair| pair[0].end <= pair[1].start));
            }
        }
    }
}

#[test]
fn any_input_gives_a_well_formed_table() {
    let mut rng = Rng::with_seed(1);
    for case in 0..200 {
        let alphabet = noise(case, 1 << rng.u32(..12));
        let len = if case < 40 { case as usize } else { rng.usize(..6000) };
        let input = prose(case, &alphabet, len);
        let level = LEVELS[rng.usize(..if case % 8 == 0 { 3 } else { 2 })];
        train(&input, level);
        train_rows(&input.chunks(rng.usize(1..300)).collect::<Vec<_>>(), level);
    }
}

#[test]
fn a_byte_value_stays_free_when_all_occur() {
    let cycle: Vec<u8> = (0..=255).cycle().take(100_000).collect();
    for level in LEVELS {
        assert!(!train(&cycle, level).is_empty());
    }
    assert!(encoded_len(&train(&cycle, Level::Default), &cycle[..2560]) < 2560 / 2);
}

#[test]
fn higher_levels_compress_better() {
    let text = prose(2, b"etaoinshrdlu", 200_000);
    let [fast, default, best] =
        LEVELS.map(|level| encoded_len(&train(&text, level), &text[..30_000]));
    assert!(fast < 30_000 / 2 && default < fast && best < default, "{fast} {default} {best}");
}

#[test]
fn ties_give_one_table_whatever_was_trained_before() {
    let letters = || b'A'..=b'Z';
    let ties: Vec<u8> =
        letters().flat_map(|a| letters().flat_map(move |b| [a, b].repeat(10))).collect();
    let mut used = HostPlanner::default();
    let checksums = LEVELS.map(|level| {
        used.train(&prose(3, b"ABCxyz\xFF", 70_000), Level::Default);
        used.train(&noise(4, 9000), level);
        let book = train(&ties, level);
        assert_eq!(used.train(&ties, level), book);
        crc32c::crc32c(&book.symbols().flat_map(|symbol| symbol.bytes()).collect::<Vec<_>>())
    });
    // These pin the tables across processes and platforms. They change with the method.
    assert_eq!(checksums, [3_861_421_082, 2_859_291_932, 1_221_319_689]);
}

#[test]
fn repeats_shrink_eight_times() {
    for (unit, len) in
        [(&b"\0"[..], 3000), (b"\xFF", 300_000), (b"01234567", 100_000), (b"ab\0\0\0\0\0\0", 8000)]
    {
        let input: Vec<u8> = unit.iter().copied().cycle().take(len).collect();
        for level in LEVELS {
            let len = encoded_len(&train(&input, level), &input[..2048]);
            assert!(len <= 2048 / 8 + 14, "{unit:?} at {level:?} took {len}");
        }
    }
}

#[test]
fn symbols_that_stand_in_for_each_other_do_not_all_go() {
    let mut rng = Rng::with_seed(17);
    for rows in [100, 300, 860] {
        let text: String =
            (0..rows).map(|_| format!("Supplier#{:09}\n", rng.u32(..150_000))).collect();
        let [fast, default, best] = LEVELS.map(|level| {
            let book = train(text.as_bytes(), level);
            crate::frame::table_len(&book) + encoded_len(&book, text.as_bytes())
        });
        assert!(default <= fast + fast / 10 && best <= fast + fast / 10, "{fast} {default} {best}");
    }
}

#[test]
fn random_bytes_get_no_table_unless_they_are_rows() {
    let input = noise(5, 100_000);
    for level in LEVELS {
        assert!(train(&input, level).is_empty());
    }
    let book = train_rows(&input.chunks(500).collect::<Vec<_>>(), Level::Default);
    assert!(encoded_len(&book, &input[..10_000]) < 10_200);
}

#[test]
fn a_small_input_gains_more_than_its_table_takes() {
    let text = prose(6, b"etaoinshrdlu", 1024);
    for level in LEVELS {
        let book = train(&text, level);
        assert!(crate::frame::table_len(&book) + encoded_len(&book, &text) < 950, "{level:?}");
    }
}

/// Lines whose words change every few kilobytes, as those of real columns do.
fn drifting(seed: u64, len: usize) -> Vec<u8> {
    let part = |number: u64| {
        let words = prose(seed + number, &noise(seed + number, 30), 150);
        let mut rng = Rng::with_seed(number);
        (0..100).flat_map(move |_| words[rng.usize(..100)..][..40].to_vec())
    };
    // If all inputs changed at the same places, a sample would have the same luck with each.
    (0..).flat_map(part).skip(Rng::with_seed(seed).usize(..4000)).take(len).collect()
}

#[test]
fn one_more_byte_never_makes_a_step_in_size() {
    // The edges of the rounds and of the samples. Several inputs even out the luck of each table.
    for edge in [8 << 10, 16 << 10, 24 << 10, 64 << 10] {
        for level in [Level::Fast, Level::Default] {
            let [before, after] = [edge, edge + 1].map(|len| {
                let size = |seed: u64| {
                    let text = drifting(100 * seed, len);
                    let book = train(&text, level);
                    let mut codes = Vec::new();
                    crate::table::table_of(book.clone()).encode(&text, &mut codes);
                    crate::frame::table_len(&book) + codes.len()
                };
                (0..32).map(size).sum::<usize>()
            });
            assert!(before.abs_diff(after) < after / 50, "{before}, {after} at {edge}, {level:?}");
        }
    }
}

#[test]
fn rows_take_no_more_codes_than_bytes_under_their_own_table() {
    let check = |rows: &[&[u8]], level| {
        let book = train_rows(rows, level);
        let codes: usize = rows.iter().map(|row| encoded_len(&book, row)).sum();
        assert!(codes <= rows.concat().len(), "{codes} codes for {rows:?} at {level:?}");
    };
    LEVELS.into_iter().for_each(|level| check(&[b"quay", b"jetty", b"wharf"], level));
    let mut rng = Rng::with_seed(18);
    for case in 0..400 {
        let (values, len) = (rng.u8(1..=255), rng.usize(..2 << (case % 12)));
        let bytes: Vec<u8> = (0..len).map(|_| rng.u8(..values)).collect();
        let level = LEVELS[rng.usize(..if case % 7 == 0 { 3 } else { 2 })];
        check(&bytes.chunks(rng.usize(1..100)).collect::<Vec<_>>(), level);
    }
}

#[test]
fn no_symbol_spans_rows() {
    let mut rng = Rng::with_seed(7);
    let words: [&[u8]; 5] = [b"ab", b"cde", b"\0\0\0", b"\xFFg", b"hijkl"];
    let rows: Vec<_> = (0..30_000).map(|_| words[rng.usize(..words.len())]).collect();
    for level in LEVELS {
        let book = train_rows(&rows, level);
        for symbol in book.symbols().map(|symbol| symbol.bytes().collect::<Vec<_>>()) {
            assert!(words.iter().any(|word| word.windows(symbol.len()).any(|part| part == symbol)));
        }
        assert!(words.iter().all(|word| encoded_len(&book, word) == 1));
    }
}

#[test]
fn short_random_rows_give_distinct_symbols() {
    let mut rng = Rng::with_seed(8);
    let rows: Vec<Vec<u8>> = (0..5000)
        .map(|_| (0..rng.usize(..12)).map(|_| b"ab c"[rng.usize(..4)]).collect())
        .collect();
    for level in LEVELS {
        assert!(train_rows(&rows.iter().map(Vec::as_slice).collect::<Vec<_>>(), level).len() > 20);
    }
}

#[test]
fn one_long_row_among_tiny_ones_is_learned() {
    let long = prose(9, b"etaoinshrdlu", 20_000);
    for (tiny, count) in [(&b"x"[..], 1500), (b"", 100_000)] {
        for place in [0, count / 3, count] {
            let mut rows = vec![tiny; count];
            rows.insert(place, &long);
            let book = train_rows(&rows, Level::Default);
            assert!(encoded_len(&book, &long[..4000]) < 2000);
            assert_eq!(encoded_len(&book, tiny), tiny.len());
        }
    }
}

#[test]
fn empty_input_gives_an_empty_table() {
    for level in LEVELS {
        assert!(train(&[], level).is_empty());
        assert!(train_rows(&[], level).is_empty());
        assert!(train_rows(&[&[][..]; 100], level).is_empty());
    }
}

#[test]
fn uniform_data_is_not_cut() {
    let len = 3 << 20;
    for window in [prose(10, b"etaoinshrdlu", len), noise(11, len), vec![0; len]] {
        for level in LEVELS {
            assert_eq!(cut(&window, level), [len]);
        }
    }
}

#[test]
fn cuts_fall_where_the_data_changes() {
    let parts = [
        prose(12, b"etaoinshrdlu", 5 * BLOCK_LEN),
        prose(13, b"0123456789", 3 * BLOCK_LEN),
        noise(14, 4 * BLOCK_LEN),
        prose(15, b"ETAOINSHRDLU", 3 * BLOCK_LEN + 77),
    ];
    let window = parts.concat();
    let ends = [5 * BLOCK_LEN, 8 * BLOCK_LEN, 12 * BLOCK_LEN, window.len()];
    assert_eq!(cut(&window, Level::Fast), [window.len()]);
    assert_eq!(cut(&window, Level::Default), ends);
    assert_eq!(cut(&window, Level::Best), ends);
}

#[test]
fn cuts_keep_their_distance_however_often_the_data_changes() {
    let (mut rng, mut trainer) = (Rng::with_seed(16), Trainer::default());
    for _ in 0..60 {
        let (most, level) = (1 << rng.u32(17..=28), LEVELS[rng.usize(1..3)]);
        let (len, mut first) = (rng.usize(1..=most), 0);
        let mut probes = Vec::new();
        for range in probe_ranges(len, level) {
            first = if rng.u8(..6) == 0 { rng.u8(..250) } else { first };
            probes.extend(range.map(|_| first + rng.u8(..4)));
        }
        let mut ends = vec![0];
        trainer.cut(&probes, len, level, &mut ends);
        assert_eq!(ends.last(), Some(&len));
        assert!(ends[..ends.len() - 1].iter().all(|end| end % BLOCK_LEN == 0));
        assert!(ends.len() == 2 || ends.windows(2).all(|pair| pair[0] + MIN_CUT_LEN <= pair[1]));
    }
}
