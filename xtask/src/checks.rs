//! The checks that CI runs.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::CARGO;

pub fn test(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "{CARGO} test --workspace").run()?)
}

pub fn lint(sh: &Shell) -> Result<()> {
    cmd!(sh, "{CARGO} fmt --all --check").run()?;
    crate::ptx::check(sh)?;
    cmd!(sh, "{CARGO} clippy --workspace --all-targets --all-features -- -D warnings").run()?;
    let documentation = cmd!(sh, "{CARGO} doc --workspace --lib --no-deps --all-features");
    Ok(documentation.env("RUSTDOCFLAGS", "-D warnings").run()?)
}
