//! The `gfsst` command.

mod args;
mod convert;
mod files;
mod identity;
mod input;
mod joined;
mod lines;
mod list;
mod manual;
mod names;
mod output;
mod report;
mod saved;
#[cfg(unix)]
mod signals;
mod spool;
mod stream;
#[cfg_attr(not(feature = "parquet"), path = "table/absent.rs")]
mod table;
mod train;

use std::process::ExitCode;

use anyhow::{Result, ensure};

use self::args::Args;
use self::convert::Converter;
use self::files::Files;
use self::output::Target;

fn main() -> ExitCode {
    #[cfg(unix)]
    signals::install();
    let args = Args::from_command_line();
    report::start(&args);
    run(&args).unwrap_or_else(|error| report::failure(&error))
}

fn run(args: &Args) -> Result<ExitCode> {
    if let Some(shell) = args.completions {
        return manual::completions(shell).map(|()| ExitCode::SUCCESS);
    }
    if args.man {
        return manual::man_page().map(|()| ExitCode::SUCCESS);
    }
    let files = &Files::find(args);
    if let Some(code) = files.refuse_input_as_stderr() {
        return Ok(code);
    }
    if let Some(target) = shared_target(args, files) {
        target.refuse(files)?;
    }
    if args.train {
        return train::train(args, files);
    }
    if args.list {
        return list::list(args, files);
    }
    if !args.grep.is_empty() {
        return lines::grep::run(args, files);
    }
    ensure!(
        args.output.is_none() || files.paths.len() == 1,
        "-o takes one input, not {}; use -c to join the outputs of several",
        files.paths.len()
    );
    let converter = Converter { args, files };
    Ok(if let Some(range) = &args.range {
        let table = convert::table_for_reading(args);
        files.for_each(|path| converter.extract(path, range.clone(), table.clone()))
    } else if args.selects_rows() {
        files.for_each(|path| converter.select(path))
    } else if args.reads_compressed() {
        let mut decompressor = convert::decompressor(args, convert::table_for_reading(args))?;
        files.for_each(|path| converter.decompress(path, &mut decompressor))
    } else if args.parquet {
        files.for_each(|path| converter.import(path))
    } else {
        let mut compressor = (!args.lines).then(|| convert::compressor(args)).transpose()?;
        files.for_each(|path| converter.compress(path, compressor.as_mut()))
    })
}

/// The output that is not one input's own, if there is one. It is checked before any work starts.
fn shared_target(args: &Args, files: &Files) -> Option<Target> {
    let is_filter = files.paths.iter().any(|path| input::is_stdin(path));
    let prints = args.list || args.range.is_some() || args.selects_rows() || !args.grep.is_empty();
    let by_default = (prints || is_filter).then_some(Target::Stdout);
    Target::from_flags(args).or(by_default).filter(|_| !args.test)
}
