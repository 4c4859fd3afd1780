//! Queries. Each works on a part's values, so on each distinct one once, and then turns to its rows.
//!
//! Threads take a part each, and share its stripes. No more of a lazy column is in memory than that.

mod extremes;
mod fold;
mod groups;
mod matches;
mod per_row;

use std::ops::Range;
use std::sync::Arc;

pub use self::groups::{Groups, SortOrder};
pub use self::matches::Predicate;
use crate::jobs::try_map;
use crate::part::{Part, STRIPE_VALUES, Values, View};
use crate::{Bitmap, Error, Result, Strings};

/// Bytes of codes that a thread takes at a time.
const JOB_LEN: usize = 128 << 10;

impl Strings {
    /// What `work` makes of each part and the range of its rows.
    pub(crate) fn map_parts<T: Send>(
        &self,
        work: impl Fn(&Arc<Part>, Range<usize>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let rows = |part: usize| self.starts[part]..self.starts[part + 1];
        self.read_parts((0..self.parts.len()).collect(), |part| work(&self.parts[part], rows(part)))
    }

    pub(crate) fn check_mask(&self, mask: &Bitmap) -> Result<()> {
        if mask.len() != self.len() {
            return Err(Error::InvalidArgument(format!(
                "a mask of {} bits for {} rows",
                mask.len(),
                self.len()
            )));
        }
        Ok(())
    }

    /// Cuts `items`, of which a stripe has `per_stripe`, into jobs of whole stripes, and returns what
    /// `work` makes of each.
    fn map_stripes<I: Send, W: Default + Send, T: Send>(
        &self,
        view: &View,
        (items, per_stripe): (&mut [I], usize),
        work: impl Fn(&mut W, &mut Values, Stripes<I>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let outline = view.outline();
        let stripes =
            outline.values.div_ceil(STRIPE_VALUES).div_ceil(outline.code_len / JOB_LEN + 1).max(1);
        let jobs = items.chunks_mut(stripes * per_stripe).zip((0..).step_by(stripes));
        try_map(&self.pool, jobs.collect(), |memory, (items, first)| {
            work(memory, &mut Values::new(view), (first..).zip(items.chunks_mut(per_stripe)))
        })
    }
}

/// The number of each stripe of a job, and its items.
type Stripes<'a, I> = std::iter::Zip<std::ops::RangeFrom<usize>, std::slice::ChunksMut<'a, I>>;
