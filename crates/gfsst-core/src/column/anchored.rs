//! Equality and prefix tests on codes.
//!
//! One code rules out most rows: the first for a prefix, and for equality the last, since rows share
//! beginnings more often than endings. The rest are walked a symbol at a time, with the position in
//! the needle as the state. Transitions are a word comparison, so there is no table to build.

use crate::Result;
use crate::codebook::{Codebook, ESCAPE, MAX_SYMBOL_LEN};
use crate::container::{BATCH_ROWS, CodeFilter};
use crate::memory::concat;

/// Bytes that a row must start with, or be.
pub struct Anchored<'a> {
    book: &'a Codebook,
    /// The needle and a word of zeros, so that a word loads from anywhere in it.
    padded: Vec<u8>,
    is_whole: bool,
    /// Whether a matching row can have each byte as its probed code.
    allowed: [bool; 256],
}

impl<'a> Anchored<'a> {
    pub fn prefix(book: &'a Codebook, prefix: &[u8]) -> Result<Self> {
        let mut this = Self::new(book, prefix, false)?;
        if !prefix.is_empty() {
            this.allow_only(ESCAPE, |this, word, len| this.agrees(0, word, len));
        }
        Ok(this)
    }

    pub fn whole(book: &'a Codebook, value: &[u8]) -> Result<Self> {
        let mut this = Self::new(book, value, true)?;
        // A row's last byte may be an escaped literal and not a code.
        if let Some(&literal) = value.last() {
            this.allow_only(literal, |this, word, len| {
                len <= value.len() && this.agrees(value.len() - len, word, len)
            });
        }
        Ok(this)
    }

    /// The rows between `bounds` that one code does not rule out.
    fn candidates<'b>(
        &self,
        codes: &[u8],
        bounds: &[usize],
        rows: &'b mut [u16; BATCH_ROWS],
    ) -> &'b [u16] {
        let (places, back) =
            if self.is_whole { (&bounds[1..], 1) } else { (&bounds[..bounds.len() - 1], 0) };
        let mut count = 0;
        for (row, place) in places.iter().enumerate() {
            // An empty row probes a neighbour's code or none, which at worst makes it a candidate.
            let code = codes.get(place.wrapping_sub(back)).copied().unwrap_or(0);
            rows[count % BATCH_ROWS] = row as u16;
            count += usize::from(self.allowed[usize::from(code)]);
        }
        &rows[..count]
    }

    /// Whether the row with these valid `codes` matches.
    #[inline]
    fn matches(&self, mut codes: &[u8]) -> bool {
        let mut at = 0;
        while at < self.len() {
            let (word, len);
            (word, len, codes) = match *codes {
                [ESCAPE, literal, ref rest @ ..] => (literal.into(), 1, rest),
                [code, ref rest @ ..] => {
                    let code = usize::from(code);
                    (self.book.words()[code], self.book.lens()[code].into(), rest)
                }
                [] => return false,
            };
            if !self.agrees(at, word, len) {
                return false;
            }
            at += len;
        }
        !self.is_whole || (at == self.len() && codes.is_empty())
    }

    fn new(book: &'a Codebook, needle: &[u8], is_whole: bool) -> Result<Self> {
        let padded = concat(&[needle, &[0; MAX_SYMBOL_LEN]])?;
        Ok(Self { book, padded, is_whole, allowed: [true; 256] })
    }

    /// Allows `byte`, and the codes whose word and length `fits` takes.
    fn allow_only(&mut self, byte: u8, fits: impl Fn(&Self, u64, usize) -> bool) {
        let mut allowed = [false; 256];
        for (allowed, symbol) in allowed.iter_mut().zip(self.book.symbols()) {
            *allowed = fits(self, symbol.word(), symbol.len());
        }
        allowed[usize::from(byte)] = true;
        self.allowed = allowed;
    }

    #[inline]
    fn len(&self) -> usize {
        self.padded.len() - MAX_SYMBOL_LEN
    }

    /// Whether a symbol placed `at` a byte of the needle equals it as far as both go.
    #[inline]
    fn agrees(&self, at: usize, word: u64, len: usize) -> bool {
        let needle = self.padded[at..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
        (needle ^ word).trailing_zeros() as usize / 8 >= len.min(self.len() - at)
    }
}

impl CodeFilter for Anchored<'_> {
    #[inline]
    fn find(&self, codes: &[u8], bounds: &[usize], mut found: impl FnMut(usize)) {
        for &row in self.candidates(codes, bounds, &mut [0; BATCH_ROWS]) {
            let row = usize::from(row);
            if self.matches(&codes[bounds[row]..bounds[row + 1]]) {
                found(row);
            }
        }
    }
}
