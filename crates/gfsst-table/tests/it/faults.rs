//! Damaged and forged files give errors, and never other rows or a panic.

use arrow_array::RecordBatch;
use fastrand::Rng;
use gfsst_table::{Error, Result, ScanOptions, Strings, Table};
use gfsst_testkit::reseal_table;

use crate::data::{assert_same, batch_of, flat, others};
use crate::{file_of, read};

fn small_batch() -> RecordBatch {
    let mut rng = Rng::with_seed(11);
    let mut columns = [flat(&mut rng, 60), others(&mut rng, 60)].concat();
    columns.retain(|(name, _)| ["utf8", "dictionary", "bool", "i32", "f64", "list"].contains(name));
    batch_of(columns)
}

fn open(file: Vec<u8>, in_memory: bool) -> Result<Table> {
    let table = if in_memory { Table::from_bytes(file) } else { Table::open(file) };
    Ok(table?.with_limit(1 << 24))
}

#[test]
fn every_flipped_bit_is_found_and_changes_no_row() {
    let batch = small_batch();
    let file = file_of(&batch, 40);
    for place in 0..file.len() {
        let mut damaged = file.clone();
        damaged[place] ^= 1 << (place % 8);
        let Ok(table) = open(damaged, place % 3 == 0) else { continue };
        assert!(table.check().is_err(), "byte {place}");
        if let Ok(found) = read(&table, &ScanOptions::default()) {
            assert_same(&found, &batch);
        }
    }
}

#[test]
fn every_cut_is_truncation_and_other_formats_are_named() {
    let file = file_of(&small_batch(), 40);
    for len in 0..file.len() {
        let error = open(file[..len].to_vec(), len % 2 == 0).unwrap_err();
        assert!(matches!(error, Error::Truncated { .. }), "{len}: {error}");
    }
    assert!(matches!(open([&file[..], &file].concat(), true), Err(Error::Corrupt { .. })));
    assert_eq!(open(b"PAR1 and so on".repeat(9), true).unwrap_err(), Error::NotGfsst { offset: 0 });
    let strings = Strings::concat([]).unwrap().to_bytes().unwrap();
    assert!(matches!(open(strings, false), Err(Error::UnsupportedRecord { .. })));
}

#[test]
fn forged_files_never_panic() {
    let file = file_of(&small_batch(), 40);
    let (mut rng, mut accepted) = (Rng::with_seed(5), 0);
    for case in 0..4000 {
        let mut forged = file.clone();
        for _ in 0..rng.u8(1..3) {
            forged[rng.usize(32..file.len() - 32)] = [0, 1, 0x7F, 0xFF, rng.u8(..)][rng.usize(..5)];
        }
        reseal_table(&mut forged);
        let Ok(table) = open(forged, case % 2 == 0) else { continue };
        (0..table.schema().fields().len()).for_each(|column| drop(table.column_info(column)));
        let (taken, checked) = (table.take(&[59, 0, 41], None), table.check());
        if checked.is_ok() && table.len() == 60 {
            assert_same(
                &taken.unwrap().slice(0, 1),
                &read(&table, &ScanOptions::default()).unwrap().slice(59, 1),
            );
            accepted += 1;
        }
    }
    assert!(accepted > 100, "the checksums of only {accepted} forgeries were mended");
}
