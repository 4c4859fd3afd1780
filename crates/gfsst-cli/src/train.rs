//! Trains one table on all inputs.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use gfsst_pipeline::SymbolTable;
use tempfile::{SpooledData, SpooledTempFile};

use crate::args::Args;
use crate::files::Files;
use crate::input::{self, Input, MIN_MAPPED_LEN, Mapped};
use crate::output::Target;

pub fn train(args: &Args, files: &Files) -> Result<ExitCode> {
    if let Some(code) = files.report_failures() {
        return Ok(code);
    }
    let target = Target::from_flags(args).context("--train needs -o TABLE, or -c")?;
    let mut output = target.open(args, files, false)?.for_compressed(args)?;
    let is_long = |path: &PathBuf| path.metadata().is_ok_and(|m| m.len() >= MIN_MAPPED_LEN);
    let table = match &files.paths[..] {
        // Training reads only a sample, so one long file is mapped where it lies.
        [path] if !input::is_stdin(path) && is_long(path) => {
            let table = Input::open(path).and_then(|input| train_in_place(args, &input));
            table.with_context(|| input::name(path))?
        }
        paths => train_on_joined(args, paths)?,
    };
    output.write_all(&table.to_bytes())?;
    output.commit(None, false)?;
    Ok(ExitCode::SUCCESS)
}

fn train_in_place(args: &Args, input: &Input) -> Result<SymbolTable> {
    let (file, metadata) = input.regular().context("it is not a regular file")?;
    let table = train_on_mapped(args, file, metadata.len());
    input.check_unchanged()?;
    table
}

fn train_on_joined(args: &Args, paths: &[PathBuf]) -> Result<SymbolTable> {
    let (mut joined, mut len) = (SpooledTempFile::new(MIN_MAPPED_LEN as usize), 0);
    for path in paths {
        let mut add = || -> Result<()> {
            let input = Input::open(path)?;
            len += io::copy(&mut &input, &mut joined).context("cannot copy to a temporary file")?;
            Ok(input.check_unchanged()?)
        };
        add().with_context(|| input::name(path))?;
    }
    match joined.into_inner() {
        SpooledData::InMemory(bytes) => train_on(args, bytes.get_ref()),
        SpooledData::OnDisk(file) => train_on_mapped(args, &file, len),
    }
}

fn train_on_mapped(args: &Args, file: &File, len: u64) -> Result<SymbolTable> {
    let map = Mapped::new(file, 0, len.try_into()?)?;
    let table = train_on(args, &map)?;
    Mapped::check_none_lost()?;
    Ok(table)
}

fn train_on(args: &Args, bytes: &[u8]) -> Result<SymbolTable> {
    ensure!(!bytes.is_empty(), "there is nothing to train on: the input is empty");
    let table = SymbolTable::train(bytes, args.level().into());
    tracing::info!("{} symbols from {} bytes", table.len(), bytes.len());
    Ok(table)
}
