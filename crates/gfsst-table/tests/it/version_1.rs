//! Files that were once written keep giving their rows.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_schema::{Field, Schema};
use gfsst_table::ScanOptions;

use crate::data::{assert_same, batch_of};
use crate::{both_ways, read};

fn example() -> RecordBatch {
    batch_of(vec![("n", Arc::new(Int32Array::from(vec![Some(7), None, Some(-1)])))])
}

fn types() -> RecordBatch {
    let rows = || (0..50i32).map(|row| (row % 7 != 3).then_some(row));
    let sizes = Arc::new(StringArray::from(vec!["small", "medium", "large"]));
    let lists = rows().map(|row| row.map(|row| vec![Some(row); row as usize % 3]));
    let batch = batch_of(vec![
        (
            "text",
            Arc::new(StringArray::from_iter(
                rows().map(|row| row.map(|row| format!("gate {row}"))),
            )),
        ),
        (
            "size",
            Arc::new(DictionaryArray::new(
                Int8Array::from_iter(rows().map(|row| row.map(|row| 2 - row as i8 % 3))),
                sizes,
            )),
        ),
        ("flag", Arc::new(BooleanArray::from_iter(rows().map(|row| row.map(|row| row % 2 == 0))))),
        (
            "u16",
            Arc::new(UInt16Array::from_iter(
                rows().map(|row| row.map(|row| u16::MAX - row as u16)),
            )),
        ),
        ("u64", Arc::new(UInt64Array::from_iter(rows().map(|row| row.map(|row| 1 << (row + 14)))))),
        (
            "f32",
            Arc::new(Float32Array::from_iter(
                rows().map(|row| row.map(|row| row as f32 / 4.0 - 5.0)),
            )),
        ),
        (
            "decimal",
            Arc::new(Decimal128Array::from_iter(rows().map(|row| row.map(|row| -1 << (2 * row))))),
        ),
        ("none", Arc::new(Date32Array::new_null(50))),
        ("list", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
    ]);
    let ordered = |field: &Arc<Field>| (**field).clone().with_dict_is_ordered(true);
    let fields: Vec<Field> = batch.schema().fields().iter().map(ordered).collect();
    let schema = Schema::new(fields).with_metadata([("note".to_string(), "kept".to_string())]);
    RecordBatch::try_new(Arc::new(schema), batch.columns().to_vec()).unwrap()
}

fn pages() -> RecordBatch {
    let scattered = |row: i64| {
        (row.wrapping_mul(row).wrapping_mul(0x1E37_79B9_7F4A_7C15) >> 17)
            .wrapping_mul(0x2545_F491_4F6C_DD1D)
    };
    let of = |value: &dyn Fn(i64) -> Option<i64>| -> ArrayRef {
        Arc::new(Int64Array::from_iter((0..4500).map(value)))
    };
    batch_of(vec![
        ("rising", of(&|row| (row % 100 > 0).then_some(3 * row))),
        ("few", of(&|row| Some((scattered(row) >> 62) << 40))),
        ("sparse", of(&|row| (row % 100 == 0).then(|| scattered(row)))),
        ("bytes", of(&|row| Some((row % 256) << 56 | (row / 256) << 8))),
    ])
}

#[test]
fn the_fixtures_give_their_rows() {
    let mut encodings = Vec::new();
    for (name, expected) in [("example", example()), ("types", types()), ("pages", pages())] {
        let path = format!("{}/tests/fixtures/v1/{name}.gfsst", env!("CARGO_MANIFEST_DIR"));
        for table in both_ways(std::fs::read(path).unwrap()) {
            table.check().unwrap();
            assert_same(&read(&table, &ScanOptions::default()).unwrap(), &expected);
            encodings.extend(
                (0..expected.num_columns())
                    .flat_map(|column| table.column_info(column).unwrap().encodings),
            );
        }
    }
    for name in ["plain", "delta", "dictionary", "byte-split", "zstd", "all-null", "arrow-ipc"] {
        assert!(encodings.iter().any(|encoding| encoding.contains(name)), "{name}: {encodings:?}");
    }
}
