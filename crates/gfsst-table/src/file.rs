//! One file of a table: the records that start and end it, and its index once that is checked.

use std::io::Write;
use std::ops::Range;
use std::sync::OnceLock;

use arrow_schema::{Schema, SchemaRef};
use gfsst_codec::frame::{HEADER_LEN, Header, Kind};

use crate::index::{Group, Index};
use crate::source::Source;
use crate::strings::StoredColumn;
use crate::{Corruption, Error, Result, invalid, ipc};

const RECORD_LEN: u64 = HEADER_LEN as u64;
/// How much of a file's end is read at first. A longer index takes a second round.
const TAIL_LEN: u64 = 64 << 10;

pub struct File {
    pub source: Source,
    pub len: u64,
    pub index_len: u64,
    pub schema: SchemaRef,
    pub groups: Vec<Group>,
    /// The first row of each group, and then the number of rows.
    starts: Vec<usize>,
    /// The strings of each column, once they have been needed.
    strings: Vec<OnceLock<StoredColumn>>,
}

impl File {
    /// Reads and checks the index of the `len` bytes in `source`.
    pub async fn open(source: Source, len: u64) -> Result<Self> {
        if len == 0 {
            return Err(Error::Truncated { offset: 0 });
        }
        let tail_start = len.saturating_sub(TAIL_LEN);
        let mut ranges = vec![0..RECORD_LEN, tail_start..len];
        if tail_start == 0 {
            ranges.remove(0);
        }
        let ends = source.read(&ranges).await?;
        let tail = &ends[ends.len() - 1];
        check_start(&ends[0])?;
        let end = parse_end(tail, len)?;

        let index_end = len - RECORD_LEN;
        let index_start = index_end.checked_sub(end.raw_pos).filter(|&start| start >= RECORD_LEN);
        let index_start = index_start.ok_or(Corruption::Header.at(index_end))?;
        let stored = match index_start.checked_sub(tail_start) {
            Some(start) => tail.slice(start as usize..tail.len() - HEADER_LEN),
            None => source.read(std::slice::from_ref(&(index_start..index_end))).await?.remove(0),
        };
        if crc32c::crc32c(&stored) != end.meta_crc {
            return Err(Corruption::RecordChecksum.at(index_start));
        }
        let (schema, groups) =
            parse_index(&stored, index_start).ok_or(Corruption::Index.at(index_start))?;

        let mut starts = vec![0usize];
        for group in &groups {
            let end = starts[starts.len() - 1].checked_add(group.rows as usize);
            starts.push(end.ok_or(Corruption::Index.at(index_start))?);
        }
        let strings = schema.fields().iter().map(|_| OnceLock::new()).collect();
        Ok(Self { source, len, index_len: end.raw_pos, schema, groups, starts, strings })
    }

    pub fn rows(&self) -> usize {
        self.starts[self.groups.len()]
    }

    pub fn rows_of(&self, group: usize) -> Range<usize> {
        self.starts[group]..self.starts[group + 1]
    }

    /// The strings of `column`, which must be stored as strings. Nothing is read to open them.
    pub fn strings(&self, column: usize) -> Result<&StoredColumn> {
        if let Some(strings) = self.strings[column].get() {
            return Ok(strings);
        }
        let opened = StoredColumn::open(self, column)?;
        Ok(self.strings[column].get_or_init(|| opened))
    }
}

fn check_start(bytes: &[u8]) -> Result<()> {
    match Header::parse(bytes, 0)? {
        header if header == Header::new(Kind::TABLE_START) => Ok(()),
        header if header.kind == Kind::TABLE_START => Err(Corruption::Header.at(0)),
        header => Err(Error::UnsupportedRecord { offset: 0, kind: header.kind.0 }),
    }
}

/// The last record of a file of `len` bytes that starts as a table does, and ends with `tail`.
fn parse_end(tail: &[u8], len: u64) -> Result<Header> {
    match Header::parse(&tail[tail.len() - HEADER_LEN..], len - RECORD_LEN) {
        Ok(end) if end == end_record(end.raw_pos, end.meta_crc) => Ok(end),
        // A cut can also fall just after a record of a string column.
        Ok(_) | Err(Error::NotGfsst { .. }) => Err(Error::Truncated { offset: len }),
        Err(error) => Err(error),
    }
}

/// The schema and the groups in `stored`, if their chunks fill the file up to `index_start`.
fn parse_index(stored: &[u8], index_start: u64) -> Option<(SchemaRef, Vec<Group>)> {
    let (mut index, rest) = postcard::take_from_bytes::<Index>(stored).ok()?;
    let schema = ipc::read_schema(&index.schema)?;
    let end = index.place(&schema, RECORD_LEN)?;
    (rest.is_empty() && end == index_start).then_some((schema, index.groups))
}

fn end_record(index_len: u64, checksum: u32) -> Header {
    Header { raw_pos: index_len, meta_crc: checksum, ..Header::new(Kind::TABLE_END) }
}

/// Writes a file from start to end. Until it is finished, what it has written reads as truncated.
pub struct FileWriter<W> {
    pub sink: W,
    pub written: u64,
    index: Index,
}

impl<W: Write> FileWriter<W> {
    pub fn new(sink: W, schema: &Schema) -> Result<Self> {
        let index = Index { schema: ipc::write(schema, None)?, groups: Vec::new() };
        let mut writer = Self { sink, written: 0, index };
        writer.write(&Header::new(Kind::TABLE_START).to_bytes())?;
        Ok(writer)
    }

    /// Adds `group`, whose chunks have these `bytes`.
    pub fn write_group(&mut self, group: Group, bytes: &[impl AsRef<[u8]>]) -> Result<()> {
        self.index.groups.push(group);
        bytes.iter().try_for_each(|chunk| self.write(chunk.as_ref()))
    }

    pub fn finish(mut self) -> Result<W> {
        let index = postcard::to_allocvec(&self.index).map_err(invalid)?;
        self.write(&index)?;
        self.write(&end_record(index.len() as u64, crc32c::crc32c(&index)).to_bytes())?;
        self.sink.flush()?;
        Ok(self.sink)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.sink.write_all(bytes)?;
        self.written += bytes.len() as u64;
        Ok(())
    }
}
