//! Describes compressed files from their indexes.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use gfsst_pipeline::RangeReader;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::args::Args;
use crate::input::{self, Input};
use crate::output::Output;
use crate::report::ratio;

/// The width at which the symbols of `-lv` wrap.
const LINE_WIDTH: usize = 100;

#[derive(Serialize)]
struct FileListing {
    file: String,
    frames: u64,
    segments: usize,
    compressed_bytes: u64,
    decompressed_bytes: u64,
    ratio: f64,
    /// Each is kept as text, which takes a fraction of the memory of its symbols as strings.
    #[serde(skip_serializing_if = "Option::is_none")]
    segment_list: Option<Vec<Box<RawValue>>>,
}

#[derive(Serialize)]
struct SegmentListing {
    frame: u64,
    compressed_offset: u64,
    compressed_bytes: u64,
    decompressed_offset: u64,
    decompressed_bytes: u64,
    symbols: Vec<String>,
}

pub fn list(args: &Args) -> Result<ExitCode> {
    let mut output = BufWriter::new(Output::stdout()?);
    let mut listings = Vec::new();
    let code = crate::for_each_file(&args.files, |path| {
        let reader = RangeReader::open(Input::open_compressed(args, path)?.to_seekable()?)?;
        let mut listing = FileListing::new(path, &reader);
        let described = if args.verbose { listing.segments } else { 0 };
        let mut segments = (0..described).map(|number| SegmentListing::new(&reader, number));
        if args.json {
            let as_text = segments.map(|segment| Ok(to_raw_value(&segment?)?));
            listing.segment_list =
                args.verbose.then(|| as_text.collect::<Result<_>>()).transpose()?;
        } else {
            listing.print(&input::name(path), listings.is_empty() || args.verbose, &mut output)?;
            (0..)
                .zip(&mut segments)
                .try_for_each(|(number, segment)| segment?.print(number, &mut output))?;
            output.flush()?;
        }
        listings.push(listing);
        Ok(())
    });
    if args.json {
        serde_json::to_writer_pretty(&mut output, &listings)?;
        writeln!(output)?;
        output.flush()?;
    }
    Ok(code)
}

impl FileListing {
    fn new(path: &Path, reader: &RangeReader<File>) -> Self {
        Self {
            file: path.to_string_lossy().into(),
            frames: reader.frame_count(),
            segments: reader.segments().len(),
            compressed_bytes: reader.compressed_len(),
            decompressed_bytes: reader.decompressed_len(),
            ratio: ratio(reader.decompressed_len(), reader.compressed_len()),
            segment_list: None,
        }
    }

    fn print(&self, name: &str, with_heading: bool, output: &mut impl Write) -> Result<()> {
        if with_heading {
            writeln!(output, "  Frames  Segments     Compressed   Decompressed   Ratio  File")?;
        }
        let Self { frames, segments, compressed_bytes, decompressed_bytes, ratio, .. } = self;
        write!(output, "{frames:>8} {segments:>9} {compressed_bytes:>14} ")?;
        Ok(writeln!(output, "{decompressed_bytes:>14} {ratio:>7.3}  {name}")?)
    }
}

impl SegmentListing {
    fn new(reader: &RangeReader<File>, number: usize) -> Result<Self> {
        let info = &reader.segments()[number];
        let (compressed, decompressed) = (info.compressed_range(), info.decompressed_range());
        let table = reader.table(number)?;
        Ok(Self {
            frame: info.frame(),
            compressed_offset: compressed.start,
            compressed_bytes: compressed.end - compressed.start,
            decompressed_offset: decompressed.start,
            decompressed_bytes: decompressed.end - decompressed.start,
            symbols: table.symbols().map(|symbol| symbol.escape_ascii().to_string()).collect(),
        })
    }

    fn print(&self, number: usize, output: &mut impl Write) -> Result<()> {
        write!(
            output,
            "segment {number} (frame {}): {} bytes at {}, stored as {} at {}, ratio {:.3}, {} symbols",
            self.frame,
            self.decompressed_bytes,
            self.decompressed_offset,
            self.compressed_bytes,
            self.compressed_offset,
            ratio(self.decompressed_bytes, self.compressed_bytes),
            self.symbols.len(),
        )?;
        let mut column = LINE_WIDTH;
        for (code, symbol) in self.symbols.iter().enumerate() {
            let entry = format!(" {code}:\"{symbol}\"");
            if column + entry.len() > LINE_WIDTH {
                write!(output, "\n ")?;
                column = 1;
            }
            write!(output, "{entry}")?;
            column += entry.len();
        }
        Ok(writeln!(output)?)
    }
}
