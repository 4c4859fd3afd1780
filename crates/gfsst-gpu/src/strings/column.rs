//! The column as users hold it.

use std::fmt;

use gfsst_codec::error::check_limit;
use gfsst_core::Result;
use gfsst_strings::PartInfo;

use super::directory::{Directory, PlacedPart};
use crate::driver::{Completion, Loan};
use crate::{DeviceBuffer, Gpu, Stream};

/// A [`Strings`](gfsst_strings::Strings) in device memory, in the same encodings and the same bytes.
///
/// Besides those it holds a decoding table for each part: 9 KB for FSST, and 74 KB or more for a wide
/// one. Like a [`DeviceBuffer`] it remembers the calls that are queued on it, and dropping it never
/// waits. Readers on different streams run side by side.
pub struct DeviceStrings {
    gpu: Gpu,
    /// Kernels rely on the layout of `parts` in this being sound. Their codes may be anything.
    pub(super) data: DeviceBuffer,
    pub(super) directory: Directory,
    pub(super) limit: u64,
}

impl DeviceStrings {
    /// Limits each result that is allocated for the column, as [`Strings::with_limit`](gfsst_strings::Strings::with_limit) does.
    #[must_use]
    pub fn with_limit(self, bytes: u64) -> Self {
        Self { limit: bytes, ..self }
    }

    /// What [`Self::with_limit`] set or the uploaded column had, or else `u64::MAX`.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Fails if a result of `needed` bytes is over the limit.
    pub(super) fn check_limit(&self, needed: u64) -> Result<()> {
        check_limit(needed, self.limit)
    }

    /// The device that it is on.
    pub fn gpu(&self) -> Gpu {
        self.gpu
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.directory.totals.rows
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many rows are null.
    pub fn null_count(&self) -> usize {
        self.directory.totals.nulls
    }

    /// The bytes in all rows once decoded.
    pub fn decoded_len(&self) -> u64 {
        self.directory.totals.decoded_len
    }

    /// The parts in order, with the encoding that each was given.
    pub fn parts(&self) -> impl ExactSizeIterator<Item = PartInfo> {
        self.directory.placed.iter().map(|part| part.outline.info())
    }

    /// A column of no rows.
    pub(super) fn empty(gpu: Gpu) -> Self {
        Self {
            gpu,
            data: DeviceBuffer::empty(gpu),
            directory: Directory::new(gpu),
            limit: u64::MAX,
        }
    }

    /// Leaves no rows, and room for at least `len` bytes of data.
    pub(super) fn clear(&mut self, stream: Stream, len: usize) -> Result<()> {
        self.directory.clear();
        self.data.grow(stream, len)
    }

    /// Becomes the column of `parts`. The work is queued on `stream`, as a call of the context whose
    /// calls end with `done`. The first read of the column waits for it, unless that has ended.
    ///
    /// # Safety
    ///
    /// Once the work that is queued on the data has ended, each part must be there with a sound
    /// layout, and with a sound saved table of the pages that it states.
    pub(super) unsafe fn adopt(
        &mut self,
        stream: Stream,
        done: &Completion,
        parts: Vec<PlacedPart>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.directory.fill(stream, done, self.data.slice(..)?.loan(), parts) }
    }

    /// What a call that reads the column borrows.
    pub(super) fn loans(&self) -> Result<[Loan<'_>; 2]> {
        Ok([self.data.slice(..)?.loan(), self.directory.loan()?])
    }
}

impl fmt::Debug for DeviceStrings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("DeviceStrings");
        fields.field("gpu", &self.gpu).field("rows", &self.len()).finish_non_exhaustive()
    }
}
