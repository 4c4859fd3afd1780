//! A [`Predicate`] that owns its values, so that a scan can keep it.

use bumpalo::Bump;

use super::Comparison;
use crate::{Error, Predicate, Result};

#[derive(Clone, Debug)]
pub enum StringTest {
    Bytes(fn(&[u8]) -> Predicate, Vec<u8>),
    Pattern(fn(&str) -> Predicate, String),
    In(Vec<Vec<u8>>),
    IsNull,
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
}

impl StringTest {
    pub fn new(predicate: Predicate) -> Result<Self> {
        // This compiles the predicate, which checks its patterns and bounds its size.
        predicate.on_null()?;
        Self::copy(predicate)
    }

    pub fn compare(comparison: Comparison, value: &[u8]) -> Self {
        let make: fn(&[u8]) -> Predicate = match comparison {
            Comparison::Equal => |value| Predicate::Equal(value),
            Comparison::NotEqual => |value| Predicate::NotEqual(value),
            Comparison::Less => |value| Predicate::Less(value),
            Comparison::LessOrEqual => |value| Predicate::LessOrEqual(value),
            Comparison::Greater => |value| Predicate::Greater(value),
            Comparison::GreaterOrEqual => |value| Predicate::GreaterOrEqual(value),
        };
        Self::Bytes(make, value.into())
    }

    fn copy(predicate: Predicate) -> Result<Self> {
        let each = |operands: &[Predicate]| -> Result<Vec<Self>> {
            operands.iter().copied().map(Self::copy).collect()
        };
        Ok(match predicate {
            Predicate::Equal(value) => Self::compare(Comparison::Equal, value),
            Predicate::NotEqual(value) => Self::compare(Comparison::NotEqual, value),
            Predicate::Less(value) => Self::compare(Comparison::Less, value),
            Predicate::LessOrEqual(value) => Self::compare(Comparison::LessOrEqual, value),
            Predicate::Greater(value) => Self::compare(Comparison::Greater, value),
            Predicate::GreaterOrEqual(value) => Self::compare(Comparison::GreaterOrEqual, value),
            Predicate::In(values) => Self::In(values.iter().map(|value| value.to_vec()).collect()),
            Predicate::StartsWith(start) => Self::Bytes(|v| Predicate::StartsWith(v), start.into()),
            Predicate::EndsWith(end) => Self::Bytes(|v| Predicate::EndsWith(v), end.into()),
            Predicate::Contains(needle) => Self::Bytes(|v| Predicate::Contains(v), needle.into()),
            Predicate::Like(pattern) => Self::Pattern(|p| Predicate::Like(p), pattern.into()),
            Predicate::ILike(pattern) => Self::Pattern(|p| Predicate::ILike(p), pattern.into()),
            Predicate::Regex(pattern) => Self::Pattern(|p| Predicate::Regex(p), pattern.into()),
            Predicate::IsNull => Self::IsNull,
            Predicate::And(operands) => Self::All(each(operands)?),
            Predicate::Or(operands) => Self::Any(each(operands)?),
            Predicate::Not(operand) => Self::Not(Box::new(Self::copy(*operand)?)),
            other => return Err(Error::Unsupported { what: format!("{other:?} in a table") }),
        })
    }

    /// The predicate that it stands for, whose lists live in `arena`.
    pub fn borrow<'a>(&'a self, arena: &'a Bump) -> Predicate<'a> {
        let each = |operands: &'a [Self]| {
            &*arena.alloc_slice_fill_iter(operands.iter().map(|operand| operand.borrow(arena)))
        };
        match self {
            Self::Bytes(make, value) => make(value),
            Self::Pattern(make, pattern) => make(pattern),
            Self::In(values) => {
                Predicate::In(arena.alloc_slice_fill_iter(values.iter().map(Vec::as_slice)))
            }
            Self::IsNull => Predicate::IsNull,
            Self::All(operands) => Predicate::And(each(operands)),
            Self::Any(operands) => Predicate::Or(each(operands)),
            Self::Not(operand) => Predicate::Not(arena.alloc(operand.borrow(arena))),
        }
    }
}
