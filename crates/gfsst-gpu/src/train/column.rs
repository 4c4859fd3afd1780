//! Trains tables for columns in device memory.

use bytemuck::Zeroable;
use gfsst_codec::codebook::Codebook;
use gfsst_codec::frame::read_table;
use gfsst_codec::table::table_of;
use gfsst_codec::train::{Effort, RowChunk, Trainer};
use gfsst_core::{Level, Result, SymbolTable};

use super::layout::{CHUNK_LEN, ColumnSampleParams, SampledColumn};
use super::{Training, runs_on_device};
use crate::call::Carver;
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
        // SAFETY: both slices are borrowed until `run` returns, and it leaves nothing running.
        stream.run(gpu, || unsafe { train_column(gpu, stream, column, level) })
    }
}

/// The table of `column`. It waits once.
///
/// # Safety
///
/// Its bytes and offsets must be readable until the stream has been waited for.
unsafe fn train_column(
    gpu: Gpu,
    stream: Stream,
    column: SampledColumn,
    level: Level,
) -> Result<SymbolTable> {
    let effort = Effort::of(level);
    let mut chunks = Mirror::<RowChunk>::new(gpu);
    let mut scratch = Allocation::new(gpu);
    // Kernels write these two over the bus, which spares a copy. The second span's address is set if
    // any offsets are bad.
    let mut spans = Pinned::<Span>::new(gpu);
    let mut table = Pinned::<SegmentTable>::new(gpu);
    chunks.resize(stream, effort.max_ranges())?;
    spans.resize(2)?;
    let ranges = (column.input_len.min(effort.sample_len as u64) as usize).div_ceil(CHUNK_LEN);
    let checking = (column.rows as usize).div_ceil(GROUP_ROWS);
    let groups = checking.min(RESIDENT_GROUPS * gpu.multiprocessors()).max(ranges).max(1);
    let params = ColumnSampleParams {
        only: column,
        listed: 0,
        chunks: chunks.address(0),
        spans: spans.address(0),
        has_bad_offsets: spans.address(1),
        sample_len: effort.sample_len as u32,
        groups: groups as u32,
    };
    // SAFETY: there is a chunk for each range, and the rest is the caller's promise.
    let queued = unsafe { stream.launch_groups(&SAMPLE_COLUMN, groups, CHUNK_LEN, &params) };
    let queued = queued.and_then(|()| {
        if !runs_on_device(level) {
            return chunks.download(stream, 0..ranges);
        }
        let training = Training::of_columns(level, 1);
        table.resize(1)?;
        let scratch = scratch.reserve(stream, training.scratch_len())?;
        // SAFETY: all of it was sized above.
        unsafe {
            training.queue_columns(stream, [params.spans, params.chunks, table.address(0), scratch])
        }
    });
    // The memory above is freed on return, so the wait must come also after a failure.
    queued.and(stream.wait())?;

    if spans[1].address != 0 {
        Err(bad_offsets(column.input_len))
    } else if runs_on_device(level) {
        Ok(table_of(read_table(&table[0].stored)))
    } else {
        Ok(table_of(Trainer::default().train_row_chunks(&chunks, spans[0].len as usize, level)))
    }
}

/// The scratch in which tables are trained for columns that a kernel lists, with no wait.
#[derive(Clone, Copy, Default)]
pub struct ListedColumns {
    /// Where the [`SampledColumn`]s are listed. One with no rows gets an empty table, and soon.
    pub columns: u64,
    /// Where their [`SegmentTable`]s go.
    pub tables: u64,
    count: usize,
    chunks: u64,
    spans: u64,
    scratch: u64,
}

impl ListedColumns {
    /// For `count` columns, at `level` or a quicker one. It must [run on the device](runs_on_device).
    pub fn carve(carver: &mut Carver, count: usize, level: Level) -> Self {
        Self {
            columns: carver.take::<SampledColumn>(count),
            tables: carver.take::<SegmentTable>(count),
            count,
            chunks: carver.take::<RowChunk>(count * Effort::of(level).max_ranges()),
            spans: carver.take::<Span>(count),
            scratch: carver.take::<u8>(Training::of_columns(level, count).scratch_len()),
        }
    }

    /// Queues the training of all columns.
    ///
    /// # Safety
    ///
    /// Until that has ended, the scratch must be there, and list readable columns with sound offsets.
    pub unsafe fn queue(&self, stream: Stream, level: Level) -> Result<()> {
        let effort = Effort::of(level);
        let params = ColumnSampleParams {
            listed: self.columns,
            chunks: self.chunks,
            spans: self.spans,
            sample_len: effort.sample_len as u32,
            groups: effort.max_ranges() as u32,
            ..Zeroable::zeroed()
        };
        let memory = [self.spans, self.chunks, self.tables, self.scratch];
        // SAFETY: the caller's promise.
        unsafe {
            stream.launch_groups(
                &SAMPLE_COLUMN,
                self.count * effort.max_ranges(),
                CHUNK_LEN,
                &params,
            )?;
            Training::of_columns(level, self.count).queue_columns(stream, memory)
        }
    }
}
