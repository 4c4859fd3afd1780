//! Expands 64 codes at a time: looks up every byte of their symbols, and squeezes out the padding.
//!
//! It takes two passes. One pass was about 25% slower, as its long dependency chain fills the scheduler.

use std::arch::x86_64::*;
use std::mem::MaybeUninit;
use std::ptr::read_volatile;

use bytemuck::must_cast;

use super::{CHUNK, Expanded, IN_ESCAPE, PREFETCH, Starts, markers};
use crate::arch::avx512::{ByteMap, WIDTH, bytes_by, load_prefix, low_bits, planes};
use crate::arch::prefetch;
use crate::codebook::{Codebook, ESCAPE, MAX_SYMBOL_LEN};

/// The permutation that makes the symbols come out of the unpack instructions in their original
/// order.
const UNPACK_ORDER: __m512i = bytes_by!(|i| i % 16 / 2 * 8 + i / 16 * 2 + i % 2);
/// For each symbol length, a mask with that many low bits set.
const KEEP_BITS: __m512i = bytes_by!(|i| (1 << (i % 16)) - 1);

/// What the first pass makes of 64 codes.
struct Step {
    /// The codes, and the first bytes of their symbols or the literals, in `UNPACK_ORDER`.
    codes: __m512i,
    firsts: __m512i,
    /// A bit for each byte of each symbol, which is set unless the byte is padding.
    keep: [u64; 8],
}

/// A table as one map for each byte of a symbol.
#[derive(Clone)]
pub struct Planes {
    bytes: [ByteMap; MAX_SYMBOL_LEN],
    lens: ByteMap,
}

impl Planes {
    #[target_feature(enable = "avx512bw,avx512vbmi")]
    pub fn new(book: &Codebook) -> Self {
        Self { bytes: planes(book), lens: ByteMap::new(*book.lens()) }
    }

    /// As [`super::Decoder::expand`].
    ///
    /// # Safety
    ///
    /// `output` has [`super::room_for`] the chunk, which is at most [`CHUNK`] long.
    #[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
    pub unsafe fn expand<const ROWS: bool>(
        &self,
        chunk: &[u8],
        output: *mut u8,
        starts: &mut Starts,
    ) -> Option<Expanded> {
        let (mut base, mut carry, mut unknown) = (_mm512_setzero_si512(), 0, 0);
        let mut steps = [const { MaybeUninit::<Step>::uninit() }; CHUNK / WIDTH];
        for ((codes, starts), step) in
            chunk.chunks(WIDTH).zip(starts.as_chunks_mut::<WIDTH>().0).zip(&mut steps)
        {
            prefetch(codes.as_ptr().wrapping_add(PREFETCH), WIDTH);
            let (count, valid, codes) = (codes.len(), low_bits(codes.len()), load_prefix(codes));
            let escape = _mm512_set1_epi8(ESCAPE as i8);
            let markers = markers(_mm512_cmpeq_epi8_mask(codes, escape) & !carry);
            let literals = markers << 1 | carry;
            carry = markers >> (count - 1);
            let lens = _mm512_mask_mov_epi8(self.lens.get(codes), literals, _mm512_set1_epi8(1));
            unknown |= _mm512_mask_testn_epi8_mask(valid & !markers, lens, lens);
            let lens = _mm512_maskz_mov_epi8(valid, lens);
            if ROWS {
                let offsets = offsets(lens, literals, &mut base);
                // SAFETY: there are as many places as codes in a vector.
                unsafe { starts.as_mut_ptr().cast::<[__m512i; 2]>().write_unaligned(offsets) };
            }
            let firsts = _mm512_mask_mov_epi8(self.bytes[0].get(codes), literals, codes);
            step.write(Step {
                codes: _mm512_permutexvar_epi8(UNPACK_ORDER, codes),
                firsts: _mm512_permutexvar_epi8(UNPACK_ORDER, firsts),
                keep: must_cast(_mm512_shuffle_epi8(KEEP_BITS, lens)),
            });
        }
        let mut len = 0;
        for step in &steps[..chunk.len().div_ceil(WIDTH)] {
            // SAFETY: the first pass has filled a step for each vector.
            let step = unsafe { step.assume_init_ref() };
            for (symbols, keep) in self.symbols(step.codes, step.firsts).into_iter().zip(&step.keep)
            {
                // SAFETY: the pointer comes from a reference. So read, it goes straight to a mask.
                let bytes = _mm512_maskz_compress_epi8(unsafe { read_volatile(keep) }, symbols);
                // SAFETY: `len` is at most eight for each code so far, and the slack is over a vector.
                unsafe { _mm512_storeu_si512(output.add(len).cast(), bytes) };
                len += keep.count_ones() as usize;
            }
        }
        (unknown == 0).then_some(Expanded { len, ends_in_escape: carry != 0 })
    }

    /// The symbols of `codes`, eight bytes each.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vbmi")]
    fn symbols(&self, codes: __m512i, firsts: __m512i) -> [__m512i; 8] {
        let plane = |byte: usize| self.bytes[byte].get(codes);
        let pairs = |a, b| [_mm512_unpacklo_epi8(a, b), _mm512_unpackhi_epi8(a, b)];
        let quads = |[a, b]: [__m512i; 2], [c, d]: [__m512i; 2]| {
            let (low, high) = (_mm512_unpacklo_epi16, _mm512_unpackhi_epi16);
            [low(a, c), high(a, c), low(b, d), high(b, d)]
        };
        let [a, b, c, d] = quads(pairs(firsts, plane(1)), pairs(plane(2), plane(3)));
        let [e, f, g, h] = quads(pairs(plane(4), plane(5)), pairs(plane(6), plane(7)));
        let (low, high) = (_mm512_unpacklo_epi32, _mm512_unpackhi_epi32);
        [low(a, e), high(a, e), low(b, f), high(b, f), low(c, g), high(c, g), low(d, h), high(d, h)]
    }
}

/// For each code, `base` plus the `lens` before it, marked if it is one of the `literals`.
/// Adds them all to `base`, which is the same in each 64 bits.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn offsets(lens: __m512i, literals: u64, base: &mut __m512i) -> [__m512i; 2] {
    let zero = _mm512_setzero_si512();
    let mut inner = _mm512_slli_epi64::<8>(lens);
    inner = _mm512_add_epi8(inner, _mm512_slli_epi64::<8>(inner));
    inner = _mm512_add_epi8(inner, _mm512_slli_epi64::<16>(inner));
    inner = _mm512_add_epi8(inner, _mm512_slli_epi64::<32>(inner));
    let groups = _mm512_sad_epu8(lens, zero);
    let mut sums = _mm512_add_epi64(groups, _mm512_alignr_epi64::<7>(groups, zero));
    sums = _mm512_add_epi64(sums, _mm512_alignr_epi64::<6>(sums, zero));
    sums = _mm512_add_epi64(sums, _mm512_alignr_epi64::<4>(sums, zero));
    let outer = _mm512_add_epi64(*base, _mm512_sub_epi64(sums, groups));
    *base = _mm512_add_epi64(*base, _mm512_permutexvar_epi64(_mm512_set1_epi64(7), sums));
    let half = |inner, groups, literals| {
        let sums =
            _mm512_add_epi16(_mm512_cvtepu8_epi16(inner), _mm512_permutexvar_epi8(groups, outer));
        _mm512_mask_mov_epi16(sums, literals, _mm512_set1_epi16(IN_ESCAPE as i16))
    };
    [
        half(_mm512_castsi512_si256(inner), bytes_by!(|i| i / 16 * 8 + i % 2), literals as u32),
        half(
            _mm512_extracti64x4_epi64::<1>(inner),
            bytes_by!(|i| 32 + i / 16 * 8 + i % 2),
            (literals >> 32) as u32,
        ),
    ]
}
