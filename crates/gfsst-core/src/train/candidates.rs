//! Finds for each slot the string that would gain the most by taking it.
//!
//! Savings are summed in hash buckets that hold no keys, so the sums are estimates, and the last
//! string to fall in a bucket stands for it. That is most often its commonest.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::draft::{NONE, low_bytes};
use super::slot::{SLOTS, long_slot, pair_slot};
use super::standing::Standing;
use super::survey::{Parse, Token};
use super::word_at;
use crate::codebook::{MAX_SYMBOL_LEN, Symbol};

/// The fewest buckets.
pub const MIN_BUCKETS: usize = 256;
/// Greater estimated gains count as this.
pub const MAX_ESTIMATE: usize = (1 << 14) - 1;

/// A string that contends for a slot.
#[derive(Clone, Copy)]
pub(super) struct Challenger {
    pub symbol: Symbol,
    pub slot: usize,
    /// As last counted.
    pub worth: i32,
}

/// The most buckets at any level.
const MAX_BUCKETS: usize = 1 << 16;

#[derive(Zeroable)]
pub(super) struct Finder {
    /// Zero between uses. They wrap, which hides only strings far commoner than any that are left
    /// to find after the first, short rounds.
    sums: [i16; MAX_BUCKETS],
    /// The last token to fall in each bucket. Junk where none has.
    lasts: [u32; MAX_BUCKETS],
    /// For each slot the best bid: a gain, a length and a token, from high bits to low. Zero
    /// between uses.
    bids: [u64; SLOTS],
    /// The slots that have a bid.
    contested: [u16; SLOTS],
    contested_count: usize,
}

/// How strings of one length are put in buckets.
#[derive(Clone, Copy)]
struct Hash {
    multiplier: u64,
    buckets: usize,
}

impl Hash {
    /// `round` varies the multiplier, so that no collision lasts.
    fn new(len: usize, round: usize, tokens: usize, max_buckets: usize) -> Self {
        let mixed =
            0xD6E8_FEB8_6659_FD93u64.wrapping_mul(round as u64).wrapping_add(0x9E37_79B9_7F4A_7C15);
        // Its low zeros drop the bytes after the string.
        let multiplier = (mixed >> (64 - 8 * len) | 1) << (64 - 8 * len);
        let buckets = (tokens + tokens / 2).next_power_of_two().clamp(MIN_BUCKETS, max_buckets);
        Self { multiplier, buckets }
    }

    #[inline(always)]
    fn bucket(self, word: u64) -> usize {
        usize::from(
            (word.wrapping_mul(self.multiplier) >> (u64::BITS - self.buckets.ilog2())) as u16,
        )
    }
}

impl Finder {
    /// Lists the challengers of two bytes or more.
    pub fn find(
        &mut self,
        standing: &Standing,
        parse: &Parse,
        (round, max_buckets): (usize, usize),
        challengers: &mut Vec<Challenger>,
    ) {
        let hash = Hash::new(2, round, parse.one_byte.len(), max_buckets);
        for &index in parse.one_byte {
            self.add(hash, index as usize, &parse.tokens[index as usize], 2);
        }
        self.bid(standing, parse.tokens, 2, hash, pair_slot);
        for len in 3..=MAX_SYMBOL_LEN {
            let hash = Hash::new(len, round, parse.tokens.len(), max_buckets);
            self.add_all(hash, parse.tokens, len);
            self.bid(standing, parse.tokens, len, hash, long_slot);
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

    #[inline(always)]
    fn add(&mut self, hash: Hash, index: usize, token: &Token, len: usize) {
        let bucket = hash.bucket(token.word);
        self.sums[bucket] = self.sums[bucket].wrapping_add(token.saving_with(len).into());
        self.lasts[bucket] = index as u32;
    }

    #[inline(never)]
    fn add_all(&mut self, hash: Hash, tokens: &[Token], len: usize) {
        let (groups, rest) = tokens.as_chunks::<4>();
        for (number, group) in groups.iter().enumerate() {
            (0..4).for_each(|at| self.add(hash, 4 * number + at, &group[at], len));
        }
        (4 * groups.len()..).zip(rest).for_each(|(index, token)| self.add(hash, index, token, len));
    }

    /// Lets the string of each bucket that stands out bid for its slot, and empties the buckets.
    #[inline(never)]
    fn bid(
        &mut self,
        standing: &Standing,
        tokens: &[Token],
        len: usize,
        hash: Hash,
        slot_of: impl Fn(u64) -> usize,
    ) {
        let (sums, Standing { draft, text, .. }) = (&mut self.sums[..hash.buckets], standing);
        let total = sums.iter().fold(0, |total, &sum| total + i32::from(sum)).max(0);
        // Strings that merely share a bucket add about this much to it: the mean and half again.
        let noise = (3 * total) >> (hash.buckets.ilog2() + 1);
        let overhead = noise + text.price(len) + text.doubt(1);
        // Any string that occurs three times saves about this much, and most of those by chance.
        let chance = text.doubt(3 * total / tokens.len() as i32);
        let threshold = (overhead + standing.bar.max(chance)).min(i16::MAX.into()) as i16;
        let mask = low_bytes(len);
        for (sums, lasts) in
            sums.as_chunks_mut::<64>().0.iter_mut().zip(self.lasts.as_chunks::<64>().0)
        {
            let mut hot = bits_of(std::array::from_fn(|at| sums[at] > threshold));
            while hot != 0 {
                let at = hot.trailing_zeros() as usize;
                hot &= hot - 1;
                let word = tokens[lasts[at] as usize].word & mask;
                let slot = slot_of(word);
                let gain =
                    (i32::from(sums[at]) - overhead - standing.loss(slot)).min(MAX_ESTIMATE as i32);
                let is_fit = (gain > 0)
                    & !text.has_separator(word, mask)
                    & !draft.is(draft.holder(slot), word, len);
                let bid = (gain as u64) << 40 | (len as u64) << 32 | u64::from(lasts[at]);
                self.contested[self.contested_count] = slot as u16;
                self.contested_count += usize::from(is_fit & (self.bids[slot] == 0));
                self.bids[slot] = self.bids[slot].max(select_unpredictable(is_fit, bid, 0));
            }
            *sums = [0; 64];
        }
    }
}

/// A bit for each of `flags`, the first being the lowest.
#[inline(always)]
fn bits_of(flags: [bool; 64]) -> u64 {
    let bytes = flags.map(u8::from);
    let gather = |word: u64| word.wrapping_mul(0x0102_0408_1020_4080) >> 56;
    (0..8).fold(0, |bits, at| bits | gather(word_at(&bytes, 8 * at)) << (8 * at))
}

/// Adds the escaped bytes that would gain by being symbols. Their savings are counted exactly.
pub(super) fn add_single_bytes(standing: &Standing, parse: &Parse, winners: &mut Vec<Challenger>) {
    let mut counts = [0; 256];
    for &index in parse.one_byte {
        counts[usize::from(parse.tokens[index as usize].word as u8)] += 1;
    }
    counts[usize::from(standing.text.separator)] = 0;
    let escaped = (0..256).filter(|&slot| standing.draft.holder(slot) == NONE);
    winners.extend(escaped.filter_map(|slot| {
        let worth = counts[slot] - standing.text.price(1);
        Some(Challenger { symbol: Symbol::new(slot as u64, 1).filter(|_| worth > 0)?, slot, worth })
    }));
}
