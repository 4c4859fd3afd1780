//! Opens the saved form from its end, and reads only the index.

use std::sync::Arc;

use bytes::Bytes;
use gfsst_codec::frame::{HEADER_LEN, Header, Kind};
use gfsst_codec::memory::reserve;
use gfsst_codec::pool::Pool;

use super::index::{self, bad_index};
use crate::part::{Part, Source, Store};
use crate::{Error, PageCache, ReadAt, Result, Strings};

const END_LEN: u64 = HEADER_LEN as u64;

/// Opening a saved column, or several that were joined as by `cat`.
///
/// Only the index is read at first. Each page of 8 KiB is checked before it is used, and
/// [`Self::check`] checks everything.
impl Strings {
    /// Opens the saved form where it lies: in a `Vec`, a memory map, or any shared buffer.
    ///
    /// # Errors
    ///
    /// If `bytes` are cut short, followed by anything or not saved strings, or the index is damaged.
    /// [`Error::Unsupported`] if a part needs a later release.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + 'static) -> Result<Self> {
        let bytes = Bytes::from_owner(bytes);
        open(bytes.len() as u64, &Source::Shared(bytes, 0))
    }

    /// Opens the saved form in `source`, which must not change, and reads it as rows are asked for.
    ///
    /// # Errors
    ///
    /// As [`Self::from_bytes`], and whatever `source` reports.
    pub fn open(source: impl ReadAt + Send + Sync + 'static) -> Result<Self> {
        open(source.size()?, &Source::Lazy(Arc::new(source)))
    }

    /// Lets [`Self::get`], [`Self::gather`] and [`Self::take`] keep in `cache` the pages that
    /// they fetch, so that no page is fetched twice while there is room.
    ///
    /// That holds for every column that shares this one's parts, and a part keeps the first cache that
    /// it is given. Scans and queries add nothing to it. A part of [edits](crate::Codec::Edits) that is
    /// read much is also kept in a larger encoding, whose rows are quicker.
    pub fn cache_pages(&self, cache: &PageCache) {
        self.slices.iter().for_each(|slice| slice.part.store.use_cache(cache));
    }

    /// Whether no call but [`Self::check`] has to read from a source.
    pub fn is_in_memory(&self) -> bool {
        !self.slices.iter().any(|slice| slice.part.store.is_lazy())
    }
}

fn open(len: u64, source: &Source) -> Result<Strings> {
    let (mut parts, mut end) = (Vec::new(), len);
    loop {
        end =
            read_index(source, end, &mut parts).map_err(|error| first_fault(source, len, error))?;
        if end == 0 {
            parts.reverse();
            let mut strings = Strings::new(parts, Arc::new(Pool::Current))?;
            strings.is_whole_file = true;
            return Ok(strings);
        }
    }
}

/// Pushes the parts of the column that ends at `end`, last first, and returns where it starts.
fn read_index(source: &Source, end: u64, parts: &mut Vec<Part>) -> Result<u64> {
    let end_offset = end.checked_sub(END_LEN).ok_or(Error::Truncated { offset: end })?;
    let end = Header::parse(&source.read(end_offset, HEADER_LEN)?, end_offset)?;
    let index_len = index::record_len(&end).filter(|&len| len <= end_offset);
    let index_len = index_len.ok_or(bad_index(end_offset))?;
    let offset = end_offset - index_len;
    let outlines = index::read(&source.read(offset, index_len as usize)?, &end, offset)?;
    reserve(parts, outlines.len())?;
    let mut start = offset;
    for mut outline in outlines.into_iter().rev() {
        let is_last = start == offset;
        outline.lacks_newline &= is_last;
        start = start.checked_sub(outline.record_len() as u64).ok_or(bad_index(offset))?;
        let store = Store::saved(source.clone(), start);
        parts.push(Part::new(outline, store));
    }
    Ok(start)
}

/// What is wrong with the records when read from the start, or else `error`.
///
/// From the end, a file that was cut looks like one of another format.
fn first_fault(source: &Source, len: u64, error: Error) -> Error {
    let walk = || {
        let (mut offset, mut has_ended) = (0, false);
        while offset != len || !has_ended {
            let left = len.checked_sub(offset).ok_or(Error::Truncated { offset: len })?;
            let header = Header::parse(&source.read(offset, left.min(END_LEN) as usize)?, offset)?;
            if ![Kind::PART, Kind::PART_INDEX, Kind::PART_END].contains(&header.kind) {
                return Err(Error::UnsupportedRecord { offset, kind: header.kind.0 });
            }
            (offset, has_ended) = (offset + header.record_len(), header.kind == Kind::PART_END);
        }
        Ok(())
    };
    walk().err().unwrap_or(error)
}
