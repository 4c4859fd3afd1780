//! Runs gfsst's CUDA kernels on the CPU, behind a stand-in for the CUDA driver. Linux only.
//!
//! The `.cu` files are compiled as host C++ with a fiber for each thread, so the real host code
//! and the real kernels are tested on a machine with no GPU. Its timings mean nothing.
//!
//! ```
//! gfsst_emulator::install();
//! let context = cudarc::driver::CudaContext::new(0)?;
//! let stream = context.default_stream();
//! assert_eq!(stream.clone_dtoh(&stream.clone_htod(&[1_u8, 2, 3])?)?, [1, 2, 3]);
//! # Ok::<(), cudarc::driver::DriverError>(())
//! ```
//!
//! # What it catches
//!
//! These abort the process with a message on standard error, so that no test can mistake them for
//! an error that it expects: a write next to an allocation, a read beyond its last 16-byte word,
//! a copy that leaves one, a misaligned access, an array index out of bounds, and lanes that
//! diverge at a vote, shuffle or barrier. Fresh device, pinned and shared memory holds junk, and
//! blocks, warps and lanes run in varying order, so a missing barrier or fill gives wrong output.
//!
//! Queued work runs only when something waits for it, so a missing wait gives stale data. A wait for
//! the whole device can hide that from tests that share a process: see [`run_alone`]. Memory from a
//! pool exists only from its allocation's turn in the stream, and goes as soon as its free's turn
//! comes. Using a stream that was destroyed aborts too.
//!
//! Streams can be captured in any mode, and a call that CUDA forbids meanwhile fails and ruins the
//! capture. The graphs cannot be launched. There are two devices, of which only the first has memory
//! pools, and a kernel cannot reach the other's memory.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::LazyLock;

use libloading::Library;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libcuda.so"));
const STUB: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/stub.so"));

/// Holds the case in a process that [`run_case`] started.
const CASE: &str = "GFSST_EMULATOR_TEST_CASE";
const FINISHED: &str = "the child finished";

type LimitMemory = unsafe extern "C" fn(usize) -> u32;

/// Which CUDA driver this process uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// The one that the system's loader finds.
    System,
    /// The emulator.
    Emulator,
}

static LOADED: LazyLock<Library> = LazyLock::new(|| {
    // SAFETY: neither a CUDA driver nor the emulator asks anything of the code that loads it.
    let load = |name: &Path| unsafe { Library::new(name) };
    let system = load("libcuda.so".as_ref()).or_else(|_| load("libcuda.so.1".as_ref()));
    system.ok().filter(has_a_device).unwrap_or_else(|| {
        // Once it is loaded, the loader finds it by its soname, and the file can go.
        let file = tempfile::NamedTempFile::new().expect("cannot make a file for the emulator");
        std::fs::write(&file, LIBRARY).expect("cannot write the emulator's library");
        load(file.path()).expect("cannot load the emulator's library")
    })
});

/// A toolkit's stub loads too, and so does a driver whose GPUs are missing or hidden.
fn has_a_device(driver: &Library) -> bool {
    // SAFETY: this is the type of `cuInit`, which fails when there is no device.
    unsafe {
        driver.get::<unsafe extern "C" fn(u32) -> u32>("cuInit").is_ok_and(|init| init(0) == 0)
    }
}

fn limit_function() -> Option<LimitMemory> {
    // SAFETY: this is the function's type in driver_memory.cpp, and the library is never unloaded.
    unsafe { LOADED.get("gfsst_emulator_limit_memory").ok().map(|function| *function) }
}

/// Makes sure that a CUDA driver loads: the system's if it has a device, and else the emulator.
///
/// Call it before anything looks for a driver. Any thread may call it, any number of times.
pub fn install() -> Driver {
    if limit_function().is_some() { Driver::Emulator } else { Driver::System }
}

/// The build folder that holds the emulator as `libcuda.so`, for a child's `LD_LIBRARY_PATH`.
pub fn library_dir() -> &'static Path {
    Path::new(env!("OUT_DIR"))
}

/// Runs `body` in a process of its own whose driver is the emulator, even where there is a GPU.
/// It must be all that the calling test does.
///
/// # Panics
///
/// If `body` does, or the emulator aborts.
pub fn run_alone(body: impl FnOnce()) {
    assert_finished(&run_case(0, |_| body()));
}

/// As [`run_alone`] for `body(case)`, but returns how the process ended.
pub fn run_case(case: u64, body: impl FnOnce(u64)) -> Output {
    run_with(&[("libcuda.so", LIBRARY)], case, |case| {
        assert_eq!(install(), Driver::Emulator);
        body(case);
    })
}

/// As [`run_alone`], but `libcuda.so` is a stub like the CUDA toolkit's, and the emulator is
/// `libcuda.so.1`. Nothing has been loaded when `body` starts.
pub fn run_behind_stub(body: impl FnOnce()) {
    assert_finished(&run_with(&[("libcuda.so", STUB), ("libcuda.so.1", LIBRARY)], 0, |_| body()));
}

fn assert_finished(output: &Output) {
    let finished = String::from_utf8_lossy(&output.stdout).contains(FINISHED);
    assert!(finished, "{}", String::from_utf8_lossy(&output.stderr));
}

/// Runs the calling test again with `libraries` first on its path. There it runs `body` and exits.
fn run_with(libraries: &[(&str, &[u8])], case: u64, body: impl FnOnce(u64)) -> Output {
    if let Ok(case) = std::env::var(CASE) {
        body(case.parse().expect("a case is a number"));
        println!("{FINISHED}");
        std::process::exit(0);
    }
    let run = || {
        let folder = tempfile::tempdir()?;
        for (name, bytes) in libraries {
            std::fs::write(folder.path().join(name), bytes)?;
        }
        Command::new(std::env::current_exe()?)
            .args(["--exact", "--nocapture", "--include-ignored"])
            .arg(std::thread::current().name().expect("a test's thread has its name"))
            .env("LD_LIBRARY_PATH", folder.path())
            .env(CASE, case.to_string())
            .output()
    };
    run().expect("cannot run the test again")
}

/// Lets `calls` more calls to the devices succeed, and fails all later ones with `status`, dropping
/// queued work. A `status` of zero mends them. It affects all threads: use it in [`run_alone`].
pub fn fail_after(calls: usize, status: u32) {
    // SAFETY: this is the function's type in driver.cpp, and it only stores its arguments.
    unsafe {
        let function =
            LOADED.get::<unsafe extern "C" fn(usize, u32) -> u32>("gfsst_emulator_fail_after");
        function.expect("only the emulator can be made to fail")(calls, status);
    }
}

/// Runs `work`, and returns what the calling thread asked of the emulator meanwhile, in order.
///
/// Each driver function that touches a device gives its name, and each launch its kernel's too. A
/// wait for the whole device adds `device_wait`, and a use of the default stream `default_stream`.
///
/// # Panics
///
/// Under the system's driver, so use it in [`run_alone`].
pub fn log_calls<T>(work: impl FnOnce() -> T) -> (T, Vec<String>) {
    type Start = unsafe extern "C" fn() -> u32;
    type End = unsafe extern "C" fn(*mut *const c_char) -> u32;
    // SAFETY: these are the functions' types in driver.cpp, and the second gives a C string that
    // lasts until this thread calls it again.
    unsafe {
        LOADED.get::<Start>("gfsst_emulator_start_log").expect("only the emulator keeps a log")();
        let (value, mut words) = (work(), c"".as_ptr());
        LOADED.get::<End>("gfsst_emulator_end_log").expect("a log can be ended")(&mut words);
        let words = CStr::from_ptr(words).to_string_lossy();
        (value, words.split_whitespace().map(str::to_owned).collect())
    }
}

/// Caps the memory of each device that is held by allocations that the calling thread has made or will make, until
/// the result is dropped. Other threads, and so other tests, are not affected.
///
/// Returns `None` under the system's driver, which has no such limit.
#[must_use]
pub fn limit_memory(bytes: usize) -> Option<MemoryLimit> {
    let limit = MemoryLimit { function: limit_function()?, _this_thread: PhantomData };
    limit.set(bytes);
    Some(limit)
}

/// Lifts the limit of [`limit_memory`] when dropped.
#[derive(Debug)]
pub struct MemoryLimit {
    function: LimitMemory,
    _this_thread: PhantomData<*const ()>,
}

impl MemoryLimit {
    fn set(&self, bytes: usize) {
        // SAFETY: the function only stores its argument.
        unsafe { (self.function)(bytes) };
    }
}

impl Drop for MemoryLimit {
    fn drop(&mut self) {
        self.set(usize::MAX);
    }
}
