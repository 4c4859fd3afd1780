//! Asks for memory before it is needed.

/// Starts to load the cache lines at every 64th of `len` bytes from `start`, which may be anywhere.
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), expect(unused_variables))]
#[inline(always)]
pub fn prefetch(start: *const u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..len).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 CPU has the instruction, and it cannot fault.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(start.wrapping_add(offset).cast()) };
    }
    #[cfg(target_arch = "aarch64")]
    for offset in (0..len).step_by(64) {
        // SAFETY: every 64-bit Arm CPU has the instruction, and it cannot fault.
        unsafe {
            std::arch::asm!("prfm pldl2keep, [{}]", in(reg) start.wrapping_add(offset), options(nostack, readonly, preserves_flags));
        }
    }
}
