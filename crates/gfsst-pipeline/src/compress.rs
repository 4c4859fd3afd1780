//! Compression of host memory on either backend.

use gfsst_core::internal::{FrameBuilder, Output, compressor_parts};

use crate::{Backend, CompressOptions, Error, Result, Stats};

/// Compresses `input` to one frame with the default backend and options.
pub fn compress(input: &[u8]) -> Result<Vec<u8>> {
    Compressor::new(Backend::Auto, &CompressOptions::default())?.compress(input)
}

/// A context that compresses host memory.
#[derive(Debug)]
pub struct Compressor {
    cpu: gfsst_core::Compressor,
}

impl Compressor {
    /// Makes a context.
    pub fn new(backend: Backend, options: &CompressOptions) -> Result<Self> {
        if backend == Backend::Gpu {
            return Err(Error::GpuUnavailable("this build has no GPU support".into()));
        }
        Ok(Self { cpu: gfsst_core::Compressor::new(options)? })
    }

    /// The largest frame that `len` bytes can become.
    pub fn max_compressed_len(&self, len: usize) -> usize {
        self.cpu.max_compressed_len(len)
    }

    /// Compresses `input` to one frame.
    pub fn compress(&mut self, input: &[u8]) -> Result<Vec<u8>> {
        self.cpu.compress(input)
    }

    /// Compresses `input` to one frame at the start of `output`, and returns its length.
    pub fn compress_into(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize> {
        self.cpu.compress_into(input, output)
    }

    /// Does [`Self::compress_into`] for each pair of input and output.
    pub fn compress_batch(&mut self, streams: &mut [(&[u8], &mut [u8])]) -> &[Result<usize>] {
        self.cpu.compress_batch(streams)
    }

    /// Where the last call spent its time.
    pub fn stats(&self) -> &Stats {
        self.cpu.stats()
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
        let (recipe, pool, engine) = compressor_parts(&mut self.cpu);
        engine.append(recipe, pool, frame, input, output);
        Ok(std::mem::take(&mut engine.stopwatch).stats().clone())
    }
}
