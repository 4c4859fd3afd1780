//! Decompression of host memory on either backend.

use gfsst_core::internal::{BlockRun, decode_with};

use crate::{Backend, DecompressOptions, Error, Result, Stats};

/// Decompresses `input`, which is one frame or several joined.
pub fn decompress(input: &[u8]) -> Result<Vec<u8>> {
    Decompressor::new(Backend::Auto, &DecompressOptions::default())?.decompress(input)
}

/// A context that decompresses host memory.
#[derive(Debug)]
pub struct Decompressor {
    cpu: gfsst_core::Decompressor,
}

impl Decompressor {
    /// Makes a context.
    pub fn new(backend: Backend, options: &DecompressOptions) -> Result<Self> {
        if backend == Backend::Gpu {
            return Err(Error::GpuUnavailable("this build has no GPU support".into()));
        }
        Ok(Self { cpu: gfsst_core::Decompressor::new(options)? })
    }

    /// Decompresses `input`, which is one frame or several joined.
    pub fn decompress(&mut self, input: &[u8]) -> Result<Vec<u8>> {
        self.cpu.decompress(input)
    }

    /// Decompresses `input` to the start of `output`, and returns the length.
    pub fn decompress_into(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize> {
        self.cpu.decompress_into(input, output)
    }

    /// Does [`Self::decompress_into`] for each pair of input and output.
    pub fn decompress_batch(&mut self, streams: &mut [(&[u8], &mut [u8])]) -> &[Result<usize>] {
        self.cpu.decompress_batch(streams)
    }

    /// Where the last call spent its time.
    pub fn stats(&self) -> &Stats {
        self.cpu.stats()
    }

    /// The decoded bytes that a stream gathers before it calls [`Self::decode_runs`].
    pub(crate) fn run_len(&self) -> usize {
        // Enough to share among threads, and little enough to stay in cache.
        4 << 20
    }

    /// Decodes `runs` one after another into `output`, which has exactly their total length.
    pub(crate) fn decode_runs<'a>(
        &mut self,
        runs: impl Iterator<Item = Result<BlockRun<'a>>> + Send,
        output: &mut [u8],
    ) -> Result<()> {
        decode_with(&mut self.cpu, runs, output)
    }
}
