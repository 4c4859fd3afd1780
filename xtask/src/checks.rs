//! The checks that CI runs.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::CARGO;
use crate::built::Built;

pub fn test(sh: &Shell) -> Result<()> {
    cmd!(sh, "{CARGO} test --workspace").run()?;
    test_cpu_paths(sh)?;
    let built = Built::for_tests(sh)?;
    crate::c::test(sh, &built)?;
    crate::python::test(sh, &built, &[])
}

/// Repeats the tests of columns and tables on each CPU path but the fastest.
pub fn test_cpu_paths(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "{CARGO} test --workspace --test it -- --ignored on_each_slower_path").run()?)
}

pub fn lint(sh: &Shell) -> Result<()> {
    crate::ptx::check(sh)?;
    crate::python::lint(sh)?;
    let _shared = sh.push_env("CARGO_TARGET_DIR", crate::target_dir()?);
    for workspace in ["--manifest-path=Cargo.toml", "--manifest-path=fuzz/Cargo.toml"] {
        cmd!(sh, "{CARGO} fmt {workspace} --all --check").run()?;
        cmd!(sh, "{CARGO} clippy {workspace} --workspace --all-targets --all-features")
            .args(["--", "-D", "warnings"])
            .run()?;
    }
    let documentation = cmd!(sh, "{CARGO} doc --workspace --lib --no-deps --all-features");
    Ok(documentation.env("RUSTDOCFLAGS", "-D warnings").run()?)
}
