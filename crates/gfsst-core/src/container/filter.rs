//! Runs a filter over a container's rows.

use super::bitmap::{bitmap_of, words_of};
use super::{BATCH_ROWS, Bitmap, Container, RowCodec};
use crate::filter::{Alphabet, Filter, Scratch};
use crate::{Result, bits};

impl<C: RowCodec + Alphabet> Container<C> {
    /// Which rows pass `filter`. No null row does.
    pub fn matches(&self, filter: &Filter) -> Result<Bitmap> {
        let (prepared, mut scratch) = (filter.prepare(&self.codec, self.len()), Scratch::default());
        let mut rows = self
            .validity()
            .map_or_else(|| bits::ones(self.len()), |valid| words_of(valid, 0..valid.len()))?;
        let mut batches = rows.chunks_mut(BATCH_ROWS / 64);
        self.for_each_batch(|_, bounds| {
            prepared.narrow(
                &self.storage.codes,
                bounds,
                batches.next().unwrap_or_default(),
                &mut scratch,
            )
        })?;
        bitmap_of([(&rows[..], self.len())])
    }
}
