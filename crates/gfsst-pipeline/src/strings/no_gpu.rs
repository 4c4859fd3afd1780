//! Stands in for `gpu.rs` when the `gpu` feature is off. No value of these types can exist.

use gfsst_strings::backend::PartEncoder;
use gfsst_strings::{Bitmap, Options, Predicate, Strings, Unpacked};

use crate::Result;
use crate::gpu::Gpu;

pub struct GpuStrings(Gpu);

pub struct Uploaded<'a>(&'a Gpu);

impl GpuStrings {
    pub fn new(device: usize) -> Result<Self> {
        Gpu::new(device).map(Self)
    }

    pub fn encoder(&self, _: &Options) -> Result<Box<dyn PartEncoder>> {
        match self.0 {}
    }

    pub fn upload(&mut self, _: &Strings) -> Result<Uploaded<'_>> {
        Ok(Uploaded(&self.0))
    }
}

impl Uploaded<'_> {
    pub fn supports(&self, _: &Predicate) -> bool {
        match *self.0 {}
    }

    pub fn matches(&mut self, _: Predicate, _: Option<&Bitmap>) -> Result<Bitmap> {
        match *self.0 {}
    }

    pub fn unpack(
        &mut self,
        _: Option<&Bitmap>,
        _: &mut dyn FnMut(Unpacked) -> Result<()>,
    ) -> Result<()> {
        match *self.0 {}
    }
}
