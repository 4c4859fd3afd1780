//! Any rows survive under each codec, and comparisons find in them what plain ones do.
//!
//! The input is a byte of settings and some lines. A line of one byte stands for a null.

#![no_main]

use gfsst_strings::{Codec, Options, Predicate, Strings, WideTable};
use gfsst_testkit::reseal_record;

const CODECS: [Codec; 5] = [Codec::Plain, Codec::Fsst, Codec::Wide, Codec::Packed, Codec::Edits];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, text)) = input.split_first() else { return };
    let choice = usize::from(choice);
    let mut options = Options::default().with_threads(1).with_dictionary(choice.is_multiple_of(2));
    // An input that is a wide table also serves as that.
    let mut table = input.to_vec();
    reseal_record(&mut table);
    options = match (WideTable::from_bytes(&table), CODECS.get(choice / 2 % 6)) {
        (Ok(table), _) => options.with_wide_table(table),
        (_, Some(&codec)) => options.with_codec(codec),
        (_, None) => options,
    };
    let rows = || text.split(|&byte| byte == b'\n').map(|row| (row.len() != 1).then_some(row));
    let strings = Strings::encode_iter(rows(), &options).unwrap();
    let decoded = strings.decode::<u32>().unwrap();
    assert!(decoded.rows().eq(rows()));
    Strings::from_bytes(strings.to_bytes().unwrap()).unwrap().check().unwrap();
    assert_eq!(strings.min().unwrap().as_deref(), rows().flatten().min());
    assert_eq!(strings.max().unwrap().as_deref(), rows().flatten().max());

    let needle = &text[..text.len().min(choice / 12)];
    let holds = |test: fn(&[u8], &[u8]) -> bool| {
        Ok(rows().map(|row| row.is_some_and(|row| test(row, needle))).collect())
    };
    assert_eq!(strings.matches(Predicate::Less(needle)), holds(|row, needle| row < needle));
    assert_eq!(strings.matches(Predicate::Equal(needle)), holds(|row, needle| row == needle));
    assert_eq!(strings.matches(Predicate::EndsWith(needle)), holds(<[u8]>::ends_with));
});
