//! Regular expressions, put to many rows at a time.
//!
//! All rows are first searched as one string for literals that every match holds (`literals.rs`). Only
//! the rows with a hit are matched: by the `regex` crate's engine where that can skip through a row,
//! and otherwise several at a time (`lanes.rs`).

mod lanes;
mod lines;
mod literals;
mod rows;

use std::cell::Cell;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use gfsst_codec::filter::Filter;
use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Hir, Look};

use self::lanes::Automaton;
pub use self::lines::LineRegex;
use self::literals::{Required, longest_literal};
use self::rows::{Delimited, Rows};
use crate::{Error, Result};

thread_local! {
    /// Compiling takes longer than searching a few thousand rows, and engines put the same expression
    /// to batch after batch. So each thread keeps the one that it used last.
    static LAST: Cell<Option<(String, Arc<Matcher>)>> = const { Cell::new(None) };
}

/// The rows that have a match of `pattern`.
pub fn regex_filter(pattern: &str) -> Result<Filter<'static>> {
    // A thread that is ending may have lost its storage.
    let last = match LAST.try_with(Cell::take).ok().flatten() {
        Some(last) if last.0 == pattern => last,
        _ => (pattern.into(), Arc::new(Matcher::new(&parse(pattern, false)?)?)),
    };
    let matcher = last.1.clone();
    _ = LAST.try_with(|place| place.set(Some(last)));
    Ok(Filter::of_batches(matcher.literal.clone(), move |(bytes, first, ends), found| {
        matcher.test(bytes, Delimited::new(first, ends), |row, _, passes| {
            if passes {
                found(row);
            }
        });
    }))
}

fn parse(pattern: &str, ignore_case: bool) -> Result<Hir> {
    let mut parser = ParserBuilder::new().utf8(false).case_insensitive(ignore_case).build();
    parser.parse(pattern).map_err(invalid)
}

fn invalid(error: impl Display) -> Error {
    Error::InvalidArgument(format!("bad regular expression: {error}"))
}

/// A compiled expression.
struct Matcher {
    regex: Regex,
    required: Option<Required>,
    /// `None` where `regex` is quicker.
    automaton: Option<Automaton>,
    /// Bytes that every match holds, by which whole blocks of values are passed over undecoded.
    literal: Vec<u8>,
}

impl Matcher {
    fn new(expression: &Hir) -> Result<Self> {
        let config = Regex::config().utf8_empty(false).which_captures(WhichCaptures::Implicit);
        let regex = Regex::builder().configure(config).build_from_hir(expression);
        let regex = regex.map_err(|error| match error.size_limit() {
            Some(limit) => invalid(format_args!("compiled, it is over the limit of {limit} bytes")),
            None => invalid(error),
        })?;
        let required = Required::of(expression);
        // The engine skips well to a literal of some length, and to the end of a row.
        let is_tied_to_end = expression.properties().look_set_suffix().contains(Look::End);
        let is_selective = required.as_ref().is_some_and(Required::is_selective);
        let skips = regex.is_accelerated() && (is_selective || is_tied_to_end);
        let automaton = if skips { None } else { Automaton::new(expression) };
        Ok(Self { regex, required, automaton, literal: longest_literal(expression).to_vec() })
    }

    /// Tells `verdict`, in any order, the name and the place in `bytes` of each of `rows` that has a
    /// required literal, and whether it has a match. The others have none.
    fn test<R: Rows>(
        &self,
        bytes: &[u8],
        mut rows: R,
        mut verdict: impl FnMut(R::Name, Range<usize>, bool),
    ) {
        let candidates = std::iter::from_fn(|| {
            let unread = rows.unread()?;
            let Some(required) = &self.required else {
                return rows.take(unread.start).map(|(name, row)| (name, row, false));
            };
            // A hit may run on into the next row, and hide a shorter one that does not.
            let hit = required.find(bytes, unread)?;
            let (name, row) = rows.take(hit.start + 1)?;
            let is_certain = required.is_enough() && row.start <= hit.start && hit.end <= row.end;
            Some((name, row, is_certain))
        });
        let mut settle = |name, row: Range<usize>, known: Option<bool>| {
            let passes = known.unwrap_or_else(|| self.regex.is_match(&bytes[row.clone()]));
            verdict(name, row, passes);
        };
        match &self.automaton {
            Some(automaton) => {
                automaton.test(bytes, candidates.map(|(name, row, _)| (name, row)), settle)
            }
            None => candidates
                .for_each(|(name, row, is_certain)| settle(name, row, is_certain.then_some(true))),
        }
    }
}
