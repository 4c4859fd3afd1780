//! A predicate that has been checked and compiled, once for all parts.

use std::cmp::Ordering;

use gfsst_codec::filter::{Filter, Token, like_tokens};
use gfsst_codec::memory::{concat, refused, reserve};
use hashbrown::HashSet;

use super::Depth;
use super::fold::Folding;
use super::pruning::Span;
use crate::part::{Bounds, Outline};
use crate::query::regex_filter;
use crate::{Error, Predicate, Result};

/// Evaluation recurses, so deeper nesting could overflow the stack.
const MAX_DEPTH: usize = 128;
/// Predicates can share their operands, so a short one can stand for very many tests.
const MAX_TESTS: usize = 1 << 16;

pub enum Condition {
    Test(Filter<'static>, Span),
    IsNull,
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
}

/// What is certain about values that are empty, and about the others, without their bytes.
pub type Verdicts = [Option<bool>; 2];

impl Condition {
    pub fn new(predicate: Predicate) -> Result<Self> {
        Self::compile(predicate, 0, &mut 0)
    }

    fn compile(predicate: Predicate, depth: usize, tests: &mut usize) -> Result<Self> {
        *tests += 1;
        if depth > MAX_DEPTH || *tests > MAX_TESTS {
            let limits = format!("nested {MAX_DEPTH} deep, and to {MAX_TESTS} tests");
            return Err(Error::InvalidArgument(format!(
                "a predicate is limited to being {limits}"
            )));
        }
        let mut each = |operands: &[Predicate]| -> Result<Vec<Self>> {
            operands.iter().map(|&operand| Self::compile(operand, depth + 1, tests)).collect()
        };
        let compare = |value, passes| {
            Ok(Self::Test(Filter::compare(value, passes)?, Span::Order(concat(&[value])?, passes)))
        };
        match predicate {
            Predicate::Equal(value) => compare(value, Ordering::is_eq),
            Predicate::NotEqual(value) => compare(value, Ordering::is_ne),
            Predicate::Less(value) => compare(value, Ordering::is_lt),
            Predicate::LessOrEqual(value) => compare(value, Ordering::is_le),
            Predicate::Greater(value) => compare(value, Ordering::is_gt),
            Predicate::GreaterOrEqual(value) => compare(value, Ordering::is_ge),
            Predicate::In(values) => one_of(values),
            Predicate::StartsWith(prefix) => {
                let span = Span::Prefix { bytes: concat(&[prefix])?, is_enough: true };
                Ok(Self::Test(Filter::starts_with(prefix)?, span))
            }
            Predicate::EndsWith(suffix) => Ok(Self::Test(Filter::ends_with(suffix)?, Span::Any)),
            Predicate::Contains(needle) => Ok(Self::Test(Filter::contains(needle)?, Span::Any)),
            Predicate::Like(pattern) => {
                Ok(Self::Test(Filter::like(pattern, None)?, span_of_like(pattern)))
            }
            Predicate::ILike(pattern) => {
                let (folding, pattern) = Folding::of(pattern);
                let filter =
                    Filter::like(&pattern, Some(Box::new(move |batch| folding.apply(batch))))?;
                Ok(Self::Test(filter, Span::Any))
            }
            Predicate::Regex(pattern) => Ok(Self::Test(regex_filter(pattern)?, Span::Any)),
            Predicate::IsNull => Ok(Self::IsNull),
            Predicate::And(operands) => each(operands).map(Self::All),
            Predicate::Or(operands) => each(operands).map(Self::Any),
            Predicate::Not(&operand) => {
                Ok(Self::Not(Box::new(Self::compile(operand, depth + 1, tests)?)))
            }
        }
    }

    /// Bytes without which a value gets the same verdict as an empty one. There may be none.
    pub fn deciding_literal(&self) -> &[u8] {
        match self {
            Self::Not(operand) => operand.required_literal(),
            _ => self.required_literal(),
        }
    }

    /// Bytes that every value that passes has in it.
    fn required_literal(&self) -> &[u8] {
        match self {
            Self::Test(filter, _) => filter.literal(),
            Self::All(operands) => operands
                .iter()
                .map(Self::required_literal)
                .max_by_key(|bytes| bytes.len())
                .unwrap_or(&[]),
            _ => &[],
        }
    }

    /// What it is for a null row: true, false or unknown.
    pub fn on_null(&self) -> Option<bool> {
        match self {
            Self::Test(..) => None,
            Self::IsNull => Some(true),
            Self::All(operands) => combine(false, operands.iter().map(Self::on_null)),
            Self::Any(operands) => combine(true, operands.iter().map(Self::on_null)),
            Self::Not(operand) => operand.on_null().map(|holds| !holds),
        }
    }

    /// What is certain for the values of a part with `bounds`.
    pub fn verdicts(&self, bounds: Option<&Bounds>) -> Verdicts {
        let combined = |deciding: bool, operands: &[Self]| {
            let each = operands.iter().map(|operand| operand.verdicts(bounds));
            each.fold([Some(!deciding); 2], |all, next| {
                [0, 1].map(|kind| combine(deciding, [all[kind], next[kind]]))
            })
        };
        match self {
            Self::Test(filter, span) => match bounds.and_then(|bounds| span.verdict(bounds)) {
                Some(verdict) => [Some(verdict); 2],
                None => filter.by_emptiness().map_or([None; 2], |verdicts| verdicts.map(Some)),
            },
            Self::IsNull => [Some(false); 2],
            Self::All(operands) => combined(false, operands),
            Self::Any(operands) => combined(true, operands),
            Self::Not(operand) => {
                operand.verdicts(bounds).map(|verdict| verdict.map(|holds| !holds))
            }
        }
    }

    /// As [`Self::verdicts`], for the part with `outline`.
    pub fn verdicts_in(&self, outline: &Outline) -> Verdicts {
        if outline.valid == 0 {
            return [Some(false); 2];
        }
        let [empty, other] = self.verdicts(outline.bounds().as_ref());
        if empty == other || outline.shows_empty_values() { [empty, other] } else { [None; 2] }
    }

    /// Whether the outline alone shows that no row of its part passes.
    pub fn fails_all(&self, outline: &Outline) -> bool {
        let passes_nulls = outline.valid < outline.rows && self.on_null() == Some(true);
        !passes_nulls && self.verdicts_in(outline) == [Some(false); 2]
    }

    /// How much of the part with `outline` must be read to apply it.
    pub fn depth(&self, outline: &Outline) -> Depth {
        match self.verdicts_in(outline) {
            [Some(empty), Some(other)] if empty != other => Depth::Lengths,
            [Some(_), Some(_)] if outline.valid == outline.rows || outline.valid == 0 => {
                Depth::Nothing
            }
            [Some(_), Some(_)] => Depth::Validity,
            _ => Depth::Codes,
        }
    }
}

/// SQL's `AND` if `deciding` is false, and its `OR` if true. `None` is unknown.
fn combine(deciding: bool, operands: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(!deciding);
    for operand in operands {
        match operand {
            Some(holds) if holds == deciding => return operand,
            Some(_) => {}
            None => result = None,
        }
    }
    result
}

fn one_of(values: &[&[u8]]) -> Result<Condition> {
    let (mut set, mut sorted) = (HashSet::<Vec<u8>>::new(), Vec::new());
    set.try_reserve(values.len()).map_err(|_| refused::<Vec<u8>>(values.len() as u64))?;
    reserve(&mut sorted, values.len())?;
    for value in values {
        set.insert(concat(&[value])?);
        sorted.push(concat(&[value])?);
    }
    sorted.sort_unstable();
    Ok(Condition::Test(Filter::one_of(values, move |row| set.contains(row)), Span::Among(sorted)))
}

fn span_of_like(pattern: &str) -> Span {
    let tokens: Vec<_> = like_tokens(pattern).collect();
    let literal = tokens
        .iter()
        .map_while(|token| if let Token::Byte(byte) = token { Some(*byte) } else { None });
    let bytes: Vec<u8> = literal.collect();
    match &tokens[bytes.len()..] {
        [] => Span::Order(bytes, Ordering::is_eq),
        rest => {
            Span::Prefix { bytes, is_enough: rest.iter().all(|&token| token == Token::AnyBytes) }
        }
    }
}
