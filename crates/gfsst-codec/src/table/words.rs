//! The words and lengths in which fsst-rs and Vortex hold a table.

use super::SymbolTable;
use crate::codebook::{MAX_SYMBOLS, Symbol};
use crate::{Error, Result};

impl SymbolTable {
    /// The table that fsst-rs and Vortex hold as `words` and `lengths`, in the same order.
    ///
    /// A symbol is the low bytes of its word, least significant first. The others are ignored.
    /// Slices of exactly 255, as from fsst-rs's `into_parts`, may be padded with lengths of zero.
    ///
    /// # Errors
    ///
    /// As [`Self::from_symbols`], and if the slices differ in length.
    pub fn from_words(words: &[u64], lengths: &[u8]) -> Result<Self> {
        if words.len() != lengths.len() {
            let (words, lengths) = (words.len(), lengths.len());
            return Err(Error::InvalidTable(format!("{words} symbols but {lengths} lengths")));
        }
        let count = match lengths.len() {
            MAX_SYMBOLS => lengths.iter().rposition(|&len| len != 0).map_or(0, |last| last + 1),
            count => count,
        };
        let lengths = lengths[..count].iter().map(|&len| usize::from(len));
        Self::from_checked(
            words.iter().zip(lengths).map(|(&word, n)| Symbol::new(word, n).ok_or(n)),
        )
    }

    /// The words and lengths that [`Self::from_words`] takes, with no padding.
    pub fn to_words(&self) -> (Vec<u64>, Vec<u8>) {
        self.codebook().symbols().map(|symbol| (symbol.word(), symbol.len() as u8)).unzip()
    }
}
