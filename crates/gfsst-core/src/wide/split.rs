//! Tells where wide codes start, and turns each into the number of an entry in the decoder's table.

use crate::codec::Isa;

/// The most bytes of codes in a window. They decode to fewer than 2<sup>15</sup> bytes.
pub const WINDOW_LEN: usize = 1024;
/// What [`Split::codes_before`] gives for the second byte of a code.
pub const INSIDE_CODE: u16 = 2 * WINDOW_LEN as u16 - 1;
/// Bytes that a vector takes at once.
const STEP: usize = 64;

/// The entry of the code that starts with `first`: the long codes in order, then the short ones.
#[inline(always)]
pub fn entry_of(first: u8, second: u8, pages: u8) -> u16 {
    let low = std::hint::select_unpredictable(first < pages, second, first);
    u16::from_be_bytes([first.min(pages), low])
}

/// A window of whole codes.
#[repr(align(64))]
pub struct Split {
    entries: [u16; WINDOW_LEN + STEP],
    ranks: [u16; 2 * WINDOW_LEN],
    count: usize,
}

impl Split {
    #[inline]
    pub fn new() -> Self {
        Self { entries: [0; _], ranks: [0; _], count: 0 }
    }

    /// Takes a window from the start of `codes` and returns its length, unless they end in a code.
    #[inline]
    pub fn load(&mut self, codes: &[u8], pages: u8, isa: Isa) -> Option<usize> {
        let window = &codes[..codes.len().min(WINDOW_LEN)];
        let is_cut = match isa.kind() {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa` proves that the CPU has its instructions.
            crate::codec::IsaKind::Avx512 => unsafe { self.split_avx512(window, pages) },
            _ => self.split_portable(window, pages),
        };
        if is_cut && window.len() == codes.len() {
            return None;
        }
        // A code that the window cuts is left to the next.
        let len = window.len() - usize::from(is_cut);
        self.count -= usize::from(is_cut);
        self.ranks[len] = self.count as u16;
        Some(len)
    }

    /// The entry of each code. All are below `256 * (pages + 1)`.
    #[inline]
    pub fn entries(&self) -> &[u16] {
        &self.entries[..self.count]
    }

    /// How many codes lie before byte `at` of the window, or [`INSIDE_CODE`].
    #[inline]
    pub fn codes_before(&self, at: usize) -> usize {
        self.ranks[at % self.ranks.len()].into()
    }

    /// Returns whether the last code lacks its second byte.
    fn split_portable(&mut self, window: &[u8], pages: u8) -> bool {
        let Some(&last) = window.last() else {
            self.count = 0;
            return false;
        };
        // Every byte is taken for a first one, which vectorises, and then the others are dropped.
        for ((entry, &first), &second) in self.entries.iter_mut().zip(window).zip(&window[1..]) {
            *entry = entry_of(first, second, pages);
        }
        self.entries[window.len() - 1] = entry_of(last, 0, pages);
        let (mut count, mut is_second) = (0, false);
        for (at, &byte) in window.iter().enumerate().take(WINDOW_LEN) {
            self.entries[count % WINDOW_LEN] = self.entries[at];
            self.ranks[at] = std::hint::select_unpredictable(is_second, INSIDE_CODE, count as u16);
            count += usize::from(!is_second);
            is_second = !is_second & (byte < pages);
        }
        self.count = count;
        is_second
    }

    /// As [`Self::split_portable`].
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt")]
    fn split_avx512(&mut self, window: &[u8], pages: u8) -> bool {
        use std::arch::x86_64::*;

        use bytemuck::must_cast;

        use crate::prefetch::prefetch;

        /// How far ahead codes are fetched. The CPU does not foresee masked loads.
        const AHEAD: usize = 2 * WINDOW_LEN;
        const ODD: u64 = 0xAAAA_AAAA_AAAA_AAAA;
        let rising: __m512i = must_cast(std::array::from_fn::<u16, 32, _>(|at| at as u16));
        // Bytes of two vectors in turn, from their lower and their upper halves.
        let interleave = [0, 32].map(|half| -> __m512i {
            must_cast(std::array::from_fn::<u8, 64, _>(|at| (half + at / 2 + at % 2 * 64) as u8))
        });
        let load = |from: usize| {
            let mask = _bzhi_u64(u64::MAX, (window.len() - from).min(STEP) as u32);
            // SAFETY: the mask keeps the load within the window.
            (unsafe { _mm512_maskz_loadu_epi8(mask, window[from..].as_ptr().cast()) }, mask)
        };
        let store = |to: &mut [u16], words: __m512i| {
            to[..32].copy_from_slice(&must_cast::<_, [u16; 32]>(words));
        };
        let (pages, inside) =
            (_mm512_set1_epi8(pages as i8), _mm512_set1_epi16(INSIDE_CODE as i16));
        let (mut count, mut carry) = (0, 0);
        for at in (0..window.len()).step_by(STEP) {
            prefetch(window.as_ptr().wrapping_add(at + AHEAD), 1);
            let ((firsts, present), (nexts, _)) = (load(at), load(at + 1));
            let paged = _mm512_mask_cmplt_epu8_mask(present, firsts, pages);
            // In a run of such bytes every other one opens a long code. The subtraction carries
            // the parity of each run's start through it.
            let runs = paged & !carry;
            let opens = ((runs << 1 | ODD).wrapping_sub(runs) ^ ODD) & runs;
            let starts = !(opens << 1 | carry) & present;
            carry = opens >> (63 - present.leading_zeros());

            let high = _mm512_maskz_compress_epi8(starts, _mm512_min_epu8(firsts, pages));
            let low =
                _mm512_maskz_compress_epi8(starts, _mm512_mask_mov_epi8(firsts, paged, nexts));
            for (half, order) in interleave.into_iter().enumerate() {
                let entries = _mm512_permutex2var_epi8(low, order, high);
                store(&mut self.entries[count + 32 * half..], entries);
            }
            for (half, starts) in [starts as u32, (starts >> 32) as u32].into_iter().enumerate() {
                let ranks = _mm512_add_epi16(rising, _mm512_set1_epi16(count as i16));
                store(
                    &mut self.ranks[at + 32 * half..],
                    _mm512_mask_expand_epi16(inside, starts, ranks),
                );
                count += starts.count_ones() as usize;
            }
        }
        self.count = count;
        carry != 0
    }
}
