//! Finds the driver's library and its functions.
//!
//! cudarc supplies the types, but its own functions return a closed enum, for which a newer
//! driver's status would be undefined behaviour. These return an integer.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use cudarc::driver::sys::{
    CUcontext, CUdevice, CUdevice_attribute, CUevent, CUfunction, CUfunction_attribute,
    CUmemAllocationType, CUmemLocationType, CUmemPool_attribute, CUmemoryPool, CUmodule,
    CUpointer_attribute, CUstream,
};
use gfsst_core::{Error, Result};
use libloading::Library;

/// In cudarc's order, so that both find the same driver.
const LIBRARY_NAMES: &[&str] =
    if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so", "libcuda.so.1"] };

static LOADED: OnceLock<Api> = OnceLock::new();

/// What a driver function returns.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub struct Status(c_uint);

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const OUT_OF_MEMORY: Self = Self(2);
    const STUB_LIBRARY: Self = Self(34);
    pub const NOT_READY: Self = Self(600);
    pub const STREAM_CAPTURE_IMPLICIT: Self = Self(906);
}

/// `CUmemPoolProps`. cudarc's names its fields differently for each version of CUDA.
#[repr(C)]
pub struct PoolProperties {
    allocation_type: c_uint,
    handle_types: c_uint,
    location_type: c_uint,
    location_id: c_int,
    rest: [u64; 9],
}

const _: () =
    assert!(size_of::<PoolProperties>() == size_of::<cudarc::driver::sys::CUmemPoolProps>());

impl PoolProperties {
    /// Ordinary memory of a device, which cannot be shared with other processes.
    pub fn of_device(ordinal: usize) -> Self {
        Self {
            allocation_type: CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED as c_uint,
            handle_types: 0,
            location_type: CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as c_uint,
            location_id: ordinal as c_int,
            rest: [0; 9],
        }
    }
}

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        /// The functions of a loaded driver.
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: unsafe extern "system" fn($($parameter),*) -> Status,)*
            _library: Library,
        }

        impl Api {
            fn find(library: Library) -> Result<Self, libloading::Error> {
                // SAFETY: the types are those of cuda.h, and the result keeps the library loaded.
                unsafe {
                    Ok(Self {
                        $($name: *library.get(stringify!($name))?,)*
                        _library: library,
                    })
                }
            }
        }
    };
}

functions! {
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);
    cuGetErrorName(Status, *mut *const c_char);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut CUdevice, c_int);
    cuDeviceGetName(*mut c_char, c_int, CUdevice);
    cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
    cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    cuCtxGetCurrent(*mut CUcontext);
    cuCtxSetCurrent(CUcontext);
    cuCtxSynchronize();
    cuModuleLoadData(*mut CUmodule, *const c_void);
    cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuFuncSetAttribute(CUfunction, CUfunction_attribute, c_int);
    cuLaunchKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream,
        *mut *mut c_void, *mut *mut c_void
    );
    cuMemAlloc_v2(*mut u64, usize);
    cuMemFree_v2(u64);
    cuMemPoolCreate(*mut CUmemoryPool, *const PoolProperties);
    cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute, *const u64);
    cuMemPoolTrimTo(CUmemoryPool, usize);
    cuMemAllocFromPoolAsync(*mut u64, usize, CUmemoryPool, CUstream);
    cuMemFreeAsync(u64, CUstream);
    cuPointerGetAttributes(c_uint, *const CUpointer_attribute, *const *mut c_void, u64);
    cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
    cuMemFreeHost(*mut c_void);
    cuMemcpyHtoDAsync_v2(u64, *const c_void, usize, CUstream);
    cuMemcpyDtoHAsync_v2(*mut c_void, u64, usize, CUstream);
    cuMemcpyDtoDAsync_v2(u64, u64, usize, CUstream);
    cuStreamCreate(*mut CUstream, c_uint);
    cuStreamDestroy_v2(CUstream);
    cuStreamIsCapturing(CUstream, *mut c_uint);
    cuStreamSynchronize(CUstream);
    cuStreamWaitEvent(CUstream, CUevent, c_uint);
    cuEventCreate(*mut CUevent, c_uint);
    cuEventDestroy_v2(CUevent);
    cuEventRecord(CUevent, CUstream);
    cuEventQuery(CUevent);
    cuEventSynchronize(CUevent);
}

impl Api {
    /// Loads and starts the driver, unless that has been done.
    pub fn start() -> Result<()> {
        if LOADED.get().is_none() {
            let api = Self::load()?;
            LOADED.get_or_init(|| api);
        }
        // SAFETY: it takes no pointer, and may be called any number of times.
        unsafe { super::call!(cuInit(0)) }
    }

    /// The driver, which a [`Gpu`](super::Gpu) proves to be loaded.
    pub fn get() -> &'static Self {
        LOADED.get().expect("opening a device loads the driver")
    }

    fn load() -> Result<Self> {
        let mut reason = "the NVIDIA driver (libcuda) was not found".to_owned();
        for &name in LIBRARY_NAMES {
            // SAFETY: this loads the system's driver, whose initialisers we have to trust.
            let Ok(library) = (unsafe { Library::new(name) }) else { continue };
            // A stub is unloaded before the next try, since it answers to the next name too.
            if is_stub(&library) {
                reason = format!("{name} is the CUDA toolkit's stub, not the NVIDIA driver");
                continue;
            }
            return Self::find(library).map_err(|error| {
                Error::Gpu(format!("{name} is not a driver for CUDA 12.0 or later: {error}"))
            });
        }
        Err(Error::Gpu(reason))
    }

    /// Turns what `function` returned into an error that gives the driver's own name for it.
    pub fn check(&self, function: &str, status: Status) -> Result<()> {
        if status == Status::SUCCESS {
            return Ok(());
        }
        let mut name = std::ptr::null();
        // SAFETY: the pointer is to a local, which on success names a static C string.
        let name = unsafe {
            let is_known = (self.cuGetErrorName)(status, &mut name) == Status::SUCCESS;
            if is_known && !name.is_null() { CStr::from_ptr(name) } else { c"an unknown status" }
        };
        Err(Error::Gpu(format!("{function} returned {} ({})", name.to_string_lossy(), status.0)))
    }
}

fn is_stub(library: &Library) -> bool {
    // SAFETY: this is the type of `cuInit`, which takes no pointer.
    unsafe {
        let init = library.get::<unsafe extern "system" fn(c_uint) -> Status>("cuInit");
        init.is_ok_and(|init| init(0) == Status::STUB_LIBRARY)
    }
}
