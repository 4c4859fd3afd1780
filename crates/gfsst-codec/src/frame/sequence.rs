//! The order of records in a file, and the checksums that tie them together.

use super::header::{HEADER_LEN, Header, Kind};
use crate::geometry::BLOCK_LEN;
use crate::{Corruption, Error, Result};

/// The most headers in one index.
pub const MAX_INDEX_ENTRIES: usize = 32_768;

/// What the records of a frame so far imply about its next index and closing record.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub raw_pos: u64,
    pub entries: u32,
    index_chain: u32,
    frame_chain: u32,
}

impl Tally {
    pub fn add(&mut self, header: &Header) {
        self.raw_pos += u64::from(header.raw_len);
        self.entries += 1;
        self.index_chain = header.chain(self.index_chain);
        self.frame_chain = header.chain(self.frame_chain);
    }

    pub fn index_header(&self) -> Header {
        Header {
            body_len: self.entries * HEADER_LEN as u32,
            raw_pos: self.raw_pos,
            meta_crc: self.index_chain,
            ..Header::new(Kind::INDEX)
        }
    }

    /// The `MORE` or `END` header that follows the index, after which the tally starts anew.
    pub fn close(&mut self, kind: Kind) -> Header {
        let header = Header {
            raw_len: self.entries,
            raw_pos: self.raw_pos,
            meta_crc: self.frame_chain,
            ..Header::new(kind)
        };
        *self = match kind {
            Kind::MORE => Self { entries: 0, index_chain: 0, ..*self },
            _ => Self::default(),
        };
        header
    }
}

/// Checks a file's headers one after another, in constant memory. Every reader goes through it.
#[derive(Clone, Debug, Default)]
pub struct Sequence {
    tally: Tally,
    /// The last record of a frame counts as an `END`, even if it is `NAMED`.
    previous: Option<Kind>,
    offset: u64,
    raw_len: u64,
}

impl Sequence {
    /// Where the next record starts.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Decoded bytes in the records accepted so far, over all frames.
    pub fn raw_len(&self) -> u64 {
        self.raw_len
    }

    /// Whether the file may end here.
    pub fn is_complete(&self) -> bool {
        self.previous == Some(Kind::END)
    }

    /// Parses and accepts the next header. `bytes` are as [`Header::parse`] takes them.
    pub fn accept(&mut self, bytes: &[u8]) -> Result<Header> {
        let offset = self.offset;
        let header = Header::parse(bytes, offset)?;
        if header.kind == Kind::NAMED {
            return self.accept_named(header);
        }
        let in_sequence = match header.kind {
            Kind::INDEX => header == self.tally.index_header(),
            Kind::MORE | Kind::END => header == self.tally.close(header.kind),
            Kind::DATA if header.is_valid_segment() => self.add(&header),
            kind if kind.is_skippable() && header.tile_log == 0 && header.raw_len == 0 => {
                self.add(&header)
            }
            kind if kind == Kind::DATA || kind.is_skippable() => {
                return Err(Corruption::Header.at(offset));
            }
            Kind(kind) => return Err(Error::UnsupportedRecord { offset, kind }),
        };
        let closes_index = matches!(header.kind, Kind::MORE | Kind::END);
        let may_follow = self.previous != Some(Kind::NAMED)
            && closes_index == (self.previous == Some(Kind::INDEX));
        if !in_sequence || !may_follow {
            return Err(Corruption::Sequence.at(offset));
        }
        self.previous = Some(header.kind);
        self.offset += header.record_len();
        Ok(header)
    }

    /// As [`Self::accept`], for a file known to have `file_len` bytes. Returns `None` at its end.
    pub fn accept_within(&mut self, bytes: &[u8], file_len: u64) -> Result<Option<Header>> {
        if self.offset == file_len && self.is_complete() {
            return Ok(None);
        }
        let header = self.accept(bytes)?;
        if self.offset > file_len {
            return Err(Error::Truncated { offset: file_len });
        }
        Ok(Some(header))
    }

    fn accept_named(&mut self, header: Header) -> Result<Header> {
        if !header.is_valid_named() {
            return Err(Corruption::Header.at(self.offset));
        }
        let number = (self.tally.raw_pos / BLOCK_LEN as u64) as u32;
        if !matches!(self.previous, None | Some(Kind::END | Kind::NAMED))
            || header.label().is_none_or(|label| label.number != number)
        {
            return Err(Corruption::Sequence.at(self.offset));
        }
        (self.previous, self.tally.raw_pos) = match header.raw_len as usize {
            BLOCK_LEN => (Some(Kind::NAMED), self.tally.raw_pos + BLOCK_LEN as u64),
            _ => (Some(Kind::END), 0),
        };
        self.raw_len += u64::from(header.raw_len);
        self.offset += header.record_len();
        Ok(header)
    }

    fn add(&mut self, header: &Header) -> bool {
        let fits = header.raw_pos == self.tally.raw_pos
            && (self.tally.entries as usize) < MAX_INDEX_ENTRIES;
        self.tally.add(header);
        self.raw_len += u64::from(header.raw_len);
        fits
    }
}

/// Checks the whole `body` of an accepted record at `offset` that is not a segment.
pub fn check_body(header: &Header, offset: u64, body: &[u8]) -> Result<()> {
    if header.kind == Kind::INDEX {
        let chain = body.chunks(HEADER_LEN).try_fold(0, |chain, entry| {
            Header::parse(entry, offset).ok().map(|entry| entry.chain(chain))
        });
        if chain != Some(header.meta_crc) {
            return Err(Corruption::Index.at(offset));
        }
    } else if header.kind.is_skippable() && crc32c::crc32c(body) != header.meta_crc {
        return Err(Corruption::RecordChecksum.at(offset));
    }
    Ok(())
}

/// A record of a file in memory, of which only the header has been checked.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// Its header.
    pub header: Header,
    /// Where its header starts.
    pub offset: u64,
    /// Its body.
    pub body: &'a [u8],
}

impl Record<'_> {
    /// The bytes that it decodes to.
    pub fn raw_len(&self) -> u64 {
        if self.header.has_data() { self.header.raw_len.into() } else { 0 }
    }
}

/// The records of `file`, up to and including the first error.
pub fn records(file: &[u8]) -> impl Iterator<Item = Result<Record<'_>>> {
    let mut sequence = Some(Sequence::default());
    std::iter::from_fn(move || {
        let offset = sequence.as_ref()?.offset();
        let rest = &file[offset as usize..];
        let header = sequence.as_mut()?.accept_within(rest, file.len() as u64).transpose()?;
        if header.is_err() {
            sequence = None;
        }
        Some(header.map(|header| Record {
            header,
            offset,
            body: &rest[HEADER_LEN..][..header.body_len as usize],
        }))
    })
}
