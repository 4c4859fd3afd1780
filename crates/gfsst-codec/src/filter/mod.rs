//! Finds the rows that pass a test while decoding as few as it can, in any codec.
//!
//! The same text can be parsed into symbols in many ways, so no filter compares codes with an
//! encoded needle. A filter has three stages instead:
//!
//! 1. One look-up of a row's first or last code decides most rows (`probe.rs`).
//! 2. A test that is tied to the start of a row compares the others a symbol at a time
//!    (`needle.rs`).
//! 3. Any other test decodes the rows that are still undecided (`batch.rs`).
//!
//! Callers go through [`Table::probe`] and [`Table::narrow`].

mod alphabet;
mod batch;
mod like;
mod needle;
mod probe;
mod substring;

use std::cmp::Ordering;

pub use self::alphabet::{Alphabet, Plain, Symbol};
use self::batch::search;
pub use self::batch::{Batch, Batches};
use self::like::{Pattern, Shape};
pub use self::like::{Token, continues_character, like_tokens};
use self::needle::{Needle, Order};
use self::probe::{Edges, FAILS, PASSES, UNSURE, Verdicts};
use self::substring::Finder;
use crate::Result;
use crate::arch::vectorised;
use crate::bits::{self, places};
use crate::memory::resize;
use crate::rows::Table;

/// Rewrites a batch of decoded rows before they are tested, as case folding does.
pub type Fold<'a> = Box<dyn Fn(&mut Batch) -> Result<()> + Send + Sync + 'a>;

/// Says whether a decoded row passes.
type RowTest<'a> = Box<dyn Fn(&[u8]) -> bool + Send + Sync + 'a>;

/// Decoded rows that lie in some bytes: from a first place on, up to each of some ends in turn.
pub type JoinedRows<'a> = (&'a [u8], usize, &'a [usize]);

/// Calls its second argument with the number of each row that passes.
type BatchTest<'a> = Box<dyn Fn(JoinedRows, &mut dyn FnMut(usize)) + Send + Sync + 'a>;

/// A test of rows.
pub struct Filter<'a>(Test<'a>);

enum Test<'a> {
    /// A comparison with a needle. The array says, for each [`Order`], whether a row in that order
    /// passes.
    Order(Needle, [bool; 4]),
    Suffix(Needle),
    /// A test of many decoded rows at a time, with bytes that every row that passes has after any fold.
    Search(Vec<u8>, BatchTest<'a>, Option<Fold<'a>>),
    OneOf(Edges, RowTest<'a>),
}

const ONLY_EQUAL: [bool; 4] = [false, true, false, false];
const ALL_BUT_EQUAL: [bool; 4] = [true, false, true, true];

impl<'a> Filter<'a> {
    /// Rows for which `passes` holds of their byte-wise order to `value`.
    pub fn compare(value: &[u8], passes: fn(Ordering) -> bool) -> Result<Self> {
        let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater, Ordering::Greater];
        Ok(Self(Test::Order(Needle::new(value)?, orders.map(passes))))
    }

    /// Rows that start with `prefix`.
    pub fn starts_with(prefix: &[u8]) -> Result<Self> {
        Ok(Self(Test::Order(Needle::new(prefix)?, [false, true, true, false])))
    }

    /// Rows that end with `suffix`.
    pub fn ends_with(suffix: &[u8]) -> Result<Self> {
        if suffix.is_empty() {
            Self::starts_with(suffix)
        } else {
            Ok(Self(Test::Suffix(Needle::new(suffix)?)))
        }
    }

    /// Rows that contain `needle`.
    pub fn contains(needle: &[u8]) -> Result<Self> {
        if needle.is_empty() {
            Self::starts_with(needle)
        } else {
            Ok(Self::search(needle, None, None))
        }
    }

    /// Rows that match the SQL `LIKE` `pattern`, after any `fold`.
    pub fn like(pattern: &str, fold: Option<Fold<'a>>) -> Result<Self> {
        let pattern = Pattern::parse(pattern);
        match (pattern.shape(), fold) {
            (Shape::Whole(value), None) => Self::compare(value, Ordering::is_eq),
            (Shape::Prefix(prefix), None) => Self::starts_with(prefix),
            (Shape::Suffix(suffix), None) => Self::ends_with(suffix),
            (Shape::Substring(needle), fold) => Ok(Self::search(needle, None, fold)),
            (_, fold) => {
                let literal = pattern.longest_literal().to_vec();
                Ok(Self::search(&literal, Some(Box::new(move |row| pattern.matches(row))), fold))
            }
        }
    }

    /// Rows that equal one of `values`. `is_one` makes the exact test, usually with a hash set.
    pub fn one_of(values: &[&[u8]], is_one: impl Fn(&[u8]) -> bool + Send + Sync + 'a) -> Self {
        Self(Test::OneOf(Edges::of(values), Box::new(is_one)))
    }

    /// The rows whose numbers `test` reports, in any order. Each of them has `literal` in it.
    pub fn of_batches(
        literal: Vec<u8>,
        test: impl Fn(JoinedRows, &mut dyn FnMut(usize)) + Send + Sync + 'a,
    ) -> Self {
        Self(Test::Search(literal, Box::new(test), None))
    }

    /// Rows that contain `literal`, and pass the further `test` if there is one.
    fn search(literal: &[u8], test: Option<RowTest<'a>>, fold: Option<Fold<'a>>) -> Self {
        let finder = Finder::new(literal);
        let test = move |rows: JoinedRows, found: &mut dyn FnMut(usize)| {
            search(&finder, rows, |number, row| {
                if test.as_ref().is_none_or(|passes| passes(row)) {
                    found(number);
                }
            });
        };
        Self(Test::Search(literal.to_vec(), Box::new(test), fold))
    }

    /// For a filter that depends only on whether a row is empty: whether empty rows pass, and
    /// whether the others do.
    pub fn by_emptiness(&self) -> Option<[bool; 2]> {
        match &self.0 {
            Test::Order(needle, passes) if needle.len() == 0 => {
                Some([Order::Equal, Order::Longer].map(|order| passes[order as usize]))
            }
            _ => None,
        }
    }

    /// Bytes that every row that passes has in it. There are none if that is not known.
    pub fn literal(&self) -> &[u8] {
        match &self.0 {
            Test::Order(needle, [false, _, _, false]) | Test::Suffix(needle) => needle.bytes(),
            Test::Search(literal, _, None) => literal,
            _ => &[],
        }
    }

    /// Prepares to test about `rows` rows in the codes of `alphabet`.
    pub(crate) fn probe(&self, alphabet: &impl Alphabet, rows: usize) -> Probe {
        // Judging a symbol costs about an eighth of what the verdicts save on a row.
        if rows < alphabet.entries() / 8 {
            return Probe(Verdicts::None);
        }
        Probe(vectorised(
            #[inline(always)]
            || self.verdicts(alphabet),
        ))
    }

    #[inline(always)]
    fn verdicts(&self, alphabet: &impl Alphabet) -> Verdicts {
        match &self.0 {
            // Equality looks at the last code, because rows share a prefix more often than a
            // suffix.
            Test::Order(needle, ONLY_EQUAL | ALL_BUT_EQUAL) if needle.len() > 0 => Verdicts::last(
                alphabet,
                #[inline(always)]
                |symbol| symbol.len <= needle.len() && needle.ends_like(symbol),
            ),
            Test::Order(needle, passes) => {
                let verdict = |order: Order| if passes[order as usize] { PASSES } else { FAILS };
                let is_prefix = verdict(Order::Equal) == verdict(Order::Longer);
                Verdicts::first(
                    alphabet,
                    #[inline(always)]
                    |symbol| match needle.order_of_start(symbol) {
                        Some(order) => verdict(order),
                        None if is_prefix && symbol.len == needle.len() => verdict(Order::Equal),
                        None => UNSURE,
                    },
                )
            }
            Test::Suffix(needle) => Verdicts::last(
                alphabet,
                #[inline(always)]
                |symbol| needle.ends_like(symbol),
            ),
            Test::Search(..) | Test::OneOf(..) => Verdicts::None,
        }
    }
}

/// What a filter has worked out about one table's symbols: which codes decide a row by themselves.
pub struct Probe(Verdicts);

/// Working memory for [`Table::narrow`].
#[derive(Default)]
pub struct Scratch {
    /// The rows that their codes did not decide.
    unsure: Vec<u64>,
    batches: Batches,
}

/// The two steps of [`Table::narrow`].
impl Filter<'_> {
    /// Keeps in `rows` those that pass by their codes, and notes in `scratch` those still undecided.
    pub(crate) fn test_codes(
        &self,
        alphabet: &impl Alphabet,
        probe: &Probe,
        batch: (&[u8], &[usize]),
        rows: &mut [u64],
        scratch: &mut Scratch,
    ) -> Result<()> {
        resize(&mut scratch.unsure, rows.len(), 0)?;
        vectorised(
            #[inline(always)]
            || self.settle_by_codes(alphabet, &probe.0, batch, rows, &mut scratch.unsure),
        );
        Ok(())
    }

    /// Decodes the rows that [`Self::test_codes`] left undecided, and adds to `rows` those that pass.
    pub(crate) fn test_decoded(
        &self,
        table: &Table,
        batch: (&[u8], &[usize]),
        rows: &mut [u64],
        scratch: &mut Scratch,
    ) -> Result<()> {
        if matches!(self.0, Test::Order(..)) {
            return Ok(());
        }
        let (codes, bounds) = batch;
        // Plain rows are searched where they lie, unless only some of them are wanted.
        if let (Test::Search(_, test, None), Table::Plain) = (&self.0, table)
            && bits::count(&scratch.unsure) == bounds.len() - 1
        {
            test((codes, bounds[0], &bounds[1..]), &mut |row| rows[row / 64] |= 1 << (row % 64));
            return Ok(());
        }
        scratch.batches.decode(table, batch, &scratch.unsure, |batch, numbers| {
            let mut note = |row: usize, passes: bool| {
                rows[numbers[row] / 64] |= u64::from(passes) << (numbers[row] % 64)
            };
            match &self.0 {
                Test::Order(..) => {}
                Test::Suffix(needle) => batch
                    .rows()
                    .enumerate()
                    .for_each(|(row, bytes)| note(row, bytes.ends_with(needle.bytes()))),
                Test::OneOf(_, is_one) => {
                    batch.rows().enumerate().for_each(|(row, bytes)| note(row, is_one(bytes)))
                }
                Test::Search(_, test, fold) => {
                    fold.as_ref().map_or(Ok(()), |fold| fold(batch))?;
                    test((&batch.bytes, 0, &batch.ends), &mut |row| note(row, true));
                }
            }
            Ok(())
        })
    }

    /// Leaves in `rows` those that pass by their codes, and in `to_decode` those that may.
    #[inline(always)]
    fn settle_by_codes(
        &self,
        alphabet: &impl Alphabet,
        verdicts: &Verdicts,
        (codes, bounds): (&[u8], &[usize]),
        rows: &mut [u64],
        to_decode: &mut [u64],
    ) {
        let is_negated =
            matches!((&self.0, verdicts), (Test::Order(_, ALL_BUT_EQUAL), Verdicts::Last(_)));
        for ((rows, to_decode), first) in rows.iter_mut().zip(to_decode).zip((0..).step_by(64)) {
            let bounds = &bounds[first..bounds.len().min(first + 65)];
            let (mut passing, unsure) =
                if *rows == 0 { (0, 0) } else { verdicts.judge(codes, bounds) };
            if is_negated {
                passing = !unsure;
            }
            *to_decode = unsure & *rows;
            let codes_of = |row: usize| &codes[bounds[row]..bounds[row + 1]];
            match &self.0 {
                Test::Order(needle, passes) => {
                    for row in places(*to_decode) {
                        let order = needle.order(alphabet, codes_of(row));
                        passing |= u64::from(passes[order as usize]) << row;
                    }
                }
                Test::OneOf(edges, _) => {
                    for row in places(*to_decode) {
                        *to_decode ^= u64::from(!edges.may_have(alphabet, codes_of(row))) << row;
                    }
                }
                Test::Suffix(needle) => {
                    for row in places(*to_decode) {
                        let may_pass =
                            alphabet.may_end(codes_of(row), |last| needle.ends_like(last));
                        *to_decode ^= u64::from(!may_pass) << row;
                    }
                }
                Test::Search(..) => {}
            }
            *rows &= passing;
        }
    }
}
