//! Which rows a predicate holds for.

use std::sync::Arc;

use gfsst_codec::bitmap::bitmap_of;
use gfsst_codec::bits;

#[cfg(doc)]
use crate::Error;
use crate::scan::{Condition, Output, Scan};
use crate::{Bitmap, Predicate, Result, Strings};

/// Finding rows.
impl Strings {
    /// Which rows `predicate` holds for. Only [`Predicate::IsNull`] can make it hold for a null row.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if the predicate is not valid.
    pub fn matches(&self, predicate: Predicate) -> Result<Bitmap> {
        self.find(Condition::new(predicate)?, None)
    }

    /// As [`Self::matches`], of the rows whose bits are set in `rows`.
    ///
    /// Only their values are tested, and a part that has none of them is not read.
    ///
    /// # Errors
    ///
    /// Also [`Error::InvalidArgument`] unless `rows` is as long as the column.
    pub fn matches_among(&self, predicate: Predicate, rows: &Bitmap) -> Result<Bitmap> {
        self.check_mask(rows)?;
        self.find(Condition::new(predicate)?, Some(rows))
    }

    /// Which rows are not null, or `None` if no row is null.
    ///
    /// # Errors
    ///
    /// Only those of reading.
    pub fn validity(&self) -> Result<Option<Bitmap>> {
        let is_valid = Predicate::Not(&Predicate::IsNull);
        (self.null_count() > 0).then(|| self.matches(is_valid)).transpose()
    }

    pub(super) fn find(&self, condition: Condition, among: Option<&Bitmap>) -> Result<Bitmap> {
        let condition = Arc::new(condition);
        self.check_limit(self.len().div_ceil(8) as u64)?;
        let words = self.map_parts(|number| {
            let (slice, rows) =
                (&self.slices[number], self.starts[number]..self.starts[number + 1]);
            let selection = self.selection(number, rows.clone(), among)?;
            let scan = Scan::new(
                (slice, rows.start),
                selection,
                Some(condition.clone()),
                Output::row_numbers(),
            )?;
            // A part that was skipped has no bits.
            scan.into_selection(&self.pool)?.words.map_or_else(|| bits::zeros(rows.len()), Ok)
        })?;
        bitmap_of(
            words.iter().zip(&*self.slices).map(|(words, slice)| (&words[..], slice.rows.len())),
        )
    }
}
