//! Keeps pinned memory for reuse.
//!
//! Pinning is slow, and unpinning waits for the whole device, which is forbidden while any stream is
//! being captured. So dropped memory is only listed here, and serves later requests of about its size.

use std::ptr::{NonNull, null_mut};

use cudarc::driver::sys;
use gfsst_codec::pool::lock;
use gfsst_core::{Error, Result};

use super::device::check_process;
use super::fence::Ticket;
use super::{Api, Fence, Gpu, Status, call, count};

/// The idle memory that stays when a request finds none that fits. The buffers of a context for host
/// memory are within it.
const MAX_IDLE_LEN: usize = 512 << 20;
/// The driver pins whole pages.
const MIN_BLOCK_LEN: usize = 4096;

/// One allocation of pinned memory.
pub struct PinnedBlock {
    pub start: NonNull<u8>,
    pub len: usize,
}

// SAFETY: it owns its memory, as a `Box` does.
unsafe impl Send for PinnedBlock {}

/// A dropped block, and the calls that may still be using it.
pub struct Cached(PinnedBlock, Vec<Ticket>);

impl Gpu {
    /// At least `len` bytes of pinned memory, aligned to a page, with any contents.
    pub(super) fn allocate_pinned(self, len: usize) -> Result<PinnedBlock> {
        let no_memory = || Error::OutOfMemory { requested: len as u64 };
        let len = size_class(len).ok_or_else(no_memory)?;
        self.enter(|| {
            if let Some(block) = self.take_cached_pinned(len) {
                return Ok(block);
            }
            self.free_cached_pinned(MAX_IDLE_LEN)?;
            if let Some(block) = pin(len)? {
                return Ok(block);
            }
            self.free_cached_pinned(0)?;
            pin(len)?.ok_or_else(no_memory)
        })
    }

    /// Keeps `block` for reuse once the calls in `fence` have ended. It does not call the driver.
    pub(super) fn cache_pinned(self, block: PinnedBlock, fence: &Fence) {
        if check_process().is_ok() {
            let cached = Cached(block, fence.pending());
            lock(self.pinned_cache()).push(cached);
        }
    }

    /// Unpins the blocks that have been idle for longest, until at most `kept_len` bytes are left.
    pub(super) fn free_cached_pinned(self, kept_len: usize) -> Result<()> {
        loop {
            let Cached(block, calls) = {
                let mut cache = lock(self.pinned_cache());
                if cache.iter().map(|cached| cached.0.len).sum::<usize>() <= kept_len {
                    return Ok(());
                }
                cache.remove(0)
            };
            calls.iter().try_for_each(Ticket::wait)?;
            // SAFETY: the memory is ours, and no work on it is pending.
            unsafe { call!(cuMemFreeHost(block.start.as_ptr().cast())) }?;
        }
    }

    fn take_cached_pinned(self, len: usize) -> Option<PinnedBlock> {
        let mut cache = lock(self.pinned_cache());
        let find = |has_ended: fn(&Ticket) -> bool| {
            cache.iter().rposition(|Cached(block, calls)| {
                (len..=2 * len).contains(&block.len) && calls.iter().all(has_ended)
            })
        };
        // The driver is asked only if no block is known to be idle.
        let found = find(Ticket::is_known_to_have_ended)
            .or_else(|| find(|call| call.has_ended() == Ok(true)))?;
        Some(cache.remove(found).0)
    }
}

/// Rounds `len` up by at most an eighth, so that requests which differ a little share blocks.
fn size_class(len: usize) -> Option<usize> {
    let step = (len.checked_next_power_of_two()? / 16).max(MIN_BLOCK_LEN);
    len.checked_next_multiple_of(step).filter(|&len| isize::try_from(len).is_ok())
}

/// Returns `None` if the host has too little memory.
fn pin(len: usize) -> Result<Option<PinnedBlock>> {
    count(|counts| {
        counts.allocations += 1;
        counts.pinned_allocations += 1;
    });
    let (api, mut start) = (Api::get(), null_mut());
    // Not write-combined, which is slow to read.
    let flags = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
    // SAFETY: the pointer is to a local.
    match unsafe { (api.cuMemHostAlloc)(&mut start, len, flags) } {
        Status::OUT_OF_MEMORY => return Ok(None),
        status => api.check("cuMemHostAlloc", status)?,
    }
    Ok(NonNull::new(start.cast()).map(|start| PinnedBlock { start, len }))
}
