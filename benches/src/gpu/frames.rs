//! The frames that the CPU makes of an input, and calls on one buffer of device memory.

use std::rc::Rc;

use anyhow::{Result, ensure};
use cudarc::driver::CudaSlice;
use gfsst_core::Compressor;
use gfsst_gpu::{CompressOptions, DecompressOptions, DeviceCompressor, DeviceDecompressor};

use super::batch::BatchCall;
use super::host::HostCall;
use super::{Call, Device, Direction, Task};

/// Where a call's input and output are.
#[derive(Clone, Copy)]
pub(super) enum Memory {
    /// One buffer on the device.
    Device,
    /// A buffer on the device for each frame.
    Batch,
    Host,
    Pinned,
}

/// An input and its frames. `direction` says which of them a call starts from.
pub(super) struct Frames<'a> {
    pub direction: Direction,
    pub options: CompressOptions,
    pub decoding: DecompressOptions,
    pub input: &'a [u8],
    /// How much of the input each frame holds, but for the last.
    pub piece_len: usize,
    /// The frames, end to end.
    pub file: Vec<u8>,
    pub frame_lens: Vec<usize>,
}

impl<'a> Frames<'a> {
    /// Compresses `input` to one frame, or to one for each `piece_len` bytes.
    /// Calls get that many CPU `threads`, or all cores for 0.
    pub fn new(
        direction: Direction,
        (options, decoding): (CompressOptions, DecompressOptions),
        threads: usize,
        input: &'a [u8],
        piece_len: Option<usize>,
    ) -> Result<Self> {
        ensure!(piece_len != Some(0), "a frame holds at least a byte");
        let piece_len = piece_len.unwrap_or(usize::MAX).min(input.len());
        let mut compressor = Compressor::new(&options)?;
        let pieces = if input.is_empty() { vec![input] } else { input.chunks(piece_len).collect() };
        let frames = pieces.into_iter().map(|piece| compressor.compress(piece));
        let frames = frames.collect::<Result<Vec<_>, _>>()?;
        let frame_lens = frames.iter().map(Vec::len).collect();
        let (options, decoding) = (options.with_threads(threads), decoding.with_threads(threads));
        let file = frames.concat();
        Ok(Self { direction, options, decoding, input, piece_len, file, frame_lens })
    }

    pub fn task(self, memory: Memory) -> Task<'a> {
        let frames = Rc::new(self);
        Task {
            len: frames.input.len(),
            sizes: (frames.input.len(), frames.file.len()),
            layout: match frames.frame_lens.len() {
                1 => "one frame".into(),
                count => format!("{count} frames"),
            },
            loader: Box::new(move |device| {
                let frames = frames.clone();
                Ok(match memory {
                    Memory::Device => Box::new(FrameCall::new(device, frames)?),
                    Memory::Batch => Box::new(BatchCall::new(device, frames)?),
                    Memory::Host => Box::new(HostCall::ordinary(frames)?),
                    Memory::Pinned => Box::new(HostCall::pinned(device, frames)?),
                })
            }),
        }
    }

    /// What a call reads.
    pub fn source(&self) -> &[u8] {
        if self.direction == Direction::Encode { self.input } else { &self.file }
    }

    /// What a call must write.
    pub fn expected(&self) -> &[u8] {
        if self.direction == Direction::Encode { &self.file } else { self.input }
    }
}

/// A context for device memory, in either direction.
pub(super) enum DeviceContext {
    Compress(Box<DeviceCompressor>),
    Decompress(Box<DeviceDecompressor>),
}

impl DeviceContext {
    pub fn new(device: &Device, frames: &Frames) -> Result<Self> {
        Ok(match frames.direction {
            Direction::Encode => {
                Self::Compress(DeviceCompressor::new(device.gpu, &frames.options)?.into())
            }
            Direction::Decode => {
                Self::Decompress(DeviceDecompressor::new(device.gpu, &frames.decoding)?.into())
            }
        })
    }

    /// The room that the output needs, for `len` plain bytes.
    pub fn room_for(&self, len: usize) -> usize {
        match self {
            Self::Compress(compressor) => compressor.max_compressed_len(len),
            Self::Decompress(_) => len,
        }
    }
}

struct FrameCall<'a> {
    device: Device,
    frames: Rc<Frames<'a>>,
    context: DeviceContext,
    input: CudaSlice<u8>,
    output: CudaSlice<u8>,
    written: usize,
}

impl<'a> FrameCall<'a> {
    fn new(device: &Device, frames: Rc<Frames<'a>>) -> Result<Self> {
        let context = DeviceContext::new(device, &frames)?;
        Ok(Self {
            device: device.clone(),
            input: device.upload(frames.source())?,
            output: device.junk(context.room_for(frames.input.len()))?,
            written: 0,
            context,
            frames,
        })
    }
}

impl Call for FrameCall<'_> {
    fn run(&mut self) -> Result<()> {
        let stream = self.device.stream();
        let input = self.device.lend(&self.input);
        let output = self.device.lend_mut(&mut self.output);
        self.written = match &mut self.context {
            DeviceContext::Compress(context) => context.compress_into(stream, input, output)?,
            DeviceContext::Decompress(context) => context.decompress_into(stream, input, output)?,
        };
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        let expected = self.frames.expected();
        self.device.check_output(expected, &mut self.output)?;
        ensure_length(expected.len(), self.written)
    }
}

/// Fails unless a call has returned the length that the CPU gives.
pub(super) fn ensure_length(expected: usize, returned: usize) -> Result<()> {
    ensure!(returned == expected, "the call returned the length {returned}, not {expected}");
    Ok(())
}
