//! The least and the greatest row. The parts' bounds often tell them, and otherwise only values that
//! beat the best so far are decoded.

use std::cmp::Ordering;

use gfsst_codec::bits;
use gfsst_codec::filter::{Batches, Filter, Scratch};
use gfsst_codec::memory::concat;

use crate::jobs::{Stripes, map_stripes};
use crate::part::{RowMap, STRIPE_VALUES, Table, Values};
use crate::scan::{PartReader, Span};
use crate::slice::PartSlice;
use crate::{Result, Strings};

/// Values that are decoded to have a first candidate.
const FIRST_VALUES: usize = 32;

/// Says from a comparison whether its left row is the better: `is_lt` for the least, `is_gt` for the greatest.
type Beats = fn(Ordering) -> bool;

/// The extremes.
impl Strings {
    /// The least row by its bytes, or `None` if every row is null.
    ///
    /// # Errors
    ///
    /// Only those of reading.
    pub fn min(&self) -> Result<Option<Vec<u8>>> {
        self.best(Ordering::is_lt)
    }

    /// The greatest row by its bytes, or `None` if every row is null.
    ///
    /// # Errors
    ///
    /// Only those of reading.
    pub fn max(&self) -> Result<Option<Vec<u8>>> {
        self.best(Ordering::is_gt)
    }

    fn best(&self, beats: Beats) -> Result<Option<Vec<u8>>> {
        let is_least = beats(Ordering::Less);
        // The best row of each part that is whole, or its first bytes, and whether that is all of it.
        let bounded = self.slices.iter().filter(|slice| slice.is_whole()).filter_map(|slice| {
            let bounds = slice.part.outline.bounds()?;
            Some(match is_least {
                true => (bounds.least, bounds.is_least_whole, slice),
                false => (bounds.greatest, bounds.is_greatest_whole, slice),
            })
        });
        let leader =
            bounded.reduce(|best, next| if beats(next.0.cmp(best.0)) { next } else { best });
        let leading = match leader {
            Some((row, true, _)) => Some(concat(&[row])?),
            Some((_, false, slice)) => self.best_in(slice, beats)?,
            None => None,
        };

        let better = leading.clone().map_or(Span::Any, |row| Span::Order(row, beats));
        let may_beat = |slice: &&PartSlice| {
            let verdict = slice.part.outline.bounds().and_then(|bounds| better.verdict(&bounds));
            let is_leader = leader.is_some_and(|(_, _, leader)| std::ptr::eq(leader, *slice));
            slice.nulls < slice.rows.len() && !is_leader && verdict != Some(false)
        };
        let rivals = self.slices.iter().filter(may_beat).collect();
        let of_rivals = self.read_parts(rivals, |slice| self.best_in(slice, beats))?;
        let best = best_of(of_rivals.into_iter().chain([leading]), beats);
        self.check_limit(best.as_ref().map_or(0, Vec::len) as u64).map(|()| best)
    }

    fn best_in(&self, slice: &PartSlice, beats: Beats) -> Result<Option<Vec<u8>>> {
        let reader = PartReader::whole(&slice.to_part()?)?;
        let (view, outline) = (reader.view()?, reader.outline());
        // A dictionary may hold values that no row uses, unless each has a run that is the first to use it.
        let mut used = bits::ones(outline.values)?;
        if outline.firsts < outline.values {
            used.fill(0);
            RowMap::new(&view).mark_values(
                0..outline.rows,
                &bits::ones(outline.rows)?,
                (&mut used, 0),
            )?;
        }
        let found = map_stripes(
            &self.pool,
            &view,
            0..outline.values,
            (&mut used, STRIPE_VALUES / 64),
            |search: &mut Search, values, stripes| search.run(view.table(), values, stripes, beats),
        );
        found.map(|found| best_of(found, beats))
    }
}

fn best_of(rows: impl IntoIterator<Item = Option<Vec<u8>>>, beats: Beats) -> Option<Vec<u8>> {
    rows.into_iter().flatten().reduce(|best, next| if beats(next.cmp(&best)) { next } else { best })
}

/// What a thread keeps from job to job.
#[derive(Default)]
struct Search {
    best: Option<Vec<u8>>,
    scratch: Scratch,
    batches: Batches,
}

impl Search {
    /// The best of `stripes` and of this thread's earlier jobs.
    fn run(
        &mut self,
        table: &Table,
        values: &mut Values,
        stripes: Stripes<u64>,
        beats: Beats,
    ) -> Result<Option<Vec<u8>>> {
        // Building a filter for the best so far has a cost, and better values grow rare. So each filter
        // is used for 16 times as many stripes as the last.
        let (mut stripes, mut count) =
            (stripes.peekable(), if self.best.is_some() { usize::MAX } else { 1 });
        while let Some((stripe, words)) = stripes.peek() {
            if self.best.is_none() {
                // A few values give a first best, and rule out most of the others.
                let mut few = [0; STRIPE_VALUES / 64];
                bits::all_places(words)
                    .take(FIRST_VALUES)
                    .for_each(|value| few[value / 64] |= 1 << (value % 64));
                values.with_stripe(*stripe, |codes, bounds| {
                    self.improve(table, (codes, bounds), &few, beats)
                })?;
            }
            let filter = Filter::compare(self.best.as_deref().unwrap_or_default(), beats)?;
            let probe = table.probe(&filter, count.saturating_mul(STRIPE_VALUES));
            for (stripe, words) in stripes.by_ref().take(count) {
                values.with_stripe(stripe, |codes, bounds| {
                    table.narrow(&filter, &probe, codes, bounds, words, &mut self.scratch)?;
                    self.improve(table, (codes, bounds), words, beats)
                })?;
            }
            count = if self.best.is_some() { count.saturating_mul(16) } else { 1 };
        }
        self.best.as_deref().map(|best| concat(&[best])).transpose()
    }

    /// Decodes the `chosen` of `rows`, and keeps the best of them if it beats the best so far.
    fn improve(
        &mut self,
        table: &Table,
        rows: (&[u8], &[usize]),
        chosen: &[u64],
        beats: Beats,
    ) -> Result<()> {
        self.batches.decode(table, rows, chosen, |batch, _| {
            let rows = self.best.as_deref().into_iter().chain(batch.rows());
            let winner = rows.reduce(|best, row| if beats(row.cmp(best)) { row } else { best });
            self.best = winner.map(|winner| concat(&[winner])).transpose()?;
            Ok(())
        })
    }
}
