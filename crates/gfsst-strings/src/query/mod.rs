//! Queries on whole columns. Each works on a part's values, so on each distinct one once, and then
//! turns to its rows.
//!
//! Threads take a part each, and share its stripes. No more of a lazy column is in memory than that.

mod extremes;
mod groups;
mod matches;
mod per_row;
mod regex;
mod top_k;

pub use self::groups::{Groups, SortOrder, ValueCounts};
pub use self::regex::{LineRegex, regex_filter};
use crate::{Bitmap, Error, Result, Strings};

impl Strings {
    /// What `work` makes of the number of each part.
    pub(crate) fn map_parts<T: Send>(
        &self,
        work: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.read_parts((0..self.slices.len()).collect(), work)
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
}
