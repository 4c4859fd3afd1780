//! Reads a column's rows: all, one, or some.

use std::ops::Range;

use gfsst_codec::bitmap;
use gfsst_codec::codebook::MAX_SYMBOL_LEN;
use gfsst_codec::error::check_row;
use gfsst_codec::memory::{reserve, resize, zeroed, zeroed_items};
use gfsst_codec::offset::check_fits;
use gfsst_codec::table::decoder_of;

use super::packed::Packer;
use super::{Column, Storage};
#[cfg(doc)]
use crate::Error;
use crate::{Bitmap, Offset, Result};

/// `take` copies this much for any row that fits, which spares a branch on its length.
const SHORT_ROW_LEN: usize = 32;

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
        bytes.clear();
        offsets.clear();
        // A small result is not worth a pass to measure it.
        let most = (self.codes().len() as u64).saturating_mul(MAX_SYMBOL_LEN as u64);
        if self.decoded_len.is_some() || most > 64 << 20 {
            let needed = self.decoded_len();
            check_fits::<O>(needed)?;
            reserve(bytes, usize::try_from(needed).unwrap_or(usize::MAX))?;
        }
        reserve(offsets, self.len() + 1)?;
        offsets.push(O::narrow(0));
        let mut ends = Vec::new();
        let decoded = self.for_each_batch(|_, bounds| {
            self.decode_batch(bounds, bytes, &mut ends)?;
            offsets.extend(ends.iter().map(|&end| O::narrow(end)));
            Ok(())
        });
        decoded.inspect_err(|_| {
            bytes.clear();
            offsets.clear();
        })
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
    #[inline]
    pub fn get_into<'a>(&self, row: usize, buffer: &'a mut Vec<u8>) -> Result<Option<&'a [u8]>> {
        buffer.clear();
        self.table.decode(&self.storage.codes[self.span(row)?], buffer)?;
        Ok(self.validity().is_none_or(|bits| bits.is_set(row)).then_some(buffer))
    }

    /// The column of `rows`, in their order and with any repeats. Nothing is decoded.
    ///
    /// Taking and then decoding is faster than a [`Self::get`] for each row.
    ///
    /// # Errors
    ///
    /// [`Error::RowOutOfRange`] for the first such index, and [`Error::OutOfMemory`].
    pub fn take(&self, rows: &[usize]) -> Result<Self> {
        // Finding every row before copying any lets their cache misses overlap.
        let mut packer = Packer::new(rows.len())?;
        resize(&mut packer.ends, rows.len() + 1, 0)?;
        let (mut starts, mut total) = (zeroed_items(rows.len() as u64)?, 0usize);
        for ((&row, start), end) in rows.iter().zip(&mut starts).zip(&mut packer.ends[1..]) {
            let span = self.span(row)?;
            total = total.saturating_add(span.end - span.start);
            (*start, *end) = (span.start, total);
        }

        let mut codes = zeroed(total.saturating_add(SHORT_ROW_LEN) as u64)?;
        for (&start, to) in starts.iter().zip(packer.ends.windows(2)) {
            let (from, len) = (&self.storage.codes[start..], to[1] - to[0]);
            match from.first_chunk::<SHORT_ROW_LEN>().filter(|_| len <= SHORT_ROW_LEN) {
                Some(from) => codes[to[0]..][..SHORT_ROW_LEN].copy_from_slice(from),
                None => codes[to[0]..to[1]].copy_from_slice(&from[..len]),
            }
        }
        codes.truncate(total);
        let taken = |bits: &Bitmap| bitmap::collect(rows.iter().map(|&row| bits.is_set(row)));
        let validity = self.validity().map(taken).transpose()?;
        Ok(Self::new(&self.table, Storage { codes, offsets: packer.finish()? }, validity, None))
    }

    /// Appends the rows between `bounds` to `bytes`, and replaces `ends` with where each ends.
    pub(super) fn decode_batch(
        &self,
        bounds: &[usize],
        bytes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        ends.clear();
        decoder_of(&self.table).decode_rows(&self.storage.codes, bounds, bytes, ends)
    }

    /// Where `row` lies in the storage's codes.
    #[inline]
    fn span(&self, row: usize) -> Result<Range<usize>> {
        check_row(row, self.len())?;
        Ok(self.storage.offsets.span(self.rows.start + row))
    }
}
