//! Runs the CPU's tests on 64-bit Arm under QEMU, and compares what the command writes there.
//! It also counts the instructions of the decoders, since an emulator's times mean nothing.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use xshell::{PushEnv, Shell, cmd};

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

/// The forms of file that the example `decode_once` makes.
const FORMS: [&str; 5] = ["frame", "fsst", "wide", "packed", "edits"];
/// How much of a text is decoded under a trace, which is very slow.
const TRACED_LEN: usize = 128 << 10;

/// `files` are compared too.
pub fn check(sh: &Shell, files: &[&str]) -> Result<()> {
    cmd!(sh, "{CARGO} build --package gfsst-cli").run()?;
    let (ours, folder) =
        (crate::target_dir()?.join("debug/gfsst"), crate::target_dir()?.join("arm"));

    let _variables = cross_compile(sh, &folder)?;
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

/// Prints the instructions that each path takes to decode the start of each of `files`, for each byte.
pub fn count(sh: &Shell, files: &[&str]) -> Result<()> {
    let folder = crate::target_dir()?.join("arm");
    let _variables = cross_compile(sh, &folder)?;
    cmd!(
        sh,
        "{CARGO} build --release --target {TARGET} --package gfsst-strings --example decode_once"
    )
    .run()?;
    let program = folder.join(TARGET).join("release/examples/decode_once");
    let ([qemu, options @ ..], text, saved) = (RUNNER, folder.join("text"), folder.join("saved"));
    for file in files {
        let mut bytes = sh.read_binary_file(file)?;
        bytes.truncate(TRACED_LEN);
        sh.write_file(&text, &bytes)?;
        for form in FORMS {
            cmd!(sh, "{qemu} {options...} {program} save {form} {text} {saved}").quiet().run()?;
            let each_byte = |isa| {
                let traced =
                    cmd!(sh, "{qemu} {options...} -d in_asm,exec,nochain {program} {isa} {saved}");
                marked_instructions(traced.into()).map(|count| count as f64 / bytes.len() as f64)
            };
            let (portable, neon) = (each_byte("portable")?, each_byte("neon")?);
            println!(
                "{file} {form:6} | portable {portable:5.2} | neon {neon:5.2} | {:.2} times fewer",
                portable / neon
            );
        }
    }
    Ok(())
}

/// How many instructions a run under QEMU's trace takes between its two marks.
///
/// The trace lists a block's instructions just before it first runs, and names the block each time it does.
fn marked_instructions(mut traced: Command) -> Result<u64> {
    let mut child = traced.stderr(Stdio::piped()).spawn()?;
    let trace = BufReader::new(child.stderr.take().context("QEMU has no standard error")?);
    let (mut lens, mut listed, mut count, mut marks) = (HashMap::new(), 0, 0, 0);
    for line in trace.lines() {
        let line = line?;
        if let Some(block) = line.strip_prefix("Trace ").and_then(|rest| rest.split(' ').nth(1)) {
            if listed > 0 {
                lens.insert(block.to_owned(), std::mem::take(&mut listed));
            }
            count +=
                if marks == 1 { *lens.get(block).context("a block was not listed")? } else { 0 };
        } else {
            listed += u64::from(line.starts_with("0x"));
            marks += u32::from(line == "mark");
        }
    }
    ensure!(child.wait()?.success() && marks == 2, "the traced run failed");
    Ok(count)
}

/// Has cargo build for Arm into `folder`, and run under QEMU, while the result lives.
fn cross_compile<'a>(sh: &'a Shell, folder: &Path) -> Result<[PushEnv<'a>; 4]> {
    for tool in [LINKER, RUNNER[0]] {
        let version = cmd!(sh, "{tool} --version").quiet().read();
        version.context("needs Debian's packages gcc-aarch64-linux-gnu and qemu-user")?;
    }
    Ok([
        sh.push_env("RUSTC", compiler(sh, folder)?),
        sh.push_env("CARGO_TARGET_DIR", folder),
        sh.push_env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", LINKER),
        sh.push_env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER", RUNNER.join(" ")),
    ])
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
