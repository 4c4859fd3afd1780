//! Rows, tables and plain twins that the table and column tests share.

use fastrand::Rng;
use gfsst_core::{Bitmap, Column, Level, SymbolTable};

/// A column as plain data, with `None` for null.
pub type Rows = Vec<Option<Vec<u8>>>;

/// Rows with libfsst's table and codes for them.
#[derive(Clone, Copy)]
pub struct Fixture {
    pub text: &'static [u8],
    pub table: &'static [u8],
    hex: &'static str,
}

macro_rules! fixture {
    ($name:literal) => {
        Fixture {
            text: include_bytes!(concat!("../fixtures/libfsst/", $name, ".txt")),
            table: include_bytes!(concat!("../fixtures/libfsst/", $name, ".table")),
            hex: include_str!(concat!("../fixtures/libfsst/", $name, ".codes")),
        }
    };
}

pub const LIBFSST_FIXTURES: [Fixture; 2] = [fixture!("comments"), fixture!("mixed")];

impl Fixture {
    pub fn rows(&self) -> Vec<&'static [u8]> {
        self.text[..self.text.len() - 1].split(|&byte| byte == b'\n').collect()
    }

    pub fn codes(&self) -> Vec<Vec<u8>> {
        let byte = |line: &str, at: usize| u8::from_str_radix(&line[at..at + 2], 16).unwrap();
        self.hex
            .lines()
            .map(|line| (0..line.len() / 2).map(|n| byte(line, 2 * n)).collect())
            .collect()
    }
}

pub fn random_bytes(rng: &mut Rng, alphabet: &[u8], len: usize) -> Vec<u8> {
    (0..len).map(|_| alphabet[rng.usize(..alphabet.len())]).collect()
}

/// A table in no order, with repeats and hash collisions, that may miss letters of `alphabet`.
pub fn random_table(rng: &mut Rng, alphabet: &[u8]) -> SymbolTable {
    let count = [0, 3, 40, 255][rng.usize(..4)];
    let symbols = (0..count).map(|_| {
        let len = rng.usize(1..=8).min(rng.usize(1..=8));
        random_bytes(rng, alphabet, len)
    });
    SymbolTable::from_symbols(symbols).unwrap()
}

/// Up to `most` rows, mostly short, some longer than one byte can count; in half the cases with nulls.
pub fn random_rows(rng: &mut Rng, alphabet: &[u8], most: usize) -> Rows {
    let has_nulls = rng.bool();
    let rows = (0..rng.usize(..=most)).map(|_| {
        let len = if rng.u8(..) == 0 { rng.usize(..5000) } else { rng.usize(..12) };
        (!has_nulls || rng.u8(..5) > 0).then(|| random_bytes(rng, alphabet, len))
    });
    rows.collect()
}

/// The bytes, offsets and validity of `rows`, with `null_bytes` lying under each null.
pub fn flatten(rows: &Rows, null_bytes: &[u8]) -> (Vec<u8>, Vec<i32>, Option<Bitmap>) {
    let (mut bytes, mut offsets) = (Vec::new(), vec![0]);
    for row in rows {
        bytes.extend(row.as_deref().unwrap_or(null_bytes));
        offsets.push(bytes.len() as i32);
    }
    let validity = rows.contains(&None).then(|| rows.iter().map(Option::is_some).collect());
    (bytes, offsets, validity)
}

pub fn encode(table: &SymbolTable, rows: &Rows) -> Column {
    let (bytes, offsets, validity) = flatten(rows, b"");
    Column::encode(table, &bytes, &offsets, validity).unwrap()
}

pub fn train(rows: &Rows) -> SymbolTable {
    SymbolTable::train_rows(rows.len(), |row| rows[row].as_deref().unwrap_or(&[]), Level::Default)
}

/// The column of `rows` under a random parse, as another library might make it.
pub fn parse_at_random(rng: &mut Rng, table: &SymbolTable, rows: &Rows) -> Column {
    let mut parse = |mut row: &[u8]| {
        let mut codes = Vec::new();
        while let Some(&first) = row.first() {
            let mut fits = table.symbols().zip(0..).skip(rng.usize(..=table.len()) / 2);
            match fits.find(|(symbol, _)| row.starts_with(symbol)).filter(|_| rng.u8(..8) > 0) {
                Some((symbol, code)) => {
                    codes.push(code as u8);
                    row = &row[symbol.len()..];
                }
                None => {
                    codes.extend([255, first]);
                    row = &row[1..];
                }
            }
        }
        codes
    };
    let parsed = rows.iter().map(|row| row.as_deref().map(&mut parse)).collect();
    let (codes, offsets, validity) = flatten(&parsed, b"\xFF");
    Column::from_codes(table, &codes, &offsets, validity).unwrap()
}

/// Checks that every way of reading all of `column` gives `rows`.
#[track_caller]
pub fn assert_holds(column: &Column, rows: &Rows) {
    let (bytes, offsets, validity) = flatten(rows, b"");
    assert_eq!((column.len(), column.decoded_len()), (rows.len(), bytes.len() as u64));
    assert_eq!(column.validity(), validity.as_ref());
    assert!(column.decode().unwrap() == (bytes, offsets), "decode");
    assert!((0..rows.len()).all(|row| column.get(row).unwrap() == rows[row]), "get");
    assert_eq!(column.compressed_len(), column.to_bytes().unwrap().len());
}

/// Recomputes the checksums of the record that starts `bytes`, as far as its length allows.
pub fn reseal(bytes: &mut [u8]) {
    let body_len = u32::from_le_bytes(*bytes[8..].first_chunk().unwrap()) as usize;
    let body = crc32c::crc32c(&bytes[32..bytes.len().min(32 + body_len)]);
    bytes[24..28].copy_from_slice(&body.to_le_bytes());
    let header = crc32c::crc32c(&bytes[..28]);
    bytes[28..32].copy_from_slice(&header.to_le_bytes());
}
