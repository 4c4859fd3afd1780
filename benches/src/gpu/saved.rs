//! Calls that load a column from saved bytes in device memory, and save it there.

use std::rc::Rc;

use anyhow::{Context, Result};
use cudarc::driver::CudaSlice;
use gfsst_gpu::DeviceStrings;
use gfsst_strings::Strings;

use super::{Call, Device, Loader};
use crate::mismatch::ensure_same;

pub(super) fn loading<'a>(strings: &Strings) -> Result<Loader<'a>> {
    let expected = Rc::new(strings.to_bytes()?);
    Ok(Box::new(move |device: &Device| {
        let saved = device.upload(&expected)?;
        Ok(Box::new(LoadCall {
            device: device.clone(),
            saved,
            loaded: None,
            expected: expected.clone(),
        }))
    }))
}

pub(super) fn saving<'a>(strings: &Strings) -> Result<Loader<'a>> {
    let (expected, strings) = (Rc::new(strings.to_bytes()?), strings.clone());
    Ok(Box::new(move |device: &Device| {
        Ok(Box::new(SaveCall {
            device: device.clone(),
            strings: DeviceStrings::upload(device.gpu, &strings)?,
            saved: device.junk(expected.len())?,
            expected: expected.clone(),
        }))
    }))
}

struct LoadCall {
    device: Device,
    saved: CudaSlice<u8>,
    loaded: Option<DeviceStrings>,
    expected: Rc<Vec<u8>>,
}

impl Call for LoadCall {
    fn run(&mut self) -> Result<()> {
        // The last column goes first, so that its memory can be used again.
        self.loaded = None;
        let device = &self.device;
        self.loaded =
            Some(DeviceStrings::load(device.gpu, device.stream(), device.lend(&self.saved))?);
        device.wait()
    }

    fn check(&mut self) -> Result<()> {
        let loaded = self.loaded.as_ref().context("nothing was loaded")?;
        ensure_same(&self.expected, &loaded.download()?.to_bytes()?)
    }
}

struct SaveCall {
    device: Device,
    strings: DeviceStrings,
    saved: CudaSlice<u8>,
    expected: Rc<Vec<u8>>,
}

impl Call for SaveCall {
    fn run(&mut self) -> Result<()> {
        // A call on memory of cudarc waits.
        self.strings.queue_save(self.device.stream(), self.device.lend_mut(&mut self.saved))?;
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        self.device.check_output(&self.expected, &mut self.saved)
    }
}
