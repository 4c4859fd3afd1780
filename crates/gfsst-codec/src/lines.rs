//! Cuts text into lines, and finds out when that would go wrong.
//!
//! A line ends at a newline byte and at nothing else. `Strings`, the command and Ray all cut here.

/// The byte-order mark that some editors put before UTF-8. It is no part of the first line.
pub const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";
/// The byte-order marks of the encodings in which a newline is more than one byte. UTF-32's come
/// first, since one of them starts with one of UTF-16's.
const WIDE_MARKS: [(&[u8], &str); 4] = [
    (b"\xFF\xFE\0\0", "UTF-32"),
    (b"\0\0\xFE\xFF", "UTF-32"),
    (b"\xFF\xFE", "UTF-16"),
    (b"\xFE\xFF", "UTF-16"),
];

/// Calls `visit` with each line of `text` that a newline ends, without that newline.
///
/// Returns what follows the last newline: the start of a line that goes on, or a last one that lacks it.
#[inline]
pub fn split<E>(text: &[u8], mut visit: impl FnMut(&[u8]) -> Result<(), E>) -> Result<&[u8], E> {
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text) {
        visit(&text[start..end])?;
        start = end + 1;
    }
    Ok(&text[start..])
}

/// A way to end lines that cutting at each newline byte gets wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OtherLineEnds {
    /// The newline of this encoding, which has several bytes.
    Wide(&'static str),
    /// The newline of UTF-16 with no byte-order mark, going by the NUL bytes.
    UnmarkedUtf16,
    /// A carriage return alone, as on old Macs.
    Returns,
}

/// How the lines of a text end, if not with a newline byte.
///
/// `first_line` is all that comes before the text's first newline byte, and `is_whole_text` says that
/// there is no such byte.
pub fn other_line_ends(first_line: &[u8], is_whole_text: bool) -> Option<OtherLineEnds> {
    if let Some((_, encoding)) = WIDE_MARKS.iter().find(|(mark, _)| first_line.starts_with(mark)) {
        return Some(OtherLineEnds::Wide(encoding));
    }
    if is_unmarked_utf16(first_line) {
        return Some(OtherLineEnds::UnmarkedUtf16);
    }
    let has_inner_return = first_line.split_last().is_some_and(|(_, rest)| rest.contains(&b'\r'));
    (is_whole_text && has_inner_return).then_some(OtherLineEnds::Returns)
}

/// Whether every second byte is NUL, as in Latin letters in UTF-16. Those pass for valid UTF-8.
fn is_unmarked_utf16(line: &[u8]) -> bool {
    let are_nul_from = |first| line.iter().skip(first).step_by(2).all(|&byte| byte == 0);
    line.len() >= 4 && are_nul_from(0) != are_nul_from(1)
}
