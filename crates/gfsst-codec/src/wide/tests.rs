use fastrand::Rng;

use super::book::{MAX_PAGES, WideSymbol};
use super::parse::SPAN_LEN;
use super::*;
use crate::{Corruption, Error};

/// Bytes from `0..letters` that wrap around 255, so that the extremes are among them.
fn text(rng: &mut Rng, letters: u16, len: usize) -> Vec<u8> {
    (0..len).map(|_| (rng.u16(..letters) as u8).wrapping_sub(1)).collect()
}

/// A table that no trainer would make: unsorted, with repeats and long shared prefixes.
fn random_table(rng: &mut Rng, letters: u16) -> WideTable {
    let long = *rng.choice(&[0, 1, 256, 257, 3000, 256 * (MAX_PAGES - 1)]).unwrap();
    let most_short = 256 - book::pages_for(long);
    let [short, long] = [rng.usize(..2 * most_short).min(most_short), long].map(|count| {
        let mut symbol = || {
            let len = rng.usize(1..=16);
            WideSymbol::from_bytes(&text(rng, letters, len)).unwrap()
        };
        (0..count).map(|_| symbol()).collect()
    });
    WideTable::from_book(WideBook::new(short, long).unwrap())
}

fn bounds_of(rows: &[Vec<u8>], start: usize) -> Vec<usize> {
    let ends = rows.iter().scan(start, |end, row| {
        *end += row.len();
        Some(*end)
    });
    [start].into_iter().chain(ends).collect()
}

fn decoded(decoder: &WideDecoder, rows: &[Vec<u8>]) -> crate::Result<Vec<Vec<u8>>> {
    let (mut bytes, mut ends) = (vec![7; 3], vec![3]);
    let codes = [vec![0], rows.concat(), vec![0]].concat();
    decoder.decode_rows(&codes, &bounds_of(rows, 1), &mut bytes, &mut ends)?;
    assert_eq!(ends.last(), Some(&bytes.len()));
    Ok(ends.windows(2).map(|row| bytes[row[0]..row[1]].to_vec()).collect())
}

#[test]
fn every_encoder_and_decoder_agrees_with_the_plain_one() {
    for seed in 0..24 {
        let mut rng = Rng::with_seed(seed);
        let letters = [1, 2, 5, 256][seed as usize % 4];
        let table = random_table(&mut rng, letters);
        assert_eq!(WideTable::from_bytes(&table.to_bytes()).unwrap(), table);
        let lens = [0, 0, 1, 3, 17, 40, 2047, 2048, 2049, SPAN_LEN + 5];
        let rows: Vec<_> = (0..rng.usize(..200))
            .map(|row| {
                let len = lens[rng.usize(..if row % 20 == 0 { lens.len() } else { 6 })];
                text(&mut rng, letters, len)
            })
            .collect();
        let (bytes, naive) = ([vec![9; 2], rows.concat()].concat(), NaiveWide::new(&table));
        for parse in [Parse::Greedy, Parse::Shortest] {
            let expected: Vec<_> = rows.iter().map(|row| naive.encode(row, parse)).collect();
            for isa in Isa::supported() {
                let (mut codes, mut ends) = (vec![7], vec![1]);
                let encoder = WideEncoder::new(table.book(), isa);
                encoder
                    .encode_rows(parse, &bytes, &bounds_of(&rows, 2), &mut codes, &mut ends)
                    .unwrap();
                assert!(codes[1..] == expected.concat(), "seed {seed}, {parse:?}, {isa:?}");
                assert_eq!(ends, bounds_of(&expected, 1));
                assert!(decoded(&WideDecoder::new(table.book(), isa), &expected).unwrap() == rows);
            }
        }
    }
}

#[test]
fn any_codes_decode_as_the_plain_decoder_has_it() {
    let (mut cut, mut whole) = (0, 0);
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let table = random_table(&mut rng, 256);
        let naive = NaiveWide::new(&table);
        for _ in 0..20 {
            // Few letters give long runs of bytes that could each start a long code.
            let (letters, most) = (rng.u16(2..=256), *rng.choice(&[4, 70, 970, 3000]).unwrap());
            let lens: Vec<_> = (0..rng.usize(..4)).map(|_| rng.usize(most / 2..most)).collect();
            let rows: Vec<_> = lens
                .iter()
                .map(|&len| text(&mut rng, letters.min(2 + letters % 9 * 40), len))
                .collect();
            let expected: Option<Vec<_>> = rows.iter().map(|row| naive.decode(row)).collect();
            *if expected.is_some() { &mut whole } else { &mut cut } += 1;
            let expected = expected.ok_or(Error::InvalidCodes(Corruption::DanglingEscape));
            for isa in Isa::supported() {
                assert!(decoded(&WideDecoder::new(table.book(), isa), &rows) == expected);
            }
        }
    }
    assert!(cut > 100 && whole > 100, "{cut} and {whole}");
}

#[test]
fn one_short_row_among_many_that_ends_in_a_code_is_found() {
    let mut rng = Rng::with_seed(1);
    let table = random_table(&mut rng, 5);
    let naive = NaiveWide::new(&table);
    let lens: Vec<_> =
        (0..700).map(|row| if row % 50 == 0 { 40 } else { rng.usize(..3) }).collect();
    let rows: Vec<_> = lens.into_iter().map(|len| text(&mut rng, 5, len)).collect();
    let codes: Vec<_> = rows.iter().map(|row| naive.encode(row, Parse::Greedy)).collect();
    for decoder in Isa::supported().map(|isa| WideDecoder::new(table.book(), isa)) {
        assert!(decoded(&decoder, &codes).unwrap() == rows);
        for row in 1..codes.len() {
            // Without the end of the row between them, the two bytes would be a sound code.
            let mut cut = codes.clone();
            cut[row - 1].push(0);
            cut[row].insert(0, b'x');
            assert_eq!(
                decoded(&decoder, &cut),
                Err(Error::InvalidCodes(Corruption::DanglingEscape))
            );
        }
    }
}

#[test]
fn training_finds_words_and_copes_with_anything() {
    let mut rng = Rng::with_seed(1);
    let words: Vec<_> = (0..1000).map(|_| text(&mut rng, 26, 7)).collect();
    let sentence = |rng: &mut Rng| (0..4).flat_map(|_| words[rng.usize(..1000)].clone()).collect();
    let sentences = (0..20_000).map(|_| sentence(&mut rng)).collect();
    let hex = (0..20_000).map(|_| text(&mut rng, 16, 8)).collect();
    // Each with the least ratios that the default and the best level must reach.
    let cases: [(Vec<Vec<u8>>, [f64; 2]); 6] = [
        (sentences, [2.9, 3.5]),
        (hex, [1.8, 1.8]),
        (vec![vec![0; 100_000]], [15.0, 15.0]),
        (vec![text(&mut rng, 256, 50_000)], [0.9, 0.9]),
        (vec![vec![]; 3], [0.0; 2]),
        (vec![], [0.0; 2]),
    ];
    for (rows, least_ratios) in cases {
        let levels = [(Level::Default, Parse::Greedy), (Level::Best, Parse::Shortest)];
        for ((level, parse), least) in levels.into_iter().zip(least_ratios) {
            let train = || WideTable::train_rows(rows.len(), |row| &rows[row], level);
            let (table, bytes, mut codes) = (train(), rows.concat(), Vec::new());
            assert_eq!(train(), table);
            let bounds = bounds_of(&rows, 0);
            encoder_of(&table)
                .encode_rows(parse, &bytes, &bounds, &mut codes, &mut vec![])
                .unwrap();
            let ratio = bytes.len() as f64 / codes.len().max(1) as f64;
            assert!(ratio >= least, "{ratio} at {level:?}, for {} rows", rows.len());
        }
    }
}

#[test]
fn the_trainer_makes_the_table_of_the_plain_one() {
    let mut rng = Rng::with_seed(2);
    let letters: Vec<_> = "etaoinshr0123éя語".chars().collect();
    let word = |rng: &mut Rng| -> String {
        (0..rng.usize(1..12)).map(|_| letters[rng.usize(..letters.len())]).collect()
    };
    let words: Vec<_> =
        (0..9000).map(|_| word(&mut rng) + [" ", ", ", "/"][rng.usize(..3)]).collect();
    let mut sentences = |count, most_words, known| -> Vec<Vec<u8>> {
        let sentence = |_| {
            (0..rng.usize(..most_words)).flat_map(|_| words[rng.usize(..known)].bytes()).collect()
        };
        (0..count).map(sentence).collect()
    };
    // Each with whether its table must outgrow the usual limit.
    let cases = [
        (sentences(40_000, 12, 9000), true),
        (sentences(3000, 8, 100), false),
        (sentences(20, 900, 500), false),
        (sentences(3, 3, 5), false),
        (vec![text(&mut rng, 256, 70_000), vec![b'a'; 5000], vec![1]], false),
        (vec![vec![]], false),
    ];
    for (rows, grows) in cases {
        let offsets: Vec<_> = bounds_of(&rows, 0).into_iter().map(|end| end as u32).collect();
        let bytes = rows.concat();
        let table = train_wide(&mut Sampler::new(&bytes, &offsets), Level::Default);
        assert!(*table.book() == train::naive::train(&mut Sampler::new(&bytes, &offsets)));
        assert_eq!(table.len() > Effort::of(Level::Default).symbol_limits[0], grows);
    }
}

#[test]
fn a_damaged_or_forged_table_is_refused() {
    let symbols = |list: &[&[u8]]| list.iter().flat_map(|s| WideSymbol::from_bytes(s)).collect();
    let book = WideBook::new(symbols(&[b"ab", b"abc"]), symbols(&[b"abd"])).unwrap();
    let saved = WideTable::from_book(book).to_bytes();
    assert_eq!(saved[32..], *b"\x02\0\x01\0\x01ab\x20c\x20d\0\0\0\0\0");
    for bit in 0..8 * saved.len() {
        let mut damaged = saved.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(WideTable::from_bytes(&damaged).is_err());
        assert!(WideTable::from_bytes(&saved[..bit / 8]).is_err());
    }
    let forged = |at: usize, byte: u8| {
        let mut body = saved[32..].to_vec();
        body[at] = byte;
        let header = crate::frame::Header::of_body(crate::frame::Kind::WIDE_TABLE, &body);
        WideTable::from_bytes(&[&header.to_bytes()[..], &body].concat()).unwrap_err()
    };
    // More symbols than bytes, more shared bytes than there were, and a symbol of 18 bytes.
    for (at, byte) in [(2, 9), (7, 0x30), (7, 0x2F)] {
        assert_eq!(forged(at, byte), Corruption::Table.at(0));
    }
    assert_eq!(forged(15, 1), Corruption::Padding.at(0));
}
