//! Device memory that gfsst owns.

use std::marker::PhantomData;
use std::ops::RangeBounds;

use gfsst_codec::memory::zeroed_items;
use gfsst_core::Result;

use crate::driver::{Allocation, Completion, Gpu, Owner, Stream};
use crate::{DeviceSlice, DeviceSliceMut, Element};

/// Device memory of our own, from the device's [allocator](Gpu::set_allocator).
///
/// A queued call follows the earlier ones that write it, whatever their streams and threads, and a
/// call that writes it also follows those that read it. Reading it from the host waits for the
/// writers. Dropping it never waits: the memory is reused only after all those calls.
pub struct DeviceBuffer<T = u8> {
    allocation: Allocation,
    len: usize,
    item: PhantomData<T>,
}

impl<T: Element> DeviceBuffer<T> {
    /// Allocates `len` items with unspecified values, which any stream can use at once.
    ///
    /// # Errors
    ///
    /// Fails if device memory runs out.
    pub fn new(gpu: Gpu, len: usize) -> Result<Self> {
        let mut buffer = Self::empty(gpu);
        if len > 0 {
            let stream = gpu.resources()?.allocating.get();
            stream.run(gpu, || buffer.allocate(stream, len).and_then(|()| stream.wait()))?;
        }
        Ok(buffer)
    }

    /// As [`Self::new`], but in the order of `stream`, so that the host does not wait.
    ///
    /// gfsst's calls can use it on any stream. Other CUDA code must follow `stream`.
    ///
    /// # Errors
    ///
    /// Fails if device memory runs out.
    pub fn new_on(gpu: Gpu, stream: Stream<'_>, len: usize) -> Result<Self> {
        let mut buffer = Self::empty(gpu);
        if len > 0 {
            stream.run(gpu, || {
                buffer.allocate(stream, len)?;
                // The allocation counts as the first write, which every use and the free follow.
                let loan = buffer.slice_mut(..)?.loan();
                stream.queue(&Completion::new(gpu)?, [loan], || Ok(()))
            })?;
        }
        Ok(buffer)
    }

    /// Copies `items` to the device, on a stream that waits for no other.
    ///
    /// # Errors
    ///
    /// Fails if device memory runs out.
    pub fn from_host(gpu: Gpu, items: &[T]) -> Result<Self> {
        let mut buffer = Self::new(gpu, items.len())?;
        buffer
            .write(gpu.resources()?.copying.get(), &Completion::new(gpu)?, 0, items)
            .map(|()| buffer)
    }

    pub(crate) fn empty(gpu: Gpu) -> Self {
        Self { allocation: Allocation::new(gpu), len: 0, item: PhantomData }
    }

    fn allocate(&mut self, stream: Stream, len: usize) -> Result<()> {
        self.allocation.reserve(stream, len.saturating_mul(size_of::<T>()))?;
        self.len = len;
        Ok(())
    }

    /// Makes it at least `len` long. Growing loses the contents, and frees them first.
    pub(crate) fn grow(&mut self, stream: Stream, len: usize) -> Result<()> {
        if self.len < len {
            *self = Self::empty(self.gpu());
            *self = Self::new_on(self.gpu(), stream, len)?;
        }
        Ok(())
    }

    /// Copies `items` to the place from `start` after all calls on the buffer, and waits for that.
    ///
    /// The copy counts as a call of the context whose calls end with `done`.
    pub(crate) fn write(
        &mut self,
        stream: Stream,
        done: &Completion,
        start: usize,
        items: &[T],
    ) -> Result<()> {
        let place = self.slice_mut(start..start + items.len())?;
        // SAFETY: the place has the length of `items`, and the wait follows at once.
        let copy = || unsafe { stream.copy_to_device(place.address(), items) };
        stream.queue(done, [place.loan()], copy)?;
        done.wait()
    }

    /// A copy in new memory, which is complete on return.
    pub(crate) fn copy_of(gpu: Gpu, stream: Stream, from: DeviceSlice<T>) -> Result<Self> {
        let (mut buffer, done) = (Self::new_on(gpu, stream, from.len())?, Completion::new(gpu)?);
        let (from, to) = (from.loan(), buffer.slice_mut(..)?.loan());
        // SAFETY: the two have one length, and `queue` keeps them safe until the copy is done.
        stream.queue(&done, [from, to], || unsafe { stream.copy(to, from) })?;
        done.wait().map(|()| buffer)
    }

    /// Copies it to new device memory, after the queued calls that write it, and waits for that.
    ///
    /// # Errors
    ///
    /// Fails if device memory runs out.
    pub fn try_clone(&self) -> Result<Self> {
        self.allocation.fence().wait_to_read()?;
        Self::copy_of(self.gpu(), self.gpu().resources()?.copying.get(), self.slice(..)?)
    }

    /// The device that it is on.
    pub fn gpu(&self) -> Gpu {
        self.allocation.fence().gpu()
    }

    /// How many items there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device address of the first item, for other CUDA code. Ordering that code's work against
    /// queued calls is up to the caller, and [`Self::record_stream`] orders it against the free.
    pub fn address(&self) -> u64 {
        self.allocation.address()
    }

    /// Notes that other CUDA code uses the buffer on `stream`. Once the buffer is dropped, its memory
    /// is reused only after all that was queued there by then. The stream need not outlive it.
    ///
    /// # Errors
    ///
    /// Reports a failure of the driver.
    pub fn record_stream(&self, stream: Stream<'_>) -> Result<()> {
        self.allocation.record_stream(stream)
    }

    /// Copies `range` to the host after the queued calls that write the buffer, and after no other work.
    ///
    /// # Errors
    ///
    /// Rejects a range outside the buffer.
    pub fn to_host(&self, range: impl RangeBounds<usize>) -> Result<Vec<T>> {
        let slice = self.slice(range)?;
        let mut items = zeroed_items(slice.len as u64)?;
        // Threads share the stream, so the host waits for the writers and the stream does not.
        self.allocation.fence().wait_to_read()?;
        let stream = self.gpu().resources()?.copying.get();
        // SAFETY: `items` has the length of the slice, and the wait follows at once.
        let mut copy = || unsafe { stream.copy_to_host(&mut items, slice.address) };
        stream.run(self.gpu(), || copy().and_then(|()| stream.wait()))?;
        Ok(items)
    }

    /// Lends `range` for reading.
    ///
    /// # Errors
    ///
    /// Rejects a range outside the buffer.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<DeviceSlice<'_, T>> {
        DeviceSlice::of(Owner::Buffer(self.allocation.fence()), self.address(), self.len)
            .slice(range)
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
        f.debug_struct("DeviceBuffer")
            .field("gpu", &self.allocation.fence().gpu())
            .field("len", &self.len)
            .finish()
    }
}
