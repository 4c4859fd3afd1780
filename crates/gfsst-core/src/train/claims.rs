//! The text that a round's newcomers cover, whose saving no other candidate may count again.

use std::hint::select_unpredictable;

use super::draft::low_bytes;
use super::survey::Token;
use super::{scratch, word_at};
use crate::codebook::{MAX_SYMBOL_LEN, Symbol};

pub(super) struct Claims<'a> {
    /// Nonzero for each byte covered.
    claimed: &'a mut [u8],
    /// The first `count` are where the last candidate recounted would be used.
    places: &'a mut [u32],
    count: usize,
}

impl<'a> Claims<'a> {
    /// No claims on a text of `len` bytes.
    pub fn new(claimed: &'a mut Vec<u8>, places: &'a mut Vec<u32>, len: usize) -> Self {
        let claimed = scratch(claimed, len + MAX_SYMBOL_LEN);
        claimed.fill(0);
        Self { claimed, places: scratch(places, len), count: 0 }
    }

    /// What `symbol` saves at those of `suspects` that overlap neither a claim nor each other.
    pub fn recount<'t>(
        &mut self,
        symbol: Symbol,
        suspects: impl Iterator<Item = &'t Token>,
    ) -> i32 {
        let (len, mask) = (symbol.len(), low_bytes(symbol.len()));
        let (mut saving, mut count, mut limit) = (0, 0, usize::MAX);
        for token in suspects {
            let (start, found_len) = (token.start as usize, usize::from(token.found.len));
            let is_match = token.word & mask == symbol.word();
            let is_free =
                is_match & (word_at(self.claimed, start) & mask == 0) & (start + len <= limit);
            // Where the place is claimed, the long symbol that is displaced is not missed.
            let unmissed = select_unpredictable(is_match & (found_len > 2), token.saving, 0);
            saving += i32::from(select_unpredictable(is_free, token.saving_with(len), unmissed));
            limit = select_unpredictable(is_free, start, limit);
            self.places[count] = token.start;
            count += usize::from(is_free);
        }
        self.count = count;
        saving
    }

    /// Claims `len` bytes at each place of the last candidate recounted.
    pub fn claim(&mut self, len: usize) {
        for index in 0..self.count {
            let start = self.places[index] as usize;
            let word = word_at(self.claimed, start) | low_bytes(len);
            self.claimed[start..start + 8].copy_from_slice(&word.to_le_bytes());
        }
    }
}
