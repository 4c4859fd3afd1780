//! Where output differs from what it should be.

use std::fmt;

/// A place where two byte strings differ. `None` is past the end.
#[derive(Debug, PartialEq, Eq)]
pub struct Mismatch {
    offset: usize,
    expected: Option<u8>,
    actual: Option<u8>,
}

/// Each byte that differs, and then the end of the shorter string if the lengths do.
pub fn mismatches<'a>(expected: &'a [u8], actual: &'a [u8]) -> impl Iterator<Item = Mismatch> + 'a {
    let searched = if expected == actual { 0 } else { expected.len().min(actual.len()) + 1 };
    (0..searched)
        .map(|offset| Mismatch {
            offset,
            expected: expected.get(offset).copied(),
            actual: actual.get(offset).copied(),
        })
        .filter(|mismatch| mismatch.expected != mismatch.actual)
}

/// Fails with the first mismatch.
pub fn ensure_same(expected: &[u8], actual: &[u8]) -> anyhow::Result<()> {
    ensure_same_from(0, expected, actual)
}

/// As [`ensure_same`], for pieces that lie at `start` of two longer strings.
pub fn ensure_same_from(start: usize, expected: &[u8], actual: &[u8]) -> anyhow::Result<()> {
    match mismatches(expected, actual).next() {
        Some(first) => anyhow::bail!("{}", Mismatch { offset: start + first.offset, ..first }),
        None => Ok(()),
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |byte: Option<u8>| byte.map_or("the end".into(), |byte| format!("{byte:#04x}"));
        let (expected, actual) = (show(self.expected), show(self.actual));
        write!(f, "mismatch at offset {}: expected {expected}, actual {actual}", self.offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_every_difference() {
        let found: Vec<String> = mismatches(b"abcd", b"aBc").map(|at| at.to_string()).collect();
        let wanted = [
            "mismatch at offset 1: expected 0x62, actual 0x42",
            "mismatch at offset 3: expected 0x64, actual the end",
        ];
        assert_eq!(found, wanted);
        assert_eq!(mismatches(b"abcd", b"abcd").count(), 0);
    }
}
