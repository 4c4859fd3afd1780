//! Stands in for `gpu.rs` when the `gpu` feature is off. No value of this type can exist.

use std::io::{BufRead, Write};
use std::ops::Range;

use anyhow::{Result, bail};
use gfsst_strings::{Error, Options, Strings};

pub enum GpuLines {}

impl GpuLines {
    pub fn new(_: usize) -> Result<Self> {
        bail!(Error::GpuUnavailable("gfsst was built without its `gpu` feature".into()))
    }

    pub fn compress(self, _: impl BufRead, _: impl Write, _: &Options) -> Result<()> {
        match self {}
    }

    pub fn decompress(&mut self, _: &Strings, _: Option<&mut impl Write>) -> Result<()> {
        match *self {}
    }

    pub fn print(
        &mut self,
        _: &Strings,
        _: Range<usize>,
        _: &[String],
        _: &mut impl Write,
    ) -> Result<usize> {
        match *self {}
    }
}
