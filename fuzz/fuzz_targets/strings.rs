//! Saved strings are refused, or read the same in every way. Any input also survives as rows.

#![no_main]

use gfsst_strings::{Codec, Error, Options, Predicate, Reader, SortOrder, Strings, WideTable};
use gfsst_testkit::{reference_rows, reseal_record, reseal_strings};

const LIMIT: u64 = 1 << 20;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    check(input);
    check(&reseal_strings(input));

    let choice = input.last().map_or(0, |&byte| usize::from(byte));
    let mut options = Options::default().with_threads(1).with_dictionary(choice.is_multiple_of(2));
    let mut table = input.to_vec();
    reseal_record(&mut table);
    options = match WideTable::from_bytes(&table) {
        Ok(table) => options.with_wide_table(table),
        Err(_) => options.with_codec(
            [Codec::Plain, Codec::Fsst, Codec::Wide, Codec::Packed, Codec::Edits][choice / 2 % 5],
        ),
    };
    let rows = || input.split(|&byte| byte == 0).map(|row| (row.len() != 1).then_some(row));
    let strings = Strings::encode_iter(rows(), &options).unwrap();
    let decoded = strings.decode::<u32>().unwrap();
    assert!(decoded.rows().eq(rows()));
    Strings::from_bytes(strings.to_bytes().unwrap()).unwrap().check().unwrap();
    assert_eq!(strings.min().unwrap().as_deref(), rows().flatten().min());
    assert_eq!(strings.max().unwrap().as_deref(), rows().flatten().max());
    let needle = &input[..input.len().min(choice % 8)];
    let holds = |test: fn(&[u8], &[u8]) -> bool| {
        Ok(rows().map(|row| row.is_some_and(|row| test(row, needle))).collect())
    };
    assert_eq!(strings.matches(Predicate::Less(needle)), holds(|row, needle| row < needle));
    assert_eq!(strings.matches(Predicate::Equal(needle)), holds(|row, needle| row == needle));
    assert_eq!(strings.matches(Predicate::EndsWith(needle)), holds(<[u8]>::ends_with));
});

fn check(file: &[u8]) {
    let parts: Result<Vec<_>, _> = Reader::new(file).collect();
    let Ok(lazy) = Strings::open(file.to_vec()) else { return assert!(parts.is_err()) };
    let strings = lazy.with_threads(1).unwrap().with_limit(LIMIT);
    let picks: Vec<_> = (0..strings.len()).rev().step_by(3).take(1000).collect();
    let first = strings.get(0);
    let gathered = strings.gather::<u32>(&picks);
    if strings.len() < 1 << 16 {
        query(&strings, &picks);
    }
    match strings.decode::<u32>() {
        Ok(decoded) => {
            let rows: Vec<_> = decoded.rows().collect();
            assert!(reference_rows(file).iter().map(Option::as_deref).eq(rows.iter().copied()));
            assert!(gathered.unwrap().rows().eq(picks.iter().map(|&row| rows[row])));
            assert_eq!(first.ok().as_ref().map(Option::as_deref), rows.first().copied());
            assert_eq!(parts.unwrap().len(), strings.parts().len());
            // Bounds that have passed the check must give the right answers.
            if strings.check().is_ok() {
                assert_eq!(strings.min().unwrap().as_deref(), rows.iter().copied().flatten().min());
                assert_eq!(strings.max().unwrap().as_deref(), rows.iter().copied().flatten().max());
            }
            let saved = strings.to_bytes().unwrap();
            assert_eq!(saved.len() as u64, strings.compressed_len());
            assert!(reference_rows(&saved) == reference_rows(file));
            assert_eq!(Strings::from_bytes(saved).unwrap().len(), rows.len());
        }
        Err(Error::LimitExceeded { .. }) => {}
        Err(_) => assert!(strings.check().is_err()),
    }
}

/// Queries do not decode everything, so they may answer where decoding would fail. None may panic.
fn query(strings: &Strings, picks: &[usize]) {
    use Predicate::*;
    for predicate in
        [Equal(b""), Less(b"north"), EndsWith(b"e"), In(&[b"a"]), ILike("%k_"), Contains(b"4~")]
    {
        let _ =
            strings.matches(predicate).and_then(|rows| strings.matches_among(Equal(b"a"), &rows));
    }
    let _ = (strings.min(), strings.lengths(), strings.sort_indices(SortOrder::default()));
    let _ = strings.take(picks.iter().copied().map(Some)).and_then(|taken| taken.check());
}
