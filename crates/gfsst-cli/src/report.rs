//! Everything that goes to standard error.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use gfsst_pipeline::Stats;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use tracing::level_filters::LevelFilter;

use crate::args::Args;

/// Work that ends sooner shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);

/// `grep`'s exit code 1 means that nothing was found, so a search that fails gives another.
static IS_SEARCH: AtomicBool = AtomicBool::new(false);

/// The exit code of a command that has failed.
pub fn failure_code() -> u8 {
    if IS_SEARCH.load(Relaxed) { 2 } else { 1 }
}

/// Sends the `tracing` events that `args` ask for to standard error.
pub fn start(args: &Args) {
    IS_SEARCH.store(!args.grep.is_empty(), Relaxed);
    let level = match (args.quiet, args.verbose) {
        (true, _) => LevelFilter::OFF,
        (_, true) => LevelFilter::INFO,
        _ => LevelFilter::WARN,
    };
    let format = tracing_subscriber::fmt().without_time().with_level(false).with_target(false);
    format.with_max_level(level).log_internal_errors(false).with_writer(io::stderr).init();
}

/// Prints `error` with its causes.
pub fn failure(error: &anyhow::Error) -> ExitCode {
    let mut message = String::from("gfsst");
    for cause in error.chain().map(|cause| format!(": {cause}")) {
        // An I/O error of the library quotes its source, which need not be said twice.
        if !message.ends_with(&cause) {
            message += &cause;
        }
    }
    // If this fails too, the exit code is all that is left.
    let _ = writeln!(io::stderr(), "{message}");
    failure_code().into()
}

pub fn ratio(decompressed_len: u64, compressed_len: u64) -> f64 {
    decompressed_len as f64 / compressed_len as f64
}

/// What `-v` says of one file. Rates count decompressed bytes.
pub fn summary(
    name: &str,
    decompressed_len: u64,
    compressed_len: u64,
    time: Duration,
    stats: &Stats,
) {
    let ratio = ratio(decompressed_len, compressed_len);
    tracing::info!(
        "{name}: {decompressed_len} bytes, {compressed_len} compressed, ratio {ratio:.3}"
    );
    let phases = stats.phases().map(|(phase, time)| (phase.to_string(), time));
    for (phase, time) in phases.chain([("total, with I/O".into(), time)]) {
        let rate = decompressed_len as f64 / time.as_secs_f64() / 1e9;
        tracing::info!("  {phase:<16} {:>10} µs {rate:>10.2} GB/s", time.as_micros());
    }
}

/// Counts bytes, and shows them on a terminal once the work proves long.
pub struct Progress {
    bar: ProgressBar,
    start: Instant,
    is_due: bool,
}

impl Progress {
    pub fn new(name: &str, len: Option<u64>, is_wanted: bool) -> Self {
        let template = match len {
            Some(_) => "{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec} {eta}",
            None => "{msg} {spinner} {bytes} {bytes_per_sec}",
        };
        let bar = ProgressBar::with_draw_target(len, ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
            .with_message(name.to_owned())
            .with_finish(ProgressFinish::AndClear);
        Self { bar, start: Instant::now(), is_due: is_wanted && io::stderr().is_terminal() }
    }

    pub fn advance(&mut self, len: usize) {
        if self.is_due && self.start.elapsed() > PROGRESS_DELAY {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
            self.is_due = false;
        }
        self.bar.inc(len as u64);
    }

    /// Clears the bar, and returns the bytes counted and the time taken.
    pub fn finish(self) -> (u64, Duration) {
        (self.bar.position(), self.start.elapsed())
    }
}

/// A reader whose bytes advance a [`Progress`].
pub struct Watched<'a, R>(pub R, pub &'a mut Progress);

impl<R: io::Read> io::Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&len| self.1.advance(len))
    }
}
