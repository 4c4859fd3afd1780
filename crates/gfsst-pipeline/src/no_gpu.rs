//! Stands in for `gfsst-gpu` when the `gpu` feature is off. No value of these types can exist.

use gfsst_core::internal::context::Stopwatch;
use gfsst_core::internal::format::{BlockRun, FrameBuilder, Output};

use crate::{Error, Result};

type Streams<'a, 'b> = [(&'a [u8], &'b mut [u8])];

pub enum Gpu {}

impl Gpu {
    pub fn new(_: usize) -> Result<Self> {
        Err(Error::GpuUnavailable("gfsst was built without its `gpu` feature".into()))
    }
}

pub type HostCompressor = Context;
pub type HostDecompressor = Context;

pub enum Context {}

impl Context {
    pub fn new<Options>(gpu: Gpu, _: &Options) -> Result<Self> {
        match gpu {}
    }

    pub fn append(&mut self, _: &mut FrameBuilder, _: &[u8], _: &mut Output) -> Result<()> {
        match *self {}
    }

    pub fn compress_into(&mut self, _: &[u8], _: &mut [u8]) -> Result<usize> {
        match *self {}
    }

    pub fn compress_batch(&mut self, _: &mut Streams, _: &mut Vec<Result<usize>>) {
        match *self {}
    }

    pub fn decode_runs<'a>(
        &mut self,
        _: impl Iterator<Item = Result<BlockRun<'a>>>,
        _: &mut [u8],
    ) -> Result<()> {
        match *self {}
    }

    pub fn decompress_batch(&mut self, _: &mut Streams, _: &mut Vec<Result<usize>>) {
        match *self {}
    }
}

impl AsMut<Stopwatch> for Context {
    fn as_mut(&mut self) -> &mut Stopwatch {
        match *self {}
    }
}
