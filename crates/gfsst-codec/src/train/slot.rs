//! Where a symbol lives. A table has at most one symbol in each slot, so one probe finds it.
//!
//! Single bytes come first, then pairs, then the hash slots of longer symbols.

use crate::codebook::{HASH_SLOTS, hash_slot};

/// The first slot of pairs.
pub const FIRST_PAIR_SLOT: usize = 256;
/// The first slot of symbols of three bytes or more.
pub const FIRST_LONG_SLOT: usize = FIRST_PAIR_SLOT + 1536;
/// All the slots.
pub const SLOTS: usize = FIRST_LONG_SLOT + HASH_SLOTS;
/// Enough bits for any slot.
pub const SLOT_BITS: usize = 12;
/// The length of an array by slot: a power of two, to spare the checks of bounds.
pub(super) const ENTRIES: usize = 1 << SLOT_BITS;

/// Each first byte has a row of 256 pair slots, which starts at one of this many places.
///
/// The rows overlap as in the GPU encoder's table, which therefore needs no packing.
pub const ROW_STARTS: usize = 1277;
/// The step between rows under which digits, hexadecimal and text in several scripts collide least.
pub const ROW_STEP: usize = 1111;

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

#[inline(always)]
pub(super) fn long_slot(word: u64) -> usize {
    FIRST_LONG_SLOT + hash_slot(word)
}
