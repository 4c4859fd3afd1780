//! Asks for memory before it is needed.

/// How far ahead of its stores an output is fetched.
const OUTPUT_AHEAD: usize = 2048;

/// Starts to load the cache lines at every 64th of `len` bytes from `start`, which may be anywhere.
#[inline(always)]
pub fn prefetch(start: *const u8, len: usize) {
    (0..len).step_by(64).for_each(|offset| load_line::<false>(start.wrapping_add(offset)));
}

/// As [`prefetch`], some way past the `len` bytes that are being written at `start`, so that stores do
/// not wait for memory. These lines are needed soon, so they go to the first-level cache.
#[inline(always)]
pub fn prefetch_output(start: *const u8, len: usize) {
    let ahead = start.wrapping_add(OUTPUT_AHEAD);
    (0..len).step_by(64).for_each(|offset| load_line::<true>(ahead.wrapping_add(offset)));
}

#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), expect(unused_variables))]
#[inline(always)]
fn load_line<const IS_OUTPUT: bool>(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instructions, and they cannot fault.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        match IS_OUTPUT {
            true => _mm_prefetch::<_MM_HINT_T0>(address.cast()),
            false => _mm_prefetch::<_MM_HINT_T1>(address.cast()),
        }
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: every 64-bit Arm CPU has the instructions, and they cannot fault.
    unsafe {
        use std::arch::asm;
        match IS_OUTPUT {
            true => {
                asm!("prfm pstl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
            }
            false => {
                asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
            }
        }
    }
}
