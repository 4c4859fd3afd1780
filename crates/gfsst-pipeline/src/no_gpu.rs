//! Stands in for `gpu/` when the `gpu` feature is off. No value of these types can exist.

use gfsst_codec::frame::{BlockRun, FrameBuilder};
use gfsst_codec::pool::Pool;
use gfsst_codec::stats::Stopwatch;

use crate::{Error, Result};

type Streams<'a, 'b> = [(&'a [u8], &'b mut [u8])];
type Put<'a> = dyn FnMut(&[u8]) + 'a;

pub enum Gpu {}

impl Gpu {
    pub fn new(_: usize) -> Result<Self> {
        Err(Error::GpuUnavailable("gfsst was built without its `gpu` feature".into()))
    }
}

pub type GpuCompressor = Context;
pub type GpuDecompressor = Context;

pub enum Context {}

impl Context {
    pub fn new<Options>(gpu: Gpu, _: &Options) -> Result<Self> {
        match gpu {}
    }

    pub fn compress_into(&mut self, _: &Pool, _: &[u8], _: &mut [u8]) -> Result<usize> {
        match *self {}
    }

    pub fn compress_batch(&mut self, _: &Pool, _: &mut Streams, _: &mut Vec<Result<usize>>) {
        match *self {}
    }

    pub fn restart(&mut self) {
        match *self {}
    }

    pub fn append(
        &mut self,
        _: &Pool,
        _: &mut FrameBuilder,
        _: &[u8],
        _: bool,
        _: &mut Put,
    ) -> Result<()> {
        match *self {}
    }

    pub fn drain(&mut self, _: &mut FrameBuilder, _: &mut Put) -> Result<()> {
        match *self {}
    }

    pub fn recover(&self) -> Result<Vec<u8>> {
        match *self {}
    }

    pub fn decode<'a, 'file, Runs: Iterator<Item = Result<BlockRun<'file>>>>(
        &mut self,
        _: &Pool,
        _: usize,
        _: impl Iterator<Item = (usize, Runs, &'a mut [u8])>,
        _: &mut dyn FnMut(usize),
    ) -> Result<()> {
        match *self {}
    }
}

impl AsMut<Stopwatch> for Context {
    fn as_mut(&mut self) -> &mut Stopwatch {
        match *self {}
    }
}
