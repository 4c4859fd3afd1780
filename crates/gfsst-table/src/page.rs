//! Pages: the units in which columns that are not strings are checksummed, compressed and read.

use std::cell::RefCell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use gfsst_codec::error::check_limit;
use gfsst_codec::memory::{append, reserve};
use serde::{Deserialize, Serialize};
use zstd::bulk::{Compressor, Decompressor};

use crate::{Corruption, Error, Result, invalid};

/// The most values in a page that we write. Fetching one row decodes its page, so pages are short.
pub const PAGE_VALUES: usize = 4096;
const ZSTD_LEVEL: i32 = 3;

/// A page's entry in the index.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Page {
    pub rows: u32,
    /// In a page of numbers, the rows that have no value. Otherwise 0.
    pub nulls: u32,
    /// In a page of numbers, Parquet's number for their encoding. Otherwise 0.
    pub encoding: u8,
    /// The stored bytes. They are a zstd frame if they are fewer than `raw_len`.
    pub len: u32,
    pub raw_len: u32,
    pub checksum: [u8; 4],
    /// Its place in the file, which follows from the lengths of all that comes before.
    #[serde(skip)]
    pub offset: u64,
}

impl Page {
    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset + u64::from(self.len)
    }

    pub fn is_compressed(&self) -> bool {
        self.len < self.raw_len
    }

    /// Checks the page's `stored` bytes, and decompresses them unless that takes over `limit` bytes.
    pub fn unpack(&self, stored: Bytes, limit: u64) -> Result<Bytes> {
        thread_local!(static ZSTD: RefCell<Decompressor<'static>> = RefCell::default());

        if crc32c::crc32c(&stored).to_le_bytes() != self.checksum {
            return Err(Corruption::BlockChecksum.at(self.offset));
        }
        if !self.is_compressed() {
            return Ok(stored);
        }
        check_limit(self.raw_len.into(), limit)?;
        let mut raw = Vec::new();
        reserve(&mut raw, self.raw_len as usize)?;
        match ZSTD.with_borrow_mut(|zstd| zstd.decompress_to_buffer(&stored, &mut raw)) {
            Ok(len) if len == self.raw_len as usize => Ok(raw.into()),
            _ => Err(self.corrupt()),
        }
    }

    pub fn corrupt(&self) -> Error {
        Corruption::Page.at(self.offset)
    }
}

/// Runs one of Arrow's or Parquet's decoders, which panic on some forged input. Any failure gives `None`.
pub fn guarded<T>(decode: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(decode)).ok().flatten()
}

/// Collects the pages of a chunk.
pub struct PageSink {
    pub bytes: Vec<u8>,
    pub pages: Vec<Page>,
    zstd: Compressor<'static>,
}

impl PageSink {
    pub fn new() -> Result<Self> {
        Ok(Self { bytes: Vec::new(), pages: Vec::new(), zstd: Compressor::new(ZSTD_LEVEL)? })
    }

    /// Stores `raw` as a page with the counts and the encoding of `page`.
    ///
    /// zstd takes about as long to undo as the values take to decode, so it must save a fifth.
    pub fn push(&mut self, page: Page, raw: &[u8]) -> Result<()> {
        let raw_len = u32::try_from(raw.len()).map_err(|_| invalid("a row is over 4 GiB"))?;
        let compressed = self.zstd.compress(raw)?;
        let stored = if compressed.len() < raw.len() - raw.len() / 5 { &compressed } else { raw };
        let checksum = crc32c::crc32c(stored).to_le_bytes();
        self.pages.push(Page { len: stored.len() as u32, raw_len, checksum, ..page });
        append(&mut self.bytes, stored)
    }
}
