//! What a container needs of the code that its rows are in.

use crate::frame::Kind;
use crate::{Corruption, Result};

/// A way of encoding rows, each to whole bytes that decode alone. An empty row has no codes.
///
/// Rows come in batches: bytes, and rising `bounds` between which the rows lie. The codes that are
/// to be decoded or measured came from the encoder or have passed [`Self::check_rows`].
pub trait RowCodec: Clone {
    /// The most bytes that one byte of codes stands for.
    const MAX_EXPANSION: usize;
    /// The record that starts a saved container of these codes.
    const SAVED_KIND: Kind;

    /// Appends the codes of the rows, and pushes the length of `codes` to `ends` after each.
    fn encode_rows(
        &self,
        bytes: &[u8],
        bounds: &[usize],
        codes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<()>;

    /// Appends the bytes of the rows, and pushes the length of `bytes` to `ends` after each.
    fn decode_rows(
        &self,
        codes: &[u8],
        bounds: &[usize],
        bytes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<()>;

    /// Appends the bytes of one row.
    fn decode_row(&self, codes: &[u8], bytes: &mut Vec<u8>) -> Result<()>;

    /// Checks that each row decodes alone, and returns the decoded length of them all.
    fn check_rows(&self, codes: &[u8], bounds: &[usize]) -> Result<u64, Corruption>;

    /// The codec as one record.
    fn to_record(&self) -> Vec<u8>;

    /// Reads that record at `start` in `bytes`, and says where it ends.
    fn read_record(bytes: &[u8], start: usize) -> Result<(Self, usize)>;
}
