//! A frame that the GPU makes from pinned host memory, and puts in pinned host memory.

use anyhow::Result;
use gfsst_gpu::PinnedBuffer;
use gfsst_pipeline::{Backend, CompressOptions, Compressor, DecompressOptions, Decompressor};

use super::{Device, Direction, RoundTrip};
use crate::mismatch::ensure_same;

/// One input, with contexts and buffers for its round trip.
pub struct PinnedSubject {
    options: CompressOptions,
    compressor: Compressor,
    decompressor: Decompressor,
    input: PinnedBuffer,
    frame: PinnedBuffer,
    frame_len: usize,
    output: PinnedBuffer,
}

impl PinnedSubject {
    pub fn new(device: &Device, bytes: &[u8], options: &CompressOptions) -> Result<Self> {
        let compressor = Compressor::new(Backend::Gpu, options)?;
        let mut input = PinnedBuffer::new(device.gpu, bytes.len())?;
        input.bytes_mut()?.copy_from_slice(bytes);
        Ok(Self {
            options: options.clone(),
            decompressor: Decompressor::new(Backend::Gpu, &DecompressOptions::default())?,
            input,
            frame: PinnedBuffer::new(device.gpu, compressor.max_compressed_len(bytes.len()))?,
            frame_len: 0,
            output: PinnedBuffer::new(device.gpu, bytes.len())?,
            compressor,
        })
    }
}

impl RoundTrip for PinnedSubject {
    fn run(&mut self, direction: Direction) -> Result<()> {
        let Self { compressor, decompressor, input, frame, frame_len, output, .. } = self;
        if direction == Direction::Encode {
            *frame_len = compressor.compress_into(input.bytes()?, frame.bytes_mut()?)?;
        } else {
            decompressor.decompress_into(&frame.bytes()?[..*frame_len], output.bytes_mut()?)?;
        }
        Ok(())
    }

    fn check(&self, direction: Direction) -> Result<()> {
        let input = self.input.bytes()?;
        if direction == Direction::Decode {
            return ensure_same(input, self.output.bytes()?);
        }
        let expected = gfsst_core::Compressor::new(&self.options)?.compress(input)?;
        ensure_same(&expected, &self.frame.bytes()?[..self.frame_len])
    }

    fn compressed_len(&self) -> usize {
        self.frame_len
    }
}
