//! Brings many small ranges of device memory to the host, in one launch.

use std::ops::Range;

use gfsst_core::Result;

use crate::common::layout::{CopyParams, CopyRange};
use crate::driver::{Gpu, Kernel, Mirror, Module, Stream, module};

static MODULE: Module = module!("transfer");
static COPY_RANGES: Kernel<CopyParams> = Kernel::new(&MODULE, "copy_ranges");

/// The most that one warp copies, so that a long range does not hold up the rest.
const MAX_RANGE_LEN: usize = 8 << 10;

/// The warps' shares of copying `range` of the memory at `address` to the offset `to`.
pub fn copy_list(
    address: u64,
    range: Range<usize>,
    to: usize,
) -> impl Iterator<Item = CopyRange> + Clone {
    range.clone().step_by(MAX_RANGE_LEN).map(move |start| CopyRange {
        address: address + start as u64,
        staged_at: (to + (start - range.start)) as u64,
        len: MAX_RANGE_LEN.min(range.end - start) as u64,
    })
}

/// Queues the `count` copies that are listed at `ranges`, into the memory at `staging`.
///
/// # Safety
///
/// Until that is done, the list and its ranges must be readable, and their places writable.
pub unsafe fn queue_copies(stream: Stream, ranges: u64, count: usize, staging: u64) -> Result<()> {
    let params = CopyParams { ranges, staging, count: count as u64 };
    // SAFETY: the caller's promise.
    unsafe { stream.launch(&COPY_RANGES, count, &params) }
}

/// A list of device ranges, and a staging area in which they lie end to end.
pub struct Transfer {
    list: Vec<CopyRange>,
    len: usize,
    ranges: Mirror<CopyRange>,
    staging: Mirror<u8>,
}

impl Transfer {
    pub fn new(gpu: Gpu) -> Self {
        Self { list: Vec::new(), len: 0, ranges: Mirror::new(gpu), staging: Mirror::new(gpu) }
    }

    /// The most device memory that `ranges` ranges of `len` bytes in all need.
    pub fn scratch_len(ranges: u128, len: u128) -> u128 {
        len + (ranges + len / MAX_RANGE_LEN as u128) * size_of::<CopyRange>() as u128
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.len = 0;
    }

    /// Lists `ranges` of the memory at `address`, and returns their place in [`Self::staged`].
    pub fn add(
        &mut self,
        address: u64,
        ranges: impl IntoIterator<Item = Range<usize>>,
    ) -> Range<usize> {
        let start = self.len;
        for range in ranges {
            self.list.extend(copy_list(address, range.clone(), self.len));
            self.len += range.len();
        }
        start..self.len
    }

    /// What [`Self::gather`] brought.
    pub fn staged(&self) -> &[u8] {
        &self.staging[..self.len]
    }

    /// Brings the listed ranges to the host, and waits for them if there are any.
    ///
    /// # Safety
    ///
    /// They must be readable device memory.
    pub unsafe fn gather(&mut self, stream: Stream) -> Result<()> {
        if self.list.is_empty() {
            return Ok(());
        }
        self.staging.resize(stream, self.len)?;
        let ranges = self.ranges.send(stream, &self.list)?;
        // SAFETY: the staging area holds every range, and the other side is the caller's promise.
        unsafe { queue_copies(stream, ranges, self.list.len(), self.staging.address(0)) }?;
        self.staging.fetch(stream)?;
        stream.wait()
    }
}
