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

/// Whether `work` returned. If it did not, one of Rust's checks on indices must have stopped it.
fn returns_or_is_stopped(work: impl FnOnce() -> crate::Result<()>) -> bool {
    let panic = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => return result.map(|()| true).unwrap(),
        Err(panic) => panic,
    };
    let message = panic.downcast_ref::<String>().map(String::as_str);
    let message = message.or(panic.downcast_ref().copied()).unwrap();
    let checks = ["out of range", "out of bounds", "slice index starts at", "with overflow"];
    assert!(checks.iter().any(|check| message.contains(check)), "{message}");
    false
}

/// Containers check bounds before they come here, so bad ones are a bug and may panic. They may
/// also give any rows made of the input. They may never give bytes from outside it.
#[test]
fn bad_bounds_panic_or_stay_within_the_input() {
    const LEN: usize = 5000;
    let mut rng = Rng::with_seed(1);
    let mut paths = Paths::new(&book_of(&[b"a", b"aa", b"aaaaaaaa", b"!"]));
    let surrounded = |inner: u8, outer: u8| [[outer; LEN], [inner; LEN], [outer; LEN]].concat();
    let (text, codes) = (surrounded(b'a', b'!'), surrounded(2, 3));
    let (text, codes) = (&text[LEN..2 * LEN], &codes[LEN..2 * LEN]);
    let mut stopped = 0;
    for round in 0..60 {
        let mut bounds: Vec<_> = (0..rng.usize(..40)).map(|_| rng.usize(..LEN + 200)).collect();
        if round % 2 == 0 {
            bounds.sort();
        }
        let is_sound = bounds.is_sorted() && bounds.last().is_none_or(|&end| end <= LEN);
        for (isa, encoder, decoder) in &paths.paths {
            let [mut encoded, mut decoded] = [Vec::new(), Vec::new()];
            let [mut code_ends, mut ends] = [Vec::new(), Vec::new()];
            let outcomes = [
                returns_or_is_stopped(|| {
                    encoder.encode_rows(
                        &mut paths.scratch,
                        text,
                        &bounds,
                        &mut encoded,
                        &mut code_ends,
                    )
                }),
                returns_or_is_stopped(|| {
                    decoder.decode_rows(codes, &bounds, &mut decoded, &mut ends)
                }),
            ];
            assert!(encoded.iter().all(|&code| code < 3), "{isa:?} on {bounds:?}");
            assert!(decoded.iter().all(|&byte| byte == b'a'), "{isa:?} on {bounds:?}");
            for (has_returned, ends) in outcomes.into_iter().zip([code_ends, ends]) {
                assert!(has_returned || !is_sound, "{isa:?} on {bounds:?}");
                assert!(!has_returned || ends.len() == bounds.len().saturating_sub(1), "{isa:?}");
                stopped += usize::from(!has_returned);
            }
        }
        // A panic leaves nothing in the scratch that spoils the next call.
        paths.round_trip_rows(&[text[..100].to_vec()]);
    }
    assert!(stopped > 0, "no bounds were bad");
}
