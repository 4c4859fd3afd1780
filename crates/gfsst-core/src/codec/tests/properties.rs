//! Seeded tables and inputs of every kind.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

use super::*;
use crate::Level;
use crate::codebook::{ESCAPE, MAX_SYMBOLS, hash_slot};
use crate::train::HostPlanner;

const SEEDS: u64 = 120;

/// A table in any order, over few bytes or all, with or without repeats and shared slots.
fn random_book(rng: &mut Rng) -> Codebook {
    let mut alphabet: Vec<u8> = (0..=u8::MAX).collect();
    rng.shuffle(&mut alphabet);
    alphabet.truncate(rng.choice([2, 5, 16, 40, 200, 256]).unwrap());
    if rng.bool() {
        alphabet[..2].copy_from_slice(&[0, ESCAPE]);
    }
    let count = rng.choice([0, 1, 7, 100, 129, 254, 255, 255, 255]).unwrap();
    let lens = rng.choice([1..=8, 1..=8, 1..=4, 1..=2, 2..=2, 3..=8]).unwrap();
    let is_like_trained = rng.u8(..4) > 0;
    let mut symbols: Vec<Symbol> = Vec::new();
    for _ in 0..4 * MAX_SYMBOLS {
        let len = rng.usize(lens.clone());
        let bytes: Vec<u8> = (0..len).map(|_| *rng.choice(&alphabet).unwrap()).collect();
        let symbol = Symbol::from_bytes(&bytes).unwrap();
        let clashes = |other: &Symbol| {
            let both_long = len.min(other.len()) > 2;
            *other == symbol || both_long && hash_slot(other.word()) == hash_slot(symbol.word())
        };
        if symbols.len() < count && !(is_like_trained && symbols.iter().any(clashes)) {
            symbols.push(symbol);
        }
    }
    match rng.u8(..3) {
        0 => symbols.sort_by_key(|symbol| symbol.len()),
        1 => symbols.sort_by_key(|symbol| (symbol.len() == 1, symbol.len())),
        _ => {}
    }
    Codebook::from_symbols(symbols).unwrap()
}

/// Symbols, some cut short, among a seeded share of other bytes.
fn random_text(rng: &mut Rng, book: &Codebook, len: usize) -> Vec<u8> {
    let noise = rng.choice([0, 0, 1, 10, 100]).unwrap();
    let mut text = Vec::new();
    while text.len() < len {
        match rng.choice(book.symbols()).filter(|_| rng.u8(..100) >= noise) {
            Some(symbol) if rng.u8(..100) < noise => {
                text.extend(symbol.bytes().take(rng.usize(..8)))
            }
            Some(symbol) => text.extend(symbol.bytes()),
            None if rng.bool() => text.push(rng.u8(..)),
            None => text.push(rng.choice([0, 0xFE, 0xFF]).unwrap()),
        }
    }
    text.truncate(len);
    text
}

fn random_rows(rng: &mut Rng, book: &Codebook) -> Vec<Vec<u8>> {
    let longest = rng.choice([0, 1, 4, 20, 70, 300, 5000]).unwrap();
    let text = random_text(rng, book, 20_000);
    let (mut rest, mut rows) = (&text[..rng.usize(..text.len())], Vec::new());
    while !rest.is_empty() && rows.len() < 9000 {
        let len = match rng.u16(..1000) {
            0 => ROW_PIECE_LEN * rng.usize(1..3) + rng.usize(..3) - 1,
            _ => rng.usize(..=longest),
        };
        rows.push(rest.split_off(..len.min(rest.len())).unwrap().to_vec());
    }
    rows
}

/// Changes a few codes, favouring those that make faults.
fn damage(rng: &mut Rng, book: &Codebook, strings: &mut [Vec<u8>]) {
    for _ in 0..rng.usize(1..4) {
        let Some(codes) = rng.choice(&mut *strings).filter(|codes| !codes.is_empty()) else {
            continue;
        };
        let at = if rng.bool() { codes.len() - 1 } else { rng.usize(..codes.len()) };
        let any = rng.u8(..);
        codes[at] = rng.choice([ESCAPE, book.len() as u8, any]).unwrap();
    }
}

/// Runs `check` under many tables, on encoders that have held all the earlier ones.
fn for_each_book(mut check: impl FnMut(&mut Rng, &mut Paths)) {
    let mut paths = Paths::new(&Codebook::EMPTY);
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        paths.load(&random_book(rng));
        check(rng, &mut paths);
    }
}

#[test]
fn tiles_get_the_naive_parse() {
    for_each_book(|rng, paths| {
        let len = match rng.u8(..20) {
            0 => BLOCK_LEN,
            1..8 => rng.usize(..200),
            8..12 => TILE_LEN * rng.usize(1..10) + rng.usize(..3) - 1,
            _ => rng.usize(..20_000),
        };
        paths.round_trip_tiles(&random_text(rng, &paths.book, len));
    });
}

#[test]
fn rows_get_the_naive_parse() {
    for_each_book(|rng, paths| paths.round_trip_rows(&random_rows(rng, &paths.book)));
}

#[test]
fn tiles_of_any_size_decode_or_fail_as_the_naive_decoder_says() {
    for_each_book(|rng, paths| {
        let (tile_len, len) = (1 << rng.u8(8..=15), rng.usize(1..40_000));
        let text = random_text(rng, &paths.book, len.min(BLOCK_TILES * tile_len));
        let mut tiles = stored_tiles(&paths.book, &text, tile_len);
        assert_eq!(paths.decode_tiles(&tiles, tile_len, text.len()).as_ref(), Ok(&text));
        for _ in 0..3 {
            let mut damaged = tiles.clone();
            damage(rng, &paths.book, &mut damaged);
            let _ = paths.decode_tiles(&damaged, tile_len, text.len());
        }
        tiles.iter_mut().for_each(|codes| rng.fill(codes));
        let _ = paths.decode_tiles(&tiles, tile_len, text.len());
    });
}

#[test]
fn any_codes_decode_or_fail_as_the_naive_decoder_says() {
    for_each_book(|rng, paths| {
        let (longest, escapes) = (1 << rng.u8(..13), rng.choice([0, 2, 50, 100]).unwrap());
        let row = |rng: &mut Rng| {
            let mut codes = Vec::new();
            for _ in 0..rng.usize(..=longest) {
                match rng.choice(0..paths.book.len()).filter(|_| rng.u8(..100) >= escapes) {
                    Some(code) => codes.push(code as u8),
                    None => codes.extend([ESCAPE, if rng.bool() { ESCAPE } else { rng.u8(..) }]),
                }
            }
            codes
        };
        let mut rows: Vec<_> = (0..8192 / longest).map(|_| row(rng)).collect();
        assert!(paths.decode_rows(&rows).is_ok());
        damage(rng, &paths.book, &mut rows);
        let _ = paths.decode_rows(&rows);
    });
}

#[test]
fn trained_tables_take_the_fastest_way() {
    let mut planner = HostPlanner::default();
    for_each_book(|rng, paths| {
        let text = random_text(rng, &paths.book, 20_000);
        paths.load(&planner.train(&text, Level::Fast));
        for (isa, encoder, _) in &paths.paths {
            assert!(encoder.is_at_full_speed(), "{isa:?} under {:?}", paths.book);
        }
        paths.round_trip_tiles(&text[..3000]);
    });
}

#[test]
fn bounds_out_of_order_never_reach_outside_the_buffers() {
    let mut rng = Rng::with_seed(1);
    let mut paths = Paths::new(&book_of(&[b"a", b"aa", b"aaaaaaaa"]));
    let (text, codes) = (vec![b'a'; 5000], vec![2; 5000]);
    for _ in 0..20 {
        let bounds: Vec<_> = (0..rng.usize(..40)).map(|_| rng.usize(..5010)).collect();
        for (_, encoder, decoder) in &paths.paths {
            let (mut encoded, mut decoded, mut ends) = (Vec::new(), Vec::new(), Vec::new());
            let _ = catch_unwind(AssertUnwindSafe(|| {
                encoder.encode_rows(&mut paths.scratch, &text, &bounds, &mut encoded, &mut ends);
            }));
            let _ = catch_unwind(AssertUnwindSafe(|| {
                decoder.decode_rows(&codes, &bounds, &mut decoded, &mut ends)
            }));
            assert!(encoded.iter().all(|&code| code < 3));
            assert!(decoded.iter().all(|&byte| byte == b'a'));
        }
        paths.round_trip_rows(&[text[..100].to_vec()]);
    }
}
