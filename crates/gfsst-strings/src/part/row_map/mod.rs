//! Leads from rows to the indices of their values.
//!
//! Three rank bitmaps each narrow what the one before left. `valid` has a bit for each row, set unless
//! it is null. `runs` has a bit for each valid row, set if it starts a run of equal rows. `firsts` has a
//! bit for each run, set if the run is the first to use its value: values are stored in order of first
//! use, so the rank of that bit is the value's index. Every other run has a stored dictionary index.

mod words;

use std::ops::Range;

use gfsst_codec::arch::vectorised;
use gfsst_codec::bits;
use gfsst_codec::memory::{append, reserve, resize};
use gfsst_codec::spread::{Gaps, SPREAD_SLACK, spread};

use super::indices::Indices;
use super::rank_bitmap::RankBitmap;
use super::{Section, View};
use crate::{Corruption, Result};

/// The index that stands for a null row.
pub const NULL: u32 = u32::MAX;
/// Finding the value of one row costs about as much as finding those of this many in order.
pub const ROWS_PER_LOOK_UP: usize = 8;
/// Rows that are looked up in one way, which depends on how close together they lie.
const LOOKED_UP_ROWS: usize = 1024;
/// What follows the indices that are spread. Bits past the end of a bitmap's last word may take some too.
const SPARE_INDICES: usize = 64 + SPREAD_SLACK;

pub struct RowMap<'a> {
    view: &'a View<'a>,
    pub valid: RankBitmap<'a>,
    runs: RankBitmap<'a>,
    firsts: RankBitmap<'a>,
    indices: Indices<'a>,
    /// The bits that were last read from each rank bitmap, kept to reuse their memory.
    marks: [Vec<u64>; 3],
    /// The input of the last step that undid one, kept for the same reason.
    narrow: Vec<u32>,
}

impl<'a> RowMap<'a> {
    #[inline]
    pub fn new(view: &'a View) -> Self {
        let [valid, runs, firsts] = view.outline().bitmaps();
        Self {
            view,
            valid: RankBitmap::new(view.cursor(Section::Valid), valid),
            runs: RankBitmap::new(view.cursor(Section::Runs), runs),
            firsts: RankBitmap::new(view.cursor(Section::Firsts), firsts),
            indices: Indices::new(view),
            marks: Default::default(),
            narrow: Vec::new(),
        }
    }

    /// The index of the value of `row`, or [`NULL`].
    #[inline(always)]
    pub fn get(&mut self, row: usize) -> Result<u32> {
        let index = match self.follow(row)? {
            None => return Ok(NULL),
            Some(Lead::Value(index)) => index,
            Some(Lead::Stored(at)) => self.indices.get(at)? as usize,
        };
        if index >= self.view.outline().values {
            return Err(self.view.corrupt(Corruption::Offsets));
        }
        Ok(index as u32)
    }

    /// Replaces `indices` with what [`Self::get`] gives for each of `rows`, in any order.
    pub fn get_each(&mut self, rows: &[u32], indices: &mut Vec<u32>) -> Result<()> {
        indices.clear();
        append(indices, rows)?;
        self.get_in_place(indices)
    }

    /// Replaces each of `rows` with what [`Self::get`] gives for it. [`NULL`] stays as it is.
    pub fn get_in_place(&mut self, rows: &mut [u32]) -> Result<()> {
        if self.view.outline().rows_are_values() {
            return Ok(());
        }
        let mut in_order = Vec::new();
        vectorised(
            #[inline(always)]
            || {
                for rows in rows.chunks_mut(LOOKED_UP_ROWS) {
                    let (least, most) = (rows.iter())
                        .fold((NULL, 0), |(least, most), &row| (row.min(least), row.max(most)));
                    let are_close = ((most - least) as usize) < rows.len() * ROWS_PER_LOOK_UP;
                    // The rows between them may lie in pages that were not fetched.
                    if are_close && most != NULL && self.view.is_whole() {
                        self.read(least as usize..most as usize + 1, &mut in_order)?;
                        rows.iter_mut().for_each(|row| *row = in_order[(*row - least) as usize]);
                        continue;
                    }
                    for row in rows.iter_mut().filter(|row| **row != NULL) {
                        *row = self.get(*row as usize)?;
                    }
                }
                Ok(())
            },
        )
    }

    /// The bytes of stored dictionary indices that [`Self::get`] reads for `row`.
    pub fn index_bytes(&mut self, row: usize) -> Result<Range<usize>> {
        Ok(match self.follow(row)? {
            Some(Lead::Stored(at)) => self.indices.bytes_of(at)?,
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
    pub fn read(&mut self, rows: Range<usize>, indices: &mut Vec<u32>) -> Result<()> {
        vectorised(
            #[inline(always)]
            || self.read_inlined(rows, indices),
        )
    }

    #[inline(always)]
    fn read_inlined(&mut self, rows: Range<usize>, indices: &mut Vec<u32>) -> Result<()> {
        let out_of_range = || self.view.corrupt(Corruption::Offsets);
        let [is_valid, starts_run, is_first] = &mut self.marks;
        let places = self.valid.read(rows.clone(), is_valid)?;
        let mut runs = self.runs.read(places.clone(), starts_run)?;
        // The first row may continue a run that started before it.
        if starts_run.first().is_some_and(|word| word & 1 == 0) {
            runs.start = runs.start.checked_sub(1).ok_or_else(out_of_range)?;
        }
        let firsts = self.firsts.read(runs.clone(), is_first)?;
        let stored = runs.start.checked_sub(firsts.start).ok_or_else(out_of_range)?;
        indices.clear();
        reserve(indices, rows.len() + SPARE_INDICES)?;
        self.indices.read(stored..stored + runs.len() - firsts.len(), indices)?;
        let values = self.view.outline().values as u32;
        if indices.iter().fold(false, |is_past, &index| is_past | (index >= values)) {
            return Err(out_of_range());
        }

        // Undo the bitmaps from last to first: stored indices become one for each run, then for each
        // valid row, then for each row. A bitmap that changes nothing is passed over.
        let mut widen = |marks: &[u64], gaps: Gaps, len: usize| {
            std::mem::swap(indices, &mut self.narrow);
            append(&mut self.narrow, &[NULL; SPARE_INDICES])?;
            reserve(indices, (rows.len() + SPARE_INDICES).saturating_sub(indices.len()))?;
            resize(indices, 64 * marks.len(), 0)?;
            spread(&self.narrow, marks, gaps, indices);
            indices.truncate(len);
            Result::<()>::Ok(())
        };
        if !firsts.is_empty() {
            is_first.iter_mut().for_each(|word| *word = !*word);
            widen(is_first, Gaps::Rising(firsts.start as u32), runs.len())?;
        }
        if runs.len() < places.len() {
            // Moved down by one, each bit marks the last row of a run.
            for word in 0..starts_run.len() {
                starts_run[word] = bits::word_from(starts_run, 64 * word + 1);
            }
            widen(starts_run, Gaps::Next, places.len())?;
        }
        if places.len() < rows.len() {
            widen(is_valid, Gaps::Constant(NULL), rows.len())?;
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
