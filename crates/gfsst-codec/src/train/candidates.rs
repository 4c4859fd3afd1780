//! The second step of a round: finds, for each slot, the string that would gain the most by taking
//! it.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::buckets::{Buckets, Hash};
use super::draft::{NONE, low_bytes};
use super::effort::Effort;
use super::slot::{SLOT_ARRAY_LEN, SLOTS, long_slot, pair_slot};
use super::standing::Standing;
use super::survey::{GreedyParse, Token};
use crate::bits::{pack, places};
use crate::codebook::{MAX_SYMBOL_LEN, Symbol};

/// Estimated gains are capped at this, so that they fit their field in a bid.
pub const MAX_ESTIMATE: usize = (1 << 14) - 1;

/// A string that may replace the holder of its slot.
#[derive(Clone, Copy)]
pub(super) struct Challenger {
    pub symbol: Symbol,
    pub slot: usize,
    /// Its worth, which is zero until its claims have been counted.
    pub worth: i32,
}

/// Working memory for finding challengers.
#[derive(Zeroable)]
pub(super) struct Finder {
    buckets: Buckets,
    /// The best bid for each slot, or zero. From the high bits down, a bid packs the estimated
    /// gain, the string's length and the index of a token where it occurs, so the greatest number
    /// is the best bid. All are zero between rounds.
    bids: [u64; SLOT_ARRAY_LEN],
    /// The slots that have a bid.
    contested: [u16; SLOT_ARRAY_LEN],
    contested_count: usize,
}

impl Finder {
    /// Lists the challengers of two bytes or more.
    #[inline(always)]
    pub fn find(
        &mut self,
        standing: &Standing,
        parse: &GreedyParse,
        (round, effort): (usize, Effort),
        challengers: &mut Vec<Challenger>,
    ) {
        let hash = Hash::new(2, round, parse.one_byte.len(), effort.max_buckets);
        for &index in parse.one_byte {
            self.buckets.add(hash, index as usize, &parse.tokens[index as usize]);
        }
        self.bid(standing, parse.tokens, hash, pair_slot);
        for len in 3..=MAX_SYMBOL_LEN {
            let hash = Hash::new(len, round, parse.tokens.len(), effort.max_buckets);
            self.buckets.add_all(hash, parse.tokens);
            self.bid(standing, parse.tokens, hash, long_slot);
        }

        challengers.clear();
        challengers.reserve(SLOTS);
        for &slot in &self.contested[..std::mem::take(&mut self.contested_count)] {
            let (slot, bid) = (slot.into(), std::mem::take(&mut self.bids[usize::from(slot)]));
            let symbol =
                Symbol::new(parse.tokens[bid as u32 as usize].word, (bid >> 32) as u8 as usize);
            challengers.extend(symbol.map(|symbol| Challenger { symbol, slot, worth: 0 }));
        }
    }

    /// Lets the string of each bucket with a large enough sum bid for its slot, and empties the
    /// buckets.
    #[inline(always)]
    fn bid(
        &mut self,
        standing: &Standing,
        tokens: &[Token],
        hash: Hash,
        slot_of: impl Fn(u64) -> usize,
    ) {
        let (&Standing { draft, text, .. }, len) = (standing, hash.len);
        let total = self.buckets.total(hash).max(0);
        // Other strings that hash to the same bucket inflate its sum. Allow 1.5 times the mean sum
        // for them.
        let noise = (3 * total) >> (hash.buckets.ilog2() + 1);
        let overhead = noise + text.price(len) + text.doubt(1);
        // Three occurrences of any string save about this much. In a sample, so few are mostly
        // chance.
        let chance = text.doubt(3 * total / tokens.len() as i32);
        let threshold = (overhead + standing.bar.max(chance)).min(i16::MAX.into()) as i16;
        let (mask, mut count) = (low_bytes(len), self.contested_count);
        let (bids, contested) = (&mut self.bids, &mut self.contested);
        self.buckets.drain(
            hash,
            threshold,
            #[inline(always)]
            |sum, token| {
                let word = tokens[token as usize].word & mask;
                let slot = slot_of(word) % SLOT_ARRAY_LEN;
                let gain =
                    (i32::from(sum) - overhead - standing.loss(slot)).min(MAX_ESTIMATE as i32);
                let is_fit = (gain > 0)
                    & !text.has_separator(word, mask)
                    & !draft.is(draft.holder(slot), word, len);
                let bid = (gain as u64) << 40 | (len as u64) << 32 | u64::from(token);
                contested[count % SLOT_ARRAY_LEN] = slot as u16;
                count += usize::from(is_fit & (bids[slot] == 0));
                bids[slot] = bids[slot].max(select_unpredictable(is_fit, bid, 0));
            },
        );
        self.contested_count = count;
    }
}

/// Adds to `winners` each byte that is now escaped and would be worth a symbol. It saves one byte
/// at each use, so it needs no estimate.
#[inline(always)]
pub(super) fn add_single_bytes(
    standing: &Standing,
    parse: &GreedyParse,
    winners: &mut Vec<Challenger>,
) {
    let mut worths = [-standing.text.price(1); 256];
    for &index in parse.one_byte {
        worths[usize::from(parse.tokens[index as usize].word as u8)] += 1;
    }
    worths[usize::from(standing.text.separator)] = 0;
    for first in (0..256).step_by(64) {
        let gains = |slot: usize| (standing.draft.holder(slot) == NONE) & (worths[slot] > 0);
        for at in places(pack(&std::array::from_fn(|at| gains(first + at).into()), 0)) {
            let (slot, worth) = (first + at, worths[first + at]);
            let symbol = Symbol::new(slot as u64, 1);
            winners.extend(symbol.map(|symbol| Challenger { symbol, slot, worth }));
        }
    }
}
