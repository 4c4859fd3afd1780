//! Opens a device, and makes its context current.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use cudarc::driver::sys::{self, CUdevice_attribute};
use gfsst_codec::pool::lock;
use gfsst_core::{Error, Result};

use super::fence::Passes;
use super::heap::Heap;
use super::pinned_cache::Cached;
use super::{Api, OnExit, call};

/// CUDA 12.0, the first to load our PTX.
const MIN_DRIVER_VERSION: i32 = 12_000;
const MIN_COMPUTE_CAPABILITY: (i32, i32) = (7, 5);

struct Device {
    ordinal: usize,
    name: String,
    context: sys::CUcontext,
    multiprocessors: usize,
    shared_len: usize,
    has_pools: bool,
    passes: Mutex<Passes>,
    heap: Heap,
    pinned_cache: Mutex<Vec<Cached>>,
}

// SAFETY: the context is never released, and the driver lets any thread use it.
unsafe impl Sync for Device {}

/// A CUDA device.
///
/// It uses the device's primary context, as the CUDA runtime and cudarc do, so their memory and
/// streams work with it. A device is opened once, and stays open until the process ends.
/// Kernels are loaded when a call first needs them.
#[derive(Clone, Copy)]
pub struct Gpu(&'static Device);

impl Gpu {
    /// Opens device number `ordinal`.
    ///
    /// # Errors
    ///
    /// [`Error::GpuUnavailable`] says what is missing: a driver from CUDA 12.0 on, or a device of
    /// compute capability 7.5 or more. CUDA does not work in the child of a process that forked after
    /// using it, and there every call gives that error.
    pub fn new(ordinal: usize) -> Result<Self> {
        static OPEN: Mutex<Vec<Gpu>> = Mutex::new(Vec::new());
        check_process()?;
        let mut open = lock(&OPEN);
        if let Some(gpu) = open.iter().find(|gpu| gpu.0.ordinal == ordinal) {
            return Ok(*gpu);
        }
        let gpu = Self(Box::leak(Box::new(open_device(ordinal).map_err(unavailable)?)));
        open.push(gpu);
        Ok(gpu)
    }

    /// The name that the driver gives the device.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The device's number, as [`Self::new`] takes it.
    pub fn ordinal(&self) -> usize {
        self.0.ordinal
    }

    pub(crate) fn multiprocessors(&self) -> usize {
        self.0.multiprocessors
    }

    /// The most shared memory that a group can have.
    pub(crate) fn shared_len(&self) -> usize {
        self.0.shared_len
    }

    pub(super) fn has_pools(&self) -> bool {
        self.0.has_pools
    }

    pub(super) fn heap(&self) -> &'static Heap {
        &self.0.heap
    }

    pub(super) fn pinned_cache(&self) -> &'static Mutex<Vec<Cached>> {
        &self.0.pinned_cache
    }

    pub(super) fn passes(&self) -> MutexGuard<'static, Passes> {
        lock(&self.0.passes)
    }

    pub(crate) fn context(&self) -> sys::CUcontext {
        self.0.context
    }

    /// Runs `work` with the device's context current, and restores the caller's however it ends.
    pub(crate) fn enter<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        check_process()?;
        let previous = current_context()?;
        if previous == self.0.context {
            return work();
        }
        // SAFETY: our context is retained for good.
        unsafe { call!(cuCtxSetCurrent(self.0.context)) }?;
        // SAFETY: `previous` was current a moment ago, or is null.
        let _restore = OnExit(|| drop(unsafe { call!(cuCtxSetCurrent(previous)) }));
        work()
    }
}

impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Gpu {}

impl std::fmt::Debug for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Gpu").field(&self.0.ordinal).field(&self.0.name).finish()
    }
}

/// Fails in a child that was forked after its parent turned to the driver.
///
/// CUDA does not work there, pinned memory may be unmapped, and the parent's other threads may have
/// held any of our locks. So this comes before all three.
pub(super) fn check_process() -> Result<()> {
    static FIRST_USER: AtomicU32 = AtomicU32::new(0);
    let process = std::process::id();
    match FIRST_USER.compare_exchange(0, process, Relaxed, Relaxed) {
        Err(first) if first != process => Err(Error::GpuUnavailable(
            "CUDA does not survive a fork, and this process was forked after its parent used CUDA"
                .into(),
        )),
        _ => Ok(()),
    }
}

pub(super) fn current_context() -> Result<sys::CUcontext> {
    let mut context = null_mut();
    // SAFETY: the pointer is to a local.
    unsafe { call!(cuCtxGetCurrent(&mut context)) }.map(|()| context)
}

/// Reports a failure of the driver as the lack of a usable GPU.
pub(super) fn unavailable(error: Error) -> Error {
    match error {
        Error::Gpu(reason) => Error::GpuUnavailable(reason),
        other => other,
    }
}

fn open_device(ordinal: usize) -> Result<Device> {
    Api::start()?;
    let (mut version, mut count) = (0, 0);
    // SAFETY: the pointers are to locals.
    unsafe {
        call!(cuDriverGetVersion(&mut version))?;
        call!(cuDeviceGetCount(&mut count))?;
    }
    if version < MIN_DRIVER_VERSION {
        let found = format!("{}.{}", version / 1000, version % 1000 / 10);
        return Err(Error::Gpu(format!("the driver is for CUDA {found}, and 12.0 is needed")));
    }
    if ordinal >= count as usize {
        return Err(Error::Gpu(format!("there is no device {ordinal}; the driver has {count}")));
    }

    let (mut device, mut name) = (0, [0u8; 256]);
    let (mut major, mut minor, mut multiprocessors, mut shared_len) = (0, 0, 0, 0);
    let mut has_pools = 0;
    // SAFETY: the pointers are to locals, and the name's length is given.
    unsafe {
        use CUdevice_attribute::*;
        call!(cuDeviceGet(&mut device, ordinal as i32))?;
        call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device))?;
        let attribute = |value, attribute| call!(cuDeviceGetAttribute(value, attribute, device));
        attribute(&mut major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        attribute(&mut minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        attribute(&mut multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        attribute(&mut shared_len, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        attribute(&mut has_pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)?;
    }
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
    if (major, minor) < MIN_COMPUTE_CAPABILITY {
        let reason = format!("{name} has compute capability {major}.{minor}, and 7.5 is needed");
        return Err(Error::Gpu(reason));
    }

    let mut context = null_mut();
    // SAFETY: the pointer is to a local.
    unsafe { call!(cuDevicePrimaryCtxRetain(&mut context, device)) }?;
    Ok(Device {
        ordinal,
        name,
        context,
        multiprocessors: multiprocessors as usize,
        shared_len: shared_len as usize,
        has_pools: has_pools != 0,
        passes: Mutex::default(),
        heap: Heap::default(),
        pinned_cache: Mutex::default(),
    })
}
