//! A column's filters, with results as Arrow's kernels give them: null for a null row.

use arrow_array::BooleanArray;
use gfsst_codec::memory::or_panic;
use gfsst_core::{Bitmap, Column};

use crate::shared::{boolean_buffer, null_buffer};

/// Which rows are exactly `value`, as by Arrow's `eq`.
pub fn equals(column: &Column, value: impl AsRef<[u8]>) -> BooleanArray {
    with_nulls(column, column.equals(value.as_ref()))
}

/// Which rows start with `prefix`, as by Arrow's `starts_with`.
pub fn starts_with(column: &Column, prefix: impl AsRef<[u8]>) -> BooleanArray {
    with_nulls(column, column.starts_with(prefix.as_ref()))
}

/// Which rows contain `needle`, as by Arrow's `contains`.
pub fn contains(column: &Column, needle: impl AsRef<[u8]>) -> BooleanArray {
    with_nulls(column, column.contains(needle.as_ref()))
}

/// Which rows match the SQL `pattern`, as by Arrow's `like`. [`Column::like`] gives the syntax.
pub fn like(column: &Column, pattern: &str) -> BooleanArray {
    with_nulls(column, column.like(pattern))
}

fn with_nulls(column: &Column, matches: Bitmap) -> BooleanArray {
    BooleanArray::new(boolean_buffer(matches), or_panic(null_buffer(column.validity())))
}
