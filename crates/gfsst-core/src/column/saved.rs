//! A column as bytes, as `docs/format.md` specifies them for a column.
//!
//! A record's body is limited to 4 GiB, so the first record holds only sizes and a checksum. The
//! table's record, offsets, validity and codes follow it.

use std::borrow::Cow;

use gfsst_codec::column::{ColumnOutline, FIELDS, LINE_LEN, RECORD_LEN};
use gfsst_codec::frame::{HEADER_LEN, Header, Kind};
use gfsst_codec::memory::concat;
use gfsst_codec::table::check_rows;

use super::build::fills_a_null;
use super::packed::{PackedOffsets, Packer};
use super::{Column, Storage};
#[cfg(doc)]
use crate::Error;
use crate::{Bitmap, Corruption, Result};

impl Column {
    /// The size of the table, offsets, validity and codes together: that of [`Self::to_bytes`].
    ///
    /// The column takes about as much memory, unless it is a slice that keeps a larger one alive.
    pub fn compressed_len(&self) -> usize {
        let validity = self.validity().map_or(0, |bits| bits.as_bytes().len());
        RECORD_LEN
            + self.table.to_bytes().len()
            + self.offsets_len()
            + validity
            + self.codes().len()
    }

    /// The part of [`Self::compressed_len`] that the packed offsets take.
    ///
    /// That is 1.14 bytes a row, and as much again for each further byte that the longest length among 56
    /// neighbouring rows needs.
    pub fn offsets_len(&self) -> usize {
        self.storage.offsets.stored_len(self.rows.clone())
    }

    /// The column and its table in a versioned, checksummed form, of any size.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`].
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (table, offsets) = (self.table.to_bytes(), self.own_offsets()?);
        let [lines, extra] = offsets.as_bytes();
        let validity = self.validity().map_or(&[][..], Bitmap::as_bytes);
        let mut bytes = concat(&[&[0; RECORD_LEN], &table, lines, extra, validity, self.codes()])?;
        let fields: [u64; FIELDS] = [
            self.len() as u64,
            self.null_count() as u64,
            (extra.len() / LINE_LEN) as u64,
            self.codes().len() as u64,
            self.decoded_len(),
            crc32c::crc32c(&bytes[RECORD_LEN..]).into(),
        ];
        let body = fields.map(u64::to_le_bytes);
        let body = body.as_flattened();
        let (body_len, meta_crc) = (body.len() as u32, crc32c::crc32c(body));
        let header = Header { body_len, meta_crc, ..Header::new(Kind::COLUMN) };
        bytes[..HEADER_LEN].copy_from_slice(&header.to_bytes());
        bytes[HEADER_LEN..RECORD_LEN].copy_from_slice(body);
        Ok(bytes)
    }

    /// Loads what [`Self::to_bytes`] wrote, checking every checksum, offset and code.
    ///
    /// Whatever `bytes` claim, this holds no more memory than their length plus 64 KiB.
    ///
    /// # Errors
    ///
    /// If `bytes` are damaged, cut short, followed by anything, or not a saved column.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let outline = ColumnOutline::read(bytes)?;
        outline.check_len(bytes.len() as u64)?;
        if u64::from(crc32c::crc32c(&bytes[RECORD_LEN..])) != outline.crc {
            return Err(Corruption::RecordChecksum.at(0));
        }
        let mut rest = &bytes[outline.records_len..];
        let [lines, extra, bits, codes] =
            outline.section_lens.map(|len| rest.split_off(..len as usize).unwrap_or_default());

        // Every row has a byte in `lines`, so the count fits.
        let rows = outline.rows as usize;
        let offsets = PackedOffsets::from_bytes(lines, extra, rows, codes.len())?;
        let offsets = offsets.ok_or(Corruption::Offsets.at(0))?;
        let validity = (outline.nulls > 0).then(|| Bitmap::from_bytes(bits, rows)).transpose()?;
        if validity.as_ref().is_some_and(|validity| validity.as_bytes() != bits) {
            return Err(Corruption::Padding.at(0));
        }
        let storage = Storage { codes: concat(&[codes])?, offsets };
        let loaded = Self::new(&outline.table, storage, validity, Some(outline.decoded_len));
        if loaded.null_count() as u64 != outline.nulls {
            return Err(Corruption::Header.at(0));
        }
        loaded.check().map(|()| loaded)
    }

    /// Checks loaded codes against their table, validity and decoded length.
    fn check(&self) -> Result<()> {
        let mut len = 0;
        self.for_each_batch(|first, bounds| {
            if self.validity().is_some_and(|bits| fills_a_null(bits, first, bounds)) {
                return Err(Corruption::Offsets.at(0));
            }
            len += check_rows(&self.table, &self.storage.codes, bounds)
                .map_err(|cause| cause.at(0))?;
            Ok(())
        })?;
        if len == self.decoded_len() { Ok(()) } else { Err(Corruption::DecodedLength.at(0)) }
    }

    fn null_count(&self) -> usize {
        self.validity().map_or(0, |bits| bits.len() - bits.count_ones())
    }

    /// The offsets of this column's rows alone, from zero.
    fn own_offsets(&self) -> Result<Cow<'_, PackedOffsets>> {
        let shared = &self.storage.offsets;
        if self.len() == shared.rows() {
            return Ok(Cow::Borrowed(shared));
        }
        let (mut packer, first) = (Packer::new(self.len())?, shared.start(self.rows.start));
        self.for_each_batch(|_, bounds| {
            packer.ends.extend(bounds[1..].iter().map(|end| end - first));
            packer.flush()
        })?;
        packer.finish().map(Cow::Owned)
    }
}
