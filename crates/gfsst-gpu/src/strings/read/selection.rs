//! Which rows a call decodes or tests.

use std::ops::Range;

use bytemuck::Zeroable;
use gfsst_core::{Error, Result};

use super::layout::{Count, Mask, RowPicker};
use super::scope::Scope;
use crate::driver::Loan;
use crate::strings::rows::Bitmap;
use crate::{DeviceOffset, DeviceSlice, DeviceStrings, Extent};

/// Which rows of a column to read: all, a range, those at some indices, or those that a mask has set.
#[derive(Clone, Copy, Debug)]
pub struct Selection<'a> {
    pub(in crate::strings) picker: Picker<'a>,
    /// The validity of the indices or the mask. A null index gives a null row, and a null bit of a
    /// mask selects nothing.
    pub(in crate::strings) validity: Option<Bitmap<'a>>,
    /// The start and the end of the rows that the picker refers to, unless it refers to all.
    pub(in crate::strings) range: Option<(usize, usize)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Picker<'a> {
    All,
    Indices(Loan<'a>),
    /// A mask from Arrow also has its length in bits.
    Bits(Bitmap<'a>, Option<usize>),
    Bytes(Loan<'a>),
}

impl<'a> Selection<'a> {
    /// Every row.
    pub const ALL: Self = Self { picker: Picker::All, validity: None, range: None };

    /// Consecutive rows.
    pub fn range(rows: Range<usize>) -> Self {
        Self::ALL.within(rows)
    }

    /// The row at each of `indices`, which may come in any order and repeat.
    pub fn gather<I: DeviceOffset>(indices: DeviceSlice<'a, I>) -> Self {
        Self { picker: Picker::Indices(indices.loan()), ..Self::ALL }
    }

    /// The rows whose bits are set in `mask`, as [`DeviceReader::matches`](crate::DeviceReader::matches)
    /// writes it: row 0 has the lowest bit of byte 0. Bits past the last row do not count.
    pub fn filter(mask: DeviceSlice<'a>) -> Self {
        Self {
            picker: Picker::Bits(Bitmap { bytes: mask.loan(), first_bit: 0 }, None),
            ..Self::ALL
        }
    }

    /// The rows whose bytes in `mask` are not zero. cuDF, CuPy and PyTorch keep booleans so.
    /// It must have exactly one byte for each row.
    pub fn filter_bytes(mask: DeviceSlice<'a>) -> Self {
        Self { picker: Picker::Bytes(mask.loan()), ..Self::ALL }
    }

    /// Selects as if the column had only `rows`: indices and masks then start at the first of them.
    /// The call touches only the parts that hold those rows. This replaces any earlier range.
    #[must_use]
    pub fn within(self, rows: Range<usize>) -> Self {
        Self { range: Some((rows.start, rows.end)), ..self }
    }

    /// The room that views or a dictionary of this selection need for their text: the bytes and the
    /// number of the values in all parts that its range touches.
    ///
    /// # Errors
    ///
    /// Rejects a range or a mask that does not fit `strings`.
    pub fn values_extent(&self, strings: &DeviceStrings) -> Result<Extent> {
        let totals = self.scope(strings)?.totals;
        Ok(Extent { len: totals.values_len as usize, rows: totals.values })
    }

    /// Fails unless the range lies within `strings`, and any mask has an item for each of its rows.
    pub(super) fn scope<'s>(&self, strings: &'s DeviceStrings) -> Result<Scope<'s>> {
        let (start, end) = self.range.unwrap_or((0, strings.len()));
        if start > end || end > strings.len() {
            let reason =
                format!("rows {start}..{end} are not within a column of {}", strings.len());
            return Err(Error::InvalidArgument(reason));
        }
        let rows = end - start;
        let exact_len = match self.picker {
            Picker::Bits(mask, len) => mask.check(rows).map(|()| len.map(|len| (len, "bits")))?,
            Picker::Bytes(mask) => Some((mask.len, "bytes")),
            Picker::All | Picker::Indices(_) => None,
        };
        if let Some((len, unit)) = exact_len.filter(|&(len, _)| len != rows) {
            return Err(Error::InvalidArgument(format!("a mask of {len} {unit} for {rows} rows")));
        }
        Scope::new(strings, start..end)
    }

    /// The items in the mask that testing this selection gives.
    pub(in crate::strings) fn tested_rows(&self, strings: &DeviceStrings) -> Result<usize> {
        Ok(self.most_rows(&self.scope(strings)?, usize::MAX))
    }

    /// The rows of the result. Only the device can count a mask's, so for a mask it is the most that
    /// fit in an output with `room` for that many.
    pub(super) fn most_rows(&self, scope: &Scope, room: usize) -> usize {
        match self.picker {
            Picker::All => scope.rows,
            Picker::Indices(indices) => indices.count(),
            Picker::Bits(..) | Picker::Bytes(_) => room.min(scope.rows),
        }
    }

    /// Whether it has every row of the scope's parts, in order.
    pub(super) fn is_whole(&self, scope: &Scope) -> bool {
        matches!(self.picker, Picker::All) && scope.has_whole_parts()
    }

    pub(super) fn may_give_nulls(&self, scope: &Scope) -> bool {
        scope.totals.nulls > 0
            || matches!(self, Self { picker: Picker::Indices(_), validity: Some(_), .. })
    }

    /// Its mask as kernels take it, if it has one.
    pub(super) fn mask(&self) -> Option<Mask> {
        let (bits, bytes) = match self.picker {
            Picker::Bits(mask, _) => (Some(mask), 0),
            Picker::Bytes(mask) => (None, mask.address),
            Picker::All | Picker::Indices(_) => return None,
        };
        Some(Mask { bits: Bitmap::bits(bits), validity: Bitmap::bits(self.validity), bytes })
    }

    /// What leads kernels to each of `rows` rows: its indices if it has any, and else their numbers.
    pub(super) fn row_picker(&self, rows: u64) -> RowPicker {
        let in_order = RowPicker { count: Count::known(rows), room: rows, ..Zeroable::zeroed() };
        let Picker::Indices(indices) = self.picker else { return in_order };
        RowPicker { indices: indices.offsets(), validity: Bitmap::bits(self.validity), ..in_order }
    }

    pub(super) fn loans(&self) -> impl Iterator<Item = Loan<'a>> + Clone + use<'a> {
        let picker = match self.picker {
            Picker::All => None,
            Picker::Indices(loan)
            | Picker::Bytes(loan)
            | Picker::Bits(Bitmap { bytes: loan, .. }, _) => Some(loan),
        };
        picker.into_iter().chain(self.validity.map(|validity| validity.bytes))
    }
}
