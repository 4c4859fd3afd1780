//! A stream of our own, and the copies that can be queued on it.

use std::ops::Range;

use gfsst_core::{Error, Result};

use crate::common::layout::CopyRange;
use crate::common::transfer::{copy_list, queue_copies};
use crate::driver::{Completion, Gpu, Pinned, StreamHandle};
use crate::{DeviceSlice, DeviceSliceMut, Stream};

/// A CUDA stream for programs that have no other binding. It does not wait for the default stream.
///
/// ```no_run
/// use gfsst_gpu::{DeviceBuffer, Gpu, OwnedStream, PinnedBuffer};
///
/// let gpu = Gpu::new(0)?;
/// let (stream, mut pinned) = (OwnedStream::new(gpu)?, PinnedBuffer::new(gpu, 5)?);
/// let device = DeviceBuffer::from_host(gpu, b"north")?;
/// stream.copy(device.slice(..)?, pinned.slice_mut(..)?)?;
/// // The host is free until it asks for the bytes.
/// assert_eq!(pinned.bytes()?, b"north");
/// # Ok::<(), gfsst_gpu::Error>(())
/// ```
pub struct OwnedStream {
    handle: StreamHandle,
    copied: Completion,
    /// Marks the end of uploads from borrowed memory, without what was queued after them.
    uploaded: Completion,
}

impl OwnedStream {
    /// Makes a stream on `gpu`.
    ///
    /// # Errors
    ///
    /// Reports a failure of the driver.
    pub fn new(gpu: Gpu) -> Result<Self> {
        let (copied, uploaded) = (Completion::new(gpu)?, Completion::new(gpu)?);
        Ok(Self { handle: StreamHandle::new(gpu)?, copied, uploaded })
    }

    /// The stream as calls take it.
    pub fn as_stream(&self) -> Stream<'_> {
        self.handle.get()
    }

    /// Queues a copy between slices of device or pinned memory.
    ///
    /// # Errors
    ///
    /// Rejects slices of different lengths, or of another device.
    pub fn copy(&self, from: DeviceSlice<'_>, to: DeviceSliceMut<'_>) -> Result<()> {
        check_lengths(from.len(), to.len())?;
        let (stream, from, to) = (self.as_stream(), from.loan(), to.loan());
        // SAFETY: the slices have one length, and `queue` keeps them safe until the copy is done.
        stream.queue(&self.copied, [from, to], || unsafe { stream.copy(to, from) })
    }

    /// Queues one launch that copies each range of `from` to its offset in `to`.
    ///
    /// For many short ranges that is far quicker than a copy for each.
    ///
    /// # Errors
    ///
    /// Rejects a range that is outside `from` or does not fit, and slices of another device.
    pub fn gather(
        &self,
        from: DeviceSlice<'_>,
        ranges: &[(Range<usize>, usize)],
        to: DeviceSliceMut<'_>,
    ) -> Result<()> {
        for (range, offset) in ranges {
            to.slice(*offset..offset.saturating_add(from.slice(range.clone())?.len()))?;
        }
        let copies =
            ranges.iter().flat_map(|(range, to)| copy_list(from.address(), range.clone(), *to));
        // The kernel reads this over the bus. It is dropped at once, and is reused after the call.
        let mut list = Pinned::<CopyRange>::new(&self.copied);
        list.resize(copies.clone().count())?;
        list.iter_mut().zip(copies).for_each(|(place, copy)| *place = copy);
        let stream = self.as_stream();
        // SAFETY: every copy is within the two slices, which `queue` keeps safe until it is done.
        let launch = || unsafe { queue_copies(stream, list.address(0), list.len(), to.address()) };
        stream.queue(&self.copied, [from.loan(), to.loan()], launch)
    }

    /// Copies each of `parts` to its offset in `to`, and meanwhile runs `work`, which gets `to` back
    /// to queue calls on. Returns once `work` has, and the copies have ended.
    ///
    /// The copies overlap `work` only for memory that [is pinned](Gpu::is_pinned).
    ///
    /// # Errors
    ///
    /// Rejects a part that does not fit, and passes on the error of `work`.
    pub fn upload_while<'host, T>(
        &self,
        parts: impl IntoIterator<Item = (usize, &'host [u8])>,
        to: DeviceSliceMut<'_>,
        work: impl FnOnce(DeviceSlice<'_>) -> Result<T>,
    ) -> Result<T> {
        let (stream, mut parts) = (self.as_stream(), parts.into_iter().peekable());
        if parts.peek().is_none() {
            return work(to.0);
        }
        stream.queue(&self.uploaded, [to.loan()], || {
            parts.try_for_each(|(offset, part)| {
                let place = to.slice(offset..offset.saturating_add(part.len()))?;
                // SAFETY: the place has the part's length, and the part is borrowed until a wait:
                // that of `queue` if this fails, and otherwise the one below.
                unsafe { stream.copy_to_device(place.address(), part) }
            })
        })?;
        self.uploaded.wait_after(|| work(to.0))
    }

    /// Copies `from` to the host after what has been queued, and waits for it.
    ///
    /// # Errors
    ///
    /// As [`Self::copy`].
    pub fn download(&self, from: DeviceSlice<'_>, to: &mut [u8]) -> Result<()> {
        check_lengths(from.len(), to.len())?;
        let stream = self.as_stream();
        // SAFETY: both have one length, and the wait follows at once.
        let copy = || unsafe { stream.copy_to_host(to, from.address()) };
        stream.queue(&self.copied, [from.loan()], copy)?;
        self.copied.wait()
    }
}

impl std::fmt::Debug for OwnedStream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("OwnedStream").field(&self.as_stream().raw).finish()
    }
}

fn check_lengths(from: usize, to: usize) -> Result<()> {
    if from != to {
        return Err(Error::InvalidArgument(format!("cannot copy {from} bytes to {to}")));
    }
    Ok(())
}
