//! The survey's steps, most wanted first.

mod checks;
mod command;
mod profile;
mod timings;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::event::Event;
use super::supervisor::Limits;
use super::worker::{Serve, Setup, Worker};
use crate::data::Dataset;
use crate::gpu::{Task, Workload, nvcomp};

/// The size of the figures that the README gives.
pub const HEADLINE_LEN: usize = 256 << 20;
/// The sizes that the targets are set for.
pub const TARGET_LEN: usize = 2_000_000_000;
pub const SMALL_SEGMENTS_LEN: usize = 32 << 20;

/// With the time that a killed worker gets to die, this is under a minute.
const USUAL: Limits = Limits { total: Duration::from_secs(55), silence: Duration::from_secs(12) };
/// For cases that start programs, compile kernels, time a slow peer or run under a sanitizer.
const SLOW: Limits = Limits { silence: Duration::from_secs(25), ..USUAL };
const FIRST: Limits = Limits { total: Duration::from_secs(27), silence: Duration::from_secs(6) };

/// Makes a step's cases, and passes them to `Serve`. They may borrow what the function owns.
type Plan = fn(&Worker, Serve) -> Result<()>;

#[derive(Clone, Copy)]
pub enum Runner {
    /// Cases of this program.
    Cases(Plan),
    /// The same, under this tool of `compute-sanitizer`.
    Sanitizer(&'static str, Plan),
    /// A script in the kit's folder `python`, with the wheel and these environment variables.
    Python(&'static str, &'static [(&'static str, &'static str)]),
}

pub struct Step {
    pub name: &'static str,
    about: &'static str,
    pub runner: Runner,
    pub limits: Limits,
    /// Whether it fails unless it has launched each kernel in the PTX.
    pub runs_every_kernel: bool,
}

pub const STEPS: &[Step] = &[
    Step {
        limits: FIRST,
        runs_every_kernel: true,
        ..cases(
            "verdict",
            "Every operation and kernel, and the figures at 256 MiB",
            checks::verdict,
        )
    },
    slow(cases("targets", "2 GB, mixed data and small segments", timings::targets)),
    cases("large-frames", "Large frames against the CPU's bytes, repeated", checks::large_frames),
    cases("large-columns", "The same for rows and strings", checks::large_columns),
    cases("streams", "Calls on several streams at once, repeated", checks::streams),
    sanitizer("memcheck"),
    python("wheel", "The Python package alone", "check_wheel.py", &[]),
    python("cupy", "The Python package on CuPy's arrays", "check_cupy.py", &[]),
    python("torch", "The same on PyTorch's", "check_torch.py", &[]),
    python("jax", "The same on JAX's", "check_jax.py", &[]),
    cases("frames", "Times frames of each size, level and batch", timings::frames),
    cases("rows", "Times plain FSST columns", timings::rows),
    cases("strings", "Times strings", timings::strings),
    cases(
        "engine-strings",
        "Times ranges, views, hashes, loading and saving",
        timings::engine_strings,
    ),
    cases("host", "Times frames from host memory", timings::host),
    slow(cases("nvcomp", "Times nvCOMP's codecs", timings::nvcomp)),
    slow(cases("ncu", "Hardware counters, from Nsight Compute", profile::comments)),
    sanitizer("racecheck"),
    sanitizer("initcheck"),
    sanitizer("synccheck"),
    cases("validate-frames", "All backends on hard inputs and damaged frames", checks::frames),
    cases("validate-columns", "Rows and strings on hard inputs", checks::columns),
    slow(cases("command", "`gfsst --backend gpu` against the CPU's bytes", command::round_trips)),
    slow(cases("cold-start", "The command's first call, and its second", command::cold_start)),
    slow(cases("ncu-mixed", "Hardware counters on mixed data", profile::mixed)),
    python(
        "torch-expandable",
        "PyTorch's arrays in expandable segments",
        "check_torch.py",
        &[("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True")],
    ),
    python(
        "torch-async",
        "PyTorch's arrays in the driver's pool",
        "check_torch.py",
        &[("PYTORCH_CUDA_ALLOC_CONF", "backend:cudaMallocAsync")],
    ),
    cases("files", "Times the files that are given", timings::files),
];

const fn cases(name: &'static str, about: &'static str, plan: Plan) -> Step {
    Step { name, about, runner: Runner::Cases(plan), limits: USUAL, runs_every_kernel: false }
}

const fn slow(step: Step) -> Step {
    Step { limits: SLOW, ..step }
}

const fn sanitizer(tool: &'static str) -> Step {
    Step {
        name: tool,
        about: "Every kernel under this tool of compute-sanitizer",
        runner: Runner::Sanitizer(tool, checks::every_kernel),
        limits: SLOW,
        runs_every_kernel: true,
    }
}

const fn python(
    name: &'static str,
    about: &'static str,
    script: &'static str,
    variables: &'static [(&'static str, &'static str)],
) -> Step {
    let runner = Runner::Python(script, variables);
    Step { name, about, runner, limits: SLOW, runs_every_kernel: false }
}

impl Step {
    pub fn parser() -> impl TypedValueParser<Value = &'static Self> {
        let names = STEPS.iter().map(|step| PossibleValue::new(step.name).help(step.about));
        PossibleValuesParser::new(names)
            .map(|name| STEPS.iter().find(|step| step.name == name).expect("clap checked it"))
    }

    /// The command of its worker. An error says what the machine or the kit lacks for it.
    pub fn command(&self, setup: &Setup) -> Result<Command> {
        let program = env::current_exe()?;
        let mut command = match self.runner {
            Runner::Python(script, variables) => return python_command(setup, script, variables),
            Runner::Cases(_) => Command::new(program),
            Runner::Sanitizer(tool, _) => {
                let mut command = Command::new(find_tool("compute-sanitizer")?);
                command.args(["--tool", tool, "--error-exitcode", "1"]);
                command.args(["--print-limit", "10", "--show-backtrace", "device"]).arg(program);
                command
            }
        };
        command.args(["worker", self.name]).args(&setup.files);
        command.arg("--size").arg(setup.size.to_string());
        command.arg("--kit").arg(&setup.kit);
        command.arg("--scratch").arg(&setup.scratch);
        command.arg("--results").arg(&setup.results);
        if env::var_os(nvcomp::PATH_VARIABLE).is_none() {
            command.env(nvcomp::PATH_VARIABLE, setup.kit.join(nvcomp::FILE_NAME));
        }
        Ok(command)
    }
}

/// The wheel is unpacked, and not installed, so that the machine's own Python stays as it is.
fn python_command(setup: &Setup, script: &str, variables: &[(&str, &str)]) -> Result<Command> {
    let python = find_tool("python3")?;
    let site = setup.scratch.join("site");
    if !site.exists() {
        let mut files = fs::read_dir(&setup.kit)?.flatten().map(|file| file.path());
        let wheel = files.find(|path| path.extension() == Some("whl".as_ref()));
        let mut unzip = Command::new(&python);
        unzip.args(["-m", "zipfile", "--extract"]).arg(wheel.context("the kit has no wheel")?);
        run_tool(unzip.arg(&site))?;
    }
    let inherited = env::var_os("PYTHONPATH");
    let path = [site].into_iter().chain(inherited.iter().flat_map(env::split_paths));
    let mut command = Command::new(python);
    command.arg("-Bu").arg(setup.kit.join("python").join(script));
    command.arg("--size").arg(setup.size.to_string());
    command.env("PYTHONPATH", env::join_paths(path)?).envs(variables.iter().copied());
    Ok(command)
}

fn prepare<'a>(workload: &Workload, data: &'a Dataset) -> Result<Task<'a>> {
    Event::prepare("The CPU's part", || workload.task(data))
}

/// A program on the path, or in the CUDA toolkit's usual place.
fn find_tool(name: &str) -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain([Path::new("/usr/local/cuda/bin").into()]);
    let found = folders.map(|folder| folder.join(name)).find(|program| program.is_file());
    found.with_context(|| format!("the machine has no {name}"))
}

/// Runs a program to its end, and returns its standard output. The error quotes its last lines.
fn run_tool(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    eprint!("{errors}");
    let last_line = errors.lines().last().unwrap_or_default();
    ensure!(output.status.success(), "it ended with {}: {last_line}", output.status);
    Ok(output.stdout)
}
