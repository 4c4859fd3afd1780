//! What several NEON paths need, and x86 has instructions for.

use std::arch::aarch64::*;

use bytemuck::must_cast;

/// A bit for each of 64 `bytes`, which are all ones or all zeros.
#[inline]
#[target_feature(enable = "neon")]
pub fn bits_of(bytes: [uint8x16_t; 4]) -> u64 {
    let weights = must_cast([0x8040_2010_0804_0201_u64; 2]);
    let bits = |quarter: usize| vandq_u8(bytes[quarter], weights);
    let fours = vpaddq_u8(vpaddq_u8(bits(0), bits(1)), vpaddq_u8(bits(2), bits(3)));
    must_cast(vget_low_u8(vpaddq_u8(fours, fours)))
}

/// The sum of each of the eight `bytes` and those before it. The total must fit in a byte.
#[inline(always)]
pub fn running_sums(bytes: u64) -> u64 {
    bytes.wrapping_mul(0x0101_0101_0101_0101)
}

/// For each byte of `mask`, how many bits are set in those before it; and how many in all.
///
/// Only vectors count bits on Arm, so counting each byte alone would move it there and back.
#[inline]
#[target_feature(enable = "neon")]
pub fn ones_before(mask: u64) -> ([u8; 8], usize) {
    let sums = running_sums(must_cast(vcnt_u8(must_cast(mask))));
    ((sums << 8).to_le_bytes(), (sums >> 56) as usize)
}

/// The byte at each of `places` in a `table` of 256.
#[inline]
#[target_feature(enable = "neon")]
pub fn look_up(table: &[uint8x16x4_t; 4], places: uint8x16_t) -> uint8x16_t {
    let mut found = vqtbl4q_u8(table[0], places);
    for (number, &quarter) in table.iter().enumerate().skip(1) {
        found = vqtbx4q_u8(found, quarter, veorq_u8(places, vdupq_n_u8(64 * number as u8)));
    }
    found
}
