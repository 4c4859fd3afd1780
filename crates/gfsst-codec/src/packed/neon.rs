//! Decodes sixteen symbols in a vector, from eight at a time in lanes of 16 bits.

use std::arch::aarch64::*;
use std::ops::Range;

use bytemuck::{cast_slice, must_cast, pod_read_unaligned};

use super::cycle::Cycle;
use crate::arch::neon::look_up;

impl Cycle {
    /// As `unpack_portable`.
    #[target_feature(enable = "neon")]
    pub(super) fn unpack_neon(
        &self,
        stream: (&[u8], usize),
        stretches: &[Range<usize>],
        output: &mut [u8],
    ) {
        match (self.has_wide_fields, stretches.first().is_some_and(|first| first.len() <= 16)) {
            (false, false) => self.unpack_with::<false, 32>(stream, stretches, output),
            (false, true) => self.unpack_with::<false, 16>(stream, stretches, output),
            (true, _) => self.unpack_with::<true, 32>(stream, stretches, output),
        }
    }

    /// Takes `N` symbols at a time, which is 16 or 32.
    #[target_feature(enable = "neon")]
    fn unpack_with<const HAS_WIDE_FIELDS: bool, const N: usize>(
        &self,
        stream: (&[u8], usize),
        stretches: &[Range<usize>],
        output: &mut [u8],
    ) {
        let alphabets: [uint8x16x4_t; 4] = must_cast(self.alphabets);
        let is_small = self.alphabets_len <= 64;
        self.each_step(stream, stretches, output, |window, first, symbols: &mut [u8; N]| {
            let eight =
                |at| self.eight_places::<HAS_WIDE_FIELDS>(window, self.offsets[first], first + at);
            for (half, symbols) in symbols.as_chunks_mut::<16>().0.iter_mut().enumerate() {
                let places =
                    vuzp1q_u8(must_cast(eight(16 * half)), must_cast(eight(16 * half + 8)));
                *symbols = must_cast(match is_small {
                    true => vqtbl4q_u8(alphabets[0], places),
                    false => look_up(&alphabets, places),
                });
            }
        });
    }

    /// The place among the alphabets of each symbol from `at` on. `window` starts at `offset` in the cycle.
    #[inline]
    #[target_feature(enable = "neon")]
    fn eight_places<const HAS_WIDE_FIELDS: bool>(
        &self,
        window: &[u8; 64],
        offset: u16,
        at: usize,
    ) -> uint16x8_t {
        let lanes = |all: &[u16]| pod_read_unaligned::<uint16x8_t>(cast_slice(&all[at..at + 8]));
        // The remainder changes nothing, but shows that the load lies in the window.
        let bytes =
            pod_read_unaligned(&window[usize::from(self.offsets[at] - offset) % 32..][..16]);
        let bytes_at = |places| must_cast::<_, uint16x8_t>(vqtbl1q_u8(bytes, places));
        let last_bytes = must_cast(self.shuffles[at]);
        let mut bits = vmulq_u16(bytes_at(last_bytes), lanes(&self.shifts));
        if HAS_WIDE_FIELDS {
            let before = vshrq_n_u16::<8>(bytes_at(vsubq_u8(last_bytes, vdupq_n_u8(2))));
            bits = vsraq_n_u16::<8>(bits, vmulq_u16(before, lanes(&self.shifts)));
        }
        let own = vmulq_u16(vandq_u16(bits, lanes(&self.masks)), lanes(&self.weights));
        let radices = lanes(&self.radices);
        let low = vmull_u16(vget_low_u16(own), vget_low_u16(radices));
        let digits = vuzp2q_u16(must_cast(low), must_cast(vmull_high_u16(own, radices)));
        vaddq_u16(digits, lanes(&self.starts))
    }
}
