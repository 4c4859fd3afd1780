//! A table under construction, whose symbols come and go cheaply.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use crate::codebook::{Codebook, HASH_SLOTS, MAX_SYMBOL_LEN, Symbol, hash_slot};

/// A symbol's place in a draft, from 1 to 255.
pub(super) type Id = u8;
/// Stands for no symbol, and so for an escape.
pub(super) const NONE: Id = 0;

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

/// What a parse emits at some place.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(2))]
pub(super) struct Match {
    pub id: Id,
    /// The input bytes that it consumes.
    pub len: u8,
}

impl Match {
    /// The output bytes that it takes.
    #[inline(always)]
    pub fn cost(self) -> u8 {
        1 + u8::from(self.id == NONE)
    }

    #[inline(always)]
    fn unpack(packed: u32) -> Self {
        Self { id: packed as u8, len: (packed >> 8) as u8 }
    }
}

/// Symbols with the look-ups of the real encoder: one by hash, one by two bytes and one by one.
#[derive(Zeroable)]
pub(super) struct Draft {
    words: [u64; 256],
    /// Zero where there is no symbol.
    lens: [u8; 256],
    slots: [Slot; HASH_SLOTS],
    pairs: [Id; 1 << 16],
    singles: [Id; 256],
}

#[derive(Clone, Copy, Zeroable)]
struct Slot {
    word: u64,
    mask: u64,
    found: u32,
}

impl Slot {
    /// No masked word has a bit set, so this matches nothing.
    const EMPTY: Self = Self { word: 1, mask: 0, found: 0 };
}

impl Draft {
    /// Every place, used or not.
    pub fn ids() -> impl Iterator<Item = Id> {
        (1..256).map(|id| id as Id)
    }

    /// Removes every symbol. A zeroed draft needs this before use.
    pub fn clear(&mut self) {
        Self::ids().for_each(|id| self.remove(id));
        self.slots.fill(Slot::EMPTY);
    }

    #[inline(always)]
    pub fn get(&self, id: Id) -> Option<Symbol> {
        Symbol::new(self.words[usize::from(id)], self.lens[usize::from(id)].into())
    }

    /// The symbol that must go before `symbol` can come: itself, or one in its hash slot.
    #[inline(always)]
    pub fn rival(&self, symbol: Symbol) -> Id {
        match symbol.len() {
            1 => self.singles[symbol.word() as u8 as usize],
            2 => self.pairs[symbol.word() as u16 as usize],
            _ => self.slots[hash_slot(symbol.word())].found as Id,
        }
    }

    /// Puts `symbol`, which has no rival, at the unused place `id`.
    pub fn insert(&mut self, id: Id, symbol: Symbol) {
        let (word, len) = (symbol.word(), symbol.len());
        (self.words[usize::from(id)], self.lens[usize::from(id)]) = (word, len as u8);
        let found = u32::from(id) | (len as u32) << 8;
        self.index(symbol, Slot { word, mask: low_bytes(len), found });
    }

    pub fn remove(&mut self, id: Id) {
        if let Some(symbol) = self.get(id) {
            self.lens[usize::from(id)] = 0;
            self.index(symbol, Slot::EMPTY);
        }
    }

    /// Sets what is at `id`, and returns what was. Any rival of `symbol` is at `id`.
    pub fn replace(&mut self, id: Id, symbol: Option<Symbol>) -> Option<Symbol> {
        let old = self.get(id);
        self.remove(id);
        symbol.into_iter().for_each(|symbol| self.insert(id, symbol));
        old
    }

    fn index(&mut self, symbol: Symbol, slot: Slot) {
        match symbol.len() {
            1 => self.singles[symbol.word() as u8 as usize] = slot.found as Id,
            2 => self.pairs[symbol.word() as u16 as usize] = slot.found as Id,
            _ => self.slots[hash_slot(symbol.word())] = slot,
        }
    }

    /// The greedy match at the start of `word`.
    #[inline(always)]
    pub fn longest(&self, word: u64) -> Match {
        let slot = &self.slots[hash_slot(word)];
        let short = self.short(word, true);
        // The `max` changes nothing, but a bare load would be selected by a branch.
        let long = slot.found.max(short);
        Match::unpack(select_unpredictable(word & slot.mask == slot.word, long, short))
    }

    /// What would match `word` if its greedy match, `found`, were not a symbol.
    #[inline(always)]
    pub fn fallback(&self, word: u64, found: Match) -> Match {
        let escape = u32::from(NONE) | 1 << 8;
        Match::unpack(select_unpredictable(found.len > 1, self.short(word, found.len > 2), escape))
    }

    #[inline(always)]
    fn short(&self, word: u64, may_be_pair: bool) -> u32 {
        let pair = u32::from(self.pairs[word as u16 as usize]);
        let single = u32::from(self.singles[word as u8 as usize]);
        // The sum carries unless `pair` is `NONE`. A comparison here compiles to a branch.
        let pair = pair | ((pair + 255) & 256) << 1;
        (pair * u32::from(may_be_pair)).max(single | 1 << 8)
    }

    /// The symbols, ordered by length and then by word.
    pub fn codebook(&self) -> Codebook {
        let mut keys: [u128; 256] =
            std::array::from_fn(|id| u128::from(self.lens[id]) << 64 | u128::from(self.words[id]));
        keys.sort_unstable();
        let symbols = keys.iter().filter_map(|&key| Symbol::new(key as u64, (key >> 64) as usize));
        Codebook::from_symbols(symbols).unwrap_or_default()
    }
}
