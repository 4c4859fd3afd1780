//! Compression of whole frames on the CPU.

mod blocks;
pub mod engine;
pub mod plan;

use std::fmt;

use self::engine::CompressEngine;
use self::plan::Recipe;
use crate::frame::{FrameBuilder, Output};
use crate::memory::write_to_vec;
use crate::pool::Pool;
use crate::stats::Stopwatch;
use crate::{CompressOptions, Result, Stats};

/// Compresses `input` to one frame with the default options.
///
/// # Errors
///
/// Fails only if memory runs out.
pub fn compress(input: &[u8]) -> Result<Vec<u8>> {
    Compressor::new(&CompressOptions::default())?.compress(input)
}

/// A context that compresses on the CPU, and keeps its working memory from call to call.
///
/// Once warm, and on one thread, it allocates nothing when writing to the caller's buffer.
pub struct Compressor {
    recipe: Recipe,
    pool: Pool,
    /// The first serves single calls; a batch uses one for each thread.
    lanes: Vec<Lane>,
    results: Vec<Result<usize>>,
    stopwatch: Stopwatch,
}

#[derive(Default)]
struct Lane {
    engine: CompressEngine,
    frame: Option<FrameBuilder>,
}

impl Lane {
    fn compress(
        &mut self,
        recipe: &Recipe,
        pool: &Pool,
        input: &[u8],
        output: &mut [u8],
    ) -> Result<usize> {
        let mut output = Output::new(output);
        let frame = self.frame.get_or_insert_with(|| FrameBuilder::new(recipe.table_id));
        self.engine.append(recipe, pool, frame, input, &mut output);
        frame.finish(|bytes| output.put(bytes));
        output.finish()
    }
}

impl Compressor {
    /// Makes a context.
    ///
    /// # Errors
    ///
    /// Rejects options that are out of range.
    pub fn new(options: &CompressOptions) -> Result<Self> {
        let (recipe, pool) = Recipe::new(options)?;
        let lanes = vec![Lane::default()];
        Ok(Self { recipe, pool, lanes, results: Vec::new(), stopwatch: Stopwatch::default() })
    }

    /// The largest frame that `len` bytes can become. Saturates at `usize::MAX`.
    ///
    /// With a segment size of 128 KiB or more it is within 0.2% plus 256 bytes of `len`.
    pub fn max_compressed_len(&self, len: usize) -> usize {
        self.recipe.max_compressed_len(len)
    }

    /// Compresses `input` to one frame.
    ///
    /// # Errors
    ///
    /// Fails only if memory runs out.
    pub fn compress(&mut self, input: &[u8]) -> Result<Vec<u8>> {
        let max_len = self.max_compressed_len(input.len());
        write_to_vec(max_len as u64, |output| self.compress_into(input, output))
    }

    /// Compresses `input` to one frame at the start of `output`, and returns its length.
    ///
    /// # Errors
    ///
    /// Fails if the frame does not fit, which it does in [`Self::max_compressed_len`] bytes.
    pub fn compress_into(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize> {
        let result = self.lanes[0].compress(&self.recipe, &self.pool, input, output);
        self.collect_stats();
        result
    }

    /// Does [`Self::compress_into`] for each pair of input and output, a stream to a thread.
    ///
    /// Returns a result for each stream.
    pub fn compress_batch(&mut self, streams: &mut [(&[u8], &mut [u8])]) -> &[Result<usize>] {
        self.results.clear();
        self.results.resize(streams.len(), Ok(0));
        let (count, jobs) = (streams.len(), streams.iter_mut().zip(&mut self.results));
        self.pool.run(&mut self.lanes, count, jobs, |lane, ((input, output), result)| {
            *result = lane.compress(&self.recipe, &Pool::Caller, input, output);
        });
        self.collect_stats();
        &self.results
    }

    /// Where the last call spent its time.
    pub fn stats(&self) -> &Stats {
        self.stopwatch.stats()
    }

    fn collect_stats(&mut self) {
        self.stopwatch.reset();
        self.lanes.iter_mut().for_each(|lane| self.stopwatch.absorb(&mut lane.engine.stopwatch));
    }
}

impl fmt::Debug for Compressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compressor").field("level", &self.recipe.level).finish_non_exhaustive()
    }
}

/// The parts of a [`Compressor`] that a stream writer drives itself.
pub fn compressor_parts(compressor: &mut Compressor) -> (&Recipe, &Pool, &mut CompressEngine) {
    (&compressor.recipe, &compressor.pool, &mut compressor.lanes[0].engine)
}
