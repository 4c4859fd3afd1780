//! From rows to the numbers of their values.
//!
//! Three sets of marks each narrow what the last left. Of the rows, those that are not null; of
//! those, the ones that start a run; and of the runs, those whose value is the next new one. Each
//! other run has a stored number.

mod words;

use std::hint::select_unpredictable;
use std::ops::Range;

use gfsst_codec::arch::vectorised;
use gfsst_codec::memory::{append, reserve};

use super::marks::Marks;
use super::numbers::Numbers;
use super::{Section, View};
use crate::{Corruption, Result};

/// The number that a null row has.
pub const NULL: u32 = u32::MAX;

pub struct RowMap<'a> {
    view: &'a View<'a>,
    pub valid: Marks<'a>,
    runs: Marks<'a>,
    firsts: Marks<'a>,
    numbers: Numbers<'a>,
    /// For each set, which of the places that were last read are marked.
    flags: [Vec<bool>; 3],
    narrow: Vec<u32>,
}

impl<'a> RowMap<'a> {
    #[inline]
    pub fn new(view: &'a View) -> Self {
        let outline = view.outline();
        Self {
            view,
            valid: Marks::new(view.cursor(Section::Valid), outline.rows, outline.valid),
            runs: Marks::new(view.cursor(Section::Runs), outline.valid, outline.runs),
            firsts: Marks::new(view.cursor(Section::Firsts), outline.runs, outline.firsts),
            numbers: Numbers::new(view.cursor(Section::Numbers), outline.values),
            flags: Default::default(),
            narrow: Vec::new(),
        }
    }

    /// The number of the value of `row`, or [`NULL`].
    #[inline(always)]
    pub fn get(&mut self, row: usize) -> Result<u32> {
        let number = match self.follow(row)? {
            None => return Ok(NULL),
            Some(Lead::Value(number)) => number,
            Some(Lead::Stored(index)) => self.numbers.get(index)? as usize,
        };
        if number >= self.view.outline().values {
            return Err(self.view.corrupt(Corruption::Offsets));
        }
        Ok(number as u32)
    }

    /// Replaces `numbers` with what [`Self::get`] gives for each of `rows`, in any order.
    pub fn get_each(&mut self, rows: &[u32], numbers: &mut Vec<u32>) -> Result<()> {
        numbers.clear();
        append(numbers, rows)?;
        self.get_in_place(numbers)
    }

    /// Replaces each of `rows` with what [`Self::get`] gives for it.
    pub fn get_in_place(&mut self, rows: &mut [u32]) -> Result<()> {
        if self.view.outline().rows_are_values() {
            return Ok(());
        }
        vectorised(
            #[inline(always)]
            || {
                for row in rows {
                    *row = self.get(*row as usize)?;
                }
                Ok(())
            },
        )
    }

    /// The bytes of stored dictionary indices that [`Self::get`] reads for `row`.
    pub fn index_bytes(&mut self, row: usize) -> Result<Range<usize>> {
        Ok(match self.follow(row)? {
            Some(Lead::Stored(index)) => self.numbers.bytes_of(index),
            _ => 0..0,
        })
    }

    /// The values of `rows`, in a part where each row that is not null has the next value.
    pub fn direct_values(&mut self, rows: Range<usize>) -> Result<Range<usize>> {
        self.valid.ranks(rows)
    }

    /// Follows `row` through the three rank bitmaps. It leads nowhere if it is null.
    #[inline(always)]
    fn follow(&mut self, row: usize) -> Result<Option<Lead>> {
        let (place, true) = self.valid.find(row)? else { return Ok(None) };
        let (before, starts_run) = self.runs.find(place)?;
        let run = (before + usize::from(starts_run)).wrapping_sub(1);
        Ok(Some(match self.firsts.find(run)? {
            (before, true) => Lead::Value(before),
            (before, false) => Lead::Stored(run.wrapping_sub(before)),
        }))
    }

    /// As [`Self::get_each`], for consecutive `rows`.
    pub fn read(&mut self, rows: Range<usize>, numbers: &mut Vec<u32>) -> Result<()> {
        let out_of_range = || self.view.corrupt(Corruption::Offsets);
        let [is_valid, starts_run, is_first] = &mut self.flags;
        let places = self.valid.read(rows, is_valid)?;
        let mut runs = self.runs.read(places, starts_run)?;
        if starts_run.first() == Some(&false) {
            (runs.start, starts_run[0]) =
                (runs.start.checked_sub(1).ok_or_else(out_of_range)?, true);
        }
        let firsts = self.firsts.read(runs.clone(), is_first)?;
        let stored = runs.start.checked_sub(firsts.start).ok_or_else(out_of_range)?;
        numbers.clear();
        self.numbers.read(stored..stored + runs.len() - firsts.len(), numbers)?;
        let values = self.view.outline().values as u32;
        if numbers.iter().fold(false, |is_past, &number| is_past | (number >= values)) {
            return Err(out_of_range());
        }

        // Each step widens the numbers to those of the places of a set, unless it changes nothing.
        let mut widen = |flags: &[bool], step: Step| {
            std::mem::swap(numbers, &mut self.narrow);
            step.widen(&mut self.narrow, flags, numbers)
        };
        if !self.firsts.is_empty() {
            widen(is_first, Step::Firsts(firsts.start as u32))?;
        }
        if !self.runs.is_full() {
            widen(starts_run, Step::Runs)?;
        }
        if !self.valid.is_full() {
            widen(is_valid, Step::Valid)?;
        }
        Ok(())
    }
}

/// Where a row that is not null leads.
enum Lead {
    /// To this value, which its run is the first to have.
    Value(usize),
    /// To the dictionary index that is stored at this place.
    Stored(usize),
}

/// What a set's marks mean.
enum Step {
    /// The next new value, counting from this.
    Firsts(u32),
    Runs,
    Valid,
}

impl Step {
    /// Replaces `wide` with a number for each of `flags`, using all of `narrow` in turn.
    fn widen(self, narrow: &mut Vec<u32>, flags: &[bool], wide: &mut Vec<u32>) -> Result<()> {
        // With no branch on a flag, a number is read even where none is needed.
        narrow.push(NULL);
        wide.clear();
        reserve(wide, flags.len() + 1)?;
        let mut used = 0;
        match self {
            Self::Firsts(first) => {
                wide.extend(flags.iter().zip(first..).map(|(&is_first, place)| {
                    let number = select_unpredictable(is_first, place - used as u32, narrow[used]);
                    used += usize::from(!is_first);
                    number
                }))
            }
            Self::Runs => wide.extend(flags.iter().map(|&starts_run| {
                used += usize::from(starts_run);
                narrow[used - 1]
            })),
            Self::Valid => wide.extend(flags.iter().map(|&is_valid| {
                let number = select_unpredictable(is_valid, narrow[used], NULL);
                used += usize::from(is_valid);
                number
            })),
        }
        Ok(())
    }
}
