//! What a worker tells the survey. `python/cases.py` writes the same lines.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::harness::Measurement;

/// Starts an event. Everything else that a worker prints only goes to its log.
const MARK: &str = "@survey ";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The name of the GPU.
    Device(String),
    /// The names of the step's cases, in order.
    Plan(Vec<String>),
    /// A case has begun. `can_trace` says that running it again with `--trace` would name kernels.
    Begin {
        number: usize,
        can_trace: bool,
    },
    /// Only the CPU is at work, so silence until the next line is no hang.
    Preparing,
    /// This kernel is running, or none is.
    Kernel(Option<String>),
    Passed,
    Failed(String),
    /// The whole step cannot run, because the machine or the kit lacks this.
    Absent(String),
    Figure(Measurement),
    /// A line for the summary.
    Note(String),
}

impl Event {
    pub fn send(&self) {
        println!("{MARK}{}", serde_json::to_string(self).expect("an event is plain data"));
    }

    /// Runs `work`, which needs no GPU, and which may be slow without having hung.
    pub fn prepare<T>(what: &str, work: impl FnOnce() -> T) -> T {
        Self::Preparing.send();
        let start = Instant::now();
        let result = work();
        println!("{what} took {:.1} s", start.elapsed().as_secs_f64());
        result
    }

    /// A tool that shares the worker's output may have left part of a line in front of the mark.
    pub fn parse(line: &str) -> Option<Self> {
        serde_json::from_str(line.split_once(MARK)?.1).ok()
    }
}
