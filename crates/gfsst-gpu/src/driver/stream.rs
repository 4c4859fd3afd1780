//! Streams, launches and events.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::time::Duration;

use cudarc::driver::sys;
use gfsst_core::internal::context::Stopwatch;
use gfsst_core::{Error, Phase, Result};

use super::{Gpu, Kernel, call, count};
use crate::layout::{GROUP_THREADS, GROUP_WARPS};

/// The CUDA stream on which a call works. The call waits for that stream alone.
#[derive(Clone, Copy, Debug)]
pub struct Stream<'a> {
    pub(crate) raw: sys::CUstream,
    /// Its context, where we know it.
    pub(crate) context: Option<sys::CUcontext>,
    owner: PhantomData<&'a ()>,
}

impl Stream<'_> {
    /// The device's default stream.
    pub const DEFAULT: Self = Self { raw: null_mut(), context: None, owner: PhantomData };

    /// Borrows a `CUstream` or `cudaStream_t`.
    ///
    /// # Safety
    ///
    /// For as long as the result is used, `stream` must be a live stream of the primary context of
    /// the device that it is used with.
    pub unsafe fn from_raw(stream: *mut c_void) -> Self {
        Self { raw: stream.cast(), ..Self::DEFAULT }
    }

    /// Runs a call's `work` on `gpu`. Nothing that it queued is still running afterwards, provided
    /// that it ends with a wait when it succeeds.
    pub(crate) fn run<T>(self, gpu: Gpu, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.context.is_some_and(|context| context != gpu.context()) {
            let reason = "the stream is not of this device's primary context";
            return Err(Error::InvalidArgument(reason.into()));
        }
        // The first error is the one to report.
        gpu.enter(|| work().inspect_err(|_| drop(self.wait())))
    }

    pub(crate) fn wait(self) -> Result<()> {
        count(|counts| counts.waits += 1);
        // SAFETY: the stream is live, as its constructors require.
        unsafe { call!(cuStreamSynchronize(self.raw)) }
    }

    /// Queues `kernel` on `groups` groups of `threads`.
    ///
    /// # Safety
    ///
    /// The memory that `params` names must be as the kernel expects until the stream's next wait.
    pub(crate) unsafe fn launch_groups<P>(
        self,
        kernel: &Kernel<P>,
        groups: usize,
        threads: usize,
        params: &P,
    ) -> Result<()> {
        if groups == 0 {
            return Ok(());
        }
        count(|counts| counts.launches += 1);
        let mut arguments = [std::ptr::from_ref(params).cast_mut().cast()];
        // The driver refuses a grid that is too large.
        let (groups, threads) = (groups.try_into().unwrap_or(u32::MAX), threads as u32);
        let (function, arguments) = (kernel.0, arguments.as_mut_ptr());
        // SAFETY: the kernel takes one `P`, which the driver only reads. The rest is the caller's.
        unsafe {
            call!(cuLaunchKernel(
                function,
                groups,
                1,
                1,
                threads,
                1,
                1,
                0,
                self.raw,
                arguments,
                null_mut()
            ))
        }
    }

    /// Queues `kernel` on at least `warps` warps, in groups of the usual size.
    ///
    /// # Safety
    ///
    /// As [`Self::launch_groups`].
    pub(crate) unsafe fn launch<P>(
        self,
        kernel: &Kernel<P>,
        warps: usize,
        params: &P,
    ) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.launch_groups(kernel, warps.div_ceil(GROUP_WARPS), GROUP_THREADS, params) }
    }
}

/// A stream of our own, which does not wait for the default one.
pub struct OwnedStream(Gpu, sys::CUstream);

// SAFETY: the driver lets any thread use a stream.
unsafe impl Send for OwnedStream {}
// SAFETY: and several at once.
unsafe impl Sync for OwnedStream {}

impl OwnedStream {
    pub fn new(gpu: Gpu) -> Result<Self> {
        let (mut raw, flags) = (null_mut(), sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuStreamCreate(&mut raw, flags)) }.map(|()| Self(gpu, raw))
    }

    pub fn get(&self) -> Stream<'_> {
        Stream { raw: self.1, ..Stream::DEFAULT }
    }
}

impl Drop for OwnedStream {
    fn drop(&mut self) {
        // SAFETY: the stream is ours, and is not used again.
        drop(self.0.enter(|| unsafe { call!(cuStreamDestroy_v2(self.1)) }));
    }
}

/// A point in a stream's work.
pub struct Event(Gpu, sys::CUevent);

// SAFETY: the driver lets any thread use an event.
unsafe impl Send for Event {}
// SAFETY: and several at once.
unsafe impl Sync for Event {}

impl Event {
    pub fn new(gpu: Gpu) -> Result<Self> {
        let mut raw = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuEventCreate(&mut raw, 0)) }.map(|()| Self(gpu, raw))
    }

    pub fn record(&self, stream: Stream) -> Result<()> {
        // SAFETY: the event and the stream are live.
        unsafe { call!(cuEventRecord(self.1, stream.raw)) }
    }

    pub fn wait(&self) -> Result<()> {
        count(|counts| counts.waits += 1);
        // SAFETY: the event is live.
        unsafe { call!(cuEventSynchronize(self.1)) }
    }

    fn since(&self, start: &Self) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: both events are live, and the pointer is to a local.
        unsafe { call!(cuEventElapsedTime(&mut milliseconds, start.1, self.1)) }?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is ours, and is not used again.
        drop(self.0.enter(|| unsafe { call!(cuEventDestroy_v2(self.1)) }));
    }
}

/// Times phases on the host and on the device.
pub struct Timer {
    gpu: Gpu,
    pub stopwatch: Stopwatch,
    events: Vec<[Event; 2]>,
    /// The phase of each pair of events in use.
    pending: Vec<Phase>,
}

impl Timer {
    pub fn new(gpu: Gpu) -> Self {
        Self { gpu, stopwatch: Stopwatch::default(), events: Vec::new(), pending: Vec::new() }
    }

    pub fn reset(&mut self) {
        self.stopwatch.reset();
        self.pending.clear();
    }

    /// Charges to `phase` the device's time for what `queue` puts on `stream`.
    pub fn on_device(
        &mut self,
        stream: Stream,
        phase: Phase,
        queue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if self.events.len() == self.pending.len() {
            self.events.push([Event::new(self.gpu)?, Event::new(self.gpu)?]);
        }
        let [start, end] = &self.events[self.pending.len()];
        start.record(stream)?;
        Stopwatch::in_span(phase, queue)?;
        end.record(stream)?;
        self.pending.push(phase);
        Ok(())
    }

    /// Moves the device's times to the stopwatch. Call it after a wait.
    pub fn collect(&mut self) -> Result<()> {
        for (phase, [start, end]) in self.pending.drain(..).zip(&self.events) {
            self.stopwatch.add(phase, end.since(start)?);
        }
        Ok(())
    }
}
