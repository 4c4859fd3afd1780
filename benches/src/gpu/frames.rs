//! Frames in device memory.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, ensure};
use cudarc::driver::CudaSlice;
use gfsst_gpu::{
    CompressOptions, DecompressOptions, DeviceCompressor, DeviceDecompressor, DeviceSlice,
    DeviceSliceMut, Stats,
};

use super::{Device, timed};
use crate::cycles::Subject;

/// One input on the device, with contexts and buffers for its round trip.
pub struct DeviceSubject {
    device: Device,
    compressor: DeviceCompressor,
    decompressor: DeviceDecompressor,
    input: Rc<CudaSlice<u8>>,
    frame: CudaSlice<u8>,
    frame_len: usize,
    output: CudaSlice<u8>,
    output_len: usize,
}

impl DeviceSubject {
    pub fn new(
        device: &Device,
        input: Rc<CudaSlice<u8>>,
        options: &CompressOptions,
    ) -> Result<Self> {
        let compressor = DeviceCompressor::new(device.gpu, options)?;
        Ok(Self {
            device: device.clone(),
            decompressor: DeviceDecompressor::new(device.gpu, &DecompressOptions::default())?,
            frame: device.zeros(compressor.max_compressed_len(input.len()))?,
            frame_len: 0,
            output: device.zeros(input.len())?,
            output_len: 0,
            compressor,
            input,
        })
    }

    /// The frame that the last compression wrote.
    pub fn frame(&self) -> Result<Vec<u8>> {
        self.device.download(&self.frame.slice(..self.frame_len))
    }

    /// Fails unless the last decompression gave `input`.
    pub fn check(&self, input: &[u8]) -> Result<()> {
        ensure!(self.output_len == input.len(), "the length is wrong");
        self.device.ensure_same(input, &self.output)
    }

    /// Stands in for a compression.
    pub fn set_frame(&mut self, frame: &[u8]) -> Result<()> {
        self.frame_len = frame.len();
        self.frame = self.device.upload(frame)?;
        Ok(())
    }
}

impl Subject for DeviceSubject {
    fn compress(&mut self) -> Result<(Duration, &Stats)> {
        let Self { device, compressor, .. } = self;
        let (input, frame) = (device.lend(&*self.input), device.lend_mut(&mut self.frame));
        let (time, len) = timed(|| Ok(compressor.compress_into(device.stream(), input, frame)?))?;
        self.frame_len = len;
        Ok((time, compressor.stats()))
    }

    fn decompress(&mut self) -> Result<(Duration, &Stats)> {
        let Self { device, decompressor, .. } = self;
        let frame = self.frame.slice(..self.frame_len);
        let (frame, output) = (device.lend(&frame), device.lend_mut(&mut self.output));
        let (time, len) =
            timed(|| Ok(decompressor.decompress_into(device.stream(), frame, output)?))?;
        self.output_len = len;
        Ok((time, decompressor.stats()))
    }

    fn compressed_len(&self) -> usize {
        self.frame_len
    }

    fn take_output(&mut self) -> Result<Vec<u8>> {
        let output = self.device.download(&self.output.slice(..self.output_len))?;
        self.device.stream.memset_zeros(&mut self.output)?;
        self.device.wait().map(|()| output)
    }
}

/// Returns what `call` makes of `input`, with both buffers at odd device addresses.
fn unaligned(
    device: &Device,
    input: &[u8],
    capacity: usize,
    call: impl FnOnce(DeviceSlice, DeviceSliceMut) -> gfsst_gpu::Result<usize>,
) -> Result<Vec<u8>> {
    let (before_input, before_output) = (input.len() % 13, input.len() % 11);
    let input = device.upload(&[&vec![0; before_input], input].concat())?;
    let mut output = device.zeros(before_output + capacity)?;
    let (input, mut output) = (input.slice(before_input..), output.slice_mut(before_output..));
    let len = call(device.lend(&input), device.lend_mut(&mut output))?;
    device.download(&output.slice(..len))
}

/// A function that compresses through device buffers of exact size and varying alignment.
pub fn writer(
    device: Device,
    options: &CompressOptions,
) -> Result<impl FnMut(&[u8]) -> Result<Vec<u8>> + use<>> {
    let mut compressor = DeviceCompressor::new(device.gpu, options)?;
    Ok(move |input: &[u8]| {
        let capacity = compressor.max_compressed_len(input.len());
        unaligned(&device, input, capacity, |from, to| {
            compressor.compress_into(device.stream(), from, to)
        })
    })
}

/// As [`writer`], for decompression.
pub fn reader(device: Device) -> Result<impl FnMut(&[u8]) -> Result<Vec<u8>>> {
    let mut decompressor = DeviceDecompressor::new(device.gpu, &DecompressOptions::default())?;
    Ok(move |frame: &[u8]| {
        // If the headers are damaged, that is for the device to find.
        let capacity = gfsst_core::decompressed_len(frame).unwrap_or(0).try_into()?;
        unaligned(&device, frame, capacity, |from, to| {
            decompressor.decompress_into(device.stream(), from, to)
        })
    })
}
