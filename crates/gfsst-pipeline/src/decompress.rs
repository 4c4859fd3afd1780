//! Decompression of host memory on either backend.

use std::fmt;

use gfsst_codec::decompress::{block_runs, decodable_len, exact_output};
use gfsst_codec::decompress::{decode_with, decompressor_pool, decompressor_table};
use gfsst_codec::frame::BlockRun;
use gfsst_codec::memory::write_to_vec;
use gfsst_codec::options::decompress_device;

use crate::backend::Offload;
use crate::gpu::GpuDecompressor;
use crate::{Backend, DecompressOptions, Error, Result, Stats, SymbolTable, estimate};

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
    gpu: Offload<GpuDecompressor, DecompressOptions>,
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
            GpuDecompressor::new,
            estimate::DECOMPRESSION_START_TIME,
        )?;
        Ok(Self { cpu, gpu })
    }

    /// Decompresses `input`, which is one frame or several joined.
    ///
    /// # Errors
    ///
    /// As [`decompress`], and if [`Backend::Gpu`] fails. The context stays usable.
    pub fn decompress(&mut self, input: &[u8]) -> Result<Vec<u8>> {
        write_to_vec(decodable_len(input, decompressor_table(&self.cpu))?, |output| {
            self.decompress_into(input, output)
        })
    }

    /// Decompresses `input` to the start of `output`, and returns the length. Writes nothing beyond.
    ///
    /// # Errors
    ///
    /// As [`Self::decompress`], and if `output` is shorter than [`decompressed_len`](crate::decompressed_len). After an error
    /// its contents are unspecified.
    pub fn decompress_into(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize> {
        if self.prefers_gpu(likely_len(input, output)) {
            let table = self.table();
            let output = exact_output(input, table.as_ref(), output)?;
            if let Some(result) = self.decode_on_gpu(|| block_runs(input, table.as_ref()), output) {
                return result.map(|()| output.len());
            }
        }
        self.cpu.decompress_into(input, output)
    }

    /// Does [`Self::decompress_into`] for each pair of input and output.
    ///
    /// Returns a result for each stream; a damaged one spoils no other. The CPU gives a stream to
    /// each thread. The GPU takes a fixed number of launches for each 4 to 32 MiB, or 8,192 segments.
    pub fn decompress_batch(&mut self, streams: &mut [(&[u8], &mut [u8])]) -> &[Result<usize>] {
        let len = streams.iter().map(|(input, output)| likely_len(input, output)).sum();
        if self.prefers_gpu(len)
            && self.gpu.run_batch(|gpu, results| batch_on_gpu(gpu, &mut self.cpu, streams, results))
        {
            return self.gpu.results();
        }
        self.cpu.decompress_batch(streams)
    }

    /// Where the last call spent its time. Copies to and from a GPU belong to no phase.
    pub fn stats(&self) -> &Stats {
        self.gpu.stats().unwrap_or(self.cpu.stats())
    }

    /// The table for frames that name theirs.
    pub(crate) fn table(&self) -> Option<SymbolTable> {
        decompressor_table(&self.cpu).cloned()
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
        let on_gpu = self.prefers_gpu(output.len()).then(|| self.decode_on_gpu(&runs, output));
        on_gpu.flatten().unwrap_or_else(|| decode_with(&mut self.cpu, runs(), output))
    }

    /// Returns `None` if the runs are left to the CPU after all.
    fn decode_on_gpu<'a, Runs: Iterator<Item = Result<BlockRun<'a>>> + Send>(
        &mut self,
        runs: impl Fn() -> Runs,
        output: &mut [u8],
    ) -> Option<Result<()>> {
        self.gpu.run(|gpu| {
            let (pool, len, mut is_rejected) = (decompressor_pool(&self.cpu), output.len(), false);
            let file = (0, runs(), &mut *output);
            gpu.decode(pool, len, [file].into_iter(), &mut |_| is_rejected = true)?;
            if is_rejected {
                return decode_with(&mut self.cpu, runs(), output).and(Err(disagreement()));
            }
            Ok(())
        })
    }

    fn prefers_gpu(&mut self, len: usize) -> bool {
        self.gpu.takes(|| estimate::decompression(decompressor_pool(&self.cpu), len))
    }
}

impl fmt::Debug for Decompressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decompressor").field("backend", &self.gpu.backend()).finish_non_exhaustive()
    }
}

/// Gives `results`, which is empty, one for each of `streams`.
fn batch_on_gpu(
    gpu: &mut GpuDecompressor,
    cpu: &mut gfsst_core::Decompressor,
    streams: &mut [(&[u8], &mut [u8])],
    results: &mut Vec<Result<usize>>,
) {
    let table = decompressor_table(cpu);
    results.extend(
        streams.iter_mut().map(|(input, output)| Ok(exact_output(input, table, output)?.len())),
    );
    let len = results.iter().flatten().sum();
    let files = streams.iter_mut().zip(&*results).enumerate();
    let files = files.filter(|(_, (_, result))| result.is_ok());
    let files =
        files.map(|(file, ((input, output), _))| (file, block_runs(input, table), &mut **output));
    let mut rejected = Vec::new();
    let mut reject = |file| rejected.push(file);
    if let Err(error) = gpu.decode(decompressor_pool(cpu), len, files, &mut reject) {
        return results.fill(Err(error));
    }
    for file in rejected {
        if let ((input, output), result @ Ok(_)) = (&mut streams[file], &mut results[file]) {
            *result = cpu.decompress_into(input, output).and(Err(disagreement()));
        }
    }
}

/// The CPU names the first fault of input that the GPU rejected. This is for when it finds none.
fn disagreement() -> Error {
    Error::Gpu("the device rejected input that the CPU accepts".into())
}

/// A guess at the decompressed length that reads no header, for choosing the backend.
fn likely_len(input: &[u8], output: &[u8]) -> usize {
    output.len().min(input.len().saturating_mul(3))
}
