//! The patterns of `--like`. They match a line without the carriage return that may end it.

use gfsst_strings::{Bitmap, Predicate, Result};

/// Which of `rows` lines match any of `patterns`. `test` says for which of them a predicate holds.
pub fn find(
    patterns: &[String],
    rows: usize,
    mut test: impl FnMut(Predicate) -> Result<Bitmap>,
) -> Result<Bitmap> {
    let is_affected = patterns.iter().any(|pattern| sees_line_end(pattern));
    let returns = is_affected.then(|| test(Predicate::EndsWith(b"\r"))).transpose()?;
    let returns = returns.filter(|returns| returns.count_ones() > 0);
    let mut found = Bitmap::from_bytes(&vec![0; rows.div_ceil(8)], rows)?;
    for pattern in patterns {
        let mut matches = test(Predicate::Like(pattern))?;
        if let Some(returns) = returns.as_ref().filter(|_| sees_line_end(pattern)) {
            let before_return = test(Predicate::Like(&with_return(pattern)))?;
            matches = matches.and(&returns.not()?)?.or(&before_return)?;
        }
        found = found.or(&matches)?;
    }
    Ok(found)
}

/// Whether a carriage return at the end of a line could change the answer by accident.
///
/// A pattern that has one of its own asks for it, and is matched against the line as it is stored.
fn sees_line_end(pattern: &str) -> bool {
    let ends_in_any_text = pattern.strip_suffix('%').is_some_and(|rest| !ends_in_escape(rest));
    !pattern.contains('\r') && (!ends_in_any_text || pattern.contains('_'))
}

/// `pattern`, and then a carriage return.
fn with_return(pattern: &str) -> String {
    // A backslash is literal at the end of a pattern, and must stay so.
    [pattern, if ends_in_escape(pattern) { "\\\r" } else { "\r" }].concat()
}

/// Whether `text` ends in a backslash that would escape what comes next.
fn ends_in_escape(text: &str) -> bool {
    text.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
}
