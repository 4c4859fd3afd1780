//! Turns comparisons of 64 bytes into masks, with the widest vectors that the CPU has.
//!
//! The compiler vectorises a loop that compares bytes, but not the gathering of its results into bits.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

#[cfg(target_arch = "x86_64")]
use bytemuck::must_cast;

use super::{Isa, IsaKind};

/// Makes masks. Holding one proves that the CPU supports its instructions.
#[derive(Clone, Copy)]
pub struct Masks(IsaKind);

impl Masks {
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
            IsaKind::Portable => crate::bits::pack(bytes, 7),
        }
    }
}

/// Runs `work`, compiled for `isa` as far as it is inlined.
#[inline(always)]
pub fn with_masks<T>(isa: Isa, work: impl FnOnce(Masks) -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512bw,avx512vl,avx512vpopcntdq,bmi1,bmi2,popcnt")]
    fn with_avx512<T>(work: impl FnOnce(Masks) -> T) -> T {
        work(Masks(IsaKind::Avx512))
    }
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    fn with_avx2<T>(work: impl FnOnce(Masks) -> T) -> T {
        work(Masks(IsaKind::Avx2))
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
        IsaKind::Portable => portably(work),
    }
}
