//! Calls on host memory that the GPU serves, built from the public calls of `gfsst-gpu`.
//!
//! Input passes a *round* at a time through a few [slots](slot::Slot), each with a stream of its
//! own. So one round's copies overlap another's kernels and the host's work on a third, and device
//! memory stays bounded.

mod compress;
mod decompress;
mod restage;
mod sink;
mod slot;
#[cfg(test)]
mod tests;

pub use gfsst_gpu::Gpu;

pub use self::compress::GpuCompressor;
pub use self::decompress::GpuDecompressor;

/// The most raw bytes in a round, unless a window is longer. Unit tests want many short rounds.
const ROUND_LEN: usize = if cfg!(test) { 256 << 10 } else { 32 << 20 };
/// Inputs and outputs that start at multiples of this take the kernels' fastest paths.
const ALIGNMENT: usize = 32;

/// The allocation of `items`, for the same type under another lifetime.
fn recycle<T, U>(mut items: Vec<T>) -> Vec<U> {
    items.clear();
    items.into_iter().map(|_| unreachable!("the vector is empty")).collect()
}
