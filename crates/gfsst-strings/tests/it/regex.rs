//! Regular expressions, held to the `regex` crate's answer for each row alone.

use fastrand::Rng;
use gfsst_strings::lines::LineRegex;
use gfsst_strings::{Codec, Options, Predicate, Strings};
use regex::bytes::Regex;

const WORDS: [&str; 12] =
    ["a", "b", "ab", "gate", "GATE", "pier", "k", "\u{212A}", "\u{E9}", " ", "7", "42"];

fn pattern(rng: &mut Rng, depth: usize) -> String {
    let atoms = ["^", "$", r"\b", r"\B", ".", "[a-e]", "[0-9]", "[^a]", r"\w", "", "\n", "[ab]"];
    match rng.usize(..if depth == 0 { 3 } else { 9 }) {
        0 | 1 => rng.choice(WORDS).unwrap().into(),
        2 => rng.choice(atoms).unwrap().into(),
        3..=5 => (0..rng.usize(2..4)).map(|_| pattern(rng, depth - 1)).collect(),
        6 => format!("({}|{})", pattern(rng, depth - 1), pattern(rng, depth - 1)),
        7 => format!("(?i:{})", pattern(rng, depth - 1)),
        _ => {
            let repeat = rng.choice(["*", "+", "?", "{2}", "{1,3}", "*?"]).unwrap();
            format!("(?:{}){repeat}", pattern(rng, depth - 1))
        }
    }
}

#[track_caller]
fn assert_agrees(pattern: &str, rows: &[String], columns: &[Strings]) {
    let regex = Regex::new(pattern).unwrap();
    let expected: Vec<_> =
        (0..rows.len()).filter(|&row| regex.is_match(rows[row].as_bytes())).collect();
    let lines = LineRegex::new([pattern], false).unwrap();
    for column in columns {
        for found in [column.matches(Predicate::Regex(pattern)), lines.matches(column)] {
            assert!(found.unwrap().ones().eq(expected.iter().copied()), "{pattern:?}");
        }
    }
    let text = rows.join("\n") + "\n";
    let found = lines.find(text.as_bytes()).unwrap().into_iter().map(|line| &text[line]);
    assert!(found.eq(expected.iter().map(|&row| &rows[row])), "{pattern:?}");
}

fn columns(rows: &[String]) -> [Strings; 3] {
    [Codec::Plain, Codec::Fsst, Codec::Edits].map(|codec| {
        Strings::encode_iter(rows.iter().map(Some), &Options::default().with_codec(codec)).unwrap()
    })
}

#[test]
fn random_expressions_find_the_same_rows() {
    let rng = &mut Rng::with_seed(1);
    let mut row = |number| {
        let len = rng.usize(..if number % 20 == 0 { 100 } else { 6 });
        (0..len).map(|_| rng.choice(WORDS).unwrap()).collect()
    };
    let rows: Vec<String> = (0..600).map(&mut row).collect();
    let columns = columns(&rows);
    for _ in 0..500 {
        assert_agrees(&pattern(rng, 3), &rows, &columns);
    }
}

#[test]
fn a_literal_that_runs_into_the_next_row_hides_no_other() {
    let rows = ["gat", "e", "xgate", "pier", "ga", "", "te"].map(String::from);
    for pattern in ["gate|gat", "gatepier|ate", "gate", "gat\ne|\nxg|pier"] {
        assert_agrees(pattern, &rows, &columns(&rows));
    }
}

#[test]
fn an_automaton_may_have_more_states_than_the_table() {
    let rng = &mut Rng::with_seed(2);
    let mut row = |_| (0..rng.usize(..80)).map(|_| rng.choice(['a', 'b']).unwrap()).collect();
    let rows: Vec<String> = (0..500).map(&mut row).collect();
    assert_agrees("[a0-9][a-z]{12}[b0-9]{7}", &rows, &columns(&rows));
}

#[test]
fn an_expression_that_is_too_large_is_refused() {
    let error = LineRegex::new([r"(\w{500}){500}"], false).unwrap_err();
    assert!(error.to_string().contains("over the limit"), "{error}");
}
