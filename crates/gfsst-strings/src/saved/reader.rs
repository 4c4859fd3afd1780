//! Reads the saved form from its start, as from a pipe.

use std::fmt;
use std::io::Read;
use std::sync::Arc;

use gfsst_codec::frame::{HEADER_LEN, Header, Kind};
use gfsst_codec::memory::reserve;
use gfsst_codec::pool::Pool;

use super::index::{Index, bad_index};
use crate::part::{Outline, Part, Source, Store};
use crate::{Corruption, Error, Result, Strings};

/// The least by which a record's buffer grows. Its header alone cannot make it any larger.
const READ_LEN: usize = 1 << 20;

/// Gives a saved column one part at a time, each as a [`Strings`], from a source that cannot seek.
///
/// Columns that were joined as by `cat` are read in turn. Whether parts were lost or moved shows
/// only at a column's end. After an error there are no more items.
pub struct Reader<R> {
    source: R,
    pool: Arc<Pool>,
    offset: u64,
    /// The index that the current column's parts so far call for, and the version of its records.
    index: Index,
    version: u8,
    /// The header after the latest part, if it has been read ahead.
    next_header: Vec<u8>,
    is_done: bool,
}

impl<R: Read> Reader<R> {
    /// Reads nothing yet.
    pub fn new(source: R) -> Self {
        Self {
            source,
            pool: Arc::new(Pool::Current),
            offset: 0,
            index: Index::default(),
            version: 0,
            next_header: Vec::new(),
            is_done: false,
        }
    }

    /// Sets the threads of the parts, as [`Strings::with_threads`] does.
    ///
    /// # Errors
    ///
    /// As that does.
    pub fn with_threads(self, threads: usize) -> Result<Self> {
        Ok(Self { pool: Arc::new(Pool::new(threads)?), ..self })
    }

    fn next_part(&mut self) -> Result<Option<Strings>> {
        loop {
            let mut record = std::mem::take(&mut self.next_header);
            let offset = self.offset - record.len() as u64;
            self.fill(&mut record, HEADER_LEN)?;
            if record.is_empty() && offset > 0 && self.index.is_empty() {
                return Ok(None);
            }
            let header = Header::parse(&record, offset)?;
            if !matches!(header.kind, Kind::PART | Kind::PART_INDEX | Kind::PART_END) {
                return Err(Error::UnsupportedRecord { offset, kind: header.kind.0 });
            }
            if !self.index.is_empty() && header.version != self.version {
                return Err(Error::Corrupt { offset, cause: Corruption::Sequence });
            }
            self.version = header.version;
            if header.kind == Kind::PART {
                self.fill_exactly(
                    &mut record,
                    header.record_len().try_into().unwrap_or(usize::MAX),
                )?;
                return self.open_part(record, offset).map(Some);
            }
            self.check_index(record, offset)?;
        }
    }

    fn open_part(&mut self, record: Vec<u8>, offset: u64) -> Result<Strings> {
        let mut outline = Outline::from_head(&record, offset)?;
        self.index.add(&record)?;
        let store = Store::saved(Source::Shared(record.into(), offset), offset);
        outline.lacks_newline = outline.lacks_newline && !self.is_part_next()?;
        Strings::new(vec![Part::new(outline, store)], self.pool.clone())
    }

    /// Reads the next header ahead, to learn whether the column goes on.
    fn is_part_next(&mut self) -> Result<bool> {
        let mut header = Vec::new();
        self.fill(&mut header, HEADER_LEN)?;
        self.next_header = header;
        Ok(Header::parse(&self.next_header, 0).is_ok_and(|header| header.kind == Kind::PART))
    }

    /// Reads the index and the end, whose every byte the parts have fixed.
    fn check_index(&mut self, mut records: Vec<u8>, offset: u64) -> Result<()> {
        let (index, entries, end) = std::mem::take(&mut self.index).finish(self.version)?;
        if records != index {
            return Err(Error::Corrupt { offset, cause: Corruption::Sequence });
        }
        self.fill_exactly(&mut records, 2 * HEADER_LEN + entries.len())?;
        if records[HEADER_LEN..].split_at(entries.len()) != (&entries, &end) {
            return Err(bad_index(offset));
        }
        Ok(())
    }

    /// Reads until `bytes` have `len`, or the source ends.
    fn fill(&mut self, bytes: &mut Vec<u8>, len: usize) -> Result<()> {
        while bytes.len() < len {
            let wanted = (len - bytes.len()).min(bytes.len().max(READ_LEN));
            reserve(bytes, wanted)?;
            let read = self.source.by_ref().take(wanted as u64).read_to_end(bytes)?;
            self.offset += read as u64;
            if read < wanted {
                break;
            }
        }
        Ok(())
    }

    fn fill_exactly(&mut self, bytes: &mut Vec<u8>, len: usize) -> Result<()> {
        self.fill(bytes, len)?;
        if bytes.len() < len { Err(Error::Truncated { offset: self.offset }) } else { Ok(()) }
    }
}

impl<R: Read> Iterator for Reader<R> {
    type Item = Result<Strings>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = if self.is_done { None } else { self.next_part().transpose() };
        self.is_done = !matches!(item, Some(Ok(_)));
        item
    }
}

impl<R> fmt::Debug for Reader<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("offset", &self.offset).finish_non_exhaustive()
    }
}
