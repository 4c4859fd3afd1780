//! Unpacks 128 small numbers from *planes*, of which the `k`th holds bit `k` of each.

use bytemuck::must_cast;

use crate::arch::Isa;

const COUNT: usize = 128;
const PLANE_LEN: usize = COUNT / 8;

/// Bit `k` of the index, in byte `k`.
static SPREAD: [u64; 256] = {
    let (mut spread, mut index) = ([0; 256], 1);
    while index < 256 {
        spread[index] = spread[index / 2] << 8 | (index % 2) as u64;
        index += 1;
    }
    spread
};

/// Fills `ends` with the running sum of the numbers in up to eight `planes`, each plus `least`.
///
/// The sum starts from `base`. Returns what was added to that in all.
#[inline(always)]
pub fn add_up(
    planes: &[[u8; PLANE_LEN]],
    least: u8,
    base: usize,
    ends: &mut [usize; COUNT],
) -> u16 {
    add_up_with(Isa::current(), planes, least, base, ends)
}

#[inline(always)]
fn add_up_with(
    isa: Isa,
    planes: &[[u8; PLANE_LEN]],
    least: u8,
    base: usize,
    ends: &mut [usize; COUNT],
) -> u16 {
    match isa.kind() {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: an `Isa` proves that the CPU has its instructions.
        crate::arch::IsaKind::Avx512 => unsafe { add_up_avx512(planes, least, base, ends) },
        _ => {
            let sums =
                running_sums(spread(planes).map(|number| u16::from(number) + u16::from(least)));
            *ends = sums.map(|sum| base.wrapping_add(sum.into()));
            sums[COUNT - 1]
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw")]
fn add_up_avx512(
    planes: &[[u8; PLANE_LEN]],
    least: u8,
    base: usize,
    ends: &mut [usize; COUNT],
) -> u16 {
    use std::arch::x86_64::*;

    let rising: __m512i = must_cast(std::array::from_fn::<u16, 32, _>(|at| at as u16));
    let (mut before, base) = (_mm512_setzero_si512(), _mm512_set1_epi64(base as i64));
    let (mut quarters, mut bit) = ([_mm512_set1_epi16(least.into()); 4], _mm512_set1_epi16(1));
    for &plane in planes {
        for (numbers, mask) in quarters.iter_mut().zip(must_cast::<_, [u32; 4]>(plane)) {
            *numbers = _mm512_mask_add_epi16(*numbers, mask, *numbers, bit);
        }
        bit = _mm512_add_epi16(bit, bit);
    }
    for (mut sums, ends) in quarters.into_iter().zip(ends.as_chunks_mut::<32>().0) {
        for step in [1, 2, 4, 8, 16] {
            let from = _mm512_sub_epi16(rising, _mm512_set1_epi16(step));
            sums = _mm512_add_epi16(
                sums,
                _mm512_maskz_permutexvar_epi16(u32::MAX << step, from, sums),
            );
        }
        sums = _mm512_add_epi16(sums, before);
        before = _mm512_permutexvar_epi16(_mm512_set1_epi16(31), sums);
        for (ends, sums) in
            ends.as_chunks_mut::<8>().0.iter_mut().zip(must_cast::<_, [__m128i; 4]>(sums))
        {
            *ends = must_cast(_mm512_add_epi64(_mm512_cvtepu16_epi64(sums), base));
        }
    }
    must_cast::<_, [u16; 32]>(before)[0]
}

/// The bytes whose bits are in up to eight `planes`.
#[inline(always)]
pub fn spread(planes: &[[u8; PLANE_LEN]]) -> [u8; COUNT] {
    let mut words = [0; PLANE_LEN];
    for plane in planes.iter().rev() {
        for (word, &bits) in words.iter_mut().zip(plane) {
            *word = 2 * *word + SPREAD[usize::from(bits)];
        }
    }
    must_cast(words.map(u64::to_le))
}

/// Each of `lens` plus those before it, found four at a time. They must all add up to 16 bits.
#[inline(always)]
fn running_sums(lens: [u16; COUNT]) -> [u16; COUNT] {
    let (mut fours, mut before) = (must_cast::<_, [u64; COUNT / 4]>(lens.map(u16::to_le)), 0);
    for four in &mut fours {
        let sums = u64::from_le(*four).wrapping_mul(0x0001_0001_0001_0001);
        *four = (sums + before * 0x0001_0001_0001_0001).to_le();
        before += sums >> 48;
    }
    must_cast::<_, [u16; COUNT]>(fours).map(u16::from_le)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_adds_up_the_numbers() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (width, is_full) in (0..=8).flat_map(|width| [(width, false), (width, true)]) {
            let mut byte = || if is_full { u8::MAX } else { rng.u8(..) };
            let planes: Vec<[u8; PLANE_LEN]> =
                (0..width).map(|_| std::array::from_fn(|_| byte())).collect();
            let (least, mut sum) = (byte(), 7);
            let expected: [usize; COUNT] = std::array::from_fn(|at| {
                let bits = planes.iter().map(|plane| usize::from(plane[at / 8] >> (at % 8) & 1));
                sum += usize::from(least) + bits.rfold(0, |number, bit| 2 * number + bit);
                sum
            });
            for isa in Isa::supported() {
                let mut ends = [0; COUNT];
                let total = add_up_with(isa, &planes, least, 7, &mut ends);
                assert_eq!((ends, usize::from(total)), (expected, sum - 7), "{isa:?}");
            }
        }
    }
}
