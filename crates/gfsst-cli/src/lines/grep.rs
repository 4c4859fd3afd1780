//! `--grep`: prints the lines of frames, saved lines or joins of them that match a regular expression.

use std::io::{BufRead, BufWriter, Read, Seek, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use gfsst_codec::pool::Pool;
use gfsst_pipeline::{Decompressor, Error, Reader, SymbolTable};
use gfsst_strings::Strings;
use gfsst_strings::lines::LineRegex;

use super::listing::{Listing, Style};
use super::pieces::Searcher;
use super::printer::{Printer, Test};
use crate::args::Args;
use crate::files::Files;
use crate::input::{Input, is_stdin};
use crate::joined::Stretches;
use crate::output::Output;
use crate::saved::Start;
use crate::{convert, spool};

const BUFFER_LEN: usize = 64 << 10;
const NOTHING_FOUND: u8 = 1;

/// Searches all `files`, and returns `grep`'s exit code.
pub fn run(args: &Args, files: &Files) -> Result<ExitCode> {
    // As in `grep`, each line of a pattern is a pattern.
    let patterns = args.grep.iter().flat_map(|pattern| pattern.split('\n'));
    let regex = &LineRegex::new(patterns, args.ignore_case)?;
    let style = match (args.quiet, args.count, args.line_number) {
        (true, _, _) => Style::Quiet,
        (_, true, _) => Style::Count,
        (_, _, true) => Style::Numbered,
        _ => Style::Lines,
    };
    let pool = &Pool::new(args.threads)?;
    let table = convert::table_for_reading(args);
    let mut grep = Grep {
        args,
        regex,
        pool,
        style,
        shows_names: args.files.len() > 1
            || args.recursive && args.files.iter().any(|path| path.is_dir()),
        searcher: Searcher::new(regex, style, pool),
        decompressor: convert::decompressor(args, table.clone())?,
        table,
    };
    let mut sink = BufWriter::with_capacity(BUFFER_LEN, Output::stdout()?);
    let mut has_found = false;
    let code = files.for_each(|path| {
        if style == Style::Quiet && has_found {
            return Ok(());
        }
        let found = grep.search_file(path, &mut sink);
        // The lines before a fault come before its message.
        let flushed = sink.flush();
        has_found |= found? > 0;
        Ok(flushed?)
    });
    Ok(match has_found {
        true if style == Style::Quiet => ExitCode::SUCCESS,
        false if code == ExitCode::SUCCESS => NOTHING_FOUND.into(),
        _ => code,
    })
}

struct Grep<'a> {
    args: &'a Args,
    regex: &'a LineRegex,
    pool: &'a Pool,
    style: Style,
    shows_names: bool,
    searcher: Searcher<'a>,
    decompressor: Decompressor,
    table: Option<SymbolTable>,
}

impl Grep<'_> {
    /// Prints the matching lines of the input at `path`, or their count, and returns that.
    fn search_file(&mut self, path: &Path, sink: &mut (impl Write + Send)) -> Result<u64> {
        let input = Input::open_compressed(self.args, path)?;
        let start = Start::read(&input)?;
        start.refuse_saved()?;
        let name =
            if is_stdin(path) { b"(standard input)" } else { path.as_os_str().as_encoded_bytes() };
        let label = if self.shows_names { [name, b":"].concat() } else { Vec::new() };
        let listing = Listing { sink: &mut *sink, label: &label, style: self.style, count: 0 };
        let mut printer =
            Printer::new(Test::Regex(&self.args.grep, self.regex, self.pool), listing);
        let searched = self.search(&input, &start, &mut printer);
        // A change is the cause of any damage that it brings.
        input.check_unchanged()?;
        let count = searched.and_then(|()| printer.finish())?;
        if self.style == Style::Count {
            sink.write_all(&label)?;
            writeln!(sink, "{count}")?;
        }
        Ok(count)
    }

    /// With its index, all threads read a file at once. One that has none, because it is a join of both
    /// kinds or is damaged, is read from its start like a pipe.
    fn search(
        &mut self,
        input: &Input,
        start: &Start,
        printer: &mut Printer<impl Write + Send>,
    ) -> Result<()> {
        let Some(mut file) = input.seekable() else {
            return self.search_stream(Stretches::new(start.whole(), start.is_strings()), printer);
        };
        if start.is_strings() {
            if let Ok(column) = Strings::open(file.try_clone()?) {
                return printer.print_columns([column.with_threads(self.args.threads)]);
            }
        } else if let Ok(reader) = spool::open(input, start, self.table.clone()) {
            return self.searcher.search(&reader, printer);
        }
        file.rewind()?;
        self.search_stream(Stretches::new(input, start.is_strings()), printer)
    }

    fn search_stream(
        &mut self,
        mut source: Stretches<impl Read>,
        printer: &mut Printer<impl Write + Send>,
    ) -> Result<()> {
        loop {
            let searched = if source.is_lines() {
                let columns = gfsst_strings::Reader::new(&mut source);
                printer.print_columns(columns.with_threads(self.args.threads)?)
            } else {
                self.search_frames(&mut source, printer)
            };
            searched.map_err(|error| source.locate(error))?;
            if printer.is_done() || !source.advance() {
                return Ok(());
            }
        }
    }

    fn search_frames(
        &mut self,
        source: impl Read,
        printer: &mut Printer<impl Write + Send>,
    ) -> Result<()> {
        let mut reader = Reader::new(&mut self.decompressor, source);
        while !printer.is_done()
            && let text @ [_, ..] = reader.fill_buf().map_err(Error::from)?
        {
            self.searcher.search(&text, printer)?;
            printer.flush()?;
            let len = text.len();
            reader.consume(len);
        }
        Ok(())
    }
}
