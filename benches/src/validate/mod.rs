//! The `validate` command, whose cases are also steps of the survey.

pub mod damage;
mod frames;

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use gfsst_core::CompressOptions;
use gfsst_gpu::diagnostics::{Spread, force_spread};
use gfsst_testkit::{edge_lengths, hard_inputs, text, unusual_files};

use self::frames::Backends;
use crate::case::Case;
use crate::data::{Dataset, tpch_comments};
use crate::gpu::{Device, StringsOperation, Workload};
use crate::level::LEVELS;

/// Small enough that long inputs have several segments, and not a multiple of anything.
const SMALL_SEGMENT_SIZE: usize = 70_001;
/// With `--quick`, built-in inputs are cut to this length.
const QUICK_LEN: usize = 80_000;
/// The kernels for small input and those for large, with their names for `once`.
const SPREADS: [(Spread, &str); 2] = [(Spread::Fine, "fine"), (Spread::Coarse, "coarse")];

/// The arguments of `gfsst-bench validate`.
#[derive(clap::Args)]
pub struct ValidateArgs {
    /// Files, or folders of them, to check after the built-in inputs
    #[arg(value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,
    /// Use one level and short built-in inputs, for a run under a slow checker
    #[arg(long)]
    quick: bool,
}

impl ValidateArgs {
    /// Names every check that fails, and goes on for as long as the device works.
    pub fn run(&self) -> Result<()> {
        let validation = Validation::new(&self.paths, self.quick)?;
        if gfsst_emulator::install() == gfsst_emulator::Driver::Emulator {
            println!("There is no GPU, so the kernels run in the emulator.");
        }
        let device = Device::open()?;
        println!("Device: {}", device.name());
        let mut failed = 0;
        for (title, cases) in
            [("frames", validation.frames(&device)), ("columns", validation.columns(&device))]
        {
            println!("{} checks of {title}, on {} inputs", cases.len(), validation.inputs.len());
            for case in cases {
                let name = case.name.clone();
                if let Err(error) = case.run() {
                    println!("FAILED {name}: {error:#}");
                    failed += 1;
                    device.probe().context("the device no longer works")?;
                }
            }
        }
        ensure!(failed == 0, "{failed} checks have failed");
        println!("All agree, byte for byte.");
        Ok(())
    }
}

/// The inputs to check, and how thoroughly.
pub(crate) struct Validation {
    inputs: Vec<Dataset>,
    quick: bool,
}

impl Validation {
    pub fn new(paths: &[PathBuf], quick: bool) -> Result<Self> {
        let files = Dataset::open_all(paths)?;
        Ok(Self { inputs: built_in_inputs(quick).into_iter().chain(files).collect(), quick })
    }

    /// Every writer against every reader, and then files that gfsst would never write.
    pub fn frames<'a>(&'a self, device: &'a Device) -> Vec<Case<'a>> {
        let mut cases = Vec::new();
        for (spread, kernels) in SPREADS {
            let mut add = |name: &str, body: Box<dyn FnOnce() -> Result<()> + 'a>| {
                cases.push(Case::new(format!("{name}, {kernels} spread"), move || {
                    force_spread(Some(spread));
                    body()
                }));
            };
            for (setting, options) in self.settings() {
                // The inputs share their contexts, which the first of them to run makes.
                let shared = Rc::new(RefCell::new(None));
                for input in &self.inputs {
                    let (shared, options) = (shared.clone(), options.clone());
                    let cross = move || {
                        let mut backends = match shared.take() {
                            Some(backends) => backends,
                            None => Backends::new(device, &options)?,
                        };
                        backends.cross(input.bytes())?;
                        shared.replace(Some(backends));
                        Ok(())
                    };
                    add(&format!("frames of {}, {setting}", input.name), Box::new(cross));
                }
            }
            add("valid frames that gfsst never writes", Box::new(|| read_unusual_files(device)));
            let count = if self.quick { 100 } else { 2000 };
            add("damaged frames", Box::new(move || damage::cross(device, count)));
        }
        cases
    }

    /// The lines of each input as rows, and as strings in varied encodings.
    pub fn columns<'a>(&'a self, device: &'a Device) -> Vec<Case<'a>> {
        let mut cases = Vec::new();
        for (_, kernels) in SPREADS {
            for (number, input) in self.inputs.iter().enumerate() {
                for operation in ["encode-rows", "decode-rows"] {
                    for offsets in ["", " --wide-offsets"] {
                        let words = format!("{operation} --spread {kernels}{offsets}");
                        cases.push(Case::new(format!("{words}, on {}", input.name), move || {
                            Workload::from_words(&words)?.task(input)?.check(device, 1)
                        }));
                    }
                }
                for choice in (number..).step_by(7).take(if self.quick { 1 } else { 4 }) {
                    let options = format!("--spread {kernels} {}", strings_options(choice));
                    let name = format!("strings {options}, on {}", input.name);
                    cases.push(Case::new(name, move || cross_strings(device, input, &options)));
                }
            }
        }
        cases
    }

    fn settings(&self) -> Vec<(String, CompressOptions)> {
        let options = CompressOptions::default;
        let levels = LEVELS.iter().filter(|_| !self.quick);
        let levels =
            levels.map(|&(name, level)| (format!("level {name}"), options().with_level(level)));
        levels
            .chain([("small segments".into(), options().with_segment_size(SMALL_SEGMENT_SIZE))])
            .collect()
    }
}

fn built_in_inputs(quick: bool) -> Vec<Dataset> {
    let comments = tpch_comments(if quick { QUICK_LEN } else { 3 << 20 });
    let lengths = edge_lengths().into_iter().filter(|&len| len <= comments.len());
    let lengths = lengths.step_by(if quick { 5 } else { 1 });
    let mut inputs: Vec<Dataset> = lengths
        .map(|len| Dataset::new(format!("{len} bytes of comments"), comments[..len].into()))
        .collect();
    let long_rows = [text(1, comments.len() / 3), b"\n\n\na\n".repeat(500), text(2, 5000)].concat();
    for (name, mut bytes) in hard_inputs() {
        bytes.truncate(if quick { QUICK_LEN } else { usize::MAX });
        inputs.push(Dataset::new(name, bytes));
    }
    inputs.push(Dataset::new("long, short and empty lines", long_rows));
    inputs.push(Dataset::new("tpch-comments", comments));
    inputs
}

fn read_unusual_files(device: &Device) -> Result<()> {
    let mut backends = Backends::new(device, &CompressOptions::default())?;
    for example in unusual_files() {
        backends.read(&example.file, &example.decoded).context(example.name)?;
    }
    Ok(())
}

/// Successive values of `choice` go through the encodings, the nulls, the offsets and the predicates.
fn strings_options(choice: usize) -> String {
    let codec = ["wide", "fsst", "plain", "edits", "packed"][choice % 5];
    let predicates = [
        "like",
        "equal",
        "starts-with",
        "contains",
        "long-like",
        "ilike",
        "in",
        "less",
        "compound",
    ];
    let predicate = predicates[choice % predicates.len()];
    let dictionary = choice & 1 != 0;
    let nulls = if choice & 2 != 0 { " --nulls" } else { "" };
    let offsets = if choice & 4 != 0 { " --wide-offsets" } else { "" };
    format!("--codec {codec} --dictionary {dictionary} --predicate {predicate}{nulls}{offsets}")
}

/// Runs every operation on one column, and names all that fail.
fn cross_strings(device: &Device, input: &Dataset, options: &str) -> Result<()> {
    let workload = Workload::from_words(&format!("encode-strings {options}"))?;
    workload.set_spread();
    let column = workload.strings(input)?;
    let failures = StringsOperation::ALL.into_iter().filter_map(|operation| {
        let error = column.task(operation).and_then(|task| task.check(device, 1)).err()?;
        Some(format!("{operation:?}: {error:#}"))
    });
    let failures = Vec::from_iter(failures);
    ensure!(failures.is_empty(), "{}", failures.join("; "));
    Ok(())
}
