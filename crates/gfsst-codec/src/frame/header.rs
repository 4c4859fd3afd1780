//! The 32 bytes that start every record.

use crate::geometry::{ALIGNMENT, BLOCK_TILES, MAX_SEGMENT_LEN};
use crate::{Corruption, Error, Result};

/// Bytes in a record header.
pub const HEADER_LEN: usize = 32;
/// The first bytes of every record. The first is never the start of UTF-8 text.
pub const MAGIC: [u8; 4] = *b"\x9FFST";
/// The version of every record but `NAMED` ones and those of saved strings.
pub const VERSION: u8 = 1;
/// The version that we write saved strings in.
pub const STRINGS_VERSION: u8 = 2;
/// The version of `NAMED` records. Releases that lack them report it before the unpadded body.
pub const NAMED_VERSION: u8 = 2;
/// The bytes that the header's own checksum covers.
const CHECKED_LEN: usize = 28;

/// What a record holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind(pub u8);

impl Kind {
    /// One segment.
    pub const DATA: Self = Self(1);
    /// Copies of the headers before it.
    pub const INDEX: Self = Self(2);
    /// Closes an index; the frame goes on.
    pub const MORE: Self = Self(3);
    /// Closes an index and the frame.
    pub const END: Self = Self(4);
    /// A saved symbol table, outside any frame.
    pub const TABLE: Self = Self(5);
    /// A saved column, outside any frame.
    pub const COLUMN: Self = Self(6);
    /// A saved wide table, outside any frame.
    pub const WIDE_TABLE: Self = Self(7);
    /// Some rows of saved strings.
    pub const PART: Self = Self(8);
    /// Copies of the outlines of the parts before it.
    pub const PART_INDEX: Self = Self(9);
    /// Closes that index, and the saved strings.
    pub const PART_END: Self = Self(10);
    /// One block of a frame that names its table.
    pub const NAMED: Self = Self(11);
    /// Starts a table of rows and columns.
    pub const TABLE_START: Self = Self(16);
    /// Closes such a table, after its index.
    pub const TABLE_END: Self = Self(17);

    /// Whether readers pass over this kind, after checking its checksum.
    pub fn is_skippable(self) -> bool {
        self.0 >= 128
    }

    /// The versions in which this release reads this kind.
    fn versions(self) -> std::ops::RangeInclusive<u8> {
        match self {
            Self::PART | Self::PART_INDEX | Self::PART_END => VERSION..=STRINGS_VERSION,
            Self::NAMED => NAMED_VERSION..=NAMED_VERSION,
            _ => VERSION..=VERSION,
        }
    }
}

/// A record header, less its magic and checksum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The version of the record's layout.
    pub version: u8,
    /// What the record holds.
    pub kind: Kind,
    /// Base-two logarithm of a segment's tile length; zero in other records.
    pub tile_log: u8,
    /// Bytes between this header and the next.
    pub body_len: u32,
    /// A segment's decoded length, or the entry count of the index that this record closes.
    pub raw_len: u32,
    /// Decoded bytes of the frame before this record, or a `NAMED` record's [label](Self::label).
    pub raw_pos: u64,
    /// A checksum whose subject depends on the kind.
    pub meta_crc: u32,
}

impl Header {
    /// A header of `kind` and [`VERSION`], with every other field zero.
    pub fn new(kind: Kind) -> Self {
        Self {
            version: VERSION,
            kind,
            tile_log: 0,
            body_len: 0,
            raw_len: 0,
            raw_pos: 0,
            meta_crc: 0,
        }
    }

    /// A header of `kind` with the length and checksum of `body`, and every other field zero.
    pub fn of_body(kind: Kind, body: &[u8]) -> Self {
        Self { body_len: body.len() as u32, meta_crc: crc32c::crc32c(body), ..Self::new(kind) }
    }

    /// Reads the header at the start of `bytes`, which lie at `offset` and end where the input
    /// does or later than the header. Checks what holds for every kind.
    pub fn parse(bytes: &[u8], offset: u64) -> Result<Self> {
        if bytes.iter().zip(MAGIC).any(|(&found, magic)| found != magic) {
            return Err(Error::NotGfsst { offset });
        }
        let Some(bytes) = bytes.first_chunk::<HEADER_LEN>() else {
            return Err(Error::Truncated { offset: offset + bytes.len() as u64 });
        };
        let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|byte| bytes[at + byte]));
        // The checksum comes first: it tells damage from a newer writer.
        if crc32c::crc32c(&bytes[..CHECKED_LEN]) != word(CHECKED_LEN) {
            return Err(Corruption::HeaderChecksum.at(offset));
        }
        if !Kind(bytes[5]).versions().contains(&bytes[4]) {
            return Err(Error::UnsupportedVersion { offset, version: bytes[4] });
        }
        let is_aligned = (word(8) as usize).is_multiple_of(ALIGNMENT);
        if bytes[7] != 0 || !(is_aligned || Kind(bytes[5]) == Kind::NAMED) {
            return Err(Corruption::Header.at(offset));
        }
        Ok(Self {
            version: bytes[4],
            kind: Kind(bytes[5]),
            tile_log: bytes[6],
            body_len: word(8),
            raw_len: word(12),
            raw_pos: u64::from(word(16)) | u64::from(word(20)) << 32,
            meta_crc: word(24),
        })
    }

    /// Reads the record at `start` in `bytes`, which must be of a `kind` that stands outside frames,
    /// and returns it with its verified body.
    pub(crate) fn read_lone_record(
        bytes: &[u8],
        start: usize,
        kind: Kind,
    ) -> Result<(Self, &[u8])> {
        let offset = start as u64;
        let header = Self::parse(&bytes[start..], offset)?;
        if header.kind != kind {
            return Err(Error::UnsupportedRecord { offset, kind: header.kind.0 });
        }
        if header.tile_log != 0 {
            return Err(Corruption::Header.at(offset));
        }
        let body = bytes[start + HEADER_LEN..].get(..header.body_len as usize);
        let body = body.ok_or(Error::Truncated { offset: bytes.len() as u64 })?;
        if crc32c::crc32c(body) != header.meta_crc {
            return Err(Corruption::RecordChecksum.at(offset));
        }
        Ok((header, body))
    }

    /// The [`Self::record_len`] that `bytes` claim, before anything about them is checked.
    pub fn claimed_record_len(bytes: &[u8; HEADER_LEN]) -> u64 {
        let body_len = u32::from_le_bytes(std::array::from_fn(|byte| bytes[8 + byte]));
        HEADER_LEN as u64 + u64::from(body_len)
    }

    /// The stored form.
    pub fn to_bytes(&self) -> [u8; HEADER_LEN] {
        let checked = self.checked_bytes();
        let mut bytes = [0; HEADER_LEN];
        bytes[..CHECKED_LEN].copy_from_slice(&checked);
        bytes[CHECKED_LEN..].copy_from_slice(&crc32c::crc32c(&checked).to_le_bytes());
        bytes
    }

    /// Extends a chain of headers by this one.
    ///
    /// The header's own checksum is left out, since it would cancel the other bytes.
    pub fn chain(&self, chain: u32) -> u32 {
        crc32c::crc32c_append(chain, &self.checked_bytes())
    }

    /// Bytes in the whole record.
    pub fn record_len(&self) -> u64 {
        HEADER_LEN as u64 + u64::from(self.body_len)
    }

    /// Whether an accepted record decodes to any bytes, and so is a segment.
    #[inline]
    pub fn has_data(&self) -> bool {
        matches!(self.kind, Kind::DATA | Kind::NAMED) && self.raw_len > 0
    }

    /// Decoded bytes in each whole block of a valid segment.
    pub fn block_len(&self) -> usize {
        BLOCK_TILES << self.tile_log
    }

    /// Blocks in a valid segment.
    pub fn block_count(&self) -> usize {
        (self.raw_len as usize).div_ceil(self.block_len())
    }

    /// Whether the fields are in range for a segment. The last rule caps what a reader allocates.
    pub(super) fn is_valid_segment(&self) -> bool {
        (8..=15).contains(&self.tile_log)
            && (1..=MAX_SEGMENT_LEN).contains(&(self.raw_len as usize))
            && u64::from(self.raw_len) <= 8 * u64::from(self.body_len)
    }

    fn checked_bytes(&self) -> [u8; CHECKED_LEN] {
        let mut bytes = [0; CHECKED_LEN];
        bytes[..4].copy_from_slice(&MAGIC);
        bytes[4..7].copy_from_slice(&[self.version, self.kind.0, self.tile_log]);
        bytes[8..12].copy_from_slice(&self.body_len.to_le_bytes());
        bytes[12..16].copy_from_slice(&self.raw_len.to_le_bytes());
        bytes[16..24].copy_from_slice(&self.raw_pos.to_le_bytes());
        bytes[24..].copy_from_slice(&self.meta_crc.to_le_bytes());
        bytes
    }
}
