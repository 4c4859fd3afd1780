//! Compression from device memory to device memory.

pub mod engine;
mod framing;
mod plan;

use std::fmt;

use gfsst_core::internal::format::{
    BLOCK_LEN, BLOCK_TILES, HEADER_LEN, MAX_TABLE_LEN, MIN_CUT_LEN,
};
use gfsst_core::internal::train::{CHUNK_LEN, probe_ranges, sample_ranges};
use gfsst_core::{CompressOptions, Result, Stats};

use self::engine::{Engine, Frame};
use crate::layout::{DirectoryEntry, EncodeTable, SECTOR_LEN, SegmentJob, SegmentLayout};
use crate::transfer::Transfer;
use crate::{DeviceSlice, DeviceSliceMut, Gpu, Stream};

/// A context that compresses device memory to device memory, with the bytes that the CPU writes.
///
/// Only samples, tables and directories cross to the host. The context owns its scratch, and
/// allocates only to grow it.
pub struct DeviceCompressor(Engine);

impl DeviceCompressor {
    /// Makes a context. The options' threads train tables.
    ///
    /// # Errors
    ///
    /// Rejects options that are out of range.
    pub fn new(gpu: Gpu, options: &CompressOptions) -> Result<Self> {
        Engine::new(gpu, options).map(Self)
    }

    /// The largest frame that `len` bytes can become. Saturates at `usize::MAX`.
    pub fn max_compressed_len(&self, len: usize) -> usize {
        self.0.recipe.max_compressed_len(len)
    }

    /// The most device memory that the context holds to compress `len` bytes. Saturates.
    ///
    /// Input that is never cut into further segments needs little more than `len`.
    pub fn scratch_len(&self, len: usize) -> usize {
        let recipe = &self.0.recipe;
        let (window_len, level) = (recipe.window_len.min(len), recipe.level);
        let windows = len.div_ceil(recipe.window_len) as u128;
        let (probes, samples) = match recipe.table {
            Some(_) => (0, 0),
            None => {
                (probe_ranges(window_len, level).count(), sample_ranges(window_len, level).count())
            }
        };
        let cut_segments = if probes == 0 { 0 } else { (len / MIN_CUT_LEN) as u128 };
        let segments = windows + cut_segments;
        let blocks = (len / BLOCK_LEN) as u128 + segments;
        let chunks = windows * probes as u128 + segments * samples as u128;

        let jobs = size_of::<(SegmentJob, SegmentLayout, EncodeTable)>() + SECTOR_LEN;
        let per_block = size_of::<(DirectoryEntry, [u16; BLOCK_TILES])>();
        // A segment's header appears twice, and a third allows for index records and padding.
        let framing = (segments + 1) * (3 * HEADER_LEN + MAX_TABLE_LEN) as u128
            + blocks * size_of::<DirectoryEntry>() as u128;
        let total = len as u128
            + (segments + 1) * jobs as u128
            + blocks * per_block as u128
            + Transfer::scratch_len(chunks, chunks * CHUNK_LEN as u128)
            + Transfer::scratch_len(segments + 1, framing);
        usize::try_from(total).unwrap_or(usize::MAX)
    }

    /// Compresses `input` to one frame at the start of `output`, and returns its length.
    ///
    /// The work follows whatever is queued on `stream`, and is complete on return. The call waits
    /// on the stream three times: twice with a ready table, and four times if it cuts a segment.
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
        let gpu = self.0.gpu;
        let frame = Frame {
            input: input.address_for(gpu, stream)?,
            len: input.len,
            output: output.0.address_for(gpu, stream)?,
            capacity: output.0.len,
        };
        self.0.timer.reset();
        // SAFETY: the slices vouch for their memory, and `run` leaves nothing running.
        stream.run(gpu, || Ok(unsafe { self.0.compress(stream, &[frame], None) }?[0].clone()))?
    }

    /// Where the last call spent its time.
    pub fn stats(&self) -> &Stats {
        self.0.timer.stopwatch.stats()
    }
}

impl fmt::Debug for DeviceCompressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceCompressor").field("gpu", &self.0.gpu).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DeviceBuffer;
    use crate::internal::count_calls;

    #[test]
    fn waves_overlap_training_and_change_no_byte() {
        gfsst_emulator::install();
        let gpu = Gpu::new(0).unwrap();
        let text: Vec<u8> = (0..30_000).flat_map(|n| format!("{} ", n * n).into_bytes()).collect();
        let options = CompressOptions::default().with_segment_size(20_000).with_threads(1);
        let mut compressor = DeviceCompressor::new(gpu, &options).unwrap();
        let input = DeviceBuffer::from_host(gpu, &text).unwrap();
        let mut output = DeviceBuffer::new(gpu, compressor.max_compressed_len(text.len())).unwrap();
        let expected = gfsst_core::Compressor::new(&options).unwrap().compress(&text).unwrap();
        let launches = [text.len(), 1].map(|min_wave_len| {
            compressor.0.min_wave_len = min_wave_len;
            let (input, room) = (input.slice(..).unwrap(), output.slice_mut(..).unwrap());
            let (len, counts) =
                count_calls(|| compressor.compress_into(Stream::DEFAULT, input, room));
            assert!(output.to_host(..len.unwrap()).unwrap() == expected);
            counts.launches
        });
        assert_eq!(launches[1], launches[0] + 3);
    }
}
