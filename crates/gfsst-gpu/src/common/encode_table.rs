//! Builds the 8 KiB table in which kernels find the longest match. It loses no symbol.
//!
//! A *token* is a code, with its symbol's length in bits in the byte above.
//!
//! - `symbols[code]` is the symbol, shifted to the top of the word.
//! - `slots[hash]` is the token of the one long symbol with that hash.
//! - `first[byte]` is the byte's own token, and in its high half where its row starts in `pairs`.
//! - `pairs[row + second byte]` is a two-byte symbol's code, under its second byte. Rows overlap,
//!   but no two start together, so that byte shows whose entry it is.
//!
//! If long symbols collide, or the rows do not pack, the table is *chained*: the high half of
//! `first` is then the token of the longest symbol with that byte, and `pairs[code]` the next.

use std::cmp::Reverse;

use gfsst_codec::codebook::{Codebook, ESCAPE, Symbol, hash_slot};

use crate::common::layout::{EncodeTable, PAIR_SLOTS};

/// An escape covers one byte. In `slots` it matches nothing, as its symbol has a low bit set.
const ESCAPE_TOKEN: u16 = 8 << 8 | ESCAPE as u16;
/// Never below the escape, whichever byte is taken off it.
const NO_PAIR: u16 = ESCAPE as u16;

fn token(code: usize, symbol: Symbol) -> u16 {
    (8 * symbol.len() as u16) << 8 | code as u16
}

fn first_byte(symbol: Symbol) -> usize {
    symbol.word() as usize & 0xff
}

impl EncodeTable {
    pub fn fill(&mut self, book: &Codebook) {
        self.symbols.fill(1);
        self.first.fill(ESCAPE_TOKEN.into());
        // Backwards, so that of equal symbols the lowest code stays.
        for (code, symbol) in book.symbols().enumerate().rev() {
            self.symbols[code] = symbol.word() << (64 - 8 * symbol.len());
            if symbol.len() == 1 {
                self.first[first_byte(symbol)] = token(code, symbol).into();
            }
        }
        let is_chained = !(self.fill_slots(book) && self.pack_pairs(book));
        if is_chained {
            self.chain(book);
        }
        self.is_chained = is_chained.into();
    }

    fn fill_slots(&mut self, book: &Codebook) -> bool {
        self.slots.fill(ESCAPE_TOKEN);
        book.symbols().enumerate().filter(|(_, symbol)| symbol.len() > 2).all(|(code, symbol)| {
            let slot = &mut self.slots[hash_slot(symbol.word())];
            std::mem::replace(slot, token(code, symbol)) == ESCAPE_TOKEN
        })
    }

    /// Places rows by first fit, longest first. Bytes with no row keep zero, where none starts.
    fn pack_pairs(&mut self, book: &Codebook) -> bool {
        let (mut entries, mut count, mut row_lens) = ([(0, 0); 256], 0, [0u8; 256]);
        for (code, symbol) in book.symbols().enumerate().filter(|(_, symbol)| symbol.len() == 2) {
            entries[count] = (first_byte(symbol), symbol.word() as u16 & 0xff00 | code as u16);
            row_lens[first_byte(symbol)] += 1;
            count += 1;
        }
        let entries = &mut entries[..count];
        entries.sort_unstable_by_key(|&(row, pair)| (Reverse(row_lens[row]), row, Reverse(pair)));

        self.pairs.fill(NO_PAIR);
        let mut is_taken = [false; PAIR_SLOTS - 255];
        entries.chunk_by(|a, b| a.0 == b.0).all(|row| {
            let place = |start: usize, pair: u16| start + usize::from(pair >> 8);
            let fits =
                |start| row.iter().all(|&(_, pair)| self.pairs[place(start, pair)] == NO_PAIR);
            let Some(start) = (1..is_taken.len()).find(|&start| !is_taken[start] && fits(start))
            else {
                return false;
            };
            is_taken[start] = true;
            row.iter().for_each(|&(_, pair)| self.pairs[place(start, pair)] = pair);
            self.first[row[0].0] |= ((start * size_of::<u16>()) as u32) << 16;
            true
        })
    }

    fn chain(&mut self, book: &Codebook) {
        self.first.iter_mut().for_each(|first| *first &= 0xffff);
        for len in 2..=8 {
            for (code, symbol) in book.symbols().enumerate().rev().filter(|(_, s)| s.len() == len) {
                let first = &mut self.first[first_byte(symbol)];
                self.pairs[code] = (*first >> 16) as u16;
                *first = u32::from(token(code, symbol)) << 16 | *first & 0xffff;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::Zeroable;

    use super::*;

    fn is_chained(symbols: impl Iterator<Item = Vec<u8>>) -> bool {
        let symbols = symbols.map(|bytes| Symbol::from_bytes(&bytes).unwrap());
        let mut table = EncodeTable::zeroed();
        table.fill(&Codebook::from_symbols(symbols).unwrap());
        table.is_chained != 0
    }

    #[test]
    fn full_tables_of_pairs_stay_on_the_fast_path() {
        let mut rng = fastrand::Rng::with_seed(1);
        for rows in [1, 2, 3, 4, 8, 16, 64, 255] {
            assert!(!is_chained((0..255).map(|_| vec![rng.u8(..rows), rng.u8(..)])), "{rows} rows");
        }
        assert!(!is_chained((0..255).map(|byte| format!("{byte:02x}").into_bytes())));
    }

    #[test]
    fn colliding_symbols_are_chained() {
        assert!(is_chained([b"abcd".to_vec(), b"abce".to_vec()].into_iter()));
    }
}
