//! Seeded inputs, and the CPU contexts that the tests put them through.

use gfsst_pipeline::{Backend, CompressOptions, Compressor, DecompressOptions, Decompressor};
pub use gfsst_testkit::text;

/// Text with a stretch of noise in the middle, which is stored raw.
pub fn mixed(seed: u64, len: usize) -> Vec<u8> {
    let mut data = text(seed, len);
    fastrand::Rng::with_seed(seed).fill(&mut data[len / 2..][..len / 8]);
    data
}

pub fn segments_of(size: usize) -> CompressOptions {
    CompressOptions::default().with_segment_size(size)
}

pub fn compressor(options: &CompressOptions) -> Compressor {
    Compressor::new(Backend::Cpu, options).unwrap()
}

pub fn decompressor(threads: usize) -> Decompressor {
    Decompressor::new(Backend::Cpu, &DecompressOptions::default().with_threads(threads)).unwrap()
}

pub fn frame(data: &[u8], options: &CompressOptions) -> Vec<u8> {
    compressor(options).compress(data).unwrap()
}
