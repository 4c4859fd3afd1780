//! Measures, under a draft, what each symbol saves and what each missing one would.

use bytemuck::Zeroable;

use super::draft::{Draft, Match, NONE, low_bytes};
use super::sample::Text;
use super::scratch;
use crate::codebook::MAX_SYMBOL_LEN;

/// The most that one place may gain or lose. Periodic text has parses that never meet again, and
/// every place would otherwise claim the whole difference between them.
const MAX_CHANGE: i16 = 15;

/// One step of the greedy parse.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Token {
    /// The text from here on.
    pub word: u64,
    /// For each length, the bytes that a symbol starting here would save. For long symbols, of which
    /// only one can match here, that is against the parse without the present one.
    pub values: [i8; MAX_SYMBOL_LEN],
    pub start: u32,
    pub found: Match,
    /// The bytes that the output would grow by here without the symbol found.
    pub loss: i8,
}

#[derive(Default)]
pub(super) struct Survey {
    matches: Vec<Match>,
    /// The output from each place to the end, wrapping: only differences matter.
    costs: Vec<u16>,
    tokens: Vec<Token>,
}

impl Survey {
    /// Parses `text`.
    pub fn take(&mut self, draft: &Draft, text: Text) -> &mut [Token] {
        let len = text.len();
        let matches = scratch(&mut self.matches, len);
        let costs = scratch(&mut self.costs, len + 16);
        costs[len..].fill(0);
        for at in (0..len).rev() {
            let found = draft.longest(text.word(at));
            matches[at] = found;
            let ahead = &mut costs[at..at + 16];
            ahead[0] = ahead[usize::from(found.len % 16)].wrapping_add(found.cost());
        }

        let tokens = scratch(&mut self.tokens, len);
        let (mut at, mut count) = (0, 0);
        while at < len {
            let (word, found, ahead) = (text.word(at), matches[at], &costs[at..at + 16]);
            let fallback = draft.fallback(word, found);
            let without = ahead[usize::from(fallback.len % 16)].wrapping_add(fallback.cost());
            let loss = (without.wrapping_sub(ahead[0]) as i16).clamp(-MAX_CHANGE, MAX_CHANGE);
            let base =
                std::hint::select_unpredictable(found.len > 2, without, ahead[0]).wrapping_sub(1);
            let values: [u8; MAX_SYMBOL_LEN] = std::array::from_fn(|less| {
                (base.wrapping_sub(ahead[less + 1]) as i16).clamp(-MAX_CHANGE, MAX_CHANGE) as u8
            });
            // A short symbol is used only where nothing as long matches already.
            let shadowed = usize::from(found.len.min(2)) - usize::from(found.id == NONE);
            let possible = low_bytes(text.room(word)) & !low_bytes(shadowed);
            let values = (u64::from_le_bytes(values) & possible).to_le_bytes().map(|v| v as i8);
            tokens[count] = Token { word, values, start: at as u32, found, loss: loss as i8 };
            count += usize::from(word as u8 != text.separator);
            at += usize::from(found.len);
        }
        &mut tokens[..count]
    }
}
