//! A part's *head*: the record header, the outline and the checksums of the pages.
//!
//! The versions of the format differ only here and in the index. Their data is laid out alike.

use crc32c::crc32c;
use gfsst_codec::frame::{HEADER_LEN, Header, Kind, STRINGS_VERSION};
use gfsst_codec::geometry::padded;

use super::stored::{V1_OUTLINE_LEN, bad_outline};
use super::{Outline, PAGE_LEN, u32_at};
use crate::{Corruption, Error, Result};

const CHECKSUM_LEN: usize = 4;

/// What identifies the head that a part was opened with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SavedHead {
    /// Where the checksums of the pages start.
    checksums_start: u32,
    /// The header's `meta_crc`.
    checksum: u32,
    /// The flag as it is stored. Readers may clear the outline's own copy.
    lacks_newline: bool,
}

impl Outline {
    /// The bytes before the data: in the file that the part was opened from, or else once it is saved.
    pub fn head_len(&self) -> usize {
        match self.saved_head {
            Some(saved) => self.head_len_after(saved.checksums_start as usize),
            None => self.new_head_len(),
        }
    }

    /// The length of the saved part: its head and its data.
    pub fn record_len(&self) -> usize {
        self.head_len() + self.data_len()
    }

    /// The length of [`Self::new_head`].
    pub fn new_head_len(&self) -> usize {
        self.head_len_after(self.new_checksums_start())
    }

    /// Where the checksums of the pages start in [`Self::new_head`].
    pub fn new_checksums_start(&self) -> usize {
        HEADER_LEN + self.stored_len()
    }

    /// The length of the entry in the index for [`Self::new_head`].
    pub fn new_index_entry_len(&self) -> usize {
        CHECKSUM_LEN + self.stored_len()
    }

    /// The head to save before the part's `data`, in the current version of the format.
    pub fn new_head(&self, data: &[u8]) -> Vec<u8> {
        self.new_head_of(data.chunks(PAGE_LEN).map(crc32c))
    }

    /// As [`Self::new_head`], given the checksum of each page of the data.
    pub(crate) fn new_head_of(&self, checksums: impl Iterator<Item = u32>) -> Vec<u8> {
        let mut head = vec![0; HEADER_LEN];
        self.store(|bytes| head.extend(bytes));
        let outline_len = head.len() - HEADER_LEN;
        head.extend(checksums.flat_map(u32::to_le_bytes));
        head.resize(padded(head.len()), 0);
        let checksum = crc32c(&head[HEADER_LEN..]);
        let header = part_header(outline_len, head.len(), self.data_len(), checksum);
        head[..HEADER_LEN].copy_from_slice(&header.to_bytes());
        head
    }

    /// Reads and checks the head that starts `record`, which lies at `offset`.
    pub fn from_head(record: &[u8], offset: u64) -> Result<Self> {
        let header = Header::parse(record, offset)?;
        let head_len = match header.version {
            1 => v1_head_len(header.record_len()),
            _ => header.record_len().checked_sub(header.raw_pos),
        };
        let head = head_len.and_then(|len| record.get(..usize::try_from(len).ok()?));
        let body = head.and_then(|head| head.get(HEADER_LEN..)).ok_or(bad_outline(offset))?;
        // The checksum comes first, so that damage is never taken for the work of a later release.
        if crc32c(body) != header.meta_crc {
            return Err(Error::Corrupt { offset, cause: Corruption::RecordChecksum });
        }
        if header.version == 1 {
            return Self::from_index_entry(1, &mut &*record, offset);
        }
        let mut rest = body;
        let outline = Self::load(&mut rest, offset)?;
        let outline_len = body.len() - rest.len();
        let outline = outline.with_saved_head(HEADER_LEN + outline_len, header.meta_crc);
        let expected =
            part_header(outline_len, outline.head_len(), outline.data_len(), header.meta_crc);
        if header == expected { Ok(outline) } else { Err(bad_outline(offset)) }
    }

    /// Removes the first of `entries`, the body of an index at `offset` whose checksum has passed.
    pub fn from_index_entry(version: u8, entries: &mut &[u8], offset: u64) -> Result<Self> {
        if version == 1 {
            let entry = entries.split_off(..V1_OUTLINE_LEN).ok_or(bad_outline(offset))?;
            let header = Header::parse(entry, offset)?;
            let outline = Self::load_v1(&header, &entry[HEADER_LEN..], offset)?
                .with_saved_head(V1_OUTLINE_LEN, header.meta_crc);
            let is_part = header.version == 1 && header.kind == Kind::PART && header.tile_log == 0;
            let is_sound = is_part && header.record_len() == outline.record_len() as u64;
            return if is_sound { Ok(outline) } else { Err(bad_outline(offset)) };
        }
        let checksum = u32_at(entries.split_off(..CHECKSUM_LEN).ok_or(bad_outline(offset))?, 0);
        let len_before = entries.len();
        let outline = Self::load(entries, offset)?;
        Ok(outline.with_saved_head(HEADER_LEN + len_before - entries.len(), checksum))
    }

    /// Checks the [`Self::head_len`] bytes that start the record at `offset` against their checksum
    /// and against this outline, and returns the checksum of each page.
    pub fn check_head(&self, head: &[u8], offset: u64) -> Result<Vec<u32>> {
        let mismatch = Error::Corrupt { offset, cause: Corruption::Index };
        let found = match Self::from_head(head, offset) {
            Ok(found) => Self { lacks_newline: self.lacks_newline, ..found },
            Err(error @ Error::Corrupt { .. }) => return Err(error),
            // The index has promised a part that we can read, so anything else here is damage.
            Err(_) => return Err(mismatch),
        };
        let saved = self.saved_head.filter(|_| found == *self).ok_or(mismatch)?;
        let checksums = &head[saved.checksums_start as usize..];
        Ok((0..self.page_count()).map(|page| u32_at(checksums, page)).collect())
    }

    fn with_saved_head(self, checksums_start: usize, checksum: u32) -> Self {
        let lacks_newline = self.lacks_newline;
        let saved = SavedHead { checksums_start: checksums_start as u32, checksum, lacks_newline };
        Self { saved_head: Some(saved), ..self }
    }

    fn head_len_after(&self, checksums_start: usize) -> usize {
        padded(checksums_start + CHECKSUM_LEN * self.page_count())
    }

    /// How many pages the data has.
    pub fn page_count(&self) -> usize {
        self.data_len().div_ceil(PAGE_LEN)
    }
}

/// What the index holds for the part that starts with the sound `head`, in two pieces.
pub fn index_entry<'a>(header: &Header, head: &'a [u8]) -> [&'a [u8]; 2] {
    const META_CRC_START: usize = 24;
    match header.version {
        1 => [&head[..V1_OUTLINE_LEN], &[]],
        _ => [
            &head[META_CRC_START..][..CHECKSUM_LEN],
            &head[HEADER_LEN..][..header.raw_len as usize],
        ],
    }
}

fn part_header(outline_len: usize, head_len: usize, data_len: usize, meta_crc: u32) -> Header {
    Header {
        version: STRINGS_VERSION,
        body_len: (head_len + data_len - HEADER_LEN) as u32,
        raw_len: outline_len as u32,
        raw_pos: data_len as u64,
        meta_crc,
        ..Header::new(Kind::PART)
    }
}

/// Version 1 does not store the length of a head, but only one length fits a given `record_len`.
fn v1_head_len(record_len: u64) -> Option<u64> {
    let fits = |&head_len: &u64| {
        let pages = (record_len - head_len).div_ceil(PAGE_LEN as u64) as usize;
        head_len == padded(V1_OUTLINE_LEN + CHECKSUM_LEN * pages) as u64
    };
    (V1_OUTLINE_LEN as u64..record_len).step_by(16).find(fits)
}
