//! Columns against the plain rows that they hold.

use fastrand::Rng;
use gfsst_core::{Bitmap, Column, Error, SymbolTable};

use crate::rows::*;

const ALPHABET: &[u8] = b"aab \0\xFF";

#[test]
fn every_way_in_gives_the_same_column() {
    let mut rng = Rng::with_seed(1);
    for round in 0..24 {
        let rows = random_rows(&mut rng, ALPHABET, if round < 4 { 16_000 } else { 300 });
        let table = if round % 2 == 0 { train(&rows) } else { random_table(&mut rng, ALPHABET) };
        let column = encode(&table, &rows);
        assert_holds(&column, &rows);

        let (bytes, offsets, validity) = flatten(&rows, b"junk");
        let shifted: Vec<u64> = offsets.iter().map(|&offset| offset as u64 + 3).collect();
        let bytes = [b"pre", &bytes[..], b"post"].concat();
        let code_offsets = column.code_offsets::<u32>().unwrap();
        for other in [
            Column::encode(&table, &bytes, &shifted, validity.clone()).unwrap(),
            Column::encode_iter(&table, rows.iter().map(Option::as_ref)).unwrap(),
            Column::from_codes(&table, column.codes(), &code_offsets, validity).unwrap(),
            Column::from_bytes(&column.to_bytes().unwrap()).unwrap(),
        ] {
            assert!(other.to_bytes().unwrap() == column.to_bytes().unwrap(), "round {round}");
        }
    }
}

#[test]
fn slices_and_takes_equal_columns_of_those_rows() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..40 {
        let mut rows = random_rows(&mut rng, ALPHABET, 2500);
        let table = train(&rows);
        let mut column = encode(&table, &rows);
        for _ in 0..3 {
            if rng.bool() && !rows.is_empty() {
                let indices: Vec<_> =
                    (0..rng.usize(..1200)).map(|_| rng.usize(..rows.len())).collect();
                column = column.take(&indices).unwrap();
                rows = indices.iter().map(|&row| rows[row].clone()).collect();
            } else {
                let start = rng.usize(..=rows.len() / 2);
                let range = start..rng.usize(start..=rows.len());
                column = column.slice(range.clone()).unwrap();
                rows = rows[range].to_vec();
            }
            assert_holds(&column, &rows);
            let fresh = encode(&table, &rows);
            assert!(column.to_bytes().unwrap() == fresh.to_bytes().unwrap());
            assert_eq!(column.code_offsets::<i64>(), fresh.code_offsets());
        }
    }
}

#[test]
fn libfsst_codes_make_a_column() {
    for fixture in LIBFSST_FIXTURES {
        let table = SymbolTable::from_libfsst(fixture.table).unwrap();
        let (codes, offsets, _) = flatten(&fixture.codes().into_iter().map(Some).collect(), b"");
        let rows = fixture.rows().into_iter().map(|row| Some(row.to_vec())).collect();
        assert_holds(&Column::from_codes(&table, &codes, &offsets, None).unwrap(), &rows);
    }
}

#[test]
fn short_rows_cost_under_a_byte_and_a_quarter_of_offsets() {
    let rows: Rows = (0..12_000).map(|row| Some(b"ab".repeat(row % 100))).collect();
    let column = encode(&SymbolTable::from_symbols(["a", "b"]).unwrap(), &rows);
    assert_eq!(column.offsets_len(), 64 * 12_000usize.div_ceil(56));
    assert_eq!(column.compressed_len(), 80 + 48 + column.offsets_len() + column.codes().len());
}

#[test]
fn reused_buffers_are_replaced() {
    let table = SymbolTable::from_symbols(["ab"]).unwrap();
    let column = Column::encode_iter(&table, [Some("abc"), None]).unwrap();
    let (mut bytes, mut offsets) = (b"old".to_vec(), vec![7u32; 9]);
    column.decode_into(&mut bytes, &mut offsets).unwrap();
    assert_eq!((&bytes[..], &offsets[..]), (&b"abc"[..], &[0, 3, 3][..]));
    assert_eq!(column.get_into(0, &mut bytes), Ok(Some(&b"abc"[..])));
    assert_eq!(column.get_into(1, &mut bytes), Ok(None));
}

#[test]
fn rows_out_of_range_are_errors() {
    let table = SymbolTable::from_symbols(["a"]).unwrap();
    let column = Column::encode_iter(&table, [Some("a"); 9]).unwrap().slice(2..5).unwrap();
    let error = |row| Error::RowOutOfRange { row, rows: 3 };
    assert_eq!(column.get(3), Err(error(3)));
    assert_eq!(column.take(&[0, usize::MAX, 3]).unwrap_err(), error(usize::MAX as u64));
    assert_eq!(column.slice(1..4).unwrap_err(), error(3));
    let (start, end) = (2, 1);
    assert!(matches!(column.slice(start..end), Err(Error::InvalidArgument(_))));
    assert!(column.slice(3..3).unwrap().is_empty());
}

#[test]
fn bad_offsets_and_validity_are_errors() {
    let table = SymbolTable::from_symbols(["a"]).unwrap();
    let two_bits = || Some(Bitmap::from_bytes(&[0xFF], 2).unwrap());
    for make in [Column::encode::<i64>, Column::from_codes::<i64>] {
        assert!(make(&table, &[0; 4], &[1, 2, 4], two_bits()).is_ok());
        for offsets in
            [&[0, 3, 2][..], &[0, 2, 5], &[-1, 0, 1], &[0, 9, 4], &[0, i64::MIN, 4], &[0, 1]]
        {
            let result = make(&table, &[0; 4], offsets, two_bits());
            assert!(matches!(result, Err(Error::InvalidArgument(_))), "{offsets:?}");
        }
    }
    assert!(Bitmap::from_bytes(&[0], 9).is_err());
}
