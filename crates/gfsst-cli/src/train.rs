//! Trains one table on all inputs.

use std::fs::File;
use std::io::{self, Write};

use anyhow::{Context, Result, bail, ensure};
use gfsst_pipeline::SymbolTable;

use crate::args::Args;
use crate::input::{self, Input};
use crate::output::Target;

pub fn train(args: &Args) -> Result<()> {
    let target = Target::choose(args, || bail!("--train needs -o TABLE, or -c"))?;
    let mut output = target.open(args, false)?.for_compressed(args)?;

    // Training reads only a sample, so one file is mapped where it lies. Others are joined first.
    let mut joined: Option<File> = None;
    for path in &args.files {
        let mut add = || -> Result<()> {
            let input = Input::open(path)?;
            target.refuse(&input)?;
            match &mut joined {
                Some(joined) => drop(io::copy(&mut &input, joined)?),
                None if args.files.len() == 1 => joined = Some(input.to_seekable()?),
                None => joined = Some(input.to_temporary()?),
            }
            Ok(())
        };
        add().with_context(|| input::name(path))?;
    }
    let joined = joined.context("there is no input")?;
    let len = usize::try_from(joined.metadata()?.len())?;
    ensure!(len > 0, "there is nothing to train on: the input is empty");

    let table = SymbolTable::train(&input::map(&joined, 0, len)?, args.level.into());
    output.write_all(&table.to_bytes())?;
    output.commit(None, false)?;
    tracing::info!("{} symbols from {len} bytes", table.len());
    Ok(())
}
