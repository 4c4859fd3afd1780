//! Turns any stretch of a stream back into its symbols.

use std::ops::Range;

use super::Packing;
use super::cycle::{Cycle, STEP};
use crate::arch::IsaKind;

/// Bytes past its symbols that an output must have, where junk is left.
pub const UNPACK_SLACK: usize = STEP;

impl Packing {
    /// The bytes of a stream that hold `symbols`: those of each repeat of the pattern that they touch.
    #[inline]
    pub fn bytes_of(&self, symbols: Range<usize>) -> Range<usize> {
        let pattern = &self.shape().pattern;
        let start = (symbols.start / pattern.positions.len()) as u64 * pattern.bits as u64 / 8;
        let fit = |len| usize::try_from(len).unwrap_or(usize::MAX);
        fit(start)..fit(pattern.stream_len(symbols.end))
    }

    /// Writes `stretches` of symbols end to end to `output`, which has [`UNPACK_SLACK`] to spare.
    ///
    /// `stream` has the bytes from `stream_start` on, which include [theirs](Self::bytes_of).
    #[inline]
    pub fn unpack(&self, stream: (&[u8], usize), stretches: &[Range<usize>], output: &mut [u8]) {
        let cycle = &*self.0.cycle;
        // Narrower vectors are quicker for values that fit them.
        #[cfg(target_arch = "x86_64")]
        let is_long = stretches.first().is_some_and(|first| first.len() > STEP / 2);
        match self.0.isa.kind() {
            // SAFETY: an `Isa` proves the CPU's support.
            #[cfg(target_arch = "x86_64")]
            IsaKind::Avx512 if is_long => unsafe { cycle.unpack_avx512(stream, stretches, output) },
            // SAFETY: the same, and every CPU with AVX-512 has AVX2.
            #[cfg(target_arch = "x86_64")]
            IsaKind::Avx512 | IsaKind::Avx2 => unsafe {
                cycle.unpack_avx2(stream, stretches, output)
            },
            // SAFETY: an `Isa` proves the CPU's support.
            #[cfg(target_arch = "aarch64")]
            IsaKind::Neon => unsafe { cycle.unpack_neon(stream, stretches, output) },
            IsaKind::Portable => cycle.unpack_portable(stream, stretches, output),
        }
    }
}

impl Cycle {
    /// As [`Packing::unpack`], one symbol at a time.
    fn unpack_portable(
        &self,
        stream: (&[u8], usize),
        stretches: &[Range<usize>],
        output: &mut [u8],
    ) {
        self.each_step(stream, stretches, output, |window, first, step: &mut [u8; 8]| {
            for (symbol, at) in step.iter_mut().zip(first..) {
                let last =
                    usize::from(self.last_bytes[at] >> 8).wrapping_sub(self.offsets[first].into());
                // Bytes that wrap around the window lie before the field, and the mask drops them.
                let byte = |back: usize| u32::from(window[last.wrapping_sub(back) % 64]);
                let bits = byte(0) << 16 | byte(1) << 8 | byte(2);
                let fraction = ((bits * u32::from(self.shifts[at])) >> 8) as u16 & self.masks[at];
                let own = fraction.wrapping_mul(self.weights[at]);
                let digit = (u32::from(own) * u32::from(self.radices[at])) >> 16;
                *symbol = self.alphabets[usize::from((self.starts[at] + digit as u16) as u8)];
            }
        });
    }
}
