//! Host memory that the device can reach without the driver staging it.

use std::ops::RangeBounds;

use gfsst_core::Result;

use crate::driver::{Gpu, Owner, Pinned};
use crate::{DeviceSlice, DeviceSliceMut};

/// Pinned host memory. Copies to and from it run at the speed of the bus and need no waiting for.
///
/// Its slices serve wherever device memory does, and kernels then work across the bus. Queued calls
/// are ordered as on a [`DeviceBuffer`](crate::DeviceBuffer). Dropping it never waits, and the memory
/// stays pinned for reuse until [`Gpu::release_unused_memory`].
pub struct PinnedBuffer {
    bytes: Pinned<u8>,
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
        Ok(Self { bytes })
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
        self.bytes.fence().wait_to_read()?;
        Ok(&self.bytes)
    }

    /// The bytes, once all calls that were queued on them have ended.
    ///
    /// # Errors
    ///
    /// As [`Self::bytes`].
    pub fn bytes_mut(&mut self) -> Result<&mut [u8]> {
        self.bytes.fence().wait_to_write()?;
        Ok(&mut self.bytes)
    }

    /// Lends `range` to the device for reading.
    ///
    /// # Errors
    ///
    /// Rejects a range outside the buffer.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<DeviceSlice<'_>> {
        DeviceSlice::of(Owner::Pinned(self.bytes.fence()), self.bytes.address(0), self.len())
            .slice(range)
    }

    /// Lends `range` to the device for writing.
    ///
    /// # Errors
    ///
    /// Rejects a range outside the buffer.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<DeviceSliceMut<'_>> {
        self.slice(range).map(DeviceSliceMut)
    }
}

impl std::fmt::Debug for PinnedBuffer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let gpu = self.bytes.fence().gpu();
        f.debug_struct("PinnedBuffer").field("gpu", &gpu).field("len", &self.len()).finish()
    }
}
