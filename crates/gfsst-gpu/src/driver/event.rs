//! Events, and the timer that is made of them.

use std::ptr::null_mut;
use std::time::Duration;

use cudarc::driver::sys::{self, CUevent_flags};
use gfsst_core::internal::context::Stopwatch;
use gfsst_core::{Phase, Result};

use super::{Api, Gpu, Status, Stream, call, count};

/// A point in a stream's work.
pub struct Event(Gpu, sys::CUevent);

// SAFETY: the driver lets any thread use an event.
unsafe impl Send for Event {}
// SAFETY: and several at once.
unsafe impl Sync for Event {}

impl Event {
    /// An event that keeps no time, which makes it cheaper to record and to wait for.
    pub fn new(gpu: Gpu) -> Result<Self> {
        Self::with_flags(gpu, CUevent_flags::CU_EVENT_DISABLE_TIMING)
    }

    fn timed(gpu: Gpu) -> Result<Self> {
        Self::with_flags(gpu, CUevent_flags::CU_EVENT_DEFAULT)
    }

    fn with_flags(gpu: Gpu, flags: CUevent_flags) -> Result<Self> {
        let mut raw = null_mut();
        // SAFETY: the pointer is to a local.
        gpu.enter(|| unsafe { call!(cuEventCreate(&mut raw, flags as u32)) })?;
        Ok(Self(gpu, raw))
    }

    pub(super) fn gpu(&self) -> Gpu {
        self.0
    }

    pub(super) fn raw(&self) -> sys::CUevent {
        self.1
    }

    pub fn record(&self, stream: Stream) -> Result<()> {
        // SAFETY: the event and the stream are live.
        unsafe { call!(cuEventRecord(self.1, stream.raw)) }
    }

    pub fn wait(&self) -> Result<()> {
        count(|counts| counts.waits += 1);
        // SAFETY: the event is live.
        self.0.enter(|| unsafe { call!(cuEventSynchronize(self.1)) })
    }

    /// Whether the work before its latest record has ended. True if it has no record.
    pub fn is_done(&self) -> Result<bool> {
        let api = Api::get();
        // SAFETY: the event is live.
        self.0.enter(|| match unsafe { (api.cuEventQuery)(self.1) } {
            Status::NOT_READY => Ok(false),
            status => api.check("cuEventQuery", status).map(|()| true),
        })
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
            self.events.push([Event::timed(self.gpu)?, Event::timed(self.gpu)?]);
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
