//! A table under construction, whose symbols are replaced cheaply.

use std::hint::select_unpredictable;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::slot::{SLOT_ARRAY_LEN, SLOT_BITS, SLOTS, long_slot};
use crate::codebook::{Codebook, MAX_SYMBOL_LEN, MAX_SYMBOLS, Symbol};

/// A symbol's index in a draft, from 1 to 255. Single bytes come first, then pairs, then longer
/// symbols. Ids are not codes, and the trained table does not depend on them.
pub(super) type Id = u8;
/// Stands for no symbol, and so for an escape.
pub(super) const NONE: Id = 0;

/// The word of an empty entry. That entry's mask is zero, so masked input never equals this.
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

/// The index in the flattened `shorts` of the first two bytes of `word`.
#[inline(always)]
fn short_index(word: u64) -> usize {
    ((word as u32).swap_bytes() >> 16) as usize
}

/// One step of a parse: a symbol or an escape. It is aligned so that one 32-bit move copies it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(4))]
pub(super) struct Step {
    /// The bytes that it consumes.
    pub len: u8,
    /// The bytes that it emits.
    pub cost: u8,
    pub id: Id,
    unused: u8,
}

impl Step {
    pub const ESCAPE: Self = Self { len: 1, cost: 2, id: NONE, unused: 0 };

    #[inline(always)]
    pub fn new(id: Id, len: u8) -> Self {
        Self { len, cost: 1, id, unused: 0 }
    }
}

/// A symbol and its slot.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Entry {
    pub word: u64,
    /// The symbol's capped worth in the high bits and its slot in the low ones, so that no two keys
    /// tie.
    pub key: u32,
    pub len: u8,
}

/// The symbols so far, indexed as in the real encoder: long ones by hash, and short ones by two
/// bytes.
#[derive(Zeroable)]
pub(super) struct Draft {
    /// One past the last id of the single bytes, of the pairs, and of all symbols.
    ends: [usize; 3],
    words: [u64; 256],
    masks: [u64; 256],
    steps: [Step; 256],
    /// For each symbol, the step that a parse would take where it matches if the draft lacked it.
    fallbacks: [Step; 256],
    slots: [u16; 256],
    /// The symbol in each slot.
    holders: [Id; SLOT_ARRAY_LEN],
    /// The longest match of at most two bytes, indexed by the first and second byte of the input.
    shorts: [[Id; 256]; 256],
}

impl Draft {
    pub fn new() -> Box<Self> {
        let mut draft: Box<Self> = bytemuck::zeroed_box();
        (draft.ends, draft.words[0]) = ([1; 3], NO_WORD);
        (draft.steps[0], draft.fallbacks[0]) = (Step::ESCAPE, Step::ESCAPE);
        draft
    }

    /// Replaces every symbol with `entries`: at most 255, each in a slot of its own.
    #[inline(always)]
    pub fn refill(&mut self, entries: &[Entry]) {
        self.index_shorts(|_| NONE);
        self.holders[..SLOTS].fill(NONE);
        let shorter = |len| entries.iter().filter(|entry| entry.len < len).count() as u32;
        // Three counters in one register, a byte each: the next id for a single byte, for a pair
        // and for a longer symbol.
        let mut next_ids = 0x01_0101 + (shorter(2) << 8) + (shorter(3).min(254) << 16);
        self.ends = [shorter(2) as usize + 1, shorter(3) as usize + 1, entries.len() + 1];
        for &Entry { word, key, len } in entries {
            let class = 8 * (len.min(3) - 1);
            let (id, slot) = ((next_ids >> class) as Id, key as usize % SLOT_ARRAY_LEN);
            next_ids += 1 << class;
            let at = usize::from(id);
            (self.words[at], self.masks[at]) = (word, low_bytes(len.into()));
            self.steps[at] = Step::new(id, len);
            (self.slots[at], self.holders[slot]) = (slot as u16, id);
        }
        self.index_shorts(|id| id);
        let [singles, pairs, all] = self.ends.map(|end| end.min(256));
        self.fallbacks[..singles].fill(Step::ESCAPE);
        for id in singles..pairs {
            self.fallbacks[id] = *self.step(self.holders[usize::from(self.words[id] as u8)]);
        }
        for id in pairs..all {
            self.fallbacks[id] =
                *self.step(self.shorts.as_flattened()[short_index(self.words[id])]);
        }
    }

    /// Adds each of `bytes` that has no symbol, until the draft is full. `room` holds a full draft.
    pub fn fill_with_bytes(&mut self, bytes: impl Iterator<Item = u8>, room: &mut [Entry]) {
        let missing = bytes.filter(|&byte| self.holder(byte.into()) == NONE);
        let added = missing.map(|byte| Entry { word: byte.into(), key: byte.into(), len: 1 });
        let entries = self.ids().map(|id| self.entry(id, 0)).chain(added).take(MAX_SYMBOLS);
        let count = room.iter_mut().zip(entries).map(|(place, entry)| *place = entry).count();
        self.refill(&room[..count]);
    }

    /// Writes `entry(id)` wherever `shorts` should lead to the single byte or pair with that id.
    #[inline(always)]
    fn index_shorts(&mut self, entry: impl Fn(Id) -> Id) {
        let [singles, pairs, _] = self.ends.map(|end| end.min(256));
        for id in 1..singles {
            self.shorts[usize::from(self.words[id] as u8)] = [entry(id as Id); 256];
        }
        for id in singles..pairs {
            let [first, second, ..] = self.words[id].to_le_bytes().map(usize::from);
            self.shorts[first][second] = entry(id as Id);
        }
    }

    /// Whether the symbol at `id` is the string of two bytes or more whose bytes are `word`.
    #[inline(always)]
    pub fn is(&self, id: Id, word: u64, len: usize) -> bool {
        (self.words[usize::from(id)] == word) & (usize::from(self.step(id).len) == len)
    }

    /// The ids in use.
    #[inline(always)]
    pub fn ids(&self) -> Range<usize> {
        1..self.ends[2].min(256)
    }

    pub fn single_count(&self) -> usize {
        self.ends[0] - 1
    }

    /// The symbol at `id`, with `rank` for its worth.
    #[inline(always)]
    pub fn entry(&self, id: usize, rank: u32) -> Entry {
        let key = rank << SLOT_BITS | u32::from(self.slots[id]);
        Entry { word: self.words[id], key, len: self.steps[id].len }
    }

    #[inline(always)]
    pub fn holder(&self, slot: usize) -> Id {
        self.holders[slot % SLOT_ARRAY_LEN]
    }

    #[inline(always)]
    pub fn step(&self, id: Id) -> &Step {
        &self.steps[usize::from(id)]
    }

    #[inline(always)]
    pub fn fallback(&self, id: Id) -> &Step {
        &self.fallbacks[usize::from(id)]
    }

    /// The greedy match at the start of `word`.
    #[inline(always)]
    pub fn longest(&self, word: u64) -> &Step {
        let long = self.holders[long_slot(word)];
        let is_long = word & self.masks[usize::from(long)] == self.words[usize::from(long)];
        // The volatile load and the `usize` operands keep the compiler from turning this choice
        // into a branch, which would often be mispredicted.
        let short = &self.shorts.as_flattened()[short_index(word)];
        // SAFETY: the pointer comes from a reference.
        let short = unsafe { std::ptr::read_volatile(short) };
        &self.steps[select_unpredictable(is_long, usize::from(long), short.into())]
    }

    /// The symbols, ordered by length and then by slot.
    pub fn codebook(&self) -> Codebook {
        let mut keys = [0; 256];
        for id in self.ids() {
            keys[id] = self.entry(id, self.steps[id].len.into()).key << 8 | id as u32;
        }
        let keys = &mut keys[self.ids()];
        keys.sort_unstable();
        let symbol = |id: Id| Symbol::new(self.words[usize::from(id)], self.step(id).len.into());
        Codebook::from_symbols(keys.iter().filter_map(|&key| symbol(key as Id))).unwrap_or_default()
    }
}
