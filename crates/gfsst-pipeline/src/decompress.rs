//! Decompression of host memory on either backend.

use std::fmt;

use gfsst_core::internal::context::{decompress_device, write_to_vec};
use gfsst_core::internal::cpu::{decode_with, decompressor_pool};
use gfsst_core::internal::format::{BLOCK_LEN, BlockRun, block_runs, exact_output};

use crate::backend::{DECOMPRESS_RATE, Offload, time_saved};
use crate::gpu::HostDecompressor;
use crate::{Backend, DecompressOptions, Result, Stats, decompressed_len};

/// Decompresses `input`, which is one frame or several joined, with the default backend and options.
///
/// # Errors
///
/// Rejects damaged, truncated, foreign and empty input, naming the cause and its offset.
pub fn decompress(input: &[u8]) -> Result<Vec<u8>> {
    Decompressor::new(Backend::Auto, &DecompressOptions::default())?.decompress(input)
}

/// A context that decompresses host memory, and keeps its working memory from call to call.
///
/// Once warm, and on one thread, it allocates nothing when writing to the caller's buffer. On a
/// GPU, input of any length passes through a bounded amount of device memory.
pub struct Decompressor {
    cpu: gfsst_core::Decompressor,
    gpu: Offload<HostDecompressor, DecompressOptions>,
}

impl Decompressor {
    /// Makes a context.
    ///
    /// # Errors
    ///
    /// Rejects options that are out of range, and [`Backend::Gpu`] if there is no usable GPU.
    pub fn new(backend: Backend, options: &DecompressOptions) -> Result<Self> {
        let cpu = gfsst_core::Decompressor::new(options)?;
        let gpu = Offload::new(
            backend,
            decompress_device(options),
            options.clone(),
            HostDecompressor::new,
        )?;
        Ok(Self { cpu, gpu })
    }

    /// Decompresses `input`, which is one frame or several joined.
    ///
    /// # Errors
    ///
    /// As [`decompress`], and if [`Backend::Gpu`] fails. The context stays usable.
    pub fn decompress(&mut self, input: &[u8]) -> Result<Vec<u8>> {
        write_to_vec(decompressed_len(input)?, |output| self.decompress_into(input, output))
    }

    /// Decompresses `input` to the start of `output`, and returns the length. Writes nothing beyond.
    ///
    /// # Errors
    ///
    /// As [`Self::decompress`], and if `output` is shorter than [`decompressed_len`]. After an error
    /// its contents are unspecified.
    pub fn decompress_into(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize> {
        if self.prefers_gpu(likely_len(input, output)) {
            let output = exact_output(input, output)?;
            if let Some(result) = self.gpu.run(|gpu| gpu.decode_runs(block_runs(input), output)) {
                return result.map(|()| output.len());
            }
        }
        self.cpu.decompress_into(input, output)
    }

    /// Does [`Self::decompress_into`] for each pair of input and output.
    ///
    /// Returns a result for each stream; a damaged one spoils no other. The CPU gives a stream to
    /// each thread. The GPU takes one launch for each 64 MiB or 32,768 segments.
    pub fn decompress_batch(&mut self, streams: &mut [(&[u8], &mut [u8])]) -> &[Result<usize>] {
        let len = streams.iter().map(|(input, output)| likely_len(input, output)).sum();
        if self.prefers_gpu(len)
            && self.gpu.run_batch(|gpu, results| gpu.decompress_batch(streams, results))
        {
            return self.gpu.results();
        }
        self.cpu.decompress_batch(streams)
    }

    /// Where the last call spent its time. Copies to and from a GPU belong to no phase.
    pub fn stats(&self) -> &Stats {
        self.gpu.stats().unwrap_or(self.cpu.stats())
    }

    /// The decoded bytes that a stream gathers before it calls [`Self::decode_runs`].
    pub(crate) fn run_len(&self) -> usize {
        // A GPU needs hundreds of blocks at a time. The CPU's share should stay in cache.
        if self.gpu.is_open() { 32 << 20 } else { 4 << 20 }
    }

    /// Decodes what `runs` returns into `output`, which has exactly their total length.
    pub(crate) fn decode_runs<'a, Runs: Iterator<Item = Result<BlockRun<'a>>> + Send>(
        &mut self,
        runs: impl Fn() -> Runs,
        output: &mut [u8],
    ) -> Result<()> {
        let on_gpu = self
            .prefers_gpu(output.len())
            .then(|| self.gpu.run(|gpu| gpu.decode_runs(runs(), output)));
        on_gpu.flatten().unwrap_or_else(|| decode_with(&mut self.cpu, runs(), output))
    }

    fn prefers_gpu(&mut self, len: usize) -> bool {
        let threads = decompressor_pool(&self.cpu).width(len / (4 * BLOCK_LEN));
        self.gpu.takes(time_saved(len, DECOMPRESS_RATE, threads))
    }
}

impl fmt::Debug for Decompressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decompressor").field("backend", &self.gpu.backend()).finish_non_exhaustive()
    }
}

/// A guess at the decompressed length that reads no header, for choosing the backend.
fn likely_len(input: &[u8], output: &[u8]) -> usize {
    output.len().min(input.len().saturating_mul(3))
}
