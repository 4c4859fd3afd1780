//! Runs `gfsst-bench`.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Result;

/// Passes `arguments` on, in the caller's working directory, and returns the program's exit code.
pub fn forward(arguments: &[OsString]) -> Result<ExitCode> {
    let status = Command::new(env!("CARGO"))
        .args(["run", "--release", "--package", "gfsst-bench", "--"])
        .args(arguments)
        .status()?;
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1).into())
}
