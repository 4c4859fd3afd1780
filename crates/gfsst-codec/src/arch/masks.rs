//! Turns comparisons of 64 bytes into masks, with the widest vectors that the CPU has.
//!
//! The compiler vectorises a loop that compares bytes, but not the gathering of its results into bits.

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use bytemuck::must_cast;

#[cfg(target_arch = "x86_64")]
use super::avx512::bytes_by;
#[cfg(target_arch = "aarch64")]
use super::neon::{bits_of, ones_before};
use super::{Isa, IsaKind};

/// Makes masks. Holding one proves that the CPU supports its instructions.
#[derive(Clone, Copy)]
pub struct Masks(IsaKind);

impl Masks {
    #[inline(always)]
    pub(crate) fn kind(self) -> IsaKind {
        self.0
    }

    /// A bit for each place from 0 to 63, set if `holds` there.
    #[inline(always)]
    pub fn of(self, holds: impl Fn(usize) -> bool) -> u64 {
        let mut bytes = [0; 64];
        for (place, byte) in bytes.iter_mut().enumerate() {
            *byte = u8::from(holds(place)).wrapping_neg();
        }
        self.top_bits(&bytes)
    }

    /// The top bit of each of `bytes`.
    #[inline(always)]
    pub fn top_bits(self, bytes: &[u8; 64]) -> u64 {
        match self.0 {
            // SAFETY: the kind comes from an `Isa`, which proves the CPU's support.
            #[cfg(target_arch = "x86_64")]
            IsaKind::Avx512 => unsafe { _mm512_movepi8_mask(must_cast(*bytes)) },
            // SAFETY: the same.
            #[cfg(target_arch = "x86_64")]
            IsaKind::Avx2 => unsafe {
                let [low, high]: [__m256i; 2] = must_cast(*bytes);
                u64::from(_mm256_movemask_epi8(high) as u32) << 32
                    | u64::from(_mm256_movemask_epi8(low) as u32)
            },
            // SAFETY: the kind comes from an `Isa`, which proves the CPU's support.
            #[cfg(target_arch = "aarch64")]
            IsaKind::Neon => unsafe {
                let quarters: [int8x16_t; 4] = must_cast(*bytes);
                bits_of(quarters.map(|bytes| vcltzq_s8(bytes)))
            },
            IsaKind::Portable => crate::bits::pack(bytes, 7),
        }
    }

    /// The number that the low three bits of each of `places` choose.
    #[inline(always)]
    pub fn pick(self, numbers: &[u32; 8], places: &[u32; 8]) -> [u32; 8] {
        #[cfg(target_arch = "x86_64")]
        if self.0 != IsaKind::Portable {
            let (numbers, places) = (must_cast(*numbers), must_cast(*places));
            // SAFETY: the kind comes from an `Isa`, and each but the portable one has AVX2.
            return must_cast(unsafe { _mm256_permutevar8x32_epi32(numbers, places) });
        }
        places.map(|place| numbers[place as usize % 8])
    }

    /// Writes `first` plus the place of each set bit of `mask` to the start of `places`, and junk after them.
    #[inline(always)]
    pub fn list(self, mask: u64, first: u16, places: &mut [u16; 64]) {
        #[cfg(target_arch = "x86_64")]
        if self.0 == IsaKind::Avx512 {
            // SAFETY: the kind comes from an `Isa`, which proves the CPU's support.
            let halves: [__m256i; 2] =
                must_cast(unsafe { _mm512_maskz_compress_epi8(mask, bytes_by!(|at| at)) });
            for (places, half) in places.as_chunks_mut::<32>().0.iter_mut().zip(halves) {
                // SAFETY: the same.
                *places = must_cast(unsafe {
                    _mm512_add_epi16(_mm512_cvtepu8_epi16(half), _mm512_set1_epi16(first as i16))
                });
                if mask.count_ones() <= 32 {
                    break;
                }
            }
            return;
        }
        #[cfg(target_arch = "aarch64")]
        if self.0 == IsaKind::Neon {
            // SAFETY: the kind comes from an `Isa`, which proves the CPU's support.
            let counts = unsafe { ones_before(mask) }.0;
            for (eight, (mask, count)) in mask.to_le_bytes().into_iter().zip(counts).enumerate() {
                let own = PLACES[usize::from(mask)].map(|place| first + 8 * eight as u16 + place);
                places[usize::from(count).min(8 * eight)..][..8].copy_from_slice(&own);
            }
            return;
        }
        let mut count = 0;
        for (mask, first) in mask.to_le_bytes().into_iter().zip((first..).step_by(8)) {
            // Eight places are stored whatever the count, so that nothing branches on it.
            for (to, place) in places[count..][..8].iter_mut().zip(PLACES[usize::from(mask)]) {
                *to = first + place;
            }
            count += mask.count_ones() as usize;
        }
    }
}

/// The places of the set bits of each byte, and then zeros.
static PLACES: [[u16; 8]; 256] = {
    let (mut places, mut index) = ([[0; 8]; 256], 0);
    while index < 8 * 256 {
        let (mask, place) = (index / 8, index % 8);
        if mask >> place & 1 == 1 {
            places[mask][(mask & ((1usize << place) - 1)).count_ones() as usize] = place as u16;
        }
        index += 1;
    }
    places
};

/// Runs `work`, compiled for `isa` as far as it is inlined.
#[inline(always)]
pub fn with_masks<T>(isa: Isa, work: impl FnOnce(Masks) -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512bw,avx512vbmi2,avx512vl,avx512vpopcntdq,bmi1,bmi2,popcnt")]
    fn with_avx512<T>(work: impl FnOnce(Masks) -> T) -> T {
        work(Masks(IsaKind::Avx512))
    }
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    fn with_avx2<T>(work: impl FnOnce(Masks) -> T) -> T {
        work(Masks(IsaKind::Avx2))
    }
    #[cfg(target_arch = "aarch64")]
    #[inline(never)]
    #[target_feature(enable = "neon")]
    fn with_neon<T>(work: impl FnOnce(Masks) -> T) -> T {
        work(Masks(IsaKind::Neon))
    }
    #[inline(never)]
    fn portably<T>(work: impl FnOnce(Masks) -> T) -> T {
        work(Masks(IsaKind::Portable))
    }
    match isa.kind() {
        // SAFETY: an `Isa` proves the CPU's support.
        #[cfg(target_arch = "x86_64")]
        IsaKind::Avx512 => unsafe { with_avx512(work) },
        // SAFETY: the same.
        #[cfg(target_arch = "x86_64")]
        IsaKind::Avx2 => unsafe { with_avx2(work) },
        // SAFETY: an `Isa` proves the CPU's support.
        #[cfg(target_arch = "aarch64")]
        IsaKind::Neon => unsafe { with_neon(work) },
        IsaKind::Portable => portably(work),
    }
}
