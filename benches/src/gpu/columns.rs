//! Rows in Arrow's layout, on the host and as the input or output of a call.

use anyhow::{Context, Result};
use bytemuck::Pod;
use cudarc::driver::{CudaSlice, DeviceRepr};
use gfsst_gpu::DeviceOffset;
use gfsst_strings::{Bitmap, Decoded};

use super::Device;

/// The type of a column's offsets.
pub(super) trait Offset: DeviceOffset + DeviceRepr + Pod + TryFrom<usize> {}
impl Offset for i32 {}
impl Offset for i64 {}

/// Converts offsets or indices to the type that a call takes.
pub(super) fn narrow<O: Offset>(numbers: &[usize]) -> Result<Vec<O>> {
    let convert = |&number| O::try_from(number).ok().context("an offset overflows");
    numbers.iter().map(convert).collect()
}

/// Rows end to end, with one more bound than there are rows.
pub(super) struct Rows {
    pub bytes: Vec<u8>,
    pub bounds: Vec<usize>,
    pub validity: Option<Bitmap>,
}

impl Rows {
    pub fn empty() -> Self {
        Self { bytes: Vec::new(), bounds: vec![0], validity: None }
    }

    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }
}

impl From<Decoded<u64>> for Rows {
    fn from(rows: Decoded<u64>) -> Self {
        let bounds = rows.offsets.iter().map(|&offset| offset as usize).collect();
        Self { bytes: rows.bytes, bounds, validity: rows.validity }
    }
}

/// The buffers of [`Rows`] in device memory.
pub(super) struct RowBuffers<O> {
    pub bytes: CudaSlice<u8>,
    pub offsets: CudaSlice<O>,
    pub validity: Option<CudaSlice<u8>>,
}

impl<O: Offset> RowBuffers<O> {
    pub fn upload(device: &Device, rows: &Rows) -> Result<Self> {
        let validity = rows.validity.as_ref().map(|bits| device.upload(bits.as_bytes()));
        Ok(Self {
            bytes: device.upload(&rows.bytes)?,
            offsets: device.upload(&narrow(&rows.bounds)?)?,
            validity: validity.transpose()?,
        })
    }

    /// An output with just the room for `rows`, so that a sanitizer sees a write past them.
    pub fn room_for(device: &Device, rows: &Rows, has_validity: bool) -> Result<Self> {
        let validity = has_validity.then(|| device.junk(rows.count().div_ceil(8)));
        Ok(Self {
            bytes: device.junk(rows.bytes.len())?,
            offsets: device.junk(rows.bounds.len())?,
            validity: validity.transpose()?,
        })
    }

    /// Compares an output with `expected`, and spoils it for the next call.
    pub fn check(&mut self, device: &Device, expected: &Rows) -> Result<()> {
        device.check_output(&expected.bytes, &mut self.bytes).context("the bytes")?;
        let offsets = narrow(&expected.bounds)?;
        device.check_output(&offsets, &mut self.offsets).context("the offsets")?;
        if let (Some(expected), Some(validity)) = (&expected.validity, &mut self.validity) {
            device.check_output(expected.as_bytes(), validity).context("the validity")?;
        }
        Ok(())
    }
}
