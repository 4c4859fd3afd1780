//! Splits 64 bytes of codes at a time, with AVX2 and a look-up for each eight.

use std::arch::x86_64::*;

use bytemuck::{must_cast, pod_read_unaligned};

use super::{AHEAD, INSIDE_CODE, ROOM, STEP, Split, starts_of};
use crate::arch::prefetch;

/// For each mask of starts among eight bytes: the shuffle that moves their entries to the front,
/// and how many starts lie before each byte.
static BY_STARTS: [[[u16; 8]; 2]; 256] = {
    let (mut rows, mut index) = ([[[0; 8], [INSIDE_CODE; 8]]; 256], 0);
    while index < 8 * 256 {
        let (starts, at) = (index / 8, index % 8);
        if starts >> at & 1 == 1 {
            let before = (starts & ((1usize << at) - 1)).count_ones() as usize;
            (rows[starts][0][before], rows[starts][1][at]) =
                (0x0100 + 0x0202 * at as u16, before as u16);
        }
        index += 1;
    }
    rows
};

impl Split {
    /// As [`Self::split_portable`].
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    pub(super) fn split_avx2(&mut self, window: &[u8], pages: u8) -> bool {
        let (pages, inside) = (_mm256_set1_epi8(pages as i8), _mm_set1_epi16(INSIDE_CODE as i16));
        let (mut count, mut ends_mid_code, mut padded) = (0, false, [0; STEP + 1]);
        for at in (0..window.len()).step_by(STEP) {
            prefetch(window.as_ptr().wrapping_add(at + AHEAD), 1);
            let rest = &window[at..];
            let bytes = rest.first_chunk().unwrap_or_else(|| {
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            });
            let (mut may_start_long, mut eights) = (0, [_mm_setzero_si128(); 8]);
            for (half, eights) in eights.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                let [firsts, nexts] =
                    [0, 1].map(|next| pod_read_unaligned(&bytes[32 * half + next..][..32]));
                let high = _mm256_min_epu8(firsts, pages);
                let is_short = _mm256_cmpeq_epi8(high, pages);
                may_start_long |= u64::from(!_mm256_movemask_epi8(is_short) as u32) << (32 * half);
                let low = _mm256_blendv_epi8(nexts, firsts, is_short);
                let [[a, c], [b, d]] =
                    [_mm256_unpacklo_epi8(low, high), _mm256_unpackhi_epi8(low, high)]
                        .map(must_cast::<_, [__m128i; 2]>);
                *eights = [a, b, c, d];
            }
            let starts = starts_of(
                may_start_long,
                _bzhi_u64(u64::MAX, rest.len().min(STEP) as u32),
                &mut ends_mid_code,
            );

            let ranks = self.ranks[at..][..STEP].as_chunks_mut::<8>().0;
            for ((entries, starts), ranks) in
                eights.into_iter().zip(starts.to_le_bytes()).zip(ranks)
            {
                let [order, before] = BY_STARTS[usize::from(starts)].map(must_cast);
                let entries: [u16; 8] = must_cast(_mm_shuffle_epi8(entries, order));
                self.entries[count.min(ROOM - 8)..][..8].copy_from_slice(&entries);
                *ranks = must_cast(_mm_min_epu16(
                    _mm_add_epi16(before, _mm_set1_epi16(count as i16)),
                    inside,
                ));
                count += starts.count_ones() as usize;
            }
        }
        self.count = count;
        ends_mid_code
    }
}
