//! Chooses each value's base: the recent value that has the most of its substrings.
//!
//! The choice for one value does not depend on those for others, so a GPU can make all at once.

use super::MAX_BLOCK_VALUES;
use crate::bits::top_bits;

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

/// The set of a value's hashed substrings.
#[derive(Clone, Copy, Default)]
struct Signature {
    words: [u64; SIGNATURE_BITS / 64],
    ones: u32,
}

impl Signature {
    #[inline(always)]
    fn of(value: &[u8]) -> Self {
        // Storing a byte for each bit lets the stores overlap, where setting bits would make each wait.
        let mut is_set = [0; SIGNATURE_BITS];
        for gram in value[..value.len().min(SIGNED_LEN)].windows(GRAM_LEN) {
            is_set[bit_of([gram[0], gram[1], gram[2], gram[3]])] = u8::MAX;
        }
        let mut signature = Self::default();
        for (word, bytes) in signature.words.iter_mut().zip(is_set.as_chunks().0) {
            *word = top_bits(bytes);
            signature.ones += word.count_ones();
        }
        signature
    }

    #[inline(always)]
    fn cost_of(&self, base: &Self) -> u32 {
        let mut shared = 0;
        for (own, other) in self.words.iter().zip(&base.words) {
            shared += (own & other).count_ones();
        }
        MISSING_COST * (self.ones - shared) + (base.ones - shared)
    }
}

/// The signatures of a block's values so far.
pub struct Bases(Box<[Signature; MAX_BLOCK_VALUES]>);

impl Default for Bases {
    fn default() -> Self {
        Self(Box::new([Signature::default(); MAX_BLOCK_VALUES]))
    }
}

impl Bases {
    /// Adds the `value` at `place` in its block, and says how far back its base lies: 0 for the first.
    #[inline(always)]
    pub fn choose(&mut self, place: usize, value: &[u8]) -> usize {
        let own = Signature::of(value);
        self.0[place] = own;
        let Some((previous, earlier)) = self.0[place.saturating_sub(REACH)..place].split_last()
        else {
            return 0;
        };
        let cost = own.cost_of(previous);
        if cost <= NAMING_COST {
            return 1;
        }
        // With the distance in the low byte, the least number is the nearest of the cheapest bases.
        let mut best = cost << 8 | 1;
        for (base, distance) in earlier.iter().rev().zip(2..) {
            best = best.min((own.cost_of(base) + NAMING_COST) << 8 | distance);
        }
        usize::from(best as u8)
    }
}
