//! Decompression from device memory to device memory.

mod outline;
pub mod queue;

use std::fmt;

use gfsst_core::internal::context::verifies_blocks;
use gfsst_core::internal::format::{HEADER_LEN, check_capacity};
use gfsst_core::{DecompressOptions, Phase, Result, Stats};

use self::outline::Outline;
use self::queue::RunQueue;
use crate::driver::Timer;
use crate::{DeviceSlice, DeviceSliceMut, Gpu, Stream};

/// A context that decompresses device memory to device memory.
///
/// It reads every valid file, and gives the CPU's error for any other. Only headers, tables and
/// directories cross to the host, and the first bad block if there is one. Its scratch is a few
/// KiB a segment, and it allocates only to grow that.
pub struct DeviceDecompressor {
    gpu: Gpu,
    outline: Outline,
    queue: RunQueue,
    timer: Timer,
}

impl DeviceDecompressor {
    /// Makes a context. It uses no threads but the caller's.
    ///
    /// # Errors
    ///
    /// None of today's options can be out of range.
    pub fn new(gpu: Gpu, options: &DecompressOptions) -> Result<Self> {
        let queue = RunQueue::new(gpu, verifies_blocks(options));
        Ok(Self { gpu, outline: Outline::new(gpu), queue, timer: Timer::new(gpu) })
    }

    /// The length that `input` decompresses to, which is at most eight times its own.
    ///
    /// # Errors
    ///
    /// Reads only record headers, and reports what is wrong with those.
    pub fn decompressed_len(&mut self, stream: Stream<'_>, input: DeviceSlice<'_>) -> Result<u64> {
        let file = input.address_for(self.gpu, stream)?;
        // SAFETY: the slice vouches for its memory.
        stream
            .run(self.gpu, || unsafe { self.outline.read_headers(stream, file, input.len as u64) })
    }

    /// Decompresses `input` to the start of `output`, and returns the length. Writes nothing beyond.
    ///
    /// The work follows whatever is queued on `stream`, and is complete on return. The call waits
    /// on the stream three times, and once more for each further 2,048 records.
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
        let Self { gpu, outline, queue, timer } = self;
        let file = input.address_for(*gpu, stream)?;
        let mut next_output = output.0.address_for(*gpu, stream)?;
        timer.reset();
        queue.clear();
        stream.run(*gpu, || {
            // A bad record matters only if the blocks before it are good.
            let (len, records) = timer.stopwatch.time(Phase::Precomputation, || -> Result<_> {
                // SAFETY: the slice vouches for its memory.
                let len = unsafe { outline.read_headers(stream, file, input.len as u64) }?;
                check_capacity(len, output.0.len as u64)?;
                // SAFETY: it is still borrowed.
                let records = unsafe { outline.read_segments(stream) }?.try_for_each(|found| {
                    found.map(|(segment, offset)| {
                        let blocks = file + offset + (HEADER_LEN + segment.meta_len()) as u64;
                        queue.push(&segment, 0..segment.block_count(), blocks, next_output);
                        next_output += u64::from(segment.header().raw_len);
                    })
                });
                Ok((len, records))
            })?;
            // SAFETY: the runs lie within the input, and their lengths add up to at most `len`.
            unsafe { queue.launch(stream, timer) }?;
            stream.wait()?;
            timer.collect()?;
            // SAFETY: the input is still borrowed.
            (0..queue.len()).try_for_each(|run| unsafe { queue.verdict(stream, run) })?;
            records.map(|()| len as usize)
        })
    }

    /// Where the last decompression spent its time.
    pub fn stats(&self) -> &Stats {
        self.timer.stopwatch.stats()
    }
}

impl fmt::Debug for DeviceDecompressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceDecompressor").field("gpu", &self.gpu).finish_non_exhaustive()
    }
}
