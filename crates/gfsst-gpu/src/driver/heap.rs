//! Allocates a device's memory, and frees it in stream order.
//!
//! Every free is queued on one stream of ours, which has first been made to follow the memory's last
//! uses. The host never waits for that. Two things can put a free off:
//!
//! - Another library has used the memory on a stream of its own. Its owner may destroy that stream
//!   at any time, so we may touch it only when a caller passes it to us again.
//! - The memory is the driver's. While any thread captures a graph in the global mode, a free of any
//!   kind ruins the capture, and nothing tells us of such a capture. So dropping only lists the
//!   memory, and the next allocation, which is forbidden then too, frees it.

use std::collections::HashMap;
use std::mem;
use std::sync::{Arc, Mutex, OnceLock};

use gfsst_codec::pool::lock;
use gfsst_core::{Error, Result};

use super::allocator::DriverAllocator;
use super::stream::StreamKey;
use super::{DeviceAllocator, Event, Fence, Gpu, Stream, StreamHandle, call, count};

/// Kernels move 16 bytes at a time.
const MIN_ALIGNMENT: u64 = 16;

/// One allocation. It leaks unless it is given to [`Gpu::free`].
pub struct Block {
    pub address: u64,
    pub len: usize,
    /// `None` is the driver.
    allocator: Option<Arc<dyn DeviceAllocator>>,
    /// The streams whose work the free must follow, besides that of the owner's fence.
    pub streams: Vec<StreamKey>,
}

/// The state of a device's memory. No lock is held while an allocator runs, since it may run any code.
#[derive(Default)]
pub struct Heap {
    resources: OnceLock<Resources>,
    allocator: Mutex<Option<Arc<dyn DeviceAllocator>>>,
    /// Dropped blocks, each under one of the streams that its free has yet to follow.
    awaiting_stream: Mutex<HashMap<StreamKey, Vec<Block>>>,
    /// Dropped blocks of the driver, which the next allocation frees.
    awaiting_allocation: Mutex<Vec<Block>>,
}

/// What the first allocation creates. None of these streams waits for the default one.
pub struct Resources {
    driver: DriverAllocator,
    /// For allocations that name no stream. It has no other work, so waiting for it is quick.
    pub allocating: StreamHandle,
    /// For copies that name no stream.
    pub copying: StreamHandle,
    freeing: StreamHandle,
}

impl Gpu {
    /// Takes all device memory that gfsst allocates on this device from `allocator`, from now on and
    /// in the whole process. `None` restores the default, which is a pool of the driver.
    ///
    /// Memory always goes back to the allocator that it came from.
    pub fn set_allocator(&self, allocator: Option<Arc<dyn DeviceAllocator>>) {
        let previous = mem::replace(&mut *lock(&self.heap().allocator), allocator);
        drop(previous);
    }

    /// Gives back all device and pinned memory that has been dropped and is kept for reuse.
    ///
    /// It waits for the whole device, so no stream may be captured meanwhile.
    ///
    /// # Errors
    ///
    /// Reports a failure of the driver.
    pub fn release_unused_memory(&self) -> Result<()> {
        self.enter(|| {
            self.free_all_dropped()?;
            self.resources()?.driver.trim()?;
            self.free_cached_pinned(0)
        })
    }

    pub(crate) fn resources(self) -> Result<&'static Resources> {
        if let Some(resources) = self.heap().resources.get() {
            return Ok(resources);
        }
        // Threads that race each make a set, and the pools of the losers stay empty.
        let resources = Resources {
            driver: self.enter(|| DriverAllocator::new(self))?,
            allocating: StreamHandle::new(self)?,
            copying: StreamHandle::new(self)?,
            freeing: StreamHandle::new(self)?,
        };
        Ok(self.heap().resources.get_or_init(|| resources))
    }

    /// Allocates `len` bytes, which is not zero, for the work that follows on `stream`.
    ///
    /// Call it within [`Stream::run`].
    pub(super) fn allocate(self, stream: Stream, len: usize) -> Result<Block> {
        count(|counts| counts.allocations += 1);
        let resources = self.resources()?;
        self.free_after(stream)?;
        self.free_listed(resources);

        let allocator = lock(&self.heap().allocator).clone();
        let source = allocator.as_deref().unwrap_or(&resources.driver);
        let address = match source.allocate(len, stream) {
            Err(Error::OutOfDeviceMemory { .. }) => {
                self.free_all_dropped()?;
                source.allocate(len, stream)
            }
            result => result,
        }?;
        if address == 0 || !address.is_multiple_of(MIN_ALIGNMENT) {
            let reason = format!(
                "the allocator returned {address:#x}, which is not memory aligned to {MIN_ALIGNMENT} bytes"
            );
            return Err(Error::InvalidArgument(reason));
        }
        count(|counts| counts.device_bytes += len as u64);
        Ok(Block { address, len, allocator, streams: Vec::new() })
    }

    /// Frees `block` after the calls in `fence`. It makes no driver call that a capture forbids.
    pub(super) fn free(self, block: Block, fence: &Fence) {
        // After a failure of the device, or a fork, leaking is all that is safe. That includes the
        // allocator, whose own drop could free memory.
        let mut block = mem::ManuallyDrop::new(Some(block));
        _ = self.enter(|| {
            let freeing = self.resources()?.freeing.get();
            fence.pending().iter().try_for_each(|call| freeing.wait_for(call.event()))?;
            let block = block.take().expect("the closure runs once");
            // A caller's allocator has other users, who need the memory now. The default stream is
            // the one stream of others that cannot have been destroyed.
            let is_urgent = block.allocator.is_some() && block.streams == [Stream::DEFAULT.key()];
            self.advance(block)?;
            if is_urgent && !Stream::DEFAULT.is_captured()? {
                self.free_after(Stream::DEFAULT)?;
            }
            Ok(())
        });
    }

    /// Lets the frees that await `stream` follow its work. It is live, and is not being captured.
    pub(super) fn free_after(self, stream: Stream) -> Result<()> {
        let Some(blocks) = lock(&self.heap().awaiting_stream).remove(&stream.key()) else {
            return Ok(());
        };
        let event = Event::new(self)?;
        event.record(stream)?;
        self.resources()?.freeing.get().wait_for(&event)?;
        blocks.into_iter().try_for_each(|mut block| {
            block.streams.retain(|&key| key != stream.key());
            self.advance(block)
        })
    }

    /// Lists a dropped `block` under what it awaits next, or frees it if that is nothing.
    fn advance(self, block: Block) -> Result<()> {
        let (heap, freeing) = (self.heap(), self.resources()?.freeing.get());
        match (block.streams.first(), &block.allocator) {
            (Some(&key), _) => lock(&heap.awaiting_stream).entry(key).or_default().push(block),
            (None, None) => lock(&heap.awaiting_allocation).push(block),
            // SAFETY: the block is this allocator's, and the stream follows all its uses.
            (None, Some(allocator)) => unsafe {
                allocator.deallocate(block.address, block.len, freeing);
            },
        }
        Ok(())
    }

    fn free_listed(self, Resources { driver, freeing, .. }: &Resources) {
        let blocks = mem::take(&mut *lock(&self.heap().awaiting_allocation));
        for block in blocks {
            // SAFETY: the block is the driver's, and the stream follows all its uses.
            unsafe { driver.deallocate(block.address, block.len, freeing.get()) };
        }
    }

    /// Frees every dropped block, and waits until its memory can be used again.
    fn free_all_dropped(self) -> Result<()> {
        let resources = self.resources()?;
        let awaiting = mem::take(&mut *lock(&self.heap().awaiting_stream));
        if !awaiting.is_empty() {
            // Only a wait for the whole device covers streams that may no longer exist.
            // SAFETY: it takes no argument.
            if let Err(error) = unsafe { call!(cuCtxSynchronize()) } {
                let mut listed = lock(&self.heap().awaiting_stream);
                for (key, blocks) in awaiting {
                    listed.entry(key).or_default().extend(blocks);
                }
                return Err(error);
            }
        }
        for block in awaiting.into_values().flatten() {
            self.advance(Block { streams: Vec::new(), ..block })?;
        }
        self.free_listed(resources);
        resources.freeing.get().wait()
    }
}
