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
/// The odd number that a substring is multiplied by, to hash it.
pub const GRAM_MULTIPLIER: u32 = 0x9E37_79B1;
/// The bits that those hashes are spread over.
pub const SIGNATURE_BITS: usize = 512;
/// A substring that the base lacks must be written out, so it costs this many that the base has to spare.
pub const MISSING_COST: u32 = 3;
/// What any base but the previous value costs more, since the script must name it.
pub const NAMING_COST: u32 = 20;
/// Level best writes a script for this many of the cheapest earlier values, besides the previous one.
pub const RIVAL_BASES: usize = 3;

/// The bit of a signature that a substring sets.
#[inline(always)]
pub fn bit_of(gram: [u8; GRAM_LEN]) -> usize {
    (u32::from_le_bytes(gram).wrapping_mul(GRAM_MULTIPLIER) >> (32 - SIGNATURE_BITS.ilog2()))
        as usize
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
pub struct Signature {
    words: [u64; WORDS],
    ones: u32,
}

impl Signature {
    #[inline(always)]
    pub fn of(value: &[u8], masks: Masks) -> Self {
        let mut is_set = [0; SIGNATURE_BITS];
        mark_grams(&value[..value.len().min(SIGNED_LEN)], &mut is_set);
        let mut words = [0; WORDS];
        for (word, bytes) in words.iter_mut().zip(is_set.as_chunks().0) {
            *word = masks.top_bits(bytes);
        }
        Self { words, ones: words.iter().map(|word| word.count_ones()).sum() }
    }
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
    /// Adds the signature of the value at `place`.
    #[inline(always)]
    pub fn push(&mut self, place: usize, own: &Signature) {
        self.words.iter_mut().zip(own.words).for_each(|(all, own)| all[place % REACH] = own);
        self.ones[place % REACH] = own.ones;
    }

    /// How far back the cheapest base lies for the value at `place`, which is not the first.
    #[inline(always)]
    pub fn cheapest(&self, place: usize, own: &Signature) -> usize {
        if self.rank(place, own, (place - 1) % REACH) >> 8 <= NAMING_COST {
            return 1;
        }
        let mut least = u32::MAX;
        for slot in 0..REACH {
            least = least.min(self.rank(place, own, slot));
        }
        usize::from(least as u8)
    }

    /// The same for the previous value, and then for the cheapest few of the others.
    pub fn shortlist(&self, place: usize, own: &Signature) -> impl Iterator<Item = usize> + use<> {
        let mut ranks: [u32; REACH] = std::array::from_fn(|slot| self.rank(place, own, slot));
        ranks[(place - 1) % REACH] = 1;
        ranks.sort_unstable();
        ranks.into_iter().take(place.min(1 + RIVAL_BASES)).map(|rank| usize::from(rank as u8))
    }

    /// The cost of the base in `slot` above a byte with its distance, so that the least rank is that of the
    /// nearest of the cheapest bases. A slot that the block has not filled has the highest rank.
    #[inline(always)]
    fn rank(&self, place: usize, own: &Signature, slot: usize) -> u32 {
        let mut shared = 0;
        for (own, all) in own.words.iter().zip(&self.words) {
            shared += u64::from((own & all[slot]).count_ones());
        }
        let distance = (place as u32 - 1).wrapping_sub(slot as u32) % REACH as u32 + 1;
        let naming = if distance == 1 { 0 } else { NAMING_COST };
        let cost =
            MISSING_COST * (own.ones - shared as u32) + (self.ones[slot] - shared as u32) + naming;
        cost << 8 | distance | u32::from(distance > place as u32).wrapping_neg()
    }
}
