//! Device memory as callers hand it over, in a form that belongs to no CUDA binding.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use cudarc::driver::sys::CUstream;
use gfsst_core::internal::context::zeroed_items;
use gfsst_core::{Error, Result};

use crate::driver::{Allocation, Gpu, Stream};

/// What device memory can hold: bytes, and 32- or 64-bit offsets.
pub trait Element: sealed::Sealed {}

/// The offset types of Arrow and cuDF.
pub trait DeviceOffset: Element + Into<i64> {}

mod sealed {
    pub trait Sealed: bytemuck::Pod {}
    impl Sealed for u8 {}
    impl Sealed for i32 {}
    impl Sealed for i64 {}
}

impl Element for u8 {}
impl Element for i32 {}
impl Element for i64 {}
impl DeviceOffset for i32 {}
impl DeviceOffset for i64 {}

/// Device memory that a call may read.
#[derive(Clone, Copy, Debug)]
pub struct DeviceSlice<'a, T = u8> {
    pub(crate) address: u64,
    pub(crate) len: usize,
    /// The context that it belongs to, and the only stream ordered after its writers, where known.
    pub(crate) context: Option<cudarc::driver::sys::CUcontext>,
    pub(crate) stream: Option<CUstream>,
    owner: PhantomData<&'a [T]>,
}

impl<T: Element> DeviceSlice<'_, T> {
    /// Borrows `len` items at a device `address`. Bytes need no alignment.
    ///
    /// # Safety
    ///
    /// For as long as the result is used, the device that it is used with must be able to read
    /// them. Nothing may write them, except work already queued on the stream of the call.
    pub unsafe fn from_raw_parts(address: u64, len: usize) -> Self {
        Self { address, len, context: None, stream: None, owner: PhantomData }
    }

    /// The address, once it is clear that a call may use it.
    pub(crate) fn address_for(&self, gpu: Gpu, stream: Stream) -> Result<u64> {
        let fault = if self.context.is_some_and(|context| context != gpu.context()) {
            "the memory is not of this device's primary context"
        } else if self.stream.is_some_and(|raw| raw != stream.raw) {
            "the memory was borrowed for another stream"
        } else if !self.address.is_multiple_of(size_of::<T>() as u64) {
            "offsets are not aligned"
        } else {
            return Ok(self.address);
        };
        Err(Error::InvalidArgument(fault.into()))
    }
}

/// Device memory that a call may write.
#[derive(Debug)]
pub struct DeviceSliceMut<'a, T = u8>(pub(crate) DeviceSlice<'a, T>);

impl<T: Element> DeviceSliceMut<'_, T> {
    /// Borrows `len` items at a device `address`. Bytes need no alignment.
    ///
    /// # Safety
    ///
    /// For as long as the result is used, the device that it is used with must be able to read and
    /// write them. Nothing else may touch them, except work already queued on the stream of the call.
    pub unsafe fn from_raw_parts(address: u64, len: usize) -> Self {
        // SAFETY: the caller promises more than this needs.
        Self(unsafe { DeviceSlice::from_raw_parts(address, len) })
    }
}

/// Device memory of our own, for programs that have no other CUDA binding.
pub struct DeviceBuffer<T = u8> {
    gpu: Gpu,
    allocation: Allocation,
    len: usize,
    item: PhantomData<T>,
}

impl<T: Element> DeviceBuffer<T> {
    /// Allocates `len` items with unspecified values.
    ///
    /// # Errors
    ///
    /// Fails if device memory runs out.
    pub fn new(gpu: Gpu, len: usize) -> Result<Self> {
        let mut allocation = Allocation::new(gpu);
        gpu.enter(|| allocation.reserve(len.saturating_mul(size_of::<T>())))?;
        Ok(Self { gpu, allocation, len, item: PhantomData })
    }

    /// Copies `items` to the device.
    ///
    /// # Errors
    ///
    /// Fails if device memory runs out.
    pub fn from_host(gpu: Gpu, items: &[T]) -> Result<Self> {
        let (buffer, stream) = (Self::new(gpu, items.len())?, Stream::DEFAULT);
        // SAFETY: the buffer has the length of `items`, and the wait follows at once.
        let copy = || unsafe { stream.copy_to_device(buffer.allocation.address(), items) };
        stream.run(gpu, || copy().and_then(|()| stream.wait()))?;
        Ok(buffer)
    }

    /// Copies `range` to the host.
    ///
    /// # Errors
    ///
    /// Rejects a range outside the buffer.
    pub fn to_host(&self, range: impl RangeBounds<usize>) -> Result<Vec<T>> {
        let (slice, stream) = (self.slice(range)?, Stream::DEFAULT);
        let mut items = zeroed_items(slice.len as u64)?;
        // SAFETY: `items` has the length of the slice, and the wait follows at once.
        let mut copy = || unsafe { stream.copy_to_host(&mut items, slice.address) };
        stream.run(self.gpu, || copy().and_then(|()| stream.wait()))?;
        Ok(items)
    }

    /// Lends `range` for reading.
    ///
    /// # Errors
    ///
    /// Rejects a range outside the buffer.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<DeviceSlice<'_, T>> {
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
        let address = self.allocation.address() + (start * size_of::<T>()) as u64;
        let context = Some(self.gpu.context());
        Ok(DeviceSlice { address, len: end - start, context, stream: None, owner: PhantomData })
    }

    /// Lends `range` for writing.
    ///
    /// # Errors
    ///
    /// Rejects a range outside the buffer.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<DeviceSliceMut<'_, T>> {
        self.slice(range).map(DeviceSliceMut)
    }
}

impl<T> std::fmt::Debug for DeviceBuffer<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DeviceBuffer").field("gpu", &self.gpu).field("len", &self.len).finish()
    }
}
