//! Where device memory comes from: the caller's allocator, or else the driver.

use std::ptr::null_mut;

use cudarc::driver::sys::{CUmemPool_attribute, CUmemoryPool};
use gfsst_core::{Error, Result};

use super::api::PoolProperties;
use super::{Api, Gpu, Status, Stream, call};

/// A source of device memory that works in stream order, as an RMM memory resource does.
///
/// Give one to [`Gpu::set_allocator`]. Its methods run on whichever thread allocates or drops, with
/// the device's primary context current, and never on a stream that is being captured.
///
/// No lock is held meanwhile. It supplies results, columns and scratch, but no pinned memory.
///
/// ```no_run
/// use std::sync::Arc;
///
/// use cudarc::driver::result::{free_async, malloc_async};
/// use gfsst_gpu::{DeviceAllocator, Error, Gpu, Result, Stream};
///
/// /// The device's current pool, which the CUDA runtime uses too.
/// struct SharedPool;
///
/// // SAFETY: the driver allocates and frees in the order of the stream, as the trait requires.
/// unsafe impl DeviceAllocator for SharedPool {
///     fn allocate(&self, len: usize, stream: Stream<'_>) -> Result<u64> {
///         let address = unsafe { malloc_async(stream.as_raw().cast(), len) };
///         address.map_err(|_| Error::OutOfDeviceMemory { requested: len as u64 })
///     }
///
///     unsafe fn deallocate(&self, address: u64, _len: usize, stream: Stream<'_>) {
///         _ = unsafe { free_async(address, stream.as_raw().cast()) };
///     }
/// }
///
/// Gpu::new(0)?.set_allocator(Some(Arc::new(SharedPool)));
/// # Ok::<(), Error>(())
/// ```
///
/// # Safety
///
/// The memory that [`Self::allocate`] returns must be valid on the device for all work that follows
/// on its stream. Nothing else may use it until it has been given to [`Self::deallocate`], and the
/// work that was then on that call's stream has ended.
pub unsafe trait DeviceAllocator: Send + Sync {
    /// Returns the address of `len` bytes, aligned to 16 or more. `len` is never zero.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfDeviceMemory`] makes gfsst give back all that it can, and ask once more. Any
    /// other error ends the call that needed the memory.
    fn allocate(&self, len: usize, stream: Stream<'_>) -> Result<u64>;

    /// Takes back memory, which the work that is queued on `stream` may still use.
    ///
    /// `stream` is one of gfsst's own, which lasts as long as the process.
    ///
    /// # Safety
    ///
    /// `address` and `len` must be those of a live allocation of this allocator.
    unsafe fn deallocate(&self, address: u64, len: usize, stream: Stream<'_>);
}

/// The driver as an allocator. It has a pool of our own, whose settings no other library sees,
/// unless the device has no pools, as some virtual GPUs do not.
pub struct DriverAllocator(Option<CUmemoryPool>);

// SAFETY: the pool is never destroyed, and the driver lets any thread use it.
unsafe impl Send for DriverAllocator {}
// SAFETY: and several at once.
unsafe impl Sync for DriverAllocator {}

impl DriverAllocator {
    pub fn new(gpu: Gpu) -> Result<Self> {
        if !gpu.has_pools() {
            return Ok(Self(None));
        }
        let (mut pool, properties) = (null_mut(), PoolProperties::of_device(gpu.ordinal()));
        // By default a pool returns its idle memory at every wait, and the next call maps it anew.
        let threshold = CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        // SAFETY: the pointers are to locals, and this attribute is a 64-bit integer.
        unsafe {
            call!(cuMemPoolCreate(&mut pool, &properties))?;
            call!(cuMemPoolSetAttribute(pool, threshold, &u64::MAX))?;
        }
        Ok(Self(Some(pool)))
    }

    /// Returns the pool's idle memory to the system.
    pub fn trim(&self) -> Result<()> {
        // SAFETY: the pool is live.
        self.0.map_or(Ok(()), |pool| unsafe { call!(cuMemPoolTrimTo(pool, 0)) })
    }
}

// SAFETY: these are the terms on which the driver allocates and frees in stream order. Without a
// pool, memory is valid at once, and is freed only after a wait for the stream.
unsafe impl DeviceAllocator for DriverAllocator {
    fn allocate(&self, len: usize, stream: Stream<'_>) -> Result<u64> {
        let (api, mut address) = (Api::get(), 0);
        // SAFETY: the pointer is to a local, and the pool and the stream are live.
        let (function, status) = unsafe {
            match self.0 {
                Some(pool) => (
                    "cuMemAllocFromPoolAsync",
                    (api.cuMemAllocFromPoolAsync)(&mut address, len, pool, stream.raw),
                ),
                None => ("cuMemAlloc", (api.cuMemAlloc_v2)(&mut address, len)),
            }
        };
        match status {
            Status::OUT_OF_MEMORY => Err(Error::OutOfDeviceMemory { requested: len as u64 }),
            status => api.check(function, status).map(|()| address),
        }
    }

    unsafe fn deallocate(&self, address: u64, _: usize, stream: Stream<'_>) {
        // A free fails only on a device that has failed, which the next call reports.
        // SAFETY: the memory is ours, and its last use is on `stream`.
        _ = unsafe {
            match self.0 {
                Some(_) => call!(cuMemFreeAsync(address, stream.raw)),
                None => stream.wait().and_then(|()| call!(cuMemFree_v2(address))),
            }
        };
    }
}
