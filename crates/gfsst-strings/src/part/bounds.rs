//! The least and greatest row of a part, which let a scan skip the part without reading it.

/// The least and the greatest of a part's rows that are not null, in the order of their bytes.
///
/// They come from the file, so in a forged one they may be anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds<'a> {
    /// The least row, or its first bytes.
    pub least: &'a [u8],
    /// The greatest row, or its first bytes.
    pub greatest: &'a [u8],
    /// Whether `least` is the whole row. If not, the row is longer.
    pub is_least_whole: bool,
    /// Whether `greatest` is the whole row. If not, the row is longer.
    pub is_greatest_whole: bool,
}
