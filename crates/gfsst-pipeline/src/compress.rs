//! Compression of host memory on either backend.

use std::fmt;

use gfsst_codec::compress::compressor_parts;
use gfsst_codec::frame::{FrameBuilder, Output};
use gfsst_codec::memory::write_to_vec;
use gfsst_codec::options::compress_device;
use gfsst_codec::stats::Stopwatch;

use crate::backend::Offload;
use crate::gpu::GpuCompressor;
use crate::{Backend, CompressOptions, Result, Stats, estimate};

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
    gpu: Offload<GpuCompressor, CompressOptions>,
}

impl Compressor {
    /// Makes a context.
    ///
    /// # Errors
    ///
    /// Rejects options that are out of range, and [`Backend::Gpu`] if there is no usable GPU.
    pub fn new(backend: Backend, options: &CompressOptions) -> Result<Self> {
        let cpu = gfsst_core::Compressor::new(options)?;
        let gpu = Offload::new(
            backend,
            compress_device(options),
            options.clone(),
            GpuCompressor::new,
            estimate::COMPRESSION_START_TIME,
        )?;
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
        if self.prefers_gpu([input.len()]) {
            let pool = compressor_parts(&mut self.cpu).1;
            if let Some(result) = self.gpu.run(|gpu| gpu.compress_into(pool, input, output)) {
                return result;
            }
        }
        self.cpu.compress_into(input, output)
    }

    /// Does [`Self::compress_into`] for each pair of input and output, with a result for each.
    ///
    /// The CPU gives a stream to each thread. The GPU takes a fixed number of launches for each
    /// 32 MiB, however many streams there are; one under 8 KiB counts as that much.
    pub fn compress_batch(&mut self, streams: &mut [(&[u8], &mut [u8])]) -> &[Result<usize>] {
        if self.prefers_gpu(streams.iter().map(|(input, _)| input.len())) {
            let pool = compressor_parts(&mut self.cpu).1;
            if self.gpu.run_batch(|gpu, results| gpu.compress_batch(pool, streams, results)) {
                return self.gpu.results();
            }
        }
        self.cpu.compress_batch(streams)
    }

    /// Where the last call spent its time. Copies to and from a GPU belong to no phase.
    pub fn stats(&self) -> &Stats {
        self.gpu.stats().unwrap_or(self.cpu.stats())
    }

    /// Readies the context for a stream, and returns the length of its windows and a new frame.
    pub(crate) fn start_stream(&mut self) -> (usize, FrameBuilder) {
        if let Some(gpu) = self.gpu.context() {
            gpu.restart();
        }
        let (recipe, ..) = compressor_parts(&mut self.cpu);
        (recipe.window_len, FrameBuilder::new(recipe.table_id))
    }

    /// Offers a stream's next `input` to the GPU, which gives `put` the records of `frame` some calls
    /// later, or now if it `must_drain`. All but a frame's last input are whole windows.
    ///
    /// Returns the input that is left to the CPU, to follow what `put` got: first what a GPU that
    /// failed had taken in earlier calls, and then `input` or none of it.
    pub(crate) fn offer<'a>(
        &mut self,
        frame: &mut FrameBuilder,
        mut input: &'a [u8],
        must_drain: bool,
        stopwatch: &mut Stopwatch,
        put: &mut dyn FnMut(&[u8]),
    ) -> Result<(Vec<u8>, &'a [u8])> {
        let takes = !input.is_empty() && self.prefers_gpu([input.len()]);
        let pool = compressor_parts(&mut self.cpu).1;
        let may_fall_back = self.gpu.backend() == Backend::Auto;
        let mut recovered = Ok(Vec::new());
        let outcome = self.gpu.run(|gpu| {
            let mut outcome = Ok(());
            if takes {
                outcome = gpu.append(pool, frame, input, may_fall_back, put).map(|()| input = &[]);
            }
            if must_drain || !takes {
                outcome = outcome.and_then(|()| gpu.drain(frame, put));
            }
            if outcome.is_err() && may_fall_back {
                recovered = gpu.recover();
            }
            outcome
        });
        outcome.transpose()?;
        let phases = self.gpu.stats().into_iter().flat_map(Stats::phases);
        phases.for_each(|(phase, time)| stopwatch.add(phase, time));
        Ok((recovered?, input))
    }

    /// Adds the segments of `input` to `frame` on the CPU.
    pub(crate) fn append(
        &mut self,
        frame: &mut FrameBuilder,
        input: &[u8],
        output: &mut Output,
        stopwatch: &mut Stopwatch,
    ) {
        let (recipe, pool, engine) = compressor_parts(&mut self.cpu);
        engine.append(recipe, pool, frame, input, output);
        stopwatch.absorb(&mut engine.stopwatch);
    }

    fn prefers_gpu(&mut self, lens: impl IntoIterator<Item = usize>) -> bool {
        let (recipe, pool, _) = compressor_parts(&mut self.cpu);
        self.gpu.takes(|| estimate::compression(recipe, pool, lens.into_iter()))
    }

    #[cfg(all(test, feature = "gpu"))]
    pub(crate) fn become_auto(&mut self) {
        self.gpu.become_auto();
    }
}

impl fmt::Debug for Compressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compressor").field("backend", &self.gpu.backend()).finish_non_exhaustive()
    }
}
