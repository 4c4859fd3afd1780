//! The self-contained benchmark and validation program.

use std::ffi::{CStr, c_char, c_void};
use std::process::ExitCode;

use clap::Parser;
use gfsst_bench::data::GenerateArgs;
use gfsst_bench::{BenchArgs, OnceArgs, SurveyArgs, ValidateArgs, WorkerArgs};

/// Measures and validates gfsst
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Time compression and decompression, alone or against peers
    Bench(BenchArgs),
    /// Cross every backend that writes with every backend that reads
    Validate(ValidateArgs),
    /// Print TPC-H comments, one to a line, or other generated data
    Generate(GenerateArgs),
    /// Make exactly one call on the GPU, for a profiler
    Once(OnceArgs),
    /// Validate and measure everything on this machine's GPU, and keep the results
    Survey(SurveyArgs),
    /// Run the cases of one step, for `survey`
    #[command(hide = true)]
    Worker(WorkerArgs),
}

unsafe extern "C" {
    fn __real_dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

/// `build.rs` has the linker send this program's calls of `dlsym` here. That lets the survey name
/// each kernel that is launched, with no hook in the library.
///
/// # Safety
///
/// As `dlsym`.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the arguments are those of `dlsym`, so `name` is a C string.
    unsafe { gfsst_bench::intercept(CStr::from_ptr(name), __real_dlsym(library, name)) }
}

fn main() -> ExitCode {
    sigpipe::reset();
    let result = match Command::parse() {
        Command::Bench(args) => args.run(),
        Command::Validate(args) => args.run(),
        Command::Generate(args) => args.run(),
        Command::Once(args) => args.run(),
        Command::Survey(args) => args.run(),
        Command::Worker(args) => args.run(),
    };
    if let Err(error) = &result {
        eprintln!("error: {error:#}");
    }
    ExitCode::from(u8::from(result.is_err()))
}
