//! Frames through device buffers at odd addresses, with no room to spare.

use anyhow::Result;
use gfsst_gpu::{
    CompressOptions, DecompressOptions, DeviceCompressor, DeviceDecompressor, DeviceSlice,
    DeviceSliceMut,
};

use super::Device;

/// Returns what `call` makes of `input`, with both buffers at odd device addresses.
fn unaligned(
    device: &Device,
    input: &[u8],
    capacity: usize,
    call: impl FnOnce(DeviceSlice, DeviceSliceMut) -> gfsst_gpu::Result<usize>,
) -> Result<Vec<u8>> {
    let (before_input, before_output) = (input.len() % 13, input.len() % 11);
    let input = device.upload(&[&vec![0; before_input], input].concat())?;
    let mut output = device.junk(before_output + capacity)?;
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
