//! Runs `gfsst-bench`, or for the suite `sql` a program of its own.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Result;
use xshell::Shell;

use crate::{CARGO, sql, wheels};

const NVCOMP_VARIABLE: &str = "GFSST_NVCOMP";

/// Passes `arguments` on, in the caller's working directory, and returns the program's exit code.
pub fn forward(sh: &Shell, arguments: &[OsString]) -> Result<ExitCode> {
    if arguments[0] == "bench" && sql::is_chosen(arguments) {
        return exit_code(sql::bench(&arguments[1..])?);
    }
    let mut command = Command::new(CARGO);
    command.args(["run", "--release", "--package", "gfsst-bench"]);
    // Only the suites that need Arrow pay for compiling it.
    let is_named = |suite| arguments.iter().any(|word| word.to_string_lossy().contains(suite));
    if is_named("filters") || is_named("queries") {
        command.args(["--features", "arrow"]);
    }
    if is_named("columns") {
        command.args(["--features", "parquet"]);
    }
    command.arg("--").args(arguments);
    if arguments[0] == "bench" && sh.var_os(NVCOMP_VARIABLE).is_none() && has_cuda_driver() {
        match wheels::NVCOMP.fetch(sh) {
            Ok(library) => drop(command.env(NVCOMP_VARIABLE, library)),
            Err(error) => eprintln!("going on without nvCOMP: {error:#}"),
        }
    }
    exit_code(command)
}

fn exit_code(mut command: Command) -> Result<ExitCode> {
    Ok(command.status()?.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1).into())
}

fn has_cuda_driver() -> bool {
    // SAFETY: loading the driver has no preconditions.
    ["libcuda.so", "libcuda.so.1"]
        .iter()
        .any(|name| unsafe { libloading::Library::new(*name) }.is_ok())
}
