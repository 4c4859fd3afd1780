//! Every way to write a frame, against every way to read one.

use std::io::{Read, Write};

use anyhow::{Context, Result};
use gfsst_pipeline::{
    Backend, CompressOptions, Compressor, DecompressOptions, Decompressor, RangeReader, Reader,
    Writer,
};

use crate::gpu::{Device, unaligned};
use crate::mismatch::ensure_same;

/// Pieces of this length fall across every edge of a tile, a block and a segment.
const PIECE_LEN: usize = 50_021;

type Transform = Box<dyn FnMut(&[u8]) -> Result<Vec<u8>>>;

/// Contexts that are reused from input to input, as a caller's would be.
#[derive(Default)]
pub struct Backends {
    writers: Vec<(&'static str, Transform)>,
    readers: Vec<(&'static str, Transform)>,
}

impl Backends {
    pub fn new(device: &Device, options: &CompressOptions) -> Result<Self> {
        let mut all = Self::default();
        for (name, backend, threads) in [
            ("the CPU on one thread", Backend::Cpu, 1),
            ("the CPU on three threads", Backend::Cpu, 3),
            ("the GPU from host memory", Backend::Gpu, 0),
        ] {
            let mut compressor = Compressor::new(backend, &options.clone().with_threads(threads))?;
            all.writers.push((name, Box::new(move |input| Ok(compressor.compress(input)?))));
            let options = DecompressOptions::default().with_threads(threads);
            let mut decompressor = Decompressor::new(backend, &options)?;
            all.readers.push((name, Box::new(move |frame| Ok(decompressor.decompress(frame)?))));
        }
        let name = "the GPU in device memory";
        all.writers.push((name, Box::new(unaligned::writer(device.clone(), options)?)));
        all.readers.push((name, Box::new(unaligned::reader(device.clone())?)));

        let mut compressor = Compressor::new(Backend::Cpu, options)?;
        all.writers.push(("a stream", Box::new(move |input| write_stream(&mut compressor, input))));
        all.readers.push(("a stream", Box::new(read_stream)));
        all.readers.push(("range reads", Box::new(read_ranges)));
        Ok(all)
    }

    /// Checks that all writers make the same frame, and that all readers restore `input` from it.
    pub fn cross(&mut self, input: &[u8]) -> Result<()> {
        let mut first = None;
        for (name, write) in &mut self.writers {
            let frame = write(input).with_context(|| format!("writing with {name}"))?;
            let (first_name, first) = first.get_or_insert_with(|| (*name, frame.clone()));
            ensure_same(first, &frame)
                .with_context(|| format!("the frame of {name} against that of {first_name}"))?;
        }
        self.read(&first.context("there is no writer")?.1, input)
    }

    /// Checks that all readers restore `input` from `frame`.
    pub fn read(&mut self, frame: &[u8], input: &[u8]) -> Result<()> {
        for (name, read) in &mut self.readers {
            read(frame)
                .and_then(|output| ensure_same(input, &output))
                .with_context(|| format!("reading with {name}"))?;
        }
        Ok(())
    }
}

fn write_stream(compressor: &mut Compressor, input: &[u8]) -> Result<Vec<u8>> {
    let mut writer = Writer::new(compressor, Vec::new());
    input.chunks(PIECE_LEN).try_for_each(|piece| writer.write_all(piece))?;
    Ok(writer.finish()?.0)
}

fn read_stream(frame: &[u8]) -> Result<Vec<u8>> {
    let decompressor = Decompressor::new(Backend::Cpu, &DecompressOptions::default())?;
    let mut output = Vec::new();
    Reader::new(decompressor, frame).read_to_end(&mut output)?;
    Ok(output)
}

fn read_ranges(frame: &[u8]) -> Result<Vec<u8>> {
    let reader = RangeReader::open(frame)?;
    let mut output = vec![0; reader.decompressed_len().try_into()?];
    for (offset, piece) in (0..).step_by(PIECE_LEN).zip(output.chunks_mut(PIECE_LEN)) {
        reader.read_at(offset, piece)?;
    }
    Ok(output)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_the_backend_that_disagrees() {
        let copy = |name| -> (_, Transform) { (name, Box::new(|bytes| Ok(bytes.to_vec()))) };
        let cut = |name| -> (_, Transform) { (name, Box::new(|bytes| Ok(bytes[1..].to_vec()))) };
        let error =
            |writers, readers| Backends { writers, readers }.cross(b"ab").unwrap_err().to_string();
        assert_eq!(error(vec![copy("A"), cut("B")], vec![]), "the frame of B against that of A");
        assert_eq!(error(vec![copy("A")], vec![copy("A"), cut("C")]), "reading with C");
    }
}
