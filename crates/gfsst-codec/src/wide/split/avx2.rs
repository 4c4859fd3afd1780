//! Splits 64 bytes of codes at a time, with AVX2 and a look-up for each eight.

use std::arch::x86_64::*;

use bytemuck::{must_cast, pod_read_unaligned};

use super::{BY_STARTS, STEP, Split, starts_of, step_at};

impl Split {
    /// As [`Self::split_portable`].
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    pub(super) fn split_avx2(&mut self, window: &[u8], pages: u8) -> bool {
        let (pages, mut counts) = (_mm256_set1_epi8(pages as i8), _mm_setzero_si128());
        let (mut count, mut ends_mid_code, mut padded) = (0, false, [0; STEP + 1]);
        for at in (0..window.len()).step_by(STEP) {
            let (bytes, present) = step_at(window, at, &mut padded);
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
            let starts = starts_of(may_start_long, present, &mut ends_mid_code);

            let ranks = self.ranks[at..][..STEP].as_chunks_mut::<8>().0;
            let listed = &mut self.entries[count..][..STEP];
            for (eighth, (entries, ranks)) in eights.into_iter().zip(ranks).enumerate() {
                let own = usize::from((starts >> (8 * eighth)) as u8);
                let [order, before, all] = [0, 1, 2].map(|table| must_cast(BY_STARTS[table][own]));
                let first = (starts & ((1 << (8 * eighth)) - 1)).count_ones() as usize;
                let entries: [u16; 8] = must_cast(_mm_shuffle_epi8(entries, order));
                listed[first..first + 8].copy_from_slice(&entries);
                // The sum saturates, so `INSIDE_CODE` stays as it is.
                *ranks = must_cast(_mm_adds_epu16(counts, before));
                counts = _mm_add_epi16(counts, all);
            }
            count += starts.count_ones() as usize;
        }
        self.count = count;
        ends_mid_code
    }
}
