//! Estimates the total saving of every string by adding up savings in hash buckets that store no
//! keys.
//!
//! Strings that collide share a sum, and the last string to fall in a bucket represents it. That is
//! usually the bucket's most frequent string, which is the one that matters.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::survey::Token;
use crate::arch::vectorised;

/// The fewest buckets.
pub const MIN_BUCKETS: usize = 256;
/// The most buckets at any level.
const MAX_BUCKETS: usize = 1 << 16;
/// Buckets that are compared at a time.
const GROUP: usize = 64;

#[derive(Zeroable)]
pub(super) struct Buckets {
    /// The sum of each bucket, which is zero between uses. A sum may overflow, but only for a
    /// string so frequent that the first, short rounds have already found it.
    sums: [i16; MAX_BUCKETS],
    /// The index of the last token that fell in each bucket. Unspecified where none has.
    last_tokens: [u32; MAX_BUCKETS],
    /// For each group with sums above the threshold: a bit for each such bucket, and the index of
    /// the group's first bucket.
    above: [(u64, usize); MAX_BUCKETS / GROUP + 1],
}

/// How strings of one length are put in buckets.
#[derive(Clone, Copy)]
pub(super) struct Hash {
    multiplier: u64,
    pub len: usize,
    pub buckets: usize,
}

impl Hash {
    /// The hash for strings of `len` bytes. It changes with `round`, so strings that collide in one
    /// round are unlikely to in the next.
    pub fn new(len: usize, round: usize, tokens: usize, max_buckets: usize) -> Self {
        let mixed =
            0xD6E8_FEB8_6659_FD93u64.wrapping_mul(round as u64).wrapping_add(0x9E37_79B9_7F4A_7C15);
        // The multiplier's low bytes are zero, so the bytes that follow the string overflow out of
        // the product.
        let multiplier = (mixed >> (64 - 8 * len) | 1) << (64 - 8 * len);
        let buckets = (tokens + tokens / 2).next_power_of_two().clamp(MIN_BUCKETS, max_buckets);
        Self { multiplier, len, buckets }
    }

    #[inline(always)]
    fn bucket(self, word: u64) -> usize {
        usize::from(
            (word.wrapping_mul(self.multiplier) >> (u64::BITS - self.buckets.ilog2())) as u16,
        )
    }
}

impl Buckets {
    /// Adds the string that starts at `token`, whose number is `index`.
    #[inline(always)]
    pub fn add(&mut self, hash: Hash, index: usize, token: &Token) {
        let bucket = hash.bucket(token.word);
        self.sums[bucket] = self.sums[bucket].wrapping_add(token.saving_with(hash.len).into());
        self.last_tokens[bucket] = index as u32;
    }

    #[inline(never)]
    pub fn add_all(&mut self, hash: Hash, tokens: &[Token]) {
        vectorised(
            #[inline(always)]
            move || {
                let (groups, rest) = tokens.as_chunks::<8>();
                for (number, group) in groups.iter().enumerate() {
                    for (at, token) in group.iter().enumerate() {
                        self.add(hash, 8 * number + at, token);
                    }
                }
                for (index, token) in (8 * groups.len()..).zip(rest) {
                    self.add(hash, index, token);
                }
            },
        );
    }

    #[inline(always)]
    pub fn total(&self, hash: Hash) -> i32 {
        self.sums[..hash.buckets].iter().map(|&sum| i32::from(sum)).sum()
    }

    /// Gives `take` the sum and the last token of each bucket above `threshold`, and empties all.
    #[inline(always)]
    pub fn drain(&mut self, hash: Hash, threshold: i16, mut take: impl FnMut(i16, u32)) {
        let mut groups = 0;
        for (group, sums) in self.sums[..hash.buckets].as_chunks().0.iter().enumerate() {
            let above = bits_above(sums, threshold);
            self.above[groups] = (above, GROUP * group);
            groups += usize::from(above != 0);
        }
        // One flat loop visits the buckets of all groups. An inner loop for each group would
        // mispredict its exit.
        let (mut group, mut above) = (0, self.above[0].0);
        while group < groups.min(MAX_BUCKETS / GROUP) {
            let bucket = (self.above[group].1 + above.trailing_zeros() as usize) % MAX_BUCKETS;
            let (rest, next) = (above & (above - 1), self.above[group + 1].0);
            group += usize::from(rest == 0);
            above = select_unpredictable(rest == 0, next, rest);
            take(self.sums[bucket], self.last_tokens[bucket]);
        }
        self.sums[..hash.buckets].fill(0);
    }
}

/// A bit for each of `sums` that is above `threshold`, the first being the lowest.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn bits_above(sums: &[i16; GROUP], threshold: i16) -> u64 {
    use std::arch::x86_64::*;

    let pairs: [[__m128i; 2]; 4] = bytemuck::must_cast(*sums);
    // SAFETY: every x86-64 CPU has SSE2.
    pairs.into_iter().rfold(0, |bits, [low, high]| unsafe {
        let is_above = |sums| _mm_cmpgt_epi16(sums, _mm_set1_epi16(threshold));
        bits << 16 | _mm_movemask_epi8(_mm_packs_epi16(is_above(low), is_above(high))) as u64
    })
}

/// A bit for each of `sums` that is above `threshold`, the first being the lowest.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn bits_above(sums: &[i16; GROUP], threshold: i16) -> u64 {
    crate::bits::pack(&std::array::from_fn(|at| u8::from(sums[at] > threshold)), 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_buckets_above_the_threshold_are_drained() {
        let (mut rng, mut buckets) =
            (fastrand::Rng::with_seed(1), bytemuck::zeroed_box::<Buckets>());
        for (tokens, threshold) in [(0, 0), (2000, 990), (2000, 1000), (MAX_BUCKETS, -1001)] {
            let hash = Hash::new(3, 0, tokens, MAX_BUCKETS);
            buckets.sums[..hash.buckets].fill_with(|| rng.i16(-1000..=1000));
            buckets.last_tokens.iter_mut().for_each(|last| *last = rng.u32(..));
            let all = buckets
                .sums
                .into_iter()
                .zip(buckets.last_tokens.iter().copied())
                .take(hash.buckets);
            let expected: Vec<_> = all.filter(|&(sum, _)| sum > threshold).collect();
            let mut found = Vec::new();
            buckets.drain(hash, threshold, |sum, last| found.push((sum, last)));
            assert!(found == expected && buckets.sums.iter().all(|&sum| sum == 0));
        }
    }
}
