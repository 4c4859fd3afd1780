//! The look-up tables that find the longest symbol at a place.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use crate::codebook::{Codebook, ESCAPE, HASH_SLOTS, MAX_SYMBOL_LEN, hash_slot};

/// One step of a parse: a code or literal in the high byte, flags and input length in the low one.
pub type Token = u16;

/// The bits of a token that count its input bytes.
pub const LEN_BITS: Token = 0x0F;
/// Marks the token of the separator byte.
pub const SEPARATOR: Token = 0x40;
/// Marks a token whose high byte is a literal.
pub const LITERAL: Token = 0x80;

/// The input bytes that `token` stands for.
#[inline(always)]
pub fn token_len(token: Token) -> usize {
    usize::from(token & LEN_BITS)
}

/// The encoder's look-up tables. No token in them consumes more than [`MAX_SYMBOL_LEN`] bytes,
/// which unsafe code relies on.
#[derive(Zeroable)]
#[repr(C)]
pub struct Index {
    /// By hash slot, the longest symbol of three bytes or more. An empty slot matches nothing.
    words: [u64; HASH_SLOTS],
    masks: [u64; HASH_SLOTS],
    long: [u32; HASH_SLOTS],
    /// By second and first byte, the longest match of at most two.
    short: [[Token; 256]; 256],
    single: [Token; 256],
    /// For each code, the next symbol in the same hash slot, or `ESCAPE` at the end of the chain.
    /// Chains go from long to short.
    next: [u8; 256],
}

impl Index {
    /// Fills the tables from `book`. Returns a separator, which is a byte that occurs in no symbol
    /// of two bytes or more. Returns `None` if there is no such byte, or if symbols share a slot so
    /// that [`Self::token`] would miss some.
    pub fn load(&mut self, book: &Codebook) -> Option<u8> {
        let mut is_inner = [false; 256];
        for symbol in book.symbols().filter(|symbol| symbol.len() > 1) {
            symbol.bytes().for_each(|byte| is_inner[usize::from(byte)] = true);
        }
        // Of equal symbols the lowest code must win, so codes are written in falling order.
        let tokens = |len| {
            let symbols = book.symbols().enumerate().rev();
            symbols
                .filter(move |(_, symbol)| symbol.len() == len)
                .map(move |(code, symbol)| (symbol.word(), (code << 8 | len) as Token))
        };

        self.single = std::array::from_fn(|byte| (byte as Token) << 8 | LITERAL | 1);
        tokens(1).for_each(|(word, token)| self.single[word as usize] = token);
        // The separator should be rare in the input. Prefer a byte with no code, and then the
        // highest, which UTF-8 never uses.
        let free = (0..256).filter(|&byte| !is_inner[byte]);
        let separator = free.max_by_key(|&byte| self.single[byte] & LITERAL);
        if let Some(byte) = separator {
            self.single[byte] |= SEPARATOR;
        }
        self.short.fill(self.single);
        tokens(2).for_each(|(word, token)| self.short.as_flattened_mut()[word as usize] = token);

        self.words.fill(1);
        self.masks.fill(0);
        self.long.fill(u32::from(ESCAPE) << 8);
        let mut collides = false;
        for (word, token) in (3..=MAX_SYMBOL_LEN).flat_map(tokens) {
            let (slot, mask) = (hash_slot(word), mask(token_len(token)));
            collides |=
                self.masks[slot] != 0 && (self.words[slot], self.masks[slot]) != (word, mask);
            self.next[usize::from(token >> 8)] = (self.long[slot] >> 8) as u8;
            (self.words[slot], self.masks[slot], self.long[slot]) = (word, mask, token.into());
        }
        separator.filter(|_| !collides).map(|byte| byte as u8)
    }

    /// The token of the longest match at the start of `word`, if no symbols share a slot.
    #[inline(always)]
    pub fn token(&self, word: u64) -> u32 {
        let slot = hash_slot(word);
        // Two plain loads would be merged into one from a selected address, which takes longer.
        // SAFETY: the pointer comes from a reference.
        let short = unsafe {
            std::ptr::read_volatile(&self.short.as_flattened()[usize::from(word as u16)])
        };
        select_unpredictable(
            word & self.masks[slot] == self.words[slot],
            self.long[slot],
            short.into(),
        )
    }

    /// Parses `piece` under any `book`, which must be the one loaded. Returns the count of `tokens`.
    pub fn parse_alone(&self, book: &Codebook, mut piece: &[u8], tokens: &mut [Token]) -> usize {
        let mut count = 0;
        while !piece.is_empty() {
            let word = match piece.first_chunk() {
                Some(word) => u64::from_le_bytes(*word),
                None => piece.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
            };
            tokens[count] = self.token_within(book, word, piece.len());
            piece = &piece[token_len(tokens[count])..];
            count += 1;
        }
        count
    }

    /// The token of the longest match of at most `room` bytes at the start of `word`, under any
    /// table.
    #[inline(always)]
    fn token_within(&self, book: &Codebook, word: u64, room: usize) -> Token {
        let mut code = (self.long[hash_slot(word)] >> 8) as u8;
        while let Some(symbol) = book.get(code) {
            if word & mask(symbol.len()) == symbol.word() && symbol.len() <= room {
                return Token::from(code) << 8 | symbol.len() as Token;
            }
            code = self.next[usize::from(code)];
        }
        match room {
            1 => self.single[usize::from(word as u8)],
            _ => self.short.as_flattened()[usize::from(word as u16)],
        }
    }
}

#[inline(always)]
fn mask(len: usize) -> u64 {
    u64::MAX >> (64 - 8 * len)
}
