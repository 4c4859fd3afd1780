//! The tests that rows can be put to.

use crate::Result;
use crate::scan::Condition;

/// A test of a row, as Arrow's kernel of that name makes it. Rows are ordered by their bytes.
///
/// As in SQL, a test of a null row is neither true nor false, and so is its negation. Only
/// [`Self::IsNull`] tells such a row apart. A predicate may have 65,536 others in it, nested 128 deep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Predicate<'a> {
    /// `row = value`
    Equal(&'a [u8]),
    /// `row <> value`
    NotEqual(&'a [u8]),
    /// `row < value`
    Less(&'a [u8]),
    /// `row <= value`
    LessOrEqual(&'a [u8]),
    /// `row > value`
    Greater(&'a [u8]),
    /// `row >= value`
    GreaterOrEqual(&'a [u8]),
    /// The row is one of these.
    In(&'a [&'a [u8]]),
    /// The row starts with these bytes.
    StartsWith(&'a [u8]),
    /// The row ends with these bytes.
    EndsWith(&'a [u8]),
    /// The row has these bytes anywhere.
    Contains(&'a [u8]),
    /// SQL's `LIKE`: `%` is any bytes, `_` one UTF-8 character, and `\` makes the next one literal.
    ///
    /// Time is at worst the product of the pattern's length and the values'.
    Like(&'a str),
    /// As `Like`, where characters that are the same after Unicode's simple case folding match.
    ILike(&'a str),
    /// The row has a match of this regular expression, in the syntax of the `regex` crate.
    Regex(&'a str),
    /// The row is null.
    IsNull,
    /// All of these hold. Each is tried only on the rows that pass those before it.
    And(&'a [Predicate<'a>]),
    /// Any of these holds. Each is tried only on the rows that fail those before it.
    Or(&'a [Predicate<'a>]),
    /// This is false.
    Not(&'a Predicate<'a>),
}

impl Predicate<'_> {
    /// Whether it holds for a null row, or `None` if that is unknown, as it is for any comparison.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`](crate::Error::InvalidArgument) if it is not valid.
    pub fn on_null(self) -> Result<Option<bool>> {
        Condition::new(self).map(|condition| condition.on_null())
    }
}
