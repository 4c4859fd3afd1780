//! Expands 64 codes at a time: looks up every byte of their symbols, and squeezes out the padding.

use std::arch::x86_64::*;
use std::array::from_fn;

use bytemuck::must_cast;

use super::escapes::Escapes;
use super::{Expanded, IN_ESCAPE, Starts};
use crate::codebook::{Codebook, ESCAPE, MAX_SYMBOL_LEN};
use crate::codec::avx512::{ByteMap, WIDTH, bytes_by, load_prefix, low_bits};

/// The order in which codes must enter the unpacks for their symbols to leave in order.
const UNPACK_ORDER: __m512i = bytes_by!(|i| i % 16 / 2 * 8 + i / 16 * 2 + i % 2);
/// By length, a bit for each byte of a symbol.
const KEEP_BITS: __m512i = bytes_by!(|i| (1 << (i % 16)) - 1);

/// A table as one map for each byte of a symbol.
#[derive(Clone)]
pub struct Planes {
    bytes: [ByteMap; MAX_SYMBOL_LEN],
    lens: ByteMap,
}

impl Planes {
    #[target_feature(enable = "avx512bw,avx512vbmi")]
    pub fn new(book: &Codebook) -> Self {
        let plane = |byte| ByteMap::new(book.words().map(|word| (word >> (8 * byte)) as u8));
        Self { bytes: from_fn(plane), lens: ByteMap::new(*book.lens()) }
    }

    /// As [`super::Decoder::expand`].
    ///
    /// # Safety
    ///
    /// `output` has [`super::room_for`] the chunk, which is at most [`super::CHUNK`] long.
    #[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
    pub unsafe fn expand<const ROWS: bool>(
        &self,
        chunk: &[u8],
        output: *mut u8,
        starts: &mut Starts,
    ) -> Option<Expanded> {
        let (mut len, mut carry, mut unknown) = (0, 0, 0);
        for (codes, starts) in chunk.chunks(WIDTH).zip(starts.as_chunks_mut::<WIDTH>().0) {
            let (count, valid, codes) = (codes.len(), low_bits(codes.len()), load_prefix(codes));
            let escape = _mm512_set1_epi8(ESCAPE as i8);
            let Escapes { markers, literals } =
                Escapes::new(_mm512_cmpeq_epi8_mask(codes, escape), carry);
            carry = markers >> (count - 1);
            let lens = _mm512_mask_mov_epi8(self.lens.get(codes), literals, _mm512_set1_epi8(1));
            unknown |= _mm512_mask_testn_epi8_mask(valid & !markers, lens, lens);
            let lens = _mm512_maskz_mov_epi8(valid, lens);
            if ROWS {
                // SAFETY: there are as many places as codes in a vector.
                unsafe {
                    starts
                        .as_mut_ptr()
                        .cast::<[__m512i; 2]>()
                        .write_unaligned(offsets(lens, literals, len))
                };
            }
            let keep: [u64; 8] = must_cast(_mm512_shuffle_epi8(KEEP_BITS, lens));
            for (symbols, keep) in self.symbols(codes, literals).into_iter().zip(keep) {
                // SAFETY: `len` is at most eight for each code so far, and the slack is a vector.
                unsafe {
                    _mm512_storeu_si512(
                        output.add(len).cast(),
                        _mm512_maskz_compress_epi8(keep, symbols),
                    )
                };
                len += keep.count_ones() as usize;
            }
        }
        (unknown == 0).then_some(Expanded { len, ends_in_escape: carry != 0 })
    }

    /// The symbols of `codes`, eight bytes each.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vbmi")]
    fn symbols(&self, codes: __m512i, literals: u64) -> [__m512i; 8] {
        let firsts = _mm512_mask_mov_epi8(self.bytes[0].get(codes), literals, codes);
        let codes = _mm512_permutexvar_epi8(UNPACK_ORDER, codes);
        let plane = |byte: usize| self.bytes[byte].get(codes);
        let pairs = |a, b| [_mm512_unpacklo_epi8(a, b), _mm512_unpackhi_epi8(a, b)];
        let quads = |[a, b]: [__m512i; 2], [c, d]: [__m512i; 2]| {
            let (low, high) = (_mm512_unpacklo_epi16, _mm512_unpackhi_epi16);
            [low(a, c), high(a, c), low(b, d), high(b, d)]
        };
        let firsts = _mm512_permutexvar_epi8(UNPACK_ORDER, firsts);
        let [a, b, c, d] = quads(pairs(firsts, plane(1)), pairs(plane(2), plane(3)));
        let [e, f, g, h] = quads(pairs(plane(4), plane(5)), pairs(plane(6), plane(7)));
        let (low, high) = (_mm512_unpacklo_epi32, _mm512_unpackhi_epi32);
        [low(a, e), high(a, e), low(b, f), high(b, f), low(c, g), high(c, g), low(d, h), high(d, h)]
    }
}

/// For each code, `base` plus the `lens` before it, marked if it is one of the `literals`.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn offsets(lens: __m512i, literals: u64, base: usize) -> [__m512i; 2] {
    let zero = _mm512_setzero_si512();
    let mut inner = _mm512_slli_epi64::<8>(lens);
    inner = _mm512_add_epi8(inner, _mm512_slli_epi64::<8>(inner));
    inner = _mm512_add_epi8(inner, _mm512_slli_epi64::<16>(inner));
    inner = _mm512_add_epi8(inner, _mm512_slli_epi64::<32>(inner));
    let mut outer =
        _mm512_alignr_epi64::<7>(_mm512_sad_epu8(lens, zero), _mm512_set1_epi64(base as i64));
    outer = _mm512_add_epi16(outer, _mm512_alignr_epi64::<7>(outer, zero));
    outer = _mm512_add_epi16(outer, _mm512_alignr_epi64::<6>(outer, zero));
    outer = _mm512_add_epi16(outer, _mm512_alignr_epi64::<4>(outer, zero));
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
