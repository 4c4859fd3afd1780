//! Decodes 32 symbols at a time. Each eight take 16 bytes of the stream, as a shuffle reaches no further.

use std::arch::x86_64::*;
use std::ops::Range;

use bytemuck::{cast_slice, must_cast, pod_read_unaligned};

use super::cycle::Cycle;

impl Cycle {
    /// As `unpack_portable`.
    #[target_feature(enable = "avx2")]
    pub(super) fn unpack_avx2(
        &self,
        stream: (&[u8], usize),
        stretches: &[Range<usize>],
        output: &mut [u8],
    ) {
        // Digits and hexadecimal, the usual cases, leave out a third of the work.
        let is_general = self.has_wide_fields || self.alphabets_len > 32;
        match (is_general, stretches.first().is_some_and(|first| first.len() <= 16)) {
            (false, false) => self.unpack_with::<false, 32>(stream, stretches, output),
            (false, true) => self.unpack_with::<false, 16>(stream, stretches, output),
            (true, _) => self.unpack_with::<true, 32>(stream, stretches, output),
        }
    }

    /// Takes `N` symbols at a time, which is 16 or 32.
    #[target_feature(enable = "avx2")]
    fn unpack_with<const IS_GENERAL: bool, const N: usize>(
        &self,
        stream: (&[u8], usize),
        stretches: &[Range<usize>],
        output: &mut [u8],
    ) {
        let rows = if IS_GENERAL { self.alphabets_len.div_ceil(16) } else { 2 };
        let rows = &self.alphabets.as_chunks::<16>().0[..rows];
        self.each_step(stream, stretches, output, |window, at, symbols: &mut [u8; N]| {
            let low = self.sixteen_places::<IS_GENERAL>(window, self.offsets[at], at);
            let high = self.sixteen_places::<IS_GENERAL>(window, self.offsets[at], at + N - 16);
            let mut places =
                _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packus_epi16(low, high));
            let mut found = _mm256_setzero_si256();
            for row in rows {
                // The sum sets the top bit of each place outside this row, for which a shuffle gives zero.
                let in_row = _mm256_adds_epu8(places, _mm256_set1_epi8(0x70));
                let row = _mm256_broadcastsi128_si256(pod_read_unaligned(row));
                found = _mm256_or_si256(found, _mm256_shuffle_epi8(row, in_row));
                places = _mm256_sub_epi8(places, _mm256_set1_epi8(16));
            }
            symbols.copy_from_slice(&must_cast::<_, [u8; 32]>(found)[..N]);
        });
    }

    /// The place among the alphabets of each symbol from `at` on. `window` starts at `offset` in the cycle.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn sixteen_places<const HAS_WIDE_FIELDS: bool>(
        &self,
        window: &[u8; 64],
        offset: u16,
        at: usize,
    ) -> __m256i {
        let lanes = |all: &[u16]| pod_read_unaligned::<__m256i>(cast_slice(&all[at..at + 16]));
        // The remainder changes nothing, but shows that the load lies in the window.
        let load = |at: usize| {
            pod_read_unaligned(&window[usize::from(self.offsets[at] - offset) % 32..][..16])
        };
        let bytes = _mm256_set_m128i(load(at + 8), load(at));
        let last_bytes = must_cast([self.shuffles[at], self.shuffles[at + 8]]);
        let mut bits =
            _mm256_mullo_epi16(_mm256_shuffle_epi8(bytes, last_bytes), lanes(&self.shifts));
        if HAS_WIDE_FIELDS {
            let before =
                _mm256_shuffle_epi8(bytes, _mm256_sub_epi8(last_bytes, _mm256_set1_epi8(2)));
            bits = _mm256_or_si256(bits, _mm256_mulhi_epu16(before, lanes(&self.shifts)));
        }
        let own =
            _mm256_mullo_epi16(_mm256_and_si256(bits, lanes(&self.masks)), lanes(&self.weights));
        _mm256_add_epi16(_mm256_mulhi_epu16(own, lanes(&self.radices)), lanes(&self.starts))
    }
}
