//! Decompression of host memory on the device.
//!
//! The host checks all but the blocks, and sends those a round at a time. While one round goes up
//! and is decoded, the one before comes down.

use std::ops::Range;

use gfsst_codec::frame::BlockRun;
use gfsst_codec::pool::Pool;
use gfsst_codec::stats::Stopwatch;
use gfsst_gpu::{DeviceDecompressor, DeviceSlice, DeviceSliceMut, Gpu, OwnedStream, Queue};

use super::restage::{Dress, dress};
use super::slot::{Area, Slot, copy_all, goes_directly};
use super::{ALIGNMENT, ROUND_LEN, recycle};
use crate::backend::is_gpu_failure;
use crate::{DecompressOptions, Result};

/// A call is cut into this many rounds, so that they can overlap, unless they would be very short.
const MIN_ROUNDS: usize = 8;
/// Bounds a round's tables when segments are tiny.
const MAX_ROUND_RUNS: usize = 8192;

/// Decompresses host memory on a device.
pub struct GpuDecompressor {
    /// Round `n` uses slot `n % 2`.
    stations: [Station; 2],
    /// Empty between calls.
    rounds: [Round<'static>; 2],
    stopwatch: Stopwatch,
}

/// The time spent since its owner last took it.
impl AsMut<Stopwatch> for GpuDecompressor {
    fn as_mut(&mut self) -> &mut Stopwatch {
        &mut self.stopwatch
    }
}

impl GpuDecompressor {
    pub fn new(gpu: Gpu, options: &DecompressOptions) -> Result<Self> {
        let station = || -> Result<_> {
            let (slot, decompressor) = (Slot::new(gpu)?, DeviceDecompressor::new(gpu, options)?);
            let (framing, dresses, slices) = Default::default();
            Ok(Station { slot, decompressor, framing, dresses, slices })
        };
        let (rounds, stopwatch) = Default::default();
        Ok(Self { stations: [station()?, station()?], rounds, stopwatch })
    }

    /// Decodes the runs of each of `files` into its output. About `len` bytes come out in all.
    ///
    /// `reject` gets the number of each file that is damaged or does not fit, perhaps several
    /// times. The CPU can say what is wrong with it.
    pub fn decode<'a, 'file: 'a, Runs: Iterator<Item = Result<BlockRun<'file>>>>(
        &mut self,
        pool: &Pool,
        len: usize,
        files: impl Iterator<Item = (usize, Runs, &'a mut [u8])>,
        reject: &mut dyn FnMut(usize),
    ) -> Result<()> {
        let Self { stations, rounds, stopwatch } = self;
        let mut call = Call {
            pool,
            stations,
            rounds: std::mem::take(rounds).map(Round::recycle),
            next: 0,
            stopwatch,
            reject,
        };
        let round_len = (len / MIN_ROUNDS).clamp(ROUND_LEN / MIN_ROUNDS, ROUND_LEN);
        let result = call.run(round_len, files);
        *rounds = call.rounds.map(Round::recycle);
        result
    }
}

/// Runs of blocks, and where their bytes belong.
#[derive(Default)]
struct Round<'a> {
    runs: Vec<BlockRun<'a>>,
    targets: Vec<Target<'a>>,
    /// What the runs decode to, with the padding between targets.
    len: usize,
}

/// Consecutive runs of one file.
struct Target<'a> {
    file: usize,
    runs: Range<usize>,
    /// Where their bytes start in the slot's output.
    offset: usize,
    output: &'a mut [u8],
    is_direct: bool,
}

impl<'a> Round<'a> {
    fn recycle<'b>(self) -> Round<'b> {
        Round { runs: recycle(self.runs), targets: recycle(self.targets), len: 0 }
    }

    fn clear(&mut self) {
        self.runs.clear();
        self.targets.clear();
        self.len = 0;
    }

    /// Makes a target of the runs that have none, from the start of `output`, which has room.
    fn close_target(&mut self, gpu: Gpu, file: usize, output: &mut &'a mut [u8]) {
        let runs = self.targets.last().map_or(0, |target| target.runs.end)..self.runs.len();
        let len = self.runs[runs.clone()].iter().map(BlockRun::raw_len).sum();
        if let Some(output) = output.split_off_mut(..len).filter(|output| !output.is_empty()) {
            let (offset, is_direct) = (self.len - len, goes_directly(gpu, output));
            self.targets.push(Target { file, runs, offset, output, is_direct });
            self.len = self.len.next_multiple_of(ALIGNMENT);
        }
    }
}

/// A call under way.
struct Call<'call, 'a> {
    pool: &'call Pool,
    stations: &'call mut [Station; 2],
    rounds: [Round<'a>; 2],
    /// The round being filled. The other may be on the device.
    next: usize,
    stopwatch: &'call mut Stopwatch,
    reject: &'call mut dyn FnMut(usize),
}

impl<'a> Call<'_, 'a> {
    fn run<'file: 'a, Runs: Iterator<Item = Result<BlockRun<'file>>>>(
        &mut self,
        round_len: usize,
        files: impl Iterator<Item = (usize, Runs, &'a mut [u8])>,
    ) -> Result<()> {
        let gpu = self.stations[0].slot.output.gpu;
        for (file, runs, mut output) in files {
            let mut room = output.len();
            for run in runs {
                let Some(run) = run.ok().filter(|run| run.raw_len() <= room) else {
                    (self.reject)(file);
                    break;
                };
                room -= run.raw_len();
                for run in run.split(round_len) {
                    let round = &mut self.rounds[self.next];
                    let is_full =
                        round.runs.len() == MAX_ROUND_RUNS || round.len + run.raw_len() > round_len;
                    if is_full && !round.runs.is_empty() {
                        round.close_target(gpu, file, &mut output);
                        self.advance()?;
                    }
                    self.rounds[self.next].len += run.raw_len();
                    self.rounds[self.next].runs.push(run);
                }
            }
            self.rounds[self.next].close_target(gpu, file, &mut output);
        }
        self.advance().and_then(|()| self.advance())
    }

    /// Sends the round being filled, and meanwhile collects the other, which is filled next.
    fn advance(&mut self) -> Result<()> {
        let Self { pool, stations, rounds, next, stopwatch, reject } = self;
        let order = [*next, 1 - *next];
        let [station, other] = stations.get_disjoint_mut(order).expect("the slots differ");
        let [round, earlier] = rounds.get_disjoint_mut(order).expect("the slots differ");
        *next = order[1];
        let mut collect = || other.collect(pool, earlier, stopwatch, reject);
        if round.runs.is_empty() { collect() } else { station.send(pool, round, collect) }
    }
}

/// A slot with what decodes in it.
struct Station {
    slot: Slot,
    decompressor: DeviceDecompressor,
    framing: Vec<u8>,
    dresses: Vec<Dress>,
    /// Empty, but for a moment.
    slices: Vec<(DeviceSlice<'static>, DeviceSliceMut<'static>)>,
}

impl Station {
    /// Queues all of the device's work on `round`, a job for each run, and then runs `meanwhile`.
    fn send(
        &mut self,
        pool: &Pool,
        round: &Round,
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Self { slot, decompressor, framing, dresses, slices } = self;
        framing.clear();
        dresses.clear();
        dresses.extend(round.runs.iter().map(|run| dress(run, framing)));
        let frame = |run: usize| {
            let Dress { before, after } = &dresses[run];
            [&framing[before.clone()], round.runs[run].stored, &framing[after.clone()]]
        };
        slot.upload(pool, (0..dresses.len()).flat_map(frame), false, |stream, mut input, output| {
            output.reserve_device(round.len)?;
            let (mut jobs, mut room) =
                (recycle(std::mem::take(slices)), output.device.slice_mut(..)?);
            for target in &round.targets {
                let mut place;
                (place, room) = room.split_at(target.output.len().next_multiple_of(ALIGNMENT))?;
                for run in target.runs.clone() {
                    let len: usize = frame(run).iter().map(|part| part.len()).sum();
                    let bytes;
                    (bytes, place) = place.split_at(round.runs[run].raw_len())?;
                    jobs.push((input.slice(..len)?, bytes));
                    input = input.slice(len..)?;
                }
            }
            decompressor.queue(Queue::new(stream.as_stream()), &mut jobs)?;
            *slices = recycle(jobs);
            fetch_staged(stream, output, &round.targets)?;
            meanwhile()
        })
    }

    /// Brings the bytes of `round` to their targets, and empties it.
    fn collect(
        &mut self,
        pool: &Pool,
        round: &mut Round,
        stopwatch: &mut Stopwatch,
        reject: &mut dyn FnMut(usize),
    ) -> Result<()> {
        if round.runs.is_empty() {
            return Ok(());
        }
        let Slot { stream, output: area, .. } = &self.slot;
        for Target { offset, output, .. } in round.targets.iter_mut().filter(|t| t.is_direct) {
            stream.download(area.device.slice(*offset..*offset + output.len())?, output)?;
        }
        let results = self.decompressor.results()?;
        for target in &round.targets {
            match results[target.runs.clone()].iter().find_map(|result| result.as_ref().err()) {
                Some(failure) if is_gpu_failure(failure) => return Err(failure.clone()),
                Some(_) => reject(target.file),
                None => {}
            }
        }
        self.decompressor.stats().phases().for_each(|(phase, time)| stopwatch.add(phase, time));

        let staging = area.staging.bytes()?;
        let staged = round.targets.iter().filter(|target| !target.is_direct);
        let staged_len = staged.map(|target| target.output.len()).sum();
        let copies = round.targets.iter_mut().filter(|target| !target.is_direct).map(|target| {
            let staged = &staging[target.offset..][..target.output.len()];
            (&mut *target.output, staged)
        });
        copy_all(pool, staged_len, copies);
        round.clear();
        Ok(())
    }
}

/// Queues one download for each stretch of `targets` that are staged.
fn fetch_staged(stream: &OwnedStream, output: &mut Area, targets: &[Target]) -> Result<()> {
    let stretches = targets.chunk_by(|a, b| a.is_direct == b.is_direct);
    let mut stretches = stretches.filter(|stretch| !stretch[0].is_direct).map(|stretch| {
        let last = &stretch[stretch.len() - 1];
        stretch[0].offset..last.offset + last.output.len()
    });
    output.reserve_staging(stretches.clone().next_back().map_or(0, |last| last.end))?;
    stretches.try_for_each(|stretch| output.fetch(stream, stretch))
}
