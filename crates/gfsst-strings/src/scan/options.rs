//! What a scan is asked for.

use std::ops::Range;

use super::Depth;
use crate::part::MAX_VALUES_LEN;
use crate::{Bitmap, Predicate};

/// How a [`Batch`](super::Batch) holds its rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// A value for each row, as in Arrow's `Binary`.
    #[default]
    Offsets,
    /// A view of a value for each row, as in Arrow's `BinaryView`.
    Views,
    /// The index of a value for each row. The values need not be distinct, or all in use.
    Dictionary,
    /// Only which rows pass. No row is decoded for the batch.
    RowNumbers,
}

/// Which rows a scan gives, and how. By default it gives all, as offsets, in batches of at most
/// 2,048 rows and 1 MiB.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScanOptions<'a> {
    pub(super) ranges: Option<&'a [Range<usize>]>,
    pub(super) selection: Option<&'a Bitmap>,
    pub(super) predicate: Option<Predicate<'a>>,
    pub(super) output: Output,
}

impl<'a> ScanOptions<'a> {
    /// Keeps only the rows in `ranges`, which rise and do not overlap.
    #[must_use]
    pub fn with_ranges(self, ranges: &'a [Range<usize>]) -> Self {
        Self { ranges: Some(ranges), ..self }
    }

    /// Keeps only the rows whose bits are set in `selection`, which is as long as the column.
    #[must_use]
    pub fn with_selection(self, selection: &'a Bitmap) -> Self {
        Self { selection: Some(selection), ..self }
    }

    /// Keeps only the rows that `predicate` holds for.
    #[must_use]
    pub fn with_predicate(self, predicate: Predicate<'a>) -> Self {
        Self { predicate: Some(predicate), ..self }
    }

    /// Sets how batches hold their rows.
    #[must_use]
    pub fn with_layout(self, layout: Layout) -> Self {
        Self { output: Output { layout, ..self.output }, ..self }
    }

    /// Sets the most rows in a batch, which is at least one. A batch also ends with its part.
    #[must_use]
    pub fn with_batch_rows(self, rows: usize) -> Self {
        Self { output: Output { most_rows: rows.max(1), ..self.output }, ..self }
    }

    /// Sets the most bytes in the rows of a batch, up to 1 GiB. A longer row is a batch of its own.
    #[must_use]
    pub fn with_batch_bytes(self, bytes: usize) -> Self {
        Self { output: Output { most_bytes: bytes.min(MAX_VALUES_LEN), ..self.output }, ..self }
    }

    /// Sets whether a row that is not UTF-8 is an error. A repeated value is checked once.
    #[must_use]
    pub fn with_utf8(self, is_utf8: bool) -> Self {
        Self { output: Output { is_utf8, ..self.output }, ..self }
    }
}

/// What the batches of a scan are like.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    pub layout: Layout,
    pub most_rows: usize,
    pub most_bytes: usize,
    pub is_utf8: bool,
    /// The column's limit on any result.
    pub limit: u64,
}

impl Output {
    /// For a scan that only finds rows.
    pub fn row_numbers() -> Self {
        Self { layout: Layout::RowNumbers, ..Self::default() }
    }

    /// How much of a part the batches need.
    pub fn depth(&self) -> Depth {
        if self.layout == Layout::RowNumbers { Depth::Nothing } else { Depth::Codes }
    }
}

impl Default for Output {
    fn default() -> Self {
        Self {
            layout: Layout::Offsets,
            most_rows: 2048,
            most_bytes: 1 << 20,
            is_utf8: false,
            limit: u64::MAX,
        }
    }
}
