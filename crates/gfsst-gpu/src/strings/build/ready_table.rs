//! The wide table of the options, in the forms that the encoder reads, and its upload.

use bytemuck::{Zeroable, bytes_of};
use gfsst_codec::wide::{ByteCell, Parse};
use gfsst_core::Result;
use gfsst_strings::Options;
use gfsst_strings::backend::{Way, level_of};

use super::layout::{Job, TrieCell, WIDE_GREEDY, WIDE_SHORTEST};
use crate::Stream;
use crate::driver::{Completion, Mirror};

/// A wide table that every part may use. It is uploaded once, when the first call needs it.
pub struct ReadyTable {
    /// The saved form, and then the cells of the trie.
    bytes: Vec<u8>,
    /// The job that encodes with it. Its addresses are null until the upload.
    job: Job,
    uploaded: Mirror<u8>,
}

impl ReadyTable {
    /// The table of `options`, if they have one.
    pub fn of(done: &Completion, options: &Options) -> Option<Self> {
        let way = Way::Ready(level_of(options));
        let encoder = way.ready_encoder(options)?;
        let (trie, mut bytes) = (encoder.trie()?, encoder.table().to_bytes());
        let job = Job {
            method: if way.parse() == Parse::Shortest { WIDE_SHORTEST } else { WIDE_GREEDY } as u32,
            cells: trie.cells().len() as u32,
            pages: trie.pages().into(),
            saved_len: bytes.len() as u32,
            ..Zeroable::zeroed()
        };
        for ByteCell { base, label, rewind, code } in trie.cells() {
            let walked = u16::from_le_bytes([label, (8 * rewind).cast_unsigned()]);
            let fields = u32::from(code) << 16 | u32::from(walked);
            bytes.extend(bytes_of(&TrieCell { fields, base }));
        }
        Some(Self { bytes, job, uploaded: Mirror::new(done) })
    }

    /// The job that encodes with the table, after whatever is queued on `stream`.
    pub fn job(&mut self, stream: Stream) -> Result<Job> {
        if self.job.table == 0 {
            self.job.saved_table = self.uploaded.send(stream, &self.bytes)?;
            self.job.table = self.job.saved_table + u64::from(self.job.saved_len);
        }
        Ok(self.job)
    }
}
