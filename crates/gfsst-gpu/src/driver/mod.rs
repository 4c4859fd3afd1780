//! The few CUDA driver calls that we make. Nothing outside this module calls the driver.
//!
//! Calls need the device's context to be current, which [`Gpu::enter`] sees to.

mod buffers;
mod device;
mod stream;

use std::cell::Cell;

use cudarc::driver::sys::CUresult;
use gfsst_core::{Error, Result};

pub use buffers::{Allocation, Mirror};
pub use device::{Gpu, Kernel};
pub use stream::{Event, OwnedStream, Stream, Timer};

/// What this thread has asked of the driver so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallCounts {
    /// Kernel launches.
    pub launches: u64,
    /// Waits for a stream or an event.
    pub waits: u64,
    /// Allocations of device or pinned memory.
    pub allocations: u64,
    /// Bytes of device memory allocated, whether or not they have been freed.
    pub device_bytes: u64,
}

thread_local! {
    static COUNTS: Cell<CallCounts> = Cell::default();
}

/// Runs `work`, and returns what it asked of the driver.
pub fn count_calls<T>(work: impl FnOnce() -> T) -> (T, CallCounts) {
    COUNTS.take();
    (work(), COUNTS.take())
}

fn count(update: impl FnOnce(&mut CallCounts)) {
    let mut counts = COUNTS.get();
    update(&mut counts);
    COUNTS.set(counts);
}

fn check(call: &str, result: CUresult) -> Result<()> {
    match result {
        CUresult::CUDA_SUCCESS => Ok(()),
        error => Err(Error::Gpu(format!("{call} returned {error:?}"))),
    }
}

/// Calls a driver function, and names it in the error.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::check(stringify!($function), cudarc::driver::sys::$function($($argument),*))
    };
}
use call;
