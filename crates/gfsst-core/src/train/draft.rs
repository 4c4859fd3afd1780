//! A table under construction, whose symbols are replaced cheaply.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::slot::{SLOT_BITS, SLOTS, long_slot, slot_of};
use crate::codebook::{Codebook, MAX_SYMBOL_LEN, Symbol};

/// A symbol's place in a draft, from 1 to 255: single bytes first, then pairs, then the rest, so
/// that the greatest match is the longest. No result depends on it.
pub(super) type Id = u8;
/// Stands for no symbol, and so for an escape.
pub(super) const NONE: Id = 0;

/// Under a mask of zero, this matches nothing.
pub(super) const NO_WORD: u64 = 1;

/// The low `len` bytes of a word, for `len` up to 8.
#[inline(always)]
pub(super) fn low_bytes(len: usize) -> u64 {
    const MASKS: [u64; 16] = {
        let (mut masks, mut len) = ([u64::MAX; 16], 0);
        while len < MAX_SYMBOL_LEN {
            masks[len] = (1 << (8 * len)) - 1;
            len += 1;
        }
        masks
    };
    MASKS[len % 16]
}

/// What a parse does at some place. Its fields are bytes of one word, which moves as a whole.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Step(u32);

impl Step {
    const ESCAPE: Self = Self::new(NONE, 1);

    const fn new(id: Id, len: u8) -> Self {
        Self(u32::from_le_bytes([8 * (len - 1), len, id, if id == NONE { 2 } else { 1 }]))
    }

    /// The bits that it consumes after the first byte.
    #[inline(always)]
    pub fn further_bits(self) -> u32 {
        self.0 % u64::BITS
    }

    /// The bytes that it consumes.
    #[inline(always)]
    pub fn len(self) -> u8 {
        (self.0 >> 8) as u8
    }

    #[inline(always)]
    pub fn id(self) -> Id {
        (self.0 >> 16) as u8
    }

    /// The bytes that it emits.
    #[inline(always)]
    pub fn cost(self) -> u8 {
        (self.0 >> 24) as u8
    }
}

/// Symbols with the look-ups of the real encoder: one by hash, one by two bytes and one by one.
#[derive(Zeroable)]
pub(super) struct Draft {
    count: usize,
    words: [u64; 256],
    masks: [u64; 256],
    steps: [Step; 256],
    /// The step that would be taken in place of each symbol, if it were not one.
    fallbacks: [Step; 256],
    holders: [Id; SLOTS],
    pairs: [Id; 1 << 16],
}

impl Draft {
    pub fn new() -> Box<Self> {
        let mut draft: Box<Self> = bytemuck::zeroed_box();
        draft.words[0] = NO_WORD;
        (draft.steps[0], draft.fallbacks[0]) = (Step::ESCAPE, Step::ESCAPE);
        draft
    }

    /// Replaces every symbol with `symbols`: at most 255, each in a slot of its own.
    pub fn refill(&mut self, symbols: impl Iterator<Item = Symbol> + Clone) {
        for id in 1..self.count + 1 {
            let Some(symbol) = self.get(id as Id) else { continue };
            self.index(symbol, NONE);
        }
        self.count = 0;
        let class = |symbol: Symbol| symbol.len().min(3) - 1;
        let before = |limit| symbols.clone().filter(|&symbol| class(symbol) < limit).count();
        let mut next_ids = [1, 1 + before(1), 1 + before(2)];
        for symbol in symbols {
            let id = next_ids[class(symbol)];
            next_ids[class(symbol)] += 1;
            (self.words[id], self.masks[id]) = (symbol.word(), low_bytes(symbol.len()));
            self.steps[id] = Step::new(id as Id, symbol.len() as u8);
            self.index(symbol, id as Id);
            self.count += 1;
        }
        for id in 1..self.count + 1 {
            let (word, len) = (self.words[id], self.steps[id].len());
            let single = select_unpredictable(len > 1, self.holders[usize::from(word as u8)], NONE);
            self.fallbacks[id] = self.step(select_unpredictable(len > 2, self.short(word), single));
        }
    }

    #[inline(always)]
    fn index(&mut self, symbol: Symbol, id: Id) {
        self.holders[slot_of(symbol)] = id;
        if symbol.len() == 2 {
            self.pairs[usize::from(symbol.word() as u16)] = id;
        }
    }

    #[inline(always)]
    pub fn get(&self, id: Id) -> Option<Symbol> {
        Symbol::new(self.words[usize::from(id)], self.step(id).len().into()).filter(|_| id != NONE)
    }

    /// Whether the symbol at `id` is the string of two bytes or more whose bytes are `word`.
    #[inline(always)]
    pub fn is(&self, id: Id, word: u64, len: usize) -> bool {
        (self.words[usize::from(id)] == word) & (usize::from(self.step(id).len()) == len)
    }

    pub fn symbols(&self) -> impl Iterator<Item = (Id, Symbol)> {
        (1..self.count + 1).filter_map(|id| Some((id as Id, self.get(id as Id)?)))
    }

    #[inline(always)]
    pub fn holder(&self, slot: usize) -> Id {
        self.holders[slot]
    }

    #[inline(always)]
    pub fn step(&self, id: Id) -> Step {
        self.steps[usize::from(id)]
    }

    #[inline(always)]
    pub fn fallback(&self, id: Id) -> Step {
        self.fallbacks[usize::from(id)]
    }

    /// The greedy match at the start of `word`.
    #[inline(always)]
    pub fn longest(&self, word: u64) -> Id {
        let long = self.holders[long_slot(word)];
        let is_long = word & self.masks[usize::from(long)] == self.words[usize::from(long)];
        select_unpredictable(is_long, long, self.short(word))
    }

    #[inline(always)]
    fn short(&self, word: u64) -> Id {
        self.pairs[usize::from(word as u16)].max(self.holders[usize::from(word as u8)])
    }

    /// The symbols, ordered by length and then by slot.
    pub fn codebook(&self) -> Codebook {
        let mut keys = [0; 256];
        for (id, symbol) in self.symbols() {
            keys[usize::from(id)] =
                (symbol.len() << SLOT_BITS | slot_of(symbol)) << 8 | usize::from(id);
        }
        keys.sort_unstable();
        Codebook::from_symbols(keys.iter().filter_map(|&key| self.get(key as Id)))
            .unwrap_or_default()
    }
}
