//! Opens a device and loads the kernels.

use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Mutex;

use cudarc::driver::sys::{self, CUdevice_attribute};
use gfsst_core::internal::context::lock;
use gfsst_core::{Error, Result};

use super::call;
use crate::layout::{CompressParams, CopyParams, DecompressParams, ListParams, RowsParams};

/// CUDA 12.0, the first to load our PTX.
const MIN_DRIVER_VERSION: i32 = 12_000;
const MIN_COMPUTE_CAPABILITY: (i32, i32) = (7, 5);

/// A loaded kernel whose one parameter is a `P`.
pub struct Kernel<P>(pub(super) sys::CUfunction, PhantomData<P>);

macro_rules! kernels {
    ($($module:literal { $($name:ident: $params:ty,)* })*) => {
        pub struct Kernels {
            $($(pub $name: Kernel<$params>,)*)*
        }

        impl Kernels {
            fn load() -> Result<Self> {
                $(
                    let module = load_module(include_str!(concat!("../../ptx/", $module, ".ptx")))?;
                    $(let $name = find_kernel(module, stringify!($name))?;)*
                )*
                Ok(Self { $($($name,)*)* })
            }
        }
    };
}

kernels! {
    "transfer" {
        copy_ranges: CopyParams,
        list_headers: ListParams,
    }
    "compress" {
        encode_tiles: CompressParams,
        scan_blocks: CompressParams,
        place_segments: CompressParams,
        gather_blocks: CompressParams,
    }
    "decompress" {
        decode_blocks: DecompressParams,
    }
    "rows" {
        check_offsets: RowsParams,
        scan_lengths: RowsParams,
    }
    "encode_rows" {
        encode_rows: RowsParams,
        gather_rows: RowsParams,
    }
    "decode_rows" {
        find_chunk_endings: RowsParams,
        measure_rows: RowsParams,
        decode_rows: RowsParams,
    }
}

struct Device {
    ordinal: usize,
    name: String,
    context: sys::CUcontext,
    kernels: Kernels,
}

// SAFETY: the handles are never freed, and the driver lets any thread use them.
unsafe impl Sync for Device {}

/// A CUDA device with gfsst's kernels loaded.
///
/// It uses the device's primary context, as the CUDA runtime and cudarc do, so their memory and
/// streams work with it. A device is opened once, and stays open until the process ends.
#[derive(Clone, Copy)]
pub struct Gpu(&'static Device);

impl Gpu {
    /// Opens device number `ordinal`.
    ///
    /// # Errors
    ///
    /// [`Error::GpuUnavailable`] says what is missing: a driver from CUDA 12.0 on, or a device of
    /// compute capability 7.5 or more.
    pub fn new(ordinal: usize) -> Result<Self> {
        static OPEN: Mutex<Vec<Gpu>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        if let Some(gpu) = open.iter().find(|gpu| gpu.0.ordinal == ordinal) {
            return Ok(*gpu);
        }
        let device = open_device(ordinal).map_err(|error| match error {
            Error::Gpu(reason) => Error::GpuUnavailable(reason),
            other => other,
        })?;
        let gpu = Self(Box::leak(Box::new(device)));
        open.push(gpu);
        Ok(gpu)
    }

    /// The name that the driver gives the device.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn kernels(&self) -> &'static Kernels {
        &self.0.kernels
    }

    pub(crate) fn context(&self) -> sys::CUcontext {
        self.0.context
    }

    /// Runs `work` with the device's context current, and then restores the caller's.
    pub(crate) fn enter<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        with_context(self.0.context, work)
    }
}

impl std::fmt::Debug for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Gpu").field(&self.0.ordinal).field(&self.0.name).finish()
    }
}

fn with_context<T>(context: sys::CUcontext, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let mut previous = null_mut();
    // SAFETY: the pointer is to a local, and `context` is retained for good.
    unsafe { call!(cuCtxGetCurrent(&mut previous)).and(call!(cuCtxSetCurrent(context))) }?;
    let result = work();
    // SAFETY: `previous` was current a moment ago, or is null.
    let restored = unsafe { call!(cuCtxSetCurrent(previous)) };
    result.and_then(|value| restored.map(|()| value))
}

fn open_device(ordinal: usize) -> Result<Device> {
    // SAFETY: this loads the system's driver library, whose initialisers we have to trust.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::Gpu("the NVIDIA driver (libcuda) was not found".into()));
    }
    let (mut version, mut count) = (0, 0);
    // SAFETY: the library is present, every driver has these functions, and the pointers are to locals.
    unsafe {
        call!(cuInit(0))?;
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

    let (mut device, mut major, mut minor, mut name) = (0, 0, 0, [0u8; 256]);
    // SAFETY: the pointers are to locals, and the name's length is given.
    unsafe {
        use CUdevice_attribute::*;
        call!(cuDeviceGet(&mut device, ordinal as i32))?;
        call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device))?;
        let attribute = |value, attribute| call!(cuDeviceGetAttribute(value, attribute, device));
        attribute(&mut major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        attribute(&mut minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    }
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
    if (major, minor) < MIN_COMPUTE_CAPABILITY {
        let reason = format!("{name} has compute capability {major}.{minor}, and 7.5 is needed");
        return Err(Error::Gpu(reason));
    }

    let mut context = null_mut();
    // SAFETY: the pointer is to a local.
    unsafe { call!(cuDevicePrimaryCtxRetain(&mut context, device)) }?;
    Ok(Device { ordinal, name, context, kernels: with_context(context, Kernels::load)? })
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("PTX and kernel names hold no NUL")
}

fn load_module(ptx: &str) -> Result<sys::CUmodule> {
    let (mut module, ptx) = (null_mut(), c_string(ptx));
    // SAFETY: the image is NUL-terminated PTX, and the other pointer is to a local.
    unsafe { call!(cuModuleLoadData(&mut module, ptx.as_ptr().cast())) }.map(|()| module)
}

fn find_kernel<P>(module: sys::CUmodule, name: &str) -> Result<Kernel<P>> {
    let (mut function, name) = (null_mut(), c_string(name));
    // SAFETY: the module is loaded, the name is NUL-terminated, and the pointer is to a local.
    unsafe { call!(cuModuleGetFunction(&mut function, module, name.as_ptr())) }?;
    Ok(Kernel(function, PhantomData))
}
