//! Measures, at each step of the parse, what the symbol there saves and what others would.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::draft::{Draft, Match, NONE, low_bytes};
use super::sample::Text;
use super::{scratch, word_at};
use crate::codebook::MAX_SYMBOL_LEN;

/// One step of the greedy parse.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Token {
    /// The text from here on.
    pub word: u64,
    savings: [u8; MAX_SYMBOL_LEN],
    pub start: u32,
    pub found: Match,
    /// The output that the symbol found saves here.
    pub saving: i8,
}

impl Token {
    /// The output that a symbol of `len` bytes would save by starting here.
    ///
    /// Only one long symbol can match at a place, so for those it is against a table with none.
    #[inline(always)]
    pub fn saving_with(&self, len: usize) -> i8 {
        self.savings[len - 1].cast_signed()
    }
}

/// The greedy parse of a text, less its separators.
#[derive(Clone, Copy)]
pub(super) struct Parse<'a> {
    pub tokens: &'a [Token],
    one_byte_tokens: &'a [Token],
    pub text_len: usize,
    /// Its output, separators included.
    pub cost: i32,
}

impl<'a> Parse<'a> {
    /// The tokens that a new symbol of `len` bytes could replace.
    ///
    /// A long one takes the hash slot of any that matches in its place; a short one yields to them.
    pub fn open_to(self, len: usize) -> &'a [Token] {
        if len > 2 { self.tokens } else { self.one_byte_tokens }
    }
}

#[derive(Default)]
pub(super) struct Survey {
    matches: Vec<Match>,
    /// The output of a parse from each place to the end. It wraps: only neighbours are compared,
    /// and the rare difference that does not fit just makes for a poorer estimate.
    costs: Vec<u8>,
    tokens: Vec<Token>,
    one_byte_tokens: Vec<Token>,
}

impl Survey {
    /// Parses `text` under `draft`.
    pub fn take(&mut self, draft: &Draft, text: Text) -> Parse<'_> {
        let matches = scratch(&mut self.matches, text.len());
        let costs = scratch(&mut self.costs, text.len() + MAX_SYMBOL_LEN);
        costs[text.len()..].fill(0);
        // The next eight costs stay in a register, as each depends on one of them.
        let mut ahead = 0;
        let places = matches.iter_mut().zip(&mut *costs).zip(text.words());
        for ((found, cost), word) in places.rev() {
            *found = draft.longest(word);
            *cost = cost_with(*found, ahead);
            ahead = ahead << 8 | u64::from(*cost);
        }

        let tokens = scratch(&mut self.tokens, text.len());
        let one_byte_tokens = scratch(&mut self.one_byte_tokens, text.len());
        let (mut at, mut count, mut one_byte_count, mut total) = (0, 0, 0, 0);
        while let Some(&found) = matches.get(at) {
            let (word, cost, ahead) = (text.word(at), costs[at], word_at(costs, at + 1));
            let without = cost_with(draft.fallback(word, found), ahead);
            let after_code = select_unpredictable(found.len > 2, without, cost).wrapping_sub(1);
            // A byte that has a symbol gains nothing from another.
            let possible = low_bytes(text.room(word)) & !low_bytes(usize::from(found.id != NONE));
            let savings = (subtract_each(after_code, ahead) & possible).to_le_bytes();
            let saving = without.wrapping_sub(cost).cast_signed();
            let token = Token { word, savings, start: at as u32, found, saving };
            (tokens[count], one_byte_tokens[one_byte_count]) = (token, token);
            let is_text = word as u8 != text.separator;
            count += usize::from(is_text);
            one_byte_count += usize::from(is_text & (found.len == 1));
            total += i32::from(found.cost());
            at += usize::from(found.len);
        }
        Parse {
            tokens: &tokens[..count],
            one_byte_tokens: &one_byte_tokens[..one_byte_count],
            text_len: text.len(),
            cost: total,
        }
    }
}

/// The cost of a parse that starts with `found`, given the eight costs `ahead` of its place.
#[inline(always)]
fn cost_with(found: Match, ahead: u64) -> u8 {
    (ahead.wrapping_shr(8 * u32::from(found.len) - 8) as u8).wrapping_add(found.cost())
}

/// `byte` minus each of `bytes`, wrapping.
#[inline(always)]
fn subtract_each(byte: u8, bytes: u64) -> u64 {
    const HIGH: u64 = u64::from_le_bytes([0x80; 8]);
    let from = u64::from_le_bytes([byte; 8]);
    ((from | HIGH) - (bytes & !HIGH)) ^ ((from ^ !bytes) & HIGH)
}
