//! The two records that start a saved `Column`, which give its size without reading the rest.

use crate::frame::{HEADER_LEN, Header, Kind};
use crate::{Corruption, Error, Result, SymbolTable};

/// Rows whose offsets share a line.
pub const GROUP_ROWS: usize = 56;
/// Bytes in a line of packed offsets.
pub const LINE_LEN: usize = 64;
/// The words of the record's body: rows, nulls, extra lines, code bytes, decoded bytes, checksum.
pub const FIELDS: usize = 6;
/// Bytes in the record.
pub const RECORD_LEN: usize = HEADER_LEN + 8 * FIELDS;

/// What the two records that start a saved column say. The rest has not been read.
pub struct ColumnOutline {
    /// What the codes belong to.
    pub table: SymbolTable,
    /// How many rows there are.
    pub rows: u64,
    /// The bytes in all rows once decoded.
    pub decoded_len: u64,
    /// How many rows are null.
    pub nulls: u64,
    /// The checksum of all that follows the first record.
    pub crc: u64,
    /// Bytes in the two records.
    pub records_len: usize,
    /// Bytes in the lines of offsets, the extra lines, the validity and the codes.
    pub section_lens: [u64; 4],
}

impl ColumnOutline {
    /// Reads and checks the records that start `bytes`.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let (header, body) = Header::read_lone_record(bytes, 0, Kind::COLUMN)?;
        let fields = match <[[u8; 8]; FIELDS]>::try_from(body.as_chunks().0) {
            Ok(fields) if header.raw_len == 0 && header.raw_pos == 0 => fields,
            _ => return Err(Corruption::Header.at(0)),
        };
        let [rows, nulls, extra_lines, code_len, decoded_len, crc] = fields.map(u64::from_le_bytes);
        let (table, records_len) = SymbolTable::read_record(bytes, RECORD_LEN)?;
        let section_lens = [
            rows.div_ceil(GROUP_ROWS as u64).saturating_mul(LINE_LEN as u64),
            extra_lines.saturating_mul(LINE_LEN as u64),
            if nulls == 0 { 0 } else { rows.div_ceil(8) },
            code_len,
        ];
        Ok(Self { table, rows, decoded_len, nulls, crc, records_len, section_lens })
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
