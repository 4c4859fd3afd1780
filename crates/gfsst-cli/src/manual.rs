//! Completion scripts and the manual page, made from the definitions that `--help` shows.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use crate::args::{Args, EXAMPLES, NOTES};
use crate::output::Output;

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "gfsst", &mut script);
    Ok(Output::stdout()?.write_all(&script)?)
}

pub fn man_page() -> Result<()> {
    let mut page = Vec::new();
    Man::new(Args::command().after_help(None)).render(&mut page)?;
    // Left to the generator, these lines would run together as one paragraph.
    let mut rest = Roff::new();
    for (heading, text) in [("EXAMPLES", EXAMPLES), ("NOTES", NOTES)] {
        rest.control("SH", [heading]).control("nf", []);
        text.lines().for_each(|line| _ = rest.text([roman(line.trim_start())]));
        rest.control("fi", []);
    }
    page.extend(rest.to_roff().bytes());
    Ok(Output::stdout()?.write_all(&page)?)
}
