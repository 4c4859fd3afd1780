//! Planes with AVX-512, which takes their bits as masks and counts them in place.

use std::arch::x86_64::*;

use bytemuck::must_cast;

use super::{BEFORE, COUNT, PLANE_LEN};

/// As [`super::add_up`].
#[target_feature(enable = "avx512bw")]
pub fn add_up(
    planes: &[[u8; PLANE_LEN]],
    least: u8,
    base: usize,
    ends: &mut [usize; COUNT],
) -> u16 {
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

/// As [`super::Locator::locate`].
#[inline]
#[target_feature(enable = "avx512bw,avx512vpopcntdq,bmi2")]
pub fn locate(planes: &[[u8; PLANE_LEN]; 8], width: usize, place: usize) -> (u64, u64) {
    let [before, through] =
        [place, place + 1].map(|at| _mm512_broadcast_i32x4(must_cast(BEFORE[at])));
    let (used, mut sums) = (_bzhi_u32(u32::MAX, 2 * width as u32), _mm512_setzero_si512());
    for (four, half) in must_cast::<_, [__m512i; 2]>(*planes).into_iter().zip(0..) {
        let shifts: __m512i =
            must_cast(std::array::from_fn::<u64, 8, _>(|at| 4 * half + at as u64 / 2));
        let count = |mask| _mm512_popcnt_epi64(_mm512_and_si512(four, mask));
        // One sum of 64 bits carries two: that before the place, and above it that through the place.
        let both = _mm512_or_si512(count(before), _mm512_slli_epi64::<32>(count(through)));
        sums = _mm512_add_epi64(
            sums,
            _mm512_maskz_sllv_epi64((used >> (8 * half)) as u8, both, shifts),
        );
    }
    let both = _mm512_reduce_add_epi64(sums) as u64;
    let before = u64::from(both as u32);
    (before, (both >> 32) - before)
}
