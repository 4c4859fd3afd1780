//! A column as bytes, as `docs/format.md` specifies them.
//!
//! A record's body is limited to 4 GiB, so the column's record holds only sizes and a checksum. The
//! table, offsets, validity and codes follow it.

use std::borrow::Cow;

use super::build::{check_rows, fills_a_null};
use super::packed::{GROUP_ROWS, LINE_LEN, PackedOffsets, Packer};
use super::{Bitmap, Column, Storage};
use crate::frame::{HEADER_LEN, Header, Kind};
use crate::{Corruption, Error, Result, SymbolTable};

/// The words of the record's body: rows, nulls, extra lines, code bytes, decoded bytes, checksum.
const FIELDS: usize = 6;
const RECORD_LEN: usize = HEADER_LEN + 8 * FIELDS;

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
    pub fn offsets_len(&self) -> usize {
        self.own_offsets().as_bytes().iter().map(|part| part.len()).sum()
    }

    /// The column and its table in a versioned, checksummed form, of any size.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (table, offsets) = (self.table.to_bytes(), self.own_offsets());
        let [lines, extra] = offsets.as_bytes();
        let validity = self.validity().map_or(&[][..], Bitmap::as_bytes);
        let mut bytes =
            [&[0; RECORD_LEN], &table[..], lines, extra, validity, self.codes()].concat();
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
        bytes
    }

    /// Loads what [`Self::to_bytes`] wrote, checking every checksum, offset and code.
    ///
    /// Whatever `bytes` claim, this holds no more memory than their length plus 64 KiB.
    ///
    /// # Errors
    ///
    /// If `bytes` are damaged, cut short, followed by anything, or not a saved column.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (header, body) = Header::read_lone_record(bytes, 0, Kind::COLUMN)?;
        let fields = match <[[u8; 8]; FIELDS]>::try_from(body.as_chunks().0) {
            Ok(fields) if header.raw_len == 0 && header.raw_pos == 0 => fields,
            _ => return Err(Corruption::Header.at(0)),
        };
        let [rows, nulls, extra_lines, code_len, decoded_len, crc] = fields.map(u64::from_le_bytes);
        let (table, table_end) = SymbolTable::read_record(bytes, RECORD_LEN)?;

        let mut rest = &bytes[table_end..];
        let mut section = |count: u64, size: usize| {
            let len = usize::try_from(count).unwrap_or(usize::MAX).saturating_mul(size);
            rest.split_off(..len).ok_or(Error::Truncated { offset: bytes.len() as u64 })
        };
        let lines = section(rows.div_ceil(GROUP_ROWS as u64), LINE_LEN)?;
        let extra = section(extra_lines, LINE_LEN)?;
        let bits = section(if nulls == 0 { 0 } else { rows.div_ceil(8) }, 1)?;
        let codes = section(code_len, 1)?;
        if !rest.is_empty() {
            return Err(Error::NotGfsst { offset: (bytes.len() - rest.len()) as u64 });
        }
        if u64::from(crc32c::crc32c(&bytes[RECORD_LEN..])) != crc {
            return Err(Corruption::RecordChecksum.at(0));
        }

        // Every row has a byte in `lines`, so the count fits.
        let rows = rows as usize;
        let offsets = PackedOffsets::from_bytes(lines, extra, rows, codes.len());
        let offsets = offsets.ok_or(Corruption::Offsets.at(0))?;
        let validity = (nulls > 0).then(|| Bitmap::from_bytes(bits, rows)).transpose()?;
        if validity.as_ref().is_some_and(|validity| validity.as_bytes() != bits) {
            return Err(Corruption::Padding.at(0));
        }
        let storage = Storage { codes: codes.to_vec(), offsets };
        let column = Self::new(&table, storage, validity, Some(decoded_len));
        if column.null_count() as u64 != nulls {
            return Err(Corruption::Header.at(0));
        }
        column.check().map_err(|cause| cause.at(0))?;
        Ok(column)
    }

    /// Checks a loaded column's codes against its table, validity and decoded length.
    fn check(&self) -> Result<(), Corruption> {
        let mut measured = Ok(0);
        self.for_each_batch(|first, bounds| {
            measured = measured.and_then(|len| match self.validity() {
                Some(bits) if fills_a_null(bits, first, bounds) => Err(Corruption::Offsets),
                _ => Ok(len + check_rows(&self.table, &self.storage.codes, bounds)?),
            });
        });
        if measured? == self.decoded_len() { Ok(()) } else { Err(Corruption::DecodedLength) }
    }

    fn null_count(&self) -> usize {
        self.validity().map_or(0, |bits| bits.len() - bits.count_ones())
    }

    /// The offsets of this column's rows alone, from zero.
    fn own_offsets(&self) -> Cow<'_, PackedOffsets> {
        let shared = &self.storage.offsets;
        if self.len() == shared.rows() {
            return Cow::Borrowed(shared);
        }
        let (mut packer, first) = (Packer::new(self.len()), shared.start(self.rows.start));
        self.for_each_batch(|_, bounds| {
            packer.ends.extend(bounds[1..].iter().map(|end| end - first));
            packer.flush();
        });
        Cow::Owned(packer.finish())
    }
}
