//! Runs the CPU's tests on 64-bit Arm under QEMU, and compares what the command writes there.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::CARGO;

const TARGET: &str = "aarch64-unknown-linux-gnu";
const LINKER: &str = "aarch64-linux-gnu-gcc";
const RUNNER: [&str; 3] = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"];
/// What is fetched for a compiler that lacks the target.
const CONDA_PACKAGES: [&str; 2] = ["rust=1.94", "rust-std-aarch64-unknown-linux-gnu=1.94"];
/// Text, Unicode, rows and bytes that hardly compress.
const INPUTS: [&str; 4] = [
    "Cargo.lock",
    "crates/gfsst-core/tests/fixtures/libfsst/mixed.txt",
    "crates/gfsst-core/tests/fixtures/v1/blocks.gfsst",
    "crates/gfsst-gpu/ptx/decompress.ptx",
];

/// `files` are compared too.
pub fn check(sh: &Shell, files: &[&str]) -> Result<()> {
    for tool in [LINKER, RUNNER[0]] {
        let version = cmd!(sh, "{tool} --version").quiet().read();
        version.context("needs Debian's packages gcc-aarch64-linux-gnu and qemu-user")?;
    }
    cmd!(sh, "{CARGO} build --package gfsst-cli").run()?;
    let (ours, folder) =
        (crate::target_dir()?.join("debug/gfsst"), crate::target_dir()?.join("arm"));

    let _variables = [
        sh.push_env("RUSTC", compiler(sh, &folder)?),
        sh.push_env("CARGO_TARGET_DIR", &folder),
        sh.push_env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", LINKER),
        sh.push_env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER", RUNNER.join(" ")),
    ];
    cmd!(sh, "{CARGO} test --target {TARGET} --tests")
        .args(["--package", "gfsst-codec", "--package", "gfsst-core", "--package", "gfsst-strings"])
        .run()?;
    cmd!(sh, "{CARGO} build --target {TARGET} --package gfsst-cli").run()?;

    let ([qemu, options @ ..], theirs) = (RUNNER, folder.join(TARGET).join("debug/gfsst"));
    let on_arm = || cmd!(sh, "{qemu} {options...} {theirs} -c --backend cpu").quiet();
    for file in INPUTS.iter().chain(files) {
        let input = sh.read_binary_file(file)?;
        for level in ["fast", "default", "best"] {
            for lines in [None, Some("--lines")] {
                let here = cmd!(sh, "{ours} -c --backend cpu --level {level} {lines...}").quiet();
                let expected = here.stdin(&input).output()?.stdout;
                let written =
                    on_arm().args(["--level", level]).args(lines).stdin(&input).output()?;
                let case = format!("{file} at level {level} {}", lines.unwrap_or_default());
                ensure!(written.stdout == expected, "Arm writes other bytes for {case}");
                let restored = on_arm().arg("-d").stdin(expected).output()?;
                ensure!(restored.stdout == input, "Arm reads other bytes for {case}");
            }
        }
        println!("The same bytes on Arm, as frames and as lines at every level: {file}");
    }
    Ok(())
}

/// The usual compiler if it has the target, and otherwise conda-forge's, kept in `folder`.
fn compiler(sh: &Shell, folder: &Path) -> Result<PathBuf> {
    if sh.path_exists(cmd!(sh, "rustc --print target-libdir --target {TARGET}").quiet().read()?) {
        return Ok("rustc".into());
    }
    let prefix = folder.join("toolchain");
    if !prefix.join("bin/rustc").exists() {
        cmd!(sh, "micromamba create --yes --quiet --channel conda-forge --prefix {prefix}")
            .args(CONDA_PACKAGES)
            .run()
            .with_context(|| format!("needs `rustup target add {TARGET}`, or else micromamba"))?;
    }
    Ok(prefix.join("bin/rustc"))
}
