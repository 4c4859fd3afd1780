//! The layout that all records have.

use crc32c::{crc32c, crc32c_append};

pub const HEADER_LEN: usize = 32;
/// Where a header's own checksum is, and so how much that covers.
pub const HEADER_CRC: usize = 28;
pub const META_CRC: usize = 24;
pub const BLOCK_TILES: usize = 32;
/// What a `NAMED` record decodes to, unless it is the last of its frame.
pub const FULL_NAMED_LEN: usize = 1 << 16;
pub const MAX_INDEX_ENTRIES: usize = 32_768;
pub const ESCAPE: u8 = 255;

pub const DATA: u8 = 1;
pub const INDEX: u8 = 2;
pub const MORE: u8 = 3;
pub const END: u8 = 4;
pub const NAMED: u8 = 11;
pub const FIRST_SKIPPABLE: u8 = 128;

#[derive(Clone, Copy, Default)]
pub struct Header {
    /// Only `NAMED` records and those of saved strings have a second version.
    pub is_version_2: bool,
    pub kind: u8,
    pub tile_log: u8,
    pub body_len: usize,
    pub raw_len: usize,
    pub raw_pos: u64,
    pub meta_crc: u32,
}

impl Header {
    /// Takes the fields at the start of `bytes` on trust.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.get(..HEADER_LEN)?;
        Some(Self {
            is_version_2: bytes[4] == 2,
            kind: bytes[5],
            tile_log: bytes[6],
            body_len: get_u32(bytes, 8)? as usize,
            raw_len: get_u32(bytes, 12)? as usize,
            raw_pos: u64::from_le_bytes(*bytes[16..].first_chunk()?),
            meta_crc: get_u32(bytes, META_CRC)?,
        })
    }

    pub fn to_bytes(self) -> Vec<u8> {
        let version = if self.is_version_2 { 2 } else { 1 };
        let mut bytes = vec![0x9F, b'F', b'S', b'T', version, self.kind, self.tile_log, 0];
        bytes.extend((self.body_len as u32).to_le_bytes());
        bytes.extend((self.raw_len as u32).to_le_bytes());
        bytes.extend(self.raw_pos.to_le_bytes());
        bytes.extend(self.meta_crc.to_le_bytes());
        bytes.extend(crc32c(&bytes).to_le_bytes());
        bytes
    }
}

/// What a frame's items so far dictate for its next index and the record that closes it.
#[derive(Default)]
pub struct Ledger {
    pub raw_pos: u64,
    pub entries: Vec<u8>,
    frame_chain: u32,
}

impl Ledger {
    pub fn add(&mut self, header: &[u8]) {
        self.raw_pos += u64::from(get_u32(header, 12).unwrap_or(0));
        self.entries.extend(&header[..HEADER_LEN]);
    }

    /// The index, followed by a `closer` of kind `MORE` or `END`.
    pub fn close(&mut self, closer: u8) -> Vec<u8> {
        let entries = std::mem::take(&mut self.entries);
        let chain = |start| {
            let headers = entries.chunks(HEADER_LEN);
            headers.fold(start, |chain, header| crc32c_append(chain, &header[..HEADER_CRC]))
        };
        self.frame_chain = chain(self.frame_chain);
        let base = Header { raw_pos: self.raw_pos, ..Header::default() };
        let index = Header { kind: INDEX, body_len: entries.len(), meta_crc: chain(0), ..base };
        let raw_len = entries.len() / HEADER_LEN;
        let closing = Header { kind: closer, raw_len, meta_crc: self.frame_chain, ..base };
        if closer == END {
            *self = Self::default();
        }
        [index.to_bytes(), entries, closing.to_bytes()].concat()
    }
}

/// The records of an undamaged `file`, each with its header.
pub fn split_records(mut file: &[u8]) -> Vec<&[u8]> {
    std::iter::from_fn(|| file.split_off(..HEADER_LEN + Header::read(file)?.body_len)).collect()
}

/// What the blocks of an undamaged `file` that end within its first `len` bytes decode to, in bytes.
pub fn decoded_len_within(file: &[u8], len: usize) -> usize {
    let (mut offset, mut total) = (0, 0);
    for record in split_records(file) {
        if let Some(header) = Header::read(record).filter(|header| header.kind == DATA) {
            let block_len = BLOCK_TILES << header.tile_log;
            let blocks = header.raw_len.div_ceil(block_len);
            let directory = HEADER_LEN + padded(table_len(&record[HEADER_LEN..]).unwrap());
            let first_block = offset + directory + padded(8 * blocks);
            let end =
                |block| first_block + get_u32(record, directory + 8 * block).unwrap() as usize;
            let whole = (0..blocks).filter(|&block| end(block) <= len).count();
            total += header.raw_len.min(whole * block_len);
        }
        offset += record.len();
    }
    total
}

pub fn padded(len: usize) -> usize {
    len.next_multiple_of(16)
}

/// The size without padding of the table that starts a segment's `body`.
pub fn table_len(body: &[u8]) -> Option<usize> {
    let counts = body.get(..8)?.iter().zip(1..);
    Some(8 + counts.map(|(&count, len)| usize::from(count) * len).sum::<usize>())
}

pub fn get_u32(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

pub fn set_u32(bytes: &mut [u8], at: usize, value: u32) {
    bytes[at..at + 4].copy_from_slice(&value.to_le_bytes());
}
