//! Decides a frame's segments and their tables, the same way for every backend.
//!
//! Input is taken a *window* at a time: the segment size, or what is left. A window is one segment
//! unless its probes show a change of character. Windows are independent, so a stream needs only one.

use std::ops::Range;

use crate::codebook::Codebook;
use crate::frame::FrameBuilder;
use crate::geometry::BLOCK_LEN;
use crate::pool::Pool;
use crate::train::HostPlanner;
use crate::{CompressOptions, Level, Result, SymbolTable};

/// The options that decide the output, checked.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// How hard to train.
    pub level: Level,
    /// The most input in a segment.
    pub window_len: usize,
    /// The caller's table, sorted by length. With one, windows are neither cut nor sampled.
    pub table: Option<Codebook>,
    /// The identity of that table, if frames name it. A window is then one block.
    pub table_id: Option<u32>,
}

impl Recipe {
    /// Checks `options`, and starts the threads that they ask for.
    pub fn new(options: &CompressOptions) -> Result<(Self, Pool)> {
        Ok((Self::checked(options)?, Pool::new(options.threads)?))
    }

    /// Checks `options`, and starts no threads.
    pub fn checked(options: &CompressOptions) -> Result<Self> {
        Pool::check(options.threads)?;
        let segment_size = options.checked_segment_size()?;
        let table_id = options.table.as_ref().filter(|_| options.names_table).map(SymbolTable::id);
        Ok(Self {
            level: options.level,
            window_len: if table_id.is_some() { BLOCK_LEN } else { segment_size },
            table_id,
            table: options.table.as_ref().map(|table| table.codebook().sorted_by_length()),
        })
    }

    /// The largest frame that `len` bytes can become. Saturates.
    pub fn max_compressed_len(&self, len: usize) -> usize {
        FrameBuilder::new(self.table_id).max_len(len, self.window_len)
    }
}

/// The segments of some inputs, and their tables.
#[derive(Default)]
pub struct Plan {
    planners: Vec<HostPlanner>,
    window_ends: Vec<Vec<usize>>,
    /// In the order of the input.
    pub segments: Vec<PlannedSegment>,
}

/// A stretch of input that shares a table.
pub struct PlannedSegment {
    /// Which input it is of.
    pub input: usize,
    /// Its place in that input.
    pub range: Range<usize>,
    /// Its table.
    pub book: Codebook,
}

impl Plan {
    /// Cuts and trains all of `inputs`, each of which starts a window.
    pub fn make(&mut self, recipe: &Recipe, pool: &Pool, inputs: &[&[u8]]) {
        let windows = inputs.iter().enumerate().flat_map(|(input, bytes)| {
            let starts = (0..bytes.len()).step_by(recipe.window_len);
            starts.zip(bytes.chunks(recipe.window_len)).map(move |(at, window)| (input, at, window))
        });
        let count = windows.clone().count();
        if self.window_ends.len() < count {
            self.window_ends.resize_with(count, Vec::new);
        }
        let jobs = windows.clone().zip(&mut self.window_ends);
        pool.run(&mut self.planners, count, jobs, |planner, ((_, _, window), ends)| {
            ends.clear();
            planner.cut(window, recipe.level, ends);
        });

        self.segments.clear();
        for ((input, window_start, _), ends) in windows.zip(&self.window_ends) {
            let mut start = window_start;
            for end in ends.iter().map(|end| window_start + end) {
                let range = start..end;
                self.segments.push(PlannedSegment { input, range, book: Codebook::EMPTY });
                start = end;
            }
        }
        let (count, jobs) = (self.segments.len(), self.segments.iter_mut());
        pool.run(&mut self.planners, count, jobs, |planner, segment| {
            segment.book =
                planner.train(&inputs[segment.input][segment.range.clone()], recipe.level);
        });
    }
}
