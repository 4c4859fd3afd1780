//! The call that builds `Strings` in device memory.

use std::rc::Rc;

use anyhow::{Context, Result};
use gfsst_gpu::{DeviceBuilder, DeviceRows, DeviceStrings};
use gfsst_strings::Options;

use super::columns::{Offset, RowBuffers, Rows};
use super::{Call, Device};
use crate::mismatch::ensure_same;

/// Rows, and the saved form of the column that the CPU makes of them under `options`.
pub(super) struct Build {
    pub rows: Rows,
    pub options: Options,
    pub saved: Vec<u8>,
}

pub(super) struct BuildCall<O> {
    device: Device,
    build: Rc<Build>,
    builder: DeviceBuilder,
    input: RowBuffers<O>,
    built: Option<DeviceStrings>,
}

impl<O: Offset> BuildCall<O> {
    pub fn new(device: &Device, build: Rc<Build>) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            builder: DeviceBuilder::new(device.gpu, &build.options)?,
            input: RowBuffers::upload(device, &build.rows)?,
            built: None,
            build,
        })
    }
}

impl<O: Offset> Call for BuildCall<O> {
    /// Builds the column, in the memory of the last one.
    fn run(&mut self) -> Result<()> {
        let Self { device, input, .. } = self;
        let mut rows = DeviceRows::new(device.lend(&input.bytes), device.lend(&input.offsets));
        if let Some(validity) = &input.validity {
            rows = rows.with_validity(device.lend(validity), 0);
        }
        match &mut self.built {
            Some(built) => self.builder.encode_into(device.stream(), rows, built)?,
            None => self.built = Some(self.builder.encode(device.stream(), rows)?),
        }
        Ok(())
    }

    /// A column's memory is the library's own, so this cannot fill it with junk.
    fn check(&mut self) -> Result<()> {
        let built = self.built.as_ref().context("nothing has been built")?;
        ensure_same(&self.build.saved, &built.download()?.to_bytes()?)
    }
}
