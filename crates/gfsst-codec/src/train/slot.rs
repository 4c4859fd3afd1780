//! The slots of the encoder's look-up table, which training must respect.
//!
//! A symbol's first bytes decide its slot, and a trained table has at most one symbol in each, so
//! an encoder finds a match with one look-up. Slots for single bytes come first, then those for
//! pairs of bytes, then the hash slots of longer symbols.

use crate::codebook::{HASH_SLOTS, hash_slot};

/// The first slot for symbols of two bytes.
pub const FIRST_PAIR_SLOT: usize = 256;
/// The first slot of symbols of three bytes or more.
pub const FIRST_LONG_SLOT: usize = FIRST_PAIR_SLOT + 1536;
/// The number of slots.
pub const SLOTS: usize = FIRST_LONG_SLOT + HASH_SLOTS;
/// Enough bits for any slot.
pub const SLOT_BITS: usize = 12;
/// The length of arrays that are indexed by slot. It is a power of two, so that masking an index
/// replaces the bounds check.
pub(super) const SLOT_ARRAY_LEN: usize = 1 << SLOT_BITS;

/// A pair's slot is its second byte plus a start that depends on its first byte. This is the number
/// of possible starts.
///
/// The ranges of different first bytes overlap, exactly as in the GPU encoder's table, so a trained
/// table always fits that one.
pub const ROW_STARTS: usize = 1277;
/// The distance between the starts of consecutive first bytes. It was chosen so that pairs collide
/// least in digits, hexadecimal and text in several scripts.
pub const ROW_STEP: usize = 1111;

/// The slot of the two-byte symbol in the low bytes of `word`.
#[inline(always)]
pub(super) fn pair_slot(word: u64) -> usize {
    const ROWS: [u16; 256] = {
        let (mut rows, mut byte) = ([0; 256], 0);
        while byte < 256 {
            rows[byte] = (FIRST_PAIR_SLOT + 1 + byte * ROW_STEP % ROW_STARTS) as u16;
            byte += 1;
        }
        rows
    };
    usize::from(ROWS[usize::from(word as u8)]) + usize::from((word >> 8) as u8)
}

/// The slot of a symbol of three bytes or more that starts with the low bytes of `word`.
#[inline(always)]
pub(super) fn long_slot(word: u64) -> usize {
    FIRST_LONG_SLOT + hash_slot(word)
}
