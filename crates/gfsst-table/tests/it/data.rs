//! Seeded columns of every kind of Arrow type.

use std::sync::Arc;

use arrow_array::builder::{
    Int32Builder, ListBuilder, MapBuilder, StringBuilder, StringViewBuilder,
};
use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::{IntervalMonthDayNano, i256};
use arrow_schema::{DataType, Field, UnionFields};
use fastrand::Rng;

pub const WORDS: [&str; 8] = ["", "north", "North", "south pier", "é", "a_b%", "gate 7", "quay"];
pub const FLOATS: [f64; 9] =
    [0.0, -0.0, 1.5, -1.5, 0.1, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -f64::NAN];

/// A batch with `columns`, which may all hold nulls.
pub fn batch_of(columns: Vec<(&str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(n, array)| (n, array, true)))
        .unwrap()
}

/// `rows` values, of which none, a few, most or all are null.
fn some<T>(
    rng: &mut Rng,
    rows: usize,
    mut value: impl FnMut(&mut Rng, usize) -> T,
) -> Vec<Option<T>> {
    let nulls = [0.0, 0.0, 0.0, 0.01, 0.3, 0.95, 1.0][rng.usize(..7)];
    (0..rows).map(|row| (rng.f64() >= nulls).then(|| value(rng, row))).collect()
}

/// Integers that rise, repeat, are small or are anything, so that every encoding is chosen.
fn integers(rng: &mut Rng, rows: usize) -> Vec<Option<i64>> {
    let shape = rng.u8(..4);
    some(rng, rows, |rng, row| match shape {
        0 => row as i64 * 3 - 50,
        1 => [i64::MIN, -1, 0, 7, i64::MAX][rng.usize(..5)],
        2 => rng.i64(-100..100),
        _ => rng.i64(..),
    })
}

fn primitive<T: ArrowPrimitiveType>(
    rng: &mut Rng,
    rows: usize,
    to: fn(i64) -> T::Native,
) -> PrimitiveArray<T> {
    integers(rng, rows).into_iter().map(|value| value.map(to)).collect()
}

fn texts(rng: &mut Rng, rows: usize) -> Vec<Option<String>> {
    let shape = rng.u8(..3);
    let word = |rng: &mut Rng| WORDS[rng.usize(..WORDS.len())];
    some(rng, rows, |rng, row| match shape {
        0 => word(rng).into(),
        1 => format!("{row:05} {}", word(rng)),
        _ => format!("{} {} {}", word(rng), word(rng), rng.u32(..1000)),
    })
}

/// Columns that can be compared with values.
pub fn flat(rng: &mut Rng, rows: usize) -> Vec<(&'static str, ArrayRef)> {
    let floats = |rng: &mut Rng| {
        some(rng, rows, |rng, _| if rng.bool() { FLOATS[rng.usize(..9)] } else { rng.f64() - 0.5 })
    };
    let few = some(rng, rows, |rng, _| WORDS[rng.usize(..WORDS.len())]);
    vec![
        ("utf8", Arc::new(StringArray::from(texts(rng, rows)))),
        ("large", Arc::new(LargeStringArray::from(texts(rng, rows)))),
        ("view", Arc::new(StringViewArray::from(texts(rng, rows)))),
        ("binary", Arc::new(BinaryArray::from_iter(texts(rng, rows)))),
        ("dictionary", Arc::new(DictionaryArray::<Int16Type>::from_iter(few))),
        ("bool", Arc::new(BooleanArray::from(some(rng, rows, |rng, _| rng.bool())))),
        ("i8", Arc::new(primitive::<Int8Type>(rng, rows, |v| v as _))),
        ("u8", Arc::new(primitive::<UInt8Type>(rng, rows, |v| v as _))),
        ("i16", Arc::new(primitive::<Int16Type>(rng, rows, |v| v as _))),
        ("u16", Arc::new(primitive::<UInt16Type>(rng, rows, |v| v as _))),
        ("i32", Arc::new(primitive::<Int32Type>(rng, rows, |v| v as _))),
        ("u32", Arc::new(primitive::<UInt32Type>(rng, rows, |v| v as _))),
        ("i64", Arc::new(primitive::<Int64Type>(rng, rows, |v| v))),
        ("u64", Arc::new(primitive::<UInt64Type>(rng, rows, |v| v as _))),
        ("f32", Arc::new(Float32Array::from_iter(floats(rng).iter().map(|v| v.map(|v| v as f32))))),
        ("f64", Arc::new(Float64Array::from(floats(rng)))),
        ("date", Arc::new(primitive::<Date32Type>(rng, rows, |v| v as _))),
        (
            "time",
            Arc::new(primitive::<TimestampSecondType>(rng, rows, |v| v).with_timezone("+01:00")),
        ),
        ("decimal", Arc::new(primitive::<Decimal128Type>(rng, rows, i128::from))),
        ("wide decimal", Arc::new(primitive::<Decimal128Type>(rng, rows, |v| i128::from(v) << 55))),
    ]
}

/// Columns of the other types.
pub fn others(rng: &mut Rng, rows: usize) -> Vec<(&'static str, ArrayRef)> {
    let mut lists = ListBuilder::new(StringViewBuilder::new());
    let mut maps = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    for (row, text) in texts(rng, rows).into_iter().enumerate() {
        maps.keys().append_value("row");
        maps.values().append_value(row as i32);
        maps.append(text.is_some()).unwrap();
        lists.append_option(text.map(|text| vec![Some(text.repeat(2)); row % 3]));
    }
    let numbers: ArrayRef = Arc::new(primitive::<Int32Type>(rng, rows, |v| v as _));
    let words: ArrayRef = Arc::new(StringArray::from(texts(rng, rows)));
    let fields = [Field::new("n", DataType::Int32, true), Field::new("w", DataType::Utf8, true)];
    let children = vec![numbers.clone(), words];
    let union = UnionArray::try_new(
        UnionFields::try_new([0, 1], fields.clone()).unwrap(),
        (0..rows).map(|_| rng.i8(0..2)).collect(),
        None,
        children.clone(),
    );
    let vectors = some(rng, rows, |rng, _| [Some(rng.f32()), None, Some(1.0)]);
    let pairs = some(rng, rows, |rng, _| [rng.u8(..), 0xFF]).into_iter();
    let keys = Int32Array::from_iter_values((0..rows).map(|_| rng.i32(0..rows.min(20) as i32)));
    let runs = (0..rows).map(|row| WORDS[row / 100 % WORDS.len()]);
    vec![
        ("null", Arc::new(NullArray::new(rows))),
        ("list", Arc::new(lists.finish())),
        ("map", Arc::new(maps.finish())),
        ("struct", Arc::new(StructArray::new(fields.to_vec().into(), children, None))),
        ("union", Arc::new(union.unwrap())),
        (
            "vector",
            Arc::new(FixedSizeListArray::from_iter_primitive::<Float32Type, _, _>(vectors, 3)),
        ),
        (
            "fixed",
            Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(pairs, 2).unwrap()),
        ),
        ("large binary", Arc::new(LargeBinaryArray::from_iter(texts(rng, rows)))),
        ("binary view", Arc::new(BinaryViewArray::from_iter(texts(rng, rows)))),
        ("coded numbers", Arc::new(DictionaryArray::new(keys, numbers))),
        ("runs", Arc::new(RunArray::<Int32Type>::from_iter(runs))),
        ("duration", Arc::new(primitive::<DurationNanosecondType>(rng, rows, |v| v))),
        ("decimal32", Arc::new(primitive::<Decimal32Type>(rng, rows, |v| v as i16 as _))),
        (
            "decimal256",
            Arc::new(primitive::<Decimal256Type>(rng, rows, |v| i256::from_i128(v.into()))),
        ),
        (
            "interval",
            Arc::new(primitive::<IntervalMonthDayNanoType>(rng, rows, |v| {
                IntervalMonthDayNano::new(1, 2, v)
            })),
        ),
    ]
}

pub fn every_type(rng: &mut Rng, rows: usize) -> RecordBatch {
    batch_of([flat(rng, rows), others(rng, rows)].concat())
}

/// Fails with the name of the first column that differs.
#[track_caller]
pub fn assert_same(found: &RecordBatch, expected: &RecordBatch) {
    assert_eq!((found.schema(), found.num_rows()), (expected.schema(), expected.num_rows()));
    let columns = found.columns().iter().zip(expected.columns());
    for ((found, expected), field) in columns.zip(expected.schema().fields()) {
        found.to_data().validate_full().unwrap();
        assert!(*plain(found) == *plain(expected), "the column {} differs", field.name());
    }
}

/// `array` without its dictionary or runs, whose layout a table need not keep.
pub fn plain(array: &ArrayRef) -> ArrayRef {
    use arrow_array::cast::AsArray;
    use arrow_select::take::take;
    if let Some(runs) = array.as_run_opt::<Int32Type>() {
        let places = (0..runs.len()).map(|row| runs.get_physical_index(row) as u32);
        return take(runs.values(), &UInt32Array::from_iter_values(places), None).unwrap();
    }
    match array.as_any_dictionary_opt() {
        Some(coded) => take(coded.values(), coded.keys(), None).unwrap(),
        None => array.clone(),
    }
}
