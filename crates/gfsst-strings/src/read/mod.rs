//! Reads a column's rows: all, some, or one.

mod decode;
mod gather;
mod unpack;

pub use self::unpack::{
    BATCH_ROWS, Content, Unpacked, batches, is_utf8, rows_len, take, unpack_values,
};
use crate::{Bitmap, Offset};

/// Rows in Arrow's layout. Calls that fill one reuse its memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decoded<O> {
    /// The rows, end to end.
    pub bytes: Vec<u8>,
    /// Zero, and then where each row ends. A null row is empty.
    pub offsets: Vec<O>,
    /// A bit for each row, set unless it is null; or `None` if none is.
    pub validity: Option<Bitmap>,
}

impl<O: Offset> Decoded<O> {
    /// Each row, with `None` for null.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Option<&[u8]>> {
        self.offsets.windows(2).enumerate().map(|(row, span)| {
            let is_valid = self.validity.as_ref().is_none_or(|bits| bits.is_set(row));
            is_valid.then(|| &self.bytes[span[0].widen()..span[1].widen()])
        })
    }

    /// Leaves no rows, but keeps the memory.
    fn clear(&mut self) {
        self.bytes.clear();
        self.offsets.clear();
        self.offsets.push(O::narrow(0));
        self.validity = None;
    }
}

/// No rows.
impl<O: Offset> Default for Decoded<O> {
    fn default() -> Self {
        Self { bytes: Vec::new(), offsets: vec![O::narrow(0)], validity: None }
    }
}
