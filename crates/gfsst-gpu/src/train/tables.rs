//! Queues the kernel that samples, trains and lays out tables.

use bytemuck::Zeroable;
use gfsst_codec::train::Effort;
use gfsst_core::{Level, Result};

use super::layout::{CHUNK_LEN, Schedule, TOKEN_LEN, TRAIN_SHARED_LEN, TRAIN_THREADS, TrainParams};
use crate::driver::{Kernel, Module, module};
use crate::{Gpu, Stream};

static MODULE: Module = module!("train");
static TRAIN_TABLES: Kernel<TrainParams> =
    Kernel::with_shared(&MODULE, "train_tables", TRAIN_SHARED_LEN);

/// The size of one launch, at a level that [runs on the device](super::runs_on_device).
#[derive(Clone, Copy)]
pub struct Training {
    groups: usize,
    params: TrainParams,
}

impl Training {
    /// For at most `segments`, cut from `windows` of at most `longest` bytes, and `len` in all.
    pub fn of_segments(
        gpu: Gpu,
        level: Level,
        [segments, windows, longest, len]: [usize; 4],
    ) -> Self {
        let one = Self::new(level, longest.min(Effort::of(level).sample_len));
        // Most windows are not cut, so cuts get no more scratch than the encoder takes anyway.
        let affordable = windows.max(len / one.scratch_len());
        Self { groups: segments.min(affordable).min(gpu.multiprocessors()), ..one }
    }

    /// For any `count` columns.
    pub(super) fn of_columns(level: Level, count: usize) -> Self {
        // A separator may follow every byte.
        Self { groups: count, ..Self::new(level, 2 * Effort::of(level).sample_len) }
    }

    fn new(level: Level, max_sample_len: usize) -> Self {
        let effort = Effort::of(level);
        let schedule = Schedule {
            rounds: effort.rounds.iter().rfold(0, |rounds, &chunks| rounds << 8 | chunks as u64),
            round_count: effort.rounds.len() as u32,
            leaning_rounds: effort.leaning_rounds as u32,
            full_chunks: effort.full_chunks as u32,
            bar_rank: effort.bar_rank as u32,
            sample_len: effort.sample_len as u32,
            unused: 0,
        };
        let chunks = max_sample_len.div_ceil(CHUNK_LEN);
        let max_tokens = chunks.min(effort.max_round_chunks()) * CHUNK_LEN;
        let lens_at = max_tokens * TOKEN_LEN;
        let codes_at = lens_at + max_tokens * size_of::<u16>();
        let hot_lists_at = codes_at + max_tokens;
        let sample_at = hot_lists_at + 7 * max_tokens.min(effort.max_buckets) * size_of::<u32>();
        let params = TrainParams {
            schedule,
            lens_at: lens_at as u32,
            codes_at: codes_at as u32,
            hot_lists_at: hot_lists_at as u32,
            sample_at: sample_at as u32,
            group_scratch_len: (sample_at + (chunks + 1) * CHUNK_LEN) as u64,
            ..Zeroable::zeroed()
        };
        Self { groups: 1, params }
    }

    pub fn scratch_len(&self) -> usize {
        self.groups * self.params.group_scratch_len as usize
    }

    /// Queues a `SegmentTable` at `tables` for each `Span` at `segments`. Their number is at `count`.
    ///
    /// # Safety
    ///
    /// Until that is done, the segments must be readable, not empty, and within the sizes that this
    /// was made for. The tables and the scratch, which is aligned to 16 bytes, must be writable.
    pub unsafe fn queue(
        &self,
        stream: Stream,
        [segments, count, tables, scratch]: [u64; 4],
    ) -> Result<()> {
        let params = TrainParams { segments, count, tables, scratch, ..self.params };
        // SAFETY: the caller's promise.
        unsafe { stream.launch_groups(&TRAIN_TABLES, self.groups, TRAIN_THREADS, &params) }
    }

    /// As [`Self::queue`], for the columns whose `Span`s are at `segments`, from their samples.
    ///
    /// # Safety
    ///
    /// As there, and `row_chunks` must have room for a whole sample of each.
    pub(super) unsafe fn queue_columns(
        &self,
        stream: Stream,
        [segments, row_chunks, tables, scratch]: [u64; 4],
    ) -> Result<()> {
        let params = TrainParams { segments, row_chunks, tables, scratch, ..self.params };
        // SAFETY: the caller's promise.
        unsafe { stream.launch_groups(&TRAIN_TABLES, self.groups, TRAIN_THREADS, &params) }
    }
}
