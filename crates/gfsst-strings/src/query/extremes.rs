//! The least and the greatest row. Only values that beat the best so far are decoded.

use std::cmp::Ordering;

use gfsst_codec::bits;
use gfsst_codec::filter::{Batches, Filter, Scratch};
use gfsst_codec::memory::concat;

use super::Stripes;
use crate::part::{RowMap, STRIPE_VALUES, Table, Values, View};
use crate::{Result, Strings};

const FIRST_VALUES: usize = 32;

/// Whether a row beats another, by its order to that.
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
        let best_of = |found: Vec<Option<Vec<u8>>>| {
            found
                .into_iter()
                .flatten()
                .reduce(|best, next| if beats(next.cmp(&best)) { next } else { best })
        };
        let of_parts = self.map_parts(|part, _| {
            let (view, outline) = (View::whole(part)?, &part.outline);
            // Only a value that is marked as new is sure to be some row's.
            let mut used = match outline.firsts == outline.values {
                true => bits::ones(outline.values),
                false => RowMap::new(&view).values_of(&bits::ones(outline.rows)?),
            }?;
            self.map_stripes(
                &view,
                (&mut used, STRIPE_VALUES / 64),
                |search: &mut Search, values, stripes| {
                    search.run(view.table(), values, stripes, beats)
                },
            )
            .map(best_of)
        });
        let best = best_of(of_parts?);
        self.check_limit(best.as_ref().map_or(0, Vec::len) as u64).map(|()| best)
    }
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
        // A filter lasts for more stripes each time, as better values grow rare.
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
