//! Strings encoded one by one under a table, so that any row decodes alone.

mod codec;

use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;

#[cfg(doc)]
use crate::Error;
use crate::container::{Bitmap, Container, Offset};
use crate::filter::Filter;
use crate::memory::or_panic;
use crate::{Result, SymbolTable};

/// Compressed strings, any of which can be read or filtered without the others.
///
/// A row is any bytes, or null. Every way of making a column checks its codes, so reading one cannot
/// meet damage. Clones and slices share their memory.
///
/// If memory for a result is refused, a call that can fail gives [`Error::OutOfMemory`]. The others
/// panic with that error's text, which unlike an abort can be caught.
///
/// ```
/// use gfsst_core::{Column, Level, SymbolTable};
///
/// let rows = ["north gate", "south gate", "north pier"];
/// let table = SymbolTable::train_rows(rows.len(), |row| rows[row].as_bytes(), Level::Default);
/// let column = Column::encode_iter(&table, rows.map(Some));
///
/// assert_eq!(column.get(1)?.unwrap(), b"south gate");
/// let northern: Vec<usize> = column.starts_with(b"north").ones().collect();
/// let (bytes, offsets) = column.take(&northern)?.decode::<i32>()?;
/// assert_eq!((&bytes[..], &offsets[..]), (&b"north gatenorth pier"[..], &[0, 10, 20][..]));
/// # Ok::<(), gfsst_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Column(Container<SymbolTable>);

/// Making a column.
impl Column {
    /// Encodes the rows that lie in `bytes` between consecutive `offsets`, under `table`.
    ///
    /// The first offset need not be zero. A row whose bit in `validity` is clear is null, and its
    /// bytes are dropped.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if an offset is negative, falls or is past `bytes`, or if
    /// `validity` is not as long as the column.
    pub fn encode<O: Offset>(
        table: &SymbolTable,
        bytes: &[u8],
        offsets: &[O],
        validity: Option<Bitmap>,
    ) -> Result<Self> {
        Container::encode(table, bytes, offsets, validity).map(Self)
    }

    /// Encodes `rows` under `table`, with `None` for null. The result is that of [`Self::encode`].
    pub fn encode_iter(
        table: &SymbolTable,
        rows: impl IntoIterator<Item = Option<impl AsRef<[u8]>>>,
    ) -> Self {
        or_panic(Self::try_encode_iter(table, rows))
    }

    /// As [`Self::encode_iter`].
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`].
    pub fn try_encode_iter(
        table: &SymbolTable,
        rows: impl IntoIterator<Item = Option<impl AsRef<[u8]>>>,
    ) -> Result<Self> {
        Container::encode_iter(table, rows).map(Self)
    }

    /// The column whose rows have the plain FSST `codes` between consecutive `offsets`.
    ///
    /// This takes what the GPU, libfsst, fsst-rs or Vortex encoded, by any parse. The codes are
    /// checked and copied, except for those of null rows.
    ///
    /// # Errors
    ///
    /// As [`Self::encode`], and [`Error::InvalidCodes`] if a row does not decode under `table`.
    pub fn from_codes<O: Offset>(
        table: &SymbolTable,
        codes: &[u8],
        offsets: &[O],
        validity: Option<Bitmap>,
    ) -> Result<Self> {
        Container::from_codes(table, codes, offsets, validity).map(Self)
    }

    /// Loads what [`Self::to_bytes`] wrote, checking every checksum, offset and code.
    ///
    /// Whatever `bytes` claim, this holds no more memory than their length plus 64 KiB.
    ///
    /// # Errors
    ///
    /// If `bytes` are damaged, cut short, followed by anything, or not a saved column.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Container::from_bytes(bytes).map(Self)
    }
}

/// Its parts and sizes.
impl Column {
    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The table that the codes belong to.
    pub fn table(&self) -> &SymbolTable {
        self.0.codec()
    }

    /// A bit for each row, set unless the row is null; or `None` if no row is null.
    pub fn validity(&self) -> Option<&Bitmap> {
        self.0.validity()
    }

    /// The plain FSST codes of all rows, end to end. A null row has none.
    pub fn codes(&self) -> &[u8] {
        self.0.codes()
    }

    /// Where each row starts in [`Self::codes`], and then where the last ends.
    ///
    /// # Errors
    ///
    /// [`Error::OffsetOverflow`] if the codes are too long for `O`.
    pub fn code_offsets<O: Offset>(&self) -> Result<Vec<O>> {
        self.0.code_offsets()
    }

    /// The bytes in all rows once decoded. After `slice` or `take` it costs a pass over the codes.
    pub fn decoded_len(&self) -> u64 {
        self.0.decoded_len()
    }

    /// The size of the table, offsets, validity and codes together: that of [`Self::to_bytes`].
    ///
    /// The column takes about as much memory, unless it is a slice that keeps a larger one alive.
    pub fn compressed_len(&self) -> usize {
        self.0.compressed_len()
    }

    /// The part of [`Self::compressed_len`] that the packed offsets take.
    pub fn offsets_len(&self) -> usize {
        self.0.offsets_len()
    }

    /// The column and its table in a versioned, checksummed form, of any size.
    pub fn to_bytes(&self) -> Vec<u8> {
        or_panic(self.try_to_bytes())
    }

    /// As [`Self::to_bytes`].
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`].
    pub fn try_to_bytes(&self) -> Result<Vec<u8>> {
        self.0.to_bytes()
    }
}

/// Reading rows: all, one, or some.
impl Column {
    /// Decodes all rows, and returns their bytes and one more offset than rows, starting at zero.
    ///
    /// Null rows come out empty; [`Self::validity`] tells them apart.
    ///
    /// # Errors
    ///
    /// [`Error::OffsetOverflow`] if the bytes are too many for `O`, which is found before anything
    /// is decoded, and [`Error::OutOfMemory`].
    pub fn decode<O: Offset>(&self) -> Result<(Vec<u8>, Vec<O>)> {
        let (mut bytes, mut offsets) = (Vec::new(), Vec::new());
        self.decode_into(&mut bytes, &mut offsets)?;
        Ok((bytes, offsets))
    }

    /// As [`Self::decode`], but replaces the contents of `bytes` and `offsets`, reusing their memory.
    ///
    /// # Errors
    ///
    /// As [`Self::decode`]. Both buffers are empty then.
    pub fn decode_into<O: Offset>(&self, bytes: &mut Vec<u8>, offsets: &mut Vec<O>) -> Result<()> {
        self.0.decode_into(bytes, offsets)
    }

    /// Decodes one row, which is `None` if it is null.
    ///
    /// # Errors
    ///
    /// [`Error::RowOutOfRange`].
    pub fn get(&self, row: usize) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        Ok(self.get_into(row, &mut bytes)?.is_some().then_some(bytes))
    }

    /// As [`Self::get`], but replaces the contents of `buffer`, reusing its memory.
    ///
    /// # Errors
    ///
    /// [`Error::RowOutOfRange`].
    pub fn get_into<'a>(&self, row: usize, buffer: &'a mut Vec<u8>) -> Result<Option<&'a [u8]>> {
        self.0.get_into(row, buffer)
    }

    /// The column of `rows`, which shares this one's codes and offsets.
    ///
    /// # Errors
    ///
    /// [`Error::RowOutOfRange`] if `rows` ends past the column, and [`Error::InvalidArgument`] if it
    /// starts after its end.
    pub fn slice(&self, rows: Range<usize>) -> Result<Self> {
        self.0.slice(rows).map(Self)
    }

    /// The column of `rows`, in their order and with any repeats. Nothing is decoded.
    ///
    /// Taking and then decoding is faster than a [`Self::get`] for each row.
    ///
    /// # Errors
    ///
    /// [`Error::RowOutOfRange`] for the first such index, and [`Error::OutOfMemory`].
    pub fn take(&self, rows: &[usize]) -> Result<Self> {
        self.0.take(rows).map(Self)
    }
}

/// Each filter returns a bit for each row, which is clear for a null row.
impl Column {
    /// Which rows are exactly `value`. Nothing is decoded.
    pub fn equals(&self, value: &[u8]) -> Bitmap {
        self.matches(Filter::compare(value, Ordering::is_eq))
    }

    /// Which rows start with `prefix`. Nothing is decoded.
    pub fn starts_with(&self, prefix: &[u8]) -> Bitmap {
        self.matches(Filter::starts_with(prefix))
    }

    /// Which rows contain `needle`.
    pub fn contains(&self, needle: &[u8]) -> Bitmap {
        self.matches(Filter::contains(needle))
    }

    /// Which rows match the SQL `LIKE` `pattern`, read as Arrow's `like` kernel reads it.
    ///
    /// `%` stands for any bytes and `_` for one character. A backslash makes the next character
    /// literal, or is literal itself at the end. Case matters. A character is a byte that is not a
    /// UTF-8 continuation byte, with all that follow it and are, so rows need not be valid UTF-8.
    ///
    /// Time is at worst the product of the pattern's length and the rows'.
    pub fn like(&self, pattern: &str) -> Bitmap {
        self.matches(Filter::like(pattern, None))
    }

    fn matches(&self, filter: Result<Filter>) -> Bitmap {
        or_panic(filter.and_then(|filter| self.0.matches(&filter)))
    }
}

impl fmt::Debug for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Column");
        fields.field("rows", &self.len()).field("codes", &self.codes().len());
        fields.field("table", self.table()).finish_non_exhaustive()
    }
}
