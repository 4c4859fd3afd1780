//! Puts the host's tables in the forms that kernels read.

use bytemuck::{Pod, Zeroable};
use gfsst_codec::codebook::{Codebook, ESCAPE};
use gfsst_codec::frame::write_table;
use gfsst_core::Result;

use crate::Stream;
use crate::common::layout::{DecodeTable, SegmentTable, UNKNOWN_CODE_LEN};
use crate::driver::{Completion, Mirror};

impl DecodeTable {
    pub fn new(book: &Codebook) -> Self {
        let mut lens = *book.lens();
        lens[book.len()..ESCAPE.into()].fill(UNKNOWN_CODE_LEN as u8);
        Self { symbols: *book.words(), lens }
    }
}

impl SegmentTable {
    /// `book` is sorted by length. `stored` is a buffer to work in.
    pub fn new(book: &Codebook, stored: &mut Vec<u8>) -> Self {
        let mut table = Self::zeroed();
        if !book.is_empty() {
            table.encode.fill(book);
            stored.clear();
            write_table(book, stored);
            table.stored[..stored.len()].copy_from_slice(stored);
            table.stored_len = stored.len() as u32;
        }
        table
    }
}

/// What a context's calls all read. It goes to the device with the first.
pub struct Resident<T> {
    /// Until then.
    waiting: Option<Box<T>>,
    mirror: Mirror<T>,
}

impl<T: Pod> Resident<T> {
    /// For the context whose calls end with `done`.
    pub fn new(done: &Completion, value: T) -> Self {
        Self { waiting: Some(Box::new(value)), mirror: Mirror::new(done) }
    }

    /// Has the next call start from `value`. None may be running.
    pub fn reset(&mut self, value: T) {
        self.waiting = Some(Box::new(value));
    }

    /// Its address, for the call on `stream` and the context's later ones.
    pub fn address(&mut self, stream: Stream) -> Result<u64> {
        if let Some(value) = &self.waiting {
            self.mirror.send(stream, std::slice::from_ref(value))?;
            self.waiting = None;
        }
        Ok(self.mirror.address(0))
    }
}
