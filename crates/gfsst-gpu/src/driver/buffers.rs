//! Device and pinned memory that grows when it must, and is otherwise reused.
//!
//! Copies and kernels are asynchronous. Within this crate, the host leaves alone what they use until
//! it has waited for them. Freeing waits for the whole device, so growing or dropping is always safe.

use std::ops::{Deref, DerefMut, Range};
use std::ptr::{NonNull, null_mut};

use bytemuck::Pod;
use cudarc::driver::sys;
use gfsst_core::{Error, Result};

use super::{Api, Gpu, Loan, Owner, Status, Stream, call, count};

/// Runs `free` once no queued work can use the memory. The driver's frees wait as long, but do not
/// promise to. A device that has failed runs nothing more, and errors have nowhere to go.
fn free_when_idle(gpu: Gpu, free: impl FnOnce() -> Result<()>) {
    // SAFETY: it takes no argument.
    drop(gpu.enter(|| unsafe { call!(cuCtxSynchronize()) }.and_then(|()| free())));
}

/// Device memory.
pub struct Allocation {
    gpu: Gpu,
    address: u64,
    len: usize,
}

impl Allocation {
    pub fn new(gpu: Gpu) -> Self {
        Self { gpu, address: 0, len: 0 }
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    /// Makes room for `len` bytes, and returns their address. Growing loses the contents.
    pub fn reserve(&mut self, len: usize) -> Result<u64> {
        if len > self.len {
            *self = Self::new(self.gpu);
            count(|counts| counts.allocations += 1);
            let (api, mut address) = (Api::get(), 0);
            // SAFETY: the pointer is to a local.
            self.gpu.enter(|| match unsafe { (api.cuMemAlloc_v2)(&mut address, len) } {
                Status::OUT_OF_MEMORY => Err(Error::OutOfDeviceMemory { requested: len as u64 }),
                status => api.check("cuMemAlloc", status),
            })?;
            count(|counts| counts.device_bytes += len as u64);
            (self.address, self.len) = (address, len);
        }
        Ok(self.address)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.len > 0 {
            // SAFETY: the memory is ours, and no work on it is pending.
            free_when_idle(self.gpu, || unsafe { call!(cuMemFree_v2(self.address)) });
        }
    }
}

/// An array in pinned host memory, which kernels can also read and write where it is.
pub struct Pinned<T> {
    gpu: Gpu,
    start: NonNull<T>,
    len: usize,
    capacity: usize,
}

// SAFETY: it owns its memory, as a `Box` does.
unsafe impl<T: Send> Send for Pinned<T> {}
// SAFETY: and shared references only read it.
unsafe impl<T: Sync> Sync for Pinned<T> {}

impl<T: Pod> Pinned<T> {
    pub fn new(gpu: Gpu) -> Self {
        Self { gpu, start: NonNull::dangling(), len: 0, capacity: 0 }
    }

    /// Sets the length. Growing past every earlier length makes all items zero.
    pub fn resize(&mut self, len: usize) -> Result<()> {
        if len > self.capacity {
            *self = Self::new(self.gpu);
            count(|counts| counts.allocations += 1);
            let bytes = len.saturating_mul(size_of::<T>());
            let no_memory = || Error::OutOfMemory { requested: bytes as u64 };
            let (api, mut start) = (Api::get(), null_mut());
            // Not write-combined, which is slow to read.
            let flags = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
            // SAFETY: the pointer is to a local.
            self.gpu.enter(|| match unsafe { (api.cuMemHostAlloc)(&mut start, bytes, flags) } {
                Status::OUT_OF_MEMORY => Err(no_memory()),
                status => api.check("cuMemHostAlloc", status),
            })?;
            (self.start, self.capacity) = (NonNull::new(start.cast()).ok_or_else(no_memory)?, len);
            // SAFETY: the allocation holds `len` items, which must be initialised to be borrowed.
            unsafe { self.start.write_bytes(0, len) };
        }
        self.len = len;
        Ok(())
    }

    /// The address of item `index`. Addressing is unified, so it is the same for the device.
    pub fn address(&self, index: usize) -> u64 {
        self.start.as_ptr().wrapping_add(index) as u64
    }
}

impl<T: Pod> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: `resize` made room for `len` items, aligned and initialised; any bytes are a `T`.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl<T: Pod> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and the memory is ours alone.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        if self.capacity > 0 {
            let start = self.start.as_ptr().cast();
            // SAFETY: the memory is ours, and no work on it is pending.
            free_when_idle(self.gpu, || unsafe { call!(cuMemFreeHost(start)) });
        }
    }
}

/// An array in pinned memory, which it dereferences to, and its twin on the device.
pub struct Mirror<T> {
    host: Pinned<T>,
    device: Allocation,
}

impl<T: Pod> Mirror<T> {
    pub fn new(gpu: Gpu) -> Self {
        Self { host: Pinned::new(gpu), device: Allocation::new(gpu) }
    }

    /// Sets the length. The contents are then unspecified.
    pub fn resize(&mut self, len: usize) -> Result<()> {
        self.host.resize(0)?;
        self.device.reserve(len.saturating_mul(size_of::<T>()))?;
        self.host.resize(len)
    }

    /// The device address of item `index`.
    pub fn address(&self, index: usize) -> u64 {
        self.device.address + (index * size_of::<T>()) as u64
    }

    /// Queues a copy of `range` to the device.
    pub fn upload(&self, stream: Stream, range: Range<usize>) -> Result<()> {
        // SAFETY: both sides hold `range`, and the module's rule keeps them until the copy is done.
        unsafe { stream.copy_to_device(self.address(range.start), &self[range]) }
    }

    /// Queues a copy of `range` from the device.
    pub fn download(&mut self, stream: Stream, range: Range<usize>) -> Result<()> {
        let address = self.address(range.start);
        // SAFETY: as in `upload`.
        unsafe { stream.copy_to_host(&mut self[range], address) }
    }

    /// Becomes `items`, and queues their upload. Returns their device address.
    pub fn send(&mut self, stream: Stream, items: &[T]) -> Result<u64> {
        self.resize(items.len())?;
        self.copy_from_slice(items);
        self.upload(stream, 0..items.len())?;
        Ok(self.address(0))
    }

    /// Queues a copy of everything from the device.
    pub fn fetch(&mut self, stream: Stream) -> Result<()> {
        self.download(stream, 0..self.len())
    }
}

impl<T: Pod> Deref for Mirror<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.host
    }
}

impl<T: Pod> DerefMut for Mirror<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.host
    }
}

impl Stream<'_> {
    /// Queues a copy of `from` to `to`.
    ///
    /// # Safety
    ///
    /// They must have one length, and be left alone until the copy is done.
    pub(crate) unsafe fn copy(self, to: Loan, from: Loan) -> Result<()> {
        let (target, source, len) = (to.address, from.address, from.len);
        // SAFETY: the caller's promise. Pinned memory has one address for the host and the device.
        unsafe {
            match (from.owner, to.owner) {
                _ if len == 0 => Ok(()),
                (_, Owner::Pinned(_)) => {
                    count(|counts| counts.downloaded += len as u64);
                    call!(cuMemcpyDtoHAsync_v2(target as _, source, len, self.raw))
                }
                (Owner::Pinned(_), _) => {
                    count(|counts| counts.uploaded += len as u64);
                    call!(cuMemcpyHtoDAsync_v2(target, source as _, len, self.raw))
                }
                _ => call!(cuMemcpyDtoDAsync_v2(target, source, len, self.raw)),
            }
        }
    }

    /// Queues a copy of `items` to `address`.
    ///
    /// # Safety
    ///
    /// `address` must have room for them, and both sides must be left alone until the next wait.
    pub(crate) unsafe fn copy_to_device<T: Pod>(self, address: u64, items: &[T]) -> Result<()> {
        let (start, len) = (items.as_ptr().cast(), size_of_val(items));
        if len == 0 {
            return Ok(());
        }
        count(|counts| counts.uploaded += len as u64);
        // SAFETY: the caller's promise.
        unsafe { call!(cuMemcpyHtoDAsync_v2(address, start, len, self.raw)) }
    }

    /// Queues a copy from `address` that fills `items`.
    ///
    /// # Safety
    ///
    /// As [`Self::copy_to_device`].
    pub(crate) unsafe fn copy_to_host<T: Pod>(self, items: &mut [T], address: u64) -> Result<()> {
        let (start, len) = (items.as_mut_ptr().cast(), size_of_val(items));
        if len == 0 {
            return Ok(());
        }
        count(|counts| counts.downloaded += len as u64);
        // SAFETY: the caller's promise.
        unsafe { call!(cuMemcpyDtoHAsync_v2(start, address, len, self.raw)) }
    }
}
