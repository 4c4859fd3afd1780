//! Decodes any number of runs of blocks in one launch.

use std::ops::Range;

use gfsst_core::internal::codec::Decoder;
use gfsst_core::internal::format::{BLOCK_TILES, Block, BlockEntry, Segment};
use gfsst_core::internal::symbols::{Codebook, ESCAPE};
use gfsst_core::{Error, Phase, Result};

use crate::driver::{Gpu, Kernel, Mirror, Module, Stream, Timer, module};
use crate::layout::{
    DecodeTable, DecompressParams, DirectoryEntry, GROUP_WARPS, RunJob, UNKNOWN_CODE_LEN,
};

static MODULE: Module = module!("decompress");
static DECODE_BLOCKS: Kernel<DecompressParams> = Kernel::new(&MODULE, "decode_blocks");

impl DecodeTable {
    pub fn new(book: &Codebook) -> Self {
        let mut lens = *book.lens();
        lens[book.len()..ESCAPE.into()].fill(UNKNOWN_CODE_LEN as u8);
        Self { symbols: *book.words(), lens }
    }
}

pub struct RunQueue {
    verify: bool,
    jobs: Vec<RunJob>,
    /// Where each run starts in its file.
    offsets: Vec<u64>,
    entries: Vec<DirectoryEntry>,
    books: Vec<Codebook>,
    /// The last table as stored: neighbouring runs often share one.
    table_bytes: Vec<u8>,
    groups: usize,
    runs: Mirror<RunJob>,
    directory: Mirror<DirectoryEntry>,
    tables: Mirror<DecodeTable>,
    first_bad_blocks: Mirror<u32>,
}

impl RunQueue {
    pub fn new(gpu: Gpu, verify: bool) -> Self {
        let (jobs, offsets, entries, books, table_bytes, groups) = Default::default();
        let (runs, directory) = (Mirror::new(gpu), Mirror::new(gpu));
        let (tables, first_bad_blocks) = (Mirror::new(gpu), Mirror::new(gpu));
        Self {
            verify,
            jobs,
            offsets,
            entries,
            books,
            table_bytes,
            groups,
            runs,
            directory,
            tables,
            first_bad_blocks,
        }
    }

    pub fn len(&self) -> usize {
        self.jobs.len()
    }

    pub fn clear(&mut self) {
        self.jobs.clear();
        self.offsets.clear();
        self.entries.clear();
        self.books.clear();
        self.table_bytes.clear();
        self.groups = 0;
    }

    /// Adds `blocks` of `segment`, which are stored at `input` and decode to `output`.
    pub fn push(&mut self, segment: &Segment, blocks: Range<usize>, input: u64, output: u64) {
        if self.table_bytes != segment.table_bytes() {
            segment.table_bytes().clone_into(&mut self.table_bytes);
            self.books.push(segment.codebook());
        }
        self.jobs.push(RunJob {
            input,
            output,
            table: self.books.len() as u64 - 1,
            raw_len: segment.raw_range(blocks.clone()).len() as u32,
            tile_log: segment.header().tile_log.into(),
            first_block: self.entries.len() as u32,
            first_group: self.groups as u32,
        });
        self.offsets.push(segment.block(blocks.start).offset);
        self.groups += blocks.len().div_ceil(GROUP_WARPS);
        let mut end = 0;
        self.entries.extend(blocks.map(|block| {
            let entry = segment.block(block);
            end += entry.stored_len as u32;
            DirectoryEntry { end, crc: entry.crc }
        }));
    }

    /// Queues the decoding, and the return of its verdicts.
    ///
    /// # Safety
    ///
    /// Each run's input and output must be device memory of its lengths until the next wait.
    pub unsafe fn launch(&mut self, stream: Stream, timer: &mut Timer) -> Result<()> {
        let params = timer.stopwatch.time(Phase::Precomputation, || self.upload(stream))?;
        let (kernel, warps) = (&DECODE_BLOCKS, self.groups * GROUP_WARPS);
        // SAFETY: `Segment` has checked the directories, and the kernel checks all within a block.
        timer.on_device(stream, Phase::Decoding, || unsafe {
            stream.launch(kernel, warps, &params)
        })?;
        self.first_bad_blocks.fetch(stream)
    }

    /// The verdict on run number `run`, after a wait.
    ///
    /// The kernel only finds the first bad block. That one block then comes to the host, so that
    /// the CPU's decoder names the cause.
    ///
    /// # Safety
    ///
    /// The run's input must still be there.
    pub unsafe fn verdict(&self, stream: Stream, run: usize) -> Result<()> {
        if self.first_bad_blocks[run] == u32::MAX {
            return Ok(());
        }
        let (job, block) = (&self.jobs[run], self.first_bad_blocks[run] as usize);
        let entries = &self.entries[job.first_block as usize..];
        let start = block.checked_sub(1).map_or(0, |before| entries[before].end);
        let block_len = BLOCK_TILES << job.tile_log;
        let entry = BlockEntry {
            offset: self.offsets[run] + u64::from(start),
            stored_len: (entries[block].end - start) as usize,
            crc: entries[block].crc,
            raw: 0..block_len.min(job.raw_len as usize - block * block_len),
            tile_log: job.tile_log as u8,
        };
        let (mut stored, mut decoded) = (vec![0; entry.stored_len], vec![0; entry.raw.len()]);
        // SAFETY: the block lies within the run's input, and the wait follows at once.
        unsafe { stream.copy_to_host(&mut stored, job.input + u64::from(start)) }?;
        stream.wait()?;
        let (decoder, offset) = (Decoder::new(&self.books[job.table as usize]), entry.offset);
        Block::parse(entry, &stored, self.verify)?.decode(&decoder, 0, &mut decoded)?;
        Err(Error::Gpu(format!("the device rejected the valid block at byte {offset}")))
    }

    fn upload(&mut self, stream: Stream) -> Result<DecompressParams> {
        self.tables.resize(self.books.len())?;
        for (table, book) in self.tables.iter_mut().zip(&self.books) {
            *table = DecodeTable::new(book);
        }
        self.tables.upload(stream, 0..self.books.len())?;
        self.first_bad_blocks.resize(self.jobs.len())?;
        self.first_bad_blocks.fill(u32::MAX);
        self.first_bad_blocks.upload(stream, 0..self.jobs.len())?;
        Ok(DecompressParams {
            runs: self.runs.send(stream, &self.jobs)?,
            tables: self.tables.address(0),
            directory: self.directory.send(stream, &self.entries)?,
            first_bad_blocks: self.first_bad_blocks.address(0),
            run_count: self.jobs.len() as u32,
            verify: self.verify.into(),
        })
    }
}
