//! Which rows a call decodes.

use gfsst_core::{Error, Result};

use super::launch::Launcher;
use super::layout::RowsOutput;
use super::new_rows::RowsAllocator;
use super::{decode, gather};
use crate::driver::Loan;
use crate::strings::rows::Bitmap;
use crate::{DeviceOffset, DeviceSlice, DeviceStrings};

/// Which rows of a column to decode: all, those at some indices, or those that a mask has set.
#[derive(Clone, Copy, Debug)]
pub struct Selection<'a> {
    pub(in crate::strings) picker: Picker<'a>,
    /// The validity of the indices or the mask. A null index gives a null row, and a null bit of a
    /// mask selects nothing.
    pub(in crate::strings) validity: Option<Bitmap<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Picker<'a> {
    All,
    Indices(Loan<'a>),
    /// A mask from Arrow also has its length in bits.
    Mask(Bitmap<'a>, Option<usize>),
}

impl<'a> Selection<'a> {
    /// Every row.
    pub const ALL: Self = Self { picker: Picker::All, validity: None };

    /// The row at each of `indices`, which may come in any order and repeat.
    pub fn gather<I: DeviceOffset>(indices: DeviceSlice<'a, I>) -> Self {
        Self { picker: Picker::Indices(indices.loan()), validity: None }
    }

    /// The rows whose bits are set in `mask`, as [`DeviceReader::matches`](crate::DeviceReader::matches)
    /// writes it: row 0 has the lowest bit of byte 0. Bits past the last row do not count.
    pub fn filter(mask: DeviceSlice<'a>) -> Self {
        Self {
            picker: Picker::Mask(Bitmap { bytes: mask.loan(), first_bit: 0 }, None),
            validity: None,
        }
    }

    /// Fails unless a mask has exactly one bit for each row of `strings`.
    pub(super) fn check(&self, strings: &DeviceStrings) -> Result<()> {
        let Picker::Mask(mask, len) = self.picker else { return Ok(()) };
        mask.check(strings.len())?;
        if let Some(len) = len.filter(|&len| len != strings.len()) {
            let reason = format!("a mask of {len} bits for {} rows", strings.len());
            return Err(Error::InvalidArgument(reason));
        }
        Ok(())
    }

    /// The rows of the result. Only the device can count a mask's, so for a mask it is the most that
    /// fit in an output with `room` for that many.
    pub(super) fn most_rows(&self, strings: &DeviceStrings, room: usize) -> usize {
        match self.picker {
            Picker::All => strings.len(),
            Picker::Indices(indices) => indices.count(),
            Picker::Mask(..) => room.min(strings.len()),
        }
    }

    /// The bytes of the result if the host knows them, and otherwise zero.
    pub(super) fn known_len(&self, strings: &DeviceStrings) -> u64 {
        if let Picker::All = self.picker { strings.decoded_len() } else { 0 }
    }

    pub(super) fn may_give_nulls(&self, strings: &DeviceStrings) -> bool {
        strings.null_count() > 0
            || matches!(self, Self { picker: Picker::Indices(_), validity: Some(_) })
    }

    /// Queues the kernels that decode the selected rows.
    ///
    /// # Safety
    ///
    /// The selection must have passed [`Self::check`]. `output` must have room for
    /// [`Self::most_rows`] and [`Self::known_len`]. Both must be lent to the call, or outlast it.
    pub(super) unsafe fn launch(
        &self,
        launcher: &mut Launcher,
        output: RowsOutput,
        allocator: Option<&mut RowsAllocator>,
    ) -> Result<()> {
        let validity = Bitmap::bits(self.validity);
        // SAFETY: the caller's promise.
        unsafe {
            match self.picker {
                Picker::All => decode::launch(launcher, output),
                Picker::Indices(indices) => {
                    gather::launch(launcher, indices.offsets(), validity, output, allocator)
                }
                Picker::Mask(mask, _) => {
                    let mask = Bitmap::bits(Some(mask));
                    gather::launch_for_mask(launcher, mask, validity, output, allocator)
                }
            }
        }
    }

    pub(super) fn loans(&self) -> impl Iterator<Item = Loan<'a>> + Clone + use<'a> {
        let picker = match self.picker {
            Picker::All => None,
            Picker::Indices(loan) | Picker::Mask(Bitmap { bytes: loan, .. }, _) => Some(loan),
        };
        picker.into_iter().chain(self.validity.map(|validity| validity.bytes))
    }
}
