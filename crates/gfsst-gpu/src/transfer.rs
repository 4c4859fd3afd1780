//! Brings many small ranges of device memory to the host, in one launch.

use std::ops::Range;

use gfsst_core::Result;

use crate::driver::{Gpu, Kernel, Mirror, Module, Stream, module};
use crate::layout::{CopyParams, CopyRange};

static MODULE: Module = module!("transfer");
pub static COPY_RANGES: Kernel<CopyParams> = Kernel::new(&MODULE, "copy_ranges");

/// The most that one warp copies, so that a long range does not hold up the rest.
const MAX_RANGE_LEN: usize = 8 << 10;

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
            for from in range.clone().step_by(MAX_RANGE_LEN) {
                let len = MAX_RANGE_LEN.min(range.end - from);
                let (address, staged_at) = (address + from as u64, self.len as u64);
                self.list.push(CopyRange { address, staged_at, len: len as u64 });
                self.len += len;
            }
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
        self.staging.resize(self.len)?;
        let params = CopyParams {
            ranges: self.ranges.send(stream, &self.list)?,
            staging: self.staging.address(0),
            count: self.list.len() as u64,
        };
        // SAFETY: the staging area holds every range, and the other side is the caller's promise.
        unsafe { stream.launch(&COPY_RANGES, self.list.len(), &params) }?;
        self.staging.fetch(stream)?;
        stream.wait()
    }
}
