//! The first step of a round: parses the text, and measures at each token what its symbol saves and
//! what a new symbol starting there would save.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::draft::{Draft, Step};
use super::effort::CHUNK_LEN;
use super::sample::{Chunk, RoundText};
use super::{ONES, costs, scratch, word_at};
use crate::arch::Isa;
use crate::codebook::MAX_SYMBOL_LEN;

/// One step of the greedy parse.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Token {
    /// The eight bytes of text that start at this token.
    pub word: u64,
    /// Entry `len - 1` is [`Self::saving_with`] that length. Entry 0 is [`Self::long_saving`].
    savings: [u8; MAX_SYMBOL_LEN],
}

impl Token {
    /// The output that a symbol of `len` bytes, two or more, would save by starting here.
    ///
    /// Only one symbol of three bytes or more can match at a position, since all that start alike
    /// share a slot. So the saving is measured as if the draft had no such symbol here.
    #[inline(always)]
    pub fn saving_with(&self, len: usize) -> i8 {
        self.savings[(len - 1) % MAX_SYMBOL_LEN].cast_signed()
    }

    /// What the symbol of three bytes or more that matched here saves, or zero if none did.
    #[inline(always)]
    pub fn long_saving(&self) -> i8 {
        self.savings[0].cast_signed()
    }
}

/// The greedy parse of a text.
pub(super) struct GreedyParse<'a> {
    pub tokens: &'a [Token],
    /// The input bytes that each token consumes. At least eight unspecified entries follow, so that
    /// a word can be loaded at any token.
    pub lens: &'a [u8],
    /// The indices of the tokens that consume one byte. A new two-byte symbol could match only at
    /// those.
    pub one_byte: &'a [u32],
    /// The total saving of each symbol of the draft, by its id.
    pub savings: [i32; 256],
}

/// Working memory for parsing, reused from round to round.
#[derive(Default)]
pub(super) struct Survey {
    tokens: Vec<Token>,
    lens: Vec<u8>,
    one_byte: Vec<u32>,
}

impl Survey {
    /// Parses `text` under `draft`.
    ///
    /// With `favours_length`, every eight bytes that remain to be parsed count as one more byte of
    /// output. Longer symbols then win ties. On very regular text that gets training out of poor
    /// tables which no single replacement would improve.
    pub fn run(&mut self, draft: &Draft, text: RoundText, favours_length: bool) -> GreedyParse<'_> {
        let tokens = scratch(&mut self.tokens, text.len());
        let lens = scratch(&mut self.lens, text.len() + MAX_SYMBOL_LEN);
        let one_byte = scratch(&mut self.one_byte, text.len());
        let (mut savings, mut count) = ([0; 256], 0);
        let mut chunk_costs = ChunkCosts::zeroed();
        let mut one_byte_count = 0;
        for chunk in text.chunks() {
            chunk_costs.measure(draft, chunk, favours_length);
            let room = tokens[count..].first_chunk_mut().zip(lens[count..].first_chunk_mut());
            count += room.map_or(0, |(tokens, lens)| {
                chunk_costs.walk(draft, chunk, tokens, lens, &mut savings)
            });
        }

        let (groups, rest) = lens[..count].as_chunks::<8>();
        let mut list = |first: usize, lens: &[u8]| {
            let (room, mut found) = (&mut one_byte[one_byte_count..][..lens.len()], 0);
            for (at, &len) in lens.iter().enumerate() {
                room[found] = (first + at) as u32;
                found += usize::from(len == 1);
            }
            one_byte_count += found;
        };
        groups.iter().enumerate().for_each(|(number, lens)| list(8 * number, lens));
        list(8 * groups.len(), rest);
        GreedyParse {
            tokens: &tokens[..count],
            lens,
            one_byte: &one_byte[..one_byte_count],
            savings,
        }
    }
}

/// For each position in a chunk, what a greedy parse that started there would do.
#[derive(Zeroable)]
struct ChunkCosts {
    /// The longest match at each position.
    steps: [Step; CHUNK_LEN],
    /// The bytes of output from each position to the chunk's end. Zeros follow, so that adding any
    /// `u8` to a position stays in bounds.
    costs: [u8; CHUNK_LEN + 256],
}

impl ChunkCosts {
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

    /// The bytes of output from `at` to the chunk's end if the first step is `step`. The sum
    /// overflows only if the whole chunk is escapes.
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
            // One subtraction gives the savings of all eight lengths. Adding 128 to each byte first
            // keeps it from borrowing from its neighbour. A saving beyond a signed byte comes out
            // wrong, which is rare and harms only the estimate.
            let biased = (u64::from(after_code) + 128).wrapping_mul(ONES);
            let savings = biased.wrapping_sub(word_at(&self.costs, at + 1)) ^ (ONES << 7);
            *token = Token { word: word_at(chunk, at), savings: savings.to_le_bytes() };
            (token.savings[0], *token_len) = (long_saving, len);
            at += usize::from(len);
        }
        CHUNK_LEN
    }
}
