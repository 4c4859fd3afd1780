use gfsst_gpu::{
    CompressOptions, DecompressOptions, DeviceBuffer, DeviceCompressor, DeviceDecompressor, Error,
    Gpu, Stream,
};

fn main() -> Result<(), Error> {
    let (gpu, text) = (Gpu::new(0)?, b"north gate, north pier, ".repeat(1000));
    let mut compressor = DeviceCompressor::new(gpu, &CompressOptions::default())?;
    let input = DeviceBuffer::from_host(gpu, &text)?;
    let mut frame = DeviceBuffer::new(gpu, compressor.max_compressed_len(text.len()))?;
    let len = compressor.compress_into(Stream::DEFAULT, input.slice(..)?, frame.slice_mut(..)?)?;

    let mut decompressor = DeviceDecompressor::new(gpu, &DecompressOptions::default())?;
    let mut output = DeviceBuffer::new(gpu, text.len())?;
    decompressor.decompress_into(Stream::DEFAULT, frame.slice(..len)?, output.slice_mut(..)?)?;
    assert_eq!(output.to_host(..)?, text);
    Ok(())
}
