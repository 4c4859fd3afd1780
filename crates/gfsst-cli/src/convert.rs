//! Compresses, decompresses or tests one input.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gfsst_pipeline::{
    CompressOptions, Compressor, DecompressOptions, Decompressor, Error, Reader, Stats,
    SymbolTable, Writer,
};

use crate::args::Args;
use crate::files::{Files, SUFFIX, has_suffix};
use crate::input::{self, Input, MIN_MAPPED_LEN, Mapped};
use crate::joined::Stretches;
use crate::names::printable;
use crate::output::{Output, Target};
use crate::report::{self, Progress, Watched};
use crate::saved::{MAX_TABLE_LEN, Start};
use crate::{lines, spool, table};

/// Bytes moved at a time where nothing else decides.
const CHUNK_LEN: usize = 256 << 10;
/// More than a writer takes in one call, whatever its segment size.
const MAX_MAPPED_LEN: u64 = 512 << 20;

pub fn compressor(args: &Args) -> Result<Compressor> {
    let mut options = CompressOptions::default()
        .with_level(args.level().into())
        .with_threads(args.threads)
        .with_device(args.device);
    if let Some(size) = args.segment_size {
        options = options.with_segment_size(size.try_into().unwrap_or(usize::MAX));
    }
    options = match shared_table(args)? {
        Some(table) if args.name_table => options.with_named_table(table),
        Some(table) => options.with_table(table),
        None => options,
    };
    Ok(Compressor::new(args.backend.into(), &options)?)
}

pub fn decompressor(args: &Args, table: Option<SymbolTable>) -> Result<Decompressor> {
    let options = DecompressOptions::default().with_threads(args.threads).with_device(args.device);
    let options = table.into_iter().fold(options, DecompressOptions::with_table);
    Ok(Decompressor::new(args.backend.into(), &options)?)
}

/// The table for frames that name one. Others decode without it, so that `tar -I 'gfsst --table FILE'`
/// also unpacks where that file is missing.
pub fn table_for_reading(args: &Args) -> Option<SymbolTable> {
    shared_table(args).inspect_err(|error| tracing::warn!("gfsst: {error:#}")).ok().flatten()
}

/// The table that --table gives.
fn shared_table(args: &Args) -> Result<Option<SymbolTable>> {
    let Some(path) = &args.table else { return Ok(None) };
    let context = || format!("cannot load the table {}", printable(path));
    load_table(path).with_context(context).map(Some)
}

/// What all inputs of a run share.
pub struct Converter<'a> {
    pub args: &'a Args,
    pub files: &'a Files,
}

impl Converter<'_> {
    /// Compresses the input at `path` to frames, or with no `compressor` to a column of its lines.
    pub fn compress(&self, path: &Path, compressor: Option<&mut Compressor>) -> Result<()> {
        let input = Input::open(path)?;
        let mut output = self.open_output(&input, with_suffix)?.for_compressed(self.args)?;
        let mut progress = self.progress(path, &input, Some(&output));

        #[cfg(unix)]
        let source = &{
            // A file can be read again, and a temporary output is removed whatever it holds.
            let could_lose_data = input.is_stream() && !output.is_file();
            crate::signals::Deferring::start(input.file(), could_lose_data, output.can_block())?
        };
        #[cfg(not(unix))]
        let source = &input;

        let stats = if let Some(compressor) = compressor {
            let mut writer = Writer::new(compressor, input.guard(&mut output));
            write_mapped(&input, &mut writer, &mut progress)?;
            let source = BufReader::with_capacity(CHUNK_LEN, Watched(source, &mut progress));
            if let Err(error) = pump(source, &mut writer) {
                // What a pipe gave cannot be read again. The first error is still the cause.
                _ = writer.cut_short();
                return Err(error.into());
            }
            writer.finish()?.1
        } else {
            lines::compress(self.args, Watched(source, &mut progress), input.guard(&mut output))?;
            Stats::default()
        };

        let (len, time) = progress.finish();
        let compressed_len = self.commit(&input, output)?;
        report::summary(&input::name(path), len, compressed_len, time, &stats);
        Ok(())
    }

    /// Saves the rows of the Parquet file at `path` as a table.
    pub fn import(&self, path: &Path) -> Result<()> {
        let input = Input::open_compressed(self.args, path)?;
        let mut output = self.open_output(&input, with_suffix)?.for_compressed(self.args)?;
        self.refuse_joining(&output)?;
        let mut progress = self.progress(path, &input, Some(&output));
        let imported = table::import(self.args, &input, input.guard(&mut output), &mut progress);
        input.check_unchanged()?;
        let (len, (_, time)) = (imported?, progress.finish());
        let compressed_len = self.commit(&input, output)?;
        report::summary(&input::name(path), len, compressed_len, time, &Stats::default());
        Ok(())
    }

    /// Unlike other outputs, two tables or two Parquet files end to end are not a valid file.
    fn refuse_joining(&self, output: &Output) -> Result<()> {
        let is_alone = !output.is_stdout() || self.files.paths.len() == 1;
        ensure!(
            is_alone,
            "a table or a Parquet file cannot share standard output with other files"
        );
        Ok(())
    }

    /// Decompresses the input at `path`, to nowhere if it is only to be tested.
    pub fn decompress(&self, path: &Path, decompressor: &mut Decompressor) -> Result<()> {
        let input = Input::open_compressed(self.args, path)?;
        let without_suffix = |path: &Path| {
            ensure!(
                has_suffix(path),
                "the name does not end in {SUFFIX}; name the output with -o, or use -c"
            );
            Ok(Target::Derived(path.with_extension("")))
        };
        let output = (!self.args.test).then(|| self.open_output(&input, without_suffix));
        let mut output = output.transpose()?;
        let mut progress = self.progress(path, &input, output.as_ref());

        let start = Start::read(&input)?;
        if start.is_table() {
            output = output.map(|output| output.for_compressed(self.args)).transpose()?;
            output.iter().try_for_each(|output| self.refuse_joining(output))?;
            let exported = table::export(self.args, &input, &start, output.as_mut(), &mut progress);
            input.check_unchanged()?;
            let ((len, compressed_len), (_, time)) = (exported?, progress.finish());
            output.map(|output| self.commit(&input, output)).transpose()?;
            report::summary(&input::name(path), len, compressed_len, time, &Stats::default());
            return Ok(());
        }
        if !self.args.test {
            start.refuse_saved()?;
        } else if let Some(saved) = start.saved(true)? {
            tracing::info!("{}: {}", input::name(path), saved.describe());
            return Ok(input.check_unchanged()?);
        }
        let source = Stretches::new(Watched(start.whole(), &mut progress), start.is_strings());
        let decoded = self.decode(source, decompressor, output.as_mut());
        // A change is the cause of any damage that it brings.
        input.check_unchanged()?;
        let (len, stats) = decoded?;

        let (compressed_len, time) = progress.finish();
        output.map(|output| self.commit(&input, output)).transpose()?;
        report::summary(&input::name(path), len, compressed_len, time, &stats);
        Ok(())
    }

    /// Decodes all of `source`, to nowhere if there is no `output`. Returns its length, and the
    /// times of its last frames.
    fn decode(
        &self,
        mut source: Stretches<impl Read>,
        decompressor: &mut Decompressor,
        mut output: Option<&mut Output>,
    ) -> Result<(u64, Stats)> {
        let mut total = 0;
        let mut stats = Stats::default();
        loop {
            let len = if source.is_lines() {
                lines::decompress(self.args, &mut source, output.as_mut())
            } else {
                let mut reader = Reader::new(&mut *decompressor, &mut source);
                let len = match &mut output {
                    Some(output) => pump(&mut reader, output),
                    None => pump(&mut reader, &mut io::sink()),
                };
                stats = reader.stats().clone();
                len.map_err(|error| Error::from(error).into())
            };
            total += len.map_err(|error| source.locate(error))?;
            if !source.advance() {
                return Ok((total, stats));
            }
        }
    }

    /// Decompresses `range` of the input at `path`, or as much of it as there is.
    pub fn extract(
        &self,
        path: &Path,
        range: Range<u64>,
        table: Option<SymbolTable>,
    ) -> Result<()> {
        let input = Input::open_compressed(self.args, path)?;
        // A part must not be taken for the whole, so it never gets the original's name by default.
        let mut output = self.open_output(&input, |_| Ok(Target::Stdout))?;
        let start = Start::read(&input)?;
        start.refuse_saved()?;
        ensure!(!start.is_strings(), "holds lines, which have no byte ranges; use --rows");
        let reader = spool::open(&input, &start, table)?;
        let len = reader.decompressed_len();
        ensure!(range.start <= len, "offset {} is past the end of its {len} bytes", range.start);
        let range = range.start..range.end.min(len);

        let is_wanted = self.wants_progress(&input, Some(&output));
        let mut progress =
            Progress::new(&input::name(path), Some(range.end - range.start), is_wanted);
        let mut chunk = vec![0; CHUNK_LEN];
        for offset in range.clone().step_by(CHUNK_LEN) {
            let chunk = &mut chunk[..(range.end - offset).min(CHUNK_LEN as u64) as usize];
            reader.read_at(offset, chunk)?;
            output.write_all(chunk)?;
            progress.advance(chunk.len());
        }
        progress.finish();
        self.commit(&input, output).map(drop)
    }

    /// Prints the chosen rows of the input at `path`, by default to standard output.
    pub fn select(&self, path: &Path) -> Result<()> {
        let input = Input::open_compressed(self.args, path)?;
        let mut output = self.open_output(&input, |_| Ok(Target::Stdout))?;
        let start = Start::read(&input)?;
        start.refuse_saved()?;
        let printed = lines::select::print(self.args, &input, &start, &mut output);
        input.check_unchanged()?;
        printed.and_then(|()| self.commit(&input, output).map(drop))
    }

    /// Opens the output for `input`. Unless flags name one, `default` does, from the input's path.
    fn open_output(&self, input: &Input, default: fn(&Path) -> Result<Target>) -> Result<Output> {
        let target = match Target::from_flags(self.args) {
            Some(target) => target,
            None => input.path().map_or(Ok(Target::Stdout), default)?,
        };
        target.open(self.args, self.files, input.regular().is_some())
    }

    /// A filter is silent, and a bar would garble output on the same terminal.
    fn wants_progress(&self, input: &Input, output: Option<&Output>) -> bool {
        let is_filter = input.path().is_none() && output.is_some_and(Output::is_stdout);
        !(self.args.quiet || is_filter || output.is_some_and(Output::is_terminal))
    }

    fn progress(&self, path: &Path, input: &Input, output: Option<&Output>) -> Progress {
        let len = input.regular().map(|(_, metadata)| metadata.len());
        Progress::new(&input::name(path), len, self.wants_progress(input, output))
    }

    /// Completes `output`, then removes `input` if asked to. Returns the output's length.
    fn commit(&self, input: &Input, output: Output) -> Result<u64> {
        input.check_unchanged()?;
        let removes = self.args.rm && input.is_removable() && output.is_file();
        let len = output.commit(input.regular(), removes)?;
        if removes {
            input.remove()?;
        } else if let Some(name) = input.path().filter(|_| self.args.rm).map(printable) {
            tracing::warn!("gfsst: {name}: kept, since --rm needs regular files on both sides");
        }
        Ok(len)
    }
}

fn with_suffix(path: &Path) -> Result<Target> {
    let mut name = path.as_os_str().to_owned();
    name.push(SUFFIX);
    Ok(Target::Derived(name.into()))
}

fn load_table(path: &Path) -> Result<SymbolTable> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_TABLE_LEN).read_to_end(&mut bytes)?;
    Ok(SymbolTable::from_bytes(&bytes)?)
}

/// Compresses as much of `input` as can be mapped where it lies, and leaves the rest to be read.
fn write_mapped(input: &Input, writer: &mut impl Write, progress: &mut Progress) -> io::Result<()> {
    let Some((mut file, metadata)) = input.regular() else { return Ok(()) };
    let len = metadata.len();
    let mut done = 0;
    while len - done >= MIN_MAPPED_LEN {
        // A new map for each write keeps the pages already compressed out of resident memory.
        let Ok(map) = Mapped::new(file, done, (len - done).min(MAX_MAPPED_LEN) as usize) else {
            break;
        };
        let written = writer.write(&map)?;
        input.check_unchanged()?;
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
