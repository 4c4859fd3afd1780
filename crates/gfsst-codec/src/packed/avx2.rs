//! Decodes 32 symbols at a time, as four *steps* of eight that each load 16 bytes of the stream.

use std::arch::x86_64::*;

use bytemuck::{cast_slice, must_cast, pod_read_unaligned};

use super::decode::{Recipe, load};
use super::pattern::{FIELD_BITS, Pattern};
use crate::arch::{Isa, IsaKind};

/// In a shuffle, this gives a zero.
const NO_BYTE: u8 = 0x80;

/// The constants of two consecutive steps, with a 16-bit lane for each symbol.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Pair {
    /// Shuffles that give the last two bytes of a field, and the byte before those as a high byte.
    last_bytes: [u16; 16],
    byte_before: [u16; 16],
    /// The power of two that moves the field to the top of its lane, and the bits that it has there.
    shift: [u16; 16],
    mask: [u16; 16],
    weight: [u16; 16],
    radix: [u16; 16],
    start: [u16; 16],
    /// Where the first step loads from in its cycle, and how much further on the second does.
    offset: u32,
    gap: u8,
}

/// Holding one proves that the CPU has AVX2.
pub struct Vectors {
    /// The pair that starts at each step of a cycle, and at the first two of the next.
    pairs: Vec<Pair>,
    /// The steps of a cycle and its bytes. Short cycles are joined, so that one has at least four steps.
    steps: usize,
    cycle_len: usize,
    /// The alphabets, in the rows of 16 that a shuffle can look up.
    rows: Vec<[u8; 16]>,
}

impl Vectors {
    /// The vectors for a cycle of `recipes`, if `isa` has them.
    pub fn new(recipes: &[Recipe], pattern: &Pattern, isa: Isa) -> Option<Self> {
        if isa.kind() == IsaKind::Portable {
            return None;
        }
        let joined = 4usize.div_ceil(pattern.positions.len());
        let steps = joined * pattern.positions.len();
        let recipe = |symbol: usize| {
            let (cycle, own) = (symbol / recipes.len(), recipes[symbol % recipes.len()]);
            Recipe { first_bit: own.first_bit + (8 * cycle * pattern.bits) as u32, ..own }
        };
        let mut pairs = vec![Pair::default(); steps + 2];
        for (step, pair) in pairs.iter_mut().enumerate() {
            pair.offset = recipe(8 * step).first_bit / 8;
            pair.gap = (recipe(8 * step + 8).first_bit / 8 - pair.offset) as u8;
            (0..16).for_each(|lane| pair.set(lane, recipe(8 * step + lane)));
        }
        let rows = pattern.alphabets.chunks(16).map(|row| load(row, 0, 0)).collect();
        Some(Self { pairs, steps, cycle_len: joined * pattern.bits, rows })
    }

    /// Fills `output`, whose length is a multiple of 32, from `step` of the cycle at `cycle_start` on.
    pub fn unpack(&self, stream: &[u8], (cycle_start, step): (usize, usize), output: &mut [u8]) {
        // SAFETY: `Self::new` was given an `Isa` that is not the portable one, and each of those has AVX2.
        unsafe { self.unpack_avx2(stream, cycle_start, step, output) }
    }

    #[target_feature(enable = "avx2")]
    fn unpack_avx2(
        &self,
        stream: &[u8],
        mut cycle_start: usize,
        mut step: usize,
        output: &mut [u8],
    ) {
        let (pairs, rows) = (&self.pairs[..], &self.rows[..]);
        for symbols in output.as_chunks_mut::<32>().0 {
            if step >= self.steps {
                (cycle_start, step) = (cycle_start.wrapping_add(self.cycle_len), step - self.steps);
            }
            let [first, _, second] = &pairs[step..step + 3] else { unreachable!() };
            let padded;
            let start = cycle_start.wrapping_add(first.offset as usize);
            let window: &[u8; 64] = match stream.get(start..).and_then(<[u8]>::first_chunk) {
                Some(window) => window,
                None => {
                    padded = load(stream, start, 0);
                    &padded
                }
            };
            // The remainders change nothing, but show that the loads lie in the window.
            let low = first.places(window, 0);
            let high = second.places(window, (second.offset - first.offset) as usize % 32);
            let mut places =
                _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packus_epi16(low, high));
            let mut found = _mm256_setzero_si256();
            for &row in rows {
                // The sum sets the top bit of each place outside this row, for which a shuffle gives zero.
                let in_row = _mm256_adds_epu8(places, _mm256_set1_epi8(0x70));
                let row = _mm256_broadcastsi128_si256(must_cast(row));
                found = _mm256_or_si256(found, _mm256_shuffle_epi8(row, in_row));
                places = _mm256_sub_epi8(places, _mm256_set1_epi8(16));
            }
            (*symbols, step) = (must_cast(found), step + 4);
        }
    }
}

impl Pair {
    fn set(&mut self, lane: usize, Recipe { first_bit, width, weight, radix, start }: Recipe) {
        (self.weight[lane], self.radix[lane], self.start[lane]) = (weight, radix, start.into());
        if width > 0 {
            // Eight symbols take at most 56 bits, and their first and last fields add at most 32.
            let offset = self.offset + lane as u32 / 8 * u32::from(self.gap);
            let last_bit = first_bit + width - 1 - 8 * offset;
            let byte = |back: u8| ((last_bit / 8) as u8).checked_sub(back).unwrap_or(NO_BYTE);
            self.last_bytes[lane] = u16::from_le_bytes([byte(1), byte(0)]);
            self.byte_before[lane] = u16::from_le_bytes([NO_BYTE, byte(2)]);
            self.shift[lane] = 1 << (7 - last_bit % 8);
            self.mask[lane] = u16::MAX << (FIELD_BITS - width);
        }
    }

    /// The place of each of the 16 symbols among the alphabets. The first step loads from `start`.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn places(&self, window: &[u8; 64], start: usize) -> __m256i {
        let vector = |lanes: &[u16; 16]| pod_read_unaligned::<__m256i>(cast_slice(lanes));
        let low = pod_read_unaligned(&window[start..][..16]);
        let high =
            pod_read_unaligned(&window[start + usize::from(self.gap % 16)..][..16]);
        let (bytes, shift) =
            (_mm256_set_m128i(high, low), vector(&self.shift));
        let top = _mm256_mullo_epi16(_mm256_shuffle_epi8(bytes, vector(&self.last_bytes)), shift);
        let rest = _mm256_mulhi_epu16(_mm256_shuffle_epi8(bytes, vector(&self.byte_before)), shift);
        let fraction = _mm256_and_si256(_mm256_or_si256(top, rest), vector(&self.mask));
        let own = _mm256_mullo_epi16(fraction, vector(&self.weight));
        _mm256_add_epi16(_mm256_mulhi_epu16(own, vector(&self.radix)), vector(&self.start))
    }
}
