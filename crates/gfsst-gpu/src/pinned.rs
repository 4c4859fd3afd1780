//! Host memory that the device can reach without the driver staging it.

use std::ops::RangeBounds;

use gfsst_core::Result;

use crate::driver::{Fence, Gpu, Owner, Pinned};
use crate::{DeviceSlice, DeviceSliceMut};

/// Pinned host memory. Copies to and from it run at the speed of the bus and need no waiting for.
///
/// Its slices serve wherever device memory does, and kernels then work across the bus. Queued calls
/// that use it run one after another, and dropping it waits for the whole device.
pub struct PinnedBuffer {
    bytes: Pinned<u8>,
    fence: Fence,
    /// Whether a queued call may be writing it. Others do not keep the host from reading.
    was_lent_for_writing: bool,
}

impl PinnedBuffer {
    /// Allocates `len` zero bytes, for use with `gpu`.
    ///
    /// # Errors
    ///
    /// Fails if the host cannot pin so much.
    pub fn new(gpu: Gpu, len: usize) -> Result<Self> {
        let mut bytes = Pinned::new(gpu);
        bytes.resize(len)?;
        Ok(Self { bytes, fence: Fence::new(gpu), was_lent_for_writing: false })
    }

    /// How many bytes there are.
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes, once no queued call can write them.
    ///
    /// # Errors
    ///
    /// Reports a failure of the device, if it had to wait.
    pub fn bytes(&self) -> Result<&[u8]> {
        if self.was_lent_for_writing {
            self.fence.wait()?;
        }
        Ok(&self.bytes)
    }

    /// The bytes, once all calls that were queued on them have ended.
    ///
    /// # Errors
    ///
    /// As [`Self::bytes`].
    pub fn bytes_mut(&mut self) -> Result<&mut [u8]> {
        self.fence.wait()?;
        self.was_lent_for_writing = false;
        Ok(&mut self.bytes)
    }

    /// Lends `range` to the device for reading.
    ///
    /// # Errors
    ///
    /// Rejects a range outside the buffer.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<DeviceSlice<'_>> {
        DeviceSlice::of(Owner::Pinned(&self.fence), self.bytes.address(0), self.len()).slice(range)
    }

    /// Lends `range` to the device for writing.
    ///
    /// # Errors
    ///
    /// Rejects a range outside the buffer.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<DeviceSliceMut<'_>> {
        self.was_lent_for_writing = true;
        self.slice(range).map(DeviceSliceMut)
    }
}

impl std::fmt::Debug for PinnedBuffer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let gpu = self.fence.gpu();
        f.debug_struct("PinnedBuffer").field("gpu", &gpu).field("len", &self.len()).finish()
    }
}
