//! Regular expressions that find lines, as `grep` does.

use std::convert::Infallible;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use gfsst_codec::filter::Filter;
use gfsst_codec::lines::UTF8_MARK;
use gfsst_codec::memory::append;
use regex_syntax::ast::{self, Ast, ClassSetItem};
use regex_syntax::hir::{Class, Hir, HirKind};

use super::rows::{Delimited, Lines, Rows};
use super::{Matcher, invalid, parse};
use crate::scan::{Condition, Span};
use crate::{Bitmap, Result, Strings};

/// Regular expressions that find lines, in a column or in plain text.
///
/// Unlike [`Predicate::Regex`](crate::Predicate::Regex), they give the same answer however the text
/// was saved. They see a line without a carriage return at its end or a byte-order mark at its start,
/// unless one of them names that character. A byte that is not UTF-8 counts as one character, for `.`
/// and for a class such as `[^,]`.
///
/// ```
/// use gfsst_strings::lines::LineRegex;
///
/// let regex = LineRegex::new(["gate$", "^dock"], true)?;
/// assert_eq!(regex.find(b"north Gate\r\ngate 7\ndock")?, [0..11, 19..23]);
/// # Ok::<(), gfsst_strings::Error>(())
/// ```
#[derive(Clone)]
pub struct LineRegex(Arc<LineMatcher>);

struct LineMatcher {
    matcher: Matcher,
    trim: Trim,
    /// Whether it could match a byte that is not UTF-8, if that were a character.
    takes_any_character: bool,
}

impl LineRegex {
    /// Matches the lines in which any of `patterns` is found, in the syntax of the `regex` crate.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`](crate::Error::InvalidArgument) if a pattern is not valid.
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a str>, ignore_case: bool) -> Result<Self> {
        let (mut choices, mut trim) = (Vec::new(), Trim { mark: true, carriage_return: true });
        for pattern in patterns {
            choices.push(parse(pattern, ignore_case)?);
            let Ok(()) =
                ast::visit(&ast::parse::Parser::new().parse(pattern).map_err(invalid)?, &mut trim);
        }
        let expression = Hir::alternation(choices);
        let takes_any_character = has_class_with(&expression, char::REPLACEMENT_CHARACTER);
        Ok(Self(Arc::new(LineMatcher {
            matcher: Matcher::new(&expression)?,
            trim,
            takes_any_character,
        })))
    }

    /// Which rows of `strings` match.
    ///
    /// # Errors
    ///
    /// Only those of reading.
    pub fn matches(&self, strings: &Strings) -> Result<Bitmap> {
        let lines = self.0.clone();
        let filter = Filter::of_batches(
            lines.matcher.literal.clone(),
            move |(bytes, first, ends), found| {
                lines.test(bytes, Delimited::new(first, ends), found);
            },
        );
        strings.find(Condition::Test(filter, Span::Any), None)
    }

    /// Where the lines of `text` that match lie, in order and without their newlines.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory).
    pub fn find(&self, text: &[u8]) -> Result<Vec<Range<usize>>> {
        let (mut lines, mut noted) = (Vec::new(), Ok(()));
        self.0.test(text, Lines::new(text), |line| {
            if noted.is_ok() {
                noted = append(&mut lines, &[line]);
            }
        });
        lines.sort_unstable();
        noted.map(|()| lines.into_iter().map(|(start, end)| start..end).collect())
    }
}

impl fmt::Debug for LineRegex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LineRegex").finish_non_exhaustive()
    }
}

impl LineMatcher {
    /// Calls `found` with the name of each of `rows` that matches, in any order.
    fn test<R: Rows>(&self, bytes: &[u8], rows: R, mut found: impl FnMut(R::Name)) {
        let rows = Trimmed { rows, bytes, trim: self.trim };
        self.matcher.test(bytes, rows, |name, row, passes| {
            if passes || self.takes_any_character && self.matches_mended(&bytes[row]) {
                found(name);
            }
        });
    }

    /// Whether `line` has bytes that are not UTF-8, and matches with a character in place of each.
    fn matches_mended(&self, line: &[u8]) -> bool {
        if line.is_ascii() || simdutf8::basic::from_utf8(line).is_ok() {
            return false;
        }
        let mut mended = String::new();
        for chunk in line.utf8_chunks() {
            mended.push_str(chunk.valid());
            mended.extend(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER));
        }
        self.matcher.regex.is_match(&mended)
    }
}

fn has_class_with(expression: &Hir, member: char) -> bool {
    match expression.kind() {
        HirKind::Class(Class::Unicode(class)) => {
            class.iter().any(|range| (range.start()..=range.end()).contains(&member))
        }
        kind => kind.subs().iter().any(|inner| has_class_with(inner, member)),
    }
}

/// What is taken off a line before it is matched. Visiting a pattern clears what that names.
#[derive(Clone, Copy)]
struct Trim {
    /// Any line may have a byte-order mark, since any may start one of several joined files.
    mark: bool,
    carriage_return: bool,
}

impl Trim {
    fn keep(&mut self, named: &ast::Literal) {
        self.mark &= named.c != '\u{FEFF}';
        self.carriage_return &= named.c != '\r';
    }
}

impl ast::Visitor for &mut Trim {
    type Output = ();
    type Err = Infallible;

    fn finish(self) -> Result<(), Infallible> {
        Ok(())
    }

    fn visit_pre(&mut self, piece: &Ast) -> Result<(), Infallible> {
        if let Ast::Literal(literal) = piece {
            self.keep(literal);
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        if let ClassSetItem::Literal(literal) = item {
            self.keep(literal);
        }
        Ok(())
    }
}

/// The `rows` in `bytes`, after a `trim`.
struct Trimmed<'a, R> {
    rows: R,
    bytes: &'a [u8],
    trim: Trim,
}

impl<R: Rows> Rows for Trimmed<'_, R> {
    type Name = R::Name;

    #[inline]
    fn unread(&self) -> Option<Range<usize>> {
        self.rows.unread()
    }

    #[inline]
    fn take(&mut self, reach: usize) -> Option<(R::Name, Range<usize>)> {
        let (name, mut row) = self.rows.take(reach)?;
        let line = &self.bytes[row.clone()];
        if self.trim.mark && line.starts_with(UTF8_MARK) {
            row.start += UTF8_MARK.len();
        }
        row.end -= usize::from(self.trim.carriage_return && line.ends_with(b"\r"));
        Some((name, row))
    }
}
