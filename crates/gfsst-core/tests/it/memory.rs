//! Memory that grows with the input may be refused, and the process goes on.

use std::panic::{AssertUnwindSafe, catch_unwind};

use gfsst_core::{Bitmap, Column, DecompressOptions, Decompressor, RangeReader, SymbolTable};
use gfsst_testkit::{Scarce, refuse_each, text};

use crate::rows::{Rows, flatten};

#[global_allocator]
static ALLOCATOR: Scarce = Scarce;

const LONG_ROW: usize = 1;

/// Enough rows for even a bitmap to be large, with nulls and a large row.
fn rows() -> (SymbolTable, Rows) {
    let mut rows: Rows =
        (0..900_000).map(|row| (row % 2 == 1).then(|| b"north".to_vec())).collect();
    rows[LONG_ROW] = Some(text(1, 400_000));
    (SymbolTable::from_symbols(["north", "e"]).unwrap(), rows)
}

fn panic_of<T>(call: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(call)).map_err(|panic| *panic.downcast().unwrap())
}

#[test]
fn making_a_column_gives_out_of_memory() {
    let (table, rows) = rows();
    let (bytes, offsets, validity) = flatten(&rows, b"?");
    let validity = validity.unwrap();
    let bits = || Bitmap::from_bytes(validity.as_bytes(), validity.len()).map(Some);
    refuse_each(|| Column::encode(&table, &bytes, &offsets, bits()?));
    refuse_each(|| Column::encode_iter(&table, rows.iter().map(Option::as_ref)));

    let column = Column::encode(&table, &bytes, &offsets, bits().unwrap()).unwrap();
    let (offsets, saved) = (column.code_offsets::<u32>().unwrap(), column.to_bytes().unwrap());
    refuse_each(|| Column::from_codes(&table, column.codes(), &offsets, bits()?));
    refuse_each(|| Column::from_bytes(&saved));
    refuse_each(|| panic_of(|| table.encode(&bytes, &mut Vec::new())));
}

#[test]
fn reading_a_column_gives_out_of_memory() {
    let (table, rows) = rows();
    let column = Column::encode_iter(&table, rows).unwrap();
    let every_row: Vec<_> = (0..column.len()).collect();
    refuse_each(|| column.take(&every_row));
    refuse_each(|| column.code_offsets::<u64>());
    refuse_each(|| column.get(LONG_ROW));
    refuse_each(|| column.decode::<i32>());
    refuse_each(|| column.slice(1..column.len())?.decode::<i32>());
    refuse_each(|| column.slice(1..column.len())?.to_bytes());
    refuse_each(|| table.decode(column.codes(), &mut Vec::new()));
    refuse_each(|| panic_of(|| column.equals(b"north")));
    refuse_each(|| panic_of(|| column.like("%or_h")));
}

#[test]
fn reading_frames_gives_out_of_memory() {
    let file = gfsst_core::compress(&text(2, 200)).unwrap().repeat(8000);
    let mut decompressor =
        Decompressor::new(&DecompressOptions::default().with_threads(1)).unwrap();
    refuse_each(|| decompressor.decompress(&file));
    refuse_each(|| RangeReader::open(&file));
    let reader = RangeReader::open(gfsst_core::compress(&text(3, 900_000)).unwrap()).unwrap();
    refuse_each(|| reader.verify());
}
