//! Takes the place of `mod.rs` in a command that was built without the feature `parquet`.

use std::io::Write;

use anyhow::{Result, bail};

use crate::args::Args;
use crate::input::Input;
use crate::list::TableListing;
use crate::output::Output;
use crate::report::Progress;
use crate::saved::Start;

const ABSENT: &str = "tables need a gfsst that was built with the feature `parquet`";

pub fn import(_: &Args, _: &Input, _: impl Write, _: &mut Progress) -> Result<u64> {
    bail!(ABSENT)
}

pub fn export(
    _: &Args,
    _: &Input,
    _: &Start,
    _: Option<&mut Output>,
    _: &mut Progress,
) -> Result<(u64, u64)> {
    bail!(ABSENT)
}

pub fn describe(_: &Input, _: &Start) -> Result<TableListing> {
    bail!(ABSENT)
}
