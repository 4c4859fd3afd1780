//! Turns any stretch of a stream back into its symbols.

use std::ops::Range;

use super::Packing;
use super::cycle::{Cycle, Place, STEP};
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

    /// Writes `symbols` to the start of `output`, which has [`UNPACK_SLACK`] to spare.
    ///
    /// `stream` has the bytes from `stream_start` on, which include [theirs](Self::bytes_of).
    #[inline]
    pub fn unpack(
        &self,
        (stream, stream_start): (&[u8], usize),
        symbols: Range<usize>,
        output: &mut [u8],
    ) {
        let cycle = &*self.0.cycle;
        let cycle_start = (symbols.start / cycle.symbols * cycle.len).wrapping_sub(stream_start);
        let place = Place { cycle_start, symbol: symbols.start % cycle.symbols };
        let steps = &mut output[..symbols.len().next_multiple_of(STEP)];
        match self.0.isa.kind() {
            // SAFETY: an `Isa` proves the CPU's support.
            #[cfg(target_arch = "x86_64")]
            IsaKind::Avx512 => unsafe { cycle.unpack_avx512(stream, place, steps) },
            // SAFETY: the same.
            #[cfg(target_arch = "x86_64")]
            IsaKind::Avx2 => unsafe {
                cycle.unpack_avx2(
                    stream,
                    place,
                    &mut steps[..symbols.len().next_multiple_of(STEP / 2)],
                )
            },
            IsaKind::Portable => cycle.unpack_portable(stream, place, &mut steps[..symbols.len()]),
        }
    }
}

impl Cycle {
    /// Fills `output` with the symbols from `place` on, one at a time.
    fn unpack_portable(&self, stream: &[u8], mut place: Place, output: &mut [u8]) {
        for step in output.chunks_mut(STEP) {
            self.with_window(stream, place, |window, offset| {
                for (symbol, at) in step.iter_mut().zip(place.symbol..) {
                    let last = usize::from(self.last_bytes[at] >> 8).wrapping_sub(offset.into());
                    // Bytes that wrap around the window lie before the field, and the mask drops them.
                    let byte = |back: usize| u32::from(window[last.wrapping_sub(back) % 64]);
                    let bits = byte(0) << 16 | byte(1) << 8 | byte(2);
                    let fraction =
                        ((bits * u32::from(self.shifts[at])) >> 8) as u16 & self.masks[at];
                    let own = fraction.wrapping_mul(self.weights[at]);
                    let digit = (u32::from(own) * u32::from(self.radices[at])) >> 16;
                    *symbol = self.alphabets[usize::from((self.starts[at] + digit as u16) as u8)];
                }
            });
            self.advance(&mut place, STEP);
        }
    }
}
