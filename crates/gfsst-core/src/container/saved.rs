//! A container as bytes, as `docs/format.md` specifies them for a column.
//!
//! A record's body is limited to 4 GiB, so the first record holds only sizes and a checksum. The
//! codec's record, offsets, validity and codes follow it.

use std::borrow::Cow;

use super::build::fills_a_null;
use super::packed::{GROUP_ROWS, LINE_LEN, PackedOffsets, Packer};
use super::{Bitmap, Container, RowCodec, Storage};
use crate::frame::{HEADER_LEN, Header};
use crate::memory::concat;
use crate::{Corruption, Error, Result};

/// The words of the record's body: rows, nulls, extra lines, code bytes, decoded bytes, checksum.
const FIELDS: usize = 6;
const RECORD_LEN: usize = HEADER_LEN + 8 * FIELDS;

/// What the two records that start a saved container say. The rest has not been read.
pub struct SavedOutline<C> {
    /// What the codes belong to.
    pub codec: C,
    /// How many rows there are.
    pub rows: u64,
    /// The bytes in all rows once decoded.
    pub decoded_len: u64,
    nulls: u64,
    crc: u64,
    records_len: usize,
    /// Of the lines, extra lines, validity and codes.
    section_lens: [u64; 4],
}

impl<C: RowCodec> SavedOutline<C> {
    /// Reads and checks the records that start `bytes`.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let (header, body) = Header::read_lone_record(bytes, 0, C::SAVED_KIND)?;
        let fields = match <[[u8; 8]; FIELDS]>::try_from(body.as_chunks().0) {
            Ok(fields) if header.raw_len == 0 && header.raw_pos == 0 => fields,
            _ => return Err(Corruption::Header.at(0)),
        };
        let [rows, nulls, extra_lines, code_len, decoded_len, crc] = fields.map(u64::from_le_bytes);
        let (codec, records_len) = C::read_record(bytes, RECORD_LEN)?;
        let section_lens = [
            rows.div_ceil(GROUP_ROWS as u64).saturating_mul(LINE_LEN as u64),
            extra_lines.saturating_mul(LINE_LEN as u64),
            if nulls == 0 { 0 } else { rows.div_ceil(8) },
            code_len,
        ];
        Ok(Self { codec, rows, decoded_len, nulls, crc, records_len, section_lens })
    }

    /// The length that the whole should have. Saturates.
    pub fn saved_len(&self) -> u64 {
        self.section_lens.into_iter().fold(self.records_len as u64, u64::saturating_add)
    }

    /// Fails unless `len` is that length.
    pub fn check_len(&self, len: u64) -> Result<()> {
        match self.saved_len() {
            end if end > len => Err(Error::Truncated { offset: len }),
            end if end < len => Err(Error::NotGfsst { offset: end }),
            _ => Ok(()),
        }
    }
}

impl<C: RowCodec> Container<C> {
    /// The length of [`Self::to_bytes`].
    pub fn compressed_len(&self) -> usize {
        let validity = self.validity().map_or(0, |bits| bits.as_bytes().len());
        RECORD_LEN
            + self.codec.to_record().len()
            + self.offsets_len()
            + validity
            + self.codes().len()
    }

    /// The part of that which the packed offsets take.
    pub fn offsets_len(&self) -> usize {
        self.storage.offsets.stored_len(self.rows.clone())
    }

    /// The rows and their codec in a versioned, checksummed form, of any size.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (codec, offsets) = (self.codec.to_record(), self.own_offsets()?);
        let [lines, extra] = offsets.as_bytes();
        let validity = self.validity().map_or(&[][..], Bitmap::as_bytes);
        let mut bytes = concat(&[&[0; RECORD_LEN], &codec, lines, extra, validity, self.codes()])?;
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
        let header = Header { body_len, meta_crc, ..Header::new(C::SAVED_KIND) };
        bytes[..HEADER_LEN].copy_from_slice(&header.to_bytes());
        bytes[HEADER_LEN..RECORD_LEN].copy_from_slice(body);
        Ok(bytes)
    }

    /// Loads what [`Self::to_bytes`] wrote, checking every checksum, offset and code.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let outline = SavedOutline::<C>::read(bytes)?;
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
        let loaded = Self::new(&outline.codec, storage, validity, Some(outline.decoded_len));
        if loaded.null_count() as u64 != outline.nulls {
            return Err(Corruption::Header.at(0));
        }
        loaded.check().map(|()| loaded)
    }

    /// Checks loaded codes against their codec, validity and decoded length.
    fn check(&self) -> Result<()> {
        let mut len = 0;
        self.for_each_batch(|first, bounds| {
            if self.validity().is_some_and(|bits| fills_a_null(bits, first, bounds)) {
                return Err(Corruption::Offsets.at(0));
            }
            len +=
                self.codec.check_rows(&self.storage.codes, bounds).map_err(|cause| cause.at(0))?;
            Ok(())
        })?;
        if len == self.decoded_len() { Ok(()) } else { Err(Corruption::DecodedLength.at(0)) }
    }

    fn null_count(&self) -> usize {
        self.validity().map_or(0, |bits| bits.len() - bits.count_ones())
    }

    /// The offsets of this container's rows alone, from zero.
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
