//! Compresses a file at each level, and reads a piece from the middle of each frame.
//!
//! `cargo run --release -p gfsst-core --example range_read -- [FILE]`

use gfsst_core::{CompressOptions, Compressor, Level, RangeReader, Result};

fn main() -> Result<()> {
    let input = match std::env::args_os().nth(1) {
        Some(path) => std::fs::read(path)?,
        None => include_bytes!("../LICENSE-APACHE").to_vec(),
    };
    for level in [Level::Fast, Level::Default, Level::Best] {
        let mut compressor = Compressor::new(&CompressOptions::default().with_level(level))?;
        let frame = compressor.compress(&input)?;
        println!("{level:?}: {} bytes to {}", input.len(), frame.len());

        let (offset, mut piece) = (input.len() as u64 / 2, [0; 40]);
        let len = RangeReader::open(frame)?.read_at(offset, &mut piece)?;
        println!("  at {offset}: \"{}\"", piece[..len].escape_ascii());
    }
    Ok(())
}
