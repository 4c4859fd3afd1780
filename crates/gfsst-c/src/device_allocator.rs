//! Where device memory comes from.

use std::ffi::c_void;
use std::sync::Arc;

use gfsst_gpu::{DeviceAllocator, Error, Gpu, Result, Stream};

use crate::arguments::required;
use crate::status::{Status, guard};

/// A source of device memory that works in stream order, as an RMM memory resource does.
///
/// Any thread that calls gfsst may call these, with the GPU's primary context current. They must not throw.
#[repr(C)]
pub struct Allocator {
    /// Returns `len` bytes, aligned to 16 or more, for the work that follows on `stream`; or NULL.
    pub allocate: Option<
        unsafe extern "C" fn(context: *mut c_void, len: usize, stream: *mut c_void) -> *mut c_void,
    >,
    /// Takes back memory that the work on `stream` may still use. That stream lasts as long as the process.
    pub deallocate: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            address: *mut c_void,
            len: usize,
            stream: *mut c_void,
        ),
    >,
    pub context: *mut c_void,
}

/// An [`Allocator`] that has both its functions.
struct Callbacks {
    allocate: unsafe extern "C" fn(*mut c_void, usize, *mut c_void) -> *mut c_void,
    deallocate: unsafe extern "C" fn(*mut c_void, *mut c_void, usize, *mut c_void),
    context: *mut c_void,
}

// SAFETY: the header lets any thread call them.
unsafe impl Send for Callbacks {}
// SAFETY: and several at once.
unsafe impl Sync for Callbacks {}

// SAFETY: the header asks of the functions what the trait does.
unsafe impl DeviceAllocator for Callbacks {
    fn allocate(&self, len: usize, stream: Stream<'_>) -> Result<u64> {
        // SAFETY: the header's rules.
        match unsafe { (self.allocate)(self.context, len, stream.as_raw()) } as u64 {
            0 => Err(Error::OutOfDeviceMemory { requested: len as u64 }),
            address => Ok(address),
        }
    }

    unsafe fn deallocate(&self, address: u64, len: usize, stream: Stream<'_>) {
        // SAFETY: the header's rules.
        unsafe { (self.deallocate)(self.context, address as *mut c_void, len, stream.as_raw()) };
    }
}

/// Takes all memory that gfsst allocates on GPU number `device` from `allocator`, which is copied.
/// NULL restores the default: a pool of the driver.
///
/// Memory goes back to the allocator that it came from. That one's `context` must last until all that
/// it served has been freed or released, and gfsst_device_release_unused_memory has returned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfsst_device_set_allocator(
    device: u32,
    allocator: Option<&Allocator>,
) -> Status {
    guard(|| {
        let callbacks =
            allocator.map(|&Allocator { allocate, deallocate, context }| -> Result<_> {
                let (allocate, deallocate) = (required(allocate)?, required(deallocate)?);
                Ok(Arc::new(Callbacks { allocate, deallocate, context })
                    as Arc<dyn DeviceAllocator>)
            });
        Gpu::new(device as usize)?.set_allocator(callbacks.transpose()?);
        Ok(())
    })
}

/// Gives back all device and pinned memory that has been freed and is kept for reuse.
///
/// It waits for the whole device, so no stream may be captured meanwhile.
#[unsafe(no_mangle)]
pub extern "C" fn gfsst_device_release_unused_memory(device: u32) -> Status {
    guard(|| Gpu::new(device as usize)?.release_unused_memory())
}
