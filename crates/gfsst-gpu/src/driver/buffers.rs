//! Device and pinned memory that grows when it must, and is otherwise reused.
//!
//! Copies and kernels are asynchronous. Within this crate, the host leaves alone what they use until
//! it has waited for them. Each buffer has a [`Fence`] of the calls that may be using it, and its memory
//! is reused only after those, so growing or dropping is always safe and never waits.
//!
//! Make a buffer from a context's [`Completion`](super::Completion) if the context's calls can return
//! with work still queued. Make it from the [`Gpu`](super::Gpu) if every user waits, or lends its fence.

use std::ops::{Deref, DerefMut, Range};
use std::ptr::NonNull;
use std::sync::Mutex;

use bytemuck::Pod;
use gfsst_codec::pool::lock;
use gfsst_core::Result;

use super::heap::Block;
use super::pinned_cache::PinnedBlock;
use super::{Fence, Loan, Owner, Stream, call, count};

/// A line of the cache, to which pinned arrays are aligned.
const LINE_LEN: usize = 128;

/// Device memory.
pub struct Allocation {
    fence: Fence,
    address: u64,
    block: Mutex<Option<Block>>,
}

impl Allocation {
    pub fn new(users: impl Into<Fence>) -> Self {
        Self { fence: users.into(), address: 0, block: Mutex::new(None) }
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn fence(&self) -> &Fence {
        &self.fence
    }

    /// Makes room for `len` bytes, for the work that follows on `stream`, and returns their address.
    ///
    /// Growing loses the contents. Call it within [`Stream::run`].
    pub fn reserve(&mut self, stream: Stream, len: usize) -> Result<u64> {
        if len > self.block().as_ref().map_or(0, |block| block.len) {
            // The call under way may have used the old memory, and is not yet in the fence.
            self.record_stream(stream)?;
            self.free();
            let block = self.fence.gpu().allocate(stream, len)?;
            self.address = block.address;
            *self.block() = Some(block);
        }
        Ok(self.address)
    }

    /// Makes the free follow whatever has been queued on `stream` by then.
    pub fn record_stream(&self, stream: Stream) -> Result<()> {
        let gpu = self.fence.gpu();
        gpu.enter(|| {
            if let Some(block) = lock(&self.block).as_mut()
                && !block.streams.contains(&stream.key())
            {
                block.streams.push(stream.key());
            }
            // The stream is known to be live now, which is what earlier frees may be waiting for.
            if stream.is_captured()? { Ok(()) } else { gpu.free_after(stream) }
        })
    }

    fn block(&mut self) -> &mut Option<Block> {
        self.block.get_mut().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn free(&mut self) {
        self.address = 0;
        if let Some(block) = self.block().take() {
            self.fence.gpu().free(block, &self.fence);
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.free();
    }
}

/// An array in pinned host memory, which kernels can also read and write where it is.
pub struct Pinned<T> {
    fence: Fence,
    block: Option<PinnedBlock>,
    start: NonNull<T>,
    len: usize,
    /// How many items have been initialised.
    capacity: usize,
}

// SAFETY: it owns its memory, as a `Box` does.
unsafe impl<T: Send> Send for Pinned<T> {}
// SAFETY: and shared references only read it.
unsafe impl<T: Sync> Sync for Pinned<T> {}

impl<T: Pod> Pinned<T> {
    pub fn new(users: impl Into<Fence>) -> Self {
        Self { fence: users.into(), block: None, start: NonNull::dangling(), len: 0, capacity: 0 }
    }

    pub fn fence(&self) -> &Fence {
        &self.fence
    }

    /// Sets the length. Growing past every earlier length makes all items zero.
    pub fn resize(&mut self, len: usize) -> Result<()> {
        if len > self.capacity {
            self.free();
            let block = self.fence.gpu().allocate_pinned(len.saturating_mul(size_of::<T>()))?;
            // The items end where the block does, so that tools notice a kernel that runs past them.
            let skipped = (block.len - len * size_of::<T>()) / LINE_LEN * LINE_LEN;
            // SAFETY: the block holds `len` items after those bytes, and they must be initialised
            // to be borrowed.
            unsafe {
                self.start = block.start.add(skipped).cast();
                self.start.write_bytes(0, len);
            }
            (self.block, self.capacity) = (Some(block), len);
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

impl<T> Pinned<T> {
    fn free(&mut self) {
        (self.start, self.len, self.capacity) = (NonNull::dangling(), 0, 0);
        if let Some(block) = self.block.take() {
            self.fence.gpu().cache_pinned(block, &self.fence);
        }
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        self.free();
    }
}

/// An array in pinned memory, which it dereferences to, and its twin on the device.
pub struct Mirror<T> {
    host: Pinned<T>,
    device: Allocation,
}

impl<T: Pod> Mirror<T> {
    pub fn new(users: impl Into<Fence> + Copy) -> Self {
        Self { host: Pinned::new(users), device: Allocation::new(users) }
    }

    /// Sets the length, for the work that follows on `stream`. The contents are then unspecified.
    pub fn resize(&mut self, stream: Stream, len: usize) -> Result<()> {
        self.host.resize(0)?;
        self.device.reserve(stream, len.saturating_mul(size_of::<T>()))?;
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
        self.resize(stream, items.len())?;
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
