//! Development tasks, run as `cargo xtask`.

mod bench;
mod checks;
mod nvrtc;
mod ptx;
mod ptxas;
mod wheels;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use xshell::Shell;

const USAGE: &str = "\
Usage: cargo xtask TASK

  bench [FILE|DIR]...       Time compression and decompression; --help lists the options
  validate [FILE|DIR]...    Cross every backend that writes with every backend that reads
  test                      Run all tests
  lint                      Check formatting, clippy, rustdoc, and that the PTX is current
  ptx [--check]             Compile kernels/ to the committed PTX, or check that it is current";

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let words: Vec<&str> = arguments.iter().map(|word| word.to_str().unwrap_or("?")).collect();
    let sh = Shell::new()?;
    sh.change_dir(root());
    match words[..] {
        ["bench" | "validate", ..] => return bench::forward(&arguments),
        ["test"] => checks::test(&sh)?,
        ["lint"] => checks::lint(&sh)?,
        ["ptx"] => ptx::compile(&sh)?,
        ["ptx", "--check"] => ptx::check(&sh)?,
        [] | ["help" | "--help" | "-h"] => println!("{USAGE}"),
        _ => bail!("unknown task `{}`\n\n{USAGE}", words.join(" ")),
    }
    Ok(ExitCode::SUCCESS)
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// Where cargo builds, which is two folders above this program.
fn target_dir() -> Result<PathBuf> {
    let mut path = std::env::current_exe()?;
    path.pop();
    path.pop();
    Ok(path)
}
