//! Calls that go from host memory through the GPU to host memory.

use std::rc::Rc;

use anyhow::Result;
use gfsst_gpu::PinnedBuffer;
use gfsst_pipeline::{Backend, Compressor, Decompressor};

use super::device::JUNK;
use super::frames::Frames;
use super::{Call, Device, Direction};
use crate::mismatch::ensure_same;

enum HostContext {
    Compress(Box<Compressor>),
    Decompress(Box<Decompressor>),
}

enum HostBuffer {
    Ordinary(Vec<u8>),
    Pinned(PinnedBuffer),
}

impl HostBuffer {
    fn bytes(&mut self) -> Result<&mut [u8]> {
        match self {
            Self::Ordinary(bytes) => Ok(bytes),
            Self::Pinned(buffer) => Ok(buffer.bytes_mut()?),
        }
    }
}

pub(super) struct HostCall<'a> {
    frames: Rc<Frames<'a>>,
    context: HostContext,
    input: HostBuffer,
    output: HostBuffer,
    written: usize,
}

impl<'a> HostCall<'a> {
    pub fn ordinary(frames: Rc<Frames<'a>>) -> Result<Self> {
        Self::new(frames, |len| Ok(HostBuffer::Ordinary(vec![0; len])))
    }

    pub fn pinned(device: &Device, frames: Rc<Frames<'a>>) -> Result<Self> {
        Self::new(frames, |len| Ok(HostBuffer::Pinned(PinnedBuffer::new(device.gpu, len)?)))
    }

    fn new(frames: Rc<Frames<'a>>, allocate: impl Fn(usize) -> Result<HostBuffer>) -> Result<Self> {
        let (context, room) = match frames.direction {
            Direction::Encode => {
                let compressor = Compressor::new(Backend::Gpu, &frames.options)?;
                let room = compressor.max_compressed_len(frames.input.len());
                (HostContext::Compress(compressor.into()), room)
            }
            Direction::Decode => {
                let decompressor = Decompressor::new(Backend::Gpu, &frames.decoding)?;
                (HostContext::Decompress(decompressor.into()), frames.input.len())
            }
        };
        let mut input = allocate(frames.source().len())?;
        input.bytes()?.copy_from_slice(frames.source());
        let mut output = allocate(room)?;
        output.bytes()?.fill(JUNK);
        Ok(Self { frames, context, input, output, written: 0 })
    }
}

impl Call for HostCall<'_> {
    fn run(&mut self) -> Result<()> {
        let (input, output) = (self.input.bytes()?, self.output.bytes()?);
        self.written = match &mut self.context {
            HostContext::Compress(context) => context.compress_into(input, output)?,
            HostContext::Decompress(context) => context.decompress_into(input, output)?,
        };
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        let output = self.output.bytes()?;
        ensure_same(self.frames.expected(), &output[..self.written])?;
        output.fill(JUNK);
        Ok(())
    }
}
