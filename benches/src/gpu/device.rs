//! The GPU, and the buffers that benchmarks keep on it.

use std::sync::Arc;

use anyhow::{Result, ensure};
use bytemuck::{Pod, cast_slice};
use cudarc::driver::result::{malloc_sync, memset_d8_async};
use cudarc::driver::{
    CudaContext, CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceRepr, profiler_start,
    profiler_stop,
};
use gfsst_gpu::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Element, Gpu, Stream};

use crate::mismatch::ensure_same_from;

/// The byte that fills an output before a call. Zeros would hide padding that was never written.
pub(super) const JUNK: u8 = 0xA5;

/// The first GPU, with one stream for all work.
#[derive(Clone)]
pub struct Device {
    pub(super) gpu: Gpu,
    pub(super) stream: Arc<CudaStream>,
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

    /// Fails if the device can no longer work, as after a kernel's fault.
    pub(crate) fn probe(&self) -> Result<()> {
        self.junk::<u8>(1).map(drop)
    }

    /// The driver's name for it.
    pub fn name(&self) -> &str {
        self.gpu.name()
    }

    /// Whether the kernels run on the CPU, so that no timing means anything.
    pub fn is_stand_in(&self) -> bool {
        ["emulator", "simulated"].iter().any(|word| self.name().contains(word))
    }

    /// The bytes of memory on the card.
    pub(crate) fn memory(&self) -> Result<usize> {
        Ok(self.stream.context().mem_get_info()?.1)
    }

    pub(crate) fn wait(&self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    /// Runs `work` where a profiler that is told to wait for its start signal sees it.
    pub(crate) fn profile<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.stream.context().bind_to_thread()?;
        profiler_start()?;
        let result = work();
        profiler_stop()?;
        result
    }

    /// Room for `len` items, filled with junk. It is a plain allocation, since hardware
    /// decompressors cannot use those of the stream's pool.
    pub(crate) fn junk<T: Pod>(&self, len: usize) -> Result<CudaSlice<T>> {
        self.stream.context().bind_to_thread()?;
        let bytes = len * size_of::<T>();
        // SAFETY: the allocation is new and holds `len` items, for which any bytes are valid.
        let mut items = unsafe { self.stream.upgrade_device_ptr(malloc_sync(bytes.max(1))?, len) };
        self.spoil(&mut items).map(|()| items)
    }

    /// Fills an output with junk, so that a call which writes nothing cannot pass its check.
    pub(crate) fn spoil<T: Pod>(&self, items: &mut CudaSlice<T>) -> Result<()> {
        // SAFETY: the range is that of `items`, which are borrowed exclusively.
        unsafe { self.spoil_range(self.address(items), items.num_bytes()) }
    }

    /// As [`Self::spoil`], for a buffer whose calls have all been waited for.
    pub(crate) fn spoil_buffer(&self, buffer: &mut DeviceBuffer) -> Result<()> {
        // SAFETY: the range is that of `buffer`, which is borrowed exclusively.
        unsafe { self.spoil_range(buffer.address(), buffer.len()) }
    }

    /// # Safety
    ///
    /// The range must be device memory that nothing else is using.
    unsafe fn spoil_range(&self, address: u64, len: usize) -> Result<()> {
        if len > 0 {
            self.stream.context().bind_to_thread()?;
            // SAFETY: the caller's promise.
            unsafe { memset_d8_async(address, JUNK, len, self.stream.cu_stream()) }?;
        }
        self.wait()
    }

    pub(crate) fn upload<T: Pod + DeviceRepr>(&self, items: &[T]) -> Result<CudaSlice<T>> {
        let mut copy = self.junk(items.len())?;
        self.stream.memcpy_htod(items, &mut copy)?;
        self.wait().map(|()| copy)
    }

    pub(crate) fn download<T: DeviceRepr>(&self, items: &impl DevicePtr<T>) -> Result<Vec<T>> {
        let copy = self.stream.clone_dtoh(items)?;
        self.stream.synchronize()?;
        Ok(copy)
    }

    /// Fails unless `items` start with `expected`. Gigabytes come back through one small buffer.
    pub(crate) fn ensure_starts_with<T: Pod + DeviceRepr>(
        &self,
        expected: &[T],
        items: &CudaSlice<T>,
    ) -> Result<()> {
        const PIECE_LEN: usize = 16 << 20;
        ensure!(items.len() >= expected.len(), "the output is too short");
        let mut buffer = vec![T::zeroed(); PIECE_LEN.min(expected.len())];
        for (start, expected) in (0..).step_by(PIECE_LEN).zip(expected.chunks(PIECE_LEN)) {
            let found = &mut buffer[..expected.len()];
            self.stream.memcpy_dtoh(&items.slice(start..start + found.len()), found)?;
            self.wait()?;
            ensure_same_from(start * size_of::<T>(), cast_slice(expected), cast_slice(found))?;
        }
        Ok(())
    }

    /// Checks an output as [`Self::ensure_starts_with`] does, and then spoils it for the next call.
    pub(crate) fn check_output<T: Pod + DeviceRepr>(
        &self,
        expected: &[T],
        output: &mut CudaSlice<T>,
    ) -> Result<()> {
        self.ensure_starts_with(expected, output)?;
        self.spoil(output)
    }

    pub(crate) fn copy(&self, from: &CudaSlice<u8>, to: &mut CudaSlice<u8>) -> Result<()> {
        self.stream.memcpy_dtod(from, to)?;
        self.wait()
    }

    pub(super) fn address<T>(&self, items: &CudaSlice<T>) -> u64 {
        items.device_ptr(&self.stream).0
    }

    pub(super) fn stream(&self) -> Stream<'_> {
        Stream::from_cudarc(&self.stream)
    }

    pub(super) fn lend<'a, T: Element>(
        &'a self,
        items: &'a impl DevicePtr<T>,
    ) -> DeviceSlice<'a, T> {
        DeviceSlice::from_cudarc(items, &self.stream)
    }

    pub(super) fn lend_mut<'a, T: Element>(
        &'a self,
        items: &'a mut impl DevicePtrMut<T>,
    ) -> DeviceSliceMut<'a, T> {
        DeviceSliceMut::from_cudarc(items, &self.stream)
    }
}
