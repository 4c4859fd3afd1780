//! Many buffers in device memory, each with a frame of its own.

use anyhow::{Context, Result, ensure};
use gfsst_gpu::{
    CompressOptions, DecompressOptions, DeviceBuffer, DeviceCompressor, DeviceDecompressor,
    DeviceSlice, DeviceSliceMut, Queue,
};

use super::{Device, Direction, RoundTrip};
use crate::mismatch::ensure_same;

/// Input cut into buffers of one length, with contexts and room for its round trip.
pub struct DeviceBatch<'a> {
    device: Device,
    options: CompressOptions,
    compressor: DeviceCompressor,
    decompressor: DeviceDecompressor,
    original: &'a [u8],
    buffer_len: usize,
    /// The room for each frame.
    slot_len: usize,
    frame_lens: Vec<usize>,
    input: DeviceBuffer,
    frames: DeviceBuffer,
    output: DeviceBuffer,
}

impl<'a> DeviceBatch<'a> {
    pub fn new(
        device: &Device,
        input: &'a [u8],
        buffer_len: usize,
        options: &CompressOptions,
    ) -> Result<Self> {
        ensure!(buffer_len > 0, "a buffer holds at least a byte");
        let (gpu, buffer_len) = (device.gpu, buffer_len.min(input.len().max(1)));
        let compressor = DeviceCompressor::new(gpu, options)?;
        let count = input.len().div_ceil(buffer_len);
        let slot_len = compressor.max_compressed_len(buffer_len);
        Ok(Self {
            device: device.clone(),
            options: options.clone(),
            compressor,
            decompressor: DeviceDecompressor::new(gpu, &DecompressOptions::default())?,
            original: input,
            buffer_len,
            slot_len,
            frame_lens: vec![0; count],
            input: DeviceBuffer::from_host(gpu, input)?,
            frames: DeviceBuffer::new(gpu, count * slot_len)?,
            output: DeviceBuffer::new(gpu, input.len())?,
        })
    }
}

/// Gives each of `inputs` the next `room` bytes of `output`, or what is left of it.
fn jobs<'a>(
    inputs: impl ExactSizeIterator<Item = gfsst_gpu::Result<DeviceSlice<'a>>>,
    mut output: DeviceSliceMut<'a>,
    room: usize,
) -> Result<Vec<(DeviceSlice<'a>, DeviceSliceMut<'a>)>> {
    let mut jobs = Vec::with_capacity(inputs.len());
    for input in inputs {
        let (len, own);
        len = room.min(output.len());
        (own, output) = output.split_at(len)?;
        jobs.push((input?, own));
    }
    Ok(jobs)
}

impl RoundTrip for DeviceBatch<'_> {
    fn run(&mut self, direction: Direction) -> Result<()> {
        let Self { compressor, decompressor, frame_lens, input, frames, output, .. } = self;
        let (queue, buffer_len, slot_len) =
            (Queue::new(self.device.stream()), self.buffer_len, self.slot_len);
        if direction == Direction::Encode {
            let buffer = |start: usize| input.slice(start..input.len().min(start + buffer_len));
            let buffers = (0..input.len()).step_by(buffer_len).map(buffer);
            compressor.queue(queue, &mut jobs(buffers, frames.slice_mut(..)?, slot_len)?)?;
            for (len, result) in frame_lens.iter_mut().zip(compressor.results()?) {
                *len = result.clone()?;
            }
            return Ok(());
        }
        let frame = |(slot, len)| frames.slice(slot * slot_len..slot * slot_len + len);
        let inputs = frame_lens.iter().enumerate().map(frame);
        decompressor.queue(queue, &mut jobs(inputs, output.slice_mut(..)?, buffer_len)?)?;
        Ok(decompressor.results()?.iter().try_for_each(|result| result.clone().map(drop))?)
    }

    fn check(&self, direction: Direction) -> Result<()> {
        if direction == Direction::Decode {
            return ensure_same(self.original, &self.output.to_host(..)?);
        }
        let (mut cpu, frames) =
            (gfsst_core::Compressor::new(&self.options)?, self.frames.to_host(..)?);
        let found = frames.chunks(self.slot_len).zip(&self.frame_lens);
        for (number, (buffer, (slot, &len))) in
            self.original.chunks(self.buffer_len).zip(found).enumerate()
        {
            ensure_same(&cpu.compress(buffer)?, &slot[..len])
                .with_context(|| format!("frame {number}"))?;
        }
        Ok(())
    }

    fn compressed_len(&self) -> usize {
        self.frame_lens.iter().sum()
    }
}
