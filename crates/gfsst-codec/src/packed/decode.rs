//! Turns any stretch of a stream back into its symbols.
//!
//! Eight repeats of a pattern fill whole bytes, and have a multiple of eight symbols. That is a *cycle*.
//! What it takes to decode each symbol of one cycle is worked out ahead, so that a vector can take
//! many symbols at once wherever values start.

use std::ops::Range;

use super::Packing;
#[cfg(target_arch = "x86_64")]
use super::avx2::Vectors;
use super::pattern::{FIELD_BITS, Pattern};
use crate::arch::Isa;

/// Bytes past its symbols that an output must have, where junk is left.
pub const UNPACK_SLACK: usize = 32;

/// How to find one symbol of a cycle.
#[derive(Clone, Copy)]
pub struct Recipe {
    /// Where its field starts in the cycle.
    pub first_bit: u32,
    pub width: u32,
    /// The product of the radices before it in its field. Multiplying by this drops their digits.
    pub weight: u16,
    pub radix: u16,
    /// Where its alphabet starts.
    pub start: u8,
}

pub struct Decoder {
    recipes: Vec<Recipe>,
    /// The bytes of the stream in a cycle.
    cycle_len: usize,
    alphabets: [u8; 256],
    #[cfg(target_arch = "x86_64")]
    vectors: Option<Vectors>,
}

impl Decoder {
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    pub fn new(pattern: &Pattern, isa: Isa) -> Self {
        let mut recipes = Vec::with_capacity(8 * pattern.positions.len());
        for repeat in 0..8 {
            for field in &pattern.fields {
                let (first_bit, mut weight) =
                    (repeat * pattern.bits as u32 + field.first_bit, 1u16);
                for position in &pattern.positions[field.positions.clone()] {
                    let (radix, start) = (position.radix.into(), position.start);
                    recipes.push(Recipe { first_bit, width: field.width, weight, radix, start });
                    weight = weight.wrapping_mul(radix);
                }
            }
        }
        let mut alphabets = [0; 256];
        alphabets[..pattern.alphabets.len()].copy_from_slice(&pattern.alphabets);
        Self {
            #[cfg(target_arch = "x86_64")]
            vectors: Vectors::new(&recipes, pattern, isa),
            recipes,
            cycle_len: pattern.bits,
            alphabets,
        }
    }

    /// The plain twin: writes one symbol at a time, from the one at `place` in the cycle at `cycle_start`.
    fn unpack_each(
        &self,
        stream: &[u8],
        (mut cycle_start, mut place): (usize, usize),
        output: &mut [u8],
    ) {
        for symbol in output {
            let Recipe { first_bit, width, weight, radix, start } = self.recipes[place];
            let word = u32::from_le_bytes(load(stream, cycle_start, first_bit / 8));
            let fraction = ((word >> (first_bit % 8)) << (FIELD_BITS - width)) as u16;
            let digit = (u32::from(fraction.wrapping_mul(weight)) * u32::from(radix)) >> FIELD_BITS;
            *symbol = self.alphabets[usize::from(start.wrapping_add(digit as u8))];
            place += 1;
            if place == self.recipes.len() {
                (cycle_start, place) = (cycle_start.wrapping_add(self.cycle_len), 0);
            }
        }
    }
}

/// The bytes from `offset` in the cycle at `cycle_start`, which may lie before `stream` and so have wrapped.
///
/// Those past the end are zeros.
#[inline(always)]
pub fn load<const N: usize>(stream: &[u8], cycle_start: usize, offset: u32) -> [u8; N] {
    #[cold]
    fn padded<const N: usize>(rest: &[u8]) -> [u8; N] {
        let mut padded = [0; N];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    }
    let rest = stream.get(cycle_start.wrapping_add(offset as usize)..).unwrap_or_default();
    rest.first_chunk().copied().unwrap_or_else(|| padded(rest))
}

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
    /// `stream` starts with [their bytes](Self::bytes_of). It is quicker if some more follow.
    pub fn unpack(&self, stream: &[u8], symbols: Range<usize>, output: &mut [u8]) {
        let decoder = &self.0.1;
        let (cycle, place) =
            (symbols.start / decoder.recipes.len(), symbols.start % decoder.recipes.len());
        let stream_start = self.bytes_of(symbols.clone()).start;
        let cycle_start = (cycle * decoder.cycle_len).wrapping_sub(stream_start);
        #[cfg(target_arch = "x86_64")]
        if let Some(vectors) = &decoder.vectors {
            let uneven = (place.wrapping_neg() % 8).min(symbols.len());
            decoder.unpack_each(stream, (cycle_start, place), &mut output[..uneven]);
            let rest = &mut output[uneven..][..(symbols.len() - uneven).next_multiple_of(32)];
            return vectors.unpack(stream, (cycle_start, place.div_ceil(8)), rest);
        }
        decoder.unpack_each(stream, (cycle_start, place), &mut output[..symbols.len()]);
    }
}
