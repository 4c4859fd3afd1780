//! Compression from device memory to device memory.

mod host_training;
mod launch;
mod layout;
mod windows;

use std::fmt;

use gfsst_codec::codebook::Codebook;
use gfsst_codec::compress::plan::Recipe;
use gfsst_codec::geometry::MIN_CUT_LEN;
use gfsst_codec::table::codebook_of;
use gfsst_core::{CompressOptions, Error, Phase, Result, Stats, SymbolTable};

use self::host_training::HostTraining;
use self::launch::{Plan, Tables};
use self::windows::{Buffers, Totals, Window};
use crate::call::{Calls, Carver, reserve};
use crate::common::layout::SegmentTable;
use crate::common::tables::Resident;
use crate::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Gpu, Queue, Stream, train};

/// A context that compresses device memory to device memory, with the bytes that the CPU writes.
///
/// It owns its scratch unless a [`Queue`] lends some, and allocates only to grow it. At
/// [`Level::Best`](crate::Level::Best) samples visit the host, which trains; otherwise nothing does.
pub struct DeviceCompressor {
    recipe: Recipe,
    source: TableSource,
    calls: Calls,
    windows: Vec<Window>,
    /// The tables that the caller gave to the last call.
    books: Vec<Codebook>,
    buffer: Vec<u8>,
}

/// Where the options say that tables come from.
enum TableSource {
    Ready(Box<Resident<SegmentTable>>),
    Device,
    Host(Box<HostTraining>),
}

impl DeviceCompressor {
    /// Makes a context. The options' threads train tables at the level `Best`, and otherwise none start.
    ///
    /// # Errors
    ///
    /// Rejects options that are out of range.
    pub fn new(gpu: Gpu, options: &CompressOptions) -> Result<Self> {
        let (recipe, mut buffer) = (Recipe::checked(options)?, Vec::new());
        let calls = Calls::new(gpu)?;
        let source = match &recipe.table {
            Some(book) => TableSource::Ready(Box::new(Resident::new(
                &calls.done,
                SegmentTable::new(book, &mut buffer),
            ))),
            None if train::runs_on_device(recipe.level) => TableSource::Device,
            None => {
                let (_, pool) = Recipe::new(options)?;
                TableSource::Host(Box::new(HostTraining::new(gpu, recipe.level, pool)))
            }
        };
        Ok(Self { recipe, source, calls, windows: Vec::new(), books: Vec::new(), buffer })
    }

    /// The largest frame that `len` bytes can become. Saturates at `usize::MAX`.
    pub fn max_compressed_len(&self, len: usize) -> usize {
        self.recipe.max_compressed_len(len)
    }

    /// The most device memory that the context holds to compress `len` bytes. Saturates.
    ///
    /// It is a little more than `len`, or than the 0.6 MiB that each table takes to train, of which a
    /// multiprocessor trains one at a time. It is enough for [`Queue::with_scratch`].
    pub fn scratch_len(&self, len: usize) -> usize {
        self.batch_scratch_len([len])
    }

    /// As [`Self::scratch_len`], for one call on inputs of these lengths.
    pub fn batch_scratch_len(&self, lens: impl IntoIterator<Item = usize>) -> usize {
        let window_len = self.recipe.window_len;
        let level = matches!(self.source, TableSource::Device).then_some(self.recipe.level);
        let mut totals = Totals::default();
        for len in lens {
            totals.frames += 1;
            totals.add(len / window_len, window_len, level);
            totals.add(1, len % window_len, level);
        }
        let held = match &self.source {
            TableSource::Ready(_) => size_of::<SegmentTable>(),
            TableSource::Device => 0,
            TableSource::Host(training) => {
                // The device takes each of the host's cuts for another window.
                let windows = totals.windows;
                totals.windows = windows.saturating_add(totals.len / MIN_CUT_LEN);
                totals.segments = totals.windows;
                training.scratch_len(windows, totals.segments, totals.longest)
            }
        };
        let trained =
            if matches!(self.source, TableSource::Ready(_)) { 0 } else { totals.segments };
        let tables = trained.max(if self.recipe.table.is_some() { 0 } else { totals.frames });
        let training = level.map(|level| totals.training(self.calls.gpu, level));
        Carver::measure(|carver| totals.carve(self.calls.gpu, carver, tables, training))
            .saturating_add(held)
    }

    /// Compresses `input` to one frame, in a new buffer of exactly its length.
    ///
    /// It is [`Self::compress_into`] on a temporary buffer, and then a copy and a second wait.
    ///
    /// # Errors
    ///
    /// Fails if device memory runs out. The context stays usable.
    pub fn compress(&mut self, stream: Stream<'_>, input: DeviceSlice<'_>) -> Result<DeviceBuffer> {
        let gpu = self.calls.gpu;
        let mut room = DeviceBuffer::new_on(gpu, stream, self.max_compressed_len(input.len()))?;
        let len = self.compress_into(stream, input, room.slice_mut(..)?)?;
        DeviceBuffer::copy_of(gpu, stream, room.slice(..len)?)
    }

    /// Compresses `input` to one frame at the start of `output`, and returns its length.
    ///
    /// The work follows whatever is queued on `stream`, and is complete on return. It is
    /// [`Self::queue`] and one wait.
    ///
    /// # Errors
    ///
    /// Fails if the frame does not fit, which it does in [`Self::max_compressed_len`] bytes, or if
    /// device memory runs out. The context stays usable.
    pub fn compress_into(
        &mut self,
        stream: Stream<'_>,
        input: DeviceSlice<'_>,
        output: DeviceSliceMut<'_>,
    ) -> Result<usize> {
        self.queue(Queue::new(stream), &mut [(input, output)])?;
        self.calls.result()
    }

    /// Queues the compression of each input to a frame of its own, at the start of its output.
    ///
    /// The launches are the same for any number of jobs. It never waits, except at the level `Best`,
    /// where it waits twice for samples. A job that fails spoils no other.
    ///
    /// # Errors
    ///
    /// Rejects memory that is not for this device or is too short for the [`Queue`], and fails if
    /// memory runs out. The jobs' own errors are in their outcomes, and in [`Self::results`].
    pub fn queue(
        &mut self,
        queue: Queue<'_>,
        jobs: &mut [(DeviceSlice<'_>, DeviceSliceMut<'_>)],
    ) -> Result<()> {
        self.queue_jobs(&queue, jobs, false)
    }

    /// As [`Self::queue`], where each job uses its own of `tables` in place of the options'.
    ///
    /// In a context that has a table, each job needs 12 KiB more scratch.
    ///
    /// # Errors
    ///
    /// As [`Self::queue`], and unless there is one table for each job and frames hold their tables.
    pub fn queue_with_tables(
        &mut self,
        queue: Queue<'_>,
        jobs: &mut [(DeviceSlice<'_>, DeviceSliceMut<'_>)],
        tables: &[SymbolTable],
    ) -> Result<()> {
        if tables.len() != jobs.len() {
            let reason = format!("{} tables for {} jobs", tables.len(), jobs.len());
            return Err(Error::InvalidArgument(reason));
        }
        if self.recipe.table_id.is_some() {
            let reason = "frames that name their table take that of the context's options";
            return Err(Error::InvalidArgument(reason.into()));
        }
        self.books.clear();
        reserve(&mut self.books, tables.len())?;
        self.books.extend(tables.iter().map(|table| codebook_of(table).sorted_by_length()));
        self.queue_jobs(&queue, jobs, true)
    }

    /// Waits for the last queued call, and returns the length or the error of each of its jobs.
    ///
    /// # Errors
    ///
    /// Fails if the device has.
    pub fn results(&mut self) -> Result<&[Result<usize>]> {
        self.calls.results()
    }

    /// Where the last call spent its time, once it has been waited for.
    pub fn stats(&self) -> &Stats {
        self.calls.stats()
    }

    fn queue_jobs(&mut self, queue: &Queue, jobs: &[Buffers], has_books: bool) -> Result<()> {
        let Self { recipe, source, calls, windows, books, buffer } = self;
        let loans = jobs.iter().flat_map(|(input, output)| [input.loan(), output.loan()]);
        calls.queue(queue, jobs.len(), loans, |call| {
            windows::list(jobs, recipe.window_len, windows)?;
            let (windows, tables) = match source {
                _ if has_books => (&*windows, Tables::ForEachJob(books)),
                TableSource::Ready(table) => {
                    (&*windows, Tables::Ready(table.address(call.stream)?))
                }
                TableSource::Device => (&*windows, Tables::Trained(recipe.level)),
                TableSource::Host(training) => {
                    // SAFETY: the windows lie within the inputs, which are lent to the call.
                    let train = || unsafe { training.run(call.stream, windows) };
                    call.clock.stopwatch.time(Phase::TableGeneration, train)?;
                    (&training.segments, Tables::ForEachWindow(&training.books))
                }
            };
            // SAFETY: the jobs' memory is lent to the call, and a table outlasts the context's calls.
            unsafe {
                Plan { jobs, windows, tables, table_id: recipe.table_id }.launch(call, buffer)
            }
        })
    }
}

impl fmt::Debug for DeviceCompressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceCompressor").field("gpu", &self.calls.gpu).finish_non_exhaustive()
    }
}
