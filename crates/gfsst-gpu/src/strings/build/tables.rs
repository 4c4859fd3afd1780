//! Tables in the forms that the encoder reads, and their upload.

use std::sync::Arc;

use bytemuck::{Zeroable, bytes_of};
use gfsst_codec::table::codebook_of;
use gfsst_codec::wide::{ByteCell, Parse};
use gfsst_core::Result;
use gfsst_strings::backend::{Encoder, Way};
use gfsst_strings::format::Table;

use super::known::Chosen;
use super::layout::{
    COPY, FSST, Job, RINGS_LEN, TrieCell, WIDE_IN_GLOBAL, WIDE_IN_SHARED, WIDE_SHORTEST,
};
use crate::common::layout::{ALIGNMENT, EncodeTable, GROUP_WARPS};
use crate::driver::{Completion, Mirror};
use crate::{Gpu, Stream, tuning};

/// The bytes of a trie's cell in shared memory.
const SHARED_CELL_LEN: usize = 6;

/// A table, and its bytes for the device.
pub struct DeviceTable {
    pub table: Table,
    /// The saved form, and then an `EncodeTable` or the cells of a trie.
    bytes: Vec<u8>,
    pub saved_len: usize,
    cells: usize,
    pages: u8,
}

impl DeviceTable {
    pub fn new(encoder: &Encoder) -> Arc<Self> {
        let table = encoder.table();
        let mut bytes = table.to_bytes();
        let (saved_len, mut cells, mut pages) = (bytes.len(), 0, 0);
        match (&table, encoder.trie()) {
            (Table::Fsst(symbols), _) => {
                let mut prepared = EncodeTable::zeroed();
                prepared.fill(codebook_of(symbols));
                bytes.extend(bytes_of(&prepared));
            }
            (_, Some(wide)) => {
                (cells, pages) = (wide.cells().len(), wide.pages());
                for ByteCell { base, label, rewind, code } in wide.cells() {
                    let walked = u16::from_le_bytes([label, (8 * rewind).cast_unsigned()]);
                    let fields = u32::from(code) << 16 | u32::from(walked);
                    bytes.extend(bytes_of(&TrieCell { fields, base }));
                }
            }
            (_, None) => {}
        }
        bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
        Arc::new(Self { table, bytes, saved_len, cells, pages })
    }

    /// How the kernel encodes with it, and the shared memory that it then takes.
    fn method(&self, gpu: Gpu, parse: Parse) -> (usize, usize) {
        let trie_len = self.cells * SHARED_CELL_LEN;
        let fits = trie_len + GROUP_WARPS * RINGS_LEN <= tuning::shared_len(gpu);
        match self.table {
            Table::Plain => (COPY, 0),
            Table::Fsst(_) => (FSST, size_of::<EncodeTable>()),
            Table::Wide(_) if parse == Parse::Shortest => (WIDE_SHORTEST, 0),
            Table::Wide(_) if fits => (WIDE_IN_SHARED, trie_len),
            Table::Wide(_) => (WIDE_IN_GLOBAL, 0),
        }
    }
}

/// The tables that are on the device.
pub struct Tables {
    gpu: Gpu,
    /// The wide table of the options, which is uploaded only once.
    ready: Mirror<u8>,
    has_ready: bool,
    trained: Mirror<u8>,
}

impl Tables {
    pub fn new(done: &Completion) -> Self {
        Self {
            gpu: done.gpu(),
            ready: Mirror::new(done),
            has_ready: false,
            trained: Mirror::new(done),
        }
    }

    /// Sends the tables of `parts`, and returns their jobs and the most shared memory that one takes.
    ///
    /// If any table was trained, the previous jobs must have been waited for, since their tables are overwritten.
    pub fn jobs(&mut self, stream: Stream, parts: &[Chosen]) -> Result<(Vec<Job>, usize)> {
        let trained = parts.iter().filter(|part| part.choice.way.is_trained());
        let len: usize = trained.map(|part| part.table.bytes.len()).sum();
        // Tables differ a little from call to call, which should not allocate each time.
        self.trained.resize(stream, len.next_power_of_two() * usize::from(len > 0))?;
        let (mut jobs, mut used, mut most_shared) = (Vec::new(), 0, 0);
        for Chosen { choice, table } in parts {
            let address = if let Way::Ready(_) = choice.way {
                if !self.has_ready {
                    self.ready.send(stream, &table.bytes)?;
                    self.has_ready = true;
                }
                self.ready.address(0)
            } else {
                self.trained[used..][..table.bytes.len()].copy_from_slice(&table.bytes);
                used += table.bytes.len();
                self.trained.address(used - table.bytes.len())
            };
            let (method, shared_len) = table.method(self.gpu, choice.way.parse());
            most_shared = most_shared.max(shared_len);
            jobs.push(Job {
                table: address + table.saved_len as u64,
                saved_table: address,
                method: method as u32,
                cells: table.cells as u32,
                pages: table.pages.into(),
                has_dictionary: choice.has_dictionary.into(),
            });
        }
        self.trained.upload(stream, 0..used).map(|()| (jobs, most_shared))
    }
}
