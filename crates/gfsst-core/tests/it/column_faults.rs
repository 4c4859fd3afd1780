//! Kinds of fault found in other FSST libraries, each with the input that exposes it in a column.

use std::collections::HashSet;

use fastrand::Rng;
use gfsst_codec::fsst::naive;
use gfsst_codec::geometry::ROW_PIECE_LEN;
use gfsst_codec::table::codebook_of;
use gfsst_core::{Column, Corruption, Error, SymbolTable};

use crate::rows::*;

/// Encodes `rows`, and checks the codes against the naive encoder's and the rows against the input.
#[track_caller]
fn round_trip(table: &SymbolTable, rows: &Rows) -> Column {
    let column = encode(table, rows);
    let mut codes = Vec::new();
    for piece in rows.iter().flatten().flat_map(|row| row.chunks(ROW_PIECE_LEN)) {
        naive::encode(codebook_of(table), piece, &mut codes);
    }
    assert!(column.codes() == codes, "codes");
    assert_holds(&Column::from_bytes(&column.to_bytes().unwrap()).unwrap(), rows);
    column
}

#[track_caller]
fn train_and_round_trip(rows: &Rows) -> Column {
    round_trip(&train(rows), rows)
}

fn trained_on(text: &[u8]) -> SymbolTable {
    train(&vec![Some(text.repeat(8)); 200])
}

#[test]
fn the_tail_of_a_row_is_neither_dropped_nor_overrun() {
    let table = SymbolTable::from_symbols(["a", "01234567"]).unwrap();
    for (long, short, after) in (0..5 * 9 * 41).map(|n| (n % 5, n / 5 % 9, n / 45)) {
        let row = "01234567".repeat(long) + &"a".repeat(short) + "?" + &"a".repeat(after);
        let column = Column::encode_iter(&table, [Some(&row)]).unwrap();
        let (mut bytes, mut offsets) = (Vec::with_capacity(row.len()), Vec::<i32>::new());
        column.decode_into(&mut bytes, &mut offsets).unwrap();
        assert_eq!(bytes, row.as_bytes());
        assert_eq!(column.get(0).unwrap().unwrap(), row.as_bytes());
    }
}

#[test]
fn a_ratio_of_eight_round_trips() {
    let column = train_and_round_trip(&vec![Some(b"01234567".repeat(40)); 3000]);
    assert!(column.codes().len() <= 3000 * 42, "{column:?}");
}

#[test]
fn a_last_escape_has_room() {
    let table = trained_on(b"aaaaa");
    for len in 0..40 {
        round_trip(&table, &vec![Some([vec![b'a'; len], vec![0xFE]].concat())]);
    }
}

#[test]
fn random_bytes_at_most_double() {
    let (mut rng, table) = (Rng::with_seed(1), trained_on(b"aaaaa"));
    let lens = [128, 256, 2048, 16_384, 32_768].into_iter().flat_map(|len| len - 1..=len + 1);
    let rows: Rows = lens.map(|len| Some((0..len).map(|_| rng.u8(..)).collect())).collect();
    for column in [round_trip(&table, &rows), train_and_round_trip(&rows)] {
        assert!(column.codes().len() as u64 <= 2 * column.decoded_len());
    }
}

#[test]
fn the_last_row_is_intact() {
    let table = SymbolTable::from_symbols(["row ", "1", "2"]).unwrap();
    for count in [55, 56, 57, 1023, 1024, 1025, 7168, 7169, 65_536, 65_537] {
        round_trip(&table, &(0..count).map(|row| Some(format!("row {row}").into())).collect());
    }
}

#[test]
fn many_nulls_and_empty_rows_stay_distinct() {
    for filler in [None, Some(Vec::new())] {
        let mut rows: Rows = (0..5000).map(|row| Some(format!("row {row}").into())).collect();
        rows.resize(305_000, filler.clone());
        let empty = train_and_round_trip(&rows).equals(b"").count_ones();
        assert_eq!(empty, if filler.is_some() { 300_000 } else { 0 });
    }
}

#[test]
fn decoding_past_2_gib_names_the_limit() {
    let table = SymbolTable::from_symbols(["01234567"]).unwrap();
    let row = Column::from_codes(&table, &vec![0; 1 << 20], &[0, 1 << 20], None).unwrap();
    let error = Error::OffsetOverflow { needed: 1 << 31, limit: i32::MAX as u64 };
    let column = row.take(&[0; 256]).unwrap();
    assert_eq!(column.decode::<i32>().unwrap_err(), error);
    assert_eq!(column.get(255).unwrap().unwrap().len(), 8 << 20);
}

#[test]
fn an_unknown_code_is_an_error() {
    let table = SymbolTable::from_symbols(["a", "b", "c"]).unwrap();
    for (at, code) in (0..17).flat_map(|at| [(at, 3), (at, 200)]) {
        let mut codes = [1; 17];
        codes[at] = code;
        let error = Column::from_codes(&table, &codes, &[0, 9, 17], None).unwrap_err();
        assert_eq!(error, Error::InvalidCodes(Corruption::UnknownCode(code)));
    }
}

#[test]
fn a_row_may_not_end_after_an_escape_marker() {
    let table = SymbolTable::from_symbols(["a"]).unwrap();
    for run in 1..=70 {
        let codes = [&[0][..], &vec![255; run], &[0]].concat();
        for offsets in [&[0, run as u32 + 1][..], &[0, run as u32 + 1, run as u32 + 2]] {
            let row = Column::from_codes(&table, &codes, offsets, None).and_then(|c| c.get(0));
            let expected = match run % 2 {
                0 => Ok(Some([b"a", &vec![255; run / 2][..]].concat())),
                _ => Err(Error::InvalidCodes(Corruption::DanglingEscape)),
            };
            assert_eq!(row, expected);
        }
    }
}

#[test]
fn runs_of_escaped_ff_round_trip() {
    let row =
        |n: usize| [&b"text ".repeat(n % 7)[..], &vec![0xFF; 1 + n % 70], &b"te"[..n % 3]].concat();
    round_trip(&trained_on(b"text "), &(0..70 * 9).map(|n| Some(row(n))).collect());
}

#[test]
fn skewed_rows_train_and_round_trip() {
    for (short, count, long) in [(&b"x"[..], 1500, 20_000), (b"", 100_000, 1 << 20)] {
        let mut rows = vec![Some(short.to_vec()); count];
        rows.insert(count / 2, Some(b"a long row ".repeat(long / 11)));
        let column = train_and_round_trip(&rows);
        assert!(column.codes().len() < long / 2, "{column:?}");
    }
}

#[test]
fn zero_padding_is_not_matched_as_data() {
    let rows = (0..=8).map(|nuls| Some([&b"ab"[..], &vec![0; nuls]].concat())).collect();
    round_trip(&trained_on(b"ab\0\0\0\0\0\0"), &rows);
    let column = train_and_round_trip(&vec![Some(vec![0; 80_000])]);
    assert!(column.codes().len() <= 10_500, "{column:?}");
}

#[test]
fn empty_columns_round_trip() {
    for rows in [vec![], vec![Some(vec![])], vec![None]] {
        let column = train_and_round_trip(&rows);
        assert_eq!(column.like("%").count_ones(), rows.iter().flatten().count());
        assert!(column.take(&[]).unwrap().is_empty());
    }
    assert!(Column::encode::<i32>(&trained_on(b""), &[], &[], None).unwrap().is_empty());
}

#[test]
fn training_on_ties_gives_one_table() {
    let pair = |n: usize| Some(vec![b'A' + (n % 26) as u8, b'A' + (n / 26 % 26) as u8]);
    let rows: Rows = (0..6760).map(pair).collect();
    std::thread::scope(|scope| {
        let threads =
            [(); 4].map(|()| scope.spawn(|| encode(&train(&rows), &rows).to_bytes().unwrap()));
        let expected = train_and_round_trip(&rows).to_bytes().unwrap();
        assert!(threads.into_iter().all(|thread| thread.join().unwrap() == expected));
    });
}

#[test]
fn trained_symbols_are_unique() {
    let table = train(&random_rows(&mut Rng::with_seed(1), b"ab c", 5000));
    assert_eq!(table.symbols().collect::<HashSet<_>>().len(), table.len());
}
