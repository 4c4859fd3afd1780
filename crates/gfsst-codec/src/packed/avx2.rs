//! Decodes 32 symbols at a time. Each eight take 16 bytes of the stream, as a shuffle reaches no further.

use std::arch::x86_64::*;

use bytemuck::{cast_slice, must_cast, pod_read_unaligned};

use super::cycle::{AHEAD, Cycle, MAX_SYMBOLS, Place};
use crate::arch::prefetch;

impl Cycle {
    /// As `unpack_portable`, for an output whose length is a multiple of 32.
    #[target_feature(enable = "avx2")]
    pub(super) fn unpack_avx2(&self, stream: &[u8], mut place: Place, output: &mut [u8]) {
        let rows = &self.alphabets.as_chunks::<16>().0[..self.alphabets_len.div_ceil(16)];
        for symbols in output.as_chunks_mut::<32>().0 {
            prefetch(symbols.as_ptr().wrapping_add(AHEAD), 1);
            let at = place.symbol % MAX_SYMBOLS;
            let mut places = self.with_window(
                stream,
                place,
                #[inline(always)]
                |window, offset| {
                    let low = self.sixteen_places(window, offset, at);
                    let high = self.sixteen_places(window, offset, at + 16);
                    _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packus_epi16(low, high))
                },
            );
            let mut found = _mm256_setzero_si256();
            for row in rows {
                // The sum sets the top bit of each place outside this row, for which a shuffle gives zero.
                let in_row = _mm256_adds_epu8(places, _mm256_set1_epi8(0x70));
                let row = _mm256_broadcastsi128_si256(pod_read_unaligned(row));
                found = _mm256_or_si256(found, _mm256_shuffle_epi8(row, in_row));
                places = _mm256_sub_epi8(places, _mm256_set1_epi8(16));
            }
            *symbols = must_cast(found);
            self.advance(&mut place, 32);
        }
    }

    /// The place among the alphabets of each symbol from `at` on. `window` starts at `offset` in the cycle.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn sixteen_places(&self, window: &[u8; 64], offset: u16, at: usize) -> __m256i {
        let lanes = |all: &[u16]| pod_read_unaligned::<__m256i>(cast_slice(&all[at..at + 16]));
        let (low, high) = (self.offsets[at], self.offsets[at + 8]);
        // The remainder changes nothing, but shows that the load lies in the window.
        let load = |own: u16| pod_read_unaligned(&window[usize::from(own - offset) % 32..][..16]);
        let bytes = _mm256_set_m128i(load(high), load(low));
        let starts = _mm256_set_m128i(_mm_set1_epi8(high as i8), _mm_set1_epi8(low as i8));
        let last_bytes = _mm256_sub_epi8(lanes(&self.last_bytes), starts);
        let before = _mm256_shuffle_epi8(bytes, _mm256_sub_epi8(last_bytes, _mm256_set1_epi8(2)));
        let top = _mm256_mullo_epi16(_mm256_shuffle_epi8(bytes, last_bytes), lanes(&self.shifts));
        let bits = _mm256_or_si256(top, _mm256_mulhi_epu16(before, lanes(&self.shifts)));
        let own =
            _mm256_mullo_epi16(_mm256_and_si256(bits, lanes(&self.masks)), lanes(&self.weights));
        _mm256_add_epi16(_mm256_mulhi_epu16(own, lanes(&self.radices)), lanes(&self.starts))
    }
}
