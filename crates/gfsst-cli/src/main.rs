//! The `gfsst` command.

mod args;
mod convert;
mod input;
mod list;
mod output;
mod report;
#[cfg(unix)]
mod signals;
mod train;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{CommandFactory, Parser};

use self::args::Args;

/// The name of standard input or standard output on the command line.
const STANDARD_STREAM: &str = "-";

fn main() -> ExitCode {
    #[cfg(unix)]
    signals::install();
    let mut args = Args::parse();
    if args.files.is_empty() {
        args.files.push(STANDARD_STREAM.into());
    }
    report::start(&args);
    run(&args).unwrap_or_else(|error| report::failure(&error))
}

fn run(args: &Args) -> Result<ExitCode> {
    if let Some(shell) = args.completions {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Args::command(), "gfsst", &mut script);
        io::stdout().write_all(&script)?;
        return Ok(ExitCode::SUCCESS);
    }
    if args.train {
        return train::train(args).map(|()| ExitCode::SUCCESS);
    }
    if args.list {
        return list::list(args);
    }
    ensure!(
        args.output.is_none() || args.files.len() == 1,
        "-o takes one input; use -c to join the outputs of several"
    );
    Ok(if let Some(range) = &args.range {
        for_each_file(&args.files, |path| convert::extract(args, path, range.clone()))
    } else if args.decompress || args.test {
        let mut decompressor = convert::decompressor(args)?;
        for_each_file(&args.files, |path| convert::decompress(args, path, &mut decompressor))
    } else {
        let mut compressor = convert::compressor(args)?;
        for_each_file(&args.files, |path| convert::compress(args, path, &mut compressor))
    })
}

/// Reports each file that fails, and goes on with the rest.
fn for_each_file(paths: &[PathBuf], mut work: impl FnMut(&Path) -> Result<()>) -> ExitCode {
    let mut code = ExitCode::SUCCESS;
    for path in paths {
        if let Err(error) = work(path).with_context(|| input::name(path)) {
            code = report::failure(&error);
        }
    }
    code
}
