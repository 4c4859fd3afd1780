//! One call on many buffers of device memory, each with a frame of its own.

use std::ops::Range;
use std::rc::Rc;

use anyhow::{Context, Result};
use gfsst_core::Compressor;
use gfsst_gpu::{DeviceBuffer, Queue};

use super::device::JUNK;
use super::frames::{DeviceContext, Frames};
use super::{Call, Device, Direction};
use crate::mismatch::ensure_same;

/// The inputs lie at equal distances in one allocation, and so do the outputs.
pub(super) struct BatchCall<'a> {
    device: Device,
    frames: Rc<Frames<'a>>,
    context: DeviceContext,
    input: DeviceBuffer,
    input_ranges: Vec<Range<usize>>,
    output: DeviceBuffer,
    /// The room for each output.
    room: usize,
    written: Vec<usize>,
}

impl<'a> BatchCall<'a> {
    pub fn new(device: &Device, frames: Rc<Frames<'a>>) -> Result<Self> {
        let stride = match frames.direction {
            Direction::Encode => frames.piece_len,
            Direction::Decode => {
                Compressor::new(&frames.options)?.max_compressed_len(frames.piece_len)
            }
        };
        let mut input = Vec::new();
        let mut input_ranges = Vec::new();
        for (number, (source, _)) in jobs(&frames).enumerate() {
            input.resize(number * stride, JUNK);
            input.extend_from_slice(source);
            input_ranges.push(number * stride..input.len());
        }
        let context = DeviceContext::new(device, &frames)?;
        let room = context.room_for(frames.piece_len);
        Ok(Self {
            device: device.clone(),
            input: DeviceBuffer::from_host(device.gpu, &input)?,
            output: DeviceBuffer::from_host(device.gpu, &vec![JUNK; input_ranges.len() * room])?,
            written: vec![0; input_ranges.len()],
            input_ranges,
            room,
            context,
            frames,
        })
    }
}

/// The input of each job, and its right output.
fn jobs<'a>(frames: &'a Frames) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
    let mut input = frames.input;
    let mut file = frames.file.as_slice();
    frames.frame_lens.iter().map(move |&frame_len| {
        let (piece, frame);
        (piece, input) = input.split_at(frames.piece_len.min(input.len()));
        (frame, file) = file.split_at(frame_len);
        if frames.direction == Direction::Encode { (piece, frame) } else { (frame, piece) }
    })
}

impl Call for BatchCall<'_> {
    fn run(&mut self) -> Result<()> {
        let mut jobs = Vec::with_capacity(self.input_ranges.len());
        let mut rest = self.output.slice_mut(..)?;
        for range in &self.input_ranges {
            let output;
            (output, rest) = rest.split_at(self.room)?;
            jobs.push((self.input.slice(range.clone())?, output));
        }
        let queue = Queue::new(self.device.stream());
        let results = match &mut self.context {
            DeviceContext::Compress(context) => {
                context.queue(queue, &mut jobs)?;
                context.results()?
            }
            DeviceContext::Decompress(context) => {
                context.queue(queue, &mut jobs)?;
                context.results()?
            }
        };
        for (written, result) in self.written.iter_mut().zip(results) {
            *written = result.clone()?;
        }
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        let output = self.output.to_host(..)?;
        for (number, (_, expected)) in jobs(&self.frames).enumerate() {
            let found = &output[number * self.room..][..self.written[number].min(self.room)];
            ensure_same(expected, found).with_context(|| format!("job {number}"))?;
        }
        self.device.spoil_buffer(&mut self.output)
    }
}
