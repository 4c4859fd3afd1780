//! Reads a container's rows: all, one, or some.

use std::ops::Range;

use super::offset::check_fits;
use super::packed::Packer;
use super::{Bitmap, Container, Offset, RowCodec, Storage};
use crate::Result;
use crate::memory::{reserve, resize, zeroed, zeroed_items};

/// `take` copies this much for any row that fits, which spares a branch on its length.
const SHORT_ROW_LEN: usize = 32;

impl<C: RowCodec> Container<C> {
    /// Replaces `bytes` and `offsets` with those of all rows, or on an error with nothing.
    pub fn decode_into<O: Offset>(&self, bytes: &mut Vec<u8>, offsets: &mut Vec<O>) -> Result<()> {
        bytes.clear();
        offsets.clear();
        // A small result is not worth a pass to measure it.
        let most = (self.codes().len() as u64).saturating_mul(C::MAX_EXPANSION as u64);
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

    /// Replaces `buffer` with one row, and returns it unless it is null.
    #[inline]
    pub fn get_into<'a>(&self, row: usize, buffer: &'a mut Vec<u8>) -> Result<Option<&'a [u8]>> {
        buffer.clear();
        self.codec.decode_row(&self.storage.codes[self.span(row)?], buffer)?;
        Ok(self.validity().is_none_or(|bits| bits.is_set(row)).then_some(buffer))
    }

    /// The container of `rows`, in their order and with any repeats. Nothing is decoded.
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
        let taken = |bits: &Bitmap| Bitmap::collect(rows.iter().map(|&row| bits.is_set(row)));
        let validity = self.validity().map(taken).transpose()?;
        Ok(Self::new(&self.codec, Storage { codes, offsets: packer.finish()? }, validity, None))
    }

    /// Appends the rows between `bounds` to `bytes`, and replaces `ends` with where each ends.
    pub(super) fn decode_batch(
        &self,
        bounds: &[usize],
        bytes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        ends.clear();
        self.codec.decode_rows(&self.storage.codes, bounds, bytes, ends)
    }

    /// Where `row` lies in the storage's codes.
    #[inline]
    fn span(&self, row: usize) -> Result<Range<usize>> {
        if row >= self.len() {
            return Err(self.out_of_range(row));
        }
        Ok(self.storage.offsets.span(self.rows.start + row))
    }
}
