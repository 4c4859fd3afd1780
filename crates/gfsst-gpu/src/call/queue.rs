//! The caller's choices for a call that never waits.

use crate::{DeviceSliceMut, Outcome, Stream};

/// Where a call that never waits is queued, with the scratch and outcomes that the caller lends it.
///
/// Such a call returns once its work is on the stream, and allocates only to grow its context.
/// Nothing needs to be kept or awaited for safety's sake:
///
/// - A [`DeviceBuffer`](crate::DeviceBuffer) remembers its queued work. Later calls follow that
///   work on any stream, reading the buffer waits for it, and its memory outlasts it.
/// - A context's calls run one after another, even on different streams.
/// - Memory from `from_raw_parts` counts as used until the work has ended.
/// - cudarc cannot learn of our work, so a call on memory from `from_cudarc` does wait.
#[derive(Debug)]
pub struct Queue<'a> {
    pub(super) stream: Stream<'a>,
    pub(super) scratch: Option<DeviceSliceMut<'a>>,
    pub(super) outcomes: Option<DeviceSliceMut<'a, Outcome>>,
}

impl<'a> Queue<'a> {
    /// A call on `stream`, with the context's own scratch.
    pub fn new(stream: Stream<'a>) -> Self {
        Self { stream, scratch: None, outcomes: None }
    }

    /// Has the call work in `scratch`, at any alignment. Each context says how much it needs, and
    /// refuses a call for which that is too little.
    #[must_use]
    pub fn with_scratch(self, scratch: DeviceSliceMut<'a>) -> Self {
        Self { scratch: Some(scratch), ..self }
    }

    /// Has the call leave each job's outcome at the start of `outcomes`, for later work on the stream.
    #[must_use]
    pub fn with_outcomes(self, outcomes: DeviceSliceMut<'a, Outcome>) -> Self {
        Self { outcomes: Some(outcomes), ..self }
    }
}
