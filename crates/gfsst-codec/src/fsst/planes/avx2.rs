//! Planes with AVX2, which counts their bits by looking up half-bytes.

use std::arch::x86_64::*;

use bytemuck::must_cast;

use super::{BEFORE, COUNT, PLANE_LEN};

/// As [`super::add_up`].
#[target_feature(enable = "avx2")]
pub fn add_up(
    planes: &[[u8; PLANE_LEN]],
    least: u8,
    base: usize,
    ends: &mut [usize; COUNT],
) -> u16 {
    // Byte `b` of eighth `k` is number `8 * b + k`, as that takes no shuffle. Then a running sum is mostly
    // a sum of whole eighths.
    let mut pairs = [_mm256_setzero_si256(); 4];
    for &plane in planes.iter().rev() {
        let plane = _mm256_broadcastsi128_si256(must_cast(plane));
        for (pair, k) in pairs.iter_mut().zip(0..) {
            let bits: __m256i = must_cast([[1u8 << k; 16], [16 << k; 16]]);
            let is_set = _mm256_cmpeq_epi8(_mm256_and_si256(plane, bits), bits);
            *pair = _mm256_sub_epi8(_mm256_add_epi8(*pair, *pair), is_set);
        }
    }
    let (pairs, mut sum) = (pairs.map(must_cast::<_, [__m128i; 2]>), _mm256_setzero_si256());
    let sums: [__m256i; 8] = std::array::from_fn(|k| {
        let numbers = _mm256_cvtepu8_epi16(pairs[k % 4][k / 4]);
        sum = _mm256_add_epi16(sum, _mm256_add_epi16(numbers, _mm256_set1_epi16(least.into())));
        sum
    });
    let mut totals = _mm256_add_epi16(sum, _mm256_slli_si256::<2>(sum));
    totals = _mm256_add_epi16(totals, _mm256_slli_si256::<4>(totals));
    totals = _mm256_add_epi16(totals, _mm256_slli_si256::<8>(totals));
    let low_half = _mm256_permute2x128_si256::<0x08>(totals, totals);
    totals = _mm256_add_epi16(totals, _mm256_shuffle_epi8(low_half, _mm256_set1_epi16(0x0F0E)));
    let [a, b, c, d, e, f, g, h] =
        sums.map(|own| _mm256_add_epi16(own, _mm256_sub_epi16(totals, sum)));

    // Transposing gives fours of consecutive sums.
    let (base, fours) = (_mm256_set1_epi64x(base as i64), ends.as_chunks_mut::<4>().0);
    for ([a, b, c, d], half) in [[a, b, c, d], [e, f, g, h]].into_iter().zip(0..) {
        let low = [_mm256_unpacklo_epi16(a, b), _mm256_unpacklo_epi16(c, d)];
        let high = [_mm256_unpackhi_epi16(a, b), _mm256_unpackhi_epi16(c, d)];
        let quarters = [low, high]
            .map(|[ab, cd]| [_mm256_unpacklo_epi32(ab, cd), _mm256_unpackhi_epi32(ab, cd)]);
        for (own, quarter) in quarters.as_flattened().iter().zip(0..) {
            for (four, place) in must_cast::<_, [i64; 4]>(*own).into_iter().zip([0, 1, 8, 9]) {
                let sums = _mm256_add_epi64(_mm256_cvtepu16_epi64(_mm_cvtsi64_si128(four)), base);
                fours[2 * (2 * quarter + place) + half] = must_cast(sums);
            }
        }
    }
    _mm256_extract_epi16::<15>(totals) as u16
}

/// For each width and plane, two tables that are zeros if the plane is not in use. One has the bits in
/// each half-byte, times the plane's weight among its four. The other has the plane's own weight.
static WEIGHTS: [[[[u8; 16]; 8]; 2]; 9] = {
    let (mut weights, mut index) = ([[[[0; 16]; 8]; 2]; 9], 0);
    while index < 9 * 8 * 16 {
        let (width, plane, bits) = (index / 128, index / 16 % 8, index % 16);
        if plane < width {
            weights[width][0][plane][bits] = ((bits as u8).count_ones() as u8) << (plane % 4);
            weights[width][1][plane][bits] = 1 << plane;
        }
        index += 1;
    }
    weights
};

/// As [`super::Locator::locate`].
#[inline]
#[target_feature(enable = "avx2")]
pub fn locate(planes: &[[u8; PLANE_LEN]; 8], width: usize, place: usize) -> (u64, u64) {
    let [before, through] =
        [place, place + 1].map(|at| _mm256_broadcastsi128_si256(must_cast(BEFORE[at])));
    let (zero, low_half) = (_mm256_setzero_si256(), _mm256_set1_epi8(15));
    let bit = _mm256_xor_si256(before, through);
    let [low_mask, high_mask] =
        [before, _mm256_srli_epi16::<4>(before)].map(|mask| _mm256_and_si256(mask, low_half));
    let [counts, weights] = WEIGHTS[width].map(must_cast::<_, [__m256i; 4]>);
    let (mut sums, mut own) = ([zero; 2], zero);
    for (pair, planes) in must_cast::<_, [__m256i; 4]>(*planes).into_iter().enumerate() {
        let count = |bits, mask| _mm256_shuffle_epi8(counts[pair], _mm256_and_si256(bits, mask));
        let both = _mm256_add_epi8(
            count(planes, low_mask),
            count(_mm256_srli_epi16::<4>(planes), high_mask),
        );
        sums[pair / 2] = _mm256_add_epi8(sums[pair / 2], both);
        let is_clear = _mm256_cmpeq_epi8(_mm256_and_si256(planes, bit), zero);
        own = _mm256_or_si256(own, _mm256_andnot_si256(is_clear, weights[pair]));
    }
    // One sum of 64 bits carries two: that before the place, and above it the number at the place.
    let [low, high, own] = [sums[0], sums[1], own].map(|bytes| _mm256_sad_epu8(bytes, zero));
    let sums = _mm256_add_epi64(
        low,
        _mm256_or_si256(_mm256_slli_epi64::<4>(high), _mm256_slli_epi64::<32>(own)),
    );
    let [low, high] = must_cast(sums);
    let [low, high]: [u64; 2] = must_cast(_mm_add_epi64(low, high));
    (u64::from((low + high) as u32), (low + high) >> 32)
}
