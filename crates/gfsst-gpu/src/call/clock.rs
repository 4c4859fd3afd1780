//! Times a call's phases. Kernels note the device's clock as they start, which costs nothing,
//! where events between them would cost microseconds.

use std::time::Duration;

use gfsst_codec::stats::Stopwatch;
use gfsst_core::{Phase, Result, Stats};

use crate::driver::{Completion, Pinned};

const MAX_STAMPS: usize = 8;

pub struct Clock {
    /// Also takes the time of the host's share of the work.
    pub stopwatch: Stopwatch,
    stamps: Pinned<u64>,
    /// The phase that starts at each stamp. One more stamp ends the last.
    phases: Vec<Phase>,
}

impl Clock {
    pub(super) fn new(done: &Completion) -> Self {
        Self { stopwatch: Stopwatch::default(), stamps: Pinned::new(done), phases: Vec::new() }
    }

    pub(super) fn clear(&mut self) {
        self.stopwatch.reset();
        self.phases.clear();
    }

    /// Readies it for a call.
    pub(super) fn reset(&mut self) -> Result<()> {
        self.clear();
        self.stamps.resize(MAX_STAMPS)
    }

    /// Where a kernel must note the start of `phase`.
    pub fn start(&mut self, phase: Phase) -> u64 {
        let address = self.end();
        self.phases.push(phase);
        address
    }

    /// Where a kernel must note the end of the last phase.
    pub fn end(&self) -> u64 {
        assert!(self.phases.len() < MAX_STAMPS);
        self.stamps.address(self.phases.len())
    }

    /// Reads the stamps, once the call has ended.
    pub(super) fn collect(&mut self) {
        for (phase, stamps) in self.phases.drain(..).zip(self.stamps.windows(2)) {
            // Older cards tick once a microsecond, and a phase of no time counts as not run.
            let nanoseconds = stamps[1].saturating_sub(stamps[0]).max(1);
            self.stopwatch.add(phase, Duration::from_nanos(nanoseconds));
        }
    }

    pub(super) fn stats(&self) -> &Stats {
        self.stopwatch.stats()
    }
}
