//! Counts exactly what challengers save, without letting two of them count the same text.
//!
//! The first count is of every use. In the second, each token belongs to the use that covers it and
//! whose challenger gained the most in the first, and a use pays only if all its tokens are its own.
//! Challengers that gain nothing drop out after each count.

use std::array;
use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::candidates::Challenger;
use super::draft::{NO_WORD, low_bytes};
use super::slot::{ENTRIES, long_slot, pair_slot};
use super::standing::Standing;
use super::survey::{Parse, Token};
use super::{ONES, scratch, word_at};
use crate::codebook::MAX_SYMBOL_LEN;

/// Greater gains claim no more strongly than this.
pub const MAX_PRIORITY: usize = 1023;
/// No claim reaches past an aligned run of this many tokens, so that a warp can settle each run.
const RUN_TOKENS: usize = 32;

/// A token that starts with a challenger.
#[derive(Clone, Copy, Zeroable)]
struct Use {
    token: u32,
    slot: u16,
    saving: i8,
    /// What it saves if it loses: the long symbol that it displaces is not missed there.
    consolation: i8,
}

/// How strongly a use claims its token, and how many of those after it too.
#[derive(Clone, Copy, Zeroable)]
struct Claim {
    strength: i16,
    reach: u16,
}

impl Claim {
    /// For its token and the next seven, all ones if it covers that.
    #[inline(always)]
    fn covered(self) -> &'static [i16] {
        static EDGE: [i16; 15] = [-1, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, 0];
        &EDGE[usize::from(!self.reach) % MAX_SYMBOL_LEN..][..MAX_SYMBOL_LEN]
    }
}

/// What each slot's challenger is, and how it fares.
#[derive(Zeroable)]
struct BySlot {
    words: [u64; ENTRIES],
    /// Zero where there is no challenger.
    masks: [u64; ENTRIES],
    lens: [u8; ENTRIES],
    /// Zero between counts.
    savings: [i32; ENTRIES],
    /// The worth that it must beat.
    bars: [i32; ENTRIES],
    /// Zero once it has dropped out.
    priorities: [i16; ENTRIES],
}

#[derive(Default)]
pub(super) struct Claims {
    by_slot: Option<Box<BySlot>>,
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
        parse: &Parse,
        challengers: &mut Vec<Challenger>,
    ) {
        let by_slot = self.by_slot.get_or_insert_with(BySlot::new);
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

impl BySlot {
    fn new() -> Box<Self> {
        let mut by_slot: Box<Self> = bytemuck::zeroed_box();
        by_slot.words.fill(NO_WORD);
        by_slot
    }

    fn enter(&mut self, &Challenger { symbol, slot, .. }: &Challenger) {
        let (slot, len) = (slot % ENTRIES, symbol.len());
        (self.words[slot], self.masks[slot], self.lens[slot]) =
            (symbol.word(), low_bytes(len), len as u8);
    }

    /// Lists and counts the uses among some of `tokens`, and returns how many there are.
    #[inline(never)]
    fn find_uses<'a>(
        &mut self,
        tokens: &[Token],
        suspects: impl Iterator<Item = (u32, &'a Token)>,
        slot_of: impl Fn(u64) -> usize,
        matches: &mut [u32],
        uses: &mut [Use],
    ) -> usize {
        let mut count = 0;
        for (index, token) in suspects {
            let slot = slot_of(token.word) % ENTRIES;
            matches[count] = index;
            count += usize::from(token.word & self.masks[slot] == self.words[slot]);
        }
        for (found, &index) in uses.iter_mut().zip(&matches[..count]) {
            let token = &tokens[index as usize];
            let slot = slot_of(token.word) % ENTRIES;
            let (saving, consolation) =
                (token.saving_with(self.lens[slot].into()), token.long_saving());
            *found = Use { token: index, slot: slot as u16, saving, consolation };
            self.savings[slot] += i32::from(saving);
        }
        count
    }

    /// Gives `challengers` their priorities by the first count, and the worth of saving nothing.
    #[inline(always)]
    fn rank(&mut self, standing: &Standing, challengers: &mut [Challenger]) {
        for challenger in challengers {
            let slot = challenger.slot % ENTRIES;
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
            let slot = all[index].slot % ENTRIES;
            let worth = all[index].worth + std::mem::take(&mut self.savings[slot]);
            all[kept] = Challenger { worth, ..all[index] };
            kept += usize::from((self.priorities[slot] > 0) & (worth > self.bars[slot]));
        }
        challengers.truncate(kept);
    }

    /// Those that have dropped out still claim, but more weakly than any other.
    #[inline(always)]
    fn contest(&mut self, parse: &Parse, uses: &[Use], claims: &mut [Claim], owners: &mut [i16]) {
        owners.fill(0);
        for (found, claim) in uses.iter().zip(&mut *claims) {
            let (token, slot) = (found.token as usize, usize::from(found.slot) % ENTRIES);
            // Of equal claims the earliest wins, so a challenger does not overlap itself either.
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
            let saving = select_unpredictable(loses, found.consolation, found.saving);
            self.savings[usize::from(found.slot) % ENTRIES] += i32::from(saving);
        }
    }
}

/// How many tokens after the first it takes to cover `len` bytes. The bytes of `lens` are theirs.
#[inline(always)]
fn reach(lens: u64, len: u8) -> usize {
    let is_enough = lens.wrapping_add(128 - u64::from(len)).wrapping_mul(ONES) & (ONES << 7);
    (is_enough | 1 << 63).trailing_zeros() as usize / 8
}
