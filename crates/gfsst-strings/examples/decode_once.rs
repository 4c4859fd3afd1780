//! Decodes a file once on a chosen CPU path, so that an emulator's trace can count the instructions.
//!
//! `decode_once save FORM TEXT FILE` makes the file: `frame`, or lines under the codec of that name.
//! `decode_once ISA FILE` decodes it, between two marks on standard error.

use std::error::Error;
use std::fs;

use gfsst_codec::arch::Isa;
use gfsst_core::{DecompressOptions, Decompressor, FileKind};
use gfsst_strings::{Codec, Options, Strings, lines};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CODECS: [(&str, Codec); 4] = [
    ("fsst", Codec::Fsst),
    ("wide", Codec::Wide),
    ("packed", Codec::Packed),
    ("edits", Codec::Edits),
];

fn main() -> Result<()> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [_, form, text, file] => Ok(fs::write(file, save(form, &fs::read(text)?)?)?),
        [isa, file] => decode(isa, fs::read(file)?),
        _ => Err("usage: decode_once save FORM TEXT FILE, or decode_once ISA FILE".into()),
    }
}

fn save(form: &str, text: &[u8]) -> Result<Vec<u8>> {
    if form == "frame" {
        return Ok(gfsst_core::compress(text)?);
    }
    let (_, codec) = CODECS.into_iter().find(|codec| codec.0 == form).ok_or("no such form")?;
    let options = Options::default().with_codec(codec).with_dictionary(false);
    Ok(lines::compress(text, Vec::new(), &options)?)
}

fn decode(isa: &str, file: Vec<u8>) -> Result<()> {
    Isa::supported()
        .find(|own| own.name() == isa)
        .ok_or("this CPU lacks that path")?
        .make_default();
    if FileKind::of(&file)? == FileKind::Strings {
        let strings = Strings::from_bytes(file)?.with_threads(1)?;
        // The first call checks the pages and prepares the table, which no path changes.
        let mut decoded = strings.decode::<i32>()?;
        marked(|| strings.decode_into(&mut decoded))?;
    } else {
        let mut context = Decompressor::new(&DecompressOptions::default().with_threads(1))?;
        let mut decoded = context.decompress(&file)?;
        marked(|| context.decompress_into(&file, &mut decoded))?;
    }
    Ok(())
}

fn marked<T>(work: impl FnOnce() -> T) -> T {
    eprintln!("mark");
    let result = work();
    eprintln!("mark");
    result
}
