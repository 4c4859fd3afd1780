//! Decompression from device memory to device memory.

mod launch;
mod layout;

use std::fmt;

use gfsst_codec::frame::MAX_TABLE_LEN;
use gfsst_codec::geometry::ALIGNMENT;
use gfsst_codec::options::{given_table, verifies_blocks};
use gfsst_codec::table::named_form_of;
use gfsst_core::{DecompressOptions, Error, Result, Stats, SymbolTable};

use self::launch::{Depth, FileBuffers, GivenTable};
use crate::call::{Calls, Carver};
use crate::common::tables::Resident;
use crate::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Gpu, Queue, Stream};

/// The ratio that work is planned for before a file's length is known.
const LIKELY_RATIO: usize = 3;

/// A context that decompresses device memory to device memory.
///
/// It reads every valid file, and gives the CPU's error for any other. Nothing crosses to the host
/// but the outcome. Its scratch is 0.4% of the input, and it allocates only to grow that.
pub struct DeviceDecompressor {
    verify: bool,
    table: Option<NamedTable>,
    calls: Calls,
}

/// The table that frames may name.
struct NamedTable {
    id: u32,
    /// As a segment stores it, with room for the kernel's loads of whole words past its end.
    stored: Resident<[u8; MAX_TABLE_LEN + ALIGNMENT]>,
}

impl NamedTable {
    fn new(calls: &Calls, table: &SymbolTable) -> Self {
        let (named, mut stored) = (named_form_of(table), [0; _]);
        stored[..named.stored.len()].copy_from_slice(&named.stored);
        Self { id: named.id, stored: Resident::new(&calls.done, stored) }
    }

    /// Where `table` is, for a call on `stream`.
    fn send(table: &mut Option<Self>, stream: Stream) -> Result<Option<GivenTable>> {
        let Some(Self { id, stored }) = table else { return Ok(None) };
        Ok(Some(GivenTable { address: stored.address(stream)?, id: *id }))
    }
}

impl DeviceDecompressor {
    /// Makes a context. It uses no threads but the caller's.
    ///
    /// # Errors
    ///
    /// None of today's options can be out of range, so only the driver can fail.
    pub fn new(gpu: Gpu, options: &DecompressOptions) -> Result<Self> {
        let calls = Calls::new(gpu)?;
        let table = given_table(options).map(|table| NamedTable::new(&calls, table));
        Ok(Self { verify: verifies_blocks(options), table, calls })
    }

    /// The scratch for one call on compressed inputs of these lengths. Saturates.
    pub fn batch_scratch_len(
        &self,
        lens: impl IntoIterator<Item = usize, IntoIter: Clone>,
    ) -> usize {
        let lens = lens.into_iter();
        Carver::measure(|carver| launch::carve(carver, lens.clone()))
    }

    /// The length that `input` decompresses to, which is at most eight times its own.
    ///
    /// # Errors
    ///
    /// Reads only record headers, and reports what is wrong with those.
    pub fn decompressed_len(&mut self, stream: Stream<'_>, input: DeviceSlice<'_>) -> Result<u64> {
        let job = FileBuffers {
            input: input.address,
            len: input.len,
            output: 0,
            capacity: usize::MAX,
            likely_len: 0,
        };
        self.calls.queue(&Queue::new(stream), 1, [input.loan()].into_iter(), |call| {
            // SAFETY: the input is lent to the call, and at this depth there is no output.
            unsafe { launch::list(call, [job].into_iter(), Depth::Headers, None) }.map(drop)
        })?;
        self.calls.result().map(|len| len as u64)
    }

    /// Decompresses `input` to a new buffer of exactly its length, which is at most `limit` bytes.
    ///
    /// It is complete on return. It waits once more than [`Self::decompress_into`], between its two
    /// kernels, to learn the length.
    ///
    /// # Errors
    ///
    /// As [`Self::decompress_into`], and [`Error::LimitExceeded`] before it allocates past `limit`.
    pub fn decompress(
        &mut self,
        stream: Stream<'_>,
        input: DeviceSlice<'_>,
        limit: u64,
    ) -> Result<DeviceBuffer> {
        let job = FileBuffers {
            input: input.address,
            len: input.len,
            output: 0,
            capacity: usize::MAX,
            likely_len: input.len.saturating_mul(LIKELY_RATIO),
        };
        let (queue, depth) = (Queue::new(stream), Depth::Blocks { verify: self.verify });
        let mut listed = None;
        self.calls.queue(&queue, 1, [input.loan()].into_iter(), |call| {
            let table = NamedTable::send(&mut self.table, call.stream)?;
            // SAFETY: the input is lent to the call, and the table outlasts the context's calls.
            listed = Some(unsafe { launch::list(call, [job].into_iter(), depth, table) }?);
            Ok(())
        })?;
        let len = self.calls.result()?;
        if len as u64 > limit {
            return Err(Error::LimitExceeded { needed: len as u64, limit });
        }

        let mut output = DeviceBuffer::new_on(self.calls.gpu, stream, len)?;
        let room = output.slice_mut(..)?;
        // The outcome stays as the first kernel reported it, unless the second finds a fault.
        self.calls.queue(&queue, 1, [input.loan(), room.loan()].into_iter(), |call| {
            // SAFETY: this context has done nothing since it listed the records, whose contents
            // take exactly the room that is lent.
            listed.map_or(Ok(()), |listed| unsafe { launch::decode(call, listed, room.address()) })
        })?;
        self.calls.result().map(|_| output)
    }

    /// Decompresses `input` to the start of `output`, and returns the length. Writes nothing beyond.
    ///
    /// The work follows whatever is queued on `stream`, and is complete on return. It is
    /// [`Self::queue`] and one wait.
    ///
    /// # Errors
    ///
    /// Rejects damaged, truncated, foreign and empty input, naming the cause and its offset, and an
    /// `output` that is too short. Its contents are then unspecified; the context stays usable.
    pub fn decompress_into(
        &mut self,
        stream: Stream<'_>,
        input: DeviceSlice<'_>,
        output: DeviceSliceMut<'_>,
    ) -> Result<usize> {
        self.queue(Queue::new(stream), &mut [(input, output)])?;
        self.calls.result()
    }

    /// Queues the decompression of each input, which is one frame or several, to its output.
    ///
    /// It takes two launches for any number of jobs, and never waits. A job that fails spoils no other.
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
        let depth = Depth::Blocks { verify: self.verify };
        let loans = jobs.iter().flat_map(|(input, output)| [input.loan(), output.loan()]);
        let jobs = jobs.iter().map(|(input, output)| FileBuffers {
            input: input.address,
            len: input.len,
            output: output.address(),
            capacity: output.len(),
            likely_len: output.len(),
        });
        // SAFETY: the jobs' memory is lent to the call, and the table outlasts the context's calls.
        self.calls.queue(&queue, jobs.len(), loans, |call| unsafe {
            let table = NamedTable::send(&mut self.table, call.stream)?;
            let listed = launch::list(call, jobs, depth, table)?;
            launch::decode(call, listed, 0)
        })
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
}

impl fmt::Debug for DeviceDecompressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceDecompressor").field("gpu", &self.calls.gpu).finish_non_exhaustive()
    }
}
