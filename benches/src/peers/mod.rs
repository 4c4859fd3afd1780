//! gfsst and its peers, in suites whose contenders take turns.
//!
//! To add operations, write a module with a `contenders` function and list it in `SUITES`. Put
//! gfsst first: the report compares each peer with the first gfsst contender of its operation.

pub mod codes;
#[cfg(feature = "parquet")]
mod columns;
#[cfg(feature = "arrow")]
mod filters;
mod frames;
pub(crate) mod gpu;
#[cfg(feature = "parquet")]
mod lookups;
mod onpair;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "arrow")]
mod queries;
mod rows;
mod scans;
mod strings;

use anyhow::Result;
use gfsst_core::Level;

use crate::data::Dataset;
use crate::gpu::Device;
use crate::harness::{Contender, Measurement, Observer, race};

/// What the command line asks of the contenders.
pub struct Settings {
    /// One level or more.
    pub levels: Vec<Level>,
    /// One thread count or more, for operations that can use several.
    pub threads: Vec<usize>,
    /// The GPU, if it takes part.
    pub device: Option<Device>,
    /// Whether peers will run. If not, a suite may save the trouble of setting them up.
    pub with_peers: bool,
}

impl Settings {
    fn most_threads(&self) -> usize {
        self.threads.iter().copied().max().unwrap_or(1)
    }
}

type Suite = for<'a> fn(&'a Dataset, &Settings) -> Result<Vec<Contender<'a>>>;

/// The suites, under the names that `--suite` takes.
pub(crate) const SUITES: &[(&str, Suite)] = &[
    // Training, encoding and decoding, with no frame.
    ("codes", codes::contenders),
    // Whole frames, with training and checksums.
    ("frames", frames::contenders),
    ("gpu", gpu::frames),
    ("gpu-host", gpu::host),
    ("gpu-rows", gpu::rows),
    ("gpu-strings", gpu::strings),
    // Columns: encoding, decoding with offsets, and taking rows.
    ("rows", rows::contenders),
    // Strings: compressing with training, decoding with offsets, and taking rows.
    ("strings", strings::contenders),
    // The same, against OnPair at each of its code widths.
    ("onpair", onpair::contenders),
    // The same, with single rows and a search, and also against fsst-rs, Parquet, zstd and lz4.
    #[cfg(feature = "parquet")]
    ("columns", columns::contenders),
    // Filters on columns.
    #[cfg(feature = "arrow")]
    ("filters", filters::contenders),
    // Queries on Strings.
    #[cfg(feature = "arrow")]
    ("queries", queries::contenders),
    // Strings in batches, against the whole column at once.
    ("scans", scans::contenders),
];

/// Races each suite in `chosen`, with the memcpy control in all of them.
pub(crate) fn measure(
    dataset: &Dataset,
    settings: &Settings,
    chosen: impl Fn(&str) -> bool,
    rounds: usize,
) -> Result<Vec<Measurement>> {
    let mut results = Vec::new();
    for (_, suite) in SUITES.iter().filter(|suite| chosen(suite.0)) {
        let mut contenders = suite(dataset, settings)?;
        if !contenders.is_empty() {
            contenders.push(frames::memcpy(dataset.bytes()));
        }
        race(dataset, &mut contenders, rounds, &mut results)?;
    }
    Ok(results)
}

/// Has `observer` run each of gfsst's operations in every suite, once and warm.
pub fn observe(dataset: &Dataset, settings: &Settings, observer: Observer) -> Result<()> {
    for (_, suite) in SUITES {
        for mut contender in suite(dataset, settings)? {
            contender.observe(observer)?;
        }
    }
    Ok(())
}
