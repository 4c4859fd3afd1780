//! Describes compressed files from their indexes.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use gfsst_pipeline::{RangeReader, SegmentInfo, SymbolTable};
use gfsst_strings::PartInfo;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::args::Args;
use crate::files::Files;
use crate::input::{self, Input};
use crate::names::printable;
use crate::output::Output;
use crate::report::ratio;
use crate::saved::{Saved, Start, table_name};
use crate::{lines, spool, table};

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
    /// The tables that its frames name.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    needs_tables: BTreeSet<String>,
    /// Each is kept as text, which takes a fraction of the memory of its symbols as strings.
    #[serde(skip_serializing_if = "Option::is_none")]
    segment_list: Option<Vec<Box<RawValue>>>,
    #[serde(flatten)]
    saved: Option<SavedListing>,
    #[serde(flatten)]
    strings: Option<StringsListing>,
    #[serde(flatten)]
    table: Option<TableListing>,
}

/// What the index of a table of rows and columns says.
#[derive(Serialize)]
pub struct TableListing {
    pub kind: &'static str,
    pub rows: usize,
    #[serde(skip)]
    pub groups: usize,
    #[serde(skip)]
    pub compressed_bytes: u64,
    pub column_list: Vec<ColumnListing>,
}

#[derive(Serialize)]
pub struct ColumnListing {
    pub name: String,
    #[serde(rename = "type")]
    pub data_type: String,
    pub encodings: Vec<String>,
    pub nulls: usize,
    pub compressed_bytes: u64,
    pub decompressed_bytes: u64,
}

#[derive(Serialize)]
struct StringsListing {
    kind: &'static str,
    rows: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    part_list: Option<Vec<PartListing>>,
}

#[derive(Serialize)]
struct PartListing {
    encoding: String,
    rows: usize,
    nulls: usize,
    values: usize,
    compressed_bytes: u64,
    decompressed_bytes: u64,
}

#[derive(Serialize)]
struct SavedListing {
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    rows: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    symbol_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    symbols: Option<Vec<String>>,
}

#[derive(Serialize)]
struct SegmentListing {
    frame: u64,
    compressed_offset: u64,
    compressed_bytes: u64,
    decompressed_offset: u64,
    decompressed_bytes: u64,
    /// The table that it names. It then has no symbols of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    needs_table: Option<String>,
    symbols: Vec<String>,
}

pub fn list(args: &Args, files: &Files) -> Result<ExitCode> {
    let mut output = BufWriter::new(Output::stdout()?);
    let mut listings = Vec::new();
    let code = files.for_each(|path| {
        let input = Input::open_compressed(args, path)?;
        let start = Start::read(&input)?;
        let printout = (!args.json).then_some(Printout {
            name: input::name(path),
            with_heading: listings.is_empty() || args.verbose,
            output: &mut output,
        });
        let listing = match start.saved(false)? {
            Some(saved) => list_saved(args, path, &saved, printout),
            None if start.is_strings() => {
                list_strings(args, path, lines::parts(&input, &start)?, printout)
            }
            None if start.is_table() => {
                list_table(path, table::describe(&input, &start)?, printout)
            }
            None => list_frames(args, path, &spool::open(&input, &start, None)?, printout),
        };
        output.flush()?;
        input.check_unchanged()?;
        listings.push(listing?);
        Ok(())
    });
    if args.json {
        serde_json::to_writer_pretty(&mut output, &listings)?;
        writeln!(output)?;
        output.flush()?;
    }
    Ok(code)
}

/// Where a file's listing is printed, unless it is kept for the JSON.
struct Printout<'a> {
    name: String,
    with_heading: bool,
    output: &'a mut dyn Write,
}

fn list_frames(
    args: &Args,
    path: &Path,
    reader: &RangeReader<File>,
    printout: Option<Printout>,
) -> Result<FileListing> {
    let mut listing = FileListing {
        frames: reader.frame_count(),
        segments: reader.segments().len(),
        needs_tables: reader
            .segments()
            .iter()
            .filter_map(SegmentInfo::table_id)
            .map(table_name)
            .collect(),
        ..FileListing::new(path, reader.compressed_len(), reader.decompressed_len())
    };
    let described = if args.verbose { listing.segments } else { 0 };
    let segments = (0..described).map(|number| SegmentListing::new(reader, number));
    if let Some(mut printout) = printout {
        for name in &listing.needs_tables {
            printout.name += &format!(" (needs the table {name})");
        }
        listing.print(&mut printout)?;
        segments
            .enumerate()
            .try_for_each(|(number, segment)| segment?.print(number, printout.output))?;
    } else if args.verbose {
        let as_text = segments.map(|segment| Ok(to_raw_value(&segment?)?));
        listing.segment_list = Some(as_text.collect::<Result<_>>()?);
    }
    Ok(listing)
}

fn list_saved(
    args: &Args,
    path: &Path,
    saved: &Saved,
    printout: Option<Printout>,
) -> Result<FileListing> {
    let listing = FileListing::new(path, saved.compressed_len, saved.decompressed_len);
    let symbols = args.verbose.then(|| escaped_symbols(&saved.table));
    if let Some(mut printout) = printout {
        printout.name += &format!(" ({})", saved.describe());
        listing.print(&mut printout)?;
        print_symbols(symbols.as_deref().unwrap_or_default(), printout.output)?;
    }
    let kind = if saved.rows.is_some() { "column" } else { "table" };
    let name = saved.rows.is_none().then(|| table_name(saved.table.id()));
    let saved =
        SavedListing { kind, rows: saved.rows, name, symbol_count: saved.table.len(), symbols };
    Ok(FileListing { saved: Some(saved), ..listing })
}

fn list_strings(
    args: &Args,
    path: &Path,
    (parts, compressed_len): (Vec<PartInfo>, u64),
    printout: Option<Printout>,
) -> Result<FileListing> {
    let sum = |of: fn(&PartInfo) -> u64| parts.iter().map(of).fold(0, u64::saturating_add);
    let (rows, len) = (sum(|part| part.rows as u64), sum(|part| part.lines_len));
    let listing =
        FileListing { segments: parts.len(), ..FileListing::new(path, compressed_len, len) };
    let part_list = args.verbose.then(|| parts.iter().map(PartListing::new).collect::<Vec<_>>());
    if let Some(mut printout) = printout {
        printout.name += &format!(" (strings, {rows} rows)");
        listing.print(&mut printout)?;
        let mut parts = part_list.iter().flatten().enumerate();
        parts.try_for_each(|(number, part)| part.print(number, printout.output))?;
    }
    Ok(FileListing {
        strings: Some(StringsListing { kind: "strings", rows, part_list }),
        ..listing
    })
}

fn list_table(path: &Path, table: TableListing, printout: Option<Printout>) -> Result<FileListing> {
    let lens = table.column_list.iter().map(|column| column.decompressed_bytes);
    let listing = FileListing::new(path, table.compressed_bytes, lens.fold(0, u64::saturating_add));
    let listing = FileListing { segments: table.groups, ..listing };
    if let Some(mut printout) = printout {
        printout.name += &format!(" (table, {} rows)", table.rows);
        listing.print(&mut printout)?;
        table.column_list.iter().try_for_each(|column| column.print(printout.output))?;
    }
    Ok(FileListing { table: Some(table), ..listing })
}

impl ColumnListing {
    /// Prints its sizes under those of its file.
    fn print(&self, output: &mut dyn Write) -> Result<()> {
        let Self { name, data_type, compressed_bytes, decompressed_bytes, .. } = self;
        let ratio = ratio(*decompressed_bytes, (*compressed_bytes).max(1));
        let description = format!("{name} {data_type}: {}", self.encodings.join(", "));
        write!(output, "{compressed_bytes:>33} {decompressed_bytes:>14} {ratio:>7.3}    ")?;
        Ok(writeln!(output, "{}", printable(description.as_ref()))?)
    }
}

impl PartListing {
    fn new(part: &PartInfo) -> Self {
        Self {
            encoding: part.encoding.to_string(),
            rows: part.rows,
            nulls: part.nulls,
            values: part.values,
            compressed_bytes: part.compressed_len,
            decompressed_bytes: part.lines_len,
        }
    }

    fn print(&self, number: usize, output: &mut dyn Write) -> Result<()> {
        let Self { encoding, rows, nulls, values, compressed_bytes, decompressed_bytes } = self;
        let ratio = ratio(*decompressed_bytes, *compressed_bytes);
        write!(output, "part {number}: {encoding}, {rows} rows, {nulls} nulls, {values} values, ")?;
        Ok(writeln!(
            output,
            "{decompressed_bytes} bytes stored as {compressed_bytes}, ratio {ratio:.3}"
        )?)
    }
}

impl FileListing {
    fn new(path: &Path, compressed_bytes: u64, decompressed_bytes: u64) -> Self {
        Self {
            file: path.to_string_lossy().into(),
            frames: 0,
            segments: 0,
            compressed_bytes,
            decompressed_bytes,
            ratio: ratio(decompressed_bytes, compressed_bytes),
            needs_tables: BTreeSet::new(),
            segment_list: None,
            saved: None,
            strings: None,
            table: None,
        }
    }

    fn print(&self, Printout { name, with_heading, output }: &mut Printout) -> Result<()> {
        if *with_heading {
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
        Ok(Self {
            frame: info.frame(),
            compressed_offset: compressed.start,
            compressed_bytes: compressed.end - compressed.start,
            decompressed_offset: decompressed.start,
            decompressed_bytes: decompressed.end - decompressed.start,
            needs_table: info.table_id().map(table_name),
            symbols: match info.table_id() {
                Some(_) => Vec::new(),
                None => escaped_symbols(&reader.table(number)?),
            },
        })
    }

    fn print(&self, number: usize, output: &mut dyn Write) -> Result<()> {
        let table = match &self.needs_table {
            Some(name) => format!("needs the table {name}"),
            None => format!("{} symbols", self.symbols.len()),
        };
        writeln!(
            output,
            "segment {number} (frame {}): {} bytes at {}, stored as {} at {}, ratio {:.3}, {table}",
            self.frame,
            self.decompressed_bytes,
            self.decompressed_offset,
            self.compressed_bytes,
            self.compressed_offset,
            ratio(self.decompressed_bytes, self.compressed_bytes),
        )?;
        print_symbols(&self.symbols, output)
    }
}

fn escaped_symbols(table: &SymbolTable) -> Vec<String> {
    table.symbols().map(|symbol| symbol.escape_ascii().to_string()).collect()
}

fn print_symbols(symbols: &[String], output: &mut dyn Write) -> Result<()> {
    let mut line = String::new();
    for (code, symbol) in symbols.iter().enumerate() {
        let entry = format!(" {code}:\"{symbol}\"");
        if 1 + line.len() + entry.len() > LINE_WIDTH {
            writeln!(output, " {}", std::mem::take(&mut line))?;
        }
        line += &entry;
    }
    if !line.is_empty() {
        writeln!(output, " {line}")?;
    }
    Ok(())
}
