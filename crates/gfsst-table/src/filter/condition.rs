//! A filter that has been checked against a schema, with its negations moved down to its tests.
//!
//! Without negations above them, a test that is unknown may be treated as false. Neighbouring tests
//! of one column are joined, so that the column is decoded once.

use std::collections::BTreeMap;

use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Schema};
use gfsst_arrow::strings::for_each_row;

use super::{Comparison, Filter, Keys, Node, StringTest};
use crate::table::column_number;
use crate::{Error, Result, invalid, strings};

/// Evaluation recurses, so deeper nesting could overflow the stack.
const MAX_DEPTH: usize = 64;

#[derive(Debug)]
pub enum Condition {
    Test(usize, Test),
    All(Vec<Self>),
    Any(Vec<Self>),
}

#[derive(Debug)]
pub enum Test {
    Strings(StringTest),
    Keys(Keys),
}

impl Condition {
    const NEVER: Self = Self::Any(Vec::new());

    pub fn new(filter: &Filter, schema: &Schema) -> Result<Self> {
        Self::finding(true, filter, schema, 0)
    }

    /// The condition that holds where `filter` has the value `wanted`.
    fn finding(wanted: bool, filter: &Filter, schema: &Schema, depth: usize) -> Result<Self> {
        if depth > MAX_DEPTH {
            return Err(invalid(format_args!("a filter may be nested only {MAX_DEPTH} deep")));
        }
        let name = match &filter.0 {
            Node::Not(operand) => return Self::finding(!wanted, operand, schema, depth + 1),
            Node::All(operands) | Node::Any(operands) => {
                let each = operands.iter().map(|one| Self::finding(wanted, one, schema, depth + 1));
                let needs_all = matches!(filter.0, Node::All(_)) == wanted;
                return Ok(Self::join(needs_all, each.collect::<Result<_>>()?));
            }
            Node::Matches(name, _)
            | Node::Compare(name, ..)
            | Node::In(name, _)
            | Node::IsNull(name) => name,
        };
        let column = column_number(schema, name)?;
        let test = test_of(&filter.0, name, schema.field(column).data_type())?;
        let has_null = |values: &ArrayRef| values.logical_null_count() > 0;
        Ok(match (&filter.0, test) {
            // A comparison with null is always unknown, and a list with a null is never false.
            (Node::Compare(_, _, value), _) if has_null(value) => Self::NEVER,
            (Node::In(_, values), _) if has_null(values) && !wanted => Self::NEVER,
            (_, test) if wanted => Self::Test(column, test),
            (_, Test::Strings(test)) => {
                Self::Test(column, Test::Strings(StringTest::Not(Box::new(test))))
            }
            (_, Test::Keys(keys)) => {
                let mut others = keys.complement();
                others.passes_null = false;
                Self::Test(column, Test::Keys(others))
            }
        })
    }

    /// The condition that holds where all `operands` do, or unless `needs_all` where any does.
    fn join(needs_all: bool, operands: Vec<Self>) -> Self {
        let operands = operands.into_iter().flat_map(|operand| match operand {
            Self::All(inner) if needs_all => inner,
            Self::Any(inner) if !needs_all => inner,
            other => vec![other],
        });
        let mut joined = Vec::new();
        let mut of_strings = BTreeMap::<usize, Vec<StringTest>>::new();
        let mut of_keys = BTreeMap::<usize, Vec<Keys>>::new();
        for operand in operands {
            match operand {
                Self::Test(column, Test::Strings(test)) => {
                    of_strings.entry(column).or_default().push(test);
                }
                Self::Test(column, Test::Keys(keys)) => {
                    of_keys.entry(column).or_default().push(keys)
                }
                other => joined.push(other),
            }
        }
        joined.extend(of_strings.into_iter().map(|(column, mut tests)| {
            let test = match tests.len() {
                1 => tests.remove(0),
                _ if needs_all => StringTest::All(tests),
                _ => StringTest::Any(tests),
            };
            Self::Test(column, Test::Strings(test))
        }));
        joined.extend(of_keys.into_iter().map(|(column, sets)| {
            let keys = if needs_all { Keys::intersection(&sets) } else { Keys::union(&sets) };
            Self::Test(column, Test::Keys(keys))
        }));
        match joined.len() {
            1 => joined.remove(0),
            _ if needs_all => Self::All(joined),
            _ => Self::Any(joined),
        }
    }
}

/// The test that `node` makes of the column with that `name` and `data_type`. Null values are left out.
fn test_of(node: &Node, name: &str, data_type: &DataType) -> Result<Test> {
    let is_strings = strings::is_stored(data_type);
    let (comparison, values) = match node {
        Node::IsNull(_) if is_strings => return Ok(Test::Strings(StringTest::IsNull)),
        Node::IsNull(_) => return Ok(Test::Keys(Keys::only_null())),
        Node::Matches(_, test) if is_strings => return Ok(Test::Strings(test.clone())),
        Node::Compare(_, _, value) if value.len() != 1 => {
            return Err(invalid(format_args!("a value must have one row, not {}", value.len())));
        }
        Node::Compare(_, comparison, value) => (*comparison, value),
        Node::In(_, values) => (Comparison::Equal, values),
        _ => {
            return Err(invalid(format_args!(
                "the column {name:?} holds {data_type}, not strings"
            )));
        }
    };
    let mismatch = || -> Error {
        let given = values.data_type();
        invalid(format_args!("the column {name:?} of {data_type} cannot be compared with {given}"))
    };
    if !is_strings {
        return Keys::comparing(data_type, comparison, values).map(Test::Keys).ok_or_else(mismatch);
    }
    let mut list = Vec::new();
    let listed = for_each_row(values, |value| {
        list.extend(value.map(<[u8]>::to_vec));
        Ok(())
    });
    listed.map_err(|_| mismatch())?;
    Ok(Test::Strings(match &list[..] {
        [value] => StringTest::compare(comparison, value),
        _ => StringTest::In(list),
    }))
}
