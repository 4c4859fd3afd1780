//! Follows the lines of one input, from columns or from text, and prints those that are chosen.
//!
//! The lines are those that `-d` writes. In a column each is one row, except where joined files meet:
//! if the first lacks its last newline, its last row and the start of the next are one line.

use std::io::Write;
use std::ops::Range;

use anyhow::{Result, bail, ensure};
use gfsst_codec::lines::{OtherLineEnds, UTF8_MARK, other_line_ends};
use gfsst_codec::pool::Pool;
use gfsst_pipeline::StringsContext;
use gfsst_strings::lines::LineRegex;
use gfsst_strings::{Bitmap, Codec, Error, Options, Predicate, Strings};

use super::found::list_rows;
use super::listing::{Listing, Style};
use super::pieces::Piece;
use super::{lacks_newline, patterns};

/// What a line must match, and the patterns as they were given.
pub enum Test<'a> {
    /// With no patterns, every line matches.
    Like(&'a [String], Box<StringsContext>),
    Regex(&'a [String], &'a LineRegex, &'a Pool),
}

pub struct Printer<'a, W> {
    wanted: Range<u64>,
    test: Test<'a>,
    listing: Listing<'a, W>,
    /// How many lines have ended so far, and whether another has begun.
    ended_lines: u64,
    is_mid_line: bool,
    /// The bytes so far of a wanted line that must be matched on its own.
    line: Vec<u8>,
    /// It is looked for only while it could be why nothing has matched.
    first_not_utf8: Option<u64>,
}

impl<'a, W: Write + Send> Printer<'a, W> {
    pub fn new(test: Test<'a>, listing: Listing<'a, W>) -> Self {
        Self {
            wanted: 0..u64::MAX,
            test,
            listing,
            ended_lines: 0,
            is_mid_line: false,
            line: Vec::new(),
            first_not_utf8: None,
        }
    }

    /// Leaves out all but these `lines` of the columns.
    pub fn keep_to(&mut self, lines: Range<u64>) {
        self.wanted = lines;
    }

    /// Whether the rest of the input can change nothing.
    pub fn is_done(&self) -> bool {
        self.ended_lines >= self.wanted.end
            || self.listing.style == Style::Quiet && self.listing.count > 0
    }

    /// A pattern is UTF-8, so its letters beyond ASCII cannot match those of another encoding.
    pub fn suspects_encoding(&self) -> bool {
        let (Test::Like(patterns, _) | Test::Regex(patterns, ..)) = self.test;
        let is_ascii = patterns.iter().all(|pattern| pattern.is_ascii());
        !is_ascii && self.listing.count == 0 && self.first_not_utf8.is_none()
    }

    /// Lets the lines so far be seen, before a wait for more input.
    pub fn flush(&mut self) -> Result<()> {
        Ok(self.listing.sink.flush()?)
    }

    /// Prints the wanted lines that end in the next `columns`.
    pub fn print_columns(
        &mut self,
        columns: impl IntoIterator<Item = gfsst_strings::Result<Strings>>,
    ) -> Result<()> {
        for column in columns {
            let column = column?;
            column.part_rows().try_for_each(|rows| self.print_part(&column.slice(rows)?))?;
            self.flush()?;
            if self.is_done() {
                break;
            }
        }
        Ok(())
    }

    /// Prints the matching lines that end in the next `piece` of text.
    pub fn print_piece(&mut self, piece: &Piece) -> Result<()> {
        self.line.extend(&piece.head);
        let Some(tail) = &piece.tail else {
            self.is_mid_line = true;
            return Ok(());
        };
        if self.ended_lines == 0 {
            check_line_ends(&self.line, false)?;
        }
        self.print_line(self.ended_lines)?;
        let first = self.ended_lines + 1;
        if self.listing.style.shows_lines() {
            piece
                .matches()
                .try_for_each(|(number, line)| self.listing.add(first + number, line))?;
        } else {
            self.listing.count += piece.count;
        }
        self.first_not_utf8 = self.first_not_utf8.or(piece.first_not_utf8.map(|at| first + at));
        (self.ended_lines, self.is_mid_line) = (first + piece.whole_lines, !tail.is_empty());
        self.line.extend(tail);
        Ok(())
    }

    /// Prints the wanted lines that end in the next `part`, a column of one part.
    fn print_part(&mut self, part: &Strings) -> Result<()> {
        if self.is_done() && self.listing.count > 0 {
            return Ok(());
        }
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
            self.print_rows(&part.slice(rows.clone())?, first_line + rows.start as u64)?;
        }
        if has_unended_row {
            self.line.extend(part.get(part.len() - 1)?.unwrap_or_default());
        }
        Ok(())
    }

    /// Prints the `rows` that match, which lie in one part. The first is the line with that `number`.
    fn print_rows(&mut self, rows: &Strings, number: u64) -> Result<()> {
        match &mut self.test {
            Test::Like(patterns, context) => {
                let mut loaded = context.load(rows)?;
                let found = matching(patterns, rows.len(), |test| loaded.matches(test))?;
                loaded.write_lines(found.as_ref(), &mut *self.listing.sink)?;
                self.listing.count += found.map_or(rows.len(), |found| found.count_ones()) as u64;
            }
            Test::Regex(_, regex, pool) => {
                ensure!(rows.null_count() == 0, "the column has a null, so it is not lines");
                list_rows((rows, &regex.matches(rows)?), number, &mut self.listing, pool)?;
            }
        }
        if self.suspects_encoding() {
            match rows.unpack_utf8(0) {
                Err(Error::InvalidUtf8 { row }) => self.first_not_utf8 = Some(number + row),
                unpacked => drop(unpacked?),
            }
        }
        Ok(())
    }

    /// Prints the line that has been put together, if it matches without its byte-order mark.
    fn print_line(&mut self, number: u64) -> Result<()> {
        let mut ended = std::mem::take(&mut self.line);
        ended.push(b'\n');
        let line = &ended[..ended.len() - 1];
        let matches = match self.test {
            Test::Like(patterns, _) => {
                let text = line.strip_prefix(UTF8_MARK).unwrap_or(line);
                let options = Options::default().with_codec(Codec::Plain).with_threads(1);
                let column = Strings::encode_iter([Some(text)], &options)?;
                matching(patterns, 1, |test| column.matches(test))?
                    .is_none_or(|found| found.is_set(0))
            }
            Test::Regex(_, regex, _) => !regex.find(&ended)?.is_empty(),
        };
        if matches {
            self.listing.add(number, line)?;
        } else if self.suspects_encoding() && str::from_utf8(line).is_err() {
            self.first_not_utf8 = Some(number);
        }
        Ok(())
    }

    /// Prints a last line that lacks its newline, and returns how many lines were found in all.
    pub fn finish(mut self) -> Result<u64> {
        if self.ended_lines == 0 {
            check_line_ends(&self.line, true)?;
        }
        if !self.line.is_empty() {
            self.print_line(self.ended_lines)?;
        }
        let count = self.ended_lines + u64::from(self.is_mid_line);
        let first = self.wanted.start;
        ensure!(first <= count, "row {first} is past the end of its {count} rows");
        if let Some(row) = self.first_not_utf8.filter(|_| self.listing.count == 0) {
            // Each flag counts as its neighbours `--rows` and `-n` do.
            let place = match self.test {
                Test::Like(..) => format!("row {row}"),
                Test::Regex(..) => format!("line {}", row + 1),
            };
            bail!(
                "no line matches, but the pattern is UTF-8 and {place} is not; \
                 convert the text first, as with `iconv -f WINDOWS-1252 -t UTF-8`"
            );
        }
        Ok(self.listing.count)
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
             convert it first, as with `iconv -f {encoding} -t UTF-8`"
        ),
        Some(OtherLineEnds::UnmarkedUtf16) => bail!(
            "has the NUL bytes of UTF-16 text, whose lines cannot be chosen; \
             convert it first, as with `iconv -f UTF-16LE -t UTF-8`"
        ),
        Some(OtherLineEnds::Returns) => bail!(
            "holds lines that end in a carriage return alone, so they are one line; \
             convert them first, as with `tr '\\r' '\\n'`"
        ),
        None => Ok(()),
    }
}
