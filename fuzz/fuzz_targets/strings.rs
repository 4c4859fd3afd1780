//! Saved strings are refused, or read the same in every way. Any input also survives as rows.

#![no_main]

use gfsst_strings::{Codec, Error, Options, Reader, Strings, WideTable};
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
        Err(_) => options
            .with_codec([Codec::Plain, Codec::Plain, Codec::Fsst, Codec::Wide][choice / 2 % 4]),
    };
    let rows = || input.split(|&byte| byte == 0).map(|row| (row.len() != 1).then_some(row));
    let strings = Strings::encode_iter(rows(), &options).unwrap();
    assert!(strings.decode::<u32>().unwrap().rows().eq(rows()));
});

fn check(file: &[u8]) {
    let parts: Result<Vec<_>, _> = Reader::new(file).collect();
    let Ok(lazy) = Strings::open(file.to_vec()) else { return assert!(parts.is_err()) };
    let strings = lazy.with_threads(1).unwrap().with_limit(LIMIT);
    let picks: Vec<_> = (0..strings.len()).rev().step_by(3).take(1000).collect();
    let first = strings.get(0);
    let gathered = strings.gather::<u32>(&picks);
    match strings.decode::<u32>() {
        Ok(decoded) => {
            let rows: Vec<_> = decoded.rows().collect();
            assert!(reference_rows(file).iter().map(Option::as_deref).eq(rows.iter().copied()));
            assert!(gathered.unwrap().rows().eq(picks.iter().map(|&row| rows[row])));
            assert_eq!(first.ok().as_ref().map(Option::as_deref), rows.first().copied());
            assert_eq!(parts.unwrap().len(), strings.parts().len());
        }
        Err(Error::LimitExceeded { .. }) => {}
        Err(_) => assert!(strings.check().is_err()),
    }
}
