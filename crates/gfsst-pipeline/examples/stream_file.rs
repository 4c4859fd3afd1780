//! Streams a file through a compressor and back, and prints where the time went.
//!
//! `cargo run --release -p gfsst-pipeline --example stream_file -- [FILE]`

use std::fs::File;
use std::io;

use gfsst_pipeline::{
    Backend, CompressOptions, Compressor, DecompressOptions, Decompressor, Reader, Result, Writer,
};

fn main() -> Result<()> {
    let compressor = Compressor::new(Backend::Auto, &CompressOptions::default())?;
    let mut writer = Writer::new(compressor, Vec::new());
    let len = match std::env::args_os().nth(1) {
        Some(path) => io::copy(&mut File::open(path)?, &mut writer)?,
        None => io::copy(&mut &include_bytes!("../LICENSE-APACHE")[..], &mut writer)?,
    };
    let (frame, stats) = writer.finish()?;

    let decompressor = Decompressor::new(Backend::Auto, &DecompressOptions::default())?;
    let mut reader = Reader::new(decompressor, &frame[..]);
    let restored = io::copy(&mut reader, &mut io::sink())?;

    println!("{len} bytes to {}, and back to {restored}", frame.len());
    for (phase, time) in stats.phases().chain(reader.stats().phases()) {
        println!("  {phase:<16} {time:.1?}");
    }
    Ok(())
}
