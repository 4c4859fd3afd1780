//! Filters against Arrow's kernels on the plain column.

use arrow_array::StringArray;
use arrow_string::like;
use fastrand::Rng;
use gfsst_arrow::{Column, Level, SymbolTable, compress, encode};

use crate::{random_rows, random_text};

/// Runs `check` on random slices, under a trained table and under one that escapes most bytes.
fn for_random_columns(seed: u64, mut check: impl FnMut(&mut Rng, &StringArray, &Column)) {
    let mut rng = Rng::with_seed(seed);
    let sparse = SymbolTable::from_symbols([&b"aa"[..], b"\xA9a", b"b\xE6"]).unwrap();
    for count in [4, 60, 300, 300, 1500] {
        let array = StringArray::from(random_rows(&mut rng, count));
        for column in [compress(&array, Level::Default), encode(&sparse, &array)] {
            let column = column.unwrap().slice(3..count).unwrap();
            (0..100).for_each(|_| check(&mut rng, &array.slice(3, count - 3), &column));
        }
    }
}

#[test]
fn equality_prefix_and_substring_equal_arrows() {
    for_random_columns(1, |rng, array, column| {
        let row = array.value(rng.usize(..column.len()));
        let needle: String = match rng.u8(..3) {
            0 => row.into(),
            1 => row.chars().skip(rng.usize(..2)).take(rng.usize(..6)).collect(),
            _ => random_text(rng, 2),
        };
        let scalar = StringArray::new_scalar(&needle);
        for (ours, theirs) in [
            (gfsst_arrow::equals(column, &needle), arrow_ord::cmp::eq(array, &scalar)),
            (gfsst_arrow::starts_with(column, &needle), like::starts_with(array, &scalar)),
            (gfsst_arrow::contains(column, &needle), like::contains(array, &scalar)),
        ] {
            assert_eq!(ours, theirs.unwrap(), "{needle:?}");
        }
    });
}

#[test]
fn like_equals_arrows() {
    for_random_columns(2, |rng, array, column| {
        let piece = |_| match rng.u8(..6) {
            0 | 1 => "%".into(),
            2 => "_".into(),
            _ => random_text(rng, 1),
        };
        let pieces: Vec<String> = (0..7).map(piece).collect();
        let pattern = pieces[..rng.usize(..=7)].concat();
        let expected = like::like(array, &StringArray::new_scalar(&pattern)).unwrap();
        assert_eq!(gfsst_arrow::like(column, &pattern), expected, "{pattern:?}");
    });
}
