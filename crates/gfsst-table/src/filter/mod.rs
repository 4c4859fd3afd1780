//! Filters as callers write them, on columns that are given by name.

mod condition;
mod keys;
mod string_test;

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Float32Array, Float64Array, Int32Array, Int64Array,
    StringArray, UInt64Array,
};
use arrow_schema::Schema;

pub use self::condition::{Condition, Test};
pub use self::keys::Keys;
pub use self::string_test::StringTest;
use crate::{Predicate, Result};

/// A test of a table's rows: tests of single columns, joined by and, or and `!`.
///
/// As in SQL, a test of a null is unknown, and so is its negation. A scan keeps the rows for which
/// the whole filter is true. A filter may be nested 64 deep.
#[derive(Clone, Debug)]
pub struct Filter(Node);

#[derive(Clone, Debug)]
enum Node {
    Matches(String, StringTest),
    Compare(String, Comparison, ArrayRef),
    In(String, ArrayRef),
    IsNull(String),
    All(Vec<Filter>),
    Any(Vec<Filter>),
    Not(Box<Filter>),
}

/// How a row is compared with a value.
///
/// Strings are ordered by their bytes. Floats are in IEEE 754's total order, but with both zeros
/// equal, as in DataFusion: a NaN equals itself, and lies beyond the infinity of its sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `row = value`
    Equal,
    /// `row <> value`
    NotEqual,
    /// `row < value`
    Less,
    /// `row <= value`
    LessOrEqual,
    /// `row > value`
    Greater,
    /// `row >= value`
    GreaterOrEqual,
}

/// What a column is compared with: a Rust value, or an Arrow array of one row.
///
/// Any integer suits any column of integers, any float any of floats, and any text or bytes any
/// string or binary column. A date, time or decimal is given as an array of the column's own type.
#[derive(Clone, Debug)]
pub struct Value(ArrayRef);

impl From<ArrayRef> for Value {
    fn from(array: ArrayRef) -> Self {
        Self(array)
    }
}

macro_rules! values_from {
    ($($native:ty => $array:ty),*) => {$(
        impl From<$native> for Value {
            fn from(value: $native) -> Self {
                Self(Arc::new(<$array>::from(vec![value])))
            }
        }
    )*};
}

values_from!(
    bool => BooleanArray, i32 => Int32Array, i64 => Int64Array, u64 => UInt64Array,
    f32 => Float32Array, f64 => Float64Array, &str => StringArray, &[u8] => BinaryArray
);

impl Filter {
    /// `predicate` holds for a string or binary `column`. It is tested on the compressed values.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if `predicate` is not valid.
    pub fn matches(column: impl Into<String>, predicate: Predicate) -> Result<Self> {
        Ok(Self(Node::Matches(column.into(), StringTest::new(predicate)?)))
    }

    /// `column` compares so with `value`. It may hold strings, booleans, numbers, dates or times.
    pub fn compare(
        column: impl Into<String>,
        comparison: Comparison,
        value: impl Into<Value>,
    ) -> Self {
        Self(Node::Compare(column.into(), comparison, value.into().0))
    }

    /// `column` equals one of `values`, whose type must suit it as that of a [`Value`] must.
    pub fn is_in(column: impl Into<String>, values: ArrayRef) -> Self {
        Self(Node::In(column.into(), values))
    }

    /// `column`, which may be of any type, is null.
    pub fn is_null(column: impl Into<String>) -> Self {
        Self(Node::IsNull(column.into()))
    }

    /// All of `filters` hold. A scan tries the cheap ones first, and the others on the rows that are left.
    pub fn all(filters: impl IntoIterator<Item = Self>) -> Self {
        let operands = filters.into_iter().flat_map(|filter| match filter.0 {
            Node::All(operands) => operands,
            _ => vec![filter],
        });
        Self(Node::All(operands.collect()))
    }

    /// Any of `filters` holds.
    pub fn any(filters: impl IntoIterator<Item = Self>) -> Self {
        let operands = filters.into_iter().flat_map(|filter| match filter.0 {
            Node::Any(operands) => operands,
            _ => vec![filter],
        });
        Self(Node::Any(operands.collect()))
    }

    /// Checks that a table of `schema` can be scanned with this filter.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if it names no such column, if a test does
    /// not suit its column's type, or if it is nested too deep.
    pub fn check(&self, schema: &Schema) -> Result<()> {
        Condition::new(self, schema).map(drop)
    }
}

impl std::ops::Not for Filter {
    type Output = Self;

    fn not(self) -> Self {
        match self.0 {
            Node::Not(operand) => *operand,
            _ => Self(Node::Not(Box::new(self))),
        }
    }
}
