//! Packed alphabets: stores identifiers, digests and tokens in just the bits that their bytes need.
//!
//! A value is a constant prefix, then some *symbols*, and then any padding that base64 asks for. Only the
//! symbols are stored, and those of all values form one stream of bits. A *pattern* that repeats along
//! the stream says which *alphabet* each symbol comes from.
//!
//! - Where values have one length, as UUIDs do, the pattern is as long as a value. Each position has its
//!   own alphabet, and a constant one takes no bits.
//! - Where they have several, all symbols share one alphabet.
//!
//! Lengths count *units*: whole patterns in the first case, and symbols in the second. A value that does
//! not fit is a *misfit*. It has no units, and the caller stores it elsewhere.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod cycle;
mod decode;
mod digits;
mod encode;
mod fields;
#[cfg(target_arch = "aarch64")]
mod neon;
mod pattern;
mod saved;
#[cfg(test)]
mod tests;
mod train;

use std::fmt;
use std::sync::Arc;

use self::cycle::Cycle;
pub use self::decode::UNPACK_SLACK;
pub use self::encode::Packer;
use self::pattern::Pattern;
pub use self::train::train;
use crate::arch::Isa;

/// The numbers that decide which packing is found, for a GPU that finds the same.
pub mod constants {
    pub use super::pattern::{MAX_PATTERN_LEN, MAX_RADIX};
    pub use super::train::{COUNTED_LEN, MAX_PREFIX_LEN, ODD_BYTES, RARITY};
}

/// Base64 fills its last group of this many characters with [`PADDING`].
const PADDED_GROUP: usize = 4;
const PADDING: u8 = b'=';

/// How values are packed. Clones are cheap.
#[derive(Clone)]
pub struct Packing(Arc<Shared>);

struct Shared {
    shape: Shape,
    cycle: Box<Cycle>,
    isa: Isa,
}

/// What the values that fit look like.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Shape {
    prefix: Vec<u8>,
    pattern: Pattern,
    /// Whether a unit is the whole pattern, and not one symbol.
    has_one_length: bool,
    is_padded: bool,
}

impl Packing {
    fn new(shape: Shape, isa: Isa) -> Self {
        Self(Arc::new(Shared { cycle: Cycle::new(&shape.pattern), shape, isa }))
    }

    /// The same packing, which decodes on a chosen path.
    #[must_use]
    pub fn with_isa(&self, isa: Isa) -> Self {
        Self::new(self.shape().clone(), isa)
    }

    #[inline]
    fn shape(&self) -> &Shape {
        &self.0.shape
    }

    /// The symbols in a unit.
    #[inline]
    pub fn unit_len(&self) -> usize {
        self.shape().unit_len()
    }

    /// Whether a value is its symbols and nothing else.
    #[inline]
    pub fn is_bare(&self) -> bool {
        self.shape().prefix.is_empty() && !self.shape().is_padded
    }

    /// What comes before and after the symbols of a value that has `symbols` of them, which is not 0.
    #[inline]
    pub fn affixes(&self, symbols: usize) -> [&[u8]; 2] {
        [&self.shape().prefix, &[PADDING; PADDED_GROUP][..self.shape().padding_after(symbols)]]
    }

    /// Whether a value that fits may have `needle` in it, going by which bytes it can have at all.
    pub fn may_hold(&self, needle: &[u8]) -> bool {
        let Shape { prefix, pattern, is_padded, .. } = self.shape();
        let can_have = |byte| {
            pattern.alphabets.contains(byte)
                || prefix.contains(byte)
                || *is_padded && *byte == PADDING
        };
        needle.iter().all(can_have)
    }

    /// The bytes in a stream of that many `symbols`.
    pub fn stream_len(&self, symbols: usize) -> u64 {
        self.shape().pattern.stream_len(symbols)
    }
}

impl Shape {
    #[inline]
    fn unit_len(&self) -> usize {
        if self.has_one_length { self.pattern.positions.len() } else { 1 }
    }

    #[inline]
    fn padding_after(&self, symbols: usize) -> usize {
        if self.is_padded { symbols.wrapping_neg() % PADDED_GROUP } else { 0 }
    }
}

impl PartialEq for Packing {
    fn eq(&self, other: &Self) -> bool {
        self.shape() == other.shape()
    }
}

impl fmt::Debug for Packing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shape().fmt(f)
    }
}
