//! Steps that compare the GPU's bytes with the CPU's.

use std::thread;

use anyhow::Result;

use super::{HEADLINE_LEN, prepare, timings};
use crate::case::Case;
use crate::data::{Dataset, Kind};
use crate::gpu::{Device, Workload};
use crate::survey::inputs::Input;
use crate::survey::worker::{Serve, Worker};
use crate::validate::{Validation, damage};

/// Sanitizers slow a kernel by up to a thousand times, so their inputs are as short as will do.
const SHORT: Input = Input(Kind::Sampler, 40_000);
/// Long enough for several blocks, and to be cut into segments.
const CUT: Input = Input(Kind::Sampler, 300_000);

/// Calls that between them make every operation and launch every kernel. The survey and its test
/// name any kernel that they miss.
const EVERY_KERNEL: &[(&str, Input)] = &[
    ("compress", CUT),
    ("decompress", CUT),
    ("compress --ready-table --spread coarse", CUT),
    ("decompress --spread coarse", CUT),
    ("compress --level fast", SHORT),
    ("compress --level best", SHORT),
    ("compress --ready-table --batch 2KiB", SHORT),
    ("decompress --batch 2KiB", SHORT),
    ("compress --named-table", CUT),
    ("decompress --named-table --batch 1KiB", SHORT),
    ("decompress --segment-size 1KiB", SHORT),
    ("decompress --joined 1KiB", SHORT),
    ("compress --host", SHORT),
    ("decompress --host", SHORT),
    ("compress --pinned --ready-table", SHORT),
    ("decompress --pinned", SHORT),
    ("encode-rows", SHORT),
    ("decode-rows", SHORT),
    ("encode-rows --spread coarse --wide-offsets", SHORT),
    ("decode-rows --spread coarse --wide-offsets", SHORT),
    ("encode-strings", SHORT),
    ("encode-strings --train --nulls", CUT),
    ("encode-strings --codec fsst --dictionary true --nulls --wide-offsets", SHORT),
    ("encode-strings --codec wide --dictionary false --spread coarse", SHORT),
    ("encode-strings --codec plain --spread fine", SHORT),
    ("encode-strings --codec edits --dictionary true", SHORT),
    ("encode-strings --codec packed --dictionary false --nulls", SHORT),
    ("decode-strings --dictionary false", SHORT),
    ("decode-strings --dictionary false --spread fine", SHORT),
    ("decode-strings --codec fsst --dictionary true --nulls --spread coarse", SHORT),
    ("decode-strings --codec plain --nulls --wide-offsets", SHORT),
    ("like-strings", SHORT),
    // With no long row, values are tested as codes.
    ("like-strings", Input(Kind::TpchComments, SHORT.1)),
    ("like-strings --codec fsst --dictionary true --nulls --predicate long-like", SHORT),
    ("take-strings --dictionary true --nulls", SHORT),
    ("filter-strings --codec fsst --wide-offsets", SHORT),
    ("decode-strings --codec edits", SHORT),
    ("decode-strings --codec packed --dictionary true --spread coarse", SHORT),
    ("take-strings --codec edits --spread fine", SHORT),
    ("range-strings --nulls", SHORT),
    ("like-among-strings --codec edits --predicate ilike --spread coarse", SHORT),
    ("like-among-strings --predicate compound --nulls", SHORT),
    ("view-strings --nulls", SHORT),
    ("dictionary-strings --dictionary true", SHORT),
    ("measure-strings", SHORT),
    ("hash-strings", SHORT),
    ("load-strings --train --nulls", SHORT),
    ("save-strings", SHORT),
];
const DAMAGED_FRAMES: usize = 40;

/// How often a large call is made and checked. A race shows as a call that differs.
const REPEATS: usize = 10;
/// The kernels and their launch shapes change with the size, so these span all of them.
const LARGE_LENS: [usize; 3] = [5_000_011, 48_000_001, HEADLINE_LEN];
const AT_EVERY_SIZE: [&str; 2] = ["compress", "decompress"];
const FRAMES_AT_THE_MIDDLE_SIZE: [&str; 9] = [
    "compress --level fast",
    "compress --level best",
    "compress --segment-size 64KiB",
    "compress --batch 100KB",
    "decompress --batch 100KB",
    "decompress --segment-size 64KiB",
    "decompress --joined 64KiB",
    "compress --host",
    "decompress --pinned",
];
const COLUMNS_AT_THE_MIDDLE_SIZE: [&str; 12] = [
    "encode-rows",
    "decode-rows",
    "encode-strings --nulls",
    "encode-strings --train",
    "decode-strings --train --nulls",
    "like-strings --train --predicate contains",
    "take-strings --codec fsst",
    "filter-strings --train --nulls",
    "decode-strings --codec edits",
    "like-among-strings --codec edits --predicate ilike",
    "hash-strings --train",
    "load-strings --train",
];
/// Kernels of different calls overlap only if the calls are on different streams.
const STREAMS: usize = 4;
const ON_SEVERAL_STREAMS: [&str; 6] =
    ["compress", "decompress", "encode-rows", "decode-rows", "encode-strings", "decode-strings"];

pub fn verdict(worker: &Worker, serve: Serve) -> Result<()> {
    let mut cases = small_calls(worker)?;
    cases.extend(timings::headlines(worker)?);
    serve(cases)
}

pub fn every_kernel(worker: &Worker, serve: Serve) -> Result<()> {
    serve(small_calls(worker)?)
}

fn small_calls<'a>(worker: &'a Worker) -> Result<Vec<Case<'a>>> {
    let device = worker.device()?;
    let calls = EVERY_KERNEL.iter().map(|&(words, input)| check(worker, words, input, 1));
    let damaged = Case::new("damaged frames", || damage::cross(device, DAMAGED_FRAMES));
    Ok(calls.chain([damaged]).map(Case::traced).collect())
}

/// Nothing here forces a spread, so the launch shapes are the card's own.
pub fn large_frames(worker: &Worker, serve: Serve) -> Result<()> {
    let repeats = repeats(worker)?;
    let mut lens = LARGE_LENS.map(|len| len.min(worker.setup.size)).to_vec();
    lens.dedup();
    let mut cases = Vec::new();
    for kind in [Kind::TpchComments, Kind::Mixed] {
        for &len in &lens {
            cases
                .extend(AT_EVERY_SIZE.map(|words| check(worker, words, Input(kind, len), repeats)));
        }
    }
    cases.extend(at_the_middle_size(worker, &FRAMES_AT_THE_MIDDLE_SIZE)?);
    serve(cases)
}

pub fn large_columns(worker: &Worker, serve: Serve) -> Result<()> {
    serve(at_the_middle_size(worker, &COLUMNS_AT_THE_MIDDLE_SIZE)?)
}

pub fn streams(worker: &Worker, serve: Serve) -> Result<()> {
    let repeats = repeats(worker)?;
    let input = Input(Kind::Mixed, LARGE_LENS[0].min(worker.setup.size));
    let cases = ON_SEVERAL_STREAMS.map(|words| {
        let name = format!("{words} {}, on {STREAMS} streams at once", input.arguments());
        Case::new(name, move || on_several_streams(worker, words, input, repeats))
    });
    serve(cases.into())
}

/// A stand-in is slow, so it makes only the one repeat that shows a context to be reusable.
fn repeats(worker: &Worker) -> Result<usize> {
    Ok(if worker.device()?.is_stand_in() { 2 } else { REPEATS })
}

fn at_the_middle_size<'a>(worker: &'a Worker, calls: &[&'a str]) -> Result<Vec<Case<'a>>> {
    let (len, repeats) = (LARGE_LENS[1].min(worker.setup.size), repeats(worker)?);
    let mut cases = Vec::new();
    for kind in [Kind::TpchComments, Kind::Mixed] {
        cases.extend(calls.iter().map(|words| check(worker, words, Input(kind, len), repeats)));
    }
    Ok(cases)
}

pub fn frames(worker: &Worker, serve: Serve) -> Result<()> {
    serve(validation(worker)?.frames(worker.device()?))
}

pub fn columns(worker: &Worker, serve: Serve) -> Result<()> {
    serve(validation(worker)?.columns(worker.device()?))
}

fn validation(worker: &Worker) -> Result<Validation> {
    Validation::new(&worker.setup.files, worker.device()?.is_stand_in())
}

/// A case whose name is the arguments with which `once` makes the same call.
fn check<'a>(worker: &'a Worker, words: &'a str, input: Input, repeats: usize) -> Case<'a> {
    Case::new(format!("{words} {}", input.arguments()), move || {
        let data = worker.inputs.open(input)?;
        prepare(&Workload::from_words(words)?, &data)?.check(worker.device()?, repeats)
    })
}

fn on_several_streams(worker: &Worker, words: &str, input: Input, repeats: usize) -> Result<()> {
    let path = [worker.inputs.path(input)?];
    let calls = || {
        let data = Dataset::open_all(&path)?;
        // Opening the device again gives this thread a stream of its own.
        Workload::from_words(words)?.task(&data[0])?.check(&Device::open()?, repeats * STREAMS)
    };
    thread::scope(|scope| {
        let threads = [(); STREAMS].map(|()| scope.spawn(calls));
        threads.into_iter().try_for_each(|thread| thread.join().expect("a thread has panicked"))
    })
}
