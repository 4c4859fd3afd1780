//! Watches kernel launches, by standing between this program and two of the driver's functions.
//!
//! The library finds the driver's functions with `dlsym`, and `gfsst-bench` passes each result
//! through [`intercept`]. Until [`watch`] is called, a launch costs one more indirect call.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_uint, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, OnceLock, RwLock};

use cudarc::driver::result::stream::synchronize;

/// Is told a kernel's name before its launch, and `None` once it has run without a fault.
pub type Watcher = fn(Option<&str>);

type Handle = *mut c_void;
type Status = c_uint;
type GetFunction = unsafe extern "C" fn(*mut Handle, Handle, *const c_char) -> Status;
type Launch = unsafe extern "C" fn(
    function: Handle,
    grid_x: c_uint,
    grid_y: c_uint,
    grid_z: c_uint,
    block_x: c_uint,
    block_y: c_uint,
    block_z: c_uint,
    shared_len: c_uint,
    stream: Handle,
    parameters: *mut Handle,
    extra: *mut Handle,
) -> Status;

const SUCCESS: Status = 0;
const NOT_FOUND: Status = 500;

static GET_FUNCTION: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
static LAUNCH: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
/// The name of each kernel that has been loaded, by its handle.
static NAMES: Mutex<BTreeMap<usize, String>> = Mutex::new(BTreeMap::new());
static WATCHER: RwLock<Option<Watcher>> = RwLock::new(None);
static AVOIDED: OnceLock<Vec<String>> = OnceLock::new();
/// The last of those that a call has asked for.
static REFUSED: Mutex<Option<String>> = Mutex::new(None);

/// Every kernel in the committed PTX.
pub fn all_kernels() -> impl Iterator<Item = &'static str> {
    env!("GFSST_KERNELS").split(' ')
}

/// With a watcher, each launch waits for its kernel, and returns the kernel's fault if it has one.
pub fn watch(watcher: Option<Watcher>) {
    *WATCHER.write().expect("nothing panics under this lock") = watcher;
}

/// Makes loading any of `kernels` fail, so that a kernel which hangs costs its time only once.
pub fn avoid(kernels: &[String]) {
    AVOIDED.get_or_init(|| kernels.into());
}

/// The avoided kernel that a call has needed since this was last asked.
pub fn take_refused() -> Option<String> {
    REFUSED.lock().expect("nothing panics under this lock").take()
}

/// Returns what `dlsym` should give for `name`, which it has found at `address`.
///
/// # Safety
///
/// If `name` is a function of the CUDA driver, `address` must be null or that function, and it must
/// stay loaded.
pub unsafe fn intercept(name: &CStr, address: *mut c_void) -> *mut c_void {
    let (real, ours) = match name.to_bytes() {
        _ if address.is_null() => return address,
        b"cuModuleGetFunction" => (&GET_FUNCTION, get_function as GetFunction as *mut c_void),
        b"cuLaunchKernel" => (&LAUNCH, launch as Launch as *mut c_void),
        _ => return address,
    };
    real.store(address, Ordering::Release);
    ours
}

unsafe extern "C" fn get_function(
    function: *mut Handle,
    module: Handle,
    name: *const c_char,
) -> Status {
    // SAFETY: the driver requires a C string here.
    let kernel = unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned();
    if AVOIDED.get().is_some_and(|avoided| avoided.contains(&kernel)) {
        *REFUSED.lock().expect("nothing panics under this lock") = Some(kernel);
        return NOT_FOUND;
    }
    // SAFETY: `intercept` stored the driver's function before it gave this one out. The arguments
    // are those that the driver requires, and on success it has written the handle.
    unsafe {
        let real: GetFunction = std::mem::transmute(GET_FUNCTION.load(Ordering::Acquire));
        let status = real(function, module, name);
        if status == SUCCESS {
            NAMES
                .lock()
                .expect("nothing panics under this lock")
                .insert(*function as usize, kernel);
        }
        status
    }
}

unsafe extern "C" fn launch(
    function: Handle,
    grid_x: c_uint,
    grid_y: c_uint,
    grid_z: c_uint,
    block_x: c_uint,
    block_y: c_uint,
    block_z: c_uint,
    shared_len: c_uint,
    stream: Handle,
    parameters: *mut Handle,
    extra: *mut Handle,
) -> Status {
    // SAFETY: `intercept` stored the driver's function before it gave this one out, and the
    // arguments are those that the driver requires.
    let queue = || unsafe {
        let real: Launch = std::mem::transmute(LAUNCH.load(Ordering::Acquire));
        real(
            function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_len, stream,
            parameters, extra,
        )
    };
    let Some(watcher) = *WATCHER.read().expect("nothing panics under this lock") else {
        return queue();
    };
    let names = NAMES.lock().expect("nothing panics under this lock");
    // The lock is held to the end, so that the kernel which was named last is the one running.
    watcher(Some(names.get(&(function as usize)).map_or("of another library", String::as_str)));
    let status = queue();
    if status != SUCCESS {
        return status;
    }
    // SAFETY: the driver has just accepted this stream.
    match unsafe { synchronize(stream.cast()) } {
        Ok(()) => {
            watcher(None);
            SUCCESS
        }
        Err(error) => error.0 as Status,
    }
}
