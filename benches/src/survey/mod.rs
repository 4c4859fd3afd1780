//! The `survey` command: all that is worth running on a borrowed GPU, in steps of under a minute.
//!
//! This process never touches the GPU. Each step's cases run in a worker, which reports them as
//! lines of its output, and the archive is rewritten whenever there is something new to lose.
//!
//! Every call's output is filled with junk before it, and compared with the CPU's bytes after it. To name
//! the kernel of a hang or a fault, `verdict` and the sanitizers wait after each launch, and other steps
//! run the case again in that way. A kernel that has hung is not launched again in its step.

mod event;
mod inputs;
mod process;
mod record;
mod steps;
mod summary;
mod supervisor;
mod targets;
mod worker;

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
pub use worker::WorkerArgs;

use self::record::Record;
use self::steps::{STEPS, Step};
use self::supervisor::{Limits, Supervisor};
use self::worker::Setup;
use crate::data::{Dataset, parse_size};
use crate::gpu::launches::all_kernels;
use crate::report::Report;

const ARCHIVE: &str = "survey.tar.gz";
/// The archive's one folder.
const RESULTS: &str = "survey";

/// The arguments of `gfsst-bench survey`.
#[derive(clap::Args)]
pub struct SurveyArgs {
    /// Files, or folders of them, to validate and time as well as generated data
    #[arg(value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,
    /// Run only these steps, with commas, in the order given
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = Step::parser())]
    step: Vec<&'static Step>,
    /// The folder for the archive
    #[arg(short, long, default_value = "results", value_name = "DIR")]
    output: PathBuf,
    /// The most to compress at once, if the card has room
    #[arg(long, default_value = "2GB", value_parser = parse_size)]
    size: usize,
    /// End within this time, and name the steps that did not fit
    #[arg(long, default_value = "540", value_name = "SECONDS")]
    time: u32,
    /// Multiply all time limits by this, for a slow card or a stand-in for one
    #[arg(long, default_value = "1", value_name = "FACTOR")]
    patience: u16,
    /// The folder that `cargo xtask gpu-kit` made [default: the one that holds this program]
    #[arg(long, value_name = "DIR")]
    kit: Option<PathBuf>,
}

impl SurveyArgs {
    /// Runs the steps, prints a summary, and then fails if any step did.
    pub fn run(&self) -> Result<()> {
        let deadline = Instant::now() + self.scaled(Duration::from_secs(self.time.into()));
        let scratch = tempfile::tempdir()?;
        let setup = self.setup(scratch.path())?;
        let steps = match self.step.is_empty() {
            true => Vec::from_iter(STEPS),
            false => self.step.clone(),
        };
        let mut records = Vec::new();
        for step in steps {
            let start = Instant::now();
            let mut record = Record { step: step.name, ..Record::default() };
            let save = |record: &Record| self.save(&setup, records.iter().chain([record]));
            let limits = Limits {
                total: self.scaled(step.limits.total).min(deadline - start.min(deadline)),
                silence: self.scaled(step.limits.silence),
            };
            run_step(step, &setup, limits, &save, &mut record)?;
            record.seconds = start.elapsed().as_secs_f64();
            save(&record)?;
            println!("{}: {} ({:.0} s)", step.name, record.result(), record.seconds);
            // What has been printed survives even if the machine is taken away.
            print!("{}", summary::of_step(&record));
            records.push(record);
        }
        let records = Vec::from_iter(&records);
        let archive = self.output.join(ARCHIVE);
        println!("\n{}\nLogs and figures are in {}.", summary::of_all(&records), archive.display());

        let failed = records.iter().filter(|record| !record.failures.is_empty());
        let failed = Vec::from_iter(failed.map(|record| record.step));
        ensure!(failed.is_empty(), "these steps failed: {}", failed.join(", "));
        ensure!(records.iter().any(|record| record.passed > 0), "no step could run");
        Ok(())
    }

    fn scaled(&self, limit: Duration) -> Duration {
        limit * self.patience.into()
    }

    /// Also finds a mistake in the arguments before any time is spent.
    fn setup(&self, scratch: &Path) -> Result<Setup> {
        ensure!(self.size > 0, "--size must be at least a byte");
        Dataset::open_all(&self.paths)?;
        fs::create_dir_all(&self.output)
            .with_context(|| format!("cannot make {}", self.output.display()))?;
        let results = scratch.join(RESULTS);
        fs::create_dir(&results)?;
        Ok(Setup {
            files: self.paths.iter().map(path::absolute).collect::<Result<_, _>>()?,
            size: self.size,
            kit: match &self.kit {
                Some(kit) => path::absolute(kit)?,
                None => env::current_exe()?.with_file_name(""),
            },
            scratch: scratch.into(),
            results,
        })
    }

    /// Replaces the archive with one that has the last of `records` too.
    fn save<'a>(&self, setup: &Setup, records: impl Iterator<Item = &'a Record>) -> Result<()> {
        let records = Vec::from_iter(records);
        if let Some(last) = records.last() {
            let log = format!("{}\n{}", last.log, summary::failures_in_full(last));
            fs::write(setup.results.join(last.step).with_extension("log"), log)?;
        }
        fs::write(setup.results.join("summary.md"), summary::of_all(&records))?;
        let results = records.iter().flat_map(|record| record.figures.clone()).collect();
        let report = Report { machine: summary::machine(&records), results };
        report.save(&setup.results.join("figures.json"))?;

        // The old archive stays until the new one is whole.
        let unfinished = self.output.join(format!("{ARCHIVE}.part"));
        let mut tar = Command::new("tar");
        tar.args(["-czf", "-", "-C"]).arg(&setup.scratch).arg(RESULTS);
        tar.stdout(fs::File::create(&unfinished)?);
        // With 1, tar says that a file grew meanwhile, which a running profiler's may.
        let status = tar.status().context("cannot run `tar`")?;
        ensure!(matches!(status.code(), Some(0 | 1)), "`tar` ended with {status}");
        fs::rename(unfinished, self.output.join(ARCHIVE))?;
        Ok(())
    }
}

fn run_step(
    step: &Step,
    setup: &Setup,
    limits: Limits,
    save: &dyn Fn(&Record) -> Result<()>,
    record: &mut Record,
) -> Result<()> {
    if limits.total.is_zero() {
        record.fail("the whole step", "not reached within --time");
        return Ok(());
    }
    let command = match step.command(setup) {
        Ok(command) => command,
        Err(lack) => {
            record.absent = Some(format!("{lack:#}"));
            return Ok(());
        }
    };
    Supervisor { command: &command, limits, save }.run(record)?;
    let missed = Vec::from_iter(all_kernels().filter(|&name| !record.kernels.contains(name)));
    if step.runs_every_kernel && record.passed > 0 && !missed.is_empty() {
        record.fail("every kernel", format!("these never ran: {}", missed.join(", ")));
    }
    Ok(())
}
