//! The third step of a round: counts exactly what challengers save, without letting two of them
//! count the same text.
//!
//! A first count adds up every use of each challenger, and its gain by that count becomes its
//! priority. In a second count each use *claims* the tokens that it covers, the highest priority
//! wins each token, and a use counts only if it wins all of its tokens. A challenger stays only if
//! it gains in both counts.

use std::array;
use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::candidates::Challenger;
use super::draft::{NO_WORD, low_bytes};
use super::slot::{SLOT_ARRAY_LEN, long_slot, pair_slot};
use super::standing::Standing;
use super::survey::{GreedyParse, Token};
use super::{ONES, scratch, word_at};
use crate::codebook::MAX_SYMBOL_LEN;

/// Priorities are capped at this, so that a claim's strength fits 16 bits.
pub const MAX_PRIORITY: usize = 1023;
/// Claims stop at multiples of this many tokens, so that a GPU warp can settle each run of tokens
/// alone.
const RUN_TOKENS: usize = 32;

/// An occurrence of a challenger, which starts at a token.
#[derive(Clone, Copy, Zeroable)]
struct Use {
    token: u32,
    slot: u16,
    saving: i8,
    /// What the use counts for if another wins its text: the saving of the long symbol that matches
    /// here now. The winner replaces that symbol here anyway, so evicting it loses nothing.
    saving_if_beaten: i8,
}

/// A use's claim on its own token and on the `reach` tokens after it. The greatest `strength` wins.
#[derive(Clone, Copy, Zeroable)]
struct Claim {
    strength: i16,
    reach: u16,
}

impl Claim {
    /// A mask for the claim's token and each of the next seven: all ones where the claim covers
    /// that token.
    #[inline(always)]
    fn covered(self) -> &'static [i16] {
        static EDGE: [i16; 15] = [-1, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, 0];
        &EDGE[usize::from(!self.reach) % MAX_SYMBOL_LEN..][..MAX_SYMBOL_LEN]
    }
}

/// The challenger of each slot and its counts, as one array for each field.
#[derive(Zeroable)]
struct ChallengerSlots {
    words: [u64; SLOT_ARRAY_LEN],
    /// Selects the challenger's bytes in a word. Zero if the slot has no challenger.
    masks: [u64; SLOT_ARRAY_LEN],
    lens: [u8; SLOT_ARRAY_LEN],
    /// The saving counted so far. Each count leaves it zero again.
    savings: [i32; SLOT_ARRAY_LEN],
    /// The worth that the challenger must exceed to take its slot.
    bars: [i32; SLOT_ARRAY_LEN],
    /// The challenger's gain in the first count, or zero if it gained nothing.
    priorities: [i16; SLOT_ARRAY_LEN],
}

#[derive(Default)]
pub(super) struct Claims {
    by_slot: Option<Box<ChallengerSlots>>,
    /// The tokens at which challengers match.
    matches: Vec<u32>,
    uses: Vec<Use>,
    claims: Vec<Claim>,
    /// The strongest claim on each token.
    owners: Vec<i16>,
}

impl Claims {
    /// Keeps the `challengers` that gain, and sets their worth.
    #[inline(always)]
    pub fn settle(
        &mut self,
        standing: &Standing,
        parse: &GreedyParse,
        challengers: &mut Vec<Challenger>,
    ) {
        let by_slot = self.by_slot.get_or_insert_with(ChallengerSlots::new);
        let max_tokens = standing.text.len();
        let (matches, uses) =
            (scratch(&mut self.matches, max_tokens), scratch(&mut self.uses, 2 * max_tokens));
        challengers.iter().for_each(|challenger| by_slot.enter(challenger));
        let longs =
            by_slot.find_uses(parse.tokens, (0..).zip(parse.tokens), long_slot, matches, uses);
        let one_byte = parse.one_byte.iter().map(|&index| (index, &parse.tokens[index as usize]));
        let pairs =
            by_slot.find_uses(parse.tokens, one_byte, pair_slot, matches, &mut uses[longs..]);
        by_slot.rank(standing, challengers);

        let owners = scratch(&mut self.owners, max_tokens + MAX_SYMBOL_LEN);
        let owners = &mut owners[..parse.tokens.len() + MAX_SYMBOL_LEN];
        let claims = scratch(&mut self.claims, 2 * max_tokens);
        by_slot.contest(parse, &uses[..longs + pairs], claims, owners);
        by_slot.judge(challengers);
    }
}

impl ChallengerSlots {
    fn new() -> Box<Self> {
        let mut by_slot: Box<Self> = bytemuck::zeroed_box();
        by_slot.words.fill(NO_WORD);
        by_slot
    }

    fn enter(&mut self, &Challenger { symbol, slot, .. }: &Challenger) {
        let (slot, len) = (slot % SLOT_ARRAY_LEN, symbol.len());
        (self.words[slot], self.masks[slot], self.lens[slot]) =
            (symbol.word(), low_bytes(len), len as u8);
    }

    /// Finds the uses of challengers at the `candidates`, which are some of `tokens` with their
    /// indices. Writes them to `uses`, adds up their savings, and returns how many there are.
    #[inline(never)]
    fn find_uses<'a>(
        &mut self,
        tokens: &[Token],
        candidates: impl Iterator<Item = (u32, &'a Token)>,
        slot_of: impl Fn(u64) -> usize,
        matches: &mut [u32],
        uses: &mut [Use],
    ) -> usize {
        let mut count = 0;
        for (index, token) in candidates {
            let slot = slot_of(token.word) % SLOT_ARRAY_LEN;
            matches[count] = index;
            count += usize::from(token.word & self.masks[slot] == self.words[slot]);
        }
        for (found, &index) in uses.iter_mut().zip(&matches[..count]) {
            let token = &tokens[index as usize];
            let slot = slot_of(token.word) % SLOT_ARRAY_LEN;
            let (saving, saving_if_beaten) =
                (token.saving_with(self.lens[slot].into()), token.long_saving());
            *found = Use { token: index, slot: slot as u16, saving, saving_if_beaten };
            self.savings[slot] += i32::from(saving);
        }
        count
    }

    /// Ends the first count: turns each challenger's saving into its priority, and sets its worth
    /// to what it would be with no saving, ready for the second count.
    #[inline(always)]
    fn rank(&mut self, standing: &Standing, challengers: &mut [Challenger]) {
        for challenger in challengers {
            let slot = challenger.slot % SLOT_ARRAY_LEN;
            challenger.worth = standing.worth(challenger, 0);
            self.bars[slot] = standing.loss(slot);
            let gain = challenger.worth + std::mem::take(&mut self.savings[slot]) - self.bars[slot];
            (self.words[slot], self.masks[slot]) = (NO_WORD, 0);
            self.priorities[slot] = gain.clamp(0, MAX_PRIORITY as i32) as i16;
        }
    }

    /// Keeps the `challengers` that gain by both counts.
    #[inline(always)]
    fn judge(&mut self, challengers: &mut Vec<Challenger>) {
        let (all, mut kept) = (&mut challengers[..], 0);
        for index in 0..all.len() {
            let slot = all[index].slot % SLOT_ARRAY_LEN;
            let worth = all[index].worth + std::mem::take(&mut self.savings[slot]);
            all[kept] = Challenger { worth, ..all[index] };
            kept += usize::from((self.priorities[slot] > 0) & (worth > self.bars[slot]));
        }
        challengers.truncate(kept);
    }

    /// The second count. Challengers that gained nothing in the first still make claims, but lose
    /// to all others.
    #[inline(always)]
    fn contest(
        &mut self,
        parse: &GreedyParse,
        uses: &[Use],
        claims: &mut [Claim],
        owners: &mut [i16],
    ) {
        owners.fill(0);
        for (found, claim) in uses.iter().zip(&mut *claims) {
            let (token, slot) = (found.token as usize, usize::from(found.slot) % SLOT_ARRAY_LEN);
            // The earlier of two uses with equal priority wins, so overlapping uses of one
            // challenger count once.
            let followers = !token % RUN_TOKENS;
            let strength = self.priorities[slot] * RUN_TOKENS as i16 + followers as i16;
            let reach = followers.min(reach(word_at(parse.lens, token), self.lens[slot]));
            *claim = Claim { strength, reach: reach as u16 };
            let (owners, covered) = (&mut owners[token..token + MAX_SYMBOL_LEN], claim.covered());
            let claimed: [i16; MAX_SYMBOL_LEN] =
                array::from_fn(|at| owners[at].max(strength & covered[at]));
            owners.copy_from_slice(&claimed);
        }
        for (found, claim) in uses.iter().zip(&*claims) {
            let (token, covered) = (found.token as usize, claim.covered());
            let owners = &owners[token..token + MAX_SYMBOL_LEN];
            let is_beaten = |at: usize| owners[at] & covered[at] > claim.strength;
            let loses = (0..MAX_SYMBOL_LEN).fold(false, |loses, at| loses | is_beaten(at));
            let saving = select_unpredictable(loses, found.saving_if_beaten, found.saving);
            self.savings[usize::from(found.slot) % SLOT_ARRAY_LEN] += i32::from(saving);
        }
    }
}

/// How many tokens after the first are needed to cover `len` bytes. `lens` holds the lengths of
/// eight consecutive tokens, one to a byte.
#[inline(always)]
fn reach(lens: u64, len: u8) -> usize {
    // The product makes each byte a running total, whose top bit is set once the total reaches
    // `len`.
    let is_enough = lens.wrapping_add(128 - u64::from(len)).wrapping_mul(ONES) & (ONES << 7);
    (is_enough | 1 << 63).trailing_zeros() as usize / 8
}
