//! A round trip in device memory, for the benchmark that prints the time of each phase.

use std::time::Duration;

use anyhow::Result;
use cudarc::driver::CudaSlice;
use gfsst_gpu::{CompressOptions, DecompressOptions, DeviceCompressor, DeviceDecompressor, Stats};

use super::{Device, timed};
use crate::cycles::Subject;

/// One input on the device, with contexts and buffers for its round trip.
pub struct DeviceSubject {
    device: Device,
    compressor: DeviceCompressor,
    decompressor: DeviceDecompressor,
    input: CudaSlice<u8>,
    frame: CudaSlice<u8>,
    frame_len: usize,
    output: CudaSlice<u8>,
    output_len: usize,
}

impl DeviceSubject {
    pub fn new(device: &Device, input: &[u8], options: &CompressOptions) -> Result<Self> {
        let compressor = DeviceCompressor::new(device.gpu, options)?;
        Ok(Self {
            device: device.clone(),
            decompressor: DeviceDecompressor::new(device.gpu, &DecompressOptions::default())?,
            frame: device.junk(compressor.max_compressed_len(input.len()))?,
            frame_len: 0,
            output: device.junk(input.len())?,
            output_len: 0,
            compressor,
            input: device.upload(input)?,
        })
    }
}

impl Subject for DeviceSubject {
    fn compress(&mut self) -> Result<(Duration, &Stats)> {
        let Self { device, compressor, .. } = self;
        let (input, frame) = (device.lend(&self.input), device.lend_mut(&mut self.frame));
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
        self.device.spoil(&mut self.output).map(|()| output)
    }
}
