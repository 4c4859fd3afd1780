//! What a queued call leaves in device memory.

use bytemuck::{Pod, Zeroable};

/// How one job of a queued call ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Outcome {
    /// The length of the result.
    pub len: u64,
    /// Zero if the job succeeded.
    pub status: u32,
    /// More about a failure.
    pub detail: u32,
}
