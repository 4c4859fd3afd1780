//! The body of a `DATA` record: a table, a directory, then blocks.
//!
//! A `NAMED` record is read as a segment of one block, with the caller's table and no directory.

use std::ops::Range;

use super::header::{HEADER_LEN, Header, Kind};
use super::stored_table::{self, EMPTY_TABLE_LEN, MAX_TABLE_LEN};
use crate::codebook::Codebook;
use crate::geometry::{ALIGNMENT, BLOCK_LEN, TILE_LOG, max_block_len, padded};
use crate::{Corruption, Result, SymbolTable};

/// Bytes in a directory entry: a block's end and its checksum.
pub const DIRECTORY_ENTRY_LEN: usize = 8;

/// The stored size of the directory of `blocks` blocks, with padding.
pub const fn directory_len(blocks: usize) -> usize {
    padded(blocks * DIRECTORY_ENTRY_LEN)
}

/// The size of our record for `raw_len` bytes with an empty table and only raw tiles.
///
/// A segment is written that way unless its table makes it smaller, so this is also the most.
pub const fn raw_segment_len(raw_len: usize) -> usize {
    let blocks = raw_len / BLOCK_LEN * max_block_len(BLOCK_LEN, TILE_LOG)
        + max_block_len(raw_len % BLOCK_LEN, TILE_LOG);
    HEADER_LEN + EMPTY_TABLE_LEN + directory_len(raw_len.div_ceil(BLOCK_LEN)) + blocks
}

/// A segment whose header, table and directory have been checked.
#[derive(Clone, Copy, Debug)]
pub struct Segment<'a> {
    header: Header,
    offset: u64,
    meta_len: usize,
    table: &'a [u8],
    directory: &'a [[u8; DIRECTORY_ENTRY_LEN]],
}

/// Where a block lies, and what it should hold.
#[derive(Clone, Debug)]
pub struct BlockEntry {
    /// Where it starts in the file.
    pub offset: u64,
    /// Its stored size, with padding.
    pub stored_len: usize,
    /// The checksum of its stored bytes.
    pub crc: u32,
    /// Its decoded bytes' place in the segment.
    pub raw: Range<usize>,
    /// Base-two logarithm of its tile length.
    pub tile_log: u8,
    /// Whether it lacks its last tile size and its padding, as that of a `NAMED` record does.
    pub is_bare: bool,
}

impl<'a> Segment<'a> {
    /// How much of a body [`Self::parse`] may need.
    pub fn max_meta_len(header: &Header) -> usize {
        if header.kind == Kind::NAMED {
            return 0;
        }
        (MAX_TABLE_LEN + directory_len(header.block_count())).min(header.body_len as usize)
    }

    /// How much of the body [`Self::parse`] needs, judging by the `start` of the body, which has
    /// not been checked.
    pub(super) fn claimed_meta_len(header: &Header, start: &[u8]) -> usize {
        let table_len = stored_table::unpadded_len(start).map_or(EMPTY_TABLE_LEN, padded);
        (table_len + directory_len(header.block_count())).min(header.body_len as usize)
    }

    /// Checks the segment of an accepted `header` at `offset`, given the start of its `body`.
    ///
    /// `given` is the caller's table, which a record may name.
    pub fn parse(
        header: Header,
        offset: u64,
        body: &'a [u8],
        given: Option<&'a SymbolTable>,
    ) -> Result<Self> {
        if let Some(table) = header.named_table(offset, given)? {
            return Ok(Self { header, offset, meta_len: 0, table, directory: &[] });
        }
        let table_len = stored_table::unpadded_len(body).ok_or(Corruption::Table.at(offset))?;
        let meta_len = padded(table_len) + directory_len(header.block_count());
        let meta = body.get(..meta_len).filter(|_| meta_len <= header.body_len as usize);
        let meta = meta.ok_or(Corruption::Table.at(offset))?;
        if crc32c::crc32c(meta) != header.meta_crc {
            return Err(Corruption::RecordChecksum.at(offset));
        }
        let (table, directory) = meta.split_at(padded(table_len));
        let (table, table_padding) = table.split_at(table_len);
        let (directory, padding) = directory.split_at(header.block_count() * DIRECTORY_ENTRY_LEN);
        if table_padding.iter().chain(padding).any(|&byte| byte != 0) {
            return Err(Corruption::Padding.at(offset));
        }
        let segment = Self { header, offset, meta_len, table, directory: directory.as_chunks().0 };
        if !segment.has_valid_directory() {
            return Err(Corruption::Offsets.at(offset));
        }
        Ok(segment)
    }

    /// The record's header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Where the record starts in the file.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The bytes of the body before the first block.
    pub fn meta_len(&self) -> usize {
        self.meta_len
    }

    /// The table as stored. Equal bytes mean an equal [`Self::codebook`].
    pub fn table_bytes(&self) -> &'a [u8] {
        self.table
    }

    /// The table.
    pub fn codebook(&self) -> Codebook {
        stored_table::read_table(self.table)
    }

    /// How many blocks there are.
    pub fn block_count(&self) -> usize {
        self.directory.len().max(1)
    }

    /// Where `blocks` lie, counted from the start of the body.
    pub fn stored_range(&self, blocks: Range<usize>) -> Range<usize> {
        self.meta_len + self.start_of(blocks.start)..self.meta_len + self.start_of(blocks.end)
    }

    /// The decoded bytes of `blocks`, counted from the start of the segment.
    pub fn raw_range(&self, blocks: Range<usize>) -> Range<usize> {
        let edge =
            |block| usize::min(block * self.header.block_len(), self.header.raw_len as usize);
        edge(blocks.start)..edge(blocks.end)
    }

    /// The directory's entry for one block.
    pub fn block(&self, block: usize) -> BlockEntry {
        let stored = self.stored_range(block..block + 1);
        BlockEntry {
            offset: self.offset + (HEADER_LEN + stored.start) as u64,
            stored_len: stored.len(),
            crc: self.entry(block).1,
            raw: self.raw_range(block..block + 1),
            tile_log: self.header.tile_log,
            is_bare: self.header.kind == Kind::NAMED,
        }
    }

    /// The end of `block`, and its checksum.
    fn entry(&self, block: usize) -> (usize, u32) {
        if self.header.kind == Kind::NAMED {
            return (self.header.body_len as usize, self.header.meta_crc);
        }
        let entry = u64::from_le_bytes(self.directory[block]);
        (entry as u32 as usize, (entry >> 32) as u32)
    }

    fn start_of(&self, block: usize) -> usize {
        block.checked_sub(1).map_or(0, |before| self.entry(before).0)
    }

    fn has_valid_directory(&self) -> bool {
        let is_valid = |block: usize| {
            let raw_len = self.raw_range(block..block + 1).len();
            let possible = raw_len.div_ceil(8)..=max_block_len(raw_len, self.header.tile_log);
            let len = self.start_of(block + 1).checked_sub(self.start_of(block));
            len.is_some_and(|len| len.is_multiple_of(ALIGNMENT) && possible.contains(&len))
        };
        (0..self.block_count()).all(is_valid)
            && self.start_of(self.block_count()) == self.header.body_len as usize - self.meta_len
    }
}

/// A [`Segment`] with a copy of its table and directory, for readers that do not hold the file.
#[derive(Debug)]
pub struct OwnedSegment {
    header: Header,
    offset: u64,
    meta_len: usize,
    table: Box<[u8]>,
    directory: Box<[[u8; DIRECTORY_ENTRY_LEN]]>,
}

impl OwnedSegment {
    /// Copies `segment`.
    pub fn new(segment: Segment) -> Self {
        let Segment { header, offset, meta_len, table, directory } = segment;
        Self { header, offset, meta_len, table: table.into(), directory: directory.into() }
    }

    /// The segment, which needs no second check.
    pub fn get(&self) -> Segment<'_> {
        let Self { header, offset, meta_len, ref table, ref directory } = *self;
        Segment { header, offset, meta_len, table, directory }
    }
}

/// Consecutive blocks of a segment, with their stored bytes.
#[derive(Clone, Debug)]
pub struct BlockRun<'a> {
    /// Their segment.
    pub segment: Segment<'a>,
    /// Their numbers in it.
    pub blocks: Range<usize>,
    /// Exactly their bytes.
    pub stored: &'a [u8],
}

impl<'a> BlockRun<'a> {
    /// All blocks of `segment`, whose whole `body` is at hand.
    pub fn whole(segment: Segment<'a>, body: &'a [u8]) -> Self {
        Self { segment, blocks: 0..segment.block_count(), stored: &body[segment.meta_len..] }
    }

    /// Their decoded length.
    pub fn raw_len(&self) -> usize {
        self.segment.raw_range(self.blocks.clone()).len()
    }

    /// Cuts the run into shorter ones of about `raw_len` decoded bytes, and at least one block.
    pub fn split(self, raw_len: usize) -> impl Iterator<Item = Self> {
        let Self { segment, blocks, mut stored } = self;
        let step = (raw_len / segment.header.block_len()).max(1);
        blocks.clone().step_by(step).map(move |first| {
            let blocks = first..blocks.end.min(first + step);
            let part;
            (part, stored) = stored.split_at(segment.stored_range(blocks.clone()).len());
            Self { segment, blocks, stored: part }
        })
    }
}
