//! The `bench` command.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use gfsst_codec::arch::Isa;
use gfsst_pipeline::{Backend, CompressOptions, Level};

use crate::cycles::{Cycles, HostSubject, Subject};
use crate::data::{DataArgs, Dataset};
use crate::gpu::{Device, DeviceSubject};
use crate::level;
use crate::peers::{self, SUITES, Settings};
use crate::report::{self, Report, cores};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum BackendArg {
    /// A GPU if there is one, and else the CPU
    Auto,
    Cpu,
    Gpu,
}

/// The arguments of `gfsst-bench bench`.
#[derive(clap::Args)]
pub struct BenchArgs {
    #[command(flatten)]
    data: DataArgs,
    /// Where gfsst runs
    #[arg(long, default_value = "auto")]
    backend: BackendArg,
    /// One level, or several with commas
    #[arg(long, default_value = "default", value_delimiter = ',', value_parser = level::parser())]
    level: Vec<Level>,
    /// CPU thread counts, with commas [default: all cores; with --peers, 1 and all cores]
    #[arg(short = 'T', long, value_delimiter = ',')]
    threads: Vec<NonZeroUsize>,
    /// The CPU's code path: avx512, avx2 or portable [default: the fastest that it supports]
    #[arg(long, value_parser = parse_isa)]
    isa: Option<Isa>,
    /// Compressions of each file, or rounds with --peers [default: 100 on a GPU, else 10]
    #[arg(short = 'n', long, visible_alias = "rounds", value_name = "COUNT")]
    compressions: Option<NonZeroUsize>,
    /// Checked decompressions of each file
    #[arg(short, long, default_value = "1", value_name = "COUNT")]
    decompressions: usize,
    /// Report every mismatch before failing, not only the first
    #[arg(long)]
    keep_going: bool,

    /// Race gfsst against its peers, and print each one's best time
    #[arg(long, help_heading = PEERS)]
    peers: bool,
    /// Run only these suites, with commas
    #[arg(long, help_heading = PEERS, value_delimiter = ',',
          value_parser = PossibleValuesParser::new(SUITES.iter().map(|suite| suite.0)))]
    suite: Vec<String>,
    /// Print one table, of GB/s by codec and operation; of several files, their geometric mean
    #[arg(long, help_heading = PEERS)]
    brief: bool,
    /// Write the results as JSON
    #[arg(long, help_heading = PEERS, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Draw ratio against throughput; of several files, their geometric mean
    #[arg(long, help_heading = PEERS, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Compare speeds, as ratios to memcpy's, with those that --json wrote earlier
    #[arg(long, help_heading = PEERS, value_name = "OLD.json")]
    compare: Option<PathBuf>,
    /// Exit with 1 if --compare finds gfsst slower by more than this
    #[arg(long, help_heading = PEERS, value_name = "PERCENT", requires = "compare",
          value_parser = parse_percent)]
    threshold: Option<f64>,
}

const PEERS: &str = "Against peers (each of these implies --peers)";

fn parse_percent(text: &str) -> Result<f64> {
    let percent: f64 = text.parse()?;
    ensure!(percent.is_finite(), "a threshold is a finite number");
    Ok(percent)
}

fn parse_isa(name: &str) -> Result<Isa, &'static str> {
    Isa::supported().find(|isa| isa.name() == name).ok_or("this CPU has no such path")
}

impl BenchArgs {
    /// Runs the benchmark, printing as it goes.
    pub fn run(&self) -> Result<()> {
        ensure!(self.isa.is_none_or(Isa::make_default), "a code path is already in use");
        let files = [&self.json, &self.plot, &self.compare];
        let is_asked = self.peers || self.brief || !self.suite.is_empty();
        if is_asked || files.iter().any(|file| file.is_some()) {
            self.run_peers()
        } else {
            self.run_cycles()
        }
    }

    fn threads_or(&self, default: &[usize]) -> Vec<usize> {
        let mut threads: Vec<usize> = self.threads.iter().map(|count| count.get()).collect();
        if threads.is_empty() {
            threads.extend(default);
        }
        threads.dedup();
        threads
    }

    fn device(&self) -> Result<Option<Device>> {
        Ok(match self.backend {
            BackendArg::Cpu => None,
            BackendArg::Gpu => Some(Device::open()?),
            BackendArg::Auto => Device::open()
                .inspect_err(|reason| println!("gfsst-gpu and nvCOMP are absent: {reason}"))
                .ok(),
        })
    }

    fn run_cycles(&self) -> Result<()> {
        let (datasets, device) = (self.data.load()?, self.device()?);
        let stand_in = device.as_ref().is_some_and(Device::is_stand_in);
        let cycles = Cycles {
            compressions: (self.compressions)
                .map_or(if device.is_some() { 100 } else { 10 }, usize::from),
            decompressions: self.decompressions,
            keep_going: self.keep_going,
            caveat: if stand_in { " (on a stand-in: not a GPU timing)" } else { "" },
        };
        let place = match &device {
            Some(device) => format!("{}, device to device", device.name()),
            None => report::describe_cpu(),
        };
        let mut wrong = 0;
        for data in &datasets {
            for &level in &self.level {
                for threads in self.threads_or(&[cores()]) {
                    let mut subject = subject(data.bytes(), device.as_ref(), level, threads)?;
                    let level = level::name(level);
                    let parameters = format!("{place}; level {level}; CPU threads {threads}");
                    wrong += cycles.run(data, &mut *subject, &parameters)?;
                    ensure!(wrong == 0 || self.keep_going, "the round trip is wrong");
                }
            }
        }
        ensure!(wrong == 0, "the round trips are wrong in {wrong} places");
        Ok(())
    }

    fn run_peers(&self) -> Result<()> {
        let old = self.compare.as_deref().map(Report::load).transpose()?;
        let mut datasets = self.data.load()?;
        datasets.retain(has_something_to_time);
        ensure!(!datasets.is_empty(), "there is nothing to time");
        let (threads, device) = (self.threads_or(&[1, cores()]), self.device()?);
        let gpu = device.as_ref().map(|device| format!("{}; ", device.name()));
        let machine = gpu.unwrap_or_default() + &report::describe_cpu();
        let settings = Settings { levels: self.level.clone(), threads, device, with_peers: true };
        let chosen = |name: &str| self.suite.is_empty() || self.suite.iter().any(|one| one == name);
        let rounds = self.compressions.map_or(10, usize::from);
        println!("{machine}. Best of {rounds} interleaved rounds, after a checked warm-up.\n");

        let mut all = Vec::new();
        for data in &datasets {
            let results = peers::measure(data, &settings, chosen, rounds)?;
            ensure!(!results.is_empty(), "the chosen suites have nothing to run on {}", data.name);
            if !self.brief {
                let table = report::results_table(&results);
                println!("{}, {} bytes\n\n{table}\n", data.name, data.bytes().len());
            }
            all.push(results);
            if let Some(path) = &self.json {
                Report { machine: machine.clone(), results: all.concat() }.save(path)?;
            }
        }
        let summary = if all.len() > 1 { report::geometric_means(&all) } else { all[0].clone() };
        if self.brief {
            println!("{}", report::brief_table(&summary));
        } else if all.len() > 1 {
            println!(
                "Geometric mean of {} files\n\n{}\n",
                all.len(),
                report::results_table(&summary)
            );
        }

        let new = Report { machine, results: all.concat() };
        if let Some(path) = &self.plot {
            report::plot(path, &new.machine, &summary)?;
        }
        old.map_or(Ok(()), |old| report::compare(&old, &new, self.threshold))
    }
}

fn subject<'a>(
    input: &'a [u8],
    device: Option<&Device>,
    level: Level,
    threads: usize,
) -> Result<Box<dyn Subject + 'a>> {
    let Some(device) = device else {
        return Ok(Box::new(HostSubject::new(input, Backend::Cpu, level, threads)?));
    };
    let options = CompressOptions::default().with_level(level).with_threads(threads);
    Ok(Box::new(DeviceSubject::new(device, input, &options)?))
}

fn has_something_to_time(data: &Dataset) -> bool {
    if data.bytes().is_empty() {
        eprintln!("{} is left out: it is empty", data.name);
    }
    !data.bytes().is_empty()
}
