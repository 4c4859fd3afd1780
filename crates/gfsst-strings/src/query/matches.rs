//! Which rows a predicate holds for.

use std::cmp::Ordering;

use gfsst_codec::bitmap::{bitmap_of, words_of};
use gfsst_codec::bits;
use gfsst_codec::filter::{Filter, Scratch};
use gfsst_codec::memory::refused;
use hashbrown::HashSet;

use super::fold::Folding;
#[cfg(doc)]
use crate::Error;
use crate::part::lengths::{GROUP_VALUES, Lengths};
use crate::part::{Part, RowMap, STRIPE_VALUES, View};
use crate::{Bitmap, Result, Strings};

/// A test of a row, as Arrow's kernel of that name makes it. Rows are ordered by their bytes.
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
}

impl<'a> Predicate<'a> {
    fn filter(self) -> Result<Filter<'a>> {
        match self {
            Self::Equal(value) => Filter::compare(value, Ordering::is_eq),
            Self::NotEqual(value) => Filter::compare(value, Ordering::is_ne),
            Self::Less(value) => Filter::compare(value, Ordering::is_lt),
            Self::LessOrEqual(value) => Filter::compare(value, Ordering::is_le),
            Self::Greater(value) => Filter::compare(value, Ordering::is_gt),
            Self::GreaterOrEqual(value) => Filter::compare(value, Ordering::is_ge),
            Self::In(values) => {
                let mut set = HashSet::<&[u8]>::new();
                set.try_reserve(values.len()).map_err(|_| refused::<&[u8]>(values.len() as u64))?;
                set.extend(values);
                Ok(Filter::one_of(values, move |row| set.contains(row)))
            }
            Self::StartsWith(prefix) => Filter::starts_with(prefix),
            Self::EndsWith(suffix) => Filter::ends_with(suffix),
            Self::Contains(needle) => Filter::contains(needle),
            Self::Like(pattern) => Filter::like(pattern, None),
            Self::ILike(pattern) => {
                let (folding, pattern) = Folding::of(pattern);
                Filter::like(&pattern, Some(Box::new(move |batch| folding.apply(batch))))
            }
        }
    }
}

/// Finding rows.
impl Strings {
    /// Which rows `predicate` holds for. It holds for no null row.
    ///
    /// # Errors
    ///
    /// Only those of reading.
    pub fn matches(&self, predicate: Predicate) -> Result<Bitmap> {
        self.find(predicate, None)
    }

    /// As [`Self::matches`], of the rows whose bits are set in `rows`.
    ///
    /// Only their values are tested, and a part that has none of them is not read.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] unless `rows` is as long as the column.
    pub fn matches_among(&self, predicate: Predicate, rows: &Bitmap) -> Result<Bitmap> {
        self.check_mask(rows)?;
        self.find(predicate, Some(rows))
    }

    /// Which rows are not null, or `None` if no row is null.
    ///
    /// # Errors
    ///
    /// Only those of reading.
    pub fn validity(&self) -> Result<Option<Bitmap>> {
        let of_part = |part: &Part, _| match part.outline.valid == part.outline.rows {
            true => bits::ones(part.outline.rows),
            false => RowMap::new(&View::for_rows(part, 0)?).valid.words(),
        };
        (self.null_count() > 0).then(|| self.bitmap(of_part)).transpose()
    }

    fn bitmap(
        &self,
        of_part: impl Fn(&Part, std::ops::Range<usize>) -> Result<Vec<u64>> + Sync,
    ) -> Result<Bitmap> {
        self.check_limit(self.len().div_ceil(8) as u64)?;
        let words = self.map_parts(|part, rows| of_part(part, rows))?;
        bitmap_of(
            words.iter().zip(&*self.parts).map(|(words, part)| (&words[..], part.outline.rows)),
        )
    }

    fn find(&self, predicate: Predicate, among: Option<&Bitmap>) -> Result<Bitmap> {
        let filter = predicate.filter()?;
        self.bitmap(|part, rows| {
            let among = among.map(|among| words_of(among, rows)).transpose()?;
            if among.as_ref().is_some_and(|among| among.iter().all(|&word| word == 0)) {
                return bits::zeros(part.outline.rows);
            }
            let view = View::whole(part)?;
            let mut map = RowMap::new(&view);
            let mut values = among
                .as_ref()
                .map_or_else(|| bits::ones(part.outline.values), |among| map.values_of(among))?;
            match filter.by_emptiness() {
                Some(passes) => narrow_by_emptiness(&view, passes, &mut values),
                None => self.narrow(&view, &filter, &mut values),
            }?;
            let mut found = map.spread(values)?;
            found.iter_mut().zip(among.iter().flatten()).for_each(|(found, among)| *found &= among);
            Ok(found)
        })
    }

    /// Clears the bits of `values` whose values fail `filter`.
    fn narrow(&self, view: &View, filter: &Filter, values: &mut [u64]) -> Result<()> {
        let probe = view.table().probe(filter, view.outline().values);
        self.map_stripes(
            view,
            (values, STRIPE_VALUES / 64),
            |scratch: &mut Scratch, values, stripes| {
                stripes.filter(|(_, words)| words.iter().any(|&word| word != 0)).try_for_each(
                    |(stripe, words)| {
                        values.with_stripe(stripe, |codes, bounds| {
                            view.table().narrow(filter, &probe, codes, bounds, words, scratch)
                        })
                    },
                )
            },
        )
        .map(drop)
    }
}

/// A value is empty if it has no codes, which its packed length shows for a group at a time.
fn narrow_by_emptiness(view: &View, passes: [bool; 2], values: &mut [u64]) -> Result<()> {
    let ([of_empty, of_others], mut lengths) =
        (passes.map(|passes| u128::MAX * u128::from(passes)), Lengths::new(view));
    for (words, first) in values.chunks_mut(GROUP_VALUES / 64).zip((0..).step_by(GROUP_VALUES)) {
        let empties = lengths.empties(first)?;
        let passing = empties & of_empty | !empties & of_others;
        words
            .iter_mut()
            .zip([passing, passing >> 64])
            .for_each(|(word, passing)| *word &= passing as u64);
    }
    Ok(())
}
