//! Regular expressions as filters.

use std::cell::Cell;
use std::fmt::Display;
use std::sync::Arc;

use gfsst_codec::filter::Filter;
use regex::bytes::Regex;
use regex_syntax::hir::{Hir, HirKind};

use crate::{Error, Result};

struct Compiled {
    regex: Regex,
    /// Bytes that every match holds.
    literal: Vec<u8>,
}

thread_local! {
    /// Compiling takes longer than searching a few thousand rows, and engines put the same expression
    /// to batch after batch. So each thread keeps the one that it used last.
    static LAST: Cell<Option<Arc<Compiled>>> = const { Cell::new(None) };
}

/// Only the values that hold the expression's longest literal are matched, as a search for that is far quicker.
pub fn regex_filter(pattern: &str) -> Result<Filter<'static>> {
    // A thread that is ending may have lost its storage.
    let last = LAST.try_with(Cell::take).ok().flatten();
    let compiled = match last {
        Some(last) if last.regex.as_str() == pattern => last,
        _ => Arc::new(compile(pattern)?),
    };
    _ = LAST.try_with(|last| last.set(Some(compiled.clone())));
    let matcher = compiled.clone();
    Ok(Filter::containing(&compiled.literal, move |row| matcher.regex.is_match(row)))
}

fn compile(pattern: &str) -> Result<Compiled> {
    let invalid =
        |error: &dyn Display| Error::InvalidArgument(format!("bad regular expression: {error}"));
    let regex = Regex::new(pattern).map_err(|error| invalid(&error))?;
    let parsed = regex_syntax::ParserBuilder::new().utf8(false).build().parse(pattern);
    let parsed = parsed.map_err(|error| invalid(&error))?;
    Ok(Compiled { regex, literal: required_literal(&parsed).to_vec() })
}

/// The longest literal that every match of `expression` is seen to hold.
fn required_literal(expression: &Hir) -> &[u8] {
    match expression.kind() {
        HirKind::Literal(literal) => &literal.0,
        HirKind::Capture(group) => required_literal(&group.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => required_literal(&repetition.sub),
        HirKind::Concat(pieces) => {
            pieces.iter().map(required_literal).max_by_key(|literal| literal.len()).unwrap_or(&[])
        }
        _ => &[],
    }
}
