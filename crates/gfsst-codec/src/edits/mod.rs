//! Edits: stores a value as the steps that make it from a nearby one, its *base*.
//!
//! Values are taken in *blocks*. Each becomes a *script* of literal bytes and of *steps* that copy from
//! its base, which is an earlier value of the block. A block's scripts are joined, and then go through
//! a wide table like any other text. That table learns the common steps together with the text around
//! them, so most cost one code.
//!
//! A step is a *marker* byte and up to two arguments. Markers are the bytes from `0xF8` up, which UTF-8
//! never uses, and no argument is one. So a vector comparison, or a warp's ballot, finds every step and
//! the start of every script, and no lengths need be stored.

mod apply;
mod bases;
pub mod naive;
mod steps;
#[cfg(test)]
mod tests;
mod write;

pub use self::apply::{Block, Scripts};
pub use self::steps::APPLY_SLACK;
pub use self::write::{ScriptWriter, Tally};

/// The numbers that decide which scripts are written, for a GPU that writes the same.
pub mod constants {
    pub use super::bases::{
        GRAM_LEN, GRAM_MULTIPLIER, MISSING_COST, NAMING_COST, REACH, SIGNATURE_BITS, SIGNED_LEN,
    };
    pub use super::write::{MIN_COPY_LEN, MIN_SUFFIX_LEN, WINDOW};
}

/// The most values in a block.
pub const MAX_BLOCK_VALUES: usize = 128;
/// The most decoded bytes in a block. Reading one value decodes no more than its block.
pub const MAX_BLOCK_LEN: usize = 4 << 20;

/// Starts a value that has no base.
const ALONE: u8 = 0xF8;
/// `n`: starts a value with the first `n` bytes of the value before, which is its base.
const FROM_PREVIOUS: u8 = 0xF9;
/// `d n`: the same, for the base that lies `d` values back.
const FROM_EARLIER: u8 = 0xFA;
/// `n`: copies `n` bytes *in step*, that is, after skipping as many bytes of the base as have been
/// written since the last copy. This is what follows a change that keeps a field's length.
const COPY: u8 = 0xFB;
/// `s n`: copies `n` bytes, from `s` bytes past the end of the last copy.
const SKIP_AND_COPY: u8 = 0xFC;
/// `n`: copies the last `n` bytes of the base.
const COPY_SUFFIX: u8 = 0xFD;
/// Copies in step, to the end of the base.
const COPY_REST: u8 = 0xFE;
/// `x`: the literal byte `0xF8 + x`.
const ESCAPE: u8 = 0xFF;

const FIRST_MARKER: u8 = ALONE;
const MAX_ARGUMENT: usize = FIRST_MARKER as usize - 1;

/// The most bytes in the scripts of `values` values that have `len` bytes in all.
pub const fn max_scripts_len(values: usize, len: usize) -> usize {
    values + 2 * len
}
