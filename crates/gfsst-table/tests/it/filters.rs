//! Random filters keep the rows that Arrow's kernels do.

use std::sync::Arc;

use arrow_arith::boolean::{and_kleene, is_null, not, or_kleene};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::*;
use arrow_ord::cmp;
use arrow_schema::DataType;
use arrow_select::filter::filter_record_batch;
use arrow_select::take::take;
use fastrand::Rng;
use gfsst_table::{Comparison, Filter, Predicate, ScanOptions};

use crate::data::{assert_same, batch_of, flat, others, plain};
use crate::{both_ways, file_of, read};

const COMPARISONS: [Comparison; 6] = [
    Comparison::Equal,
    Comparison::NotEqual,
    Comparison::Less,
    Comparison::LessOrEqual,
    Comparison::Greater,
    Comparison::GreaterOrEqual,
];

fn compare(column: &ArrayRef, comparison: Comparison, value: &ArrayRef) -> BooleanArray {
    // Arrow's kernels tell the two zeros apart.
    let one_zero = |array: &ArrayRef| -> ArrayRef {
        match array.data_type() {
            DataType::Float32 => Arc::new(
                array
                    .as_primitive::<Float32Type>()
                    .unary::<_, Float32Type>(|v| if v == 0.0 { 0.0 } else { v }),
            ),
            DataType::Float64 => Arc::new(
                array
                    .as_primitive::<Float64Type>()
                    .unary::<_, Float64Type>(|v| if v == 0.0 { 0.0 } else { v }),
            ),
            _ => plain(array),
        }
    };
    let kernel = [cmp::eq, cmp::neq, cmp::lt, cmp::lt_eq, cmp::gt, cmp::gt_eq][comparison as usize];
    kernel(&one_zero(column), &Scalar::new(one_zero(value))).unwrap()
}

/// A filter on the first `flat` columns of `batch`, or a null test of any, and its value for each row.
fn random_filter(
    rng: &mut Rng,
    batch: &RecordBatch,
    flat: &[usize],
    depth: usize,
) -> (Filter, BooleanArray) {
    let kind = rng.u8(if depth == 0 { 3..9 } else { 0..9 });
    let number =
        if kind == 3 { rng.usize(..batch.num_columns()) } else { flat[rng.usize(..flat.len())] };
    let (name, column) = (batch.schema_ref().field(number).name(), batch.column(number));
    match kind {
        0 | 1 => {
            let (a, of_a) = random_filter(rng, batch, flat, depth - 1);
            let (b, of_b) = random_filter(rng, batch, flat, depth - 1);
            match kind {
                0 => (Filter::all([a, b]), and_kleene(&of_a, &of_b).unwrap()),
                _ => (Filter::any([a, b]), or_kleene(&of_a, &of_b).unwrap()),
            }
        }
        2 => {
            let (filter, values) = random_filter(rng, batch, flat, depth - 1);
            (!filter, not(&values).unwrap())
        }
        3 => (Filter::is_null(name), is_null(column).unwrap()),
        4 => {
            let count = [1, 3, 40][rng.usize(..3)];
            let rows =
                UInt32Array::from_iter_values((0..count).map(|_| rng.u32(..column.len() as u32)));
            let values = take(column, &rows, None).unwrap();
            let each =
                (0..count).map(|row| compare(column, Comparison::Equal, &values.slice(row, 1)));
            let passing = each.reduce(|a, b| or_kleene(&a, &b).unwrap()).unwrap();
            (Filter::is_in(name, values), passing)
        }
        5 if column.data_type() == &DataType::Utf8 => {
            let pattern = ["%north%", "0%", "%e_", "", "%\\%%"][rng.usize(..5)];
            let passing = arrow_string::like::like(column, &StringArray::new_scalar(pattern));
            (Filter::matches(name, Predicate::Like(pattern)).unwrap(), passing.unwrap())
        }
        _ => {
            let comparison = COMPARISONS[rng.usize(..6)];
            let value = column.slice(rng.usize(..column.len()), 1);
            (Filter::compare(name, comparison, value.clone()), compare(column, comparison, &value))
        }
    }
}

#[test]
fn scans_keep_the_rows_that_arrow_does() {
    let mut kept_some = 0;
    for seed in 0..8 {
        let mut rng = Rng::with_seed(seed);
        let (rows, group_rows) = if seed == 0 { (10_000, 9000) } else { (600, 250) };
        let flat = flat(&mut rng, rows);
        let count = flat.len();
        let batch = batch_of([flat, others(&mut rng, rows)].concat());
        let tables = both_ways(file_of(&batch, group_rows));
        for case in 0..if seed == 0 { 60 } else { 150 } {
            // Few columns, so that tests of one column are often neighbours.
            let tested = [0, rng.usize(..count), rng.usize(..count)];
            let (filter, passing) = random_filter(&mut rng, &batch, &tested, case % 4);
            let given = [tested[1], rng.usize(..batch.num_columns())];
            let names = given.map(|column| batch.schema_ref().field(column).name());
            let limit = if rng.u8(..4) == 0 { rng.usize(..rows / 2) } else { usize::MAX };
            let options = ScanOptions::default().with_columns(names).with_filter(filter);
            let options = options.with_limit(limit).with_batch_rows(rng.usize(50..5000));

            let expected = filter_record_batch(&batch.project(&given).unwrap(), &passing).unwrap();
            let expected = expected.slice(0, limit.min(expected.num_rows()));
            let found = read(&tables[rng.usize(..2)], &options).unwrap();
            assert_eq!(found.num_rows(), expected.num_rows(), "seed {seed}: {options:?}");
            assert_same(&found, &expected);
            kept_some += usize::from((1..rows).contains(&found.num_rows()));
        }
    }
    assert!(kept_some > 400, "{kept_some}");
}

#[test]
fn values_of_other_widths_compare_exactly() {
    let batch = batch_of(vec![
        ("u8", Arc::new(UInt8Array::from(vec![0, 200, 255]))),
        ("u64", Arc::new(UInt64Array::from(vec![0, 5, u64::MAX]))),
        ("f32", Arc::new(Float32Array::from(vec![0.1, -0.0, f32::INFINITY]))),
    ]);
    let [table, _] = both_ways(file_of(&batch, 10));
    let count =
        |filter| read(&table, &ScanOptions::default().with_filter(filter)).unwrap().num_rows();
    assert_eq!(count(Filter::compare("u8", Comparison::Less, 300)), 3);
    assert_eq!(count(Filter::compare("u8", Comparison::Equal, -56)), 0);
    assert_eq!(count(Filter::compare("u64", Comparison::Greater, -1)), 3);
    assert_eq!(count(Filter::compare("u64", Comparison::Greater, i64::MAX)), 1);
    // The nearest `f32` to 0.1 is a little above the nearest `f64`.
    assert_eq!(count(Filter::compare("f32", Comparison::Equal, 0.1)), 0);
    assert_eq!(count(Filter::compare("f32", Comparison::Greater, 0.1)), 2);
    assert_eq!(count(Filter::compare("f32", Comparison::Less, 1e300)), 2);
    assert_eq!(count(Filter::compare("f32", Comparison::Less, 1e-300)), 1);
    assert_eq!(count(Filter::compare("f32", Comparison::LessOrEqual, -1e-300)), 0);
}

#[test]
fn a_filter_that_does_not_suit_the_table_names_the_cause() {
    let schema = batch_of(flat(&mut Rng::with_seed(0), 1)).schema();
    let fault = |filter: Filter| filter.check(&schema).unwrap_err().to_string();
    assert!(fault(Filter::is_null("absent")).contains("no column \"absent\""));
    assert!(fault(Filter::compare("decimal", Comparison::Less, 5)).contains("compared with Int32"));
    assert!(fault(Filter::compare("utf8", Comparison::Less, 5)).contains("compared with Int32"));
    assert!(fault(Filter::matches("i8", Predicate::Like("a")).unwrap()).contains("not strings"));
    let deep = (0..100).fold(Filter::is_null("i8"), |inner, _| !Filter::all([inner]));
    assert!(fault(deep).contains("64 deep"));
    assert!(Filter::matches("utf8", Predicate::Regex("(")).is_err());
}

#[test]
fn functions_narrow_what_the_filter_leaves() {
    let batch = batch_of(vec![
        ("a", Arc::new(Int32Array::from_iter((0..900).map(|row| (row % 7 > 0).then_some(row))))),
        ("b", Arc::new(Int32Array::from_iter_values((0..900).map(|row| row * 37 % 900)))),
    ]);
    let is_less = |batch: &RecordBatch| Ok(cmp::lt(&batch["a"], &batch["b"]).unwrap());
    let less = filter_record_batch(&batch, &is_less(&batch).unwrap()).unwrap();
    let high = compare(&less["b"], Comparison::Greater, &batch["b"].slice(12, 1));
    for table in both_ways(file_of(&batch, 400)) {
        let options = ScanOptions::default().with_batch_rows(50).with_function(["b", "a"], is_less);
        assert_same(&read(&table, &options).unwrap(), &less);
        let options = options.with_filter(Filter::compare("b", Comparison::Greater, 12 * 37));
        let expected = filter_record_batch(&less, &high).unwrap().slice(0, 200);
        assert_same(&read(&table, &options.with_limit(200)).unwrap(), &expected);
        let short = ScanOptions::default().with_function(["a"], |_| Ok(vec![true].into()));
        assert!(read(&table, &short).unwrap_err().to_string().contains("one value for each row"));
    }
}
