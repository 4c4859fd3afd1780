//! Filters against the same tests on plain rows, under greedy and random parses.

use fastrand::Rng;
use gfsst_core::{Bitmap, Column, SymbolTable};

use crate::rows::*;

fn expected(rows: &Rows, test: impl Fn(&[u8]) -> bool) -> Bitmap {
    rows.iter().map(|row| row.as_deref().is_some_and(&test)).collect()
}

fn contains(row: &[u8], needle: &[u8]) -> bool {
    needle.is_empty() || row.windows(needle.len()).any(|window| window == needle)
}

/// `LIKE` by its definition, backtracking freely.
fn like(row: &[u8], pattern: &[u8]) -> bool {
    let continues = |byte: &&u8| **byte & 0xC0 == 0x80;
    match pattern {
        [] => row.is_empty(),
        [b'%', rest @ ..] => (0..=row.len()).any(|skip| like(&row[skip..], rest)),
        [b'_', rest @ ..] => {
            row.first().is_some_and(|lead| !continues(&lead))
                && like(&row[1 + row[1..].iter().take_while(continues).count()..], rest)
        }
        [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
            row.first() == Some(byte) && like(&row[1..], rest)
        }
    }
}

#[test]
fn filters_find_the_same_rows_as_on_plain_text() {
    let mut rng = Rng::with_seed(1);
    for round in 0..45 {
        let alphabet = [&b"ab"[..], b"a\0\xFF", b"abcde \xFF"][round % 3];
        let mut rows = random_rows(&mut rng, alphabet, if round < 6 { 3000 } else { 200 });
        let table = if rng.bool() { train(&rows) } else { random_table(&mut rng, alphabet) };
        let whole = [encode(&table, &rows), parse_at_random(&mut rng, &table, &rows)];
        let skip = rng.usize(..=rows.len() / 4);
        let columns = whole.map(|column| column.slice(skip..rows.len()).unwrap());
        rows.drain(..skip);
        for _ in 0..20 {
            let mut needle = rng.choice(&rows).cloned().flatten().unwrap_or_default();
            match rng.u8(..4) {
                0 => needle.truncate(rng.usize(..10)),
                1 => needle.push(alphabet[0]),
                2 => drop(needle.drain(..needle.len() / 2)),
                _ => {}
            }
            for column in &columns {
                assert_eq!(column.equals(&needle), expected(&rows, |row| row == needle));
                assert_eq!(
                    column.starts_with(&needle),
                    expected(&rows, |row| row.starts_with(&needle))
                );
                assert_eq!(column.contains(&needle), expected(&rows, |row| contains(row, &needle)));
            }
        }
    }
}

#[test]
fn like_follows_its_definition_on_any_bytes() {
    let mut rng = Rng::with_seed(2);
    let alphabet = b"aaab%_\\\xC3\xA9\xA9";
    for _ in 0..10 {
        let mut rows = random_rows(&mut rng, alphabet, 400);
        rows.iter_mut().flatten().for_each(|row| row.truncate(12));
        let table = random_table(&mut rng, alphabet);
        let column = parse_at_random(&mut rng, &table, &rows);
        for _ in 0..200 {
            let pieces = ["a", "a", "b", "é", "%", "%", "%", "_", "_", "\\"];
            let pattern: String = (0..rng.usize(..7)).map(|_| pieces[rng.usize(..10)]).collect();
            let wanted = expected(&rows, |row| like(row, pattern.as_bytes()));
            assert_eq!(column.like(&pattern), wanted, "{pattern}");
        }
    }
}

#[test]
fn like_does_not_backtrack() {
    let table = SymbolTable::from_symbols(["aaaaaaaa", "a"]).unwrap();
    let column = Column::encode_iter(&table, [Some("a".repeat(100_000))]).unwrap();
    assert_eq!(column.like(&("%aa_".repeat(5000) + "%b%")).count_ones(), 0);
    assert_eq!(column.like(&("%aa_".repeat(5000) + "%a")).count_ones(), 1);
}

#[test]
fn a_needle_is_found_across_every_cut_of_a_long_row() {
    let needle = "needle in hay";
    let table = SymbolTable::from_symbols(["needle i", "n hay", "........", ".", "e"]).unwrap();
    let row = |at: usize| format!("{}{needle}{}", ".".repeat(at), ".".repeat(6200 - at));
    let places = [2048, 4096, 6144].into_iter().flat_map(|cut| cut - needle.len()..=cut);
    let rows: Vec<String> = places.map(row).collect();
    let column = Column::encode_iter(&table, rows.iter().map(Some)).unwrap();
    assert_eq!(column.contains(needle.as_bytes()).count_ones(), rows.len());
    assert_eq!(column.like("%.needle_in%hay.%").count_ones(), rows.len());
    for (index, row) in rows.iter().enumerate() {
        assert!(column.equals(row.as_bytes()).ones().eq([index]));
        assert!(column.starts_with(row.trim_end_matches('.').as_bytes()).ones().eq([index]));
    }
}

#[test]
fn a_needle_is_not_found_across_two_rows() {
    let table = SymbolTable::from_symbols(["a", "b"]).unwrap();
    let column =
        Column::encode_iter(&table, ["bba", "", "ab", "a", "aab", "ba", "aa"].map(Some)).unwrap();
    assert!(column.contains(b"aa").ones().eq([4, 6]));
}
