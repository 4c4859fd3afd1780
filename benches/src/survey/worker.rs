//! The process that runs a step's cases, so that a crash or a hang ends only that process.

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::event::Event;
use super::inputs::Inputs;
use super::steps::{Runner, Step};
use crate::case::Case;
use crate::gpu::{Device, launches};

/// The arguments of the hidden command `gfsst-bench worker`.
#[derive(clap::Args)]
pub struct WorkerArgs {
    #[arg(value_parser = Step::parser())]
    step: &'static Step,
    #[command(flatten)]
    setup: Setup,
    /// The number of the first case to run
    #[arg(long)]
    from: usize,
    /// Run only that case, and name each kernel
    #[arg(long)]
    trace: bool,
    /// A kernel that has hung, and must not be launched again
    #[arg(long, value_name = "KERNEL")]
    avoid: Vec<String>,
}

/// What the survey passes on to every worker.
#[derive(clap::Args)]
pub struct Setup {
    /// The user's own files
    pub files: Vec<PathBuf>,
    /// The most input for one call
    #[arg(long)]
    pub size: usize,
    /// The folder with the command, the wheel and nvCOMP
    #[arg(long)]
    pub kit: PathBuf,
    /// A folder that lasts as long as the survey
    #[arg(long)]
    pub scratch: PathBuf,
    /// The folder that becomes the archive
    #[arg(long)]
    pub results: PathBuf,
}

/// What cases work with.
pub struct Worker<'a> {
    pub setup: &'a Setup,
    pub inputs: Inputs<'a>,
    device: OnceCell<Device>,
}

impl Worker<'_> {
    /// Opens the GPU on first use, since a step that times other programs must not hold it.
    pub fn device(&self) -> Result<&Device> {
        if let Some(device) = self.device.get() {
            return Ok(device);
        }
        let device = Device::open()?;
        device.probe()?;
        Event::Device(device.name().into()).send();
        Ok(self.device.get_or_init(|| device))
    }
}

/// Runs the cases that it is given.
pub type Serve<'a> = &'a dyn Fn(Vec<Case>) -> Result<()>;

impl WorkerArgs {
    /// Reports each case. It stops early only once the device no longer works.
    pub fn run(&self) -> Result<()> {
        let (Runner::Cases(plan) | Runner::Sanitizer(_, plan)) = self.step.runner else {
            bail!("the step {} is a Python script", self.step.name);
        };
        launches::avoid(&self.avoid);
        let inputs = Inputs::new(&self.setup.scratch);
        let worker = Worker { setup: &self.setup, inputs, device: OnceCell::new() };
        plan(&worker, &|cases| self.serve(&worker, cases))
    }

    fn serve(&self, worker: &Worker, cases: Vec<Case>) -> Result<()> {
        Event::Plan(cases.iter().map(|case| case.name.clone()).collect()).send();
        let count = if self.trace { 1 } else { cases.len() };
        for (number, case) in cases.into_iter().enumerate().skip(self.from).take(count) {
            let is_traced = case.is_traced || self.trace;
            let can_trace = !is_traced && worker.device.get().is_some();
            Event::Begin { number, can_trace }.send();
            launches::watch(is_traced.then_some(|name| Event::Kernel(name.map(Into::into)).send()));
            match case.run() {
                Ok(()) => Event::Passed.send(),
                Err(error) => {
                    let cause = match launches::take_refused() {
                        Some(kernel) => format!("it needs the kernel {kernel}, which has hung"),
                        None => format!("{error:#}"),
                    };
                    Event::Failed(cause).send();
                    let probed = worker.device.get().map_or(Ok(()), Device::probe);
                    probed.context("the device no longer works")?;
                }
            }
        }
        Ok(())
    }
}
