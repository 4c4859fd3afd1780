//! Memory that a caller lends to a call, and the checks that it may be used.

use gfsst_core::{Error, Result};

use super::{Fence, Gpu, Stream};
use crate::common::layout::Offsets;

/// Whose memory it is, which decides who keeps it safe while queued work uses it.
#[derive(Clone, Copy, Debug)]
pub enum Owner<'a> {
    /// The caller has promised to, in an `unsafe` block.
    Caller,
    /// One of our buffers, whose fence does.
    Buffer(&'a Fence),
    /// The same, in pinned host memory.
    Pinned(&'a Fence),
    /// cudarc, which cannot learn of our work, so the call waits for it. Only `stream` is ordered
    /// after the memory's earlier users.
    #[cfg_attr(not(feature = "cudarc-0-19"), allow(dead_code))]
    Cudarc { context: usize, stream: usize },
}

/// A slice without its item type.
#[derive(Clone, Copy, Debug)]
pub struct Loan<'a> {
    pub address: u64,
    pub len: usize,
    pub alignment: usize,
    pub owner: Owner<'a>,
    /// Whether the call may write it. Calls that only read may run side by side.
    pub is_written: bool,
}

impl Loan<'_> {
    /// How many items there are, if they are integers.
    pub fn count(&self) -> usize {
        self.len / self.alignment
    }

    /// The items as kernels take offsets.
    pub fn offsets(&self) -> Offsets {
        Offsets { address: self.address, width: self.alignment as u32, unused: 0 }
    }

    /// The most that one of those offsets holds.
    pub fn max_offset(&self) -> u64 {
        u64::MAX >> (65 - 8 * self.alignment)
    }

    /// Refuses memory that a call on `gpu` and `stream` must not use.
    pub fn check(&self, gpu: Gpu, stream: Stream) -> Result<()> {
        let fault = match self.owner {
            Owner::Buffer(fence) | Owner::Pinned(fence) if fence.gpu() != gpu => {
                "the memory is of another device"
            }
            Owner::Cudarc { context, .. } if context != gpu.context() as usize => {
                "the memory is not of this device's primary context"
            }
            Owner::Cudarc { stream: own, .. } if own != stream.raw as usize => {
                "the memory was borrowed for another stream"
            }
            // Anyone can implement cudarc's traits in safe code, and name any address.
            Owner::Cudarc { .. } if !gpu.is_allocated(self.address, self.len)? => {
                "the memory is not all allocated by the CUDA driver"
            }
            _ if self.address & (self.alignment as u64 - 1) != 0 => {
                "the memory is not aligned for its items"
            }
            _ => return Ok(()),
        };
        Err(Error::InvalidArgument(fault.into()))
    }
}
