//! SQL `LIKE` patterns, matched against decoded rows.
//!
//! The `%`s cut a pattern into *runs*. The first run must match at the start of the row, and the
//! last at its end. Each run between them is matched as early as it can be, which never rules out
//! an overall match, so nothing backtracks.

use memchr::memmem::Finder;

/// Below this length a plain scan beats setting up a vector search.
const SHORT_TEXT: usize = 32;

/// A piece of a pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Token {
    /// That byte.
    Byte(u8),
    /// `_`
    OneCharacter,
    /// `%`
    AnyBytes,
}

/// The tokens of `pattern`. Its special characters are ASCII, so reading it by bytes is safe for
/// UTF-8.
pub fn like_tokens(pattern: &str) -> impl Iterator<Item = Token> {
    let mut bytes = pattern.bytes();
    std::iter::from_fn(move || {
        Some(match bytes.next()? {
            b'%' => Token::AnyBytes,
            b'_' => Token::OneCharacter,
            b'\\' => Token::Byte(bytes.next().unwrap_or(b'\\')),
            byte => Token::Byte(byte),
        })
    })
}

/// Whether a pattern is simple enough for a cheaper filter, and with which literal.
pub enum Shape<'a> {
    Whole(&'a [u8]),
    Prefix(&'a [u8]),
    Suffix(&'a [u8]),
    Substring(&'a [u8]),
    Other,
}

/// Literals with one `_` between each and the next. There is at least one, and any may be empty.
struct Run(Vec<Vec<u8>>);

pub struct Pattern {
    first: Run,
    /// The runs between two `%`s, each with a search for its first literal.
    middle: Vec<(Run, Finder<'static>)>,
    /// The run after the last `%`, if there is one.
    last: Option<Run>,
}

impl Pattern {
    pub fn parse(pattern: &str) -> Self {
        let (mut runs, mut literals, mut literal) = (Vec::new(), Vec::new(), Vec::new());
        for token in like_tokens(pattern) {
            match token {
                Token::Byte(byte) => literal.push(byte),
                _ => literals.push(std::mem::take(&mut literal)),
            }
            if token == Token::AnyBytes {
                runs.push(Run(std::mem::take(&mut literals)));
            }
        }
        literals.push(literal);
        let mut runs = runs.into_iter();
        let Some(first) = runs.next() else {
            return Self { first: Run(literals), middle: Vec::new(), last: None };
        };
        let middle = runs.filter(|run| run.literal() != Some(&[])).map(|run| {
            let finder = Finder::new(&run.0[0]).into_owned();
            (run, finder)
        });
        Self { first, middle: middle.collect(), last: Some(Run(literals)) }
    }

    pub fn shape(&self) -> Shape<'_> {
        match (self.first.literal(), &self.middle[..], self.last.as_ref().map(Run::literal)) {
            (Some(value), [], None) => Shape::Whole(value),
            (Some(prefix), [], Some(Some([]))) => Shape::Prefix(prefix),
            (Some([]), [], Some(Some(suffix))) => Shape::Suffix(suffix),
            (Some([]), [(run, _)], Some(Some([]))) => {
                run.literal().map_or(Shape::Other, Shape::Substring)
            }
            _ => Shape::Other,
        }
    }

    /// The longest bytes that every matching row contains.
    pub fn longest_literal(&self) -> &[u8] {
        let runs = self.middle.iter().map(|(run, _)| run).chain([&self.first]).chain(&self.last);
        runs.flat_map(|run| &run.0).max_by_key(|literal| literal.len()).map_or(&[], Vec::as_slice)
    }

    pub fn matches(&self, row: &[u8]) -> bool {
        let rest = self.first.strip_start(row);
        let Some(last) = &self.last else { return rest.is_some_and(<[u8]>::is_empty) };
        let Some(rest) = rest.and_then(|rest| last.strip_end(rest)) else { return false };
        let after = |rest, (run, finder): &(Run, Finder)| run.strip_through(finder, rest);
        self.middle.iter().try_fold(rest, after).is_some()
    }
}

impl Run {
    /// The run's bytes, if it has no `_`.
    fn literal(&self) -> Option<&[u8]> {
        (self.0.len() == 1).then(|| &self.0[0][..])
    }

    /// What follows the run at the start of `text`.
    fn strip_start<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let strip = |text: &'a [u8], literal: &[u8]| {
            let (start, rest) = text.split_at_checked(literal.len())?;
            same(start, literal).then_some(rest)
        };
        self.0[1..].iter().try_fold(strip(text, &self.0[0])?, |text, literal| {
            let (_, rest) = text.split_first().filter(|(lead, _)| !continues_character(lead))?;
            strip(
                &rest[rest.iter().take_while(|byte| continues_character(byte)).count()..],
                literal,
            )
        })
    }

    /// What precedes the run at the end of `text`.
    fn strip_end<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let strip = |text: &'a [u8], literal: &[u8]| {
            let (rest, end) = text.split_at(text.len().checked_sub(literal.len())?);
            same(end, literal).then_some(rest)
        };
        let (last, others) = self.0.split_last()?;
        others.iter().try_rfold(strip(text, last)?, |text, literal| {
            strip(&text[..text.iter().rposition(|byte| !continues_character(byte))?], literal)
        })
    }

    /// What follows the run's leftmost place in `text`. `finder` searches for its first literal.
    fn strip_through<'a>(&self, finder: &Finder, mut text: &'a [u8]) -> Option<&'a [u8]> {
        loop {
            let skip = match finder.needle().first() {
                Some(first) if text.len() < SHORT_TEXT => {
                    text.iter().position(|byte| byte == first)
                }
                _ => finder.find(text),
            };
            text = &text[skip?..];
            match self.strip_start(text) {
                None => text = text.get(1..)?,
                rest => return rest,
            }
        }
    }
}

/// Compares inline: literals are short or empty, and calling `memcmp` would be most of the time.
fn same(text: &[u8], literal: &[u8]) -> bool {
    text.iter().zip(literal).all(|(a, b)| a == b)
}

/// Whether `byte` is a UTF-8 continuation byte.
pub fn continues_character(byte: &u8) -> bool {
    byte & 0xC0 == 0x80
}
