//! Compression of host memory on either backend.

use std::fmt;

use gfsst_core::internal::context::{compress_device, write_to_vec};
use gfsst_core::internal::cpu::compressor_parts;
use gfsst_core::internal::format::{BLOCK_LEN, FrameBuilder, Output};

use crate::backend::{COMPRESS_RATE, Offload, time_saved};
use crate::gpu::HostCompressor;
use crate::{Backend, CompressOptions, Result, Stats};

/// Compresses `input` to one frame with the default backend and options.
///
/// # Errors
///
/// Fails only if memory runs out.
pub fn compress(input: &[u8]) -> Result<Vec<u8>> {
    Compressor::new(Backend::Auto, &CompressOptions::default())?.compress(input)
}

/// A context that compresses host memory, and keeps its working memory from call to call.
///
/// Once warm, and on one thread, it allocates nothing when writing to the caller's buffer. On a
/// GPU, input of any length passes through a bounded amount of device memory.
pub struct Compressor {
    cpu: gfsst_core::Compressor,
    gpu: Offload<HostCompressor, CompressOptions>,
}

impl Compressor {
    /// Makes a context.
    ///
    /// # Errors
    ///
    /// Rejects options that are out of range, and [`Backend::Gpu`] if there is no usable GPU.
    pub fn new(backend: Backend, options: &CompressOptions) -> Result<Self> {
        let cpu = gfsst_core::Compressor::new(options)?;
        let gpu =
            Offload::new(backend, compress_device(options), options.clone(), HostCompressor::new)?;
        Ok(Self { cpu, gpu })
    }

    /// The largest frame that `len` bytes can become. Saturates at `usize::MAX`.
    ///
    /// With a segment size of 128 KiB or more it is within 0.2% plus 256 bytes of `len`.
    pub fn max_compressed_len(&self, len: usize) -> usize {
        self.cpu.max_compressed_len(len)
    }

    /// Compresses `input` to one frame.
    ///
    /// # Errors
    ///
    /// Fails if memory runs out or [`Backend::Gpu`] fails. The context stays usable.
    pub fn compress(&mut self, input: &[u8]) -> Result<Vec<u8>> {
        let max_len = self.max_compressed_len(input.len());
        write_to_vec(max_len as u64, |output| self.compress_into(input, output))
    }

    /// Compresses `input` to one frame at the start of `output`, and returns its length.
    ///
    /// # Errors
    ///
    /// As [`Self::compress`], and if the frame does not fit, which it does in
    /// [`Self::max_compressed_len`] bytes.
    pub fn compress_into(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize> {
        self.on_gpu(input.len(), |gpu| gpu.compress_into(input, output))
            .unwrap_or_else(|| self.cpu.compress_into(input, output))
    }

    /// Does [`Self::compress_into`] for each pair of input and output, with a result for each.
    ///
    /// The CPU gives a stream to each thread. The GPU takes at most seven launches for each
    /// 256 MiB, however many streams there are; one that trains its own table counts 8 KiB more.
    pub fn compress_batch(&mut self, streams: &mut [(&[u8], &mut [u8])]) -> &[Result<usize>] {
        let len = streams.iter().map(|(input, _)| input.len()).sum();
        if self.prefers_gpu(len)
            && self.gpu.run_batch(|gpu, results| gpu.compress_batch(streams, results))
        {
            return self.gpu.results();
        }
        self.cpu.compress_batch(streams)
    }

    /// Where the last call spent its time. Copies to and from a GPU belong to no phase.
    pub fn stats(&self) -> &Stats {
        self.gpu.stats().unwrap_or(self.cpu.stats())
    }

    /// The input that a stream gathers before it calls [`Self::append`].
    pub(crate) fn window_len(&mut self) -> usize {
        compressor_parts(&mut self.cpu).0.window_len
    }

    /// Adds the segments of `input` to `frame`, and returns where the time went. All but a frame's
    /// last input are whole windows.
    pub(crate) fn append(
        &mut self,
        frame: &mut FrameBuilder,
        input: &[u8],
        output: &mut Output,
    ) -> Result<Stats> {
        // The GPU works on copies, so that the CPU can take over from it.
        let on_gpu = self.on_gpu(input.len(), |gpu| {
            let (mut longer, mut written) = (frame.clone(), Output::new(output.spare()));
            gpu.append(&mut longer, input, &mut written)?;
            Ok((longer, written.finish()?))
        });
        if let Some((longer, len)) = on_gpu.transpose()? {
            *frame = longer;
            output.advance(len);
            return Ok(self.stats().clone());
        }
        let (recipe, pool, engine) = compressor_parts(&mut self.cpu);
        engine.append(recipe, pool, frame, input, output);
        Ok(engine.stopwatch.take())
    }

    fn prefers_gpu(&mut self, len: usize) -> bool {
        let threads = compressor_parts(&mut self.cpu).1.width(len / (4 * BLOCK_LEN));
        self.gpu.takes(time_saved(len, COMPRESS_RATE, threads))
    }

    /// Runs `work` on `len` bytes, unless they are the CPU's to do.
    fn on_gpu<T>(
        &mut self,
        len: usize,
        work: impl FnOnce(&mut HostCompressor) -> Result<T>,
    ) -> Option<Result<T>> {
        if self.prefers_gpu(len) { self.gpu.run(work) } else { None }
    }
}

impl fmt::Debug for Compressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compressor").field("backend", &self.gpu.backend()).finish_non_exhaustive()
    }
}
