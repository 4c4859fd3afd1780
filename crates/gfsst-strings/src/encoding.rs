//! What a column says of how it is stored.

use std::fmt;

pub use gfsst_codec::rows::Codec;

/// How the rows of a part are stored. Null rows take only a mark, whichever it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// Every row is null.
    AllNull,
    /// All rows that are not null are one value.
    Constant,
    /// Each row has a value of its own.
    Direct(Codec),
    /// Each distinct value is stored once, and each row has its number.
    Dictionary(Codec),
    /// As a dictionary, with one number for each run of equal rows.
    Runs(Codec),
}

/// Consecutive rows that are encoded together.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PartInfo {
    /// How they are stored.
    pub encoding: Encoding,
    /// How many there are.
    pub rows: usize,
    /// How many of them are null.
    pub nulls: usize,
    /// How many values are stored for them.
    pub values: usize,
    /// Their bytes once decoded.
    pub decoded_len: u64,
    /// Their bytes as [lines](crate::lines), with the newlines.
    pub lines_len: u64,
    /// Their bytes in the saved form.
    pub compressed_len: u64,
}

/// As in `constant`, `wide` or `dictionary+runs+fsst`.
impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AllNull => f.pad("all-null"),
            Self::Constant => f.pad("constant"),
            Self::Direct(codec) => codec.fmt(f),
            Self::Dictionary(codec) => f.pad(&format!("dictionary+{codec}")),
            Self::Runs(codec) => f.pad(&format!("dictionary+runs+{codec}")),
        }
    }
}
