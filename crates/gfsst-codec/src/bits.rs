//! Sets of bits in 64-bit words, least significant first, and what filters do with them.

use crate::Result;
use crate::memory::zeroed_items;

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// Words for `len` bits, all set. Those past the end are clear.
pub fn ones(len: usize) -> Result<Vec<u64>> {
    let mut words = zeros(len)?;
    for (word, first) in words.iter_mut().zip((0..).step_by(64)) {
        *word = !u64::MAX.unbounded_shl((len - first).min(64) as u32);
    }
    Ok(words)
}

/// Words for `len` bits, all clear.
pub fn zeros(len: usize) -> Result<Vec<u64>> {
    zeroed_items(len.div_ceil(64) as u64)
}

/// How many bits are set.
#[inline(always)]
pub fn count(words: &[u64]) -> usize {
    words.iter().map(|word| word.count_ones() as usize).sum()
}

/// The places of the set bits, rising.
#[inline(always)]
pub fn places(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(place)
    })
}

/// As [`places`], in all of `words`.
#[inline(always)]
pub fn all_places(words: &[u64]) -> impl Iterator<Item = usize> {
    let of_word = |(index, &word)| places(word).map(move |place| 64 * index + place);
    words.iter().enumerate().flat_map(of_word)
}

/// Collects bit number `bit` of each of the 64 `bytes` into one word.
#[inline(always)]
pub fn pack(bytes: &[u8; 64], bit: u32) -> u64 {
    // The product gathers the low bit of each byte in its top byte.
    let gather = |eight: u64| (eight >> bit & EACH_BYTE).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    bytes
        .as_chunks()
        .0
        .iter()
        .rfold(0, |word, &eight| word << 8 | gather(u64::from_le_bytes(eight)))
}

/// Each bit of `word` as a byte.
#[inline(always)]
pub fn unpack(word: u64) -> [u8; 64] {
    // The product puts bit `k` in byte `k`, and the sum carries it to that byte's top.
    let spread = |eight: u8| {
        let alone = (u64::from(eight) * EACH_BYTE) & 0x8040_2010_0804_0201;
        ((alone + 0x7F * EACH_BYTE) >> 7 & EACH_BYTE).to_le_bytes()
    };
    bytemuck::must_cast(word.to_le_bytes().map(spread))
}

/// The 64 bits from `start`. Those past the end are clear.
#[inline(always)]
pub fn word_from(words: &[u64], start: usize) -> u64 {
    let word = |index: usize| u128::from(words.get(index).copied().unwrap_or(0));
    ((word(start / 64 + 1) << 64 | word(start / 64)) >> (start % 64)) as u64
}

/// Scatters `bits` over the set bits of `marks`, as x86's `pdep` does within a word: the `n`th set
/// bit of `marks` is replaced by bit `n` of `bits`.
pub fn deposit(bits: &[u64], marks: &mut [u64]) {
    #[cfg(target_arch = "x86_64")]
    if crate::arch::Isa::current().kind() != crate::arch::IsaKind::Portable {
        #[target_feature(enable = "bmi2,popcnt")]
        fn with_bmi2(bits: &[u64], marks: &mut [u64]) {
            deposit_with(bits, marks, |bits, marks| std::arch::x86_64::_pdep_u64(bits, marks));
        }
        // SAFETY: an `Isa` proves the CPU's support, and each set but the portable one has these.
        return unsafe { with_bmi2(bits, marks) };
    }
    deposit_with(bits, marks, deposit_word);
}

#[inline(always)]
fn deposit_with(bits: &[u64], marks: &mut [u64], deposit_word: impl Fn(u64, u64) -> u64) {
    let mut used = 0;
    for word in marks {
        (*word, used) =
            (deposit_word(word_from(bits, used), *word), used + word.count_ones() as usize);
    }
}

fn deposit_word(bits: u64, marks: u64) -> u64 {
    places(marks).enumerate().fold(0, |word, (bit, place)| word | (bits >> bit & 1) << place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mark_gets_the_next_bit() {
        let mut rng = fastrand::Rng::with_seed(1);
        let bits: Vec<u64> = (0..40).map(|_| rng.u64(..)).collect();
        let marks: Vec<u64> =
            (0..40).map(|word| [0, u64::MAX, rng.u64(..), rng.u64(..)][word % 4]).collect();
        let expected = all_places(&marks)
            .enumerate()
            .filter(|&(bit, _)| bits[bit / 64] >> (bit % 64) & 1 == 1);
        let (mut fast, mut plain) = (marks.clone(), marks.clone());
        deposit(&bits, &mut fast);
        deposit_with(&bits, &mut plain, deposit_word);
        assert!(fast == plain && all_places(&plain).eq(expected.map(|(_, place)| place)));
    }
}
