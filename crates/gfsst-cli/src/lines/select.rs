//! `--rows` and `--like`: prints chosen lines of a file from `--lines`, and reads no more than that takes.

use std::io::Write;

use anyhow::{Result, ensure};
use gfsst_strings::{Reader, Strings};

use super::listing::Listing;
use super::printer::{Printer, Test};
use crate::args::Args;
use crate::input::Input;
use crate::saved::Start;

/// Writes the lines that `--rows` and `--like` choose, each followed by a newline.
pub fn print(
    args: &Args,
    input: &Input,
    start: &Start,
    sink: &mut (impl Write + Send),
) -> Result<()> {
    let test = Test::Like(&args.like, super::context(args)?.into());
    ensure!(start.is_strings(), "was not made with --lines, so it has no rows; try --grep");
    let mut printer = Printer::new(test, Listing::plain(sink));
    if let Some(rows) = &args.rows {
        printer.keep_to(rows.clone());
    }
    match input.seekable() {
        Some(file) => {
            printer.print_columns([Strings::open(file.try_clone()?)?.with_threads(args.threads)])?
        }
        // A pipe comes a part at a time.
        None => printer.print_columns(Reader::new(start.whole()).with_threads(args.threads)?)?,
    }
    printer.finish().map(drop)
}
