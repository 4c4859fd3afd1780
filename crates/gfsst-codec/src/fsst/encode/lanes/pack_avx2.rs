//! Packs 32 tokens at a time with byte shuffles.

use std::arch::x86_64::*;

use bytemuck::must_cast;

use super::index::{LITERAL, SEPARATOR, Token};
use super::packed::{Filled, Packed};

/// By a mask of eight bytes, the shuffle that keeps them.
static KEEP: [u64; 256] = {
    let (mut shuffles, mut mask) = ([0; 256], 1);
    while mask < shuffles.len() {
        shuffles[mask] = shuffles[mask & (mask - 1)] << 8 | mask.trailing_zeros() as u64;
        mask += 1;
    }
    shuffles
};

const _: () = assert!(LITERAL == 0x80 && SEPARATOR == 0x40);

/// Packs the codes of `groups`. With `ROWS` it drops separators, and marks where they were.
///
/// # Safety
///
/// There are at most `MAX_LANE_LEN` tokens.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub unsafe fn pack_groups<const ROWS: bool>(packed: &mut Packed, groups: &[[Token; 32]]) -> Filled {
    let (codes, marks) = (packed.codes.as_mut_ptr(), packed.marks.as_mut_ptr());
    let mut filled = Filled::default();
    for group in groups {
        let [a, b]: [__m256i; 2] = must_cast(*group);
        let narrow = |a, b| _mm256_permute4x64_epi64::<0xD8>(_mm256_packus_epi16(a, b));
        let bits = |bytes| u64::from(_mm256_movemask_epi8(bytes) as u32);
        let low_bytes = _mm256_set1_epi16(0xFF);
        let flags = narrow(_mm256_and_si256(a, low_bytes), _mm256_and_si256(b, low_bytes));
        let separators = if ROWS { bits(_mm256_add_epi8(flags, flags)) } else { 0 };
        let start = filled.codes;
        // SAFETY: a token makes at most two codes and one mark, and both arrays have slack.
        unsafe {
            if bits(flags) & !separators == 0 {
                let bytes = narrow(_mm256_srli_epi16::<8>(a), _mm256_srli_epi16::<8>(b));
                if ROWS {
                    filled.codes += keep(bytes, !separators as u32, codes.add(start));
                    filled.marks += mark(separators, !separators, start, marks.add(filled.marks));
                } else {
                    _mm256_storeu_si256(codes.add(start).cast(), bytes);
                    filled.codes += group.len();
                }
                continue;
            }
            // Each token becomes an escape and a code, of which it keeps none, the code or both.
            let (mut all_kept, mut all_dropped) = (0, 0);
            for (half, tokens) in [a, b].into_iter().enumerate() {
                let dropped =
                    if ROWS { bits(_mm256_slli_epi16::<9>(tokens)) & 0xAAAA_AAAA } else { 0 };
                let kept = (bits(tokens) | 0xAAAA_AAAA) & !(dropped | dropped >> 1);
                filled.codes +=
                    keep(_mm256_or_si256(tokens, low_bytes), kept as u32, codes.add(filled.codes));
                all_kept |= kept << (32 * half);
                all_dropped |= dropped << (32 * half);
            }
            if ROWS {
                filled.marks += mark(all_dropped, all_kept, start, marks.add(filled.marks));
            }
        }
    }
    filled
}

/// Stores the `bytes` that are in `mask`, and returns how many. `output` has room for all 32.
#[inline]
#[target_feature(enable = "avx2,bmi2,popcnt")]
unsafe fn keep(bytes: __m256i, mask: u32, output: *mut u8) -> usize {
    let shuffles = must_cast(mask.to_le_bytes().map(|mask| KEEP[usize::from(mask)]));
    let shuffles = _mm256_or_si256(shuffles, must_cast([[0u8; 8], [8; 8], [0; 8], [8; 8]]));
    let quarters: [u64; 4] = must_cast(_mm256_shuffle_epi8(bytes, shuffles));
    for (quarter, word) in (0..).zip(quarters) {
        let before = _bzhi_u32(mask, 8 * quarter).count_ones() as usize;
        // SAFETY: at most eight bytes come before for each earlier quarter.
        unsafe { output.add(before).cast::<u64>().write_unaligned(word) };
    }
    mask.count_ones() as usize
}

/// For each of `separators` stores `start` plus the `kept` bytes before it. Returns how many.
/// `marks` has room for three more.
#[inline]
#[target_feature(enable = "bmi1,bmi2,popcnt")]
unsafe fn mark(mut separators: u64, kept: u64, start: usize, mut marks: *mut u16) -> usize {
    let count = separators.count_ones() as usize;
    loop {
        // Always storing four, even if fewer are needed, avoids most mispredicted loop exits.
        for _ in 0..4 {
            let before = (kept & _blsmsk_u64(separators) & !separators).count_ones() as usize;
            // SAFETY: the caller vouches for the room.
            unsafe {
                marks.write((start + before) as u16);
                marks = marks.add(1);
            }
            separators = _blsr_u64(separators);
        }
        if separators == 0 {
            return count;
        }
    }
}
