//! A column that loads is sound: every way of reading it gives the rows that its codes stand for.

#![no_main]

use gfsst_codec::fsst::naive;
use gfsst_codec::table::codebook_of;
use gfsst_core::{Bitmap, Column};
use gfsst_testkit::reseal_column;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut resealed = input.to_vec();
    reseal_column(&mut resealed);
    for column in [input, &resealed].into_iter().flat_map(Column::from_bytes) {
        let rows = check(&column);
        let middle = rows.len() / 3..rows.len() - rows.len() / 5;
        assert_eq!(check(&column.slice(middle.clone()).unwrap()), rows[middle]);
        let picks: Vec<_> = (0..rows.len()).rev().step_by(3).collect();
        assert!(
            check(&column.take(&picks).unwrap()).iter().eq(picks.iter().map(|&row| &rows[row]))
        );
        assert_eq!(check(&Column::from_bytes(&column.to_bytes().unwrap()).unwrap()), rows);

        // The end of the input, in rows of a few bytes, also serves as another library's codes.
        let codes = &input[input.len().saturating_sub(60)..];
        let offsets = Vec::from_iter((0..=codes.len() as u32).step_by(1 + input.len() % 12));
        if let Ok(foreign) = Column::from_codes(column.table(), codes, &offsets, None) {
            check(&foreign);
        }
    }
});

fn check(column: &Column) -> Vec<Option<Vec<u8>>> {
    let (bytes, offsets) = column.decode::<u64>().unwrap();
    let code_offsets = column.code_offsets::<u64>().unwrap();
    assert_eq!(column.decoded_len(), bytes.len() as u64);
    let rows: Vec<_> = (0..column.len()).map(|row| column.get(row).unwrap()).collect();
    for (number, row) in rows.iter().enumerate() {
        let span = |offsets: &[u64]| offsets[number] as usize..offsets[number + 1] as usize;
        let (codes, mut expected) = (&column.codes()[span(&code_offsets)], Vec::new());
        naive::decode(codebook_of(column.table()), codes, &mut expected).unwrap();
        assert_eq!(row.as_deref().unwrap_or_default(), expected);
        assert_eq!(bytes[span(&offsets)], expected);
    }

    let value = rows.iter().flatten().find(|row| row.len() > 3).map_or(&[][..], Vec::as_slice);
    let (prefix, needle) = value.split_at(value.len() / 2);
    let needle = &needle[..needle.len().min(9)];
    let agrees = |found: Bitmap, holds: &dyn Fn(&[u8]) -> bool| {
        found.ones().eq((0..rows.len()).filter(|&row| rows[row].as_deref().is_some_and(holds)))
    };
    let has_needle = |row: &[u8]| (0..=row.len()).any(|at| row[at..].starts_with(needle));
    assert!(agrees(column.equals(value), &|row| row == value));
    assert!(agrees(column.starts_with(prefix), &|row| row.starts_with(prefix)));
    assert!(agrees(column.contains(needle), &has_needle));
    rows
}
