//! gfsst and nvCOMP on a GPU.
//!
//! Plain operations go from device memory to device memory, between CUDA events, and gfsst's
//! `compress` trains its tables. `…-kernels` is the kernels' share of that. `…-host` goes from
//! ordinary host memory to ordinary host memory.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use cudarc::driver::CudaSlice;
use gfsst_pipeline::{Backend, CompressOptions, Level, Phase};

use super::Settings;
use crate::cycles::{HostSubject, Subject};
use crate::data::Dataset;
use crate::gpu::Device;
use crate::gpu::frames::DeviceSubject;
use crate::gpu::nvcomp::{ALGORITHMS, Batch, Nvcomp};
use crate::gpu::rows::{Direction, HostColumn};
use crate::harness::{Contender, Round, ensure_same};

pub(super) fn frames<'a>(data: &'a Dataset, settings: &Settings) -> Result<Vec<Contender<'a>>> {
    let Some(device) = &settings.device else { return Ok(Vec::new()) };
    let (input, mut all) = (data.bytes(), Vec::new());
    let resident = Rc::new(device.upload(input)?);
    for &level in &settings.levels {
        let options =
            CompressOptions::default().with_level(level).with_threads(settings.most_threads());
        let subject = DeviceSubject::new(device, resident.clone(), &options)?;
        all.push(ours(device, settings, level, device_to_device(input, subject)));
    }
    for algorithm in ALGORITHMS.into_iter().filter(|_| settings.with_peers) {
        let name = format!("nvcomp-{}", algorithm.to_lowercase());
        match nvcomp(device, algorithm, input, resident.clone()) {
            Ok(turn) => all.push(Contender::new(&name, turn).on(device)),
            Err(reason) => println!("{name} is absent: {reason:#}"),
        }
    }
    all.push(Contender::new("device-copy", copy(device, input, resident)?).on(device));
    Ok(all)
}

pub(super) fn host<'a>(data: &'a Dataset, settings: &Settings) -> Result<Vec<Contender<'a>>> {
    let Some(device) = &settings.device else { return Ok(Vec::new()) };
    let input = data.bytes();
    let contender = |&level| {
        let mut subject = HostSubject::new(input, Backend::Gpu, level, settings.most_threads())?;
        Ok(ours(device, settings, level, move |round| {
            round.time("compress-host", input.len(), || subject.compress().map(drop))?;
            round.time("decompress-host", input.len(), || subject.decompress().map(drop))?;
            finish(round, input, &mut subject)
        }))
    };
    settings.levels.iter().map(contender).collect()
}

pub(super) fn rows<'a>(data: &'a Dataset, settings: &Settings) -> Result<Vec<Contender<'a>>> {
    let Some(device) = &settings.device else { return Ok(Vec::new()) };
    let level = settings.levels[0];
    let host = HostColumn::new(data.rows(), level);
    let (len, codes_len) = host.lens();
    if len == 0 {
        return Ok(Vec::new());
    }
    let mut column = host.upload(device, false)?;
    let contender = Contender::new("gfsst-gpu", move |round| {
        round.set_ratio(len, codes_len);
        for (name, direction) in
            [("encode-rows", Direction::Encode), ("decode-rows", Direction::Decode)]
        {
            let (time, stats) = round.run(name, || column.run(direction))?;
            record(round, name, len, time, stats.phases().map(|phase| phase.1).sum());
            round.check(|| column.check(direction))?;
        }
        Ok(())
    });
    Ok(vec![contender.with_level(level).on(device)])
}

fn ours<'a>(
    device: &Device,
    settings: &Settings,
    level: Level,
    turn: impl FnMut(&mut Round) -> Result<()> + 'a,
) -> Contender<'a> {
    let contender = Contender::new("gfsst-gpu", turn);
    contender.with_level(level).with_threads(settings.most_threads()).on(device)
}

fn record(round: &mut Round, operation: &str, len: usize, whole: Duration, kernels: Duration) {
    round.record(operation, len, whole);
    round.record(&format!("{operation}-kernels"), len, kernels);
}

fn finish(round: &mut Round, input: &[u8], subject: &mut impl Subject) -> Result<()> {
    round.set_ratio(input.len(), subject.compressed_len());
    round.check(|| ensure_same(input, &subject.take_output()?))
}

fn device_to_device(
    input: &[u8],
    mut subject: DeviceSubject,
) -> impl FnMut(&mut Round) -> Result<()> {
    move |round| {
        let (time, stats) = round.run("compress", || subject.compress())?;
        let kernels = stats.time(Phase::Encoding) + stats.time(Phase::Postprocessing);
        record(round, "compress", input.len(), time, kernels);
        let (time, stats) = round.run("decompress", || subject.decompress())?;
        record(round, "decompress", input.len(), time, stats.time(Phase::Decoding));
        finish(round, input, &mut subject)
    }
}

/// Makes one checked round trip first, so that an algorithm that cannot run is merely absent.
fn nvcomp(
    device: &Device,
    algorithm: &str,
    input: &[u8],
    resident: Rc<CudaSlice<u8>>,
) -> Result<impl FnMut(&mut Round) -> Result<()> + use<>> {
    let mut batch = Batch::new(Nvcomp::load()?, algorithm, device, resident)?;
    batch.compress().and_then(|()| batch.check_chunks()).context("compressing")?;
    batch.decompress().and_then(|()| batch.check_chunks()).context("decompressing")?;
    ensure_same(input, &batch.output()?)?;
    let (device, len, compressed_len) = (device.clone(), input.len(), batch.compressed_len()?);
    Ok(move |round: &mut Round| {
        round.set_ratio(len, compressed_len);
        let (time, ()) = device.time(|| batch.compress())?;
        record(round, "compress", len, time, time);
        let (time, ()) = device.time(|| batch.decompress())?;
        record(round, "decompress", len, time, time);
        Ok(())
    })
}

/// The ceiling: reading and writing the input once.
fn copy<'a>(
    device: &Device,
    input: &'a [u8],
    resident: Rc<CudaSlice<u8>>,
) -> Result<impl FnMut(&mut Round) -> Result<()> + use<'a>> {
    let (device, mut output) = (device.clone(), device.zeros(input.len())?);
    Ok(move |round: &mut Round| {
        for operation in ["compress", "decompress"] {
            round.record(
                operation,
                input.len(),
                device.time(|| device.copy(&resident, &mut output))?.0,
            );
        }
        round.check(|| ensure_same(input, &device.download(&output)?))
    })
}
