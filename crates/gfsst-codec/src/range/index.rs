//! Merges the indexes of all a file's frames, working back from its end.
//!
//! Frames that name their table have no index, so a file with one is walked from its start.

use std::ops::Range;

use super::source::ReadAt;
use crate::frame::{HEADER_LEN, Header, Kind, MAX_INDEX_ENTRIES, Sequence, check_body};
use crate::memory::{append, reserve, resize};
use crate::{Corruption, Result};

type StoredHeader = [u8; HEADER_LEN];

/// Where one segment lies: the part of a file that shares a symbol table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SegmentInfo {
    pub(super) header: Header,
    pub(super) offset: u64,
    raw_start: u64,
    frame: u64,
}

impl SegmentInfo {
    /// The frame that holds it, counted from zero.
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// The [identity](crate::SymbolTable::id) of the table that it names, unless it holds its own.
    pub fn table_id(&self) -> Option<u32> {
        self.header.label().map(|label| label.table_id)
    }

    /// Its place in the file, with its header and table.
    pub fn compressed_range(&self) -> Range<u64> {
        self.offset..self.offset + self.header.record_len()
    }

    /// Its place in the decompressed data.
    pub fn decompressed_range(&self) -> Range<u64> {
        self.raw_start..self.raw_start + u64::from(self.header.raw_len)
    }
}

/// All that the indexes say.
pub(super) struct Index {
    pub segments: Vec<SegmentInfo>,
    pub frames: u64,
    pub file_len: u64,
}

impl Index {
    pub fn read(source: &impl ReadAt) -> Result<Self> {
        let file_len = source.size()?;
        if let Some(found) = walk_back(source, file_len)? {
            let mut segments = Vec::new();
            reserve(&mut segments, found.headers.len() - 2 * found.indexes.len())?;
            if let Some(index) = (Self { segments, frames: 0, file_len }).merge(&found) {
                return Ok(index);
            }
        }
        // Only a walk from the start can tell truncation from trailing junk or damage.
        match Self::walk(source)? {
            (index, true) => Ok(index),
            // An index was forged to match the checksum of other headers.
            (_, false) => Err(Corruption::Index.at(file_len - HEADER_LEN as u64)),
        }
    }

    /// Reads every header from the start of `source`. Also returns whether any frame names its table.
    pub fn walk(source: &impl ReadAt) -> Result<(Self, bool)> {
        let file_len = source.size()?;
        let (mut index, mut has_named) =
            (Self { segments: Vec::new(), frames: 0, file_len }, false);
        let (mut sequence, mut bytes, mut body) =
            (Sequence::default(), [0; HEADER_LEN], Vec::new());
        loop {
            let (offset, raw_start) = (sequence.offset(), sequence.raw_len());
            let bytes = &mut bytes[..(file_len - offset).min(HEADER_LEN as u64) as usize];
            if !bytes.is_empty() {
                source.fill_at(offset, bytes)?;
            }
            let Some(header) = sequence.accept_within(bytes, file_len)? else {
                return Ok((index, has_named));
            };
            if header.has_data() {
                reserve(&mut index.segments, 1)?;
                index.segments.push(SegmentInfo { header, offset, raw_start, frame: index.frames });
            } else if header.kind == Kind::INDEX {
                resize(&mut body, header.body_len as usize, 0)?;
                source.fill_at(offset + HEADER_LEN as u64, &mut body)?;
                check_body(&header, offset, &body)?;
            }
            has_named |= header.kind == Kind::NAMED;
            index.frames += u64::from(sequence.is_complete());
        }
    }

    /// Adds the headers in `found`, checking them as a reader from the start would.
    fn merge(mut self, found: &Found) -> Option<Self> {
        let mut sequence = Sequence::default();
        for index in found.indexes.iter().rev() {
            let [index_header, items @ .., closer] = &found.headers[index.clone()] else {
                return None;
            };
            for item in items {
                let (offset, raw_start) = (sequence.offset(), sequence.raw_len());
                let header = sequence.accept(item).ok()?;
                if header.kind == Kind::DATA {
                    let frame = self.frames;
                    self.segments.push(SegmentInfo { header, offset, raw_start, frame });
                } else if !header.kind.is_skippable() {
                    return None;
                }
            }
            // The closing record is known to be genuine, and it has the checksum of its index, so
            // no other index can pass.
            sequence.accept(index_header).ok()?;
            sequence.accept(closer).ok()?;
            self.frames += u64::from(sequence.is_complete());
        }
        (sequence.is_complete() && sequence.offset() == self.file_len).then_some(self)
    }
}

/// Each `INDEX` record with the header that closes it, last first and not yet checked.
#[derive(Default)]
struct Found {
    headers: Vec<StoredHeader>,
    indexes: Vec<Range<usize>>,
}

/// Returns `None` if the indexes do not lead back to the start of the file.
fn walk_back(source: &impl ReadAt, mut end: u64) -> Result<Option<Found>> {
    let mut found = Found::default();
    while end > 0 {
        // One read takes the last three headers. They never reach into a segment, and they are the
        // whole index of a frame with one segment. Files joined by `cat` can have thousands of
        // those.
        let mut tail = [[0; HEADER_LEN]; 3];
        let tail = &mut tail[..(end / HEADER_LEN as u64).min(3) as usize];
        source.fill_at(end - size_of_val(tail) as u64, tail.as_flattened_mut())?;
        let Some(entries) = tail.last().and_then(closed_entries) else { return Ok(None) };
        let count = entries + 2;
        let Some(index_offset) = end.checked_sub((count * HEADER_LEN) as u64) else {
            return Ok(None);
        };

        let (first, unread) = (found.headers.len(), count.saturating_sub(tail.len()));
        if unread > 0 {
            resize(&mut found.headers, first + unread, [0; HEADER_LEN])?;
            source.fill_at(index_offset, found.headers[first..].as_flattened_mut())?;
        }
        append(&mut found.headers, &tail[tail.len().saturating_sub(count)..])?;
        let items = &found.headers[first + 1..][..entries];
        let items_len = items.iter().map(Header::claimed_record_len).sum();
        reserve(&mut found.indexes, 1)?;
        found.indexes.push(first..found.headers.len());
        let Some(start) = index_offset.checked_sub(items_len) else { return Ok(None) };
        end = start;
    }
    Ok(Some(found))
}

/// The entries of the index that `closer` closes, if it closes one.
fn closed_entries(closer: &StoredHeader) -> Option<usize> {
    let Header { kind, raw_len, .. } = Header::parse(closer, 0).ok()?;
    let entries = raw_len as usize;
    (matches!(kind, Kind::MORE | Kind::END) && entries <= MAX_INDEX_ENTRIES).then_some(entries)
}
