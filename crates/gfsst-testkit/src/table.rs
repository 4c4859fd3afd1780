//! Recomputes the checksums of a table's file, by walking its index as `docs/format.md` lays it out.

use std::ops::Range;

use crc32c::crc32c;

use crate::record::{HEADER_LEN, META_CRC, set_u32};
use crate::{reseal_header, reseal_strings};

/// Recomputes the checksums of all pages, string chunks and records that it can find in a table's `file`.
pub fn reseal_table(file: &mut [u8]) {
    reseal_header(file);
    let Some(end) = file.len().checked_sub(HEADER_LEN) else { return };
    let index_len = u64::from_le_bytes(file[end + 16..end + 24].try_into().unwrap());
    if let Some(start) = end.checked_sub(index_len as usize) {
        let (chunks, index) = file[..end].split_at_mut(start);
        Walk { chunks, chunk_at: HEADER_LEN, index, index_at: 0 }.groups();
        let checksum = crc32c(index);
        set_u32(&mut file[end..], META_CRC, checksum);
    }
    reseal_header(&mut file[end..]);
}

/// Each step gives `None` where the index stops making sense.
struct Walk<'a> {
    chunks: &'a mut [u8],
    chunk_at: usize,
    index: &'a mut [u8],
    index_at: usize,
}

impl Walk<'_> {
    fn groups(&mut self) -> Option<()> {
        let _schema = self.bytes()?;
        self.list(|walk| {
            let _rows = walk.varint()?;
            walk.list(Self::chunk)
        })
    }

    fn chunk(&mut self) -> Option<()> {
        let [_nulls, _decoded_len, form] = [self.varint()?, self.varint()?, self.varint()?];
        if form == 0 {
            return self.strings();
        }
        if form == 1 {
            self.list(|walk| walk.varint().and(walk.varint()).map(drop))?;
            self.list(Self::page)?;
        }
        self.list(Self::page)
    }

    fn strings(&mut self) -> Option<()> {
        let (len, tail) = (self.varint()?, self.bytes()?);
        let chunk = advance(&mut self.chunk_at, len, self.chunks)?;
        let sealed = reseal_strings(&self.chunks[chunk.clone()]);
        if sealed.len() == len && tail.len() <= len {
            self.index[tail.clone()].copy_from_slice(&sealed[len - tail.len()..]);
            self.chunks[chunk].copy_from_slice(&sealed);
        }
        self.list(|walk| walk.bytes().map(drop))
    }

    fn page(&mut self) -> Option<()> {
        let [_rows, _nulls] = [self.varint()?, self.varint()?];
        let _encoding = advance(&mut self.index_at, 1, self.index)?;
        let [len, _raw_len] = [self.varint()?, self.varint()?];
        let checksum = advance(&mut self.index_at, 4, self.index)?;
        let page = advance(&mut self.chunk_at, len, self.chunks)?;
        set_u32(self.index, checksum.start, crc32c(&self.chunks[page]));
        Some(())
    }

    /// A count and that many items. An optional item is a list of at most one.
    fn list(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        (0..self.varint()?).try_for_each(|_| item(self))
    }

    fn bytes(&mut self) -> Option<Range<usize>> {
        let len = self.varint()?;
        advance(&mut self.index_at, len, self.index)
    }

    fn varint(&mut self) -> Option<usize> {
        let len = self.index[self.index_at..].iter().position(|&byte| byte < 0x80)? + 1;
        let bytes = advance(&mut self.index_at, len, self.index)?;
        Some(
            self.index[bytes].iter().rfold(0, |value, &byte| value << 7 | usize::from(byte & 0x7F)),
        )
    }
}

/// The `len` bytes of `all` from `at`, which moves past them.
fn advance(at: &mut usize, len: usize, all: &[u8]) -> Option<Range<usize>> {
    let end = at.checked_add(len).filter(|&end| end <= all.len())?;
    Some(std::mem::replace(at, end)..end)
}
