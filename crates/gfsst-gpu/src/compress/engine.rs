//! Compresses any number of device inputs with a bounded number of launches and waits.

use std::ops::Range;

use gfsst_core::internal::context::{Pool, Recipe};
use gfsst_core::internal::format::{
    BLOCK_LEN, BLOCK_TILES, FrameBuilder, raw_segment_len, table_len,
};
use gfsst_core::internal::symbols::Codebook;
use gfsst_core::internal::train::Trainer;
use gfsst_core::{CompressOptions, Phase, Result};

use super::framing::Framer;
use super::plan::Plan;
use crate::driver::{Allocation, Gpu, Kernel, Mirror, Module, Stream, Timer, module};
use crate::layout::{
    CompressParams, DirectoryEntry, EncodeTable, FrameJob, GROUP_WARPS, SECTOR_LEN, SegmentJob,
    SegmentLayout,
};

static MODULE: Module = module!("compress");
static ENCODE_TILES: Kernel<CompressParams> = Kernel::new(&MODULE, "encode_tiles");
static SCAN_BLOCKS: Kernel<CompressParams> = Kernel::new(&MODULE, "scan_blocks");
static PLACE_SEGMENTS: Kernel<CompressParams> = Kernel::new(&MODULE, "place_segments");
static GATHER_BLOCKS: Kernel<CompressParams> = Kernel::new(&MODULE, "gather_blocks");

/// The encoder runs in up to this many waves, each while the CPU trains the tables of the next.
const MAX_WAVES: usize = 4;
/// A smaller wave would not fill a large card.
const MIN_WAVE_LEN: usize = 256 << 20;

/// An input, and the room for its frame.
#[derive(Clone, Copy)]
pub struct Frame {
    pub input: u64,
    pub len: usize,
    pub output: u64,
    pub capacity: usize,
}

pub struct Engine {
    pub gpu: Gpu,
    pub recipe: Recipe,
    pub pool: Pool,
    pub timer: Timer,
    trainers: Vec<Trainer>,
    plan: Plan,
    /// One for each segment, or the caller's alone. `tables` matches it.
    books: Vec<Codebook>,
    tables: Mirror<EncodeTable>,
    frames: Mirror<FrameJob>,
    segments: Mirror<SegmentJob>,
    layouts: Mirror<SegmentLayout>,
    directory: Mirror<DirectoryEntry>,
    tile_sizes: Allocation,
    slots: Allocation,
    framer: Framer,
    pub(super) min_wave_len: usize,
}

impl Engine {
    pub fn new(gpu: Gpu, options: &CompressOptions) -> Result<Self> {
        let (recipe, pool) = Recipe::new(options)?;
        Ok(Self {
            gpu,
            books: recipe.table.iter().cloned().collect(),
            recipe,
            pool,
            timer: Timer::new(gpu),
            trainers: Vec::new(),
            plan: Plan::new(gpu),
            tables: Mirror::new(gpu),
            frames: Mirror::new(gpu),
            segments: Mirror::new(gpu),
            layouts: Mirror::new(gpu),
            directory: Mirror::new(gpu),
            tile_sizes: Allocation::new(gpu),
            slots: Allocation::new(gpu),
            framer: Framer::new(gpu),
            min_wave_len: MIN_WAVE_LEN,
        })
    }

    /// Compresses each of `frames`, waits, and returns their lengths.
    ///
    /// With `open`, the only input goes on that frame and does not end it.
    ///
    /// # Safety
    ///
    /// Inputs must be readable device memory, and outputs writable and apart from all else.
    pub unsafe fn compress(
        &mut self,
        stream: Stream,
        frames: &[Frame],
        open: Option<&mut FrameBuilder>,
    ) -> Result<&[Result<usize>]> {
        let Self { timer, plan, recipe, pool, trainers, .. } = self;
        // SAFETY: the caller's promise.
        let make_plan = || unsafe { plan.make(stream, recipe, pool, trainers, frames) };
        timer.stopwatch.time(Phase::TableGeneration, make_plan)?;

        let mut stopwatch = std::mem::take(&mut self.timer.stopwatch);
        let described = stopwatch
            .time(Phase::Precomputation, || self.describe(stream, frames, open.as_deref()));
        self.timer.stopwatch = stopwatch;
        let (params, groups) = described?;

        let count = self.segments.len();
        let len: usize = frames.iter().map(|frame| frame.len).sum();
        let waves = if self.recipe.table.is_some() { 1 } else { len / self.min_wave_len };
        let per_wave = count.div_ceil(waves.clamp(1, MAX_WAVES)).max(self.pool.width(count));
        for first in (0..count).step_by(per_wave) {
            let wave = first..count.min(first + per_wave);
            self.make_tables(stream, wave.clone())?;
            let first_group = self.segments[first].first_group as usize;
            let end_group =
                self.segments.get(wave.end).map_or(groups, |next| next.first_group as usize);
            let params = CompressParams {
                segment_count: wave.end as u32,
                first_group: first_group as u64,
                ..params
            };
            let warps = (end_group - first_group) * GROUP_WARPS;
            // SAFETY: `describe` sized all scratch for these segments, whose tables are queued.
            let encode = || unsafe { stream.launch(&ENCODE_TILES, warps, &params) };
            self.timer.on_device(stream, Phase::Encoding, encode)?;
        }

        // SAFETY: as above, and a frame that outgrows its output is not placed.
        self.timer.on_device(stream, Phase::Postprocessing, || unsafe {
            stream.launch(&SCAN_BLOCKS, count, &params)?;
            stream.launch(&PLACE_SEGMENTS, frames.len(), &params)?;
            stream.launch(&GATHER_BLOCKS, groups * GROUP_WARPS, &params)
        })?;
        self.layouts.fetch(stream)?;
        self.directory.fetch(stream)?;
        stream.wait()?;
        self.timer.collect()?;

        let Self { timer, framer, books, segments, layouts, directory, frames: jobs, .. } = self;
        let encoded = super::framing::Encoded { books, segments, layouts, directory };
        // SAFETY: the caller's promise.
        let finish = || unsafe { framer.finish(stream, frames, jobs, &encoded, open) };
        timer.stopwatch.time(Phase::Postprocessing, finish)?;
        Ok(&self.framer.results)
    }

    /// Sizes the scratch, and fills in all of the jobs but their tables. Returns the group count too.
    fn describe(
        &mut self,
        stream: Stream,
        frames: &[Frame],
        open: Option<&FrameBuilder>,
    ) -> Result<(CompressParams, usize)> {
        let pieces = &self.plan.segments;
        let total = |size: fn(usize) -> usize| pieces.iter().map(|piece| size(piece.len)).sum();
        let blocks: usize = total(|len| len.div_ceil(BLOCK_LEN));
        let mut slots = self.slots.reserve(total(|len| len.next_multiple_of(SECTOR_LEN)))?;
        let tile_sizes = self.tile_sizes.reserve(blocks * BLOCK_TILES * size_of::<u16>())?;
        if self.recipe.table.is_none() {
            self.books.resize(pieces.len(), Codebook::EMPTY);
        }
        self.tables.resize(self.books.len())?;
        self.frames.resize(frames.len())?;
        self.segments.resize(pieces.len())?;
        self.layouts.resize(pieces.len())?;
        self.directory.resize(blocks)?;

        let fresh = FrameBuilder::default();
        let builder = open.unwrap_or(&fresh);
        let (mut next, mut first_block, mut first_group) = (0, 0, 0);
        for (index, frame) in frames.iter().enumerate() {
            let first_segment = next;
            for piece in pieces[next..].iter().take_while(|piece| piece.frame == index) {
                self.segments[next] = SegmentJob {
                    input: piece.address,
                    slots,
                    table: self.tables.address(next.min(self.books.len() - 1)),
                    raw_len: piece.len as u32,
                    raw_record_len: raw_segment_len(piece.len) as u32,
                    table_len: 0,
                    gap: builder.room_len_after(next - first_segment) as u32,
                    first_block: first_block as u32,
                    first_group: first_group as u32,
                };
                slots += piece.len.next_multiple_of(SECTOR_LEN) as u64;
                first_block += piece.len.div_ceil(BLOCK_LEN);
                first_group += piece.len.div_ceil(BLOCK_LEN * GROUP_WARPS);
                next += 1;
            }
            let segment_count = next - first_segment;
            let ending = if open.is_some() { 0 } else { fresh.finish_len_after(segment_count) };
            self.frames[index] = FrameJob {
                output: frame.output,
                capacity: frame.capacity.saturating_sub(ending) as u64,
                first_segment: first_segment as u32,
                segment_count: segment_count as u32,
            };
        }
        self.frames.upload(stream, 0..frames.len())?;
        let params = CompressParams {
            frames: self.frames.address(0),
            segments: self.segments.address(0),
            layouts: self.layouts.address(0),
            directory: self.directory.address(0),
            tile_sizes,
            frame_count: frames.len() as u32,
            segment_count: pieces.len() as u32,
            first_group: 0,
        };
        Ok((params, first_group))
    }

    /// Trains the segments of `wave` in parallel, and queues their tables and jobs.
    fn make_tables(&mut self, stream: Stream, wave: Range<usize>) -> Result<()> {
        let Self { timer, plan, recipe, pool, trainers, books, tables, segments, .. } = self;
        let own = if recipe.table.is_some() { 0..1 } else { wave.clone() };
        if recipe.table.is_none() {
            let jobs = plan.segments[wave.clone()].iter().zip(&mut books[wave.clone()]);
            timer.stopwatch.time(Phase::TableGeneration, || {
                pool.run(trainers, wave.len(), jobs, |trainer, (piece, book)| {
                    *book = trainer.train(plan.sample(piece), piece.len, recipe.level);
                });
            });
        }
        timer.stopwatch.time(Phase::Precomputation, || {
            let jobs = tables[own.clone()].iter_mut().zip(&books[own.clone()]);
            // A table takes microseconds, so only many of them repay waking threads.
            pool.run(trainers, own.len() / 16, jobs, |_, (table, book)| table.fill(book));
            for index in wave.clone() {
                let book = &books[index.min(own.end - 1)];
                segments[index].table_len =
                    if book.is_empty() { 0 } else { table_len(book) as u32 };
            }
            tables.upload(stream, own)?;
            segments.upload(stream, wave)
        })
    }
}
