//! Checks codes and finds literals with vectors, so that the loop that expands them has no branch.

use std::arch::x86_64::*;
use std::mem::MaybeUninit;

use bytemuck::must_cast;

use super::escapes::Escapes;
use super::{CHUNK, Expanded, IN_ESCAPE, Starts};
use crate::codebook::{Codebook, ESCAPE};

/// Codes in a vector, and the fewest in a chunk.
pub const WIDTH: usize = 32;

/// A code, or 256 plus a literal.
type Index = u16;

/// A table by [`Index`], in which literals are symbols like any other.
#[derive(Clone)]
pub struct WideTable {
    words: [u64; 512],
    lens: [u8; 512],
    count: u8,
}

impl WideTable {
    pub fn new(book: &Codebook) -> Self {
        let mut table =
            Self { words: const { literal_words() }, lens: [1; 512], count: book.len() as u8 };
        table.words[..256].copy_from_slice(book.words());
        table.lens[..256].copy_from_slice(book.lens());
        table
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
        let indices = &mut [MaybeUninit::uninit(); CHUNK];
        let (indices, ends_in_escape) = self.indices(chunk, indices)?;
        let mut len = 0;
        let mut put = |index: Index, start: &mut MaybeUninit<u16>| {
            if ROWS {
                start.write(len as u16);
            }
            // SAFETY: indices are below 512, and no length is over eight.
            unsafe {
                output
                    .add(len)
                    .cast::<u64>()
                    .write_unaligned(*self.words.get_unchecked(usize::from(index)));
                len += usize::from(*self.lens.get_unchecked(usize::from(index)));
            }
        };
        let (groups, rest) = indices.as_chunks::<8>();
        for (group, starts) in groups.iter().zip(starts.as_chunks_mut::<8>().0) {
            // Loads are the scarcest resource here, so one fetches two indices.
            for (pair, [first, second]) in
                group.as_chunks::<2>().0.iter().zip(starts.as_chunks_mut().0)
            {
                let pair: u32 = must_cast(*pair);
                put(pair as u16, first);
                put((pair >> 16) as u16, second);
            }
        }
        for (&index, start) in rest.iter().zip(&mut starts[8 * groups.len()..]) {
            put(index, start);
        }
        if ROWS {
            for (start, index) in starts.iter_mut().zip(indices) {
                // SAFETY: there is a start for each index by now.
                unsafe { *start.assume_init_mut() |= (index >> 8) * IN_ESCAPE };
            }
        }
        Some(Expanded { len, ends_in_escape })
    }

    /// The index of each code, and whether the last is an escape. `None` for an unknown code.
    #[inline]
    #[target_feature(enable = "avx2,bmi1,bmi2")]
    fn indices<'a>(
        &self,
        chunk: &[u8],
        indices: &'a mut [MaybeUninit<Index>; CHUNK],
    ) -> Option<(&'a [Index], bool)> {
        let (indices, last) =
            (indices[..chunk.len()].as_mut_ptr().cast::<Index>(), chunk.len().checked_sub(WIDTH)?);
        let (escape, one) = (_mm256_set1_epi8(ESCAPE as i8), _mm256_set1_epi8(1));
        // Counted from one, so that escapes and literals come to zero.
        let mut highest = _mm256_setzero_si256();
        let mut widen = |at: usize, carry: u64| {
            // SAFETY: `at` is at most `last`.
            let codes = unsafe { _mm256_loadu_si256(chunk.as_ptr().add(at).cast()) };
            let all_ones = _mm256_movemask_epi8(_mm256_cmpeq_epi8(codes, escape)) as u32;
            let Escapes { markers, literals } = Escapes::new(all_ones.into(), carry);
            let literals = bytes_of(literals as u32);
            highest =
                _mm256_max_epu8(highest, _mm256_add_epi8(_mm256_or_si256(codes, literals), one));
            let wide = interleave(codes, _mm256_and_si256(literals, one));
            // SAFETY: there is an index for each code.
            unsafe { indices.add(at).cast::<[__m256i; 2]>().write_unaligned(wide) };
            markers >> (WIDTH - 1)
        };
        let mut carry =
            (0..chunk.len() / WIDTH).fold(0, |carry, vector| widen(vector * WIDTH, carry));
        if !last.is_multiple_of(WIDTH) {
            // The last vector overlaps the one before, and takes up from its middle.
            // SAFETY: that one has filled this index.
            carry = widen(last, u64::from(unsafe { *indices.add(last) } >> 8));
        }
        let excess = _mm256_subs_epu8(highest, _mm256_set1_epi8(self.count as i8));
        // SAFETY: the vectors have filled every index.
        let indices = unsafe { std::slice::from_raw_parts(indices, chunk.len()) };
        (_mm256_testz_si256(excess, excess) == 1).then_some((indices, carry != 0))
    }
}

const fn literal_words() -> [u64; 512] {
    let (mut words, mut byte) = ([0; 512], 0);
    while byte < 256 {
        words[256 + byte] = byte as u64;
        byte += 1;
    }
    words
}

#[inline]
#[target_feature(enable = "avx2")]
fn interleave(low: __m256i, high: __m256i) -> [__m256i; 2] {
    let (a, b) = (_mm256_unpacklo_epi8(low, high), _mm256_unpackhi_epi8(low, high));
    [_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b)]
}

/// A byte of ones for each bit that is set.
#[inline]
#[target_feature(enable = "avx2")]
fn bytes_of(bits: u32) -> __m256i {
    let quarters = must_cast([[0u8; 8], [1; 8], [2; 8], [3; 8]]);
    let spread = _mm256_shuffle_epi8(_mm256_set1_epi32(bits as i32), quarters);
    let each = _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64);
    _mm256_cmpeq_epi8(_mm256_and_si256(spread, each), each)
}
