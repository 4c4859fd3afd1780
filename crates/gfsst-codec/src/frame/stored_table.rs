//! A segment's symbol table as it is stored: counts by length, then the symbols, shortest first.

use crate::codebook::{Codebook, MAX_SYMBOL_LEN, MAX_SYMBOLS, Symbol};
use crate::geometry::padded;

/// The stored size of a table with no symbols.
pub const EMPTY_TABLE_LEN: usize = padded(MAX_SYMBOL_LEN);
/// The stored size of the largest table.
pub const MAX_TABLE_LEN: usize = padded(MAX_SYMBOL_LEN * (1 + MAX_SYMBOLS));

/// The stored size of `book`, with padding.
pub fn table_len(book: &Codebook) -> usize {
    padded(MAX_SYMBOL_LEN + book.lens().iter().map(|&len| usize::from(len)).sum::<usize>())
}

/// Appends `book`, which is sorted by length, with padding.
pub fn write_table(book: &Codebook, bytes: &mut Vec<u8>) {
    let start = bytes.len();
    let mut stored = [0; MAX_TABLE_LEN + MAX_SYMBOL_LEN];
    let mut end = MAX_SYMBOL_LEN;
    for symbol in book.symbols() {
        stored[end..][..MAX_SYMBOL_LEN].copy_from_slice(&symbol.word().to_le_bytes());
        end += symbol.len();
    }
    bytes.extend(&stored[..padded(end)]);
    let lens = &book.lens()[..book.len()];
    for len in 1..=MAX_SYMBOL_LEN as u8 {
        let count = lens.partition_point(|&l| l <= len) - lens.partition_point(|&l| l < len);
        bytes[start + usize::from(len) - 1] = count as u8;
    }
}

/// The size without padding of the table that starts `bytes`, unless its counts are impossible.
pub(super) fn unpadded_len(bytes: &[u8]) -> Option<usize> {
    let counts = bytes.first_chunk::<MAX_SYMBOL_LEN>()?.map(usize::from);
    let symbol_bytes: usize = counts.iter().zip(1..).map(|(count, len)| count * len).sum();
    (counts.iter().sum::<usize>() <= MAX_SYMBOLS).then_some(MAX_SYMBOL_LEN + symbol_bytes)
}

/// Reads a table whose counts are possible, from at most [`MAX_TABLE_LEN`] `bytes` that start with it.
pub fn read_table(bytes: &[u8]) -> Codebook {
    // Room after the last symbol lets every one load as a whole word.
    let mut stored = [0; MAX_TABLE_LEN + MAX_SYMBOL_LEN];
    stored[..bytes.len()].copy_from_slice(bytes);
    let mut book = Codebook::EMPTY;
    let mut at = MAX_SYMBOL_LEN;
    for len in 1..=MAX_SYMBOL_LEN {
        for _ in 0..stored[len - 1] {
            let word = stored[at..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
            if let Some(symbol) = Symbol::new(word, len) {
                book.push(symbol);
            }
            at += len;
        }
    }
    book
}
