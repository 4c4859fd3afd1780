//! Encodes the lines of a file as a column in device memory, and decodes it there. Needs a GPU.
//!
//! `cargo run --release -p gfsst-gpu --example device_column -- [FILE]`

use gfsst_gpu::{DeviceBuffer, DeviceRowCodec, Gpu, Level, Result, Stream};

fn main() -> Result<()> {
    let text = match std::env::args_os().nth(1) {
        Some(path) => std::fs::read(path)?,
        None => include_bytes!("../LICENSE-APACHE").to_vec(),
    };
    let mut line_ends = vec![0];
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        line_ends.push(line_ends[line_ends.len() - 1] + line.len() as i64);
    }

    let (gpu, stream) = (Gpu::new(0)?, Stream::DEFAULT);
    let bytes = DeviceBuffer::from_host(gpu, &text)?;
    let mut offsets = DeviceBuffer::from_host(gpu, &line_ends)?;
    let mut codes = DeviceBuffer::new(gpu, 2 * text.len())?;
    let mut code_offsets = DeviceBuffer::<i64>::new(gpu, line_ends.len())?;

    let (rows, starts) = (bytes.slice(..)?, offsets.slice(..)?);
    let table = DeviceRowCodec::train(gpu, stream, rows, starts, Level::Default)?;
    let mut codec = DeviceRowCodec::new(gpu, &table)?;
    let len =
        codec.encode(stream, rows, starts, codes.slice_mut(..)?, code_offsets.slice_mut(..)?)?;
    println!("{} rows: {} bytes to {len} codes", line_ends.len() - 1, text.len());

    let mut decoded = DeviceBuffer::new(gpu, text.len())?;
    let (rows, starts) = (codes.slice(..len)?, code_offsets.slice(..)?);
    codec.decode(stream, rows, starts, decoded.slice_mut(..)?, offsets.slice_mut(..)?)?;
    assert!(decoded.to_host(..)? == text && offsets.to_host(..)? == line_ends);
    Ok(())
}
