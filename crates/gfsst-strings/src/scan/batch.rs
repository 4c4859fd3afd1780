//! The rows that a scan gives at a time.

use std::ops::Range;
use std::sync::Arc;

use super::Layout;
use crate::Bitmap;

/// Some rows of one part, in their order. A scan that fills it again reuses its memory.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub(super) layout: Layout,
    pub(super) is_utf8: bool,
    pub(super) len: usize,
    pub(super) span: Range<usize>,
    pub(super) selection: Option<Bitmap>,
    pub(super) validity: Option<Bitmap>,
    pub(super) values: Arc<BatchValues>,
    pub(super) indices: Vec<u32>,
    pub(super) views: Vec<u128>,
}

/// The decoded values of a [`Batch`]: at most 1 GiB.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BatchValues {
    /// The values, end to end.
    pub bytes: Vec<u8>,
    /// Zero, and then where each value ends.
    pub offsets: Vec<i32>,
}

impl BatchValues {
    /// The value at `index`, if there is one.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&[u8]> {
        let &[start, end] = self.offsets.get(index..)?.first_chunk()?;
        self.bytes.get(start as usize..end as usize)
    }
}

impl Batch {
    /// How many rows it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no rows, as before its first use.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How it holds its rows.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Whether all of its values have been checked to be UTF-8.
    pub fn is_utf8(&self) -> bool {
        self.is_utf8
    }

    /// The range of the column's rows that its own are among.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// A bit for each row of [`Self::span`], set if the batch has it; or `None` if it has all.
    pub fn selection(&self) -> Option<&Bitmap> {
        self.selection.as_ref()
    }

    /// The number of each of its rows in the column.
    pub fn row_numbers(&self) -> impl Iterator<Item = usize> {
        let all = self.selection.is_none().then(|| self.span());
        let some = self.selection.iter().flat_map(Bitmap::ones).map(|row| self.span.start + row);
        all.into_iter().flatten().chain(some)
    }

    /// A bit for each of its rows, set unless it is null; or `None` if none is, or none was decoded.
    pub fn validity(&self) -> Option<&Bitmap> {
        self.validity.as_ref()
    }

    /// The decoded values. Under [`Layout::Offsets`] each row has its own, which is empty for a null.
    ///
    /// Under the other layouts, the batches of a part may share them.
    pub fn values(&self) -> &Arc<BatchValues> {
        &self.values
    }

    /// Under [`Layout::Dictionary`] and [`Layout::Views`], the index of each row's value. A null row
    /// has some index that is in range, or zero.
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// Under [`Layout::Views`], Arrow's view of each row, with the bytes of the values as buffer 0.
    pub fn views(&self) -> &[u128] {
        &self.views
    }

    /// Each row, with `None` for null. There are none under [`Layout::RowNumbers`].
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Option<&[u8]>> {
        let count = if self.layout == Layout::RowNumbers { 0 } else { self.len };
        (0..count).map(|row| {
            let is_valid = self.validity.as_ref().is_none_or(|bits| bits.is_set(row));
            let index = self.indices.get(row).map_or(row, |&index| index as usize);
            self.values.get(index).filter(|_| is_valid)
        })
    }
}

/// Arrow's view of a `value` that starts at `offset` in buffer 0. Up to 12 bytes lie in the view itself.
#[inline]
pub(super) fn view_of(value: &[u8], offset: i32) -> u128 {
    let mut view = [0; 16];
    view[..4].copy_from_slice(&(value.len() as u32).to_le_bytes());
    if value.len() <= 12 {
        view[4..][..value.len()].copy_from_slice(value);
    } else {
        view[4..8].copy_from_slice(&value[..4]);
        view[12..].copy_from_slice(&offset.to_le_bytes());
    }
    u128::from_le_bytes(view)
}
