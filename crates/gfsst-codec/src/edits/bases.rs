//! Chooses each value's base: the recent value that has the most of its substrings.
//!
//! The choice for one value does not depend on those for others, so a GPU can make all at once.

use crate::arch::Masks;

/// How many values back a base may lie. Looking further gains under 1%.
pub const REACH: usize = 32;
/// A signature covers this many bytes from the start of its value.
pub const SIGNED_LEN: usize = 256;
/// The bytes in each substring of a signature.
pub const GRAM_LEN: usize = 4;
pub const SIGNATURE_BITS: usize = 512;
/// A substring that the base lacks must be written out, so it costs this many that the base has to spare.
pub const MISSING_COST: u32 = 3;
/// What any base but the previous value costs more, since the script must name it.
pub const NAMING_COST: u32 = 20;

/// The bit of a signature that a substring sets.
#[inline(always)]
pub fn bit_of(gram: [u8; GRAM_LEN]) -> usize {
    (u32::from_le_bytes(gram).wrapping_mul(0x9E37_79B1) >> (32 - SIGNATURE_BITS.ilog2())) as usize
}

const WORDS: usize = SIGNATURE_BITS / 64;

/// Sets the byte of each substring's bit. Unlike setting the bits, these stores need not wait for each other.
///
/// Inlined among wide vectors, the loop is vectorised, and then spends more on taking those apart than it saves.
#[inline(never)]
fn mark_grams(signed: &[u8], is_set: &mut [u8; SIGNATURE_BITS]) {
    for gram in signed.windows(GRAM_LEN) {
        is_set[bit_of(bytemuck::pod_read_unaligned(gram))] = u8::MAX;
    }
}

/// The set of a value's hashed substrings.
#[inline(always)]
fn signature(value: &[u8], masks: Masks) -> [u64; WORDS] {
    let mut is_set = [0; SIGNATURE_BITS];
    mark_grams(&value[..value.len().min(SIGNED_LEN)], &mut is_set);
    let mut words = [0; WORDS];
    for (word, bytes) in words.iter_mut().zip(is_set.as_chunks().0) {
        *word = masks.top_bits(bytes);
    }
    words
}

/// The signatures of the values within reach. Each lies at its place in the block, modulo the reach.
pub struct Bases {
    /// Word by word, so that a vector has the same word of several.
    words: [[u64; REACH]; WORDS],
    ones: [u32; REACH],
}

impl Default for Bases {
    fn default() -> Self {
        Self { words: [[0; REACH]; WORDS], ones: [0; REACH] }
    }
}

impl Bases {
    /// Adds the `value` at `place` in its block, and says how far back its base lies: 0 for the first.
    #[inline(always)]
    pub fn choose(&mut self, place: usize, value: &[u8], masks: Masks) -> usize {
        let own = signature(value, masks);
        let ones: u32 = own.iter().map(|word| word.count_ones()).sum();
        let cost = |shared: u32, other: u32| MISSING_COST * (ones - shared) + (other - shared);
        let previous = place.wrapping_sub(1) % REACH;
        let shared_with = |slot: usize| {
            let mut shared = 0;
            for (own, all) in own.iter().zip(&self.words) {
                shared += u64::from((own & all[slot]).count_ones());
            }
            shared as u32
        };
        let distance =
            if place < 2 || cost(shared_with(previous), self.ones[previous]) <= NAMING_COST {
                place.min(1)
            } else {
                // With the distance in the low byte, the least number is the nearest of the cheapest bases.
                let mut best = u32::MAX;
                for slot in 0..REACH {
                    let distance = (previous as u32).wrapping_sub(slot as u32) % REACH as u32 + 1;
                    let naming = if distance == 1 { 0 } else { NAMING_COST };
                    let own = (cost(shared_with(slot), self.ones[slot]) + naming) << 8 | distance;
                    best = best.min(own | u32::from(distance > place as u32).wrapping_neg());
                }
                usize::from(best as u8)
            };
        self.words.iter_mut().zip(own).for_each(|(all, own)| all[place % REACH] = own);
        self.ones[place % REACH] = ones;
        distance
    }
}
