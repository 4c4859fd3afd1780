//! Settles most rows by one of their codes, which is looked up in a table.

use super::{Alphabet, Symbol};
use crate::bits::pack;

/// What one code says of its row.
pub const FAILS: u8 = 0;
pub const PASSES: u8 = 1 << 0;
pub const UNSURE: u8 = 1 << 1;

/// A verdict for each value of one byte of a row's codes.
pub enum Probe {
    /// Every row is unsure.
    None,
    /// The byte that starts a code of two has the verdict that all those codes share, if they do.
    /// Wide tables list their symbols in order, so that is usual.
    First([u8; 256]),
    /// That byte may end several codes, so no row passes by it. Empty rows must fail.
    Last([u8; 256]),
}

impl Probe {
    #[inline(always)]
    pub fn first(alphabet: &impl Alphabet, verdict: impl Fn(Symbol) -> u8) -> Self {
        let mut verdicts = [UNSURE; 256];
        for (first, shared) in (0..=u8::MAX).zip(&mut verdicts) {
            let (entry, code_len) = alphabet.entry(first, 0);
            let mut found = 0;
            for entry in entry..entry + if code_len == 1 { 1 } else { 256 } {
                let symbol = alphabet.symbol(entry);
                // No encoder writes a code that has no symbol.
                found |= if symbol.len == 0 { 0 } else { 1_u8 << verdict(symbol) };
            }
            if found.is_power_of_two() {
                *shared = found.ilog2() as u8;
            }
        }
        Self::First(verdicts)
    }

    #[inline(always)]
    pub fn last(alphabet: &impl Alphabet, may_pass: impl Fn(Symbol) -> bool) -> Self {
        let mut verdicts = [FAILS; 256];
        for entry in 0..alphabet.entries() {
            let symbol = alphabet.symbol(entry);
            if symbol.len > 0 && may_pass(symbol) {
                verdicts[entry % 256] = UNSURE;
            }
        }
        Self::Last(verdicts)
    }

    /// Which of up to 64 rows between `bounds` pass, and which are unsure.
    #[inline(always)]
    pub fn judge(&self, codes: &[u8], bounds: &[usize]) -> (u64, u64) {
        let mut found = [FAILS; 64];
        // An empty row reads another's code, or none.
        let mut look_up = |verdicts: &[u8; 256], places: &[usize], back: usize| {
            for (found, place) in found.iter_mut().zip(places) {
                *found = codes
                    .get(place.wrapping_sub(back))
                    .map_or(UNSURE, |&code| verdicts[usize::from(code)]);
            }
        };
        match self {
            Self::None => (0, u64::MAX),
            Self::First(verdicts) => {
                look_up(verdicts, &bounds[..bounds.len() - 1], 0);
                let spans = || bounds.iter().zip(&bounds[1..]);
                if spans().fold(false, |any, (start, end)| any | (start == end)) {
                    let is_empty = spans().map(|(start, end)| start == end);
                    found.iter_mut().zip(is_empty).for_each(|(found, is_empty)| {
                        *found = if is_empty { UNSURE } else { *found }
                    });
                }
                (pack(&found, PASSES.ilog2()), pack(&found, UNSURE.ilog2()))
            }
            Self::Last(verdicts) => {
                look_up(verdicts, &bounds[1..], 1);
                (0, pack(&found, UNSURE.ilog2()))
            }
        }
    }
}

/// A filter of the first and last bytes of some values. It has false hits, but misses none.
pub struct Edges(Box<[u8; Self::SLOTS]>);

impl Edges {
    const SLOTS: usize = 1 << 14;
    const START: u8 = 1 << 0;
    const END: u8 = 1 << 1;

    pub fn of(values: &[&[u8]]) -> Self {
        let mut slots = Box::new([0; Self::SLOTS]);
        for value in values {
            let (mut start, mut end) = (0, 0);
            for ((&early, &late), len) in value.iter().zip(value.iter().rev()).zip(1..=8) {
                (start, end) =
                    (start | u64::from(early) << (8 * (len - 1)), end << 8 | u64::from(late));
                slots[Self::slot(start, len)] |= Self::START;
                slots[Self::slot(end, len)] |= Self::END;
            }
        }
        Self(slots)
    }

    /// Whether the row with `codes` may be one of the values.
    #[inline(always)]
    pub fn may_have(&self, alphabet: &impl Alphabet, codes: &[u8]) -> bool {
        let has = |edge: u8, word: u128, len: usize| {
            self.0[Self::slot(word as u64, len.min(8))] & edge != 0
        };
        let Some(first) = alphabet.take_symbol(&mut &*codes) else { return true };
        let may_end =
            |last: Symbol| has(Self::END, last.word >> (8 * last.len.saturating_sub(8)), last.len);
        (first.len == 0 || has(Self::START, first.word, first.len))
            & alphabet.may_end(codes, may_end)
    }

    #[inline(always)]
    fn slot(word: u64, len: usize) -> usize {
        let hash = word.wrapping_add(len as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (hash >> (64 - Self::SLOTS.ilog2())) as usize
    }
}
