//! Strings encoded one by one under a table, so that any row decodes alone.
//!
//! Memory that grows with the rows is asked for in a way that can fail, so nothing here aborts.

mod build;
mod filter;
mod packed;
mod read;
mod saved;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use gfsst_codec::bitmap;
use gfsst_codec::error::check_range;
use gfsst_codec::memory::reserve;
use gfsst_codec::offset::check_fits;
use gfsst_codec::table::check_rows;

use self::packed::PackedOffsets;
#[cfg(doc)]
use crate::Error;
use crate::{Bitmap, Offset, Result, SymbolTable};

/// Rows whose offsets are unpacked at once: few enough to stay in the first-level cache.
const BATCH_ROWS: usize = 1024;

/// Compressed strings, any of which can be read or filtered without the others.
///
/// A row is any bytes, or null. Every way of making a column checks its codes, so reading one cannot
/// meet damage. Clones and slices share their memory.
///
/// If memory for a result is refused, a call gives [`Error::OutOfMemory`]. The filters return no
/// errors, so they panic with its text, which unlike an abort can be caught.
///
/// ```
/// # use gfsst_core as gfsst;
/// use gfsst::{Column, Level, SymbolTable};
///
/// let rows = ["north gate", "south gate", "north pier"];
/// let table = SymbolTable::train_rows(rows.len(), |row| rows[row].as_bytes(), Level::Default);
/// let column = Column::encode_iter(&table, rows.map(Some))?;
///
/// assert_eq!(column.get(1)?.unwrap(), b"south gate");
/// let northern: Vec<usize> = column.starts_with(b"north").ones().collect();
/// let (bytes, offsets) = column.take(&northern)?.decode::<i32>()?;
/// assert_eq!((&bytes[..], &offsets[..]), (&b"north gatenorth pier"[..], &[0, 10, 20][..]));
/// # Ok::<(), gfsst::Error>(())
/// ```
#[derive(Clone)]
pub struct Column {
    table: SymbolTable,
    storage: Arc<Storage>,
    /// The rows of `storage` that this column shows.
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

impl Column {
    fn new(
        table: &SymbolTable,
        storage: Storage,
        validity: Option<Bitmap>,
        decoded_len: Option<u64>,
    ) -> Self {
        let rows = 0..storage.offsets.rows();
        let validity = only_with_nulls(validity);
        Self { table: table.clone(), storage: Arc::new(storage), rows, validity, decoded_len }
    }

    /// How many rows there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The table that the codes belong to.
    pub fn table(&self) -> &SymbolTable {
        &self.table
    }

    /// A bit for each row, set unless the row is null; or `None` if no row is null.
    #[inline]
    pub fn validity(&self) -> Option<&Bitmap> {
        self.validity.as_deref()
    }

    /// The plain FSST codes of all rows, end to end. A null row has none.
    pub fn codes(&self) -> &[u8] {
        let Storage { codes, offsets } = &*self.storage;
        &codes[offsets.start(self.rows.start)..offsets.start(self.rows.end)]
    }

    /// Where each row starts in [`Self::codes`], and then where the last ends.
    ///
    /// # Errors
    ///
    /// [`Error::OffsetOverflow`] if the codes are too long for `O`.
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

    /// The bytes in all rows once decoded. After `slice` or `take` it costs a pass over the codes.
    pub fn decoded_len(&self) -> u64 {
        self.decoded_len.unwrap_or_else(|| {
            // Rows that each decode alone also decode as one.
            let codes = self.codes();
            check_rows(&self.table, codes, &[0, codes.len()]).expect("a column's codes are valid")
        })
    }

    /// The column of `rows`, which shares this one's codes and offsets.
    ///
    /// # Errors
    ///
    /// [`Error::RowOutOfRange`] if `rows` ends past the column, and [`Error::InvalidArgument`] if it
    /// starts after its end.
    pub fn slice(&self, rows: Range<usize>) -> Result<Self> {
        check_range(&rows, self.len())?;
        let validity = self.validity().map(|bits| bitmap::slice(bits, rows.clone())).transpose()?;
        Ok(Self {
            table: self.table.clone(),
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
}

fn only_with_nulls(validity: Option<Bitmap>) -> Option<Arc<Bitmap>> {
    validity.filter(|bits| bits.count_ones() < bits.len()).map(Arc::new)
}

impl fmt::Debug for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Column");
        fields.field("rows", &self.len()).field("codes", &self.codes().len());
        fields.field("table", self.table()).finish_non_exhaustive()
    }
}
