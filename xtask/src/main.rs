//! Development tasks, run as `cargo xtask`.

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

  ptx [--check]    Compile kernels/ to the committed PTX, or check that it is current";

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let sh = Shell::new()?;
    sh.change_dir(root());
    match arguments[..] {
        ["ptx"] => ptx::compile(&sh),
        ["ptx", "--check"] => ptx::check(&sh),
        [] | ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => bail!("unknown task `{}`\n\n{USAGE}", arguments.join(" ")),
    }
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
