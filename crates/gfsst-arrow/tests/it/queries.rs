//! Queries on `Strings` against Arrow's kernels, in every encoding.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, BooleanArray, Datum, Int64Array, StringArray, UInt64Array};
use arrow_ord::{cmp, sort};
use arrow_schema::{ArrowError, DataType, SortOptions};
use arrow_string::like;
use fastrand::Rng;
use gfsst_arrow::strings::{self, Codec, Options, Predicate, SortOrder, Strings};
use gfsst_arrow::{Bitmap, Error, Level};

/// With cases that differ in length or come in threes, and everything that `LIKE` gives a meaning.
const PIECES: [&str; 24] = [
    "north ",
    "http://",
    "gate",
    ".html",
    "k",
    "K",
    "\u{212A}",
    "s",
    "ſ",
    "Σ",
    "σ",
    "ς",
    "Пирс",
    "пирс",
    "ß",
    "ẞ",
    "İ",
    "%",
    "_",
    "\\",
    "\n",
    "\0",
    "🚢",
    "a long stretch of one phrase, ",
];

fn text(rng: &mut Rng, most_pieces: usize) -> String {
    (0..rng.usize(..=most_pieces)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
}

/// Rows with a random share each of nulls, runs and repeats.
fn random_array(rng: &mut Rng) -> StringArray {
    let mut share = || [0.0, 0.0, 0.02, 0.5, 0.98, 1.0][rng.usize(..6)];
    let (nulls, runs, repeats) = (share(), share(), share());
    let (count, mut values) = ([0, 1, 64, 129, 700, 2600][rng.usize(..6)], vec![text(rng, 5)]);
    let row = |_| {
        let value = match () {
            () if rng.f64() < runs => values[values.len() - 1].clone(),
            () if rng.f64() < repeats => values[rng.usize(..values.len())].clone(),
            () => text(rng, 7),
        };
        values.push(value.clone());
        (rng.f64() >= nulls).then_some(value)
    };
    (0..count).map(row).collect()
}

/// Up to three parts, each in an encoding of its own, and the same rows in Arrow.
fn random_column(rng: &mut Rng) -> (Strings, StringArray) {
    let arrays: Vec<_> = (0..rng.usize(1..=3)).map(|_| random_array(rng)).collect();
    let encode = |array| {
        let options = Options::default().with_dictionary(rng.bool()).with_threads(rng.usize(1..=2));
        let level = if rng.usize(..8) == 0 { Level::Best } else { Level::Fast };
        let codec = [Codec::Plain, Codec::Fsst, Codec::Wide][rng.usize(..3)];
        strings::encode(array, &options.with_level(level).with_codec(codec)).unwrap()
    };
    let parts: Vec<_> = arrays.iter().map(|array| array as &dyn Array).map(encode).collect();
    let column = Strings::concat(&parts).unwrap();
    let column =
        if rng.bool() { column } else { Strings::open(column.to_bytes().unwrap()).unwrap() };
    (column, arrays.iter().flatten().collect())
}

fn for_each_column(mut test: impl FnMut(&mut Rng, &Strings, &StringArray)) {
    for seed in 0..120 {
        println!("seed {seed}");
        let rng = &mut Rng::with_seed(seed);
        let (column, array) = random_column(rng);
        test(rng, &column, &array);
    }
}

/// Some row, or part of one, or other text.
fn needle(rng: &mut Rng, array: &StringArray) -> String {
    let row = if array.is_empty() { "" } else { array.value(rng.usize(..array.len())) };
    let cut = rng.usize(..=row.chars().count());
    match rng.usize(..5) {
        0 => row.chars().take(cut).collect(),
        1 => row.chars().skip(cut).collect(),
        2 => text(rng, 1),
        _ => row.into(),
    }
}

fn pattern(rng: &mut Rng, array: &StringArray) -> String {
    let piece = |_| {
        [needle(rng, array), text(rng, 1).to_uppercase(), "%".into(), "%".into(), "_".into()]
            [rng.usize(..5)]
        .clone()
    };
    let pattern: String = (0..3).map(piece).collect();
    [format!("%{pattern}%"), pattern][rng.usize(..2)].clone()
}

type Kernel = fn(&dyn Datum, &dyn Datum) -> Result<BooleanArray, ArrowError>;

#[test]
fn predicates_give_what_arrows_kernels_do() {
    let mut passed = [0; 12];
    for_each_column(|rng, column, array| {
        for _ in 0..3 {
            let (value, pattern) = (needle(rng, array), pattern(rng, array));
            let list: Vec<_> = (0..rng.usize(..9)).map(|_| needle(rng, array)).collect();
            let (bytes, listed) =
                (value.as_bytes(), list.iter().map(String::as_bytes).collect::<Vec<_>>());
            let arrows =
                |kernel: Kernel, text| kernel(array, &StringArray::new_scalar(text)).unwrap();
            let cases = [
                (Predicate::Equal(bytes), arrows(cmp::eq, &value)),
                (Predicate::NotEqual(bytes), arrows(cmp::neq, &value)),
                (Predicate::Less(bytes), arrows(cmp::lt, &value)),
                (Predicate::LessOrEqual(bytes), arrows(cmp::lt_eq, &value)),
                (Predicate::Greater(bytes), arrows(cmp::gt, &value)),
                (Predicate::GreaterOrEqual(bytes), arrows(cmp::gt_eq, &value)),
                (Predicate::StartsWith(bytes), arrows(like::starts_with, &value)),
                (Predicate::EndsWith(bytes), arrows(like::ends_with, &value)),
                (Predicate::Contains(bytes), arrows(like::contains, &value)),
                (Predicate::Like(&pattern), arrows(like::like, &pattern)),
                (Predicate::ILike(&pattern), arrows(like::ilike, &pattern)),
                (
                    Predicate::In(&listed),
                    BooleanArray::from_unary(array, |row| listed.contains(&row.as_bytes())),
                ),
            ];
            let share = [0.0, 0.01, 0.6][rng.usize(..3)];
            let among: Bitmap = (0..array.len()).map(|_| rng.f64() < share).collect();
            for ((predicate, expected), passed) in cases.into_iter().zip(&mut passed) {
                assert!(strings::matches(column, predicate).unwrap() == expected, "{predicate:?}");
                let holds = |&row: &usize| expected.is_valid(row) && expected.value(row);
                let found = column.matches_among(predicate, &among).unwrap();
                assert!(found.ones().eq(among.ones().filter(holds)), "{predicate:?} among some");
                *passed += usize::from(expected.true_count() > 0);
            }
        }
    });
    assert!(passed.iter().all(|&count| count > 50), "{passed:?}");
}

#[test]
fn lengths_extremes_hashes_groups_and_order_are_arrows() {
    for_each_column(|rng, column, array| {
        let lengths = arrow_string::length::length(array).unwrap();
        let lengths = lengths.as_primitive::<Int32Type>().iter().map(|len| len.unwrap_or(0) as u32);
        assert!(lengths.eq(column.lengths().unwrap()));
        let extremes =
            [arrow_arith::aggregate::min_string(array), arrow_arith::aggregate::max_string(array)];
        assert_eq!(
            [column.min().unwrap(), column.max().unwrap()],
            extremes.map(|row| row.map(Vec::from))
        );

        let (groups, hashes, mut seen) =
            (column.groups().unwrap(), column.hashes(7).unwrap(), HashMap::new());
        for (row, value) in array.iter().enumerate() {
            let next = (seen.len() as u32, row);
            let (group, first) = *seen.entry(value).or_insert(next);
            assert_eq!((groups.numbers[row], groups.first_rows[group as usize]), (group, first));
            assert_eq!(
                hashes[row],
                value.map_or(0, |value| xxhash_rust::xxh3::xxh3_64_with_seed(value.as_bytes(), 7))
            );
        }
        assert_eq!(
            [groups.first_rows.len(), groups.numbers.len(), hashes.len()],
            [seen.len(), array.len(), array.len()]
        );

        // Arrow's sort is not stable, so the row's number is its second key.
        let (descending, nulls_first) = (rng.bool(), rng.bool());
        let key = |values: ArrayRef, options| sort::SortColumn { values, options };
        let numbers = UInt64Array::from_iter_values(0..array.len() as u64);
        let keys = [
            key(Arc::new(array.clone()), Some(SortOptions { descending, nulls_first })),
            key(Arc::new(numbers), None),
        ];
        let expected = sort::lexsort_to_indices(&keys, None).unwrap();
        let found = column.sort_indices(SortOrder { descending, nulls_first }).unwrap();
        assert!(expected.values().iter().map(|&row| row as usize).eq(found));
    });
}

/// The new column must also be one that can be saved, and whose values are all in use.
#[track_caller]
fn assert_holds(column: Strings, expected: &dyn Array) {
    let column = Strings::from_bytes(column.to_bytes().unwrap()).unwrap();
    assert!(*strings::decode(&column, &DataType::Utf8).unwrap() == *expected);
    assert_eq!(
        column.max().unwrap(),
        arrow_arith::aggregate::max_string(expected.as_string::<i32>()).map(Vec::from)
    );
}

#[test]
fn slices_filters_and_takes_have_arrows_rows() {
    for_each_column(|rng, column, array| {
        let (len, start) = (array.len(), rng.usize(..=array.len()));
        let end = rng.usize(start..=len);
        assert_holds(column.slice(start..end).unwrap(), &array.slice(start, end - start));

        let share = [0.0, 0.01, 0.5, 1.0][rng.usize(..4)];
        let mask: BooleanArray =
            (0..len + 3).map(|_| (rng.f64() > 0.001).then(|| rng.f64() < share)).collect();
        let mask = mask.slice(3, len);
        assert_holds(
            strings::filter(column, &mask).unwrap(),
            &arrow_select::filter::filter(array, &mask).unwrap(),
        );

        let mut indices: Vec<_> =
            (0..[0, 3, 900][rng.usize(..3)]).map(|_| rng.i64(0..=len as i64)).collect();
        if rng.bool() {
            indices.sort();
        }
        let index = |index| (index < len as i64 && rng.usize(..9) > 0).then_some(index);
        let indices: Int64Array = indices.into_iter().map(index).collect();
        assert_holds(
            strings::take(column, &indices).unwrap(),
            &arrow_select::take::take(array, &indices, None).unwrap(),
        );
    });
}

#[test]
fn bad_indices_and_masks_are_named() {
    let column = strings::encode(&StringArray::from(vec!["a", "b"]), &Options::default()).unwrap();
    let take = |index| strings::take(&column, &Int64Array::from(vec![0, index])).map(drop);
    assert_eq!(take(2), Err(Error::RowOutOfRange { row: 2, rows: 2 }));
    assert_eq!(take(-1), Err(Error::InvalidArgument("the index -1 is not a row number".into())));
    assert_eq!(
        column.take([Some(usize::MAX)]).map(drop),
        Err(Error::RowOutOfRange { row: u64::MAX, rows: 2 })
    );
    assert_eq!(column.slice(1..3).map(drop), Err(Error::RowOutOfRange { row: 2, rows: 2 }));
    let short = Err(Error::InvalidArgument("a mask of 1 bits for 2 rows".into()));
    assert_eq!(strings::filter(&column, &BooleanArray::from(vec![true])).map(drop), short);
    assert_eq!(
        column.matches_among(Predicate::Like("%"), &Bitmap::from_iter([true])).map(drop),
        short
    );
}
