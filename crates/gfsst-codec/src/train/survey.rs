//! Measures, at each step of the parse, what the symbol there saves and what others would.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::draft::{Draft, Step};
use super::sample::{CHUNK_LEN, Chunk, Text};
use super::{ONES, costs, scratch, word_at};
use crate::arch::Isa;
use crate::codebook::MAX_SYMBOL_LEN;

/// One step of the greedy parse.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Token {
    /// The text from here on.
    pub word: u64,
    /// See [`Self::saving_with`]. The first is what the long symbol found here saves, or zero.
    savings: [u8; MAX_SYMBOL_LEN],
}

impl Token {
    /// The output that a symbol of `len` bytes, two or more, would save by starting here.
    ///
    /// Only one long symbol can match at a place, so for those it is against a table with none.
    #[inline(always)]
    pub fn saving_with(&self, len: usize) -> i8 {
        self.savings[(len - 1) % MAX_SYMBOL_LEN].cast_signed()
    }

    #[inline(always)]
    pub fn long_saving(&self) -> i8 {
        self.savings[0].cast_signed()
    }
}

/// The greedy parse of a text.
pub(super) struct Parse<'a> {
    pub tokens: &'a [Token],
    /// The bytes that each token consumes, and then junk enough to load a word.
    pub lens: &'a [u8],
    /// Which tokens consume one byte. Only there could a new pair match.
    pub one_byte: &'a [u32],
    /// What each symbol of the draft saves.
    pub savings: [i32; 256],
}

#[derive(Default)]
pub(super) struct Survey {
    tokens: Vec<Token>,
    lens: Vec<u8>,
    one_byte: Vec<u32>,
}

impl Survey {
    /// Parses `text` under `draft`.
    ///
    /// If it `favours_length`, every eight bytes still to parse cost a toll of one. Longer symbols
    /// then win ties, which frees regular text from tables that no single change would improve.
    pub fn take(&mut self, draft: &Draft, text: Text, favours_length: bool) -> Parse<'_> {
        let tokens = scratch(&mut self.tokens, text.len());
        let lens = scratch(&mut self.lens, text.len() + MAX_SYMBOL_LEN);
        let one_byte = scratch(&mut self.one_byte, text.len());
        let (mut savings, mut count) = ([0; 256], 0);
        let mut places = Places::zeroed();
        let mut ones = 0;
        for chunk in text.chunks() {
            places.measure(draft, chunk, favours_length);
            let room = tokens[count..].first_chunk_mut().zip(lens[count..].first_chunk_mut());
            count += room
                .map_or(0, |(tokens, lens)| places.walk(draft, chunk, tokens, lens, &mut savings));
        }

        let (groups, rest) = lens[..count].as_chunks::<8>();
        let mut list = |first: usize, lens: &[u8]| {
            let (room, mut found) = (&mut one_byte[ones..][..lens.len()], 0);
            for (at, &len) in lens.iter().enumerate() {
                room[found] = (first + at) as u32;
                found += usize::from(len == 1);
            }
            ones += found;
        };
        groups.iter().enumerate().for_each(|(number, lens)| list(8 * number, lens));
        list(8 * groups.len(), rest);
        Parse { tokens: &tokens[..count], lens, one_byte: &one_byte[..ones], savings }
    }
}

/// What a parse would do from each place of a chunk.
#[derive(Zeroable)]
struct Places {
    /// The greedy match.
    steps: [Step; CHUNK_LEN],
    /// The output up to the chunk's end, and zero from there on, as far as any byte can index.
    costs: [u8; CHUNK_LEN + 256],
}

impl Places {
    #[inline(never)]
    fn measure(&mut self, draft: &Draft, chunk: &Chunk, favours_length: bool) {
        for (group, steps) in self.steps.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            for (at, step) in steps.iter_mut().enumerate() {
                *step = *draft.longest(word_at(chunk, 8 * group + at));
            }
        }
        if let Some(costs) = self.costs.first_chunk_mut() {
            costs::measure(Isa::current(), &self.steps, favours_length.into(), costs);
        }
    }

    /// The cost of a parse that starts with `step` at `at`. Only a chunk of escapes wraps it.
    #[inline(always)]
    fn cost_with(&self, step: &Step, at: usize) -> u8 {
        self.costs[at + usize::from(step.len)].wrapping_add(step.cost)
    }

    /// Follows the parse from the chunk's start, and returns how many tokens it has.
    #[inline(never)]
    fn walk(
        &self,
        draft: &Draft,
        chunk: &Chunk,
        tokens: &mut [Token; CHUNK_LEN],
        lens: &mut [u8; CHUNK_LEN],
        symbol_savings: &mut [i32; 256],
    ) -> usize {
        let mut at = 0;
        for (count, (token, token_len)) in tokens.iter_mut().zip(lens).enumerate() {
            let Some(step) = self.steps.get(at) else { return count };
            let (id, len, cost) = (step.id, step.len, self.cost_with(step, at));
            let saving = self.cost_with(draft.fallback(id), at).wrapping_sub(cost);
            symbol_savings[usize::from(id)] += i32::from(saving.cast_signed());

            let long_saving = select_unpredictable(len > 2, saving, 0);
            let after_code = cost.wrapping_add(long_saving).wrapping_sub(1);
            // A bias keeps each byte from borrowing. The rare saving too great for that is junk.
            let biased = (u64::from(after_code) + 128).wrapping_mul(ONES);
            let savings = biased.wrapping_sub(word_at(&self.costs, at + 1)) ^ (ONES << 7);
            *token = Token { word: word_at(chunk, at), savings: savings.to_le_bytes() };
            (token.savings[0], *token_len) = (long_saving, len);
            at += usize::from(len);
        }
        CHUNK_LEN
    }
}
