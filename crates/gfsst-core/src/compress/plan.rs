//! Decides a frame's segments and their tables, the same way for every backend.
//!
//! Input is taken a *window* at a time: the segment size, or what is left. A window is one segment
//! unless its probes show a change of character. Windows are independent, so a stream needs only one.

use std::ops::Range;

use crate::codebook::Codebook;
use crate::frame::FrameBuilder;
use crate::pool::Pool;
use crate::train::HostPlanner;
use crate::{CompressOptions, Level, Result};

/// The options that decide the output, checked.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// How hard to train.
    pub level: Level,
    /// The most input in a segment.
    pub window_len: usize,
    /// The caller's table, sorted by length. With one, windows are neither cut nor sampled.
    pub table: Option<Codebook>,
}

impl Recipe {
    /// Checks `options`, and starts the threads that they ask for.
    pub fn new(options: &CompressOptions) -> Result<(Self, Pool)> {
        let recipe = Self {
            level: options.level,
            window_len: options.checked_segment_size()?,
            table: options.table.as_ref().map(|table| table.codebook().sorted_by_length()),
        };
        Ok((recipe, Pool::new(options.threads)?))
    }

    /// The largest frame that `len` bytes can become. Saturates.
    pub fn max_compressed_len(&self, len: usize) -> usize {
        FrameBuilder::default().max_len(len, self.window_len)
    }
}

/// The segments of some windows, and their tables.
#[derive(Default)]
pub(super) struct Plan {
    planners: Vec<HostPlanner>,
    window_ends: Vec<Vec<usize>>,
    pub segments: Vec<(Range<usize>, Codebook)>,
}

impl Plan {
    /// Cuts and trains all of `input`.
    pub fn make(&mut self, recipe: &Recipe, pool: &Pool, input: &[u8]) {
        let windows = input.len().div_ceil(recipe.window_len);
        if self.window_ends.len() < windows {
            self.window_ends.resize_with(windows, Vec::new);
        }
        let jobs = input.chunks(recipe.window_len).zip(&mut self.window_ends);
        pool.run(&mut self.planners, windows, jobs, |planner, (window, ends)| {
            ends.clear();
            planner.cut(window, recipe.level, ends);
        });

        self.segments.clear();
        let mut start = 0;
        for (window, ends) in self.window_ends[..windows].iter().enumerate() {
            for end in ends.iter().map(|end| window * recipe.window_len + end) {
                self.segments.push((start..end, Codebook::EMPTY));
                start = end;
            }
        }
        let (count, jobs) = (self.segments.len(), self.segments.iter_mut());
        pool.run(&mut self.planners, count, jobs, |planner, (range, book)| {
            *book = planner.train(&input[range.clone()], recipe.level);
        });
    }
}
