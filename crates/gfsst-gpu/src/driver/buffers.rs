//! Device and pinned memory that grows when it must, and is otherwise reused.
//!
//! Copies are asynchronous. Within this crate, a range that is being copied is left alone, and its
//! buffer is neither grown nor dropped, until the stream has been waited for.

use std::ops::{Deref, DerefMut, Range};
use std::ptr::{NonNull, null_mut};

use bytemuck::Pod;
use cudarc::driver::sys::{self, CUresult};
use gfsst_core::{Error, Result};

use super::{Gpu, Stream, call, check, count};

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
            let mut address = 0;
            // SAFETY: the pointer is to a local.
            match unsafe { sys::cuMemAlloc_v2(&mut address, len) } {
                CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
                    return Err(Error::OutOfDeviceMemory { requested: len as u64 });
                }
                result => check("cuMemAlloc", result)?,
            }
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
            drop(self.gpu.enter(|| unsafe { call!(cuMemFree_v2(self.address)) }));
        }
    }
}

/// Pinned host memory, aligned to a page, or nothing.
struct Pinned {
    gpu: Gpu,
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: it owns its memory, as a `Box` does.
unsafe impl Send for Pinned {}
// SAFETY: and shared references only read it.
unsafe impl Sync for Pinned {}

impl Pinned {
    fn new(gpu: Gpu) -> Self {
        Self { gpu, start: NonNull::<u128>::dangling().cast(), len: 0 }
    }

    fn reserve(&mut self, len: usize) -> Result<()> {
        if len > self.len {
            *self = Self::new(self.gpu);
            count(|counts| counts.allocations += 1);
            let (mut start, no_memory) = (null_mut(), Error::OutOfMemory { requested: len as u64 });
            // SAFETY: the pointer is to a local. Without flags the memory is cached, so fast to read.
            match unsafe { sys::cuMemHostAlloc(&mut start, len, 0) } {
                CUresult::CUDA_ERROR_OUT_OF_MEMORY => return Err(no_memory),
                result => check("cuMemHostAlloc", result)?,
            }
            (self.start, self.len) = (NonNull::new(start.cast()).ok_or(no_memory)?, len);
            // SAFETY: the allocation has `len` bytes, which must be initialised to be borrowed.
            unsafe { self.start.write_bytes(0, len) };
        }
        Ok(())
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if self.len > 0 {
            let start = self.start.as_ptr().cast();
            // SAFETY: the memory is ours, and no copy of it is pending.
            drop(self.gpu.enter(|| unsafe { call!(cuMemFreeHost(start)) }));
        }
    }
}

/// An array in pinned memory, which it dereferences to, and its twin on the device.
pub struct Mirror<T> {
    host: Pinned,
    device: Allocation,
    len: usize,
    item: std::marker::PhantomData<T>,
}

impl<T: Pod> Mirror<T> {
    pub fn new(gpu: Gpu) -> Self {
        let item = std::marker::PhantomData;
        Self { host: Pinned::new(gpu), device: Allocation::new(gpu), len: 0, item }
    }

    /// Sets the length. The contents are then unspecified.
    pub fn resize(&mut self, len: usize) -> Result<()> {
        self.len = 0;
        let bytes = len.saturating_mul(size_of::<T>());
        self.device.reserve(bytes)?;
        self.host.reserve(bytes)?;
        self.len = len;
        Ok(())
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
        self.download(stream, 0..self.len)
    }
}

impl<T: Pod> Deref for Mirror<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: `resize` made room for `len` items, aligned and initialised; any bytes are a `T`.
        unsafe { std::slice::from_raw_parts(self.host.start.cast().as_ptr(), self.len) }
    }
}

impl<T: Pod> DerefMut for Mirror<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and the memory is ours alone.
        unsafe { std::slice::from_raw_parts_mut(self.host.start.cast().as_ptr(), self.len) }
    }
}

impl Stream<'_> {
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
        // SAFETY: the caller's promise.
        unsafe { call!(cuMemcpyDtoHAsync_v2(start, address, len, self.raw)) }
    }
}
