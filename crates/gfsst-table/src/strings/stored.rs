//! Opens the chunks of one column of a file as one `Strings`.
//!
//! Saved strings can be joined as by `cat`, so the chunks are presented as if they lay end to end.

use std::io;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gfsst_strings::backend::fill_together;

use crate::file::File;
use crate::index::Form;
use crate::source::{Source, needs_async};
use crate::{Corruption, Error, ReadAt, Result, Strings};

pub struct StoredColumn {
    /// The column as far as the index knows it. It cannot read, so a scan of it must be given its bytes.
    pub outline: Strings,
    /// The column that reads from the file by itself, once it has been needed.
    readable: OnceLock<Strings>,
    chunks: Arc<Chunks>,
    source: Source,
}

impl StoredColumn {
    pub fn open(file: &File, column: usize) -> Result<Self> {
        let mut chunks = Chunks { starts: vec![0], chunks: Vec::new() };
        let mut nulls = 0;
        for chunk in file.groups.iter().map(|group| &group.chunks[column]) {
            if let Form::Strings { tail, .. } = &chunk.form {
                chunks.starts.push(chunks.len() + chunk.len());
                chunks.chunks.push((chunk.range.clone(), tail.clone()));
                nulls += chunk.nulls as usize;
            }
        }
        let chunks = Arc::new(chunks);
        let outline = chunks.open(None)?.with_threads(1)?;

        let mut part_ends = outline.part_rows().map(|rows| rows.end);
        let mut group_ends = (0..file.groups.len()).map(|group| file.rows_of(group).end);
        let lines_up = group_ends.all(|end| part_ends.any(|part_end| part_end == end));
        drop(part_ends);
        if !lines_up || outline.len() != file.rows() || outline.null_count() != nulls {
            return Err(Corruption::Index.at(chunks.in_file(0)));
        }
        Ok(Self { outline, readable: OnceLock::new(), chunks, source: file.source.clone() })
    }

    /// The column that reads from the file by itself.
    pub fn readable(&self) -> Result<&Strings> {
        if let Some(strings) = self.readable.get() {
            return Ok(strings);
        }
        let strings = match &self.source {
            Source::Memory(bytes) => {
                let open = |(range, _): &(Range<u64>, _)| {
                    Strings::from_bytes(bytes.slice(range.start as usize..range.end as usize))
                };
                Strings::concat(&self.chunks.chunks.iter().map(open).collect::<Result<Vec<_>>>()?)?
            }
            Source::Blocking(source) => self.chunks.open(Some(source.clone()))?,
            Source::Async(_) => return Err(needs_async()),
        };
        if !strings.part_rows().eq(self.outline.part_rows()) {
            return Err(Corruption::Index.at(self.chunks.in_file(0)));
        }
        Ok(self.readable.get_or_init(|| strings))
    }

    /// The column to scan. In memory it needs no bytes, and remembers which pages it has checked.
    pub fn scannable(&self) -> Result<&Strings> {
        if let Source::Memory(_) = self.source { self.readable() } else { Ok(&self.outline) }
    }

    /// Where the bytes that a scan asks for lie in the file.
    pub fn in_file(&self, range: &Range<u64>) -> Result<Range<u64>> {
        self.chunks.locate(range).map(|(_, range)| range)
    }

    /// `error`, of a scan that was given its bytes, with its offset counted in the file.
    pub fn place_error(&self, error: Error) -> Error {
        match (error, &self.source) {
            (Error::Corrupt { offset, cause }, Source::Blocking(_) | Source::Async(_)) => {
                cause.at(self.chunks.in_file(offset))
            }
            (error, _) => error,
        }
    }
}

struct Chunks {
    /// Where each chunk would start if they lay end to end, and then where the last would end.
    starts: Vec<u64>,
    /// Each chunk's place in the file, and the index's copy of its last bytes.
    chunks: Vec<(Range<u64>, Vec<u8>)>,
}

impl Chunks {
    fn len(&self) -> u64 {
        self.starts[self.chunks.len()]
    }

    fn open(self: &Arc<Self>, file: Option<Arc<dyn ReadAt + Send + Sync>>) -> Result<Strings> {
        if self.chunks.is_empty() {
            return Strings::concat([]);
        }
        Strings::open(Joined { chunks: self.clone(), file })
    }

    /// The number of the chunk that holds `range` of the joined chunks, and that range in the file.
    fn locate(&self, range: &Range<u64>) -> Result<(usize, Range<u64>)> {
        let number = self.starts[1..].partition_point(|&end| end <= range.start);
        match self.chunks.get(number) {
            Some((place, _)) if range.end <= self.starts[number + 1] => {
                let start = place.start + (range.start - self.starts[number]);
                Ok((number, start..start + (range.end - range.start)))
            }
            _ => Err(Corruption::Index.at(self.chunks.last().map_or(0, |last| last.0.end))),
        }
    }

    fn in_file(&self, offset: u64) -> u64 {
        self.locate(&(offset..offset)).map_or(offset, |(_, range)| range.start)
    }
}

/// The chunks end to end. Their last bytes come from the index, and the others from `file`.
struct Joined {
    chunks: Arc<Chunks>,
    file: Option<Arc<dyn ReadAt + Send + Sync>>,
}

impl Joined {
    fn locate(&self, offset: u64, buffer: &[u8]) -> Result<(usize, Range<u64>)> {
        self.chunks.locate(&(offset..offset.saturating_add(buffer.len() as u64)))
    }
}

impl ReadAt for Joined {
    fn size(&self) -> io::Result<u64> {
        Ok(self.chunks.len())
    }

    fn fill_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let (number, range) = self.locate(offset, buffer)?;
        let (place, tail) = &self.chunks.chunks[number];
        match (range.start.checked_sub(place.end - tail.len() as u64), &self.file) {
            (Some(in_tail), _) => tail.fill_at(in_tail, buffer),
            (None, Some(file)) => file.fill_at(range.start, buffer),
            (None, None) => Err(Corruption::Index.at(range.start).into()),
        }
    }

    fn fill_some_at(&self, requests: &mut [(u64, &mut [u8])]) -> io::Result<usize> {
        let Some(file) = &self.file else {
            requests.iter_mut().try_for_each(|(offset, buffer)| self.fill_at(*offset, buffer))?;
            return Ok(requests.len());
        };
        let in_file = |(offset, buffer): &(u64, &mut [u8])| Ok(self.locate(*offset, buffer)?.1);
        let ranges = requests.iter().map(in_file).collect::<Result<Vec<_>>>()?;
        let starts = ranges.iter().map(|range| range.start);
        let buffers = requests.iter_mut().map(|(_, buffer)| &mut **buffer);
        fill_together(&**file, &mut starts.zip(buffers).collect::<Vec<_>>())?;
        Ok(requests.len())
    }

    fn prefetch(&self, ranges: &[Range<u64>]) -> io::Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let in_file = ranges.iter().map(|range| Ok(self.chunks.locate(range)?.1));
        file.prefetch(&in_file.collect::<Result<Vec<_>>>()?)
    }

    fn needs_calling_thread(&self) -> bool {
        self.file.as_ref().is_some_and(ReadAt::needs_calling_thread)
    }
}
