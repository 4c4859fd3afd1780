//! Steps that run the `gfsst` command, as its users do.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{HEADLINE_LEN, run_tool};
use crate::case::Case;
use crate::data::Kind;
use crate::gpu::timed;
use crate::mismatch::ensure_same;
use crate::survey::event::Event;
use crate::survey::inputs::Input;
use crate::survey::worker::{Serve, Worker};

/// Short enough that a run's time is all start-up, and long enough to load the kernels that cut.
const COLD_LEN: usize = 1 << 20;

/// The options to write a file with, those to read it with, and its data.
const ROUND_TRIPS: [(&str, &str, Kind); 5] = [
    ("-c", "-dc", Kind::Mixed),
    ("-c", "-dc", Kind::TpchComments),
    ("-c --fast --segment-size 64K", "-dc", Kind::Mixed),
    ("-c --lines", "-dc", Kind::Mixed),
    ("-c --lines", "-dc --like %special%requests%", Kind::TpchComments),
];

pub fn round_trips(worker: &Worker, serve: Serve) -> Result<()> {
    let Some(program) = &program(worker)? else { return Ok(()) };
    let cases = ROUND_TRIPS.map(|(writing, reading, kind)| {
        let input = Input(kind, HEADLINE_LEN.min(worker.setup.size));
        Case::new(format!("gfsst {writing}, then {reading}, on {}", input.name()), move || {
            let file = worker.setup.scratch.join("command.gfsst");
            fs::write(&file, on_both(program, writing, &worker.inputs.path(input)?)?)?;
            let restored = on_both(program, reading, &file)?;
            match reading {
                "-dc" => ensure_same(worker.inputs.open(input)?.bytes(), &restored),
                _ => Ok(()),
            }
        })
    });
    serve(cases.into())
}

/// Returns what the command prints on the CPU, after checking that it prints the same on the GPU.
fn on_both(program: &Path, options: &str, file: &Path) -> Result<Vec<u8>> {
    let on = |backend| {
        println!("gfsst --backend {backend} {options}");
        let output = run_tool(gfsst(program, backend, options, file).arg("--verbose"));
        output.with_context(|| format!("{options} on the {backend}"))
    };
    let expected = on("cpu")?;
    ensure_same(&expected, &on("gpu")?).context(options.to_owned())?;
    Ok(expected)
}

/// The driver compiles the PTX on the first run, and keeps the result in a cache for the second.
pub fn cold_start(worker: &Worker, serve: Serve) -> Result<()> {
    let Some(program) = program(worker)? else { return Ok(()) };
    let text = worker.inputs.path(Input(Kind::TpchComments, COLD_LEN.min(worker.setup.size)))?;
    let frame = worker.setup.scratch.join("cold.gfsst");
    fs::write(&frame, run_tool(&mut gfsst(&program, "cpu", "-c", &text))?)?;

    let runs = [("-c", &text), ("-dc", &frame), ("-c --lines", &text)];
    let times = RefCell::new(Vec::new());
    let mut cases = Vec::new();
    for (options, file) in runs {
        let (program, times) = (&program, &times);
        cases.push(Case::new(format!("gfsst {options}"), move || {
            let cache = tempfile::tempdir_in(&worker.setup.scratch)?;
            let run = |backend| {
                let mut command = gfsst(program, backend, options, file);
                timed(|| run_tool(command.env("CUDA_CACHE_PATH", cache.path())))
            };
            let (first, second, cpu) = (run("gpu")?, run("gpu")?, run("cpu")?);
            ensure_same(&cpu.1, &first.1).and(ensure_same(&cpu.1, &second.1))?;
            times
                .borrow_mut()
                .push((options, [first.0, second.0, cpu.0].map(|time| time.as_millis())));
            Ok(())
        }));
    }
    serve(cases)?;

    // Holding the GPU earlier would have spared the command a part of the driver's start.
    if !worker.device()?.is_stand_in() {
        for (options, [first, second, cpu]) in times.take() {
            let times =
                format!("{first} ms cold, {second} with the driver's cache, {cpu} on the CPU");
            Event::Note(format!("Start-up of gfsst {options}: {times}")).send();
        }
    }
    Ok(())
}

/// Unpacks the kit's command. If it has none, this tells the survey so.
fn program(worker: &Worker) -> Result<Option<PathBuf>> {
    let (archive, scratch) = (worker.setup.kit.join("gfsst.tar.gz"), &worker.setup.scratch);
    if !archive.is_file() {
        Event::Absent("the kit has no gfsst command".into()).send();
        return Ok(None);
    }
    run_tool(Command::new("tar").arg("-xzf").arg(archive).arg("-C").arg(scratch))?;
    Ok(Some(scratch.join("gfsst")))
}

fn gfsst(program: &Path, backend: &str, options: &str, file: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(["--backend", backend]).args(options.split(' ')).arg(file);
    command
}
