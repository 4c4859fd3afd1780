//! The index that closes a saved column: a copy of each part's outline, between two headers.

use crc32c::{crc32c, crc32c_append};
use gfsst_codec::frame::{HEADER_LEN, Header, Kind};
use gfsst_codec::geometry::padded;
use gfsst_codec::memory::{append, reserve, resize};

use crate::part::{Outline, V1_OUTLINE_LEN, index_entry};
use crate::{Corruption, Error, Result};

/// The longest body that a record can have.
const MAX_BODY_LEN: usize = u32::MAX as usize - 15;

/// The index of the parts so far. Writers store it, and a reader from the start compares with it.
#[derive(Default)]
pub struct Index {
    entries: Vec<u8>,
    parts: u32,
}

impl Index {
    pub fn is_empty(&self) -> bool {
        self.parts == 0
    }

    /// Adds the part that starts with the sound `head`.
    pub fn add(&mut self, head: &[u8]) -> Result<()> {
        for piece in index_entry(&Header::parse(head, 0)?, head) {
            if piece.len() > MAX_BODY_LEN - self.entries.len() {
                let reason = "the index of a saved column is limited to 4 GiB; merge its parts";
                return Err(Error::InvalidArgument(reason.into()));
            }
            append(&mut self.entries, piece)?;
        }
        self.parts += 1;
        Ok(())
    }

    /// The header of `PART_INDEX`, its body, and `PART_END`.
    pub fn finish(mut self, version: u8) -> Result<([u8; HEADER_LEN], Vec<u8>, [u8; HEADER_LEN])> {
        let body_len = padded(self.entries.len());
        resize(&mut self.entries, body_len, 0)?;
        let [index, end] = headers(version, self.parts, &self.entries);
        Ok((index, self.entries, end))
    }
}

/// The length of the `PART_INDEX` record before the header `end`, if a record can be that long.
pub fn record_len(end: &Header) -> Option<u64> {
    let body_len = match end.version {
        1 => u64::from(end.raw_len) * V1_OUTLINE_LEN as u64,
        _ => end.raw_pos,
    };
    let is_possible = body_len <= (MAX_BODY_LEN - HEADER_LEN) as u64 && body_len.is_multiple_of(16);
    is_possible.then(|| HEADER_LEN as u64 + body_len)
}

/// Checks the index `record` at `offset` against the header `end` after it, and returns its outlines.
pub fn read(record: &[u8], end: &Header, offset: u64) -> Result<Vec<Outline>> {
    let (header, mut entries) = record.split_at(HEADER_LEN);
    if headers(end.version, end.raw_len, entries) != [header, &end.to_bytes()] {
        return Err(bad_index(offset));
    }
    let mut outlines = Vec::new();
    for _ in 0..end.raw_len {
        reserve(&mut outlines, 1)?;
        outlines.push(Outline::from_index_entry(end.version, &mut entries, offset)?);
    }
    let is_padding = entries.len() < 16 && entries.iter().all(|&byte| byte == 0);
    if is_padding { Ok(outlines) } else { Err(bad_index(offset)) }
}

pub fn bad_index(offset: u64) -> Error {
    Error::Corrupt { offset, cause: Corruption::Index }
}

/// The headers before and after the `body` of an index of so many `parts`.
fn headers(version: u8, parts: u32, body: &[u8]) -> [[u8; HEADER_LEN]; 2] {
    let (meta_crc, raw_pos) = match version {
        1 => (body.chunks(V1_OUTLINE_LEN).fold(0, chain_v1_entry), 0),
        _ => (crc32c(body), body.len() as u64),
    };
    let end = Header { version, raw_len: parts, raw_pos, meta_crc, ..Header::new(Kind::PART_END) };
    [Header { kind: Kind::PART_INDEX, body_len: body.len() as u32, ..end }, end]
        .map(|header| header.to_bytes())
}

/// Extends the checksum of an index of version 1 by one entry, which starts with a header.
///
/// The header's own checksum is left out, since it would cancel the header's other bytes.
fn chain_v1_entry(chain: u32, entry: &[u8]) -> u32 {
    crc32c_append(crc32c_append(chain, &entry[..HEADER_LEN - 4]), &entry[HEADER_LEN..])
}
