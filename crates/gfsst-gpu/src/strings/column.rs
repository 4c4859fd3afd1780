//! The column as users hold it, and its way to the device and back.

use std::fmt;

use gfsst_core::{Error, Result};
use gfsst_strings::format::{CheckedPart, ValueTable, checked_part, outlines, strings_of};
use gfsst_strings::{PartInfo, Strings};

use super::directory::{Directory, PlacedPart, Totals};
use super::layout::Part;
use crate::call::reserve;
use crate::driver::{Completion, Loan};
use crate::{DeviceBuffer, Gpu, Stream};

/// A [`Strings`] in device memory, in the same encodings and the same bytes.
///
/// Besides those it holds a decoding table for each part: 9 KB for FSST, and 74 KB or more for a wide
/// one. Like a [`DeviceBuffer`] it remembers the calls that are queued on it, and dropping it never
/// waits. Readers on different streams run side by side.
pub struct DeviceStrings {
    gpu: Gpu,
    /// Kernels rely on the layout of `parts` in this being sound. Their codes may be anything.
    pub(super) data: DeviceBuffer,
    parts: Vec<PlacedPart>,
    directory: DeviceBuffer,
    /// Where in the directory the parts start.
    parts_start: usize,
    pub(super) totals: Totals,
    pub(super) limit: u64,
}

impl DeviceStrings {
    /// Copies `strings` to the device as they are, a part at a time, and waits for that.
    ///
    /// For a saved column, pass what [`Strings::from_bytes`] or [`Strings::open`] gives. Checksums and
    /// the layout are checked here, and codes whenever they are decoded.
    ///
    /// # Errors
    ///
    /// If the column is damaged, its source fails, or memory runs out.
    pub fn upload(gpu: Gpu, strings: &Strings) -> Result<Self> {
        let strings = &strings.compact()?;
        let mut this = Self::empty(gpu).with_limit(strings.limit());
        let (stream, done) = (gpu.resources()?.copying.get(), Completion::new(gpu)?);
        this.clear(stream, outlines(strings).map(|outline| outline.data_len()).sum())?;
        let (mut parts, mut start) = (Vec::new(), 0);
        reserve(&mut parts, outlines(strings).len())?;
        for (number, outline) in outlines(strings).enumerate() {
            let CheckedPart { table, data, offset } = checked_part(strings, number)?;
            let is_compact = outline.has_sparse_bitmaps || outline.index_planes.is_some();
            let (ValueTable::Rows(table), false) = (table, is_compact) else {
                let what = format!("the encoding {} on a GPU", outline.info().encoding);
                return Err(Error::Unsupported { what });
            };
            this.data.write(stream, &done, start, &data)?;
            parts.push(PlacedPart { outline: outline.clone(), table, start, offset });
            start += data.len();
        }
        // SAFETY: the parts have been checked and copied.
        unsafe { this.adopt(stream, &done, parts) }.map(|()| this)
    }

    /// Copies the column to the host as it is, with its limit.
    ///
    /// # Errors
    ///
    /// If memory runs out.
    pub fn download(&self) -> Result<Strings> {
        let mut parts = Vec::new();
        for PlacedPart { outline, table, start, .. } in &self.parts {
            let data = self.data.to_host(*start..start + outline.data_len())?;
            reserve(&mut parts, 1)?;
            parts.push((outline.clone(), ValueTable::Rows(table.clone()), data));
        }
        Ok(strings_of(parts)?.with_limit(self.limit))
    }

    /// Limits each result that is allocated for the column, as [`Strings::with_limit`] does.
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
        if needed > self.limit {
            return Err(Error::LimitExceeded { needed, limit: self.limit });
        }
        Ok(())
    }

    /// The device that it is on.
    pub fn gpu(&self) -> Gpu {
        self.gpu
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.totals.rows
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many rows are null.
    pub fn null_count(&self) -> usize {
        self.totals.nulls
    }

    /// The bytes in all rows once decoded.
    pub fn decoded_len(&self) -> u64 {
        self.totals.decoded_len
    }

    /// The parts in order, with the encoding that each was given.
    pub fn parts(&self) -> impl ExactSizeIterator<Item = PartInfo> {
        self.parts.iter().map(|part| part.outline.info())
    }

    /// A column of no rows.
    pub(super) fn empty(gpu: Gpu) -> Self {
        let (data, directory) = (DeviceBuffer::empty(gpu), DeviceBuffer::empty(gpu));
        let (parts, totals) = Default::default();
        Self { gpu, data, parts, directory, parts_start: 0, totals, limit: u64::MAX }
    }

    /// Leaves no rows, and room for at least `len` bytes of data.
    pub(super) fn clear(&mut self, stream: Stream, len: usize) -> Result<()> {
        (self.parts, self.totals) = Default::default();
        self.data.grow(stream, len)
    }

    /// Becomes the column of `parts`, and waits for `stream`.
    ///
    /// # Safety
    ///
    /// Once the work that is queued on the data has ended, each part must be there with a sound layout.
    pub(super) unsafe fn adopt(
        &mut self,
        stream: Stream,
        done: &Completion,
        parts: Vec<PlacedPart>,
    ) -> Result<()> {
        let directory = Directory::new(&parts)?;
        let (totals, len) = (directory.totals, directory.len());
        self.directory.grow(stream, len)?;
        let bytes = directory.into_bytes(self.directory.address(), self.data.address())?;
        self.directory.write(stream, done, 0, &bytes)?;
        self.parts_start = len - (parts.len() + 1) * size_of::<Part>();
        (self.parts, self.totals) = (parts, totals);
        Ok(())
    }

    /// The address of the first [`Part`], and their number.
    pub(super) fn listed_parts(&self) -> (u64, usize) {
        (self.directory.address() + self.parts_start as u64, self.parts.len())
    }

    /// What a call that reads the column borrows.
    pub(super) fn loans(&self) -> Result<[Loan<'_>; 2]> {
        Ok([self.data.slice(..)?.loan(), self.directory.slice(..)?.loan()])
    }
}

impl fmt::Debug for DeviceStrings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("DeviceStrings");
        fields.field("gpu", &self.gpu).field("rows", &self.len()).finish_non_exhaustive()
    }
}
