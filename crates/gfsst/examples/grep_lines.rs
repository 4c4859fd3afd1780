//! Compresses the lines of a text file as a column, and prints those that match a `LIKE` pattern.
//!
//! Run it with `cargo run -p gfsst --example grep_lines -- README.md '%GPU%'`.

use std::error::Error;
use std::{env, fs, io};

use gfsst::{Options, Predicate, Strings, lines};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [path, pattern] = &arguments[..] else {
        return Err("usage: grep_lines FILE PATTERN".into());
    };
    let text = fs::read(path)?;
    let saved = lines::compress(&text[..], Vec::new(), &Options::default())?;
    eprintln!("{} bytes became {}", text.len(), saved.len());

    let strings = Strings::from_bytes(saved)?;
    let found = strings.filter(&strings.matches(Predicate::Like(pattern))?)?;
    Ok(lines::write(&found, io::stdout().lock())?)
}
