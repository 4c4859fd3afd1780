//! Opens the saved form from its end, and reads only the index.

use std::sync::Arc;

use bytes::Bytes;
use gfsst_codec::frame::{HEADER_LEN, Header, Kind};
use gfsst_codec::memory::reserve;
use gfsst_codec::pool::Pool;

use super::index_headers;
use crate::part::{OUTLINE_LEN, Outline, Part, Source, Store};
use crate::{Corruption, Error, ReadAt, Result, Strings};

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
    let at = end.checked_sub(END_LEN).ok_or(Error::Truncated { offset: end })?;
    let last = source.read(at, HEADER_LEN)?;
    let index_len = END_LEN + u64::from(Header::parse(&last, at)?.raw_len) * OUTLINE_LEN as u64;
    let bad_index = |offset| Error::Corrupt { offset, cause: Corruption::Index };
    let offset =
        at.checked_sub(index_len).filter(|_| index_len <= u32::MAX.into()).ok_or(bad_index(at))?;
    let index = source.read(offset, index_len as usize)?;
    let (first, outlines) = index.split_at(HEADER_LEN);
    if index_headers(outlines) != [first, &last] {
        return Err(bad_index(offset));
    }
    let mut start = offset;
    reserve(parts, outlines.len() / OUTLINE_LEN)?;
    for stored in outlines.as_chunks::<OUTLINE_LEN>().0.iter().rev() {
        let mut outline = Outline::parse(stored, offset)?;
        let is_last = start == offset;
        outline.lacks_newline &= is_last;
        start = start.checked_sub(outline.record_len() as u64).ok_or(bad_index(offset))?;
        let store = Store::saved(source.clone(), start);
        parts.push(Part { outline, store, table: Default::default() });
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
