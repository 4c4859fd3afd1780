//! The workspace of `gfsst-datafusion`, which no other task builds.

use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::CARGO;

const MANIFEST: &str = "crates/gfsst-datafusion/Cargo.toml";
const TARGET: &str = "sql";

/// Checks its formatting, and then runs clippy and its tests on one build of DataFusion.
pub fn check(sh: &Shell) -> Result<()> {
    let _target = sh.push_env("CARGO_TARGET_DIR", crate::target_dir()?.join(TARGET));
    cmd!(sh, "{CARGO} fmt --manifest-path {MANIFEST} --all --check").run()?;
    // `cargo clippy` would go through all dependencies a second time. It only sets these two variables.
    Ok(cmd!(sh, "{CARGO} test --manifest-path {MANIFEST} --workspace")
        .env("RUSTC_WORKSPACE_WRAPPER", "clippy-driver")
        .env("CLIPPY_ARGS", "-Dwarnings")
        .run()?)
}

/// Whether the `arguments` of `bench` ask for the suite `sql`.
pub fn is_chosen(arguments: &[OsString]) -> bool {
    let words: Vec<_> = arguments.iter().map(|word| word.to_string_lossy()).collect();
    let apart = words.windows(2).filter(|pair| pair[0] == "--suite").map(|pair| &*pair[1]);
    let joined = words.iter().filter_map(|word| word.strip_prefix("--suite="));
    apart.chain(joined).any(|suites| suites.split(',').any(|suite| suite == "sql"))
}

/// The command that runs that suite with `arguments`.
pub fn bench(arguments: &[OsString]) -> Result<Command> {
    let mut command = Command::new(CARGO);
    command.args(["run", "--release", "--package", "gfsst-bench-sql", "--manifest-path"]);
    command.arg(crate::root().join(MANIFEST)).arg("--").args(arguments);
    command.env("CARGO_TARGET_DIR", crate::target_dir()?.join(TARGET));
    Ok(command)
}
