//! Frames that name their table instead of holding it.
//!
//! Such a frame is a run of `NAMED` records, each with one block, and has no index. It ends with the
//! first record that is not full, which may be empty. So short input takes one header and its codes.

use once_cell::race::OnceBox;

use super::header::{HEADER_LEN, Header, Kind, NAMED_VERSION};
use super::stored_table::{read_table, unpadded_len, write_table};
use crate::codebook::Codebook;
use crate::fsst::Decoder;
use crate::geometry::{BLOCK_LEN, BLOCK_TILES, TILE_LEN, TILE_LOG};
use crate::{Error, Result, SymbolTable};

/// Where a header has its `raw_len` and its `meta_crc`.
const RAW_LEN_AT: usize = 12;
const META_CRC_AT: usize = 24;

/// A table in the form that `NAMED` records refer to.
pub struct NamedTable {
    /// The checksum of `stored`.
    pub id: u32,
    /// The table as a segment would hold it, without the padding.
    pub stored: Vec<u8>,
    decoder: OnceBox<Decoder>,
}

impl NamedTable {
    /// Sorts `book` by length, as frames number their symbols.
    pub fn new(book: &Codebook) -> Self {
        let mut stored = Vec::new();
        write_table(&book.sorted_by_length(), &mut stored);
        stored.truncate(unpadded_len(&stored).unwrap_or_default());
        Self { id: crc32c::crc32c(&stored), stored, decoder: OnceBox::new() }
    }

    /// Decodes `file` to the start of `output` and returns the length, if it is one valid frame of
    /// one tile under this table. For such frames the general path's bookkeeping takes longer than
    /// the decoding. That path takes all other input, and names any fault.
    #[inline]
    pub(crate) fn decode_one_tile(
        &self,
        file: &[u8],
        verify: bool,
        output: &mut [u8],
    ) -> Option<usize> {
        let (stored, tile) = file.split_first_chunk::<HEADER_LEN>()?;
        let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|byte| stored[at + byte]));
        let (raw_len, crc) = (word(RAW_LEN_AT) as usize, word(META_CRC_AT));
        let header = Label { table_id: self.id, number: 0 }.header(raw_len, tile.len(), crc);
        let is_valid = (1..=raw_len).contains(&tile.len())
            && raw_len <= TILE_LEN
            && header.to_bytes() == *stored
            && (!verify || crc32c::crc32c(tile) == crc);
        let output = output.get_mut(..raw_len).filter(|_| is_valid)?;
        let decoder =
            self.decoder.get_or_init(|| Box::new(Decoder::new(&read_table(&self.stored))));
        decoder.decode_tiles(tile, &[tile.len() as u16], TILE_LEN, output).ok().map(|()| raw_len)
    }
}

/// Where a `NAMED` record belongs. It takes the place of other headers' `raw_pos`.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    /// The identity of its table.
    pub table_id: u32,
    /// How many records of its frame come before it. It wraps around.
    pub number: u32,
}

impl Label {
    /// The label of the record that comes `records` after this one.
    #[must_use]
    pub fn after(self, records: usize) -> Self {
        Self { number: self.number.wrapping_add(records as u32), ..self }
    }

    /// The header of a record whose body has `body_len` bytes and the checksum `crc`.
    pub fn header(self, raw_len: usize, body_len: usize, crc: u32) -> Header {
        Header {
            version: NAMED_VERSION,
            kind: Kind::NAMED,
            tile_log: TILE_LOG,
            body_len: body_len as u32,
            raw_len: raw_len as u32,
            raw_pos: u64::from(self.table_id) | u64::from(self.number) << 32,
            meta_crc: crc,
        }
    }
}

impl Header {
    /// The label, if this is a `NAMED` record.
    #[inline]
    pub fn label(&self) -> Option<Label> {
        let label = Label { table_id: self.raw_pos as u32, number: (self.raw_pos >> 32) as u32 };
        (self.kind == Kind::NAMED).then_some(label)
    }

    /// The stored form of `given`, if this record at `offset` names a table and has data.
    ///
    /// Fails unless that is the table which it names.
    #[inline]
    pub fn named_table<'a>(
        &self,
        offset: u64,
        given: Option<&'a SymbolTable>,
    ) -> Result<Option<&'a [u8]>> {
        let Some(Label { table_id: needed, .. }) = self.label().filter(|_| self.has_data()) else {
            return Ok(None);
        };
        match given.map(SymbolTable::named) {
            Some(table) if table.id == needed => Ok(Some(&table.stored)),
            other => Err(Error::WrongTable { offset, needed, given: other.map(|table| table.id) }),
        }
    }

    /// Whether the fields are in range for a `NAMED` record. The least length caps what a reader allocates.
    pub(super) fn is_valid_named(&self) -> bool {
        let raw_len = self.raw_len as usize;
        let tiles_len = (self.body_len as usize).checked_sub(sizes_len(raw_len));
        self.tile_log == TILE_LOG
            && raw_len <= BLOCK_LEN
            && tiles_len.is_some_and(|len| (raw_len.div_ceil(8)..=raw_len).contains(&len))
            && (raw_len > 0 || self.meta_crc == 0)
    }
}

/// The bytes of tile sizes in a record of `raw_len` bytes. The last tile's follows from the body's.
pub(super) fn sizes_len(raw_len: usize) -> usize {
    2 * (raw_len.saturating_sub(1) / TILE_LEN)
}

/// The most that `len` bytes and the end of their frame can take. Saturates.
pub(super) fn max_len(len: usize) -> usize {
    len.saturating_add((len / BLOCK_LEN + 1) * (HEADER_LEN + 2 * BLOCK_TILES))
}
