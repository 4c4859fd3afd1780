//! A table as byte maps, through which the longest match is found at 64 places at once.
//!
//! Two perfect hashes lead to the only pair and the only long symbol that can match. Each splits its
//! key into a *bucket* and an *offset*, and the slot is the offset plus the bucket's displacement.
//! Slot and bucket together fix the first two bytes, so comparing buckets checks both.

use std::arch::x86_64::*;
use std::array::from_fn;

use bytemuck::{Zeroable, must_cast};

use super::displace::{Key, Placement};
use crate::arch::avx512::{ByteMap, planes};
use crate::arch::{Isa, IsaKind};
use crate::codebook::{Codebook, ESCAPE, MAX_SYMBOL_LEN};

/// How many hash functions are tried before giving up. Each works for most tables whose long
/// symbols differ in their first three bytes.
const ATTEMPTS: u32 = 32;

/// Holding one proves that the CPU has AVX-512.
pub struct Maps {
    hash: Hash,
    singles: ByteMap,
    pairs: Slots,
    longs: Slots,
    /// Indexed by the slot of a long symbol. An empty slot has a length that is too great to ever
    /// match.
    long_lens: ByteMap,
    long_tails: [ByteMap; MAX_SYMBOL_LEN - 2],
}

/// The search for the longest match at 64 places.
#[derive(Zeroable)]
pub struct Search {
    /// The best code so far, or `ESCAPE`. After the first stage, the slots of pairs.
    pub codes: __m512i,
    pub lens: __m512i,
    long_slots: __m512i,
    /// How long the long symbol may be: zero unless its bucket is right.
    long_rooms: __m512i,
}

struct Slots {
    displacements: ByteMap,
    buckets: ByteMap,
    /// `ESCAPE` in an empty slot.
    codes: ByteMap,
}

/// Three multipliers in GF(256).
#[derive(Clone, Copy)]
struct Hash([u8; 3]);

impl Hash {
    /// The bucket and offset as a pair, then as a long symbol, of what starts with `bytes`.
    #[inline]
    #[target_feature(enable = "avx512bw,gfni")]
    fn split(self, [first, second, third]: [__m512i; 3]) -> [[__m512i; 2]; 2] {
        let mix = |sum, bytes, by: usize| {
            _mm512_xor_si512(sum, _mm512_gf2p8mul_epi8(bytes, _mm512_set1_epi8(self.0[by] as i8)))
        };
        let bucket = mix(second, first, 0);
        [[bucket, first], [mix(bucket, third, 1), mix(first, third, 2)]]
    }
}

impl Slots {
    fn new(placement: &Placement) -> Self {
        Self {
            displacements: ByteMap::new(placement.displacements),
            buckets: ByteMap::new(placement.buckets),
            codes: ByteMap::new(placement.codes),
        }
    }

    #[inline]
    #[target_feature(enable = "avx512bw,avx512vbmi")]
    fn slot(&self, [bucket, offset]: [__m512i; 2]) -> __m512i {
        _mm512_add_epi8(offset, self.displacements.get(bucket))
    }

    /// Whether the symbol in each slot is from that bucket.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vbmi")]
    fn holds(&self, slots: __m512i, buckets: __m512i) -> u64 {
        _mm512_cmpeq_epi8_mask(self.buckets.get(slots), buckets)
    }
}

impl Maps {
    /// `None` without AVX-512, or if no hash suits, as when long symbols share their first three bytes.
    pub fn new(book: &Codebook, isa: Isa) -> Option<Self> {
        // SAFETY: `isa` proves the CPU's support.
        (isa.kind() == IsaKind::Avx512).then(|| unsafe { Self::build(book) })?
    }

    #[target_feature(enable = "avx512bw,avx512vbmi,gfni")]
    fn build(book: &Codebook) -> Option<Self> {
        let planes = planes(book);
        let (hash, pairs, longs) = (1..=ATTEMPTS).find_map(|attempt| {
            let [_, multipliers @ ..] = attempt.wrapping_mul(0x9E37_79B1).to_le_bytes();
            let hash = Hash(multipliers);
            let splits: [_; 4] = from_fn(|part| hash.split(from_fn(|byte| planes[byte].0[part])));
            let place = |kind: usize, lens: std::ops::RangeInclusive<u8>| {
                let half =
                    |half: usize| must_cast::<_, [u8; 256]>(splits.map(|split| split[kind][half]));
                let (buckets, offsets) = (half(0), half(1));
                let codes = (0..book.len()).filter(|&code| lens.contains(&book.lens()[code]));
                let key = |code: usize| Key {
                    code: code as u8,
                    bucket: buckets[code],
                    offset: offsets[code],
                };
                Placement::new(book, codes.map(key))
            };
            let longs = Slots::new(&place(1, 3..=8)?);
            Some((hash, Slots::new(&place(0, 2..=2)?), longs))
        })?;

        let mut singles = [ESCAPE; 256];
        for (code, symbol) in
            book.symbols().enumerate().rev().filter(|(_, symbol)| symbol.len() == 1)
        {
            singles[symbol.word() as usize] = code as u8;
        }
        let by_slot = |by_code: ByteMap| ByteMap(longs.codes.0.map(|codes| by_code.get(codes)));
        let mut lens = *book.lens();
        lens[usize::from(ESCAPE)] = u8::MAX;
        let long_lens = by_slot(ByteMap::new(lens));
        let long_tails = from_fn(|byte| by_slot(planes[byte + 2]));
        Some(Self { hash, singles: ByteMap::new(singles), pairs, longs, long_lens, long_tails })
    }

    /// The first stage of a search. `input(i)` is the bytes that lie `i` on from each place.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vbmi,gfni")]
    pub fn find_slots(&self, input: impl Fn(usize) -> __m512i, search: &mut Search) {
        let [pair, long] = self.hash.split(from_fn(input));
        (search.codes, search.long_slots) = (self.pairs.slot(pair), self.longs.slot(long));
    }

    /// The second stage, which finds the longest match of at most two bytes and `rooms`.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vbmi,gfni")]
    pub fn match_short(
        &self,
        input: impl Fn(usize) -> __m512i,
        rooms: __m512i,
        search: &mut Search,
    ) {
        let (one, two) = (_mm512_set1_epi8(1), _mm512_set1_epi8(2));
        let [[pair_bucket, _], [long_bucket, _]] = self.hash.split(from_fn(&input));
        let pair_slots = search.codes;
        let pairs = self.pairs.codes.get(pair_slots);
        let is_pair = _mm512_cmpge_epu8_mask(rooms, two)
            & _mm512_cmpneq_epi8_mask(pairs, _mm512_set1_epi8(ESCAPE as i8))
            & self.pairs.holds(pair_slots, pair_bucket);
        search.codes = _mm512_mask_mov_epi8(self.singles.get(input(0)), is_pair, pairs);
        search.lens = _mm512_mask_mov_epi8(one, is_pair, two);
        search.long_rooms =
            _mm512_maskz_mov_epi8(self.longs.holds(search.long_slots, long_bucket), rooms);
    }

    /// The last stage, which puts long symbols where they match.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vbmi")]
    pub fn match_long(&self, input: impl Fn(usize) -> __m512i, search: &mut Search) {
        let slots = search.long_slots;
        let mut agreed = _mm512_set1_epi8(MAX_SYMBOL_LEN as i8);
        for byte in (2..MAX_SYMBOL_LEN).rev() {
            let differs =
                _mm512_cmpneq_epi8_mask(self.long_tails[byte - 2].get(slots), input(byte));
            agreed = _mm512_mask_mov_epi8(agreed, differs, _mm512_set1_epi8(byte as i8));
        }
        let lens = self.long_lens.get(slots);
        let is_long = _mm512_cmple_epu8_mask(lens, _mm512_min_epu8(agreed, search.long_rooms));
        search.codes = _mm512_mask_mov_epi8(search.codes, is_long, self.longs.codes.get(slots));
        search.lens = _mm512_mask_mov_epi8(search.lens, is_long, lens);
    }
}
