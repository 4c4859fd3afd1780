//! gfsst and its peers, in suites whose contenders take turns.
//!
//! To add operations, write a module with a `contenders` function and list it in `SUITES`. Put
//! gfsst first: the report compares each peer with the first gfsst contender of its operation.

pub mod codes;
mod frames;

use anyhow::Result;
use gfsst_core::Level;

use crate::data::Dataset;
use crate::harness::{Contender, Measurement, race};

/// What the command line asks of the contenders.
pub struct Settings {
    /// One level or more.
    pub levels: Vec<Level>,
    /// One thread count or more, for operations that can use several.
    pub threads: Vec<usize>,
}

type Suite = for<'a> fn(&'a Dataset, &Settings) -> Result<Vec<Contender<'a>>>;

/// The suites, under the names that `--suite` takes.
pub(crate) const SUITES: &[(&str, Suite)] = &[
    // Training, encoding and decoding, with no frame.
    ("codes", codes::contenders),
    // Whole frames, with training and checksums.
    ("frames", frames::contenders),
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
