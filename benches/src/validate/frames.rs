//! Every way to write a frame, against every way to read one.

use anyhow::{Context, Result};
use gfsst_pipeline::{
    Backend, CompressOptions, Compressor, DecompressOptions, Decompressor, Level,
};

use crate::mismatch::ensure_same;

type Transform = Box<dyn FnMut(&[u8]) -> Result<Vec<u8>>>;

/// Contexts that are reused from input to input, as a caller's would be.
pub struct Backends {
    writers: Vec<(&'static str, Transform)>,
    readers: Vec<(&'static str, Transform)>,
}

impl Backends {
    pub fn new(level: Level) -> Result<Self> {
        let mut backends = Self { writers: Vec::new(), readers: Vec::new() };
        for (name, backend, threads) in
            [("one thread", Backend::Cpu, 1), ("three threads", Backend::Cpu, 3)]
        {
            let options = CompressOptions::default().with_level(level).with_threads(threads);
            let mut compressor = Compressor::new(backend, &options)?;
            backends.writers.push((name, Box::new(move |input| Ok(compressor.compress(input)?))));
            let options = DecompressOptions::default().with_threads(threads);
            let mut decompressor = Decompressor::new(backend, &options)?;
            backends
                .readers
                .push((name, Box::new(move |frame| Ok(decompressor.decompress(frame)?))));
        }
        Ok(backends)
    }

    /// Checks that all writers make the same frame, and that all readers restore `input` from it.
    pub fn cross(&mut self, input: &[u8]) -> Result<()> {
        let mut first = None;
        for (name, write) in &mut self.writers {
            let frame = write(input).with_context(|| format!("writing with {name}"))?;
            let (first_name, first) = first.get_or_insert_with(|| (*name, frame.clone()));
            ensure_same(first, &frame).with_context(|| format!("{name} against {first_name}"))?;
        }
        let (_, frame) = first.context("there is no writer")?;
        for (name, read) in &mut self.readers {
            read(&frame)
                .and_then(|output| ensure_same(input, &output))
                .with_context(|| format!("reading with {name}"))?;
        }
        Ok(())
    }
}
