//! Saves the lines of a text file as a column, and reads one of them back without the others.
//!
//! `cargo run --release -p gfsst-strings --example save_lines -- TEXT SAVED`

use std::error::Error;
use std::fs::File;
use std::io::BufReader;

use gfsst_strings::{Options, Strings, lines};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [text, saved] = &arguments[..] else { return Err("usage: save_lines TEXT SAVED".into()) };
    lines::compress(
        BufReader::new(File::open(text)?),
        File::create_new(saved)?,
        &Options::default(),
    )?;

    let strings = Strings::open(File::open(saved)?)?;
    for part in strings.parts() {
        println!(
            "{} rows as {}: {} bytes in {}",
            part.rows, part.encoding, part.decoded_len, part.compressed_len
        );
    }
    if !strings.is_empty() {
        let middle = strings.get(strings.len() / 2)?.unwrap_or_default();
        println!("The middle row is \"{}\"", middle.escape_ascii());
    }
    Ok(())
}
