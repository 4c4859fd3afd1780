//! The rows of a part before they are encoded.

use std::ops::Range;

use gfsst_codec::memory::{append, reserve};

use crate::Result;
use crate::part::{Extremes, STRIPE_VALUES};

/// Rows between consecutive offsets, which rise within the bytes. There is at least one offset.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub bytes: &'a [u8],
    pub offsets: &'a [u32],
}

impl<'a> Text<'a> {
    pub fn count(self) -> usize {
        self.offsets.len() - 1
    }

    /// The bytes in all rows.
    pub fn len(self) -> usize {
        (self.offsets[self.count()] - self.offsets[0]) as usize
    }

    #[inline]
    pub fn row(self, row: usize) -> &'a [u8] {
        &self.bytes[self.offsets[row] as usize..self.offsets[row + 1] as usize]
    }

    /// Where each stripe of rows starts, counted from the first, and where the last ends.
    pub fn stripe_starts(self) -> Vec<u32> {
        self.starts_of_every(STRIPE_VALUES).collect()
    }

    /// The same for blocks of any number of `rows`.
    pub fn starts_of_every(self, rows: usize) -> impl Iterator<Item = u32> {
        let firsts = (0..self.count()).step_by(rows).chain([self.count()]);
        firsts.map(move |first| self.offsets[first] - self.offsets[0])
    }

    /// The least and the greatest row.
    pub fn extremes(self) -> Extremes {
        const BATCH_ROWS: usize = 8 * STRIPE_VALUES;
        let (mut extremes, mut bounds) = (Extremes::default(), Vec::new());
        for first in (0..self.count()).step_by(BATCH_ROWS) {
            let offsets = &self.offsets[first..=self.count().min(first + BATCH_ROWS)];
            bounds.clear();
            bounds.extend(offsets.iter().map(|&offset| offset as usize));
            extremes.add_values(self.bytes, &bounds);
        }
        extremes
    }
}

/// A [`Text`] that owns its rows, which come to less than 4 GiB.
pub struct TextBuffer {
    bytes: Vec<u8>,
    offsets: Vec<u32>,
}

impl TextBuffer {
    #[inline]
    pub fn push(&mut self, row: &[u8]) -> Result<()> {
        append(&mut self.offsets, &[(self.bytes.len() + row.len()) as u32])?;
        append(&mut self.bytes, row).inspect_err(|_| _ = self.offsets.pop())
    }

    /// Makes room for rows of `len` more bytes.
    pub fn reserve(&mut self, len: usize) -> Result<()> {
        reserve(&mut self.bytes, len)
    }

    #[inline]
    pub fn text(&self) -> Text<'_> {
        Text { bytes: &self.bytes, offsets: &self.offsets }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.offsets.truncate(1);
    }
}

impl Default for TextBuffer {
    fn default() -> Self {
        Self { bytes: Vec::new(), offsets: vec![0] }
    }
}

/// Which of a part's rows are not null.
pub struct Validity<'a> {
    /// `None` if all are.
    pub bits: Option<&'a [u8]>,
    /// The bits that are the part's.
    pub rows: Range<usize>,
}

impl Validity<'_> {
    #[inline]
    pub fn is_set(&self, row: usize) -> bool {
        let bit = self.rows.start + row;
        self.bits.is_none_or(|bits| bits[bit / 8] >> (bit % 8) & 1 == 1)
    }
}
