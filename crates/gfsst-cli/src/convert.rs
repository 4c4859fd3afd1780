//! Compresses, decompresses or tests one input.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gfsst_pipeline::{
    CompressOptions, Compressor, DecompressOptions, Decompressor, RangeReader, Reader, SymbolTable,
    Writer,
};

use crate::args::Args;
use crate::input::{self, Input, printable};
use crate::output::{Output, Target};
use crate::report::{self, Progress, Watched};

const SUFFIX: &str = ".gfsst";
/// Bytes moved at a time where nothing else decides.
const CHUNK_LEN: usize = 256 << 10;
/// Shorter files are read, as are those in /proc and /sys, whose lengths mean nothing.
const MIN_MAPPED_LEN: u64 = 1 << 20;
/// More than a writer takes in one call, whatever its segment size.
const MAX_MAPPED_LEN: u64 = 512 << 20;
/// More than any saved table, so that a wrong file is not read to its end.
const MAX_TABLE_LEN: u64 = 64 << 10;

pub fn compressor(args: &Args) -> Result<Compressor> {
    let mut options =
        CompressOptions::default().with_level(args.level.into()).with_threads(args.threads);
    if let Some(size) = args.segment_size {
        options = options.with_segment_size(size.try_into().unwrap_or(usize::MAX));
    }
    if let Some(path) = &args.table {
        let context = || format!("cannot load the table {}", printable(path));
        options = options.with_table(load_table(path).with_context(context)?);
    }
    Ok(Compressor::new(args.backend.into(), &options)?)
}

pub fn decompressor(args: &Args) -> Result<Decompressor> {
    let options = DecompressOptions::default().with_threads(args.threads);
    Ok(Decompressor::new(args.backend.into(), &options)?)
}

pub fn compress(args: &Args, path: &Path, compressor: &mut Compressor) -> Result<()> {
    let input = Input::open(path)?;
    let with_suffix = |path: &Path| {
        let mut name = path.as_os_str().to_owned();
        name.push(SUFFIX);
        Ok(Target::Path(name.into()))
    };
    let mut output = open_output(args, &input, with_suffix)?.for_compressed(args)?;
    let mut progress = progress(args, path, &input, Some(&output));

    let mut writer = Writer::new(compressor, &mut output);
    if let Some((file, metadata)) = input.regular() {
        write_mapped(file, metadata.len(), &mut writer, &mut progress)?;
    }
    pump(BufReader::with_capacity(CHUNK_LEN, Watched(&input, &mut progress)), &mut writer)?;
    let (_, stats) = writer.finish()?;

    let (len, time) = progress.finish();
    let compressed_len = commit(args, &input, output)?;
    report::summary(&input::name(path), len, compressed_len, time, &stats);
    Ok(())
}

/// Decompresses the input at `path`, to nowhere if it is only to be tested.
pub fn decompress(args: &Args, path: &Path, decompressor: &mut Decompressor) -> Result<()> {
    let input = Input::open_compressed(args, path)?;
    let without_suffix = |path: &Path| {
        let has_suffix = path.extension().is_some_and(|extension| *extension == SUFFIX[1..]);
        ensure!(
            has_suffix,
            "the name does not end in {SUFFIX}; name the output with -o, or use -c"
        );
        Ok(Target::Path(path.with_extension("")))
    };
    let mut output = (!args.test).then(|| open_output(args, &input, without_suffix)).transpose()?;
    let mut progress = progress(args, path, &input, output.as_ref());

    let mut reader = Reader::new(decompressor, Watched(&input, &mut progress));
    let len = match &mut output {
        Some(output) => pump(&mut reader, output)?,
        None => pump(&mut reader, &mut io::sink())?,
    };
    let stats = reader.stats().clone();
    drop(reader);

    let (compressed_len, time) = progress.finish();
    output.map(|output| commit(args, &input, output)).transpose()?;
    report::summary(&input::name(path), len, compressed_len, time, &stats);
    Ok(())
}

/// Decompresses `range` of the input at `path`, or as much of it as there is.
pub fn extract(args: &Args, path: &Path, range: Range<u64>) -> Result<()> {
    let input = Input::open_compressed(args, path)?;
    // A part must not be taken for the whole, so it never gets the original's name by default.
    let mut output = open_output(args, &input, |_| Ok(Target::Stdout))?;
    let reader = RangeReader::open(input.to_seekable()?)?;
    let len = reader.decompressed_len();
    ensure!(range.start <= len, "offset {} is past the end of its {len} bytes", range.start);
    let range = range.start..range.end.min(len);

    let is_wanted = wants_progress(args, &input, Some(&output));
    let mut progress = Progress::new(&input::name(path), Some(range.end - range.start), is_wanted);
    let mut chunk = vec![0; CHUNK_LEN];
    for offset in range.clone().step_by(CHUNK_LEN) {
        let chunk = &mut chunk[..(range.end - offset).min(CHUNK_LEN as u64) as usize];
        reader.read_at(offset, chunk)?;
        output.write_all(chunk)?;
        progress.advance(chunk.len());
    }
    progress.finish();
    commit(args, &input, output).map(drop)
}

fn load_table(path: &Path) -> Result<SymbolTable> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_TABLE_LEN).read_to_end(&mut bytes)?;
    Ok(SymbolTable::from_bytes(&bytes)?)
}

/// Opens the output for `input`. Unless flags name one, `default` does, from the input's path.
fn open_output(args: &Args, input: &Input, default: fn(&Path) -> Result<Target>) -> Result<Output> {
    let target = Target::choose(args, || match input {
        Input::Stdin => Ok(Target::Stdout),
        Input::Named { path, .. } => default(path),
    })?;
    target.refuse(input)?;
    target.open(args, input.regular().is_some())
}

/// A filter is silent, and a bar would garble output on the same terminal.
fn wants_progress(args: &Args, input: &Input, output: Option<&Output>) -> bool {
    let is_filter = matches!(input, Input::Stdin) && output.is_some_and(Output::is_stdout);
    !(args.quiet || is_filter || output.is_some_and(Output::is_terminal))
}

fn progress(args: &Args, path: &Path, input: &Input, output: Option<&Output>) -> Progress {
    let len = input.regular().map(|(_, metadata)| metadata.len());
    Progress::new(&input::name(path), len, wants_progress(args, input, output))
}

/// Compresses the first `len` bytes of `file` where they lie, and leaves it positioned after them.
fn write_mapped(
    mut file: &File,
    len: u64,
    writer: &mut impl Write,
    progress: &mut Progress,
) -> io::Result<()> {
    let mut done = 0;
    while len - done >= MIN_MAPPED_LEN {
        // A new map for each write keeps the pages already compressed out of resident memory.
        let map = input::map(file, done, (len - done).min(MAX_MAPPED_LEN) as usize)?;
        let written = writer.write(&map)?;
        progress.advance(written);
        done += written as u64;
    }
    if done > 0 {
        file.seek(SeekFrom::Start(done))?;
    }
    Ok(())
}

/// Copies as [`io::copy`] does, but in the pieces that `reader` holds and not through 8 KiB.
fn pump(mut reader: impl BufRead, writer: &mut impl Write) -> io::Result<u64> {
    let mut total = 0;
    while let bytes @ [_, ..] = reader.fill_buf()? {
        writer.write_all(bytes)?;
        let len = bytes.len();
        reader.consume(len);
        total += len as u64;
    }
    Ok(total)
}

/// Completes `output`, then removes `input` if asked to. Returns the output's length.
fn commit(args: &Args, input: &Input, output: Output) -> Result<u64> {
    let original = input.regular().map(|(_, metadata)| metadata);
    let removes = args.rm && original.is_some() && output.is_file();
    let len = output.commit(original, removes)?;
    match input {
        Input::Named { path, .. } if removes => fs::remove_file(path).context("cannot remove")?,
        Input::Named { path, .. } if args.rm => {
            tracing::warn!(
                "gfsst: {}: kept, since --rm needs regular files on both sides",
                printable(path)
            );
        }
        _ => {}
    }
    Ok(len)
}
