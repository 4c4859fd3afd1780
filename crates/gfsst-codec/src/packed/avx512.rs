//! Decodes 64 symbols at a time, from one load of the stream.

use std::arch::x86_64::*;
use std::ops::Range;

use bytemuck::{cast_slice, must_cast, pod_read_unaligned};

use super::cycle::{Cycle, STEP};
use crate::arch::avx512::{ByteMap, bytes_by};

impl Cycle {
    /// As `unpack_portable`.
    #[target_feature(enable = "avx512bw,avx512vbmi")]
    pub(super) fn unpack_avx512(
        &self,
        stream: (&[u8], usize),
        stretches: &[Range<usize>],
        output: &mut [u8],
    ) {
        let alphabets = ByteMap::new(self.alphabets);
        self.each_step(stream, stretches, output, |window, at, symbols: &mut [u8; STEP]| {
            let (bytes, offset) =
                (pod_read_unaligned(window), _mm512_set1_epi8(self.offsets[at] as i8));
            let (low, high) = (self.places(bytes, offset, at), self.places(bytes, offset, at + 32));
            let places = _mm512_permutex2var_epi8(low, bytes_by!(|at| 2 * at), high);
            *symbols = must_cast(alphabets.get(places));
        });
    }

    /// The place among the alphabets of 32 symbols from `at` on. `bytes` start at `offset` in the cycle.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vbmi")]
    fn places(&self, bytes: __m512i, offset: __m512i, at: usize) -> __m512i {
        let lanes = |all: &[u16]| pod_read_unaligned::<__m512i>(cast_slice(&all[at..at + 32]));
        let (last_bytes, shifts) =
            (_mm512_sub_epi8(lanes(&self.last_bytes), offset), lanes(&self.shifts));
        let before =
            _mm512_permutexvar_epi8(_mm512_sub_epi8(last_bytes, _mm512_set1_epi8(2)), bytes);
        let top = _mm512_mullo_epi16(_mm512_permutexvar_epi8(last_bytes, bytes), shifts);
        let bits = _mm512_or_si512(top, _mm512_mulhi_epu16(before, shifts));
        let own =
            _mm512_mullo_epi16(_mm512_and_si512(bits, lanes(&self.masks)), lanes(&self.weights));
        _mm512_add_epi16(_mm512_mulhi_epu16(own, lanes(&self.radices)), lanes(&self.starts))
    }
}
