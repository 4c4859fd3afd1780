//! Input and output in device memory, and the calls on them that are timed or validated.

pub mod frames;
pub mod nvcomp;
pub mod rows;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{
    CudaContext, CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceRepr, ValidAsZeroBits,
};
use gfsst_gpu::{DeviceSlice, DeviceSliceMut, Element, Gpu, Stream};

/// The first GPU, with one stream for all work.
#[derive(Clone)]
pub struct Device {
    gpu: Gpu,
    stream: Arc<CudaStream>,
}

impl Device {
    /// Opens the device, or says what is missing.
    pub fn open() -> Result<Self> {
        let gpu = Gpu::new(0)?;
        let context = CudaContext::new(0)?;
        // SAFETY: all work is on one stream, which orders it.
        unsafe { context.disable_event_tracking() };
        Ok(Self { gpu, stream: context.new_stream()? })
    }

    /// The driver's name for it.
    pub fn name(&self) -> &str {
        self.gpu.name()
    }

    /// Whether the kernels run on the CPU, so that no timing means anything.
    pub fn is_stand_in(&self) -> bool {
        ["emulator", "simulated"].iter().any(|word| self.name().contains(word))
    }

    /// Runs `work`, and returns the time between CUDA events on either side of it.
    pub(crate) fn time<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(Duration, T)> {
        let event = || self.stream.context().new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        let (start, end) = (event()?, event()?);
        start.record(&self.stream)?;
        // On an idle GPU the clock must be running before the host starts its share of the work.
        start.synchronize()?;
        let result = work()?;
        end.record(&self.stream)?;
        Ok((Duration::from_secs_f64(f64::from(start.elapsed_ms(&end)?) / 1e3), result))
    }

    pub(crate) fn zeros<T: DeviceRepr + ValidAsZeroBits>(
        &self,
        len: usize,
    ) -> Result<CudaSlice<T>> {
        Ok(self.stream.alloc_zeros(len)?)
    }

    pub(crate) fn upload<T: DeviceRepr>(&self, items: &[T]) -> Result<CudaSlice<T>> {
        let copy = self.stream.clone_htod(items)?;
        self.stream.synchronize()?;
        Ok(copy)
    }

    pub(crate) fn download<T: DeviceRepr>(&self, items: &impl DevicePtr<T>) -> Result<Vec<T>> {
        let copy = self.stream.clone_dtoh(items)?;
        self.stream.synchronize()?;
        Ok(copy)
    }

    pub(crate) fn copy(&self, from: &CudaSlice<u8>, to: &mut CudaSlice<u8>) -> Result<()> {
        Ok(self.stream.memcpy_dtod(from, to)?)
    }

    fn address<T>(&self, items: &CudaSlice<T>) -> u64 {
        items.device_ptr(&self.stream).0
    }

    fn stream(&self) -> Stream<'_> {
        Stream::from_cudarc(&self.stream)
    }

    fn lend<'a, T: Element>(&'a self, items: &'a impl DevicePtr<T>) -> DeviceSlice<'a, T> {
        DeviceSlice::from_cudarc(items, &self.stream)
    }

    fn lend_mut<'a, T: Element>(
        &'a self,
        items: &'a mut impl DevicePtrMut<T>,
    ) -> DeviceSliceMut<'a, T> {
        DeviceSliceMut::from_cudarc(items, &self.stream)
    }
}
