//! The few CUDA driver calls that we make. Nothing outside this module calls the driver.
//!
//! Calls need the device's context to be current, which [`Gpu::enter`] sees to.

mod allocator;
mod api;
mod buffers;
mod device;
mod event;
mod fence;
mod heap;
pub mod interop;
mod kernel;
mod loan;
mod pinned_cache;
mod pointer;
mod stream;

use std::cell::Cell;

pub use allocator::DeviceAllocator;
use api::{Api, Status};
pub use buffers::{Allocation, Mirror, Pinned};
pub use device::Gpu;
pub use event::Event;
pub use fence::{Completion, Fence};
pub(crate) use kernel::module;
pub use kernel::{Kernel, LEAST_SHARED_LEN, Module};
pub use loan::{Loan, Owner};
pub use stream::{Stream, StreamHandle};

/// What a thread has asked of the driver during [`count_calls`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallCounts {
    /// Kernel launches.
    pub launches: u64,
    /// Waits for a stream or an event.
    pub waits: u64,
    /// Allocations of device or pinned memory. Pinned memory that is reused does not count.
    pub allocations: u64,
    /// Those of pinned memory alone.
    pub pinned_allocations: u64,
    /// Bytes of device memory allocated, whether or not they have been freed.
    pub device_bytes: u64,
    /// Bytes copied from the host to the device.
    pub uploaded: u64,
    /// Bytes copied from the device to the host.
    pub downloaded: u64,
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

/// Calls a driver function, and names it in the error.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let api = $crate::driver::Api::get();
        api.check(stringify!($function), (api.$function)($($argument),*))
    }};
}
use call;

/// Runs its function when dropped, so also after a panic.
struct OnExit<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnExit<F> {
    fn drop(&mut self) {
        self.0();
    }
}
