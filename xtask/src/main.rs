//! Development tasks, run as `cargo xtask`.

mod aarch64;
mod bench;
mod built;
mod c;
mod checks;
mod cudarc;
mod figures;
mod fuzz;
mod kit;
mod nvrtc;
mod package;
mod ptx;
mod ptxas;
mod python;
mod regress;
mod sql;
mod wheels;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use xshell::Shell;

use crate::built::Built;

const CARGO: &str = env!("CARGO");

const USAGE: &str = "\
Usage: cargo xtask TASK

  bench [FILE|DIR]...       Time compression and decompression; --help lists the options
  validate [FILE|DIR]...    Cross every backend that writes with every backend that reads
  once OPERATION            Make exactly one call on the GPU, for a profiler
  figures [WORD]            Rerun the commands of docs/performance.md, or those with WORD
  generate [--size SIZE]    Print TPC-H comments, one to a line; --help lists other data
  gpu-kit                   Gather what a GPU machine with no Rust needs in target/gpu-kit
  regress [--update]        Compare sizes and counts with their baseline, or rewrite it
  package [--install]       Check the published crates; --install also uses them from outside
  aarch64 [FILE]...         Run the CPU tests on Arm under QEMU, and compare the bytes written there
  aarch64 --count FILE...   Count the instructions that decoding takes there, with NEON and without
  cudarc                    Build and run a crate that chooses cudarc's features for itself
  fuzz [SECONDS [TARGET]]   Fuzz the parsers and the codecs, 600 seconds each
  test [c|python [ARG]...]  Run all tests, or those of one binding; pytest gets the arguments
  test paths                Run the tests of columns and tables on each slower CPU path
  lint                      Check formatting, clippy, rustdoc, ruff, mypy, and that the PTX is current
  sql                       Lint and test gfsst-datafusion, which `test` and `lint` leave out
  wheel [--install]         Build the Python wheel; --install also uses it and the git URL from outside
  bench-python NAME FILE    Time the Python package: a script of crates/gfsst-python/benches
  install-c PREFIX          Build the C library, and install it with its headers under PREFIX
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
        ["bench" | "validate" | "once" | "generate", ..] => return bench::forward(&sh, &arguments),
        ["figures"] => figures::refresh(&sh, "")?,
        ["figures", filter] => figures::refresh(&sh, filter)?,
        ["gpu-kit"] => kit::build(&sh)?,
        ["regress"] => regress::check(&sh)?,
        ["regress", "--update"] => regress::update(&sh)?,
        ["package"] => package::check(&sh)?,
        ["package", "--install"] => package::install(&sh)?,
        ["aarch64", "--count", ref files @ ..] => aarch64::count(&sh, files)?,
        ["aarch64", ref files @ ..] => aarch64::check(&sh, files)?,
        ["cudarc"] => cudarc::check(&sh)?,
        ["fuzz", ref rest @ ..] => fuzz::run(&sh, rest)?,
        ["test"] => checks::test(&sh)?,
        ["test", "paths"] => checks::test_cpu_paths(&sh)?,
        ["test", "c"] => c::test(&sh, &Built::for_tests(&sh)?)?,
        ["test", "python", ref rest @ ..] => python::test(&sh, &Built::for_tests(&sh)?, rest)?,
        ["wheel"] => println!("{}", python::wheel(&sh, "release")?.display()),
        ["wheel", "--install"] => python::install(&sh)?,
        ["bench-python", script, ref rest @ ..] => python::bench(&sh, script, rest)?,
        ["install-c", _] => c::install(&sh, arguments[1].as_ref())?,
        ["lint"] => checks::lint(&sh)?,
        ["sql"] => sql::check(&sh)?,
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
