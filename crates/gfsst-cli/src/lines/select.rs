//! Prints chosen lines of a file from `--lines`, and reads no more than that takes.
//!
//! The lines are those that `-d` writes. Each is one row, except where joined files meet: if the
//! first lacks its last newline, its last row and the first row of the next are one line.

use std::io::Write;
use std::ops::Range;

use anyhow::{Result, bail, ensure};
use gfsst_codec::lines::{OtherLineEnds, UTF8_MARK, other_line_ends};
use gfsst_pipeline::StringsContext;
use gfsst_strings::{Bitmap, Codec, Error, Options, Predicate, Reader, Strings};

use super::{lacks_newline, patterns};
use crate::args::Args;
use crate::input::Input;
use crate::saved::Start;

/// Writes the lines that `--rows` and `--like` choose, each followed by a newline.
pub fn print(args: &Args, input: &Input, start: &Start, sink: &mut impl Write) -> Result<()> {
    let context = super::context(args)?;
    ensure!(start.is_strings(), "was not made with --lines, so it has no rows");
    let columns: Box<dyn Iterator<Item = _>> = match input.seekable() {
        Some(file) => {
            Box::new(std::iter::once(Strings::open(file.try_clone()?)?.with_threads(args.threads)))
        }
        // A pipe comes a part at a time.
        None => Box::new(Reader::new(start.whole()).with_threads(args.threads)?),
    };
    let mut printer = Printer {
        wanted: args.rows.clone().unwrap_or(0..u64::MAX),
        patterns: &args.like,
        context,
        sink,
        ended_lines: 0,
        is_mid_line: false,
        line: Vec::new(),
        has_printed: false,
        first_not_utf8: None,
    };
    for column in columns {
        let column = column?;
        column.part_rows().try_for_each(|rows| printer.print_part(&column.slice(rows)?))?;
        if printer.ended_lines >= printer.wanted.end {
            break;
        }
    }
    printer.finish()
}

struct Printer<'a, W> {
    wanted: Range<u64>,
    /// None for all lines.
    patterns: &'a [String],
    context: StringsContext,
    sink: &'a mut W,
    /// How many lines have ended so far, and whether another has begun.
    ended_lines: u64,
    is_mid_line: bool,
    /// The bytes so far of a wanted line that must be matched on its own.
    line: Vec<u8>,
    has_printed: bool,
    /// It is looked for only while it could be why nothing has matched.
    first_not_utf8: Option<u64>,
}

impl<W: Write> Printer<'_, W> {
    /// Prints the wanted lines that end in the next `part`, a column of one part.
    fn print_part(&mut self, part: &Strings) -> Result<()> {
        let first_line = self.ended_lines;
        self.is_mid_line = lacks_newline(part);
        self.ended_lines += (part.len() - usize::from(self.is_mid_line)) as u64;
        let row_of = |line: u64| line.saturating_sub(first_line).min(part.len() as u64) as usize;
        let mut rows = row_of(self.wanted.start)..row_of(self.wanted.end);

        // Any part may start one of several joined files. Damage to its first row matters only if
        // that row is wanted, and is reported then.
        let is_needed = first_line == 0 || !rows.is_empty();
        let first_row = is_needed.then(|| part.get(0).ok()).flatten().flatten().unwrap_or_default();
        check_line_ends(&first_row, self.is_mid_line && part.len() == 1)?;
        if rows.is_empty() {
            return Ok(());
        }

        let has_unended_row = self.is_mid_line && rows.end == part.len();
        rows.end -= usize::from(has_unended_row);
        if rows.contains(&0) && (!self.line.is_empty() || first_row.starts_with(UTF8_MARK)) {
            self.line.extend(part.get(0)?.unwrap_or_default());
            self.print_line(first_line)?;
            rows.start = 1;
        }
        if !rows.is_empty() {
            self.print_rows(part, rows.clone(), first_line + rows.start as u64)?;
        }
        if has_unended_row {
            self.line.extend(part.get(part.len() - 1)?.unwrap_or_default());
        }
        Ok(())
    }

    /// Prints those `rows` of `part` that match. The first of them is the line with that `number`.
    fn print_rows(&mut self, part: &Strings, rows: Range<usize>, number: u64) -> Result<()> {
        let wanted = part.slice(rows.clone())?;
        let mut loaded = self.context.load(&wanted)?;
        let found = matching(self.patterns, wanted.len(), |test| loaded.matches(test))?;
        loaded.write_lines(found.as_ref(), &mut *self.sink)?;
        self.has_printed |= found.is_none_or(|found| found.count_ones() > 0);
        self.look_for_other_encoding(part, rows, number)
    }

    /// Prints the line that has been put together, if it matches without its byte-order mark.
    fn print_line(&mut self, number: u64) -> Result<()> {
        let line = std::mem::take(&mut self.line);
        let text = line.strip_prefix(UTF8_MARK).unwrap_or(&line);
        let options = Options::default().with_codec(Codec::Plain).with_threads(1);
        let column = Strings::encode_iter([Some(text)], &options)?;
        if matching(self.patterns, 1, |test| column.matches(test))?
            .is_none_or(|found| found.is_set(0))
        {
            self.sink.write_all(&line)?;
            self.sink.write_all(b"\n")?;
            self.has_printed = true;
        }
        self.look_for_other_encoding(&column, 0..1, number)
    }

    /// A pattern is UTF-8, so its letters beyond ASCII cannot match those of another encoding.
    fn look_for_other_encoding(
        &mut self,
        part: &Strings,
        rows: Range<usize>,
        number: u64,
    ) -> Result<()> {
        let is_ascii = self.patterns.iter().all(|pattern| pattern.is_ascii());
        if !is_ascii && !self.has_printed && self.first_not_utf8.is_none() {
            match part.slice(rows)?.unpack_utf8(0) {
                Err(Error::InvalidUtf8 { row }) => self.first_not_utf8 = Some(number + row),
                unpacked => drop(unpacked?),
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        if !self.line.is_empty() {
            self.print_line(self.ended_lines)?;
        }
        let count = self.ended_lines + u64::from(self.is_mid_line);
        let first = self.wanted.start;
        ensure!(first <= count, "row {first} is past the end of its {count} rows");
        if let Some(line) = self.first_not_utf8.filter(|_| !self.has_printed) {
            bail!(
                "no line matches, but the pattern is UTF-8 and row {line} is not; \
                 convert the text before --lines, as with `iconv -f WINDOWS-1252 -t UTF-8`"
            );
        }
        Ok(())
    }
}

/// Which of `rows` lines match any of `patterns`, or `None` if there are none and so all are wanted.
fn matching(
    patterns: &[String],
    rows: usize,
    test: impl FnMut(Predicate) -> gfsst_strings::Result<Bitmap>,
) -> Result<Option<Bitmap>> {
    Ok((!patterns.is_empty()).then(|| patterns::find(patterns, rows, test)).transpose()?)
}

/// Refuses a text whose lines a newline byte does not end, going by its `first_row`.
fn check_line_ends(first_row: &[u8], is_whole_text: bool) -> Result<()> {
    match other_line_ends(first_row, is_whole_text) {
        Some(OtherLineEnds::Wide(encoding)) => bail!(
            "holds {encoding} text, whose lines cannot be chosen; \
             convert it before --lines, as with `iconv -f {encoding} -t UTF-8`"
        ),
        Some(OtherLineEnds::UnmarkedUtf16) => bail!(
            "has the NUL bytes of UTF-16 text, whose lines cannot be chosen; \
             convert it before --lines, as with `iconv -f UTF-16LE -t UTF-8`"
        ),
        Some(OtherLineEnds::Returns) => bail!(
            "holds lines that end in a carriage return alone, so they are one row; \
             convert them before --lines, as with `tr '\\r' '\\n'`"
        ),
        None => Ok(()),
    }
}
