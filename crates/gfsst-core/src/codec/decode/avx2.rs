//! Works out where every symbol goes with vectors, so that the stores do not wait for one another.

use std::arch::x86_64::*;
use std::array::from_fn;
use std::mem::MaybeUninit;

use bytemuck::must_cast;

use super::escapes::Escapes;
use super::{CHUNK, Expanded, IN_ESCAPE, Starts};
use crate::codebook::{Codebook, ESCAPE};

/// Codes in a vector, and the fewest in a chunk.
pub const WIDTH: usize = 32;

/// A table with room for literals.
#[derive(Clone)]
pub struct Shuffles {
    /// By code, and then by literal.
    words: [u64; 512],
    /// The lengths of sixteen codes in the low nibbles, and of those 128 higher in the high ones.
    /// Each row is XORed with the one before.
    lens: [__m128i; 8],
}

impl Shuffles {
    pub fn new(book: &Codebook) -> Self {
        let both = |code: usize| book.lens()[code] | book.lens()[code + 128] << 4;
        let lens: [u8; 128] = from_fn(|code| both(code) ^ code.checked_sub(16).map_or(0, both));
        let mut words = from_fn(|index| (index & 255) as u64);
        words[..256].copy_from_slice(book.words());
        Self { words, lens: must_cast(lens) }
    }

    /// As [`super::Decoder::expand`].
    ///
    /// # Safety
    ///
    /// `output` has [`super::room_for`] the chunk, which is [`WIDTH`] to [`CHUNK`] long.
    #[target_feature(enable = "avx2,bmi1,bmi2")]
    pub unsafe fn expand<const ROWS: bool>(
        &self,
        chunk: &[u8],
        output: *mut u8,
        starts: &mut Starts,
    ) -> Option<Expanded> {
        let mut indices = [MaybeUninit::<u16>::uninit(); CHUNK];
        let (indices, starts) =
            (indices.as_mut_ptr().cast::<u16>(), starts.as_mut_ptr().cast::<u16>());
        let (mut base, mut carry, mut unknown) = (_mm256_setzero_si256(), 0, 0);
        let last = chunk.len() - WIDTH;
        let mut at = 0;
        loop {
            // SAFETY: `at` is at most `last`.
            let codes = unsafe { _mm256_loadu_si256(chunk.as_ptr().add(at).cast()) };
            let all_ones = bits(_mm256_cmpeq_epi8(codes, _mm256_set1_epi8(ESCAPE as i8)));
            let Escapes { markers, literals } = Escapes::new(all_ones, carry);
            carry = markers >> (WIDTH - 1);
            let literals = bytes(literals as u32);
            let ones = _mm256_abs_epi8(literals);
            let lens = _mm256_or_si256(_mm256_andnot_si256(literals, self.lens(codes)), ones);
            unknown |= bits(_mm256_cmpeq_epi8(lens, _mm256_setzero_si256())) & !markers;
            let offsets = offsets(lens, &mut base);
            // SAFETY: both arrays have a place for each code.
            unsafe {
                indices.add(at).cast::<[__m256i; 2]>().write_unaligned(interleave(codes, ones));
                starts.add(at).cast::<[__m256i; 2]>().write_unaligned(offsets);
            }
            if at == last {
                break;
            }
            at += WIDTH;
            if at > last {
                // The last vector overlaps the one before, and takes up from its middle.
                at = last;
                // SAFETY: the vector before has filled these places.
                let (start, index) = unsafe { (*starts.add(at), *indices.add(at)) };
                (base, carry) = (_mm256_set1_epi16(start as i16), u64::from(index >> 8));
            }
        }
        // SAFETY: each code has an index below 512, and a start of at most eight for each before it.
        unsafe {
            for at in 0..chunk.len() {
                let word = *self.words.get_unchecked(usize::from(*indices.add(at)));
                output.add(usize::from(*starts.add(at))).cast::<u64>().write_unaligned(word);
            }
            if ROWS {
                for at in 0..chunk.len() {
                    *starts.add(at) |= (*indices.add(at) >> 8) * IN_ESCAPE;
                }
            }
        }
        let len = _mm256_extract_epi16::<0>(base) as usize;
        (unknown == 0).then_some(Expanded { len, ends_in_escape: carry != 0 })
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn lens(&self, codes: __m256i) -> __m256i {
        // A shuffle gives zero for a negative index, so the rows up to a code's own add up to it.
        let mut index = _mm256_and_si256(codes, _mm256_set1_epi8(0x7F));
        let mut both = _mm256_setzero_si256();
        for &row in &self.lens {
            both = _mm256_xor_si256(
                both,
                _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(row), index),
            );
            index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
        }
        let lens = _mm256_blendv_epi8(both, _mm256_srli_epi16::<4>(both), codes);
        _mm256_and_si256(lens, _mm256_set1_epi8(0x0F))
    }
}

/// For each code, `base` plus the `lens` before it. Adds them all to `base`.
#[inline]
#[target_feature(enable = "avx2")]
fn offsets(lens: __m256i, base: &mut __m256i) -> [__m256i; 2] {
    let mut sums = _mm256_add_epi8(lens, _mm256_bslli_epi128::<1>(lens));
    sums = _mm256_add_epi8(sums, _mm256_bslli_epi128::<2>(sums));
    sums = _mm256_add_epi8(sums, _mm256_bslli_epi128::<4>(sums));
    sums = _mm256_add_epi8(sums, _mm256_bslli_epi128::<8>(sums));
    let before = _mm256_sub_epi8(sums, lens);
    let totals = _mm256_shuffle_epi8(sums, _mm256_set1_epi16(0x800F_u16 as i16));
    let low = _mm256_add_epi16(*base, _mm256_cvtepu8_epi16(_mm256_castsi256_si128(before)));
    *base = _mm256_add_epi16(*base, _mm256_permute2x128_si256::<0x00>(totals, totals));
    let high = _mm256_add_epi16(*base, _mm256_cvtepu8_epi16(_mm256_extracti128_si256::<1>(before)));
    *base = _mm256_add_epi16(*base, _mm256_permute2x128_si256::<0x11>(totals, totals));
    [low, high]
}

#[inline]
#[target_feature(enable = "avx2")]
fn interleave(low: __m256i, high: __m256i) -> [__m256i; 2] {
    let (a, b) = (_mm256_unpacklo_epi8(low, high), _mm256_unpackhi_epi8(low, high));
    [_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b)]
}

/// The top bit of each byte.
#[inline]
#[target_feature(enable = "avx2")]
fn bits(bytes: __m256i) -> u64 {
    (_mm256_movemask_epi8(bytes) as u32).into()
}

/// A byte of ones for each bit that is set.
#[inline]
#[target_feature(enable = "avx2")]
fn bytes(bits: u32) -> __m256i {
    let spread = _mm256_shuffle_epi8(
        _mm256_set1_epi32(bits as i32),
        must_cast([[0u8; 8], [1; 8], [2; 8], [3; 8]]),
    );
    let each = _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64);
    _mm256_cmpeq_epi8(_mm256_and_si256(spread, each), each)
}
