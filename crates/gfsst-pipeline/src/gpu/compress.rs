//! Compression of host memory on the device.
//!
//! A round takes three steps, each beside the other two of its neighbours: it is *sent*, with its
//! kernels queued behind it; its frames are *fetched* once their lengths are known; and they are
//! *delivered* to a [`Sink`].

use std::ops::Range;

use gfsst_codec::codebook::Codebook;
use gfsst_codec::compress::plan::{Plan, Recipe};
use gfsst_codec::frame::FrameBuilder;
use gfsst_codec::memory::reserve;
use gfsst_codec::pool::Pool;
use gfsst_codec::stats::Stopwatch;
use gfsst_codec::table::table_of;
use gfsst_core::Phase;
use gfsst_gpu::{DeviceBuffer, DeviceCompressor, DeviceSlice, DeviceSliceMut, Gpu, Queue};

use super::sink::{Batch, Piece, Sink, Streamed};
use super::slot::{Area, Slot, reserve_device};
use super::{ALIGNMENT, ROUND_LEN, recycle};
use crate::{CompressOptions, Level, Result, SymbolTable};

const ROUNDS: usize = 3;
/// What a window counts as in a round, however short. It bounds the tables on the device.
const MIN_WINDOW_WEIGHT: usize = 8 << 10;
/// With more jobs than this, a kernel packs the frames together for one transfer. Otherwise there
/// would be a transfer for each frame, or one that carries the unused room between them.
const MAX_FETCHED_JOBS: usize = 16;

/// Compresses host memory on a device.
pub struct GpuCompressor {
    rounds: Rounds,
    builder: FrameBuilder,
    results: Vec<Result<usize>>,
    /// Empty between calls.
    pieces: Vec<&'static [u8]>,
}

/// The time spent since its owner last took it.
impl AsMut<Stopwatch> for GpuCompressor {
    fn as_mut(&mut self) -> &mut Stopwatch {
        &mut self.rounds.stopwatch
    }
}

impl GpuCompressor {
    pub fn new(gpu: Gpu, options: &CompressOptions) -> Result<Self> {
        let rounds = Rounds::new(gpu, options)?;
        let builder = FrameBuilder::new(rounds.recipe.table_id);
        let (results, pieces) = Default::default();
        Ok(Self { rounds, builder, results, pieces })
    }

    /// Compresses `input` to one frame at the start of `output`, and returns its length.
    pub fn compress_into(&mut self, pool: &Pool, input: &[u8], output: &mut [u8]) -> Result<usize> {
        let mut results = std::mem::take(&mut self.results);
        self.compress_batch(pool, &mut [(input, output)], &mut results);
        let result = results.pop().expect("a stream has a result");
        self.results = results;
        result
    }

    /// Gives `results`, which is empty, one for each of `streams`.
    pub fn compress_batch(
        &mut self,
        pool: &Pool,
        streams: &mut [(&[u8], &mut [u8])],
        results: &mut Vec<Result<usize>>,
    ) {
        let (count, mut pieces) = (streams.len(), recycle(std::mem::take(&mut self.pieces)));
        let mut batch = Batch::new(self.rounds.gpu, pool, &mut self.builder, streams, results);
        if let Err(error) = self.rounds.run_batch(pool, &mut batch, &mut pieces) {
            results.resize(count, Err(error));
        }
        self.pieces = recycle(pieces);
    }

    /// Forgets the rounds of a stream that was abandoned.
    pub fn restart(&mut self) {
        self.rounds.restart();
    }

    /// Starts on `input`, and gives `put` the records of earlier input that are ready. All but a
    /// frame's last input are whole windows. With `keeps_copy`, it can be [recovered](Self::recover).
    pub fn append(
        &mut self,
        pool: &Pool,
        builder: &mut FrameBuilder,
        input: &[u8],
        keeps_copy: bool,
        put: &mut dyn FnMut(&[u8]),
    ) -> Result<()> {
        self.rounds.next().jobs.push(job(0, 0..input.len(), false));
        self.rounds.advance(pool, &[input], keeps_copy, &mut Streamed { builder, put })
    }

    /// Gives `put` the records of all input so far.
    pub fn drain(&mut self, builder: &mut FrameBuilder, put: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.rounds.drain(&mut Streamed { builder, put })
    }

    /// After a failure, the input that [`Self::append`] took and has put out nothing of.
    pub fn recover(&self) -> Result<Vec<u8>> {
        let mut input = Vec::new();
        for number in self.rounds.delivered..self.rounds.sent {
            let Round { slot, jobs, .. } = &self.rounds.all[number % ROUNDS];
            let len = jobs.last().map_or(0, |job| job.input.end);
            reserve(&mut input, len)?;
            input.extend_from_slice(&slot.input.staging.bytes()?[..len]);
        }
        Ok(input)
    }
}

fn job(stream: usize, input: Range<usize>, ends_stream: bool) -> Piece {
    Piece { stream, input, output: 0..0, ends_stream, is_staged: false }
}

/// The rounds on their way. Round `n` uses slot `n % ROUNDS`.
struct Rounds {
    gpu: Gpu,
    recipe: Recipe,
    /// The device trains the other levels itself.
    host_plan: Option<HostPlan>,
    all: [Round; ROUNDS],
    sent: usize,
    fetched: usize,
    delivered: usize,
    stopwatch: Stopwatch,
}

impl Rounds {
    fn new(gpu: Gpu, options: &CompressOptions) -> Result<Self> {
        let options = options.clone().with_threads(1);
        let (recipe, _) = Recipe::new(&options)?;
        let trains_on_host = recipe.level == Level::Best && recipe.table.is_none();
        let round = || -> Result<_> {
            let compressor = DeviceCompressor::new(gpu, &options)?;
            Ok(Round {
                slot: Slot::new(gpu)?,
                compressor,
                jobs: Vec::new(),
                slices: Vec::new(),
                packed: DeviceBuffer::new(gpu, 0)?,
                moves: Vec::new(),
            })
        };
        Ok(Self {
            gpu,
            recipe,
            host_plan: trains_on_host.then(HostPlan::default),
            all: [round()?, round()?, round()?],
            sent: 0,
            fetched: 0,
            delivered: 0,
            stopwatch: Stopwatch::default(),
        })
    }

    /// Work that is still queued keeps to its slot, whose next use follows it.
    fn restart(&mut self) {
        (self.sent, self.fetched, self.delivered) = (0, 0, 0);
    }

    /// The round to be sent next, with no jobs.
    fn next(&mut self) -> &mut Round {
        let round = &mut self.all[self.sent % ROUNDS];
        round.jobs.clear();
        round
    }

    /// Cuts the streams of `batch` into pieces of whole windows, and packs those into rounds.
    fn run_batch<'a>(
        &mut self,
        pool: &Pool,
        batch: &mut Batch<'_, 'a, '_>,
        pieces: &mut Vec<&'a [u8]>,
    ) -> Result<()> {
        let window_len = self.recipe.window_len;
        // The host trains only the windows of one round at a time.
        let round_len = if self.host_plan.is_some() { 2 * ROUND_LEN } else { ROUND_LEN };
        let piece_len = window_len * (round_len / window_len.max(MIN_WINDOW_WEIGHT)).max(1);
        let (mut stream, mut start) = (0, 0);
        self.restart();
        while stream < batch.streams.len() {
            let (round, mut weight, mut offset) = (self.next(), 0, 0);
            pieces.clear();
            while let Some(rest) = batch.streams.get(stream).map(|&(input, _)| &input[start..]) {
                let piece = &rest[..rest.len().min(piece_len)];
                weight +=
                    piece.len().max(piece.len().div_ceil(window_len).max(1) * MIN_WINDOW_WEIGHT);
                if weight > round_len && !pieces.is_empty() {
                    break;
                }
                let ends_stream = piece.len() == rest.len();
                round.jobs.push(job(stream, offset..offset + piece.len(), ends_stream));
                pieces.push(piece);
                offset = (offset + piece.len()).next_multiple_of(ALIGNMENT);
                (stream, start) =
                    if ends_stream { (stream + 1, 0) } else { (stream, start + piece.len()) };
            }
            self.advance(pool, pieces, false, batch)?;
        }
        self.drain(batch)
    }

    /// Sends the next round, which has a job for each of `pieces`, and moves the others on a step.
    fn advance(
        &mut self,
        pool: &Pool,
        pieces: &[&[u8]],
        must_stage: bool,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let Self { recipe, host_plan, all, sent, fetched, delivered, stopwatch, .. } = self;
        let slots = [0, 1, 2].map(|later| (*sent + later) % ROUNDS);
        let [next, older, newer] = all.get_disjoint_mut(slots).expect("the slots differ");
        let Round { slot, compressor, jobs, slices, .. } = next;
        let padded = pieces.iter().enumerate().flat_map(|(index, &piece)| {
            let padding = piece.len().next_multiple_of(ALIGNMENT) - piece.len();
            [piece, &[0; ALIGNMENT][..if index + 1 < pieces.len() { padding } else { 0 }]]
        });
        slot.upload(pool, padded, must_stage, |stream, input, output| {
            if let Some(plan) = host_plan {
                stopwatch.time(Phase::TableGeneration, || plan.split(recipe, pool, pieces, jobs));
            }
            let room = share_out(recipe, jobs, output)?;
            let mut pairs = recycle(std::mem::take(slices));
            pair_up(jobs, input, room, &mut pairs)?;
            let queue = Queue::new(stream.as_stream());
            match host_plan {
                Some(plan) => compressor.queue_with_tables(queue, &mut pairs, &plan.tables)?,
                None => compressor.queue(queue, &mut pairs)?,
            }
            *slices = recycle(pairs);

            if *delivered < *fetched {
                older.deliver(sink)?;
                *delivered += 1;
            }
            if *fetched < *sent {
                newer.fetch(sink, stopwatch)?;
                *fetched += 1;
            }
            Ok(())
        })?;
        *sent += 1;
        Ok(())
    }

    fn drain(&mut self, sink: &mut dyn Sink) -> Result<()> {
        while self.delivered < self.sent {
            if self.delivered == self.fetched {
                self.all[self.fetched % ROUNDS].fetch(sink, &mut self.stopwatch)?;
                self.fetched += 1;
            }
            self.all[self.delivered % ROUNDS].deliver(sink)?;
            self.delivered += 1;
        }
        self.restart();
        Ok(())
    }
}

struct Round {
    slot: Slot,
    compressor: DeviceCompressor,
    jobs: Vec<Piece>,
    /// Empty, but for a moment.
    slices: Vec<(DeviceSlice<'static>, DeviceSliceMut<'static>)>,
    /// Many frames end to end, and where each comes from and goes.
    packed: DeviceBuffer,
    moves: Vec<(Range<usize>, usize)>,
}

impl Round {
    /// Waits for the kernels, and queues the download of just the bytes that they wrote.
    fn fetch(&mut self, sink: &dyn Sink, stopwatch: &mut Stopwatch) -> Result<()> {
        let Self { compressor, jobs, .. } = self;
        for (job, len) in jobs.iter_mut().zip(compressor.results()?) {
            job.output.end = job.output.start + len.clone()?;
        }
        compressor.stats().phases().for_each(|(phase, time)| stopwatch.add(phase, time));
        if jobs.len() > MAX_FETCHED_JOBS { self.fetch_packed() } else { self.fetch_each(sink) }
    }

    fn fetch_each(&mut self, sink: &dyn Sink) -> Result<()> {
        let Self { slot: Slot { stream, output, .. }, jobs, .. } = self;
        // Even a sink that downloads may turn out to need staging.
        output.reserve_staging(jobs.last().map_or(0, |job| job.output.end))?;
        for job in jobs.iter_mut().filter(|job| !sink.downloads(job)) {
            output.fetch(stream, job.output.clone())?;
            job.is_staged = true;
        }
        Ok(())
    }

    fn fetch_packed(&mut self) -> Result<()> {
        let Self { slot: Slot { stream, output, .. }, jobs, packed, moves, .. } = self;
        let mut len = 0;
        moves.clear();
        for job in jobs {
            let place = len..len + job.output.len();
            len = place.end;
            moves.push((job.output.clone(), place.start));
            (job.output, job.is_staged) = (place, true);
        }
        reserve_device(packed, len)?;
        output.reserve_staging(len)?;
        stream.gather(output.device.slice(..)?, moves, packed.slice_mut(..)?)?;
        stream.copy(packed.slice(..len)?, output.staging.slice_mut(..len)?)
    }

    fn deliver(&mut self, sink: &mut dyn Sink) -> Result<()> {
        sink.take(&self.jobs, &mut self.slot)
    }
}

/// Gives each of `jobs` the room for its frame, and returns all of it.
fn share_out<'a>(
    recipe: &Recipe,
    jobs: &mut [Piece],
    output: &'a mut Area,
) -> Result<DeviceSliceMut<'a>> {
    let mut len = 0;
    for job in jobs {
        let room = recipe.max_compressed_len(job.input.len()).next_multiple_of(ALIGNMENT);
        job.output = len..len + room;
        len += room;
    }
    output.reserve_device(len)?;
    output.device.slice_mut(..len)
}

fn pair_up<'a>(
    jobs: &[Piece],
    input: DeviceSlice<'a>,
    mut room: DeviceSliceMut<'a>,
    pairs: &mut Vec<(DeviceSlice<'a>, DeviceSliceMut<'a>)>,
) -> Result<()> {
    for job in jobs {
        let output;
        (output, room) = room.split_at(job.output.len())?;
        pairs.push((input.slice(job.input.clone())?, output));
    }
    Ok(())
}

/// The CPU's plan for a round, made from the host's copy so that no sample crosses the bus.
#[derive(Default)]
struct HostPlan {
    plan: Plan,
    /// One for each job.
    tables: Vec<SymbolTable>,
    whole_jobs: Vec<Piece>,
}

impl HostPlan {
    /// Replaces `jobs`, one for each of `pieces`, with one for each segment.
    fn split(&mut self, recipe: &Recipe, pool: &Pool, pieces: &[&[u8]], jobs: &mut Vec<Piece>) {
        self.plan.make(recipe, pool, pieces);
        self.tables.clear();
        self.whole_jobs.append(jobs);
        let mut segments = self.plan.segments.iter().peekable();
        for (piece, whole) in self.whole_jobs.drain(..).enumerate() {
            let Range { start, end } = whole.input;
            while let Some(segment) = segments.next_if(|segment| segment.input == piece) {
                let input = start + segment.range.start..start + segment.range.end;
                let ends_stream = whole.ends_stream && input.end == end;
                jobs.push(job(whole.stream, input, ends_stream));
                self.tables.push(table_of(segment.book.clone()));
            }
            if start == end {
                jobs.push(whole);
                self.tables.push(table_of(Codebook::EMPTY));
            }
        }
    }
}
