//! Trains a table for a column in device memory.

use std::sync::Mutex;

use bytemuck::Zeroable;
use gfsst_core::internal::context::lock;
use gfsst_core::internal::format::read_table;
use gfsst_core::internal::symbols::{Codebook, table_of};
use gfsst_core::internal::train::{Effort, RowChunk, Trainer};
use gfsst_core::{Level, Result, SymbolTable};

use super::layout::{CHUNK_LEN, ColumnReport, ColumnSampleParams};
use super::{Training, runs_on_device};
use crate::driver::{Allocation, Kernel, Mirror, Module, Pinned, module};
use crate::layout::{Offsets, SegmentTable};
use crate::outcome::bad_offsets;
use crate::{DeviceOffset, DeviceRowCodec, DeviceSlice, Gpu, Stream};

static MODULE: Module = module!("train_rows");
static SAMPLE_COLUMN: Kernel<ColumnSampleParams> = Kernel::new(&MODULE, "sample_column");

/// The offsets that a group checks, in a column that has too few to fill the card.
const GROUP_ROWS: usize = 16 * CHUNK_LEN;
/// Groups that fill a multiprocessor.
const RESIDENT_GROUPS: usize = 16;

/// Those that no call is using. Training has no context that could keep them.
static IDLE: Mutex<Vec<Workspace>> = Mutex::new(Vec::new());

impl DeviceRowCodec {
    /// Trains the table that [`SymbolTable::train_rows`] gives for the same rows.
    ///
    /// It is complete on return, after one wait. At [`Level::Best`] a sample of 1 MiB visits the host,
    /// which trains. The process keeps up to 2 MiB of device memory for the next call.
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
        let column = ColumnSampleParams {
            offsets: Offsets { address, width: size_of::<O>() as u32, unused: 0 },
            rows: offsets.len as u64 - 1,
            input,
            input_len: bytes.len as u64,
            ..Zeroable::zeroed()
        };
        let mut workspace = Workspace::take(gpu);
        // SAFETY: both slices are borrowed until `run` returns, and it leaves nothing running.
        let book = stream.run(gpu, || unsafe { workspace.train(stream, column, level) });
        lock(&IDLE).push(workspace);
        book.map(table_of)
    }
}

/// The memory of one call.
struct Workspace {
    gpu: Gpu,
    chunks: Mirror<RowChunk>,
    scratch: Allocation,
    /// Kernels write these two over the bus, which spares a copy.
    report: Pinned<ColumnReport>,
    table: Pinned<SegmentTable>,
}

impl Workspace {
    fn take(gpu: Gpu) -> Self {
        let idle = lock(&IDLE).extract_if(.., |idle| idle.gpu == gpu).next();
        idle.unwrap_or_else(|| Self {
            gpu,
            chunks: Mirror::new(gpu),
            scratch: Allocation::new(gpu),
            report: Pinned::new(gpu),
            table: Pinned::new(gpu),
        })
    }

    /// # Safety
    ///
    /// The bytes and offsets of `column` must be readable until the stream has been waited for.
    unsafe fn train(
        &mut self,
        stream: Stream,
        column: ColumnSampleParams,
        level: Level,
    ) -> Result<Codebook> {
        let Self { gpu, chunks, scratch, report, table } = self;
        let effort = Effort::of(level);
        chunks.resize(effort.max_ranges())?;
        report.resize(1)?;
        report[0] = ColumnReport::zeroed();
        let (row_chunks, span) = (chunks.address(0), report.address(0));
        let sample_len = effort.sample_len as u64;
        let params = ColumnSampleParams { chunks: row_chunks, report: span, sample_len, ..column };
        let ranges = (column.input_len.min(sample_len) as usize).div_ceil(CHUNK_LEN);
        let checking = (column.rows as usize).div_ceil(GROUP_ROWS);
        let groups = checking.min(RESIDENT_GROUPS * gpu.multiprocessors()).max(ranges);
        // SAFETY: there is a chunk for each range, and the rest is the caller's promise.
        unsafe { stream.launch_groups(&SAMPLE_COLUMN, groups, CHUNK_LEN, &params) }?;

        if runs_on_device(level) {
            let training = Training::of_column(level);
            table.resize(1)?;
            let scratch = scratch.reserve(training.scratch_len())?;
            // SAFETY: the report starts with the column's span, and the rest was sized above.
            unsafe {
                training.queue_column(stream, [span, row_chunks, table.address(0), scratch])
            }?;
        } else {
            chunks.download(stream, 0..ranges)?;
        }
        stream.wait()?;

        let ColumnReport { column: rows, has_bad_offsets } = report[0];
        if has_bad_offsets != 0 {
            Err(bad_offsets(column.input_len))
        } else if runs_on_device(level) {
            Ok(read_table(&table[0].stored))
        } else {
            Ok(Trainer::default().train_row_chunks(&chunks[..ranges], rows.len as usize, level))
        }
    }
}
