//! Decides most rows by looking up a single byte of their codes in a table of verdicts.

use super::{Alphabet, Symbol};

/// What one code says about its row. "Passes" is bit 0 and "unsure" is bit 32, so shifting and
/// adding the verdicts of 32 rows builds both bit masks in one word.
pub type Verdict = u64;
pub const FAILS: Verdict = 0;
pub const PASSES: Verdict = 1;
pub const UNSURE: Verdict = 1 << 32;

/// A verdict for each value of one byte of a row's codes.
pub enum Verdicts {
    /// Every row is unsure.
    None,
    /// By the row's first byte. A byte that starts two-byte codes decides the row only if all of
    /// those codes agree. They usually do, since wide tables number their symbols in sorted order.
    First([Verdict; 256]),
    /// By the row's last byte. That byte could end several different codes, so it can rule a row
    /// out, but never show that it passes. It is used only for tests that empty rows fail.
    Last([Verdict; 256]),
}

impl Verdicts {
    /// The verdicts by first byte, given the `verdict` on a row that starts with each symbol.
    #[inline(always)]
    pub fn first(alphabet: &impl Alphabet, verdict: impl Fn(Symbol) -> Verdict) -> Self {
        let mut verdicts = [UNSURE; 256];
        for (first, shared) in (0..=u8::MAX).zip(&mut verdicts) {
            let (entry, code_len) = alphabet.entry(first, 0);
            let (mut any, mut all) = (FAILS, PASSES);
            for entry in entry..entry + if code_len == 1 { 1 } else { 256 } {
                // No encoder writes a code that has no symbol.
                if let symbol @ Symbol { len: 1.., .. } = alphabet.symbol(entry) {
                    let verdict = verdict(symbol);
                    (any, all) = (any | verdict, all & verdict);
                }
            }
            if any == all {
                *shared = any;
            }
        }
        Self::First(verdicts)
    }

    /// The verdicts by last byte, given whether a row that ends with each symbol `may_pass`.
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
        match self {
            Self::None => (0, u64::MAX),
            Self::First(verdicts) => {
                let (passing, unsure) = look_up(verdicts, codes, &bounds[..bounds.len() - 1], 0);
                let are_empty = || bounds.iter().zip(&bounds[1..]).map(|(start, end)| start == end);
                if !are_empty().fold(false, |any, is_empty| any | is_empty) {
                    return (passing, unsure);
                }
                let empty = are_empty().rfold(0, |bits, is_empty| 2 * bits + u64::from(is_empty));
                (passing & !empty, unsure | empty)
            }
            Self::Last(verdicts) => look_up(verdicts, codes, &bounds[1..], 1),
        }
    }
}

/// Looks up the byte that lies `back` before each of `places`, and returns the masks of passing and
/// of unsure rows. For an empty row that byte is a neighbour's, so callers must allow for those.
///
/// Inlined into the large function that calls it, its loops keep their pointers on the stack.
#[inline(never)]
fn look_up(verdicts: &[Verdict; 256], codes: &[u8], places: &[usize], back: usize) -> (u64, u64) {
    let add = |sum: Verdict, place: &usize| match codes.get(place.wrapping_sub(back)) {
        Some(&code) => 2 * sum + verdicts[usize::from(code)],
        None => past_the_codes(sum),
    };
    let [low, high] = match places.as_chunks::<32>() {
        ([low, high], _) => [low.iter().rfold(0, add), high.iter().rfold(0, add)],
        _ => {
            let (low, high) = places.split_at(places.len().min(32));
            [low.iter().rfold(0, add), high.iter().rfold(0, add)]
        }
    };
    (high << 32 | low & u64::from(u32::MAX), high >> 32 << 32 | low >> 32)
}

#[cold]
fn past_the_codes(sum: Verdict) -> Verdict {
    2 * sum + UNSURE
}

/// A hash filter of the prefixes and suffixes of some values, up to eight bytes long. Like a Bloom
/// filter, it has false positives but no false negatives.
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
