//! A table as a record of its own. Unlike a segment's table, it keeps any code order.

use super::SymbolTable;
use crate::frame::{HEADER_LEN, Header, Kind};
use crate::geometry::padded;
use crate::{Corruption, Error, Result};

impl SymbolTable {
    /// The table as a versioned, checksummed record of at most 2,336 bytes. Codes keep their order.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut body = self.codebook().lens()[..self.len()].to_vec();
        body.extend(self.symbols().flatten());
        body.resize(padded(body.len()), 0);
        let header = Header {
            body_len: body.len() as u32,
            raw_len: self.len() as u32,
            meta_crc: crc32c::crc32c(&body),
            ..Header::new(Kind::TABLE)
        };
        [&header.to_bytes()[..], &body].concat()
    }

    /// Loads what [`Self::to_bytes`] wrote.
    ///
    /// # Errors
    ///
    /// If `bytes` are damaged, cut short, followed by anything, or not a saved table.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        match Self::read_record(bytes, 0)? {
            (table, end) if end == bytes.len() => Ok(table),
            (_, end) => Err(Error::NotGfsst { offset: end as u64 }),
        }
    }

    /// Reads the table record at `start` in `bytes`, and says where it ends.
    pub(crate) fn read_record(bytes: &[u8], start: usize) -> Result<(Self, usize)> {
        let offset = start as u64;
        let (header, body) = Header::read_lone_record(bytes, start, Kind::TABLE)?;
        if header.raw_pos != 0 {
            return Err(Corruption::Header.at(offset));
        }
        let malformed = || Corruption::Table.at(offset);
        let (lens, packed) =
            body.split_at_checked(header.raw_len as usize).ok_or_else(malformed)?;
        let (table, padding) = Self::unpack(lens.iter().copied(), packed).ok_or_else(malformed)?;
        if padded(body.len() - padding.len()) != body.len() || padding.iter().any(|&byte| byte != 0)
        {
            return Err(Corruption::Padding.at(offset));
        }
        Ok((table, start + HEADER_LEN + body.len()))
    }

    /// The table of symbols with `lens` that lie end to end in `packed`, and the bytes after them.
    pub(super) fn unpack(
        lens: impl Iterator<Item = u8>,
        mut packed: &[u8],
    ) -> Option<(Self, &[u8])> {
        // A symbol that is cut short becomes an empty one, which no table takes.
        let symbols = lens.map(|len| packed.split_off(..usize::from(len)).unwrap_or_default());
        Some((Self::from_symbols(symbols).ok()?, packed))
    }
}
