//! Reads a file from its start in bounded memory, a batch of blocks at a time.

use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::sync::Arc;

use super::header::{HEADER_LEN, Header, Kind};
use super::segment::{BlockRun, OwnedSegment, Segment};
use super::sequence::{Sequence, check_body};
use super::stored_table::EMPTY_TABLE_LEN;
use crate::memory::resize;
use crate::{Corruption, Error, Result, SymbolTable};

/// How far a read may go past what is needed, so that small records cost no call each.
const READ_AHEAD: usize = 64 << 10;
const FIRST_BUFFER_LEN: usize = 4 << 10;

/// Checks everything in a file but its blocks, which it hands out.
pub struct Scanner<R> {
    input: Input<R>,
    table: Option<SymbolTable>,
    sequence: Sequence,
    state: State,
    batch: Vec<Piece>,
    batch_raw_len: usize,
}

enum State {
    BetweenRecords,
    InSegment { segment: Arc<OwnedSegment>, next_block: usize },
    InSkippable { header: Header, offset: u64, left: usize, crc: u32 },
    Ended,
    Failed(Error),
}

/// A [`BlockRun`] whose bytes lie in the input's buffer.
struct Piece {
    segment: Arc<OwnedSegment>,
    blocks: Range<usize>,
    stored: Range<usize>,
}

impl<R> Scanner<R> {
    /// Starts at the beginning of a file, whose frames may name `table`. Reads and allocates nothing yet.
    pub fn new(source: R, table: Option<SymbolTable>) -> Self {
        Self {
            input: Input { source, buffer: Vec::new(), taken: 0, filled: 0, total_read: 0 },
            table,
            sequence: Sequence::default(),
            state: State::BetweenRecords,
            batch: Vec::new(),
            batch_raw_len: 0,
        }
    }

    /// The source.
    pub fn source(&self) -> &R {
        &self.input.source
    }

    /// Gives back the source. What was read ahead is lost.
    pub fn into_source(self) -> R {
        self.input.source
    }

    /// Makes every later batch fail with `error`, which decoding the last one gave.
    ///
    /// Cuts that batch down to the blocks before the damage, and returns their decoded length.
    pub fn fail(&mut self, error: Error) -> usize {
        self.keep_blocks_before(if let Error::Corrupt { offset, .. } = error { offset } else { 0 });
        self.state = State::Failed(error);
        self.batch_raw_len
    }

    /// Drops from the batch each block that reaches past `offset` in the file.
    fn keep_blocks_before(&mut self, offset: u64) {
        self.batch_raw_len = 0;
        self.batch.retain_mut(|Piece { segment, blocks, stored }| {
            let segment = segment.get();
            let entries = blocks.clone().map(|block| segment.block(block));
            let kept = entries.take_while(|entry| entry.offset + entry.stored_len as u64 <= offset);
            blocks.end = blocks.start + kept.count();
            stored.end = stored.start + segment.stored_range(blocks.clone()).len();
            self.batch_raw_len += segment.raw_range(blocks.clone()).len();
            blocks.start < blocks.end
        });
    }

    /// The blocks of the last batch.
    pub fn runs(&self) -> impl Iterator<Item = BlockRun<'_>> + Send {
        let buffer = &self.input.buffer;
        self.batch.iter().map(|piece| BlockRun {
            segment: piece.segment.get(),
            blocks: piece.blocks.clone(),
            stored: &buffer[piece.stored.clone()],
        })
    }
}

impl<R: Read> Scanner<R> {
    /// Reads the next blocks, and returns their decoded length: zero at the end of the file, and
    /// at most `limit` unless one block is longer.
    ///
    /// An error comes after the blocks before it, and then again on every call.
    pub fn next_batch(&mut self, limit: usize) -> Result<usize> {
        self.batch.clear();
        self.batch_raw_len = 0;
        while self.batch.is_empty() {
            match &self.state {
                State::Ended => break,
                State::Failed(error) => return Err(error.clone()),
                _ => {}
            }
            self.input.discard_taken();
            if let Err(error) = self.gather(limit) {
                self.keep_blocks_before(self.input.total_read);
                self.state = State::Failed(error);
            }
        }
        Ok(self.batch_raw_len)
    }

    fn gather(&mut self, limit: usize) -> Result<()> {
        while self.input.taken < limit {
            match &mut self.state {
                // A pipe may have nothing more for now, so the blocks that have arrived are handed
                // out without another read.
                State::BetweenRecords if self.input.is_drained() && !self.batch.is_empty() => break,
                State::BetweenRecords => self.state = self.start_record()?,
                State::InSegment { segment: owned, next_block } => {
                    let segment = owned.get();
                    let room = limit.saturating_sub(self.batch_raw_len);
                    let fitting = room / segment.header().block_len();
                    if fitting == 0 && !self.batch.is_empty() {
                        break;
                    }
                    let end = segment.block_count().min(*next_block + fitting.max(1));
                    let blocks = *next_block..end;
                    let len = segment.stored_range(blocks.clone()).len();
                    let stored = self.input.taken..self.input.taken + len;
                    self.batch_raw_len += segment.raw_range(blocks.clone()).len();
                    // The piece comes first, so that a failed read leaves the blocks that arrived.
                    self.batch.push(Piece { segment: Arc::clone(owned), blocks, stored });
                    self.input.take(len)?;
                    *next_block = end;
                    if end == segment.block_count() {
                        self.state = State::BetweenRecords;
                    }
                }
                State::InSkippable { header, offset, left: 0, crc } => {
                    if *crc != header.meta_crc {
                        return Err(Corruption::RecordChecksum.at(*offset));
                    }
                    self.state = State::BetweenRecords;
                }
                State::InSkippable { left, crc, .. } => {
                    let part = self.input.take(READ_AHEAD.min(*left))?;
                    *left -= part.len();
                    *crc = crc32c::crc32c_append(*crc, &self.input.buffer[part]);
                }
                State::Ended | State::Failed(_) => break,
            }
        }
        Ok(())
    }

    /// Reads a header, and as much of its body as is needed in one piece.
    fn start_record(&mut self) -> Result<State> {
        let offset = self.sequence.offset();
        let bytes = self.input.peek(HEADER_LEN)?;
        if bytes.is_empty() && self.sequence.is_complete() {
            return Ok(State::Ended);
        }
        let header = self.sequence.accept(bytes)?;
        self.input.take(HEADER_LEN)?;
        if header.kind.is_skippable() {
            return Ok(State::InSkippable {
                header,
                offset,
                left: header.body_len as usize,
                crc: 0,
            });
        }
        if !header.has_data() {
            let body = self.input.take(header.body_len as usize)?;
            check_body(&header, offset, &self.input.buffer[body])?;
            return Ok(State::BetweenRecords);
        }
        // Only the table and directory are read here, so that a file truncated after them still
        // yields its whole blocks.
        let meta_len = match header.kind {
            Kind::NAMED => 0,
            _ => Segment::claimed_meta_len(&header, self.input.peek(EMPTY_TABLE_LEN)?),
        };
        let meta = self.input.take(meta_len)?;
        let segment =
            Segment::parse(header, offset, &self.input.buffer[meta], self.table.as_ref())?;
        Ok(State::InSegment { segment: Arc::new(OwnedSegment::new(segment)), next_block: 0 })
    }
}

/// A source, and what has been read from it since the last batch.
struct Input<R> {
    source: R,
    buffer: Vec<u8>,
    taken: usize,
    filled: usize,
    total_read: u64,
}

impl<R: Read> Input<R> {
    fn is_drained(&self) -> bool {
        self.taken == self.filled
    }

    fn discard_taken(&mut self) {
        self.buffer.copy_within(self.taken..self.filled, 0);
        (self.taken, self.filled) = (0, self.filled - self.taken);
    }

    /// The bytes not yet taken: at least `len`, unless the source has ended.
    fn peek(&mut self, len: usize) -> Result<&[u8]> {
        let end = self.taken + len;
        while self.filled < end {
            // Only bytes that arrive make the buffer grow, never a length that a header claims.
            if self.filled == self.buffer.len() {
                resize(&mut self.buffer, FIRST_BUFFER_LEN.max(2 * self.filled), 0)?;
            }
            let room = self.filled..self.buffer.len().min(end + READ_AHEAD);
            match self.source.read(&mut self.buffer[room]) {
                Ok(0) => break,
                Ok(read) => {
                    self.filled += read;
                    self.total_read += read as u64;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(&self.buffer[self.taken..self.filled])
    }

    /// The place in the buffer of the next `len` bytes.
    fn take(&mut self, len: usize) -> Result<Range<usize>> {
        if self.peek(len)?.len() < len {
            return Err(Error::Truncated { offset: self.total_read });
        }
        self.taken += len;
        Ok(self.taken - len..self.taken)
    }
}
