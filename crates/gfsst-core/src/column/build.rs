//! Makes columns from plain rows, and from codes made elsewhere.

use gfsst_codec::bitmap::BitmapBuilder;
use gfsst_codec::column::GROUP_ROWS;
use gfsst_codec::memory::append;
use gfsst_codec::offset;
use gfsst_codec::table::{check_rows, encode_rows};

use super::packed::Packer;
use super::{Column, Storage};
use crate::{Bitmap, Error, Offset, Result, SymbolTable};

/// Rows handed to the encoder at once: enough to keep it busy when they are short.
const ENCODE_ROWS: usize = 128 * GROUP_ROWS;
/// Bytes of scattered rows that are gathered before they are encoded.
const GATHER_LEN: usize = 256 << 10;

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
        let mut builder = Builder::new(offsets.len().saturating_sub(1))?;
        let end = offsets.last().map_or(0, |end| end.widen().min(bytes.len()));
        let total = end.saturating_sub(offsets.first().map_or(0, |start| start.widen()));
        for_each_batch(bytes, offsets, validity.as_ref(), |bytes, bounds| {
            let is_first = builder.decoded_len == 0;
            builder.encode(table, bytes, bounds)?;
            if is_first && builder.decoded_len > 0 {
                // Growing by doubling would copy the codes. This is only a hint, so it may fail.
                let share = builder.codes.len() as f64 / builder.decoded_len as f64;
                let _ = builder.codes.try_reserve_exact((share * 1.0625 * total as f64) as usize);
            }
            Ok(())
        })?;
        builder.finish(table, validity)
    }

    /// Encodes `rows` under `table`, with `None` for null. The result is that of [`Self::encode`].
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`].
    pub fn encode_iter(
        table: &SymbolTable,
        rows: impl IntoIterator<Item = Option<impl AsRef<[u8]>>>,
    ) -> Result<Self> {
        let (mut builder, mut validity) = (Builder::new(0)?, BitmapBuilder::default());
        let (mut bytes, mut bounds) = (Vec::new(), vec![0]);
        for row in rows {
            validity.push(row.is_some())?;
            append(&mut bytes, row.as_ref().map_or(&[], AsRef::as_ref))?;
            bounds.push(bytes.len());
            if bounds.len() > ENCODE_ROWS || bytes.len() >= GATHER_LEN {
                builder.encode(table, &bytes, &bounds)?;
                bytes.clear();
                bounds.truncate(1);
            }
        }
        builder.encode(table, &bytes, &bounds)?;
        builder.finish(table, Some(validity.finish()))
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
        let mut builder = Builder::new(offsets.len().saturating_sub(1))?;
        for_each_batch(codes, offsets, validity.as_ref(), |codes, bounds| {
            builder.decoded_len += check_rows(table, codes, bounds).map_err(Error::InvalidCodes)?;
            let base = builder.codes.len();
            append(&mut builder.codes, &codes[bounds[0]..bounds[bounds.len() - 1]])?;
            builder.packer.ends.extend(bounds[1..].iter().map(|end| end - bounds[0] + base));
            builder.packer.flush()
        })?;
        builder.finish(table, validity)
    }
}

struct Builder {
    codes: Vec<u8>,
    packer: Packer,
    decoded_len: u64,
}

impl Builder {
    fn new(rows: usize) -> Result<Self> {
        Ok(Self { codes: Vec::new(), packer: Packer::new(rows)?, decoded_len: 0 })
    }

    fn encode(&mut self, table: &SymbolTable, bytes: &[u8], bounds: &[usize]) -> Result<()> {
        encode_rows(table, bytes, bounds, &mut self.codes, &mut self.packer.ends)?;
        self.decoded_len += (bounds[bounds.len() - 1] - bounds[0]) as u64;
        self.packer.flush()
    }

    fn finish(mut self, table: &SymbolTable, validity: Option<Bitmap>) -> Result<Column> {
        if self.codes.capacity() - self.codes.len() > self.codes.len() / 4 {
            self.codes.shrink_to_fit();
        }
        let storage = Storage { codes: self.codes, offsets: self.packer.finish()? };
        Ok(Column::new(table, storage, validity, Some(self.decoded_len)))
    }
}

/// Checks a caller's rows, and visits them as bytes and rising bounds in which null rows are empty.
fn for_each_batch<O: Offset>(
    bytes: &[u8],
    offsets: &[O],
    validity: Option<&Bitmap>,
    mut visit: impl FnMut(&[u8], &[usize]) -> Result<()>,
) -> Result<()> {
    offset::check_rows(bytes, offsets, validity)?;
    let rows = offsets.len().saturating_sub(1);
    let (mut bounds, mut gathered) = (Vec::new(), Vec::new());
    for first in (0..rows).step_by(ENCODE_ROWS) {
        let batch = &offsets[first..=rows.min(first + ENCODE_ROWS)];
        bounds.clear();
        bounds.extend(batch.iter().map(|offset| offset.widen()));
        match validity.filter(|bits| fills_a_null(bits, first, &bounds)) {
            None => visit(bytes, &bounds)?,
            Some(bits) => {
                gathered.clear();
                for (row, span) in batch.windows(2).enumerate() {
                    bounds[row] = gathered.len();
                    if bits.is_set(first + row) {
                        append(&mut gathered, &bytes[span[0].widen()..span[1].widen()])?;
                    }
                }
                bounds[batch.len() - 1] = gathered.len();
                visit(&gathered, &bounds)?;
            }
        }
    }
    Ok(())
}

/// Whether any of the rows from `first` on, which lie between `bounds`, is null but not empty.
pub(super) fn fills_a_null(validity: &Bitmap, first: usize, bounds: &[usize]) -> bool {
    let rows = bounds.windows(2).zip(first..);
    rows.fold(false, |found, (span, row)| found | (!validity.is_set(row) & (span[0] != span[1])))
}
