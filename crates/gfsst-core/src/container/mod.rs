//! Rows of codes with their offsets and validity: everything about a column but its codec.
//!
//! Memory that grows with the rows is asked for in a way that can fail, so nothing here aborts.

mod bitmap;
mod build;
mod codec;
mod filter;
mod offset;
mod packed;
mod read;
mod saved;

use std::ops::Range;
use std::sync::Arc;

pub use self::bitmap::{Bitmap, bitmap_of, words_of};
pub use self::codec::RowCodec;
pub use self::offset::{Offset, check_fits};
use self::packed::PackedOffsets;
pub use self::saved::SavedOutline;
use crate::memory::reserve;
use crate::{Error, Result};

/// Rows whose offsets are unpacked at once: few enough to stay in the first-level cache.
pub const BATCH_ROWS: usize = 1024;

/// Rows encoded by `C`. [`Column`](crate::Column) documents each call in full.
#[derive(Clone)]
pub struct Container<C> {
    codec: C,
    storage: Arc<Storage>,
    /// The rows of `storage` that this container shows.
    rows: Range<usize>,
    /// One bit for each of `rows`. Present only if one is clear.
    validity: Option<Arc<Bitmap>>,
    /// Unknown after `slice` and `take`, which do not read the codes.
    decoded_len: Option<u64>,
}

/// Valid codes, with none in a null row, and where each row's lie.
struct Storage {
    codes: Vec<u8>,
    offsets: PackedOffsets,
}

impl<C: RowCodec> Container<C> {
    fn new(
        codec: &C,
        storage: Storage,
        validity: Option<Bitmap>,
        decoded_len: Option<u64>,
    ) -> Self {
        let rows = 0..storage.offsets.rows();
        let validity = only_with_nulls(validity);
        Self { codec: codec.clone(), storage: Arc::new(storage), rows, validity, decoded_len }
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// What the codes belong to.
    pub fn codec(&self) -> &C {
        &self.codec
    }

    /// Which rows are not null, if any is.
    pub fn validity(&self) -> Option<&Bitmap> {
        self.validity.as_deref()
    }

    /// The codes of all rows, end to end.
    pub fn codes(&self) -> &[u8] {
        let Storage { codes, offsets } = &*self.storage;
        &codes[offsets.start(self.rows.start)..offsets.start(self.rows.end)]
    }

    /// Where each row starts in [`Self::codes`], and then where the last ends.
    pub fn code_offsets<O: Offset>(&self) -> Result<Vec<O>> {
        check_fits::<O>(self.codes().len() as u64)?;
        let first = self.storage.offsets.start(self.rows.start);
        let mut offsets = Vec::new();
        reserve(&mut offsets, self.len() + 1)?;
        offsets.push(O::narrow(0));
        self.for_each_batch(|_, bounds| {
            offsets.extend(bounds[1..].iter().map(|end| O::narrow(end - first)));
            Ok(())
        })?;
        Ok(offsets)
    }

    /// The bytes in all rows once decoded.
    pub fn decoded_len(&self) -> u64 {
        self.decoded_len.unwrap_or_else(|| {
            // Rows that each decode alone also decode as one.
            let codes = self.codes();
            self.codec.check_rows(codes, &[0, codes.len()]).expect("a container's codes are valid")
        })
    }

    /// The container of `rows`, which shares this one's codes and offsets.
    pub fn slice(&self, rows: Range<usize>) -> Result<Self> {
        if rows.start > rows.end {
            return Err(Error::InvalidArgument(format!("the range {rows:?} starts after its end")));
        }
        if rows.end > self.len() {
            return Err(self.out_of_range(rows.end - 1));
        }
        let validity = self.validity().map(|bits| bits.slice(rows.clone())).transpose()?;
        Ok(Self {
            codec: self.codec.clone(),
            storage: Arc::clone(&self.storage),
            validity: only_with_nulls(validity),
            decoded_len: self.decoded_len.filter(|_| rows.len() == self.len()),
            rows: self.rows.start + rows.start..self.rows.start + rows.end,
        })
    }

    /// Calls `visit` with each batch's first row, and its rows' bounds in the storage's codes.
    fn for_each_batch(&self, mut visit: impl FnMut(usize, &[usize]) -> Result<()>) -> Result<()> {
        let mut bounds = Vec::with_capacity(self.len().min(BATCH_ROWS) + 1);
        for first in self.rows.clone().step_by(BATCH_ROWS) {
            self.storage.offsets.unpack(first..self.rows.end.min(first + BATCH_ROWS), &mut bounds);
            visit(first - self.rows.start, &bounds)?;
        }
        Ok(())
    }

    fn out_of_range(&self, row: usize) -> Error {
        Error::RowOutOfRange { row: row as u64, rows: self.len() as u64 }
    }
}

fn only_with_nulls(validity: Option<Bitmap>) -> Option<Arc<Bitmap>> {
    validity.filter(|bits| bits.count_ones() < bits.len()).map(Arc::new)
}
