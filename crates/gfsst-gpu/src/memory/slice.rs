//! Device memory as callers hand it over, in a form that belongs to no CUDA binding.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use gfsst_core::{Error, Result};

use crate::Outcome;
use crate::driver::{Gpu, Loan, Owner, Stream};

/// What device memory can hold: bytes, 32- or 64-bit offsets, and outcomes.
pub trait Element: sealed::Sealed {}

/// The offset types of Arrow and cuDF.
pub trait DeviceOffset: Element + Into<i64> {}

mod sealed {
    pub trait Sealed: bytemuck::Pod {}
    impl Sealed for u8 {}
    impl Sealed for i32 {}
    impl Sealed for i64 {}
    impl Sealed for crate::Outcome {}
}

impl Element for u8 {}
impl Element for i32 {}
impl Element for i64 {}
impl Element for Outcome {}
impl DeviceOffset for i32 {}
impl DeviceOffset for i64 {}

/// Device memory that a call may read.
#[derive(Clone, Copy, Debug)]
pub struct DeviceSlice<'a, T = u8> {
    pub(crate) address: u64,
    pub(crate) len: usize,
    owner: Owner<'a>,
    items: PhantomData<&'a [T]>,
}

impl<'a, T: Element> DeviceSlice<'a, T> {
    /// Borrows `len` items at a device `address`. Bytes need no alignment.
    ///
    /// # Safety
    ///
    /// For as long as the result is used, and until every call that was queued on it has ended, the
    /// device that it is used with must be able to read them. Nothing may write them, except work
    /// that the stream of the call orders before or after it.
    pub unsafe fn from_raw_parts(address: u64, len: usize) -> Self {
        Self::of(Owner::Caller, address, len)
    }

    /// `owner` vouches for the memory.
    pub(crate) fn of(owner: Owner<'a>, address: u64, len: usize) -> Self {
        Self { address, len, owner, items: PhantomData }
    }

    /// How many items there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device address of the first item.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The items in `range`.
    ///
    /// # Errors
    ///
    /// Rejects a range outside the slice.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            let reason = format!("{start}..{end} is outside a buffer of {}", self.len);
            return Err(Error::InvalidArgument(reason));
        }
        // A slice of cudarc may claim any length, and is checked only when it is used.
        let address = self.address.saturating_add(start.saturating_mul(size_of::<T>()) as u64);
        Ok(Self::of(self.owner, address, end - start))
    }

    /// What [`Stream::queue`] takes.
    pub(crate) fn loan(&self) -> Loan<'a> {
        let len = self.len.saturating_mul(size_of::<T>());
        let (address, alignment, owner) = (self.address, align_of::<T>(), self.owner);
        Loan { address, len, alignment, owner, is_written: false }
    }

    /// The address, once it is clear that a call may use it.
    pub(crate) fn address_for(&self, gpu: Gpu, stream: Stream) -> Result<u64> {
        stream.check(gpu)?;
        self.loan().check(gpu, stream)?;
        if let Owner::Buffer(fence) | Owner::Pinned(fence) = self.owner {
            fence.wait_to_read()?;
        }
        Ok(self.address)
    }
}

/// Device memory that a call may write.
#[derive(Debug)]
pub struct DeviceSliceMut<'a, T = u8>(pub(crate) DeviceSlice<'a, T>);

impl<'a, T: Element> DeviceSliceMut<'a, T> {
    /// Borrows `len` items at a device `address`. Bytes need no alignment.
    ///
    /// # Safety
    ///
    /// For as long as the result is used, and until every call that was queued on it has ended, the
    /// device that it is used with must be able to read and write them. Nothing else may touch
    /// them, except work that the stream of the call orders before or after it.
    pub unsafe fn from_raw_parts(address: u64, len: usize) -> Self {
        Self(DeviceSlice::of(Owner::Caller, address, len))
    }

    /// How many items there are.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The device address of the first item.
    pub fn address(&self) -> u64 {
        self.0.address
    }

    /// Lends `range` for reading.
    ///
    /// # Errors
    ///
    /// Rejects a range outside the slice.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<DeviceSlice<'_, T>> {
        self.0.slice(range)
    }

    /// Lends `range` for writing.
    ///
    /// # Errors
    ///
    /// Rejects a range outside the slice.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<DeviceSliceMut<'_, T>> {
        self.0.slice(range).map(DeviceSliceMut)
    }

    /// Divides the slice into its first `len` items and the rest.
    ///
    /// # Errors
    ///
    /// Rejects a `len` over the slice's own.
    pub fn split_at(self, len: usize) -> Result<(Self, Self)> {
        Ok((Self(self.0.slice(..len)?), Self(self.0.slice(len..)?)))
    }

    /// What [`Stream::queue`] takes.
    pub(crate) fn loan(&self) -> Loan<'a> {
        Loan { is_written: true, ..self.0.loan() }
    }
}
