//! Where a call spent its time.

use std::fmt;
use std::time::{Duration, Instant};

/// A stage of compression or decompression. Each is also a `tracing` span at the debug level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// Sampling the input, choosing segments and training their tables.
    TableGeneration,
    /// Building look-up structures from tables, and reading a frame's headers.
    Precomputation,
    /// Turning bytes into codes. On the CPU this includes block checksums.
    Encoding,
    /// Laying out the frame. On a GPU this includes compaction and block checksums.
    Postprocessing,
    /// Checking blocks and turning codes into bytes.
    Decoding,
}

impl Phase {
    /// The phases in the order in which they run.
    const ALL: [Self; 5] = [
        Self::TableGeneration,
        Self::Precomputation,
        Self::Encoding,
        Self::Postprocessing,
        Self::Decoding,
    ];

    fn span(self) -> tracing::Span {
        match self {
            Self::TableGeneration => tracing::debug_span!("table_generation"),
            Self::Precomputation => tracing::debug_span!("precomputation"),
            Self::Encoding => tracing::debug_span!("encoding"),
            Self::Postprocessing => tracing::debug_span!("postprocessing"),
            Self::Decoding => tracing::debug_span!("decoding"),
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::TableGeneration => "table generation",
            Self::Precomputation => "precomputation",
            Self::Encoding => "encoding",
            Self::Postprocessing => "postprocessing",
            Self::Decoding => "decoding",
        })
    }
}

/// The time that a context's last call, or a stream so far, spent in each phase.
///
/// Kernels are timed by the GPU. Phases overlap there, so they may add up to more than the call.
/// A CPU batch adds up the time of all its threads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    times: [Duration; Phase::ALL.len()],
}

impl Stats {
    /// The time spent in `phase`.
    pub fn time(&self, phase: Phase) -> Duration {
        self.times[phase as usize]
    }

    /// The phases that ran, in order, with their times.
    pub fn phases(&self) -> impl Iterator<Item = (Phase, Duration)> + use<> {
        Phase::ALL.into_iter().zip(self.times).filter(|(_, time)| !time.is_zero())
    }
}

/// Collects [`Stats`].
#[derive(Debug, Default)]
pub struct Stopwatch(Stats);

impl Stopwatch {
    /// Runs `work` in the span of `phase`, and charges its time to it.
    pub fn time<T>(&mut self, phase: Phase, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = Self::in_span(phase, work);
        self.add(phase, start.elapsed());
        result
    }

    /// Runs `work` in the span of `phase`, for a caller with a clock of its own.
    pub fn in_span<T>(phase: Phase, work: impl FnOnce() -> T) -> T {
        phase.span().in_scope(work)
    }

    /// Charges `time` to `phase`.
    pub fn add(&mut self, phase: Phase, time: Duration) {
        self.0.times[phase as usize] += time;
    }

    /// Moves the times of `other` here.
    pub fn absorb(&mut self, other: &mut Self) {
        other.take().phases().for_each(|(phase, time)| self.add(phase, time));
    }

    /// The times so far, which it then forgets.
    pub fn take(&mut self) -> Stats {
        std::mem::take(&mut self.0)
    }

    /// Forgets all times.
    pub fn reset(&mut self) {
        *self = Self::default();
    }

    /// The times so far.
    pub fn stats(&self) -> &Stats {
        &self.0
    }
}
