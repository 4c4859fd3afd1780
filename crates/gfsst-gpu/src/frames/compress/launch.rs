//! Queues the kernels that compress any number of inputs, in a fixed number of launches.

use bytemuck::Zeroable;
use gfsst_codec::codebook::Codebook;
use gfsst_codec::geometry::BLOCK_LEN;
use gfsst_codec::stats::Stopwatch;
use gfsst_codec::train::piece_len;
use gfsst_core::{Error, Level, Phase, Result};

use super::layout::{CompressParams, FrameJob, WindowJob};
use super::windows::{Buffers, Scratch, Totals, Window};
use crate::call::Call;
use crate::common::layout::{
    GROUP_THREADS, GROUP_WARPS, SCAN_THREADS, SECTOR_LEN, SegmentTable, Span, Stamps, WARP_LANES,
};
use crate::driver::{Kernel, Module, module};
use crate::train::{Training, queue_cuts};
use crate::tuning;

static PLACE: Module = module!("place");
static PLAN_SEGMENTS: Kernel<CompressParams> = Kernel::new(&PLACE, "plan_segments");
static MEASURE_SEGMENTS: Kernel<CompressParams> = Kernel::new(&PLACE, "measure_segments");
static PLACE_SEGMENTS: Kernel<CompressParams> = Kernel::new(&PLACE, "place_segments");
static ENCODE: Module = module!("encode_tiles");
static ENCODE_BY_LANE: Kernel<CompressParams> = Kernel::new(&ENCODE, "encode_tiles_by_lane");
static ENCODE_BY_WARP: Kernel<CompressParams> = Kernel::new(&ENCODE, "encode_tiles_by_warp");
static WRITE: Module = module!("write_frames");
static GATHER_BLOCKS: Kernel<CompressParams> = Kernel::new(&WRITE, "gather_blocks");
static SEAL_SEGMENTS: Kernel<CompressParams> = Kernel::new(&WRITE, "seal_segments");
static GATHER_NAMED: Kernel<CompressParams> = Kernel::new(&WRITE, "gather_named_records");
static WRITE_INDEXES: Kernel<CompressParams> = Kernel::new(&WRITE, "write_indexes");

/// Kernels number jobs and blocks, and the groups that share those, in 31 bits.
const MAX_BLOCKS: usize = 1 << 27;

/// Where a call's tables come from. Those of the host are sorted by length.
#[derive(Clone, Copy)]
pub enum Tables<'a> {
    /// The address of the one `SegmentTable` for all input.
    Ready(u64),
    /// The device cuts the windows, and trains.
    Trained(Level),
    ForEachJob(&'a [Codebook]),
    ForEachWindow(&'a [Codebook]),
}

impl Tables<'_> {
    fn level(&self) -> Option<Level> {
        if let Self::Trained(level) = *self { Some(level) } else { None }
    }

    fn books(&self) -> &[Codebook] {
        match self {
            Self::Ready(_) | Self::Trained(_) => &[],
            Self::ForEachJob(books) | Self::ForEachWindow(books) => books,
        }
    }
}

/// One call's input, as the host has planned it.
pub struct Plan<'a> {
    pub jobs: &'a [Buffers<'a>],
    /// They cover the inputs of the jobs, in order.
    pub windows: &'a [Window],
    pub tables: Tables<'a>,
    /// The identity of the one table, if frames name it.
    pub table_id: Option<u32>,
}

impl Plan<'_> {
    /// Queues it all. `buffer` is for the host to work in.
    ///
    /// # Safety
    ///
    /// The jobs' memory must be lent to `call`, and a ready table must outlast it.
    pub unsafe fn launch(&self, call: &mut Call, buffer: &mut Vec<u8>) -> Result<()> {
        let (level, mut totals) = (self.tables.level(), Totals::default());
        totals.frames = self.jobs.len();
        self.windows.iter().for_each(|window| totals.add(1, window.len, level));
        if totals.blocks.max(totals.frames) > MAX_BLOCKS {
            let reason = format!("a call takes at most {MAX_BLOCKS} inputs, and as many blocks");
            return Err(Error::InvalidArgument(reason));
        }
        let tables = if level.is_some() { totals.segments } else { self.tables.books().len() };
        let gpu = call.gpu;
        let training = level.map(|level| totals.training(gpu, level));
        let mut scratch = call.scratch(|carver| totals.carve(gpu, carver, tables, training))?;
        scratch.params.reports = call.reports;
        scratch.params.names_table = self.table_id.is_some().into();
        scratch.params.table_id = self.table_id.unwrap_or(0);
        self.stage(call, &mut scratch, buffer)?;
        let is_one_table = matches!(self.tables, Tables::Ready(_));
        // SAFETY: the scratch suits the totals, and the staged jobs name it and the caller's memory.
        unsafe {
            Stopwatch::in_span(Phase::Precomputation, || plan(call, &totals, &scratch, training))?;
            Stopwatch::in_span(Phase::Encoding, || {
                encode(call, &totals, is_one_table, scratch.params)
            })?;
            Stopwatch::in_span(Phase::Postprocessing, || write(call, &totals, scratch.params))
        }
    }

    /// Writes the jobs where the device reads them, and queues the upload of the host's tables.
    fn stage(&self, call: &mut Call, scratch: &mut Scratch, buffer: &mut Vec<u8>) -> Result<()> {
        let Self { jobs, windows, tables, .. } = *self;
        let (params, stream, books) = (&mut scratch.params, call.stream, tables.books());
        let mut stage = call.stage(
            jobs.len() * size_of::<FrameJob>()
                + windows.len() * size_of::<(Span, WindowJob)>()
                + books.len() * size_of::<SegmentTable>(),
        )?;

        let mut end_window = 0;
        let frames = stage.put(jobs.iter().enumerate().map(|(job, (_, output))| {
            let first_window = end_window;
            let own = windows[first_window as usize..].iter().take_while(|next| next.job == job);
            end_window += own.count() as u32;
            let capacity = output.len() as u64;
            FrameJob { output: output.address(), capacity, first_window, end_window }
        }));
        let span = |window: &Window| Span { address: window.address, len: window.len as u64 };
        let spans = stage.put(windows.iter().map(span));
        let table = |index: usize| params.tables + (index * size_of::<SegmentTable>()) as u64;
        let mut next = WindowJob { slots: scratch.slots, ..Zeroable::zeroed() };
        let window_jobs = stage.put(windows.iter().enumerate().map(|(index, window)| {
            let job = WindowJob {
                table: match tables {
                    Tables::Ready(address) => address,
                    Tables::Trained(_) => 0,
                    Tables::ForEachJob(_) => table(window.job),
                    Tables::ForEachWindow(_) => table(index),
                },
                raw_pos: window.address - jobs[window.job].0.address,
                piece_len: piece_len(window.len) as u32,
                ..next
            };
            next.slots += window.len.next_multiple_of(SECTOR_LEN) as u64;
            next.first_block += window.len.div_ceil(BLOCK_LEN) as u32;
            job
        }));
        params.host_frames = frames.as_ptr() as u64;
        params.host_spans = spans.as_ptr() as u64;
        params.host_windows = window_jobs.as_ptr() as u64;

        let staged = stage.put(books.iter().map(|book| SegmentTable::new(book, buffer)));
        // SAFETY: the scratch has room for these tables, and the stage lasts as long as the call.
        unsafe { stream.copy_to_device(params.tables, staged) }
    }
}

/// Threads for a group that scans `items`.
fn scan_threads(items: usize) -> usize {
    items.clamp(1, SCAN_THREADS).next_multiple_of(WARP_LANES)
}

/// Finds the segments, and with `training` their tables.
unsafe fn plan(
    call: &mut Call,
    totals: &Totals,
    &Scratch { params, slots }: &Scratch,
    training: Option<Training>,
) -> Result<()> {
    let Call { stream, clock, .. } = call;
    if params.cuts != 0 {
        let stamps = Stamps { start: clock.start(Phase::TableGeneration), end: 0 };
        let addresses = [params.host_spans, params.host_windows, params.cuts];
        // SAFETY: the promise of `Plan::launch`.
        unsafe { queue_cuts(*stream, stamps, addresses, totals.windows, totals.longest) }?;
    }
    let start = clock.start(Phase::Precomputation);
    let end = training.map_or(0, |_| clock.start(Phase::TableGeneration));
    let params = CompressParams { stamps: Stamps { start, end }, ..params };
    let threads = scan_threads(totals.windows.max(totals.frames));
    // SAFETY: as above.
    unsafe { stream.launch_groups(&PLAN_SEGMENTS, 1, threads, &params) }?;
    let Some(training) = training else { return Ok(()) };
    let count = params.first_segments + (totals.windows * size_of::<u32>()) as u64;
    // SAFETY: as above.
    Stopwatch::in_span(Phase::TableGeneration, || unsafe {
        training.queue(*stream, [params.spans, count, params.tables, slots])
    })
}

unsafe fn encode(
    call: &mut Call,
    &Totals { len, blocks, windows, .. }: &Totals,
    is_one_table: bool,
    mut params: CompressParams,
) -> Result<()> {
    if blocks == 0 {
        return Ok(());
    }
    params.stamps.start = call.clock.start(Phase::Encoding);
    let stream = call.stream;
    let tables = if is_one_table { 1 } else { windows };
    if !tuning::encodes_by_lane(call.gpu, len, blocks, tables) {
        params.split_log = tuning::split_log(call.gpu, blocks);
        let groups = blocks << params.split_log;
        // SAFETY: the promise of `Plan::launch`.
        return unsafe { stream.launch_groups(&ENCODE_BY_WARP, groups, GROUP_THREADS, &params) };
    }
    let fours = blocks.div_ceil(GROUP_WARPS);
    let groups = if is_one_table { fours } else { GROUP_WARPS * fours };
    let finishing = CompressParams { stamps: Zeroable::zeroed(), follows_lanes: 1, ..params };
    // SAFETY: as above.
    unsafe {
        stream.launch_groups(&ENCODE_BY_LANE, groups, GROUP_THREADS, &params)?;
        stream.launch_groups(
            &ENCODE_BY_WARP,
            params.slow_capacity as usize,
            GROUP_THREADS,
            &finishing,
        )
    }
}

unsafe fn write(call: &mut Call, totals: &Totals, params: CompressParams) -> Result<()> {
    let Totals { frames, windows, segments, blocks, .. } = *totals;
    let (stream, start) = (call.stream, call.clock.start(Phase::Postprocessing));
    let first = CompressParams { stamps: Stamps { start, end: 0 }, ..params };
    let last = CompressParams { stamps: Stamps { start: 0, end: call.clock.end() }, ..params };
    // Most windows are not cut. Groups go on to any segments beyond their number.
    let groups = segments.min(windows + 4 * call.gpu.multiprocessors()).max(1);
    let threads = scan_threads(blocks.div_ceil(windows.max(1)));
    let gathering_threads = WARP_LANES * tuning::gathering_warps(call.gpu, blocks);
    // SAFETY: the promise of `Plan::launch`, and a frame that outgrows its output is not placed.
    unsafe {
        stream.launch_groups(&MEASURE_SEGMENTS, groups, threads, &first)?;
        stream.launch(&PLACE_SEGMENTS, frames, &params)?;
        if params.names_table != 0 {
            // Even a call with no blocks needs a group, which stamps its end.
            return stream.launch_groups(&GATHER_NAMED, blocks.max(1), gathering_threads, &last);
        }
        stream.launch_groups(&GATHER_BLOCKS, blocks, gathering_threads, &params)?;
        stream.launch_groups(&SEAL_SEGMENTS, groups, threads.max(GROUP_THREADS), &params)?;
        stream.launch(&WRITE_INDEXES, frames, &last)
    }
}
