//! gfsst and nvCOMP on a GPU. Every figure is a whole call by the wall clock, with its wait.
//!
//! Calls take turns on several copies of their buffers, so that none finds its input in the cache.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use cudarc::driver::CudaSlice;

use super::Settings;
use crate::data::Dataset;
use crate::gpu::nvcomp::{Batch, CHUNK_LENS, CODECS, Codec, Nvcomp};
use crate::gpu::{Device, Operation, Task, Workload, timed};
use crate::harness::{Contender, Round};

/// A turn repeats short calls for about this long, so that the card's clocks are up.
const TURN_TIME: Duration = Duration::from_millis(5);
/// The input that a rotation holds: several times the L2 cache of an H100, which has 50 MB.
const ROTATION_LEN: usize = 256 << 20;
/// A stand-in has no cache to defeat, so it rotates only the tiny inputs of tests.
const STAND_IN_ROTATION_LEN: usize = 32 << 10;
const MOST_COPIES: usize = 256;

/// The name of an operation in results, and its arguments for `once`.
pub(crate) type Timing = (&'static str, &'static str);

pub(crate) const TRAINED: [Timing; 2] = [("compress", "compress"), ("decompress", "decompress")];
pub(crate) const READY: [Timing; 3] = [
    ("compress-ready", "compress --ready-table"),
    ("compress-batch", "compress --ready-table --batch 64KiB"),
    ("decompress-batch", "decompress --ready-table --batch 64KiB"),
];
pub(crate) const SMALL_SEGMENTS: [Timing; 2] = [
    ("decompress-segments", "decompress --segment-size 64KiB"),
    ("decompress-joined", "decompress --joined 64KiB"),
];
pub(crate) const HOST: [Timing; 2] =
    [("compress-host", "compress --host"), ("decompress-host", "decompress --host")];
pub(crate) const PINNED: [Timing; 2] =
    [("compress-pinned", "compress --pinned"), ("decompress-pinned", "decompress --pinned")];
pub(crate) const ROWS: [Timing; 2] =
    [("encode-rows", "encode-rows"), ("decode-rows", "decode-rows")];
pub(crate) const STRINGS: [Timing; 5] = [
    ("encode-strings", "encode-strings"),
    ("decode-strings", "decode-strings"),
    ("like-strings", "like-strings"),
    ("take-strings", "take-strings"),
    ("filter-strings", "filter-strings"),
];
/// What an engine does with a column that it keeps on the device.
pub(crate) const ENGINE_STRINGS: [Timing; 8] = [
    ("range-strings", "range-strings"),
    ("like-among-strings", "like-among-strings"),
    ("view-strings", "view-strings"),
    ("dictionary-strings", "dictionary-strings"),
    ("measure-strings", "measure-strings"),
    ("hash-strings", "hash-strings"),
    ("load-strings", "load-strings"),
    ("save-strings", "save-strings"),
];

pub(super) fn frames<'a>(data: &'a Dataset, settings: &Settings) -> Result<Vec<Contender<'a>>> {
    let Some(device) = &settings.device else { return Ok(Vec::new()) };
    let mut all = suite(data, settings, &TRAINED, &[&READY[..], &SMALL_SEGMENTS].concat())?;
    let inputs = upload_copies(device, data)?;
    for codec in CODECS.iter().filter(|_| settings.with_peers) {
        // A codec that cannot run is merely absent, and the reason has been printed.
        all.extend(nvcomp(device, codec, data, &inputs).unwrap_or_default());
    }
    all.push(device_copy(device, data, inputs));
    Ok(all)
}

pub(super) fn host<'a>(data: &'a Dataset, settings: &Settings) -> Result<Vec<Contender<'a>>> {
    suite(data, settings, &HOST, &PINNED)
}

pub(super) fn rows<'a>(data: &'a Dataset, settings: &Settings) -> Result<Vec<Contender<'a>>> {
    suite(data, settings, &[], &ROWS)
}

pub(super) fn strings<'a>(data: &'a Dataset, settings: &Settings) -> Result<Vec<Contender<'a>>> {
    suite(data, settings, &[], &[&STRINGS[..], &ENGINE_STRINGS].concat())
}

fn suite<'a>(
    data: &'a Dataset,
    settings: &Settings,
    at_each_level: &[Timing],
    at_first_level: &[Timing],
) -> Result<Vec<Contender<'a>>> {
    let Some(device) = &settings.device else { return Ok(Vec::new()) };
    let each = settings.levels.iter().map(|&level| (level, at_each_level));
    let mut all = Vec::new();
    for (level, timings) in each.chain([(settings.levels[0], at_first_level)]) {
        for (name, words) in timings {
            let mut workload = Workload::from_words(words)?;
            workload.level = level;
            if matches!(workload.operation, Operation::Compress | Operation::Decompress) {
                workload.threads = settings.most_threads();
            }
            all.extend(ours(device, name, &workload, &workload.task(data)?)?);
        }
    }
    Ok(all)
}

/// gfsst on one workload, unless that has no bytes to time. The warm-up checks every copy.
pub(crate) fn ours<'a>(
    device: &Device,
    name: &'static str,
    workload: &Workload,
    task: &Task<'a>,
) -> Result<Option<Contender<'a>>> {
    let (len, (plain_len, compressed_len)) = (task.len, task.sizes);
    if len == 0 {
        return Ok(None);
    }
    let copies = (0..copies(device, plain_len)).map(|_| task.load(device));
    let mut calls = Rotation::new(copies.collect::<Result<_>>()?);
    let turn = move |round: &mut Round| {
        round.check(|| {
            let mut copies = calls.copies.iter_mut();
            copies.try_for_each(|call| call.run().and_then(|()| call.check())).context(name)
        })?;
        round.set_ratio(plain_len, compressed_len);
        calls.time(round, name, len, |call| call.run())
    };
    let contender = Contender::new("gfsst-gpu", turn).with_level(workload.level);
    Ok(Some(contender.with_threads(workload.threads.max(1)).on(device)))
}

/// How many copies of its buffers a call on `len` bytes needs.
fn copies(device: &Device, len: usize) -> usize {
    let total = if device.is_stand_in() { STAND_IN_ROTATION_LEN } else { ROTATION_LEN };
    total.div_ceil(len.max(1)).min(MOST_COPIES)
}

/// Copies of a call's buffers, which are used in turn.
struct Rotation<T> {
    copies: Vec<T>,
    next: usize,
}

impl<T> Rotation<T> {
    fn new(copies: Vec<T>) -> Self {
        Self { copies, next: 0 }
    }

    fn next(&mut self) -> &mut T {
        let index = self.next;
        self.next = (index + 1) % self.copies.len();
        &mut self.copies[index]
    }

    /// Records the best time of as many calls as fit in [`TURN_TIME`]. An observer sees the first.
    fn time(
        &mut self,
        round: &mut Round,
        operation: &str,
        len: usize,
        call: impl Fn(&mut T) -> Result<()>,
    ) -> Result<()> {
        let (mut best, ()) = round.run(operation, || timed(|| call(self.next())))?;
        let mut total = best;
        while total < TURN_TIME {
            let (time, ()) = timed(|| call(self.next()))?;
            best = best.min(time);
            total += time;
        }
        round.record(operation, len, best);
        Ok(())
    }
}

/// The copies of an input that all peers rotate through.
pub(crate) type Inputs = Vec<Rc<CudaSlice<u8>>>;

pub(crate) fn upload_copies(device: &Device, data: &Dataset) -> Result<Inputs> {
    (0..copies(device, data.bytes().len()))
        .map(|_| Ok(Rc::new(device.upload(data.bytes())?)))
        .collect()
}

/// A codec of nvCOMP at each chunk size that works. It prints why any does not, and fails if none does.
///
/// Contenders of one name count as one, with the best time of any.
pub(crate) fn nvcomp(
    device: &Device,
    codec: &'static Codec,
    data: &Dataset,
    inputs: &Inputs,
) -> Result<Vec<Contender<'static>>> {
    let mut contenders = Vec::new();
    let mut last_error = None;
    for chunk_len in CHUNK_LENS {
        match nvcomp_turn(device, codec, chunk_len, data.bytes(), inputs.clone()) {
            Ok(turn) => contenders.push(Contender::new(codec.name, turn).on(device)),
            Err(error) => {
                println!("{} is absent: {error:#} (chunks of {chunk_len})", codec.name);
                last_error = Some(error);
            }
        }
    }
    last_error.filter(|_| contenders.is_empty()).map_or(Ok(contenders), Err)
}

/// Makes one checked round trip first, to learn whether the codec can run.
///
/// Each turn has buffers of its own, as those of all codecs together would not fit a small card.
fn nvcomp_turn(
    device: &Device,
    codec: &'static Codec,
    chunk_len: usize,
    input: &[u8],
    inputs: Inputs,
) -> Result<impl FnMut(&mut Round) -> Result<()> + use<>> {
    let (nvcomp, owned) = (Nvcomp::load()?, device.clone());
    let prepare = move |input: &Rc<CudaSlice<u8>>| {
        Batch::new(nvcomp.clone(), codec, chunk_len, &owned, input.clone())
    };
    let mut batch = prepare(&inputs[0])?;
    batch.compress().and_then(|()| batch.check_chunks()).context("compressing")?;
    batch.decompress().and_then(|()| batch.check_chunks()).context("decompressing")?;
    device.ensure_starts_with(input, batch.output())?;
    let (len, compressed_len) = (input.len(), batch.compressed_len()?);
    Ok(move |round: &mut Round| {
        if round.is_warming_up() {
            return Ok(());
        }
        let mut batches = Rotation::new(inputs.iter().map(&prepare).collect::<Result<_>>()?);
        // Every copy needs something to decompress, however few the timed compressions are.
        batches.copies.iter_mut().try_for_each(Batch::compress)?;
        round.set_ratio(len, compressed_len);
        batches.time(round, "compress", len, Batch::compress)?;
        batches.time(round, "decompress", len, Batch::decompress)
    })
}

/// The ceiling: reading and writing the input once.
pub(crate) fn device_copy<'a>(device: &Device, data: &'a Dataset, inputs: Inputs) -> Contender<'a> {
    let (owned, len) = (device.clone(), data.bytes().len());
    let turn = move |round: &mut Round| {
        let pairs = inputs.iter().map(|input| Ok((input, owned.junk(len)?)));
        let mut pairs = Rotation::new(pairs.collect::<Result<_>>()?);
        for operation in ["compress", "decompress"] {
            pairs.time(round, operation, len, |(input, output)| owned.copy(input, output))?;
        }
        round.check(|| owned.ensure_starts_with(data.bytes(), &pairs.copies[0].1))
    };
    Contender::new("device-copy", turn).on(device)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rotation_uses_every_copy_before_it_repeats_one() {
        let mut rotation = Rotation::new(vec!['a', 'b', 'c']);
        assert_eq!(String::from_iter((0..7).map(|_| *rotation.next())), "abcabca");
    }
}
