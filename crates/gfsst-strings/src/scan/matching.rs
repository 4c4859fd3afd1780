//! Applies a condition to a part: to each value once, by its codes, and from there to the rows.

use std::ops::Range;

use gfsst_codec::bits;
use gfsst_codec::filter::{Filter, Probe, Scratch};
use gfsst_codec::memory::reserve;
use gfsst_codec::pool::Pool;

use super::reader::whole_stripes;
use super::selection::{bit_range, set_range};
use super::{Condition, PartReader, Selection, Wanted};
use crate::Result;
use crate::jobs::map_stripes;
use crate::part::lengths::{GROUP_VALUES, Lengths};
use crate::part::{Bounds, NULL, RowMap, STRIPE_VALUES, Table, Values, View};

const STRIPE_WORDS: usize = STRIPE_VALUES / 64;
/// Bytes of scattered codes that are gathered to be tested together.
const GATHERED_LEN: usize = 64 << 10;

/// Testing a value costs about as much as finding the values of this many rows.
const ROWS_PER_TEST: usize = 64;

/// A bit for each row in the span of `selection`, set if it passes. The bits of other rows may be anything.
pub fn find(
    reader: &PartReader,
    condition: &Condition,
    selection: &Selection,
    pool: &Pool,
) -> Result<Vec<u64>> {
    let (view, span) = (reader.view()?, selection.span.clone());
    if matches!(reader.wanted(), Wanted::Rows(rows) if rows.is_empty()) {
        return bits::zeros(span.len());
    }
    let mut map = RowMap::new(&view);
    let mut passing = match (condition.verdicts_in(view.outline()), reader.wanted()) {
        ([Some(false), Some(false)], _) => bits::zeros(span.len())?,
        ([Some(true), Some(true)], wanted) => valid_rows(&mut map, wanted, span.clone())?,
        (_, Wanted::Span(_)) => find_in_order(&view, condition, selection, pool)?,
        (_, Wanted::Rows(rows)) => find_scattered(&view, condition, rows, span.clone())?,
    };
    if condition.on_null() == Some(true) {
        let valid = valid_rows(&mut map, reader.wanted(), span.clone())?;
        for ((word, valid), all) in passing.iter_mut().zip(valid).zip(bits::ones(span.len())?) {
            *word |= all & !valid;
        }
    }
    Ok(passing)
}

/// A bit for each row of `span`, set if it is not null. Only those of the `wanted` rows need be right.
fn valid_rows(map: &mut RowMap, wanted: &Wanted, span: Range<usize>) -> Result<Vec<u64>> {
    let (Wanted::Rows(rows), false) = (wanted, map.valid.is_full()) else {
        return map.valid.words_in(span);
    };
    let mut words = bits::zeros(span.len())?;
    for &row in rows {
        let place = row as usize - span.start;
        words[place / 64] |= u64::from(map.valid.find(row as usize)?.1) << (place % 64);
    }
    Ok(words)
}

/// Goes through the stripes that the span's values lie in, and passes over those that no selected row needs.
fn find_in_order(
    view: &View,
    condition: &Condition,
    selection: &Selection,
    pool: &Pool,
) -> Result<Vec<u64>> {
    let (outline, mut map, span) = (view.outline(), RowMap::new(view), selection.span.clone());
    let used =
        if outline.is_direct() { map.direct_values(span.clone())? } else { 0..outline.values };
    let window = whole_stripes(used.clone(), outline);
    let mut values = bits::zeros(window.len())?;
    // All values of a small dictionary are tested sooner than the selected rows' are found.
    let is_small = !outline.is_direct() && outline.values * ROWS_PER_TEST <= span.len();
    match selection.words.as_ref().filter(|_| !is_small) {
        None => set_range(
            &mut values,
            used.start.saturating_sub(window.start)..used.end.min(window.end) - window.start,
        ),
        Some(rows) => map.mark_values(span.clone(), rows, (&mut values, window.start))?,
    }

    if let [Some(empty), Some(other)] = condition.verdicts_in(outline) {
        let mut lengths = Lengths::new(view);
        for (words, first) in
            values.chunks_mut(GROUP_VALUES / 64).zip(window.clone().step_by(GROUP_VALUES))
        {
            let passing = by_emptiness(&mut lengths, first, [empty, other])?;
            words
                .iter_mut()
                .zip([passing, passing >> 64])
                .for_each(|(word, passing)| *word &= passing as u64);
        }
    } else {
        let test = Test::new(condition, outline.bounds().as_ref(), view.table(), window.len());
        let (jobs, literal) = ((&mut values[..], STRIPE_WORDS), condition.deciding_literal());
        map_stripes(pool, view, window.clone(), jobs, |scratch: &mut Scratch, values, stripes| {
            stripes.filter(|(_, words)| words.iter().any(|&word| word != 0)).try_for_each(
                |(stripe, words)| {
                    values.with_stripe_holding(stripe, literal, |codes, bounds| {
                        test.narrow(codes, bounds, words, scratch)
                    })
                },
            )
        })?;
    }

    if span.len() == outline.rows {
        map.spread(values)
    } else if outline.rows_are_values() {
        bit_range(&values, span.start - window.start..span.end - window.start)
    } else {
        map.look_up(span, (&values, window.start))
    }
}

/// Tests the values of a few `rows`, each once.
fn find_scattered(
    view: &View,
    condition: &Condition,
    rows: &[u32],
    span: Range<usize>,
) -> Result<Vec<u64>> {
    let (mut map, mut of_rows, mut distinct) = (RowMap::new(view), Vec::new(), Vec::new());
    map.get_each(rows, &mut of_rows)?;
    reserve(&mut distinct, rows.len())?;
    distinct.extend(of_rows.iter().filter(|&&value| value != NULL));
    distinct.sort_unstable();
    distinct.dedup();

    let mut passing = Vec::new();
    reserve(&mut passing, distinct.len())?;
    if let [Some(empty), Some(other)] = condition.verdicts_in(view.outline()) {
        let mut lengths = Lengths::new(view);
        for &value in &distinct {
            let group = by_emptiness(&mut lengths, value as usize, [empty, other])?;
            passing.push(group >> (value as usize % GROUP_VALUES) & 1 == 1);
        }
    } else {
        let (mut values, mut scratch) = (Values::new(view), Scratch::default());
        let test =
            Test::new(condition, view.outline().bounds().as_ref(), view.table(), distinct.len());
        while passing.len() < distinct.len() {
            let next = &distinct[passing.len()..distinct.len().min(passing.len() + STRIPE_VALUES)];
            values.with_codes(next, GATHERED_LEN, |codes, bounds| {
                let (mut words, count) = ([0; STRIPE_WORDS], bounds.len() - 1);
                set_range(&mut words, 0..count);
                test.narrow(codes, bounds, &mut words[..count.div_ceil(64)], &mut scratch)?;
                passing.extend((0..count).map(|value| words[value / 64] >> (value % 64) & 1 == 1));
                Ok(())
            })?;
        }
    }

    let mut words = bits::zeros(span.len())?;
    for (&row, value) in rows.iter().zip(&of_rows) {
        let (place, passes) =
            (row as usize - span.start, distinct.binary_search(value).is_ok_and(|at| passing[at]));
        words[place / 64] |= u64::from(passes) << (place % 64);
    }
    Ok(words)
}

/// A bit for each value in the group of `value`. A value is empty if it has no codes, which its length shows.
fn by_emptiness(lengths: &mut Lengths, value: usize, passes: [bool; 2]) -> Result<u128> {
    let ([of_empty, of_others], empties) =
        (passes.map(|passes| u128::MAX * u128::from(passes)), lengths.empties(value)?);
    Ok(empties & of_empty | !empties & of_others)
}

/// A condition that is ready for the codes of one part.
enum Test<'a> {
    Certain(bool),
    Filter(&'a Table, &'a Filter<'static>, Box<Probe>),
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
}

impl<'a> Test<'a> {
    /// Prepares to test about `count` values within `bounds`.
    fn new(
        condition: &'a Condition,
        bounds: Option<&Bounds>,
        table: &'a Table,
        count: usize,
    ) -> Self {
        let new = |condition| Self::new(condition, bounds, table, count);
        match condition {
            Condition::Test(filter, span) => match bounds.and_then(|bounds| span.verdict(bounds)) {
                Some(verdict) => Self::Certain(verdict),
                None => Self::Filter(table, filter, table.probe(filter, count).into()),
            },
            Condition::IsNull => Self::Certain(false),
            Condition::All(operands) => Self::All(operands.iter().map(new).collect()),
            Condition::Any(operands) => Self::Any(operands.iter().map(new).collect()),
            Condition::Not(operand) => Self::Not(Box::new(new(operand))),
        }
    }

    /// Clears the bits of `values` that fail. They lie between `bounds`, and are at most a stripe.
    fn narrow(
        &self,
        codes: &[u8],
        bounds: &[usize],
        values: &mut [u64],
        scratch: &mut Scratch,
    ) -> Result<()> {
        // Leaves in `values` those that fail all of `tests`.
        let mut keep_failing = |tests: &[Self], values: &mut [u64]| {
            tests.iter().try_for_each(|test| {
                let passing = &mut [0; STRIPE_WORDS][..values.len()];
                passing.copy_from_slice(values);
                test.narrow(codes, bounds, passing, scratch)?;
                values.iter_mut().zip(passing).for_each(|(word, passing)| *word &= !*passing);
                Ok(())
            })
        };
        match self {
            _ if values.iter().all(|&word| word == 0) => Ok(()),
            Self::Certain(passes) => {
                values.iter_mut().for_each(|word| *word *= u64::from(*passes));
                Ok(())
            }
            Self::Not(test) => keep_failing(std::slice::from_ref(test), values),
            Self::Any(tests) => {
                let failing = &mut [0; STRIPE_WORDS][..values.len()];
                failing.copy_from_slice(values);
                keep_failing(tests, failing)?;
                values.iter_mut().zip(failing).for_each(|(word, failing)| *word &= !*failing);
                Ok(())
            }
            Self::All(tests) => {
                tests.iter().try_for_each(|test| test.narrow(codes, bounds, values, scratch))
            }
            Self::Filter(table, filter, probe) => {
                table.narrow(filter, probe, codes, bounds, values, scratch)
            }
        }
    }
}
