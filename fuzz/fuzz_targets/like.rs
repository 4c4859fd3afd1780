//! Any text survives as lines, and `LIKE` and regular expressions find in them what a plain matcher does.
//!
//! The input is a byte of settings and some lines, of which the first is also the pattern.

#![no_main]

use std::io::BufReader;

use gfsst_strings::{Codec, Options, Predicate, Strings, lines};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, text)) = input.split_first() else { return };
    let codec = [Codec::Plain, Codec::Fsst, Codec::Wide, Codec::Packed, Codec::Edits]
        [usize::from(choice % 5)];
    let options =
        Options::default().with_threads(1).with_codec(codec).with_dictionary(choice & 4 != 0);
    let source = BufReader::with_capacity(1 + usize::from(choice / 8) * 9, text);
    let strings = Strings::from_bytes(lines::compress(source, Vec::new(), &options).unwrap());
    let (strings, mut restored) = (strings.unwrap().with_threads(1).unwrap(), Vec::new());
    lines::write(&strings, &mut restored).unwrap();
    assert_eq!(restored, text);

    let rows = || text.split(|&byte| byte == b'\n').take(strings.len());
    let pattern = String::from_utf8_lossy(rows().next().unwrap_or_default());
    let pattern: String = pattern.chars().take(40).collect();
    let exact = strings.matches(Predicate::Like(&pattern)).unwrap();
    let folded = strings.matches(Predicate::ILike(&pattern)).unwrap();
    let (mut exact_rows, mut folded_rows) =
        (vec![false; strings.len()], vec![false; strings.len()]);
    exact.ones().for_each(|row| exact_rows[row] = true);
    folded.ones().for_each(|row| folded_rows[row] = true);
    for (number, row) in rows().enumerate() {
        // What a character is in other bytes is left open.
        let Ok(row) = str::from_utf8(row) else { continue };
        assert_eq!(exact_rows[number], like(&pattern, row), "{pattern:?} on {row:?}");
        if pattern.is_ascii() && row.is_ascii() {
            let expected = like(&pattern.to_ascii_lowercase(), &row.to_ascii_lowercase());
            assert_eq!(folded_rows[number], expected, "{pattern:?} on {row:?}, in any case");
        }
    }
    // A counted repetition can take seconds to compile.
    if !pattern.contains('{') {
        let regex = regex::bytes::Regex::new(&pattern).ok();
        let expected = regex.map(|regex| rows().map(|row| regex.is_match(row)).collect());
        assert_eq!(strings.matches(Predicate::Regex(&pattern)).ok(), expected, "{pattern:?}");
    }
});

fn like(pattern: &str, row: &str) -> bool {
    let (row, mut pattern) = (Vec::from_iter(row.chars()), pattern.chars());
    // For each length, whether the pattern so far matches that much of the row.
    let mut reached: Vec<bool> = (0..=row.len()).map(|len| len == 0).collect();
    while let Some(next) = pattern.next() {
        if next == '%' {
            (1..reached.len()).for_each(|len| reached[len] |= reached[len - 1]);
            continue;
        }
        let wanted = match next {
            '_' => None,
            '\\' => pattern.next().or(Some(next)),
            _ => Some(next),
        };
        for len in (0..row.len()).rev() {
            reached[len + 1] = reached[len] && wanted.is_none_or(|wanted| wanted == row[len]);
        }
        reached[0] = false;
    }
    reached[row.len()]
}
