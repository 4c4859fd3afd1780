//! Gathers probes and samples from input in host memory, and hands them to the trainer.

use std::ops::Range;

use super::{Trainer, probe_ranges, sample_ranges};
use crate::Level;
use crate::arch::prefetch;
use crate::codebook::Codebook;

/// One thread's working memory for cutting and training on input in host memory.
#[derive(Default)]
pub struct HostPlanner {
    trainer: Trainer,
    ranges: Vec<Range<usize>>,
    gathered: Vec<u8>,
}

impl HostPlanner {
    /// Pushes the end of each segment of `window`.
    pub fn cut(&mut self, window: &[u8], level: Level, ends: &mut Vec<usize>) {
        self.gather(window, probe_ranges(window.len(), level));
        self.trainer.cut(&self.gathered, window.len(), level, ends);
    }

    /// Trains the table of `segment`.
    pub fn train(&mut self, segment: &[u8], level: Level) -> Codebook {
        self.gather(segment, sample_ranges(segment.len(), level));
        self.trainer.train(&self.gathered, segment.len(), level)
    }

    fn gather(&mut self, input: &[u8], ranges: impl Iterator<Item = Range<usize>>) {
        self.ranges.clear();
        self.ranges.extend(ranges);
        self.gathered.clear();
        // The ranges are scattered, so each misses the cache. Prefetching a batch lets the misses
        // overlap.
        for batch in self.ranges.chunks(512) {
            for range in batch {
                prefetch(input[range.start..].as_ptr(), range.len() + 63);
            }
            batch.iter().for_each(|range| self.gathered.extend_from_slice(&input[range.clone()]));
        }
    }
}
