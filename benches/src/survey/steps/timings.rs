//! Steps that time calls. Each call is compared with the CPU's bytes before it is timed.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{HEADLINE_LEN, SMALL_SEGMENTS_LEN, TARGET_LEN, find_tool, prepare, run_tool};
use crate::case::Case;
use crate::data::{Dataset, Kind};
use crate::gpu::Workload;
use crate::gpu::nvcomp::{CODECS, Codec, Nvcomp, PATH_VARIABLE};
use crate::harness::{Contender, race};
use crate::peers::gpu::{
    self, ENGINE_STRINGS, HOST, PINNED, READY, ROWS, SMALL_SEGMENTS, STRINGS, TRAINED, Timing,
    device_copy, upload_copies,
};
use crate::survey::event::Event;
use crate::survey::inputs::Input;
use crate::survey::worker::{Serve, Worker};

/// The device memory that a step needs for each byte of input. Most of it is nvCOMP's.
const MEMORY_PER_BYTE: usize = 16;
const LENS: [usize; 3] = [HEADLINE_LEN, 16 << 20, 1 << 20];
const ROUNDS: usize = 3;
const FAST: [Timing; 1] = [("compress", "compress --level fast")];

/// The figures of the first step.
pub fn headlines<'a>(worker: &'a Worker) -> Result<Vec<Case<'a>>> {
    let timings = [&TRAINED[..], &STRINGS[1..3]].concat();
    Ok(ours(worker, &timings, input(worker, Kind::TpchComments, HEADLINE_LEN)?))
}

/// The peer comes last, when the archive has all of gfsst's figures.
pub fn targets(worker: &Worker, serve: Serve) -> Result<()> {
    let large = input(worker, Kind::TpchComments, TARGET_LEN)?;
    let mut cases = ours(worker, &TRAINED, large);
    for kind in [Kind::TpchComments, Kind::Mixed] {
        cases.extend(ours(worker, &TRAINED, input(worker, kind, HEADLINE_LEN)?));
    }
    let small = input(worker, Kind::TpchComments, SMALL_SEGMENTS_LEN)?;
    cases.extend(ours(worker, &[&TRAINED[1..], &SMALL_SEGMENTS].concat(), small));
    cases.push(copy(worker, large));
    if let Ok(program) = find_tool("nvidia-smi") {
        cases.push(Case::new("nvidia-smi", move || note_clocks(&program)));
    }
    if has_nvcomp_file() {
        let lz4 = CODECS.iter().filter(|codec| codec.name == "nvcomp-lz4");
        cases.extend(lz4.map(|codec| peer(worker, codec, large)));
    } else {
        Event::Note("nvCOMP is absent, so its LZ4 was not timed".into()).send();
    }
    serve(cases)
}

pub fn frames(worker: &Worker, serve: Serve) -> Result<()> {
    serve(at_each_size(worker, &[&TRAINED[..], &FAST, &READY].concat(), &LENS)?)
}

pub fn rows(worker: &Worker, serve: Serve) -> Result<()> {
    serve(at_each_size(worker, &ROWS, &LENS)?)
}

pub fn strings(worker: &Worker, serve: Serve) -> Result<()> {
    serve(at_each_size(worker, &STRINGS, &LENS[..2])?)
}

pub fn engine_strings(worker: &Worker, serve: Serve) -> Result<()> {
    serve(at_each_size(worker, &ENGINE_STRINGS, &LENS[..1])?)
}

pub fn host(worker: &Worker, serve: Serve) -> Result<()> {
    let input = input(worker, Kind::TpchComments, HEADLINE_LEN)?;
    serve(ours(worker, &[HOST, PINNED].concat(), input))
}

pub fn nvcomp(worker: &Worker, serve: Serve) -> Result<()> {
    if !has_nvcomp_file() {
        Event::Absent("the kit has no nvCOMP".into()).send();
        return Ok(());
    }
    worker.device()?;
    Nvcomp::load()?;
    let mut cases = Vec::new();
    for kind in [Kind::TpchComments, Kind::Mixed] {
        let input = input(worker, kind, HEADLINE_LEN)?;
        cases.extend(CODECS.iter().map(|codec| peer(worker, codec, input)));
    }
    serve(cases)
}

pub fn files(worker: &Worker, serve: Serve) -> Result<()> {
    if worker.setup.files.is_empty() {
        Event::Absent("no file was given".into()).send();
        return Ok(());
    }
    worker.device()?;
    let files = Dataset::open_all(&worker.setup.files)?;
    let mut cases = Vec::new();
    for timings in [&TRAINED[..], &STRINGS, &ROWS] {
        for file in &files {
            cases.extend(timings.iter().map(|&timing| {
                Case::new(format!("{} {}", timing.1, file.name), move || time(worker, timing, file))
            }));
        }
    }
    serve(cases)
}

/// The card's clocks just after it has worked, which explain figures that differ between machines.
fn note_clocks(nvidia_smi: &Path) -> Result<()> {
    let query = "--query-gpu=driver_version,clocks.sm,clocks.mem,power.limit";
    let answer = run_tool(Command::new(nvidia_smi).args([query, "--format=csv,noheader"]))?;
    let answer = String::from_utf8_lossy(&answer);
    Event::Note(format!("Driver, clocks and power limit: {}", answer.trim())).send();
    Ok(())
}

/// Loading nvCOMP runs its code, which must wait until gfsst's figures are safe.
fn has_nvcomp_file() -> bool {
    std::env::var_os(PATH_VARIABLE).is_some_and(|path| Path::new(&path).exists())
}

/// Data of `len` bytes, or of as many as `--size` and the card allow.
fn input(worker: &Worker, kind: Kind, len: usize) -> Result<Input> {
    let room = worker.device()?.memory()? / MEMORY_PER_BYTE;
    Ok(Input(kind, len.min(worker.setup.size).min(room)))
}

/// Times TPC-H comments at each of `lens`, and mixed data at the first.
fn at_each_size<'a>(
    worker: &'a Worker,
    timings: &[Timing],
    lens: &[usize],
) -> Result<Vec<Case<'a>>> {
    let comments = lens.iter().map(|&len| input(worker, Kind::TpchComments, len));
    let mut inputs = comments.collect::<Result<Vec<_>>>()?;
    inputs.dedup();
    inputs.push(input(worker, Kind::Mixed, lens[0])?);
    Ok(inputs.into_iter().flat_map(|input| ours(worker, timings, input)).collect())
}

fn ours<'a>(worker: &'a Worker, timings: &[Timing], input: Input) -> Vec<Case<'a>> {
    let case = |&timing: &Timing| {
        let name = format!("{} {}", timing.1, input.arguments());
        Case::new(name, move || time(worker, timing, &worker.inputs.open(input)?))
    };
    timings.iter().map(case).collect()
}

fn time(worker: &Worker, (name, words): Timing, data: &Dataset) -> Result<()> {
    let workload = Workload::from_words(words)?;
    let contender = gpu::ours(worker.device()?, name, &workload, &prepare(&workload, data)?)?;
    report(worker, data, Vec::from_iter(contender))
}

fn copy<'a>(worker: &'a Worker, input: Input) -> Case<'a> {
    Case::new(format!("device-copy {}", input.arguments()), move || {
        let (device, data) = (worker.device()?, worker.inputs.open(input)?);
        report(worker, &data, vec![device_copy(device, &data, upload_copies(device, &data)?)])
    })
}

fn peer<'a>(worker: &'a Worker, codec: &'static Codec, input: Input) -> Case<'a> {
    Case::new(format!("{} {}", codec.name, input.arguments()), move || {
        let (device, data) = (worker.device()?, worker.inputs.open(input)?);
        let contenders = gpu::nvcomp(device, codec, &data, &upload_copies(device, &data)?)?;
        report(worker, &data, contenders)
    })
}

fn report(worker: &Worker, data: &Dataset, mut contenders: Vec<Contender>) -> Result<()> {
    let rounds = if worker.device()?.is_stand_in() { 1 } else { ROUNDS };
    let mut figures = Vec::new();
    race(data, &mut contenders, rounds, &mut figures)?;
    figures.into_iter().for_each(|figure| Event::Figure(figure).send());
    Ok(())
}
