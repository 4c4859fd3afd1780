//! The symbols of a wide table, and the codes that they have.
//!
//! With `p` *pages*, a byte below `p` starts a *long* code of two bytes, and any other is a *short*
//! code. Page 0 holds the 256 single bytes, so any table encodes anything.
//!
//! Codes are whole bytes, so telling first bytes from second ones is the same step as finding FSST's
//! escapes. Every pair of bytes is a code, so a decoder checks none.

/// The most bytes in a symbol.
pub const MAX_WIDE_LEN: usize = 16;
/// The most pages in a table.
pub const MAX_PAGES: usize = 128;

/// One to sixteen bytes. Symbols sort as their bytes do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(Rust, packed(8))]
pub struct WideSymbol {
    /// The bytes from the top down, then zeros.
    word: u128,
    len: u8,
}

impl WideSymbol {
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut padded = [0; MAX_WIDE_LEN];
        padded.get_mut(..bytes.len()).filter(|_| !bytes.is_empty())?.copy_from_slice(bytes);
        Some(Self { word: u128::from_be_bytes(padded), len: bytes.len() as u8 })
    }

    /// The first `len` of `bytes`, which must be 1 to 16.
    #[inline]
    pub fn starting(bytes: [u8; MAX_WIDE_LEN], len: usize) -> Self {
        Self { word: u128::from_be_bytes(bytes) & u128::MAX << (128 - 8 * len), len: len as u8 }
    }

    pub fn from_byte(byte: u8) -> Self {
        Self { word: u128::from(byte) << 120, len: 1 }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.len.into()
    }

    /// The bytes, then zeros.
    #[inline]
    pub fn padded(self) -> [u8; MAX_WIDE_LEN] {
        self.word.to_be_bytes()
    }

    /// This symbol and then `next`, which must fit.
    #[inline]
    pub fn join(self, next: Self) -> Self {
        Self { word: self.word | next.word >> (8 * self.len), len: self.len + next.len }
    }

    /// How many first bytes are the same in both.
    #[inline]
    pub fn shared_len(self, other: Self) -> usize {
        ((self.word ^ other.word).leading_zeros() as usize / 8).min(self.len.min(other.len).into())
    }
}

/// A table's symbols, in the order of their codes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WideBook {
    short: Vec<WideSymbol>,
    long: Vec<WideSymbol>,
}

impl WideBook {
    /// The book of these symbols, unless there are too few codes for them.
    pub fn new(short: Vec<WideSymbol>, long: Vec<WideSymbol>) -> Option<Self> {
        let pages = pages_for(long.len());
        (pages <= MAX_PAGES && short.len() <= 256 - pages).then_some(Self { short, long })
    }

    /// The symbols with short codes, and those with long ones after page 0.
    pub fn lists(&self) -> [&[WideSymbol]; 2] {
        [&self.short, &self.long]
    }

    pub fn pages(&self) -> u8 {
        pages_for(self.long.len()) as u8
    }

    /// Each code that has a symbol, with its first byte lowest: the short ones, then the long.
    pub fn codes(&self) -> impl Iterator<Item = (WideSymbol, u16)> {
        let short = self.short.iter().copied().zip(self.pages().into()..);
        let long = (0..=u8::MAX).map(WideSymbol::from_byte).chain(self.long.iter().copied());
        short.chain(long.zip((0..).map(u16::swap_bytes)))
    }
}

/// The pages of a table with `long` symbols after page 0.
pub fn pages_for(long: usize) -> usize {
    1 + long.div_ceil(256)
}

/// Whether the `code` whose first byte is lowest has no second.
#[inline(always)]
pub fn is_short(code: u16, pages: u8) -> bool {
    code & 0xFF >= pages.into()
}
