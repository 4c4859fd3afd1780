//! Splits 64 bytes of codes at a time, with AVX-512.

use std::arch::x86_64::*;

use bytemuck::{cast_slice, must_cast, pod_read_unaligned};

use super::{AHEAD, INSIDE_CODE, ROOM, STEP, Split, WINDOW_LEN, starts_of};
use crate::arch::prefetch;

/// With this many rows in a window, eight of them mostly end within 64 bytes.
pub const MANY_ROWS: usize = WINDOW_LEN / 7;

impl Split {
    /// As [`Self::split_portable`].
    #[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
    pub(super) fn split_avx512(&mut self, window: &[u8], pages: u8) -> bool {
        let rising: __m512i = must_cast(std::array::from_fn::<u16, 32, _>(|at| at as u16));
        // Bytes of two vectors in turn, from their lower and their upper halves.
        let interleave = [0, 32].map(|half| -> __m512i {
            must_cast(std::array::from_fn::<u8, 64, _>(|at| (half + at / 2 + at % 2 * 64) as u8))
        });
        let load = |from: usize| {
            let mask = _bzhi_u64(u64::MAX, (window.len() - from).min(STEP) as u32);
            // SAFETY: the mask keeps the load within the window.
            (unsafe { _mm512_maskz_loadu_epi8(mask, window[from..].as_ptr().cast()) }, mask)
        };
        let store = |to: &mut [u16], words: __m512i| {
            to[..32].copy_from_slice(&must_cast::<_, [u16; 32]>(words));
        };
        let (pages, inside) =
            (_mm512_set1_epi8(pages as i8), _mm512_set1_epi16(INSIDE_CODE as i16));
        let (mut count, mut ends_mid_code) = (0, false);
        for at in (0..window.len()).step_by(STEP) {
            prefetch(window.as_ptr().wrapping_add(at + AHEAD), 1);
            let ((firsts, present), (nexts, _)) = (load(at), load(at + 1));
            let may_start_long = _mm512_cmplt_epu8_mask(firsts, pages);
            let starts = starts_of(may_start_long, present, &mut ends_mid_code);

            let high = _mm512_maskz_compress_epi8(starts, _mm512_min_epu8(firsts, pages));
            let low = _mm512_maskz_compress_epi8(
                starts,
                _mm512_mask_mov_epi8(firsts, may_start_long, nexts),
            );
            for (half, order) in interleave.into_iter().enumerate() {
                store(
                    &mut self.entries[count + 32 * half..],
                    _mm512_permutex2var_epi8(low, order, high),
                );
            }
            for (half, starts) in [starts as u32, (starts >> 32) as u32].into_iter().enumerate() {
                let ranks = _mm512_add_epi16(rising, _mm512_set1_epi16(count as i16));
                store(
                    &mut self.ranks[at + 32 * half..],
                    _mm512_mask_expand_epi16(inside, starts, ranks),
                );
                count += starts.count_ones() as usize;
            }
        }
        self.count = count;
        ends_mid_code
    }

    /// As [`Self::push_ends_portable`]. Eight short rows look up their ends in two vectors.
    #[target_feature(enable = "avx512bw")]
    pub(super) fn push_ends_avx512(
        &self,
        before: &[u16; ROOM],
        rows: &[usize],
        (start, base): (usize, usize),
        ends: &mut Vec<usize>,
    ) -> bool {
        /// The lowest word of each 64 bits.
        const LOW_WORDS: u32 = 0x1111_1111;
        let look_up = |words: &[u16; ROOM], first: usize, places: __m512i| {
            let [low, high] =
                pod_read_unaligned(cast_slice(&words[first.min(WINDOW_LEN)..][..STEP]));
            _mm512_maskz_permutex2var_epi16(LOW_WORDS, low, places, high)
        };
        let splat = |value: usize| _mm512_set1_epi64(value as i64);
        let ((eights, rest), mut is_sound, mut highest) = (rows.as_chunks::<8>(), true, splat(0));
        for eight in eights {
            if eight[7] - eight[0] >= STEP {
                is_sound &= self.push_ends_portable(before, eight, (start, base), ends);
                continue;
            }
            let (first, places) =
                (eight[0] - start, _mm512_sub_epi64(must_cast(*eight), splat(eight[0])));
            let (rank, ranks) =
                (self.ranks[first % ROOM].into(), look_up(&self.ranks, first, places));
            let written = look_up(before, rank, _mm512_sub_epi64(ranks, splat(rank)));
            highest = _mm512_max_epu64(highest, ranks);
            ends.extend_from_slice(&must_cast::<_, [usize; 8]>(_mm512_add_epi64(
                written,
                splat(base),
            )));
        }
        is_sound &= _mm512_cmpeq_epu64_mask(highest, splat(INSIDE_CODE.into())) == 0;
        is_sound & self.push_ends_portable(before, rest, (start, base), ends)
    }
}
