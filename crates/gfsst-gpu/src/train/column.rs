//! Trains tables for columns in device memory.

use bytemuck::Zeroable;
use gfsst_codec::codebook::Codebook;
use gfsst_codec::frame::read_table;
use gfsst_codec::pool::Pool;
use gfsst_codec::table::table_of;
use gfsst_codec::train::{Effort, RowChunk, Trainer};
use gfsst_core::{Level, Result, SymbolTable};
use gfsst_strings::backend::try_map;

use super::layout::{CHUNK_LEN, ColumnSampleParams, SampledColumn};
use super::{Training, runs_on_device};
use crate::call::outcome::bad_offsets;
use crate::common::layout::{Offsets, SegmentTable, Span};
use crate::driver::{Allocation, Kernel, Mirror, Module, Pinned, module};
use crate::{DeviceOffset, DeviceRowCodec, DeviceSlice, Gpu, Stream};

static MODULE: Module = module!("train_rows");
static SAMPLE_COLUMN: Kernel<ColumnSampleParams> = Kernel::new(&MODULE, "sample_column");

/// The offsets that a group checks, in a column that has too few to fill the card.
const GROUP_ROWS: usize = 16 * CHUNK_LEN;
/// Groups that fill a multiprocessor.
const RESIDENT_GROUPS: usize = 16;

impl DeviceRowCodec {
    /// Trains the table that [`SymbolTable::train_rows`] gives for the same rows.
    ///
    /// It is complete on return, after one wait. At [`Level::Best`] a sample of 1 MiB visits the host,
    /// which trains.
    ///
    /// # Errors
    ///
    /// Rejects offsets that fall or leave `bytes`.
    pub fn train<O: DeviceOffset>(
        gpu: Gpu,
        stream: Stream<'_>,
        bytes: DeviceSlice<'_>,
        offsets: DeviceSlice<'_, O>,
        level: Level,
    ) -> Result<SymbolTable> {
        let (input, address) = (bytes.address_for(gpu, stream)?, offsets.address_for(gpu, stream)?);
        if offsets.len < 2 {
            return Ok(table_of(Codebook::EMPTY));
        }
        let column = SampledColumn {
            offsets: Offsets { address, width: size_of::<O>() as u32, unused: 0 },
            rows: offsets.len as u64 - 1,
            input,
            input_len: bytes.len as u64,
        };
        let mut trainer = ColumnTrainer::new(gpu);
        // SAFETY: both slices are borrowed until `run` returns, and it leaves nothing running.
        let train = || unsafe { trainer.train(stream, &[column], level, &Pool::Caller) };
        Ok(stream.run(gpu, train)?.remove(0))
    }
}

/// The memory in which the tables of columns are trained.
pub struct ColumnTrainer {
    gpu: Gpu,
    others: Mirror<SampledColumn>,
    chunks: Mirror<RowChunk>,
    scratch: Allocation,
    /// Kernels write these two over the bus, which spares a copy. The last span's address is set if
    /// any offsets are bad.
    spans: Pinned<Span>,
    tables: Pinned<SegmentTable>,
}

impl ColumnTrainer {
    pub fn new(gpu: Gpu) -> Self {
        Self {
            gpu,
            others: Mirror::new(gpu),
            chunks: Mirror::new(gpu),
            scratch: Allocation::new(gpu),
            spans: Pinned::new(gpu),
            tables: Pinned::new(gpu),
        }
    }

    /// The table of each of `columns`, of which there are some. It waits once.
    ///
    /// # Safety
    ///
    /// Their bytes and offsets must be readable until the stream has been waited for.
    pub unsafe fn train(
        &mut self,
        stream: Stream,
        columns: &[SampledColumn],
        level: Level,
        pool: &Pool,
    ) -> Result<Vec<SymbolTable>> {
        let Self { gpu, others, chunks, scratch, spans, tables } = self;
        let (effort, count) = (Effort::of(level), columns.len());
        chunks.resize(stream, count * effort.max_ranges())?;
        spans.resize(count + 1)?;
        spans[count] = Span::zeroed();
        let most = |size: fn(&SampledColumn) -> u64| columns.iter().map(size).fold(0, u64::max);
        let (input_len, rows) = (most(|column| column.input_len), most(|column| column.rows));
        let ranges = (input_len.min(effort.sample_len as u64) as usize).div_ceil(CHUNK_LEN);
        let checking = (rows as usize).div_ceil(GROUP_ROWS);
        let groups = checking.min(RESIDENT_GROUPS * gpu.multiprocessors()).max(ranges).max(1);
        let params = ColumnSampleParams {
            first: columns[0],
            others: others.send(stream, &columns[1..])?,
            chunks: chunks.address(0),
            spans: spans.address(0),
            has_bad_offsets: spans.address(count),
            sample_len: effort.sample_len as u32,
            groups: groups as u32,
        };
        // SAFETY: there is a chunk for each range, and the rest is the caller's promise.
        unsafe { stream.launch_groups(&SAMPLE_COLUMN, count * groups, CHUNK_LEN, &params) }?;

        if runs_on_device(level) {
            let training = Training::of_columns(level, count);
            tables.resize(count)?;
            let scratch = scratch.reserve(stream, training.scratch_len())?;
            let memory = [params.spans, params.chunks, tables.address(0), scratch];
            // SAFETY: all of it was sized above.
            unsafe { training.queue_columns(stream, memory) }?;
        } else {
            chunks.download(stream, 0..(count - 1) * effort.max_ranges() + ranges)?;
        }
        stream.wait()?;

        if spans[count].address != 0 {
            return Err(bad_offsets(input_len));
        } else if runs_on_device(level) {
            return Ok(tables.iter().map(|table| table_of(read_table(&table.stored))).collect());
        }
        let samples = chunks.chunks(effort.max_ranges()).zip(spans.iter()).collect();
        try_map(pool, samples, |trainer: &mut Trainer, (chunks, span): (&[RowChunk], &Span)| {
            Ok(table_of(trainer.train_row_chunks(chunks, span.len as usize, level)))
        })
    }
}
