//! Cuts device input into the CPU's segments, from samples gathered on the device.

use std::ops::Range;

use gfsst_core::Result;
use gfsst_core::internal::context::{Pool, Recipe};
use gfsst_core::internal::train::{Trainer, probe_ranges, sample_ranges};

use super::engine::Frame;
use crate::driver::{Gpu, Stream};
use crate::transfer::Transfer;

/// A window of a frame's input, or a segment cut from one.
#[derive(Clone)]
pub struct Piece {
    pub frame: usize,
    pub address: u64,
    pub len: usize,
    probes: Range<usize>,
    sample: Range<usize>,
    /// Which of the two transfers holds the sample.
    round: usize,
}

pub struct Plan {
    windows: Vec<Piece>,
    window_ends: Vec<Vec<usize>>,
    pub segments: Vec<Piece>,
    /// The first round takes each window's probes and, as most are not cut, its sample too. The
    /// second samples the segments of those that are.
    rounds: [Transfer; 2],
}

impl Plan {
    pub fn new(gpu: Gpu) -> Self {
        let (windows, window_ends, segments) = Default::default();
        Self { windows, window_ends, segments, rounds: [Transfer::new(gpu), Transfer::new(gpu)] }
    }

    pub fn sample(&self, segment: &Piece) -> &[u8] {
        &self.rounds[segment.round].staged()[segment.sample.clone()]
    }

    /// Finds the segments of `frames`, and their samples unless the recipe has a table.
    ///
    /// # Safety
    ///
    /// The frames' inputs must be readable device memory.
    pub unsafe fn make(
        &mut self,
        stream: Stream,
        recipe: &Recipe,
        pool: &Pool,
        trainers: &mut Vec<Trainer>,
        frames: &[Frame],
    ) -> Result<()> {
        let Self { windows, window_ends, segments, rounds: [first, second] } = self;
        let level = recipe.level;
        windows.clear();
        for (frame, &Frame { input, len, .. }) in frames.iter().enumerate() {
            windows.extend((0..len).step_by(recipe.window_len).map(|start| {
                let (address, len) = (input + start as u64, recipe.window_len.min(len - start));
                Piece { frame, address, len, probes: 0..0, sample: 0..0, round: 0 }
            }));
        }
        segments.clear();
        if recipe.table.is_some() {
            segments.extend_from_slice(windows);
            return Ok(());
        }

        first.clear();
        for window in windows.iter_mut() {
            window.probes = first.add(window.address, probe_ranges(window.len, level));
            window.sample = first.add(window.address, sample_ranges(window.len, level));
        }
        // SAFETY: the ranges lie within the inputs.
        unsafe { first.gather(stream) }?;
        if window_ends.len() < windows.len() {
            window_ends.resize_with(windows.len(), Vec::new);
        }
        let probed = windows.iter().filter(|window| !window.probes.is_empty()).count();
        let jobs = windows.iter().zip(window_ends.iter_mut());
        pool.run(trainers, probed, jobs, |trainer, (window, ends)| {
            ends.clear();
            trainer.cut(&first.staged()[window.probes.clone()], window.len, level, ends);
        });

        second.clear();
        for (window, ends) in windows.iter().zip(window_ends.iter()) {
            if ends.len() == 1 {
                segments.push(window.clone());
                continue;
            }
            for (start, end) in std::iter::once(&0).chain(ends).zip(ends) {
                let (address, len) = (window.address + *start as u64, end - start);
                let sample = second.add(address, sample_ranges(len, level));
                segments.push(Piece { address, len, sample, round: 1, ..window.clone() });
            }
        }
        // SAFETY: segments lie within their windows.
        unsafe { second.gather(stream) }
    }
}
