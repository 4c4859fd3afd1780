//! Seeded inputs, and the CPU contexts that the tests put them through.

use gfsst_pipeline::{Backend, CompressOptions, Compressor, DecompressOptions, Decompressor};

/// Words from a vocabulary that depends on `seed`, so that each seed trains another table.
pub fn text(seed: u64, len: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut word = || (0..rng.usize(2..9)).map(|_| rng.lowercase()).chain([' ']).collect();
    let words: Vec<String> = (0..60).map(|_| word()).collect();
    let mut text = Vec::with_capacity(len + 9);
    while text.len() < len {
        text.extend(words[rng.usize(..words.len())].as_bytes());
    }
    text.truncate(len);
    text
}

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
