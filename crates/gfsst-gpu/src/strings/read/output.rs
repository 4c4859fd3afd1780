//! The caller's room for the rows or the mask that a call writes.

use std::ops::Range;

use bytemuck::Zeroable;
use gfsst_core::{Error, Result};

use super::Selection;
use super::layout::{
    DICTIONARY_FORM, HASHES_FORM, LENGTHS_FORM, OFFSETS_FORM, RowsOutput, VIEW_BUFFER_STEP,
    VIEWS_FORM,
};
use super::scope::Scope;
use crate::call::outcome::too_many_rows;
use crate::driver::Loan;
use crate::strings::rows::Bitmap;
use crate::{DeviceOffset, DeviceSliceMut};

/// What a result has for each row. In every form but offsets, a null row has zeros.
///
/// Views and dictionaries hold each stored value once, however many rows have it. They hold all values
/// of the parts that the selection's range touches, which [`Selection::values_extent`] measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// Its own copy of its bytes, and the offset at which they end.
    Offsets,
    /// Arrow's view of 16 bytes, which refers to one of the [`view_buffers`](Self::view_buffers).
    Views,
    /// The 32-bit index of its value. Values of different parts, and those of a part that was
    /// encoded with no dictionary, need not be distinct.
    Dictionary,
    /// Its length in bytes, in 32 bits.
    Lengths,
    /// The 64-bit XXH3 of its bytes, as [`Strings::hashes`](gfsst_strings::Strings::hashes) gives it.
    Hashes {
        /// The seed of the hash.
        seed: u64,
    },
}

impl Form {
    /// The buffers that views refer to, as ranges of the `len` bytes that were written with them.
    /// Up to 1 GiB, that is one buffer of all. Later ones overlap, so that each value lies within one.
    pub fn view_buffers(len: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
        (0..len)
            .step_by(VIEW_BUFFER_STEP)
            .map(move |start| start..len.min(start + i32::MAX as usize))
    }

    /// The bytes of fixed size that each row has, besides any offset.
    pub(super) fn item_len(self) -> usize {
        match self {
            Self::Offsets => 0,
            Self::Views => 16,
            Self::Dictionary | Self::Lengths => size_of::<i32>(),
            Self::Hashes { .. } => size_of::<u64>(),
        }
    }

    /// The offsets in a result of that many `rows`.
    pub(super) fn offset_count(self, scope: &Scope, rows: usize) -> usize {
        match self {
            Self::Offsets => rows + 1,
            Self::Dictionary => scope.totals.values + 1,
            Self::Views | Self::Lengths | Self::Hashes { .. } => 0,
        }
    }

    /// The bytes of text in the result, unless only the device can tell.
    pub(super) fn known_len(self, scope: &Scope, selection: &Selection) -> Option<u64> {
        match self {
            Self::Offsets => selection.is_whole(scope).then_some(scope.totals.decoded_len),
            Self::Views | Self::Dictionary => Some(scope.totals.values_len),
            Self::Lengths | Self::Hashes { .. } => Some(0),
        }
    }

    /// Fails if the values of `scope` are more than a dictionary's indices can number.
    pub(super) fn check(self, scope: &Scope) -> Result<()> {
        let (needed, limit) = (scope.totals.values as u64, i32::MAX as u64);
        if self == Self::Dictionary && needed > limit {
            return Err(Error::OffsetOverflow { needed, limit });
        }
        Ok(())
    }

    /// An output in this form that has no memory yet.
    pub(super) fn output(self) -> RowsOutput {
        let (form, seed) = match self {
            Self::Offsets => (OFFSETS_FORM, 0),
            Self::Views => (VIEWS_FORM, 0),
            Self::Dictionary => (DICTIONARY_FORM, 0),
            Self::Lengths => (LENGTHS_FORM, 0),
            Self::Hashes { seed } => (HASHES_FORM, seed),
        };
        RowsOutput { form: form as u32, seed, max_offset: u64::MAX, ..Zeroable::zeroed() }
    }
}

/// Room for the rows that a call writes, in one of the [`Form`]s. Offsets start at zero.
#[derive(Debug)]
pub struct DeviceRowsMut<'a> {
    pub(super) form: Form,
    items: Option<Loan<'a>>,
    bytes: Option<Loan<'a>>,
    offsets: Option<Loan<'a>>,
    validity: Option<Loan<'a>>,
}

impl<'a> DeviceRowsMut<'a> {
    /// Room for as many rows as `offsets` has items after the first, none of which may be null.
    pub fn new<O: DeviceOffset>(bytes: DeviceSliceMut<'a>, offsets: DeviceSliceMut<'a, O>) -> Self {
        let (bytes, offsets) = (Some(bytes.loan()), Some(offsets.loan()));
        Self { form: Form::Offsets, items: None, bytes, offsets, validity: None }
    }

    /// Room for 16 bytes of `views` for each row, aligned to 16, and for the `bytes` that they refer to.
    pub fn views(views: DeviceSliceMut<'a>, bytes: DeviceSliceMut<'a>) -> Self {
        let views = Loan { alignment: Form::Views.item_len(), ..views.loan() };
        Self { bytes: Some(bytes.loan()), ..Self::of_items(Form::Views, views) }
    }

    /// Room for one of `indices` for each row, and for the `bytes` and the `offsets` of the values.
    pub fn dictionary<O: DeviceOffset>(
        indices: DeviceSliceMut<'a, i32>,
        bytes: DeviceSliceMut<'a>,
        offsets: DeviceSliceMut<'a, O>,
    ) -> Self {
        Self { form: Form::Dictionary, items: Some(indices.loan()), ..Self::new(bytes, offsets) }
    }

    /// Room for the length of each row. It needs no validity.
    pub fn lengths(lengths: DeviceSliceMut<'a, i32>) -> Self {
        Self::of_items(Form::Lengths, lengths.loan())
    }

    /// Room for the bits of each row's hash under `seed`. It needs no validity.
    pub fn hashes(hashes: DeviceSliceMut<'a, i64>, seed: u64) -> Self {
        Self::of_items(Form::Hashes { seed }, hashes.loan())
    }

    /// Adds room for a bit for each row, which is set unless the row is null.
    #[must_use]
    pub fn with_validity(self, bits: DeviceSliceMut<'a>) -> Self {
        Self { validity: Some(bits.loan()), ..self }
    }

    fn of_items(form: Form, items: Loan<'a>) -> Self {
        Self { form, items: Some(items), bytes: None, offsets: None, validity: None }
    }

    pub(super) fn loans(&self) -> impl Iterator<Item = Loan<'a>> + Clone + use<'a> {
        [self.items, self.bytes, self.offsets, self.validity].into_iter().flatten()
    }

    /// Fails unless there is room for all that the host knows of `selection`. Returns it as kernels take it.
    pub(super) fn check(&self, scope: &Scope, selection: &Selection) -> Result<RowsOutput> {
        let invalid = |reason: &str| Error::InvalidArgument(reason.into());
        self.form.check(scope)?;
        let offset_count = self.offsets.map_or(0, |offsets| offsets.count());
        let room = self.items.map(|items| items.count()).or(offset_count.checked_sub(1));
        let room =
            room.ok_or_else(|| invalid("no offsets, where there must be the rows plus one"))?;
        let rows = selection.most_rows(scope, room);
        if rows > room {
            return Err(too_many_rows(rows as u64, room as u64));
        }
        let needed = self.form.offset_count(scope, rows);
        if needed > offset_count {
            return Err(invalid(&format!(
                "the dictionary needs {needed} offsets, and has {offset_count}"
            )));
        }
        match self.validity {
            Some(bytes) => Bitmap { bytes, first_bit: 0 }.check(rows)?,
            None if self.bytes.is_some() && selection.may_give_nulls(scope) => {
                return Err(invalid("rows may be null, and the output has no validity"));
            }
            None => {}
        }

        let address = |loan: Option<Loan>| loan.map_or(0, |loan| loan.address);
        let mut output = RowsOutput {
            rows: rows as u64,
            bytes: address(self.bytes),
            capacity: self.bytes.map_or(0, |bytes| bytes.len as u64),
            validity: address(self.validity),
            items: address(self.items),
            ..self.form.output()
        };
        if let Some(offsets) = self.offsets {
            (output.offsets, output.max_offset) = (offsets.offsets(), offsets.max_offset());
        }
        let needed = self.form.known_len(scope, selection).unwrap_or(0);
        if needed > output.max_offset {
            return Err(Error::OffsetOverflow { needed, limit: output.max_offset });
        }
        check_capacity(needed, output.capacity).map(|()| output)
    }
}

/// Room for the mask that a predicate gives.
#[derive(Debug)]
pub struct DeviceMaskMut<'a> {
    pub(super) loan: Loan<'a>,
    pub(super) is_bytes: bool,
}

impl<'a> DeviceMaskMut<'a> {
    /// A bit for each row, from the lowest of byte 0, as Arrow keeps booleans.
    pub fn bits(mask: DeviceSliceMut<'a>) -> Self {
        Self { loan: mask.loan(), is_bytes: false }
    }

    /// A byte of 0 or 1 for each row, as cuDF, CuPy and PyTorch keep booleans.
    pub fn bytes(mask: DeviceSliceMut<'a>) -> Self {
        Self { loan: mask.loan(), is_bytes: true }
    }

    /// The bytes that `rows` rows take.
    pub(super) fn len_of(&self, rows: usize) -> u64 {
        (if self.is_bytes { rows } else { rows.div_ceil(8) }) as u64
    }

    pub(super) fn check(&self, rows: usize) -> Result<()> {
        check_capacity(self.len_of(rows), self.loan.len as u64)
    }
}

fn check_capacity(needed: u64, available: u64) -> Result<()> {
    if needed > available { Err(Error::OutputTooSmall { needed, available }) } else { Ok(()) }
}
